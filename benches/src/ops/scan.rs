//! Cumulative sums, against a memcpy.

use anyhow::Result;
use ndarray::{Axis, NdFloat};
use stridewise::{kernels::Number, prelude::*};

use super::limits;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    peers::*,
};

fn is_cumsum<T: Value, U: Number>(
    source: &Source<T>,
    axis: usize,
    target: &mut Target<U>,
    tolerance: f64,
) -> bool {
    target.all_lanes(source, axis, |input, sums| {
        let mut total = 0.0;
        input.iter().zip(sums).all(|(value, sum)| {
            total += value.cast::<f64>();
            (sum.cast::<f64>() - total).abs() <= tolerance * total
        })
    })
}

pub fn cumsum<T: Value>(case: &Case, bench: &mut Bench<'_>) -> Result<()> {
    let (source, axis) = (Source::<T>::new(case, 1)?, case.axes()[0]);
    let (mut target, dense) = (Target::new(case, &case.shape), Layout::row_major(&case.shape)?);
    let (mode, width) = (ScanMode::Inclusive, size_of::<T>());
    let plan = ScanPlan::for_machine(&source.layout, axis, mode, &dense, width, bench.machine())?;
    (bench.reply.plan, bench.reply.bytes) = (plan.to_string(), case.len() * width);
    let ours = |setting: &Setting, target: &mut Target<T::Sum>| {
        setting.apply(&source.view()?).cumsum_into(axis, target.view()?)?;
        Ok(())
    };
    let check = |target: &mut Target<T::Sum>| is_cumsum(&source, axis, target, 2e-6);
    bench.checked("stridewise", &mut target, ours, check)?;
    if case.planned {
        let planned = |setting: &Setting, target: &mut Target<T::Sum>| {
            plan.run::<T, T::Sum, _>(ops::Sum, source.view()?, target.view()?, setting.threads())?;
            Ok(())
        };
        bench.checked("planned", &mut target, planned, check)?;
    }
    limits::memcpy(bench, &source, target.buffer())
}

/// [`cumsum`], and ndarray, whose sums keep the element type.
pub fn cumsum_floats<T: Value + NdFloat>(case: &Case, bench: &mut Bench<'_>) -> Result<()> {
    cumsum::<T>(case, bench)?;
    if !bench.wants_peers() {
        return Ok(());
    }
    let (source, axis) = (Source::<T>::new(case, 1)?, case.axes()[0]);
    let mut target = Target::<T>::new(case, &case.shape);
    with_rank!(case.shape.len(), [2 3], D => bench.checked("ndarray", &mut target, |_, target| {
        let mut sums = ndarray_target::<T, D>(target)?;
        sums.assign(&ndarray_view::<T, D>(&source)?);
        sums.accumulate_axis_inplace(Axis(axis), |&before, sum| *sum += before);
        Ok(())
    }, |it| is_cumsum(&source, axis, it, 0.6)))
}
