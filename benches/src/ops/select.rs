//! Selecting by a mask, and rolling, against a copy.

use std::cell::RefCell;

use anyhow::Result;
use stridewise::prelude::*;

use super::limits;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    race::Race,
};

/// Keeps a random half of the slices along the axis.
pub fn compress<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, axis, mut rng) =
        (Source::<T>::new(case, 1)?, case.axes()[0], fastrand::Rng::with_seed(2));
    let mask: Vec<bool> = (0..case.shape[axis]).map(|_| rng.bool()).collect();
    let kept: Vec<usize> = (0..mask.len()).filter(|&at| mask[at]).collect();
    let right = source.view()?.take(axis, View::from(&kept))?;
    let target = RefCell::new(Target::<T>::new(case, right.shape()));
    let ours = |setting: &Setting, target: &mut Target<T>| {
        setting.apply(&source.view()?).compress_into(axis, View::from(&mask), target.view()?)?;
        Ok(())
    };
    bench.reply.bytes = case.len() * size_of::<T>();
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, |target| {
        target.holds(right.as_slice().iter().copied())
    })?;
    limits::copy(&mut race, size_of_val(source.touched()) + mask.len(), &source, &target)?;
    race.run();
    Ok(())
}

/// By a third of each of the axes.
pub fn roll<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, axes) = (Source::<T>::new(case, 1)?, case.axes());
    let mut right = source.view()?.to_tensor()?;
    for &axis in &axes {
        let extent = case.shape[axis];
        let from: Vec<usize> = (0..extent).map(|at| (at + extent - extent / 3) % extent).collect();
        right = right.take(axis, View::from(&from))?;
    }
    let target = RefCell::new(Target::<T>::new(case, &case.shape));
    let ours = |setting: &Setting, target: &mut Target<T>| {
        let shifts = axes.iter().map(|&axis| (axis, (case.shape[axis] / 3) as isize));
        setting.apply(&source.view()?).roll_into(shifts, target.view()?)?;
        Ok(())
    };
    bench.reply.bytes = case.len() * size_of::<T>();
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, |target| {
        target.holds(right.as_slice().iter().copied())
    })?;
    limits::copy(&mut race, size_of_val(source.touched()), &source, &target)?;
    race.run();
    Ok(())
}
