//! The cost of the layers' abstractions. Each limit is the loop that one would write by hand.

use std::{cell::RefCell, hint::black_box};

use anyhow::Result;
use stridewise::{index::Unraveller, prelude::*};

use crate::{bench::Bench, case::Case, data::Source, race::Race};

/// Times two ways to a number, after checking that they agree.
fn compare(
    bench: &mut Bench,
    ours: impl Fn() -> Result<i32>,
    by_hand: impl Fn() -> i32,
) -> Result<()> {
    let record = |_: &_, sum: &mut i32| ours().map(|found| *sum = black_box(found));
    let mut race = Race::new(bench);
    race.checked("stridewise", RefCell::new(0), record, |sum| *sum == by_hand())?;
    race.enter("limit", |_| by_hand());
    race.run();
    Ok(())
}

/// One step of a checksum that depends on the order, so that no loop over it is vectorised.
#[inline(always)]
fn mix(sum: i32, x: i32) -> i32 {
    sum.rotate_left(1) ^ x
}

#[inline(always)]
fn add(sum: i32, x: &i32) -> i32 {
    sum.wrapping_add(*x)
}

/// A view of run-time rank 4 with the first and last index of each axis cut off.
pub fn iterate(case: &Case, bench: &mut Bench) -> Result<()> {
    let source = Source::<i32>::new(case, 1)?;
    let view =
        source.view()?.slice_box(Vec::from_iter(case.shape.iter().map(|extent| 1..extent - 1)))?;
    let (shape, strides): ([usize; 4], [isize; 4]) =
        (view.shape().try_into()?, view.strides().try_into()?);
    bench.reply.bytes = view.len() * 4;
    #[inline(always)]
    fn rows(
        data: &[i32],
        [a, b, c, d]: [usize; 4],
        strides: [usize; 4],
        step: impl Fn(i32, &[i32]) -> i32,
    ) -> i32 {
        let mut sum = 0;
        for i in 0..a {
            for j in 0..b {
                for k in 0..c {
                    sum = step(sum, &data[i * strides[0] + j * strides[1] + k * strides[2]..][..d]);
                }
            }
        }
        sum
    }
    let (data, strides) =
        (&source.buffer()[view.layout().offset() as usize..], strides.map(|it| it as usize));
    let summed =
        || rows(data, black_box(shape), black_box(strides), |sum, row| row.iter().fold(sum, add));
    match case.op.as_str() {
        "iterate_fold" => compare(bench, || Ok(black_box(&view).iter().fold(0, add)), summed),
        "iterate_runs" => {
            let ours = || {
                let mut sum = 0;
                for run in black_box(&view).runs() {
                    sum = run.iter().fold(sum, add);
                }
                Ok(sum)
            };
            compare(bench, ours, summed)
        }
        _ => {
            let ours = || {
                let mut sum = 0;
                for &x in black_box(&view) {
                    sum = mix(sum, x);
                }
                Ok(sum)
            };
            let mixed = |sum, row: &[i32]| row.iter().copied().fold(sum, mix);
            compare(bench, ours, || rows(data, black_box(shape), black_box(strides), mixed))
        }
    }
}

/// The first column of a matrix, from the bottom up.
pub fn cursor(case: &Case, bench: &mut Bench) -> Result<()> {
    let source = Source::<i32>::new(case, 1)?;
    let lane = source.view()?.select(1, 0)?.flip(0)?.into_lane()?;
    bench.reply.bytes = lane.len() * 4;
    let ours = || {
        let (mut cursor, mut sum) = (black_box(lane).cursor(), 0);
        let end = cursor.end();
        while cursor < end {
            sum = add(sum, &cursor);
            cursor += 1;
        }
        Ok(sum)
    };
    let first =
        source.buffer().as_ptr().wrapping_offset(-lane.stride() * (lane.len() as isize - 1));
    compare(bench, ours, || {
        let (first, len, stride) = black_box((first, lane.len() as isize, lane.stride()));
        // SAFETY: these are the lane's elements.
        (0..len).fold(0, |sum, index| add(sum, unsafe { &*first.offset(index * stride) }))
    })
}

