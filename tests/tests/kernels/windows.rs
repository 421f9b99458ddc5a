//! Reductions over moving windows, against each window reduced by itself.

use stridewise::{
    Number, Result,
    kernels::{KernelError, ReductionInto},
    prelude::*,
};
use stridewise_testkit::{Rng, affordable, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

/// A shape, and an axis, a length and a step for each window.
type Job<'j> = (&'j [usize], &'j [[usize; 3]]);

/// One for each way of sliding.
const JOBS: &[Job] = &[
    (&[2600], &[[0, 21, 1]]),
    (&[70, 40], &[[0, 19, 1]]),
    (&[24, 1100], &[[0, 12, 1]]),
    (&[150, 33], &[[0, 41, 3]]),
    (&[90, 14], &[[1, 9, 1]]),
    (&[400, 3], &[[0, 10, 2]]),
    (&[3, 23, 37], &[[1, 3, 2], [2, 3, 2]]),
    (&[27, 30], &[[0, 11, 1], [1, 13, 1]]),
    (&[13, 26, 53], &[[0, 10, 1], [1, 11, 1]]),
    (&[9, 8, 20], &[[0, 4, 1], [1, 3, 1], [2, 5, 2]]),
    (&[560], &[[0, 255, 1]]),
    (&[5, 300], &[[0, 2, 1]]),
    (&[4, 45], &[[1, 3, 1]]),
    (&[6, 30, 40], &[[0, 2, 1], [1, 5, 1]]),
];

type Kernel<'k, T> = &'k dyn Fn(Setting, &View<T>, Axes, ViewMut<f64>) -> Result<(), KernelError>;

/// A reduction whose results are cast to `f64`, and its oracle.
struct Slid<'s, T> {
    kernel: Kernel<'s, T>,
    value: fn(&mut Rng) -> T,
    oracle: fn(&[f64]) -> f64,
}

impl<T: Number> Slid<'_, T> {
    fn check(&self, (shape, windows): Job, is_dense: bool, rng: &mut Rng) {
        let mut input = Strided::input(shape, rng, self.value);
        if is_dense {
            input = Strided::with_layout(&Layout::row_major(shape).unwrap(), rng);
            input.fill(|| (self.value)(rng));
        }
        for &[axis, len, step] in windows {
            input.layout = input.layout.windows(axis, len, step).unwrap();
            if !is_dense && rng.u8(..4) == 0 {
                input.layout = input.layout.flip(-1).unwrap();
            }
        }
        let (view, values) = (input.view(), input.values());
        let (axes, context) =
            (Vec::from_iter(shape.len()..view.rank()), format!("windows {}", input.layout));
        let set = Axes::new(&axes, view.rank()).unwrap();
        let found =
            reproducible(&view.shape()[..shape.len()], rng, &context, &|setting, output| {
                (self.kernel)(setting, &view, set, output)
            });
        let tolerance = if size_of::<T::Real>() == 4 { 2e-6 } else { 1e-10 };
        for (at, (window, found)) in
            values.chunks(values.len() / found.len()).zip(found).enumerate()
        {
            let right = (self.oracle)(&Vec::from_iter(window.iter().map(|value| value.cast())));
            assert!(
                is_same_float(found, right) || (found / right - 1.0).abs() <= tolerance,
                "{found} at {at}, not {right}: {context}"
            );
        }
    }
}

fn check<T: Number>(
    operation: impl ReductionInto<T, f64> + Copy,
    skips: bool,
    value: fn(&mut Rng) -> T,
    oracle: fn(&[f64]) -> f64,
) {
    let kernel = |setting: Setting, view: &View<T>, axes, output: ViewMut<f64>| {
        // Which NaN comes out is not promised.
        let output =
            output.transform(|result: f64| if result.is_nan() { f64::NAN } else { result });
        setting.on(view).reduce_into(operation, SkipNan::when(skips, axes), output).map(drop)
    };
    let (slid, rng) = (Slid { kernel: &kernel, value, oracle }, &mut Rng::with_seed(seed()));
    JOBS.iter().take(affordable(JOBS.len())).for_each(|&job| slid.check(job, true, rng));
    (0..rounds(8)).for_each(|_| slid.check(JOBS[rng.usize(..JOBS.len())], false, rng));
}

