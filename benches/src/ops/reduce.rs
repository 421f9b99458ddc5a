//! Reductions, against a read of the input and a fill of the results.

use std::{cell::RefCell, rc::Rc};

use anyhow::Result;
use ndarray::{ArrayD, Axis, NdFloat, RemoveAxis};
use num_traits::FromPrimitive;
use stridewise::{kernels::Number, prelude::*};

use super::limits;
use crate::{
    bench::{Bench, Setting},
    case::Case,
    data::{Source, Target, Value},
    peers::*,
    race::Race,
};

/// The right results, each from its TAD in `f64`.
fn expected<T: Value>(case: &Case, source: &Source<T>) -> Result<Vec<f64>> {
    let result = |tad: View<'_, T>| {
        let values = || tad.iter().map(|value| value.cast::<f64>());
        let (sum, count) = (values().sum::<f64>(), tad.len() as f64);
        let greatest = || values().fold(f64::MIN, f64::max);
        match case.op.as_str() {
            "sum" => sum,
            "var" => values().map(|value| (value - sum / count).powi(2)).sum::<f64>() / count,
            "max" => greatest(),
            _ => {
                let greatest = greatest();
                values().take_while(|&value| value != greatest).count() as f64
            }
        }
    };
    Ok(source.view()?.tads(case.axes())?.map(result).collect())
}

pub fn agree<U: Number>(found: &[U], expected: &[f64], tolerance: f64) -> bool {
    let near = |(found, expected): (&U, &f64)| {
        let found = found.cast::<f64>();
        (found - expected).abs() <= tolerance * expected.abs().max(1e-3)
            || (found.is_nan() && expected.is_nan())
    };
    found.len() == expected.len() && found.iter().zip(expected).all(near)
}

/// `sum`, `var`, `max` and `argmax`.
pub fn reduce<T: Value>(case: &Case, bench: &mut Bench) -> Result<()> {
    compare::<T>(case, bench, |_, _, _, _| Ok(()))
}

/// [`reduce`], and the Rust peers, whose reductions keep the element type.
pub fn reduce_floats<T: Value + NdFloat + FromPrimitive>(
    case: &Case,
    bench: &mut Bench,
) -> Result<()> {
    compare::<T>(case, bench, enter_peers)
}

fn compare<T: Value>(
    case: &Case,
    bench: &mut Bench,
    enter_peers: impl for<'a> Fn(&mut Race<'a>, &'a Case, &'a Source<T>, &[f64]) -> Result<()>,
) -> Result<()> {
    let (source, axes) = (Source::<T>::new(case, 1)?, case.axes());
    let kept = (0..case.shape.len()).filter(|axis| !axes.contains(axis));
    let shape: Vec<usize> = kept.map(|axis| case.shape[axis]).collect();
    let (expected, dense) = (expected(case, &source)?, Layout::row_major(&shape)?);
    let plan =
        ReducePlan::for_machine(&source.layout, &axes, &dense, size_of::<T>(), bench.machine())?;
    (bench.reply.plan, bench.reply.bytes) = (plan.to_string(), case.len() * size_of::<T>());

    let mut race = Race::new(bench);
    macro_rules! enter {
        ($result:ty, $method:ident($($ddof:literal)?), $operation:expr) => {{
            let ours = |setting: &Setting, target: &mut Target<$result>| {
                setting.apply(&source.view()?).$method(&axes, $($ddof,)? target.view()?)?;
                Ok(())
            };
            let check = |target: &mut Target<$result>| agree(target.buffer(), &expected, 1e-5);
            let target = Rc::new(RefCell::new(Target::new(case, &shape)));
            race.checked("stridewise", target.clone(), ours, check)?;
            if case.planned {
                let planned = |setting: &Setting, target: &mut Target<$result>| {
                    let (input, threads) = (source.view()?, setting.threads());
                    plan.run::<T, $result, _>($operation, input, target.view()?, threads)?;
                    Ok(())
                };
                race.checked("planned", target, planned, check)?;
            }
            limits::read(&mut race, &source, expected.len() * size_of::<$result>())?;
        }};
    }
    match case.op.as_str() {
        "sum" => enter!(T::Sum, sum_into(), ops::Sum),
        "var" => enter!(T::Real, variance_into(0), ops::Variance::new(0)),
        "max" => enter!(T, max_into(), ops::Max),
        _ => enter!(usize, argmax_into(), ops::ArgMax),
    }
    if race.wants_peers() {
        enter_peers(&mut race, case, &source, &expected)?;
    }
    race.run();
    Ok(())
}

