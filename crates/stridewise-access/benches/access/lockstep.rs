//! Several views walked together. Building the views is timed too.

use std::hint::black_box;

use criterion::Criterion;
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder, Zip, s};
use stridewise_access::{View, ViewMut, lockstep, lockstep_unordered};
use stridewise_benchkit::{compare_writing, floats, noise};

const SHAPE: [usize; 2] = [300, 200];

pub fn for_loops(criterion: &mut Criterion) {
    let [rows, columns] = black_box(SHAPE);
    let data = noise(rows * columns, 256);
    let input = || View::row_major(black_box(&data), [rows, columns]).unwrap();

    let ours = |results: &mut [u32]| {
        let output = ViewMut::row_major(results, [columns, rows]).unwrap();
        for (result, value) in lockstep((output, input().transpose())).unwrap() {
            *result = value + 1;
        }
    };
    let by_hand = |results: &mut [u32]| {
        for (column, results) in results.chunks_exact_mut(rows).enumerate() {
            for (row, result) in results.iter_mut().enumerate() {
                *result = data[row * columns + column] + 1;
            }
        }
    };
    compare_writing(criterion, "access/for_transposed", data.len(), ours, ("loop", by_hand));

    let ours = |results: &mut [u32]| {
        let (output, mut sum) = (ViewMut::row_major(results, [rows, columns]).unwrap(), 0);
        for (result, value) in lockstep((output, input())).unwrap() {
            sum += value;
            *result = sum;
        }
    };
    let by_hand = |results: &mut [u32]| {
        let mut sum = 0;
        for (result, value) in results.iter_mut().zip(black_box(&data)) {
            sum += value;
            *result = sum;
        }
    };
    compare_writing(criterion, "access/for_running_sum", data.len(), ours, ("loop", by_hand));
}

/// Products of column-major matrices, whole and with some rows left out.
pub fn unordered(criterion: &mut Criterion) {
    let [rows, columns] = black_box(SHAPE);
    let data = floats(rows * columns);
    for (name, used) in [("access/unordered", rows), ("access/unordered_crop", rows - 7)] {
        let ours = |results: &mut [f32]| {
            let whole = View::column_major(black_box(&data), [rows, columns]).unwrap();
            let input = whole.slice(0, ..used).unwrap();
            let output = ViewMut::column_major(results, [used, columns]).unwrap();
            lockstep_unordered((output, &input, &input)).unwrap().for_each(|(y, a, b)| *y = a * b);
        };
        let by_zip = |results: &mut [f32]| {
            let whole = ArrayView2::from_shape([rows, columns].f(), black_box(&data)).unwrap();
            let input = whole.slice(s![..used, ..]);
            let output = ArrayViewMut2::from_shape([used, columns].f(), results).unwrap();
            Zip::from(output).and(input).and(input).for_each(|y, a, b| *y = a * b);
        };
        compare_writing(criterion, name, used * columns, ours, ("ndarray", by_zip));
    }
}
