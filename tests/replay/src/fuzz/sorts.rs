//! Sorting and selection.

use stridewise::{kernels::Number, prelude::*};

use super::{
    choices::Choices,
    kernels::{Results, Subject, compare, dense, written},
};

/// The stable argsort.
fn order(lane: &[f64], descending: bool) -> Vec<usize> {
    let mut order: Vec<usize> = (0..lane.len()).collect();
    order.sort_by(|&a, &b| match descending {
        true => compare(lane[b], lane[a]),
        false => compare(lane[a], lane[b]),
    });
    order
}

pub fn any<T: Number>(Subject { input, model }: &Subject<T>, choices: &mut Choices) -> Results {
    let axis = choices.index(model.shape.len());
    let extent = model.shape.get(axis).copied();
    let descending = choices.flag();
    let direction = if descending { SortOrder::Descending } else { SortOrder::Ascending };
    let sorted = |lane: Vec<f64>| order(&lane, descending).iter().map(|&at| lane[at]).collect();
    let ranked = |lane: Vec<f64>| order(&lane, descending).iter().map(|&at| at as f64).collect();
    match choices.up_to(3) {
        0 => {
            let found = written::<T>(&model.shape, &mut choices.rng(), |output| {
                input.sort_into(axis, direction, output).map(drop)
            });
            (found, extent.map(|len| model.along(axis, len, sorted)))
        }
        1 => (
            input.argsort(axis, direction).map(dense),
            extent.map(|len| model.along(axis, len, ranked)),
        ),
        2 => {
            let most = extent.unwrap_or(0).min(choices.pick(&[8, 70, usize::MAX]));
            let k = choices.index(most + 1);
            let found = if descending { input.top_k(axis, k) } else { input.bottom_k(axis, k) };
            let defined = extent.is_some_and(|len| k <= len);
            match choices.flag() {
                true => {
                    (found.map(|both| dense(both.0)), defined.then(|| model.along(axis, k, sorted)))
                }
                false => {
                    (found.map(|both| dense(both.1)), defined.then(|| model.along(axis, k, ranked)))
                }
            }
        }
        _ => {
            let n = choices.index(extent.unwrap_or(0));
            let expected = || model.reduce(axis, |lane| lane[order(&lane, false)[n]]);
            (input.select_nth(axis, n).map(dense), extent.is_some_and(|len| n < len).then(expected))
        }
    }
}
