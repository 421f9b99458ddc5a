//! Concatenate, pad and take, beside a flat copy of their output.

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

/// Checks `ours` against `expected` at every index of the output, then times it and the limit.
fn compare<T: Value>(
    bench: &mut Bench,
    source: &Source<T>,
    mut target: Target<T>,
    ours: impl FnMut(&Setting, &mut Target<T>) -> Result<()>,
    expected: impl Fn(&mut [usize]) -> T,
) -> Result<()> {
    let bytes = size_of_val(target.buffer());
    bench.reply.bytes = bytes;
    let target = RefCell::new(target);
    let mut race = Race::new(bench);
    race.checked("stridewise", &target, ours, |target| {
        let (found, shape) = target.parts();
        let mut coords = shape.to_vec();
        found.iter().enumerate().all(|(mut position, &found)| {
            for (coord, extent) in coords.iter_mut().zip(shape).rev() {
                (*coord, position) = (position % extent, position / extent);
            }
            found == expected(&mut coords)
        })
    })?;
    limits::copy(&mut race, bytes, source, &target)?;
    race.run();
    Ok(())
}

fn element<T: Copy>(view: &View<'_, T>, coords: &[usize]) -> T {
    *view.get(coords).expect("the coordinates are in range")
}

/// Two inputs of the case's shape, along its axis.
pub fn concatenate<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (left, right) = (Source::<T>::new(case, 1)?, Source::<T>::new(case, 2)?);
    let (views, axis, mut shape) =
        ([left.view()?, right.view()?], case.axes()[0], case.shape.clone());
    shape[axis] *= 2;
    let dense = Layout::row_major(&shape)?;
    let plan = ConcatenatePlan::for_machine(
        &[&left.layout, &right.layout],
        axis,
        &dense,
        size_of::<T>(),
        bench.machine(),
    )?;
    bench.reply.plan = plan.to_string();

    let ours = |setting: &Setting, target: &mut Target<T>| {
        let (left, right) = (left.view()?, right.view()?);
        concatenate_into(axis, &[setting.apply(&left), setting.apply(&right)], target.view()?)?;
        Ok(())
    };
    compare(bench, &left, Target::new(case, &shape), ours, |coords| {
        let input = coords[axis] / case.shape[axis];
        coords[axis] %= case.shape[axis];
        element(&views[input], coords)
    })
}

/// Three elements on both sides of each of the case's axes: zeroes, or a reflection.
pub fn pad<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    const BORDER: usize = 3;
    let (source, axes) = (Source::<T>::new(case, 1)?, case.axes());
    let reflects = case.op == "pad_reflect";
    let mode = if reflects { PadMode::Reflect } else { PadMode::Constant(T::zeroed()) };
    let (mut widths, mut shape) = (vec![(0, 0); case.shape.len()], case.shape.clone());
    for &axis in &axes {
        (widths[axis], shape[axis]) = ((BORDER, BORDER), shape[axis] + 2 * BORDER);
    }
    let plan = PadPlan::for_machine(
        &source.layout,
        &widths,
        &Layout::row_major(&shape)?,
        size_of::<T>(),
        bench.machine(),
    )?;
    bench.reply.plan = plan.to_string();

    let ours = |setting: &Setting, target: &mut Target<T>| {
        setting.apply(&source.view()?).pad_into(&widths, mode, target.view()?)?;
        Ok(())
    };
    let view = source.view()?;
    compare(bench, &source, Target::new(case, &shape), ours, |coords| {
        let mut inside = true;
        for &axis in &axes {
            let last = case.shape[axis] - 1;
            inside &= (BORDER..=BORDER + last).contains(&coords[axis]);
            coords[axis] = last - last.abs_diff(coords[axis].abs_diff(BORDER));
        }
        if inside || reflects { element(&view, coords) } else { T::zeroed() }
    })
}

/// Every slice across the case's axis, in a random order, so that none is read twice.
pub fn take<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, axis) = (Source::<T>::new(case, 1)?, case.axes()[0]);
    let mut order: Vec<i64> = (0..case.shape[axis] as i64).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    let (indices, dense) = (View::from(&order[..]), Layout::row_major(&case.shape)?);
    let plan = TakePlan::for_machine(
        &source.layout,
        axis,
        indices.layout(),
        &dense,
        size_of::<T>(),
        bench.machine(),
    )?;
    bench.reply.plan = plan.to_string();

    let ours = |setting: &Setting, target: &mut Target<T>| {
        setting.apply(&source.view()?).take_into(axis, &indices, target.view()?)?;
        Ok(())
    };
    let view = source.view()?;
    compare(bench, &source, Target::new(case, &case.shape), ours, |coords| {
        coords[axis] = order[coords[axis]] as usize;
        element(&view, coords)
    })
}

/// A random index along the case's axis for each position.
fn random_indices(case: &Case) -> Result<Tensor<i64>> {
    let (mut rng, extent) = (fastrand::Rng::with_seed(1), case.shape[case.axes()[0]] as i64);
    Ok(Tensor::from_vec((0..case.len()).map(|_| rng.i64(0..extent)).collect(), &case.shape)?)
}

/// Each position picks from its own lane. The limit does not read the indices.
pub fn take_along_axis<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, axis, indices) =
        (Source::<T>::new(case, 1)?, case.axes()[0], random_indices(case)?);
    let ours = |setting: &Setting, target: &mut Target<T>| {
        setting.apply(&source.view()?).take_along_axis_into(axis, &indices, target.view()?)?;
        Ok(())
    };
    let view = source.view()?;
    compare(bench, &source, Target::new(case, &case.shape), ours, |coords| {
        coords[axis] = element(&indices.view(), coords) as usize;
        element(&view, coords)
    })
}

/// Adds each value somewhere in its own lane. The limit does not read the indices.
pub fn scatter_add<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, axis, indices) =
        (Source::<T>::new(case, 1)?, case.axes()[0], random_indices(case)?);
    let mut target = Target::<T>::new(case, &case.shape);
    target.buffer().fill(T::zeroed());
    let (view, mut sums) = (source.view()?, Tensor::full(&case.shape, 0.0_f64)?);
    for ((mut sums, at), values) in
        sums.view_mut().lanes_mut(axis)?.zip(indices.view().lanes(axis)?).zip(view.lanes(axis)?)
    {
        for (&at, &value) in at.iter().zip(values.iter()) {
            let sum = sums.get_mut(at as usize).expect("the index is in range");
            *sum += value.cast::<f64>();
        }
    }
    let ours = |setting: &Setting, target: &mut Target<T>| {
        let mut sums = target.view()?;
        let mut sums = sums.with_threads_mut(setting.threads()).with_machine(setting.machine);
        Ok(sums.scatter_add_along_axis(axis, &indices, source.view()?)?)
    };
    let sums = sums.view();
    compare(bench, &source, target, ours, |coords| stridewise::Number::cast(element(&sums, coords)))
}
