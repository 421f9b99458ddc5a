//! Cumulative sums, against a flat copy.

use std::cell::RefCell;

use anyhow::Result;
use ndarray::{Axis, NdFloat};
use stridewise::{kernels::Number, prelude::*};

use super::limits;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    peers::*,
    race::Race,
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

pub fn cumsum<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    compare::<T>(case, bench, |_, _, _| Ok(()))
}

/// [`cumsum`], and ndarray, whose sums keep the element type.
pub fn cumsum_floats<T: Value + NdFloat>(case: &Case, bench: &mut Bench) -> Result<()> {
    compare::<T>(case, bench, enter_ndarray)
}

fn compare<T: Value>(
    case: &Case,
    bench: &mut Bench,
    enter_peers: impl for<'a> Fn(&mut Race<'a>, &Case, &'a Source<T>) -> Result<()>,
) -> Result<()> {
    let (source, axis) = (Source::<T>::new(case, 1)?, case.axes()[0]);
    let target = RefCell::new(Target::new(case, &case.shape));
    let dense = Layout::row_major(&case.shape)?;
    let (mode, width) = (ScanMode::Inclusive, size_of::<T>());
    let plan = ScanPlan::for_machine(&source.layout, axis, mode, &dense, width, bench.machine())?;
    (bench.reply.plan, bench.reply.bytes) = (plan.to_string(), case.len() * width);
    let ours = |setting: &Setting, target: &mut Target<T::Sum>| {
        setting.apply(&source.view()?).cumsum_into(axis, target.view()?)?;
        Ok(())
    };
    let check = |target: &mut Target<T::Sum>| is_cumsum(&source, axis, target, 2e-6);
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, check)?;
    if case.planned {
        let planned = |setting: &Setting, target: &mut Target<T::Sum>| {
            plan.run::<T, T::Sum, _>(ops::Sum, source.view()?, target.view()?, setting.threads())?;
            Ok(())
        };
        race.checked("planned", &target, planned, check)?;
    }
    limits::copy(&mut race, size_of_val(source.touched()), &source, &target)?;
    if race.wants_peers() {
        enter_peers(&mut race, case, &source)?;
    }
    race.run();
    Ok(())
}

fn enter_ndarray<'a, T: Value + NdFloat>(
    race: &mut Race<'a>,
    case: &Case,
    source: &'a Source<T>,
) -> Result<()> {
    let (axis, target) = (case.axes()[0], RefCell::new(Target::<T>::new(case, &case.shape)));
    with_rank!(case.shape.len(), [2 3], D => race.checked("ndarray", target, move |_, target| {
        let mut sums = ndarray_target::<T, D>(target)?;
        sums.assign(&ndarray_view::<T, D>(source)?);
        sums.accumulate_axis_inplace(Axis(axis), |&before, sum| *sum += before);
        Ok(())
    }, |it| is_cumsum(source, axis, it, 0.6)))
}
