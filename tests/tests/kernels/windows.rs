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
    (&[130, 66], &[[0, 70, 1]]),
    (&[1900], &[[0, 1700, 1]]),
    (&[400, 5], &[[0, 340, 1]]),
    (&[3300], &[[0, 3070, 3]]),
    (&[9000], &[[0, 5000, 200]]),
    (&[60, 25], &[[0, 37, 1], [1, 12, 1]]),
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

/// Windows of one to three axes, some of them dilated, turned round, or laid over others.
fn random_windows(rng: &mut Rng) -> (Vec<usize>, impl Fn(&Layout) -> Layout + use<>, Vec<usize>) {
    let mut shape = match rng.u8(..6) {
        0 | 1 => vec![rng.usize(300..5000)],
        2 => vec![rng.usize(100..900), rng.usize(2..20)],
        3 => vec![rng.usize(60..300), rng.usize(30..80)],
        4 => vec![rng.usize(40..200), rng.usize(2..5), rng.usize(2..9)],
        _ => vec![rng.usize(20..70), rng.usize(20..70)],
    };
    rng.shuffle(&mut shape);
    let choices = rng.fork();
    let rank = shape.len();
    let cut = move |layout: &Layout| {
        let (mut layout, mut rng) = (layout.clone(), choices.clone());
        for number in 0..[1, 1, 1, 2, 2, 3][rng.usize(..6)] {
            let longest = (0..rank).max_by_key(|&axis| layout.shape()[axis]).unwrap();
            let axis = if number == 0 || rng.bool() { longest } else { rng.usize(..layout.rank()) };
            let extent = layout.shape()[axis];
            let len = 1 + rng.usize(..extent) / [1, 1, 3, 10][rng.usize(..4)];
            let [step, dilation] = [(); 2].map(|()| [1, 1, 1, 1, 2, 3, 7][rng.usize(..7)]);
            let mut next = layout
                .windows(axis, len, step)
                .unwrap()
                .slice_step(-1, .., dilation as isize)
                .unwrap();
            if rng.u8(..5) == 0 {
                next = next.flip(-1).unwrap();
            }
            if next.len() <= affordable(1_500_000) {
                layout = next;
            }
        }
        layout
    };
    let whole = cut(&Layout::row_major(&shape[..]).unwrap());
    let axes = (0..whole.rank()).filter(|&axis| (axis >= rank) != (rng.u8(..12) == 0)).collect();
    (shape, cut, axes)
}

/// The copy has no windows, so each of its lanes is reduced by itself.
#[test]
fn every_kernel_gives_what_it_does_on_a_copy() -> Result<()> {
    let (rng, all) = (&mut Rng::with_seed(seed()), settings());
    for _ in 0..rounds(150) {
        let (shape, cut, axes) = random_windows(rng);
        let gaps = [1, 300, 3000][rng.usize(..3)];
        // Small whole numbers, so that sums are exact and ties are many.
        let value = |rng: &mut Rng| match rng.u16(..=gaps) {
            0 => f32::NAN,
            _ => f32::from(rng.i8(0..60)).copysign(rng.f32() - 0.5),
        };
        let mut inputs = [(); 2].map(|()| match rng.bool() {
            true => Strided::input(&shape, rng, value),
            false => Strided::with_layout(&Layout::row_major(&shape[..]).unwrap(), rng),
        });
        for input in &mut inputs {
            input.fill(|| value(rng));
            input.layout = cut(&input.layout);
        }
        let ([a, b], setting) = (inputs.each_ref().map(Strided::view), all[rng.usize(..all.len())]);
        let formula = (&a, &b).lazy(|(a, b)| a * b)?;
        let formula = formula.with_machine(setting.machine).with_threads(setting.threads);
        let (copy, products, axes) = (a.to_tensor()?, (&a, &b).map(|(a, b)| a * b)?, &axes[..]);
        let context = format!("{} and {} over {axes:?}", a.layout(), b.layout());
        macro_rules! same {
            ($input:expr, $copy:expr; $($error:literal: $kernel:ident($($argument:expr),*);)*) => {$(
                let context = format!("{} of {context}", stringify!($input $kernel $($argument)*));
                assert_near(&$input.$kernel($($argument),*)?, &$copy.$kernel($($argument),*)?, $error, &context);
            )*};
        }
        same! { setting.on(&a), copy;
            0.0: sum(axes);
            1e-6: mean(KeepDims(SkipNan(axes)));
            0.0: min(axes);
            1e-5: variance(SkipNan(axes), 1);
            0.0: argmin(axes);
            0.0: argmax(SkipNan(axes));
            0.0: median(axes);
            0.0: median(KeepDims(SkipNan(axes)));
            1e-5: logsumexp(axes);
            1e-5: logsumexp(SkipNan(axes));
        }
        same! { formula, products;
            1e-6: sum(SkipNan(axes));
            0.0: argmax(axes);
            0.0: quantile(SkipNan(axes), 0.3);
        }
        if !axes.is_empty() {
            same! { setting.on(&a), copy; 0.0: quantiles(SkipNan(axes), [1.0, 0.0, 0.77]); }
        }
    }
    Ok(())
}

