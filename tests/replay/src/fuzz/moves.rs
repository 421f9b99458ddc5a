//! Take, scatter, concatenate and pad.

use stridewise::{kernels::Number, prelude::*};

use super::{
    choices::Choices,
    dense::{Dense, replacing},
    kernels::{Results, Subject, dense, written},
};
use stridewise_tests::buffer::Strided;

pub fn any<T: Number>(subject: &Subject<T>, choices: &mut Choices) -> Results {
    let shape = &subject.model.shape;
    if shape.is_empty() {
        return (subject.input.take(0, View::from(&[0_i32])).map(dense), None);
    }
    let axis = choices.up_to(shape.len() - 1);
    // How far the axis may grow without the result becoming slow to check.
    let others: usize = replacing(shape, axis, 1).iter().map(|&extent| extent.max(1)).product();
    let len = choices.up_to((20_000 / others).min(255));
    let moves = [take::<T>, scatter, join, pad];
    choices.pick(&moves)(subject, axis, len, choices)
}

/// Indices from either end of an axis, rarely with one beyond it; and what they mean, if they all
/// mean something.
fn indices(shape: &[usize], extent: usize, choices: &mut Choices) -> (Strided<i32>, Option<Dense>) {
    let (extent, beyond) = (extent as i32, i32::from(choices.rarely() || extent == 0));
    let indices =
        Strided::input(shape, &mut choices.rng(), |rng| rng.i32(-extent - beyond..extent + beyond));
    let resolve =
        |index: i32| (-extent..extent).contains(&index).then(|| index.rem_euclid(extent).into());
    let values: Option<Vec<f64>> = indices.values().into_iter().map(resolve).collect();
    (indices, values.map(|values| Dense { shape: shape.to_vec(), values }))
}

fn operand<T: Number>(shape: &[usize], choices: &mut Choices) -> (Strided<T>, Dense) {
    let operand = Strided::<T>::input(shape, &mut choices.rng(), |rng| rng.u8(..).cast());
    let values = operand.values().into_iter().map(Number::cast).collect();
    (operand, Dense { shape: shape.to_vec(), values })
}

fn take<T: Number>(
    subject: &Subject<T>,
    axis: usize,
    len: usize,
    choices: &mut Choices,
) -> Results {
    let Subject { input, model } = subject;
    let shape = replacing(&model.shape, axis, len);
    let along = choices.flag();
    let (given, meant) =
        indices(if along { &shape } else { &shape[axis..=axis] }, model.shape[axis], choices);
    let found = if along {
        input.take_along_axis(axis, given.view())
    } else {
        input.take(axis, given.view())
    };
    let expected = meant.map(|meant| {
        let index = |at: &[usize]| meant.at(if along { at } else { &at[axis..=axis] }) as usize;
        model.gather(&shape, |at| replacing(at, axis, index(at)))
    });
    (found.map(dense), expected)
}

fn scatter<T: Number>(
    subject: &Subject<T>,
    axis: usize,
    len: usize,
    choices: &mut Choices,
) -> Results {
    let Subject { input, model } = subject;
    let shape = replacing(&model.shape, axis, len);
    let (given, meant) = indices(&shape, model.shape[axis], choices);
    let (updates, values) = operand::<T>(&shape, choices);
    let adds = choices.flag();
    let found = written::<T>(&model.shape, &mut choices.rng(), |output| {
        let mut target = input.copy_into(output)?;
        match adds {
            true => target.scatter_add_along_axis(axis, given.view(), updates.view()),
            false => target.scatter_along_axis(axis, given.view(), updates.view()),
        }
    });
    let expected = meant.and_then(|meant| {
        let mut target = model.clone();
        Dense::from_fn(&shape, |at| {
            let position = target.position(&replacing(at, axis, meant.at(at) as usize));
            let sum = values.at(at) + if adds { target.values[position] } else { 0.0 };
            target.values[position] = sum;
            sum
        });
        let fits = |&sum: &f64| sum.is_nan() || sum.cast::<T>().cast::<f64>() == sum;
        target.values.iter().all(fits).then_some(target)
    });
    (found, expected)
}

fn join<T: Number>(
    subject: &Subject<T>,
    axis: usize,
    len: usize,
    choices: &mut Choices,
) -> Results {
    let Subject { input, model } = subject;
    let (other, values) = operand::<T>(&replacing(&model.shape, axis, len), choices);
    let shape = replacing(&model.shape, axis, len + model.shape[axis]);
    let expected = Dense::from_fn(&shape, |at| match at[axis].checked_sub(len) {
        Some(index) => model.at(&replacing(at, axis, index)),
        None => values.at(at),
    });
    let other = other.view();
    (concatenate(axis, &[other.with_threads(Threads::ONE), *input]).map(dense), Some(expected))
}

fn pad<T: Number>(subject: &Subject<T>, axis: usize, len: usize, choices: &mut Choices) -> Results {
    let Subject { input, model } = subject;
    let mode = choices.pick(&[
        PadMode::Constant(7_u8.cast::<T>()),
        PadMode::Edge,
        PadMode::Reflect,
        PadMode::Wrap,
    ]);
    let mut widths = vec![(0, 0); model.shape.len()];
    widths[choices.up_to(model.shape.len() - 1)] = (choices.up_to(2), choices.up_to(2));
    let before = choices.up_to(len);
    widths[axis] = (before, len - before);

    let pad_axis = |padded: Dense, (axis, &(before, after)): (usize, &(usize, usize))| {
        let extent = padded.shape[axis] as isize;
        let value = |lane: &[f64], index: isize| match mode {
            _ if (0..extent).contains(&index) => lane[index as usize],
            PadMode::Edge => lane[index.clamp(0, extent - 1) as usize],
            PadMode::Wrap => lane[index.rem_euclid(extent) as usize],
            PadMode::Reflect => {
                let period = (2 * extent - 2).max(1);
                lane[index.rem_euclid(period).min((-index).rem_euclid(period)) as usize]
            }
            _ => 7.0,
        };
        let range = -(before as isize)..extent + after as isize;
        let possible = extent > 0 || range.is_empty() || matches!(mode, PadMode::Constant(_));
        possible.then(|| {
            padded.along(axis, range.len(), |lane| {
                range.clone().map(|index| value(&lane, index)).collect()
            })
        })
    };
    (
        input.pad(&widths, mode).map(dense),
        widths.iter().enumerate().try_fold(model.clone(), pad_axis),
    )
}