pub fn accessor(case: &Case, bench: &mut Bench) -> Result<()> {
    #[inline(always)]
    fn sum_over([a, b, c]: [usize; 3], element: impl Fn(usize, usize, usize) -> i32) -> i32 {
        let mut sum = 0;
        for i in 0..a {
            for j in 0..b {
                for k in 0..c {
                    sum = add(sum, &element(i, j, k));
                }
            }
        }
        sum
    }
    let source = Source::<i32>::new(case, 1)?;
    let view = source.view()?;
    let (shape, strides): ([usize; 3], [isize; 3]) =
        (view.shape().try_into()?, view.strides().try_into()?);
    bench.reply.bytes = view.len() * 4;
    let ours = || {
        let a = black_box(&view).accessor::<3>()?;
        Ok(sum_over(a.shape(), |i, j, k| a[[i, j, k]]))
    };
    compare(bench, ours, || {
        let (first, shape, [a, b, c]) = black_box((view.first_ptr(), shape, strides));
        // SAFETY: the coordinates are in range.
        sum_over(shape, |i, j, k| unsafe {
            *first.offset(i as isize * a + j as isize * b + k as isize * c)
        })
    })
}

pub fn transform_output(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, halve) = (Source::<i32>::new(case, 1)?, |x: i32| x as f32 * 0.5);
    let output = RefCell::new(vec![1.0; case.len()]);
    bench.reply.bytes = case.len() * 4;
    let ours = |_: &_, output: &mut Vec<f32>| {
        let mut writer = black_box(&mut output[..]).transform(halve).writer();
        for &x in source.buffer() {
            writer.push(x);
        }
        Ok(())
    };
    let check =
        |output: &mut Vec<f32>| source.buffer().iter().zip(output).all(|(&x, y)| halve(x) == *y);
    let mut race = Race::new(bench);
    race.checked("stridewise", &output, ours, check)?;
    race.enter("limit", |_| {
        let first = black_box(output.borrow_mut().as_mut_ptr());
        for (index, &x) in source.buffer().iter().enumerate() {
            // SAFETY: the output is as long as the input.
            unsafe { first.add(index).write(halve(x)) };
        }
    });
    race.run();
    Ok(())
}

/// Here the "limit" is hardware division, with the rank fixed to give it every advantage.
pub fn unravel_batch(case: &Case, bench: &mut Bench) -> Result<()> {
    let shape: [usize; 4] = case.shape[..].try_into()?;
    let mut rng = fastrand::Rng::with_seed(1);
    let positions: Vec<usize> = (0..4096).map(|_| rng.usize(..case.len())).collect();
    bench.reply.bytes = size_of_val(&positions[..]);
    let by_division = |all: &mut [[usize; 4]]| {
        let shape = black_box(shape);
        for (coords, mut position) in black_box(all).iter_mut().zip(positions.iter().copied()) {
            for axis in (1..4).rev() {
                (position, coords[axis]) = (position / shape[axis], position % shape[axis]);
            }
            coords[0] = position;
        }
    };
    let (mut expected, unraveller) = (vec![[0; 4]; positions.len()], Unraveller::new(shape)?);
    by_division(&mut expected);
    let ours = |_: &_, coords: &mut Vec<usize>| {
        Ok(black_box(&unraveller).unravel_batch(&positions, black_box(&mut coords[..]))?)
    };
    let coords = RefCell::new(vec![0; 4 * positions.len()]);
    let mut race = Race::new(bench);
    race.checked("stridewise", coords, ours, |coords| coords == expected.as_flattened())?;
    race.enter("limit", |_| by_division(&mut expected));
    race.run();
    Ok(())
}

/// A checksum of the sums of many small TADs over the trailing axes.
pub fn tads(case: &Case, bench: &mut Bench) -> Result<()> {
    let source = Source::<i32>::new(case, 1)?;
    let tad_len: usize = case.axes().iter().map(|&axis| case.shape[axis]).product();
    bench.reply.bytes = case.len() * 4;
    let ours =
        || Ok(source.view()?.tads(&case.axes)?.map(|tad| tad.iter().fold(0, add)).fold(0, mix));
    compare(bench, ours, || {
        source.buffer().chunks(black_box(tad_len)).map(|tad| tad.iter().fold(0, add)).fold(0, mix)
    })
}