#[test]
fn moving_orders_keep_the_sign_of_zero_and_every_digit() -> Result<()> {
    let zeros =
        Tensor::from_fn([400], |at| if at[0] % 7 < 3 + at[0] / 200 { -0.0 } else { 0.0_f32 })?;
    let windows = zeros.view().windows(0, 99, 1)?;
    assert_same_bits(
        windows.median(1)?.as_slice(),
        windows.to_tensor()?.median(1)?.as_slice(),
        "zeros",
    );

    let (stamps, mut medians) =
        (Tensor::from_fn([400], |at| (1_i64 << 60) + 2 * at[0] as i64)?, [0_i64; 301]);
    stamps.view().windows(0, 100, 1)?.median_into(1, &mut medians)?;
    assert!((0..).zip(medians).all(|(at, median)| median == (1 << 60) + 99 + 2 * at));
    Ok(())
}

#[test]
fn a_moving_log_sum_exp_keeps_infinities_and_a_tiny_rest() -> Result<()> {
    let mut lane = vec![f64::NEG_INFINITY; 1500];
    (lane[400], lane[401], lane[900], lane[901]) = (0.0, -45.0, f64::INFINITY, f64::INFINITY);
    let logs = View::from(&lane[..]).windows(0, 200, 1)?.logsumexp(1)?;
    assert_eq!(
        [0, 201, 401, 800, 902].map(|at| logs[[at]]),
        [f64::NEG_INFINITY, 0.0, -45.0, f64::INFINITY, f64::NEG_INFINITY]
    );
    assert!((logs[[300]] / (-45.0_f64).exp() - 1.0).abs() < 1e-14);
    Ok(())
}

/// One window at a time, each of these would be 2 × 10^10 additions.
#[test]
#[cfg(not(miri))]
fn long_windows_cost_no_more() -> Result<()> {
    // The view has the square of this many elements.
    const LEN: usize = if usize::BITS > 32 { 150_001 } else { 40_001 };
    let signal = Tensor::from_fn([2 * LEN], |at| at[0] as u32)?;
    let sums = signal.view().windows(0, LEN, 1)?.sum(1)?;
    let first = LEN as u64 * (LEN as u64 - 1) / 2;
    assert!((0..).zip(sums.as_slice()).all(|(at, &sum)| sum == first + at * LEN as u64));

    let (rising, last) = (signal.map(|at| at as f32)?, LEN as f32 - 1.0);
    let windows = rising.view().windows(0, LEN, 1)?;
    assert!(windows.argmax(1)?.as_slice().iter().all(|&at| at == LEN - 1));
    assert!(
        (0_u32..).zip(windows.median(1)?.as_slice()).all(|(at, &it)| it == at as f32 + last / 2.0)
    );
    assert!(
        (0_u32..).zip(windows.logsumexp(1)?.as_slice()).all(|(at, &it)| (it
            - at as f32
            - last
            - 0.459)
            .abs()
            < 0.05)
    );
    assert_eq!(windows.slice_step(1, .., 4)?.min(1)?.as_slice(), &rising.as_slice()[..=LEN]);
    assert_eq!((&windows, &windows).lazy(|(a, b)| a + b)?.min(1)?[[LEN]], 2.0 * LEN as f32);
    let same = View::from(&[3_u8]).broadcast_to([LEN, LEN])?;
    assert!(same.sum(1)?.as_slice().iter().all(|&sum| sum == 3 * LEN as u64));
    if usize::BITS > 32 {
        assert_eq!(windows.windows(0, LEN / 2, 1)?.max([1, 2])?[[0]], last * 1.5 - 1.0);
        assert_eq!(windows.windows(0, LEN / 2, 1)?.flip(2)?.min([1, 2])?[[7]], 7.0);
    }
    Ok(())
}
