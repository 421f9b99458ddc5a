//! Moving means and maxima, and pooling, against a copy.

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

/// `moving_meanN`, `moving_maxN`, and `max_poolN`, whose windows are 2 apart.
pub fn reduce<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (name, len) = case.op.split_at(case.op.trim_end_matches(char::is_numeric).len());
    let (is_mean, step) = match name {
        "moving_mean" => (true, 1),
        "moving_max" => (false, 1),
        "max_pool" => (false, 2),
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
    (bench.reply.plan, bench.reply.bytes) = (plan.to_string(), case.len() * size_of::<T>());
    let ours = |setting: &Setting, target: &mut Target<T>| {
        match is_mean {
            true => setting.apply(&windows()?).mean_into(inside.clone(), target.view()?)?,
            false => setting.apply(&windows()?).max_into(inside.clone(), target.view()?)?,
        };
        Ok(())
    };
    // The plain way is so slow that only some of the results are checked.
    const SPACING: usize = 97;
    let result = |window: View<'_, T>| {
        let values = window.iter().map(|value| value.cast::<f64>());
        let exact = if is_mean {
            values.sum::<f64>() / window.len() as f64
        } else {
            values.fold(f64::MIN, f64::max)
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
