//! Conversions and walks beside hand-written loops, which have the advantage of a fixed rank.

use std::hint::black_box;

use criterion::Criterion;
use stridewise_benchkit::{compare, compare_writing, mix, noise, run};
use stridewise_index::{Layout, LoopNest, OffsetCalculator, Unraveller};

const SHAPE: [usize; 4] = [37, 101, 53, 29];

fn positions() -> Vec<usize> {
    let len = SHAPE.iter().product::<usize>() as u32;
    noise(4096, len).into_iter().map(|position| position as usize).collect()
}

#[inline(always)]
fn divide(shape: [usize; 4], mut position: usize) -> [usize; 4] {
    let mut coords = [0; 4];
    for axis in (1..4).rev() {
        (position, coords[axis]) = (position / shape[axis], position % shape[axis]);
    }
    coords[0] = position;
    coords
}

fn unravel_batch(criterion: &mut Criterion) {
    let (positions, unraveller) = (positions(), Unraveller::new(SHAPE).unwrap());
    let ours = |all: &mut [usize]| black_box(&unraveller).unravel_batch(&positions, all).unwrap();
    let by_division = |all: &mut [usize]| {
        let shape = black_box(SHAPE);
        for (coords, &position) in all.as_chunks_mut().0.iter_mut().zip(&positions) {
            *coords = divide(shape, position);
        }
    };
    let len = 4 * positions.len();
    compare_writing(criterion, "index/unravel_batch", len, ours, ("division", by_division));
}

fn calculator(criterion: &mut Criterion) {
    let (positions, layout) = (positions(), Layout::column_major(SHAPE).unwrap());
    let calculator = OffsetCalculator::<1>::new([&layout]).unwrap();
    let ours = || {
        let calculator = black_box(&calculator);
        positions.iter().map(|&position| calculator.offsets_at(position).unwrap()[0]).sum()
    };
    let by_division = || {
        let (shape, strides) = black_box(layout.of_rank::<4>().unwrap());
        let offset = |coords: [usize; 4]| -> isize {
            coords.iter().zip(strides).map(|(&index, stride)| index as isize * stride).sum()
        };
        positions.iter().map(|&position| offset(divide(shape, position))).sum::<isize>()
    };
    compare(criterion, "index/calculator", ours, ("division", by_division));
}

fn for_offsets(criterion: &mut Criterion) {
    let layout = Layout::column_major([24, 40, 100]).unwrap();
    let ours = || {
        let mut sum = 0;
        for [offset] in LoopNest::from(black_box(&layout)).offsets() {
            sum = mix(sum, offset as u32);
        }
        sum
    };
    let by_hand = || {
        let (shape, [a, b, c]) = black_box(&layout).of_rank::<3>().unwrap();
        let mut sum = 0;
        for i in 0..shape[0] as isize {
            for j in 0..shape[1] as isize {
                sum = (0..shape[2] as isize).map(|k| (i * a + j * b + k * c) as u32).fold(sum, mix);
            }
        }
        sum
    };
    compare(criterion, "index/for_offsets", ours, ("loop", by_hand));
}

fn main() {
    run(&[unravel_batch, calculator, for_offsets]);
}
