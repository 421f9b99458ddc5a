//! Moving means, maxima and medians, and pooling, against a copy.

use std::cell::RefCell;

use anyhow::{Result, bail};
use stridewise::{Number, prelude::*};

use super::{limits, reduce::agree};
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    race::Race,
};

#[derive(Clone, Copy)]
enum Reduction {
    Mean,
    Median,
    Max,
}

/// `moving_meanN`, `moving_maxN`, `moving_medianN` for an odd `N`, and `max_poolN`, whose windows are 2 apart.
pub fn reduce<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (name, len) = case.op.split_at(case.op.trim_end_matches(char::is_numeric).len());
    let (reduction, step) = match name {
        "moving_mean" => (Reduction::Mean, 1),
        "moving_median" => (Reduction::Median, 1),
        "moving_max" => (Reduction::Max, 1),
        "max_pool" => (Reduction::Max, 2),
        _ => bail!("there is no benchmark of {:?}", case.op),
    };
    let (source, axes, len, rank) =
        (Source::<T>::new(case, 1)?, case.axes(), len.parse()?, case.shape.len());
    let windows = || {
        axes.iter()
            .try_fold(source.view()?, |view, &axis| anyhow::Ok(view.windows(axis, len, step)?))
    };
    let (inside, view) = (rank..rank + axes.len(), windows()?);
    let target = RefCell::new(Target::<T>::new(case, &view.shape()[..rank]));
    let dense = Layout::row_major(&view.shape()[..rank])?;
    let plan = ReducePlan::for_machine(
        view.layout(),
        inside.clone(),
        &dense,
        size_of::<T>(),
        bench.machine(),
    )?;
    bench.reply.bytes = case.len() * size_of::<T>();
    if !matches!(reduction, Reduction::Median) {
        bench.reply.plan = plan.to_string();
    }
    let ours = |setting: &Setting, target: &mut Target<T>| {
        let (view, axes, output) = (windows()?, inside.clone(), target.view()?);
        match reduction {
            Reduction::Mean => setting.apply(&view).mean_into(axes, output)?,
            Reduction::Median => setting.apply(&view).median_into(axes, output)?,
            Reduction::Max => setting.apply(&view).max_into(axes, output)?,
        };
        Ok(())
    };
    // The plain way is so slow that only some of the results are checked.
    const SPACING: usize = 97;
    let result = |window: View<'_, T>| {
        let mut values = Vec::from_iter(window.iter().map(|value| value.cast::<f64>()));
        let exact = match reduction {
            Reduction::Mean => values.iter().sum::<f64>() / window.len() as f64,
            Reduction::Median => *values.select_nth_unstable_by(window.len() / 2, f64::total_cmp).1,
            Reduction::Max => values.into_iter().fold(f64::MIN, f64::max),
        };
        exact.cast::<T>().cast()
    };
    let right: Vec<f64> = view.tads(inside.clone())?.step_by(SPACING).map(result).collect();
    let check = |target: &mut Target<T>| {
        agree(&Vec::from_iter(target.buffer().iter().copied().step_by(SPACING)), &right, 1e-5)
    };
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, check)?;
    limits::copy(&mut race, size_of_val(source.touched()), &source, &target)?;
    race.run();
    Ok(())
}
