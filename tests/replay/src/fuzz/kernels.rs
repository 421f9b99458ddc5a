//! Any kernel on a given layout.

use std::cmp::Ordering;

use stridewise::{
    kernels::{Configured, KernelError, Number},
    prelude::*,
};
use stridewise_testkit::{Rng, buffer_len, offsets};

use super::{choices::Choices, dense::Dense, moves, sorts};
use stridewise_tests::buffer::{Strided, poison};

/// The library's result, and the oracle's, which is `None` if the library must refuse.
pub type Results = (Result<Dense, KernelError>, Option<Dense>);

/// An input as the library and as the oracle see it.
pub struct Subject<'a, T> {
    pub input: Configured<'a, &'a View<'a, T>>,
    pub model: Dense,
}

pub fn dense<T: Number>(tensor: Tensor<T>) -> Dense {
    let values = tensor.as_slice().iter().map(|value| value.cast()).collect();
    Dense { shape: tensor.shape().to_vec(), values }
}

/// Lets `kernel` write an output of any layout, whose gaps must stay as they were.
pub fn written<T: Number>(
    shape: &[usize],
    rng: &mut Rng,
    kernel: impl FnOnce(ViewMut<T>) -> Result<(), KernelError>,
) -> Result<Dense, KernelError> {
    let mut output = Strided::<T>::output(shape, rng);
    kernel(output.view_mut())?;
    let values = output.take().into_iter().map(Number::cast).collect();
    Ok(Dense { shape: shape.to_vec(), values })
}

/// Small whole numbers, whose sums are exact in any order, and perhaps NaNs and infinities.
fn fill<T: Number>(layout: &Layout, choices: &mut Choices) -> Box<[T]> {
    let (mut rng, most) = (choices.rng(), choices.pick(&[255, 3, 0]));
    let special_one_in = choices.pick(&[u32::MAX, u32::MAX, 1000, 4]);
    let mut buffer = vec![poison(); buffer_len(layout)];
    for offset in offsets(layout) {
        let value = match rng.u32(..special_one_in) {
            0 => [f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0][rng.usize(..5)],
            _ => rng.i32(-most / 2..=most).into(),
        };
        buffer[offset as usize] = value.cast();
    }
    buffer.into()
}

pub fn check<T: Number>(layout: &Layout, choices: &mut Choices) {
    let levels: Vec<_> = SimdLevel::available().collect();
    let (l2, l3) = choices.pick(&[(1 << 20, 32 << 20), (64, 1 << 30), (0, 0)]);
    let machine = Machine::host().with_simd(choices.pick(&levels)).with_caches(l2, l3);
    // The work is cut up as for threads, but stays on this one, so that a run can be repeated.
    let threads = Threads::own(choices.pick(&[1, 2, 7]), &|_, _| {});

    let buffer = fill::<T>(layout, choices);
    let view = View::new(&buffer, layout.clone()).unwrap();
    let values = offsets(layout).into_iter().map(|at| buffer[at as usize].cast()).collect();
    let subject = Subject {
        input: view.with_threads(threads).with_machine(machine),
        model: Dense { shape: layout.shape().to_vec(), values },
    };

    let families = [elementwise::<T>, reduction, scan, sorts::any, moves::any];
    let family = choices.pick(&families);
    match family(&subject, choices) {
        (Ok(found), Some(expected)) => {
            assert!(found == expected, "{layout} on {machine}: {found:?}, not {expected:?}");
        }
        (Err(_), None) => {}
        (found, expected) => panic!("{layout} on {machine}: {found:?}, not {expected:?}"),
    }
}

fn elementwise<T: Number>(Subject { input, model }: &Subject<T>, choices: &mut Choices) -> Results {
    let (shape, rng) = (&model.shape, &mut choices.rng());
    if choices.flag() {
        let copy = written::<T>(shape, rng, |output| input.copy_into(output).map(drop));
        return (copy, Some(model.clone()));
    }
    let other = Strided::input(shape, rng, |rng| f32::from(rng.i8(..)));
    let found = written::<f32>(shape, rng, |output| {
        (*input, other.view()).map_into(output, |(a, b)| a.cast::<f32>() - b).map(drop)
    });
    let values = model.values.iter().zip(other.values()).map(|(a, b)| a - f64::from(b)).collect();
    (found, Some(Dense { shape: shape.clone(), values }))
}

/// NaN is greatest, and the zeros are equal.
pub fn compare(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
}

fn first_greatest(lane: &[f64]) -> usize {
    (0..lane.len()).min_by(|&a, &b| compare(lane[b], lane[a])).unwrap()
}

fn reduction<T: Number>(Subject { input, model }: &Subject<T>, choices: &mut Choices) -> Results {
    let rank = model.shape.len();
    let axes: Vec<usize> = (0..rank).filter(|_| choices.flag()).collect();
    let over_axes = |reduce: fn(Vec<f64>) -> f64| {
        axes.iter().rev().fold(model.clone(), |left, &axis| left.reduce(axis, reduce))
    };
    let has_values = |axis: usize| model.shape.get(axis).is_some_and(|&extent| extent > 0);
    match choices.up_to(2) {
        0 => (input.sum(&axes[..]).map(dense), Some(over_axes(|lane| lane.iter().sum()))),
        1 => {
            let defined = axes.iter().all(|&axis| has_values(axis));
            let expected = defined.then(|| over_axes(|lane| lane[first_greatest(&lane)]));
            (input.max(&axes[..]).map(dense), expected)
        }
        _ => {
            let axis = choices.index(rank);
            let expected = || model.reduce(axis, |lane| first_greatest(&lane) as f64);
            (input.argmax(axis).map(dense), has_values(axis).then(expected))
        }
    }
}

fn scan<T: Number>(Subject { input, model }: &Subject<T>, choices: &mut Choices) -> Results {
    let axis = choices.index(model.shape.len());
    let (mode, exclusive, reverse) = choices.pick(&[
        (ScanMode::Inclusive, false, false),
        (ScanMode::Exclusive, true, false),
        (ScanMode::ReverseInclusive, false, true),
        (ScanMode::ReverseExclusive, true, true),
    ]);
    let running_sums = |mut lane: Vec<f64>| {
        let mut total = 0.0;
        let add = |value: &mut f64| {
            let before = total;
            total += *value;
            *value = if exclusive { before } else { total };
        };
        if reverse {
            lane.iter_mut().rev().for_each(add)
        } else {
            lane.iter_mut().for_each(add)
        }
        lane
    };
    let found = written::<f32>(&model.shape, &mut choices.rng(), |output| {
        input.scan_into::<f32, _>(ops::Sum, axis, mode, output).map(drop)
    });
    (found, model.shape.get(axis).map(|&len| model.along(axis, len, running_sums)))
}
