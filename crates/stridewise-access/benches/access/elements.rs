//! The ways to reach the elements of one view, each beside the loop that one would write by hand.

use std::hint::black_box;

use criterion::Criterion;
use stridewise_access::View;
use stridewise_benchkit::{add, compare, compare_writing, mix, noise};

/// Folds the rows of a crop that lacks the first and last index of each axis.
#[inline(always)]
fn inner_rows(data: &[u32], shape: [usize; 4], step: impl Fn(u32, &[u32]) -> u32) -> u32 {
    let ([a, b, c, d], mut sum) = (black_box(shape), 0);
    for i in 1..a - 1 {
        for j in 1..b - 1 {
            for k in 1..c - 1 {
                sum = step(sum, &data[((i * b + j) * c + k) * d + 1..][..d - 2]);
            }
        }
    }
    sum
}

pub fn crop(criterion: &mut Criterion) {
    let data = noise(8 * 12 * 24 * 100, u32::MAX);
    let crop = |shape: [usize; 4]| {
        View::row_major(&data, shape).unwrap().slice_box(shape.map(|it| 1..it - 1)).unwrap()
    };
    let (long_rows, short_rows) = ([8, 12, 24, 100], [96, 96, 5, 5]);

    let view = crop(long_rows);
    let summed = ("loop", || inner_rows(&data, long_rows, |sum, row| row.iter().fold(sum, add)));
    compare(criterion, "access/fold", || black_box(&view).iter().fold(0, add), summed);
    let by_runs = || {
        let mut sum = 0;
        for run in black_box(&view).runs() {
            sum = run.iter().fold(sum, add);
        }
        sum
    };
    compare(criterion, "access/runs", by_runs, summed);

    for (name, shape) in [("access/for", long_rows), ("access/for_short_rows", short_rows)] {
        let view = crop(shape);
        let ours = || {
            let mut sum = 0;
            for &value in black_box(&view) {
                sum = mix(sum, value);
            }
            sum
        };
        let by_hand = || inner_rows(&data, shape, |sum, row| row.iter().copied().fold(sum, mix));
        compare(criterion, name, ours, ("loop", by_hand));
    }
}

pub fn histogram(criterion: &mut Criterion) {
    let data = noise(300 * 200, 256);
    let crop = View::row_major(&data, [300, 200]).unwrap().slice(1, 5..).unwrap();
    let ours = |bins: &mut [u64]| {
        for &value in black_box(&crop) {
            bins[value as usize] += 1;
        }
    };
    let by_hand = |bins: &mut [u64]| {
        for row in data.chunks_exact(black_box(200)) {
            row[5..].iter().for_each(|&value| bins[value as usize] += 1);
        }
    };
    compare_writing(criterion, "access/for_histogram", 256, ours, ("loop", by_hand));
}

/// The first column of a matrix, from the bottom up.
pub fn cursor(criterion: &mut Criterion) {
    let data = noise(20_000 * 3, u32::MAX);
    let column = View::row_major(&data, [20_000, 3]).unwrap().select(1, 0).unwrap();
    let lane = column.flip(0).unwrap().into_lane().unwrap();
    let ours = || {
        let (mut cursor, mut sum) = (black_box(lane).cursor(), 0);
        let end = cursor.end();
        while cursor < end {
            sum = add(sum, &cursor);
            cursor += 1;
        }
        sum
    };
    let by_hand = || {
        let first = data.as_ptr().wrapping_add(data.len() - 3);
        let (first, len, stride) = black_box((first, lane.len() as isize, lane.stride()));
        // SAFETY: these are the lane's elements.
        (0..len).fold(0, |sum, index| add(sum, unsafe { &*first.offset(index * stride) }))
    };
    compare(criterion, "access/cursor", ours, ("loop", by_hand));
}

pub fn accessor(criterion: &mut Criterion) {
    #[inline(always)]
    fn sum_over([a, b, c]: [usize; 3], element: impl Fn(usize, usize, usize) -> u32) -> u32 {
        let mut sum = 0;
        for i in 0..a {
            for j in 0..b {
                sum = (0..c).fold(sum, |sum, k| add(sum, &element(i, j, k)));
            }
        }
        sum
    }
    let data = noise(24 * 40 * 100, u32::MAX);
    let view = View::row_major(&data, [24, 40, 100]).unwrap();
    let ours = || {
        let cube = black_box(&view).accessor::<3>().unwrap();
        sum_over(cube.shape(), |i, j, k| cube[[i, j, k]])
    };
    let by_hand = || {
        let (shape, [a, b, c]) = black_box(&view).layout().of_rank::<3>().unwrap();
        let first = data.as_ptr();
        // SAFETY: the coordinates are in range.
        sum_over(shape, |i, j, k| unsafe {
            *first.offset(i as isize * a + j as isize * b + k as isize * c)
        })
    };
    compare(criterion, "access/accessor", ours, ("loop", by_hand));
}
