//! View operations on many small planes. ndarray has the rank when we do: at run time for a view,
//! and at compile time for an accessor.

use std::hint::black_box;

use anyhow::{Context, Result, bail, ensure};
use ndarray::{ArrayView3, Axis};
use stridewise::prelude::*;

use crate::{bench::Bench, case::Case, data::Source, race::Race};

fn compare(
    bench: &mut Bench,
    ours: impl Fn() -> stridewise::Result<f32>,
    theirs: impl Fn() -> f32,
) -> Result<()> {
    let (found, expected) = (ours()?, theirs());
    ensure!(found == expected, "the results differ: {found} and {expected}");
    let mut race = Race::new(bench);
    race.enter("stridewise", |_| ours().expect("it succeeded before"));
    race.enter("ndarray", |_| theirs());
    race.run();
    Ok(())
}

/// The calls are spelled alike at both kinds of rank, but the types differ.
macro_rules! race_call {
    ($call:expr, $bench:expr, $ours:expr, $theirs:expr) => {{
        let (ours, theirs) = (|| black_box(&$ours), || black_box(&$theirs));
        match $call {
            "tad_corners" => compare(
                $bench,
                || Ok(ours().tads([1, 2])?.map(|plane| plane[[3, 3]]).sum()),
                || theirs().outer_iter().map(|plane| plane[[3, 3]]).sum(),
            ),
            "tad_sums" => compare(
                $bench,
                || Ok(ours().tads([1, 2])?.map(|plane| plane.iter().sum::<f32>()).sum()),
                || theirs().outer_iter().map(|plane| plane.iter().sum::<f32>()).sum(),
            ),
            "turned_tad_sums" => compare(
                $bench,
                || Ok(ours().tads([1, 2])?.map(|it| it.transpose().iter().sum::<f32>()).sum()),
                || theirs().outer_iter().map(|it| it.t().iter().sum::<f32>()).sum(),
            ),
            "lane_sums" => compare(
                $bench,
                || Ok(ours().lanes(1)?.map(|lane| lane.iter().sum::<f32>()).sum()),
                || theirs().lanes(Axis(1)).into_iter().map(|lane| lane.iter().sum::<f32>()).sum(),
            ),
            "chain" => compare(
                $bench,
                || {
                    let rows = ours().slice(0, black_box(5..90))?;
                    Ok(rows.select(1, black_box(2))?.transpose()[[1, 1]])
                },
                || {
                    let rows = theirs().slice_axis(Axis(0), black_box(5..90).into());
                    rows.index_axis_move(Axis(1), black_box(2)).t()[[1, 1]]
                },
            ),
            "permute_flip" => compare(
                $bench,
                || Ok(black_box(ours().permute([2, 0, 1])?.flip(1)?)[[1, 1, 1]]),
                || {
                    let turned = theirs().view();
                    let mut order = turned.raw_dim();
                    (order[0], order[1], order[2]) = (2, 0, 1);
                    let mut turned = turned.permuted_axes(order);
                    turned.invert_axis(Axis(1));
                    black_box(turned)[[1, 1, 1]]
                },
            ),
            other => bail!("there is no view operation {other:?}"),
        }
    }};
}

/// The case's `op` is `view_` or `accessor_`, and then the call.
pub fn run(case: &Case, bench: &mut Bench) -> Result<()> {
    let &[planes @ 90..=usize::MAX, rows @ 4..=usize::MAX, columns @ 4..=usize::MAX] =
        &case.shape[..]
    else {
        bail!("a view operation needs a shape of at least [90, 4, 4], not {:?}", case.shape);
    };
    let source = Source::<f32>::new(case, 1)?;
    let data = source.is_dense().then(|| source.buffer()).context("the input must be dense")?;
    bench.reply.bytes = size_of_val(data);
    let shape = [planes, rows, columns];
    let (view, fixed) = (View::row_major(data, shape)?, ArrayView3::from_shape(shape, data)?);
    let (accessor, dynamic) = (view.accessor::<3>()?, fixed.into_dyn());
    match case.op.split_once('_') {
        Some(("view", call)) => race_call!(call, bench, view, dynamic),
        Some(("accessor", call)) => race_call!(call, bench, accessor, fixed),
        _ => bail!("there is no view operation {:?}", case.op),
    }
}
