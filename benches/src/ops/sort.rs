//! Sorts and selections. Only top-k has a limit: a read of the input and a fill of the
//! results.

use std::{cell::RefCell, cmp::Ordering, rc::Rc};

use anyhow::Result;
use ndarray::{Axis, IxDyn};
use stridewise::{kernels::Number, prelude::*};

use super::limits;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    peers::*,
    race::Race,
};

/// The lists hold no negative zero or NaN, so this is the kernels' order.
fn compare<T: Number>(a: &T, b: &T) -> Ordering {
    a.partial_cmp(b).unwrap_or(Ordering::Equal)
}

fn stable_order<T: Number>(lane: &[T], order: SortOrder) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..lane.len()).collect();
    match order {
        SortOrder::Ascending => indices.sort_by(|&a, &b| compare(&lane[a], &lane[b])),
        SortOrder::Descending => indices.sort_by(|&a, &b| compare(&lane[b], &lane[a])),
    }
    indices
}

fn sorted<T: Number>(lane: &[T]) -> Vec<T> {
    let mut lane = lane.to_vec();
    lane.sort_unstable_by(compare);
    lane
}

/// `sort`, `argsort`, `median`, and `top` followed by a number.
pub fn sort<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    let (source, axis) = (Source::<T>::new(case, 1)?, case.axes()[0]);
    let plan = SortPlan::for_machine(&source.layout, axis, size_of::<T>(), bench.machine());
    (bench.reply.plan, bench.reply.bytes) = (plan?.to_string(), case.len() * size_of::<T>());
    let shape = |extent| [&case.shape[..axis], &[extent], &case.shape[axis + 1..]].concat();
    let mut race = Race::new(bench);
    match case.op.as_str() {
        "sort" => values(case, &mut race, &source),
        "argsort" => {
            let ours = |setting: &Setting, target: &mut Target<usize>| {
                let view = source.view()?;
                setting.apply(&view).argsort_into(axis, SortOrder::Ascending, target.view()?)?;
                Ok(())
            };
            let target = RefCell::new(Target::new(case, &case.shape));
            race.checked("stridewise", target, ours, |target| {
                let right =
                    |lane: &[T], found: &[_]| stable_order(lane, SortOrder::Ascending) == found;
                target.all_lanes(&source, axis, right)
            })
        }
        "median" => {
            let ours = |setting: &Setting, target: &mut Target<f64>| {
                setting.apply(&source.view()?).median_into(axis, target.buffer())?;
                Ok(())
            };
            let target = RefCell::new(Target::new(case, &shape(1)));
            race.checked("stridewise", target, ours, |target| {
                target.all_lanes(&source, axis, |lane, found| {
                    let (lane, last) = (sorted(lane), lane.len() - 1);
                    let sum = lane[last / 2].cast::<f64>() + lane[last.div_ceil(2)].cast::<f64>();
                    (found[0] - sum / 2.0).abs() <= 1e-15 * sum || (sum + found[0]).is_nan()
                })
            })
        }
        top => {
            let k = top["top".len()..].parse()?;
            let source = &source;
            let targets = (Target::<T>::new(case, &shape(k)), Target::new(case, &shape(k)));
            let ours =
                move |setting: &Setting, (values, indices): &mut (Target<T>, Target<usize>)| {
                    let view = source.view()?;
                    setting.apply(&view).top_k_into(axis, k, values.view()?, indices.view()?)?;
                    Ok(())
                };
            race.checked("stridewise", RefCell::new(targets), ours, |(_, indices)| {
                indices.all_lanes(source, axis, |lane, found| {
                    stable_order(lane, SortOrder::Descending)[..k] == *found
                })
            })?;
            let results: usize = shape(k).iter().product();
            limits::read(&mut race, source, results * (size_of::<T>() + size_of::<usize>()))
        }
    }?;
    race.run();
    Ok(())
}

fn values<'a, T: Value>(case: &Case, race: &mut Race<'a>, source: &'a Source<T>) -> Result<()> {
    let (axis, target) =
        (case.axes()[0], Rc::new(RefCell::new(Target::<T>::new(case, &case.shape))));
    let check = |target: &mut Target<T>| {
        target.all_lanes(source, axis, |lane, found| {
            bytemuck::cast_slice::<T, u8>(&sorted(lane)) == bytemuck::cast_slice::<T, u8>(found)
        })
    };
    let ours = move |setting: &Setting, target: &mut Target<T>| {
        setting.apply(&source.view()?).sort_into(axis, SortOrder::Ascending, target.view()?)?;
        Ok(())
    };
    race.checked("stridewise", target.clone(), ours, check)?;
    if !race.wants_peers() {
        return Ok(());
    }
    // ndarray has no sort, so its users go through a scratch lane.
    let theirs = move |_: &_, target: &mut Target<T>| {
        let (input, mut scratch) = (ndarray_view::<T, IxDyn>(source)?, vec![]);
        let mut output = ndarray_target::<T, IxDyn>(target)?;
        ndarray::Zip::from(input.lanes(Axis(axis))).and(output.lanes_mut(Axis(axis))).for_each(
            |from, mut to| {
                scratch.clear();
                scratch.extend(from.iter().copied());
                scratch.sort_unstable_by(compare);
                to.assign(&ndarray::aview1(&scratch));
            },
        );
        Ok(())
    };
    race.checked("ndarray", target, theirs, check)
}