/// Positive, with a rare value that must stay in its own windows.
fn spiky<T: Number>(rng: &mut Rng) -> T {
    match rng.u16(..1500) {
        0 => f64::NAN,
        1 => f64::INFINITY,
        2..6 => 3e38,
        _ => rng.f64() + 0.1,
    }
    .cast()
}

fn gapped(rng: &mut Rng) -> f32 {
    if rng.u8(..4) > 0 { f32::NAN } else { spiky(rng) }
}

fn numbers(values: &[f64]) -> Vec<f64> {
    values.iter().copied().filter(|value| !value.is_nan()).collect()
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    let values = Vec::from_iter(values.iter().map(|value| value - values[0]));
    let centre = mean(&values);
    mean(&Vec::from_iter(values.iter().map(|value| (value - centre).powi(2))))
}

#[test]
fn moving_sums_and_means() {
    check(ops::Sum, false, spiky::<f32>, |values| values.iter().sum());
    check(ops::Sum, false, random_bits::<u8>, |values| values.iter().sum());
    check(ops::Mean, false, spiky::<f64>, mean);
    check(ops::Mean, true, gapped, |values| mean(&numbers(values)));
    check(ops::Mean, true, spiky::<half::bf16>, |values| mean(&numbers(values)));
}

#[test]
fn moving_variances_and_extremes() {
    check(ops::Variance::new(0), false, spiky::<f32>, variance);
    check(ops::Variance::new(0), true, gapped, |values| variance(&numbers(values)));
    check(ops::Max, false, awkward::<f32>, |values| {
        values.iter().fold(f64::NEG_INFINITY, |a, &b| extreme(true, a, b))
    });
    check(ops::Min, false, random_bits::<u8>, |values| {
        values.iter().copied().fold(f64::NAN, f64::min)
    });
    check(ops::Min, true, gapped, |values| values.iter().copied().fold(f64::NAN, f64::min));
}

/// Results that go straight to `f32`s take a shortcut.
#[test]
fn the_output_and_a_plan_change_no_bit() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for &(shape, windows) in JOBS.iter().take(affordable(JOBS.len())) {
        let input = Tensor::from_fn(shape, |_| spiky::<f32>(rng))?;
        let view = windows
            .iter()
            .try_fold(input.view(), |view, &[axis, len, step]| view.windows(axis, len, step))?;
        let axes = shape.len()..view.rank();
        let narrow = view.mean(axes.clone())?;
        let (plan, mut wide) = (
            ReducePlan::new(view.layout(), axes, narrow.layout(), 4)?,
            vec![0.0_f64; narrow.len()],
        );
        plan.run(ops::Mean, &view, &mut wide[..], Threads::ONE)?;
        let same =
            |(&narrow, &wide): (&f32, &f64)| is_same_float(narrow.into(), (wide as f32).into());
        assert!(narrow.as_slice().iter().zip(&wide).all(same), "{plan}");
    }
    Ok(())
}

/// Sums that overflow on the way are redone with wider totals, whatever room the narrow ones took.
#[test]
fn windows_of_odd_and_even_sizes_are_redone() -> Result<()> {
    for (len, columns) in [(12, 33), (12, 34), (13, 33), (20, 23)] {
        let value = |row: usize| if row == 14 || row == 15 { f32::MAX } else { 0.0 };
        let input = Tensor::from_fn([30, columns], |at| value(at[0]))?;
        let means = input.view().windows(0, len, 1)?.windows(1, 2, 1)?.mean([2, 3])?;
        let right = Tensor::from_fn([31 - len, columns - 1], |at| {
            let rows = (at[0]..at[0] + len).map(|row| f64::from(value(row)));
            mean(&Vec::from_iter(rows)) as f32
        })?;
        assert_eq!(means, right, "windows of {len} x 2 on {columns} columns");
    }
    Ok(())
}

/// One window at a time, this would be 2 × 10^10 additions.
#[test]
#[cfg(not(miri))]
fn long_windows_cost_no_more() -> Result<()> {
    // The view has the square of this many elements.
    const LEN: usize = if usize::BITS > 32 { 150_001 } else { 40_001 };
    let signal = Tensor::from_fn([2 * LEN], |at| at[0] as u32)?;
    let sums = signal.view().windows(0, LEN, 1)?.sum(1)?;
    let first = LEN as u64 * (LEN as u64 - 1) / 2;
    assert!((0..).zip(sums.as_slice()).all(|(at, &sum)| sum == first + at * LEN as u64));
    Ok(())
}
