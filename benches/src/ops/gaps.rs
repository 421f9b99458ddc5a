//! Reductions of data in which a tenth of the values are NaN.

use std::cell::RefCell;

use anyhow::Result;
use stridewise::prelude::*;

use super::{limits, reduce::agree};
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    race::Race,
};

fn expected<T: Value>(op: &str, lane: View<'_, T>) -> f64 {
    let mut values: Vec<f64> =
        lane.iter().map(|x| x.cast::<f64>()).filter(|x| !x.is_nan()).collect();
    let (count, len) = (values.len() as f64, values.len());
    let mean = values.iter().sum::<f64>() / count;
    match op {
        "nanvar" => values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / count,
        "nanmedian" if len > 0 => {
            values.sort_by(f64::total_cmp);
            values[(len - 1) / 2].midpoint(values[len / 2])
        }
        _ => mean,
    }
}

/// The limit is a read, or for the median our own on data with no gaps.
pub fn reduce<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (whole, axes) = (Source::<T>::new(case, 1)?, &case.axes());
    let source = Source::<T>::new(case, 1)?.with_gaps();
    let kept = (0..case.shape.len()).filter(|axis| !axes.contains(axis));
    let shape: Vec<usize> = kept.map(|axis| case.shape[axis]).collect();
    let right: Vec<f64> = source.view()?.tads(axes)?.map(|lane| expected(&case.op, lane)).collect();
    let target = RefCell::new(Target::<T>::new(case, &shape));
    let ours = |setting: &Setting, target: &mut Target<T>| {
        let (input, output) = (source.view()?, target.view()?);
        match case.op.as_str() {
            "nanmean" => setting.apply(&input).mean_into(SkipNan(axes), output)?,
            "nanvar" => setting.apply(&input).variance_into(SkipNan(axes), 0, output)?,
            _ => setting.apply(&input).median_into(SkipNan(axes), output)?,
        };
        Ok(())
    };
    bench.reply.bytes = case.len() * size_of::<T>();
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, |target| agree(target.buffer(), &right, 1e-5))?;
    if case.op == "nanmedian" {
        let plain = |setting: &Setting, target: &mut Target<T>| {
            setting.apply(&whole.view()?).median_into(axes, target.view()?)?;
            Ok(())
        };
        race.checked("limit", &target, plain, |target| {
            target.buffer().iter().all(|x| x.cast::<f64>() < 1.0)
        })?;
    } else {
        limits::read(&mut race, &source, right.len() * size_of::<T>())?;
    }
    race.run();
    Ok(())
}