fn enter_peers<'a, T: Value + NdFloat + FromPrimitive>(
    race: &mut Race<'a>,
    case: &'a Case,
    source: &'a Source<T>,
    expected: &[f64],
) -> Result<()> {
    let mut axes = case.axes();
    axes.sort_unstable();
    // The peers' sums drift along a slow axis.
    let check = |found: &mut Vec<T>| agree(found, expected, 0.05);
    with_rank!(case.shape.len(), [2 4], D => {
        let axes = axes.clone();
        let theirs = move |_: &_, found: &mut Vec<T>| {
            let result = by_ndarray(&case.op, ndarray_view::<T, D>(source)?, &axes);
            *found = match result.is_standard_layout() {
                true => result.into_raw_vec_and_offset().0,
                false => result.iter().copied().collect(),
            };
            Ok(())
        };
        race.checked("ndarray", RefCell::new(vec![]), theirs, check)?;
    });
    #[cfg(feature = "peers")]
    if let ("sum", &[axis]) = (case.op.as_str(), &axes[..]) {
        let serial = strided_basic::Exec::serial;
        let view = strided_view(source)?;
        let sum = move || {
            strided_basic::reduce_axis(&view, axis, |x| x, <T as Value>::add, T::zero(), serial())
        };
        let total: f64 = sum()?.data().iter().map(|value| value.cast::<f64>()).sum();
        anyhow::ensure!(agree(&[total], &[expected.iter().sum()], 0.05), "strided-rs is wrong");
        race.enter("strided-rs", move |_| sum());
    }
    Ok(())
}

/// ndarray reduces one axis at a time. `axes` are ascending.
fn by_ndarray<T: NdFloat + FromPrimitive, D: RemoveAxis>(
    op: &str,
    view: ndarray::ArrayView<'_, T, D>,
    axes: &[usize],
) -> ArrayD<T> {
    let last = Axis(axes[axes.len() - 1]);
    let further = axes[..axes.len() - 1].iter().rev().map(|&axis| Axis(axis));
    let sum = |view: ndarray::ArrayView<'_, T, D>| {
        further.clone().fold(view.sum_axis(last).into_dyn(), |sums, axis| sums.sum_axis(axis))
    };
    let greater = |&a: &T, &b: &T| a.max(b);
    match op {
        "sum" => sum(view),
        "var" if axes.len() == 1 => view.var_axis(last, T::zero()).into_dyn(),
        "var" => {
            let count = T::from_usize(axes.iter().map(|&axis| view.shape()[axis]).product());
            let count = count.expect("any count is near a float");
            let means =
                axes.iter().fold(sum(view.view()) / count, |it, &at| it.insert_axis(Axis(at)));
            let means = means.into_dimensionality::<D>().expect("the rank is restored");
            let squares = ndarray::Zip::from(&view).and_broadcast(&means);
            sum(squares.map_collect(|&x, &mean| (x - mean) * (x - mean)).view()) / count
        }
        "max" => further
            .clone()
            .fold(view.fold_axis(last, T::neg_infinity(), greater).into_dyn(), |maxima, axis| {
                maxima.fold_axis(axis, T::neg_infinity(), greater)
            }),
        _ => {
            let first_greatest = |lane: ndarray::ArrayView1<'_, T>| {
                let better = |best: (usize, T), (at, &x)| if x > best.1 { (at, x) } else { best };
                let (at, _) = lane.iter().enumerate().fold((0, T::neg_infinity()), better);
                T::from_usize(at).expect("any index is near a float")
            };
            view.map_axis(last, first_greatest).into_dyn()
        }
    }
}
