//! Outputs and their adaptors, each beside the loop that one would write by hand.

use std::hint::black_box;

use criterion::Criterion;
use stridewise_access::ViewMut;
use stridewise_benchkit::{compare_writing, noise, run};
use stridewise_output::Output;

const LEN: usize = 250 * 200;

fn transform(criterion: &mut Criterion) {
    let (data, halve) = (noise(LEN, 1 << 30), |value: u32| value as i32 as f32 * 0.5);
    let by_hand = ("loop", |results: &mut [f32]| {
        results.iter_mut().zip(black_box(&data)).for_each(|(result, &it)| *result = halve(it));
    });
    let pushing = |results: &mut [f32]| {
        let mut writer = results.transform(halve).writer();
        for &value in black_box(&data) {
            writer.push(value);
        }
    };
    compare_writing(criterion, "output/transform_push", LEN, pushing, by_hand);
    let filling = |results: &mut [f32]| {
        results.transform(halve).fill_from(black_box(&data).iter().copied()).unwrap();
    };
    compare_writing(criterion, "output/transform_fill", LEN, filling, by_hand);
}

fn strided(criterion: &mut Criterion) {
    let (data, [rows, columns]) = (noise(LEN, u32::MAX), black_box([250, 200]));
    let ours = |results: &mut [u32]| {
        let output = ViewMut::column_major(results, [rows, columns]).unwrap();
        output.fill_from(black_box(&data).iter().copied()).unwrap();
    };
    let by_hand = |results: &mut [u32]| {
        for (row, values) in black_box(&data).chunks_exact(columns).enumerate() {
            for (column, &value) in values.iter().enumerate() {
                results[column * rows + row] = value;
            }
        }
    };
    compare_writing(criterion, "output/fill_columns", LEN, ours, ("loop", by_hand));
}

/// A weighted histogram. Checking the indices beforehand is timed too.
fn scatter(criterion: &mut Criterion) {
    let weights = noise(LEN, 256);
    let indices = Vec::from_iter(weights.iter().rev().map(|&bin| bin as usize));
    let add = |bin: &mut u64, weight: u32| *bin += u64::from(weight);
    let ours = |bins: &mut [u64]| {
        let output = bins.update(add).scatter(black_box(&indices)).unwrap();
        output.fill_from(weights.iter().copied()).unwrap();
    };
    let by_hand = |bins: &mut [u64]| {
        black_box(&indices).iter().zip(&weights).for_each(|(&at, &it)| add(&mut bins[at], it));
    };
    compare_writing(criterion, "output/scatter_add", 256, ours, ("loop", by_hand));
}

fn main() {
    run(&[transform, strided, scatter]);
}
