//! Everyday calls on a small matrix, as a user writes them: with the views built, and the result
//! allocated, on every call. ndarray knows the rank at compile time, which is its best case.

use std::{cell::RefCell, hint::black_box};

use anyhow::{Context, Result, bail, ensure};
use ndarray::{ArrayView2, ArrayViewMut2, Axis, Zip};
use stridewise::prelude::*;

use super::reduce::agree;
use crate::{bench::Bench, case::Case, data::Source, race::Race};

/// Times two calls that return their results, after checking that those agree.
fn returning<O: IntoIterator<Item = f32>, R: IntoIterator<Item = f32>>(
    bench: &mut Bench,
    ours: impl Fn() -> stridewise::Result<O>,
    theirs: impl Fn() -> Result<R>,
) -> Result<()> {
    let expected = Vec::from_iter(theirs()?.into_iter().map(f64::from));
    ensure!(agree(&Vec::from_iter(ours()?), &expected, 1e-4), "the results differ");
    let mut race = Race::new(bench);
    race.enter("stridewise", |_| ours().expect("it succeeded before"));
    race.enter("ndarray", |_| theirs().expect("it succeeded before"));
    race.run();
    Ok(())
}

/// The same for two calls that write `len` results to a buffer.
fn writing(
    bench: &mut Bench,
    len: usize,
    ours: impl Fn(&mut [f32]) -> Result<()>,
    theirs: impl Fn(&mut [f32]) -> Result<()>,
) -> Result<()> {
    let (mut expected, output) = (vec![0.0; len], RefCell::new(vec![0.0; len]));
    theirs(&mut expected)?;
    let is_right = |found: &mut Vec<f32>| *found == expected;
    let mut race = Race::new(bench);
    race.checked("stridewise", &output, |_, out| ours(black_box(out)), is_right)?;
    race.checked("ndarray", &output, |_, out| theirs(black_box(out)), is_right)?;
    race.run();
    Ok(())
}

/// `call` is the case's `op`, less its `small_`.
pub fn run(call: &str, case: &Case, bench: &mut Bench) -> Result<()> {
    let &[rows @ 1..=usize::MAX, columns] = &case.shape[..] else {
        bail!("a small call needs a matrix with some rows, not the shape {:?}", case.shape);
    };
    let source = Source::<f32>::new(case, 1)?;
    let data =
        source.is_dense().then(|| source.buffer()).context("a small call's input is dense")?;
    bench.reply.bytes = size_of_val(data);
    let shape = || black_box([rows, columns]);
    let view = || View::row_major(black_box(data), shape());
    let array = || ArrayView2::from_shape(shape(), black_box(data));
    let picks = [rows / 2, 0, rows - 1, 0];
    match call {
        "sum_rows" => returning(bench, || Ok(view()?.sum(1)?), || Ok(array()?.sum_axis(Axis(1)))),
        "sum_columns" => {
            returning(bench, || Ok(view()?.sum(0)?), || Ok(array()?.sum_axis(Axis(0))))
        }
        "sum_all" => returning(bench, || Ok([view()?.sum_all()?]), || Ok([array()?.sum()])),
        "max_rows" => {
            let greatest = |row: ndarray::ArrayView1<f32>| row.fold(f32::MIN, |a, &b| a.max(b));
            returning(bench, || Ok(view()?.max(1)?), || Ok(array()?.map_axis(Axis(1), greatest)))
        }
        "cumsum_rows" => {
            let theirs = || {
                let mut sums = array()?.to_owned();
                sums.accumulate_axis_inplace(Axis(1), |&before, sum| *sum += before);
                Ok(sums)
            };
            returning(bench, || Ok(view()?.cumsum(1)?), theirs)
        }
        "concatenate" => returning(
            bench,
            || Ok(concatenate(0, &[view()?, view()?])?),
            || Ok(ndarray::concatenate(Axis(0), &[array()?, array()?])?),
        ),
        "take_rows" => returning(
            bench,
            || Ok(view()?.take(0, black_box(&picks))?),
            || Ok(array()?.select(Axis(0), black_box(&picks))),
        ),
        "transpose" => {
            let turned = || black_box([columns, rows]);
            let ours = |out: &mut [f32]| {
                view()?.transpose().copy_into(ViewMut::row_major(out, turned())?)?;
                Ok(())
            };
            writing(bench, data.len(), ours, |out| {
                ArrayViewMut2::from_shape(turned(), out)?.assign(&array()?.t());
                Ok(())
            })
        }
        "add_row" => {
            let ours = |out: &mut [f32]| {
                let (matrix, out) = (view()?, ViewMut::row_major(out, shape())?);
                (&matrix, matrix.select(0, 0)?).map_into(out, |(x, y)| x + y)?;
                Ok(())
            };
            writing(bench, data.len(), ours, |out| {
                let (matrix, out) = (array()?, ArrayViewMut2::from_shape(shape(), out)?);
                let all = Zip::from(out).and(matrix).and_broadcast(matrix.row(0));
                all.for_each(|out, x, y| *out = x + y);
                Ok(())
            })
        }
        _ => bail!("there is no small call {call:?}"),
    }
}
