//! Windows that are too many or too long to check one by one.
#![cfg(all(target_pointer_width = "64", not(miri)))]

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use stridewise::{Number, Result, prelude::*};
use stridewise_testkit::{Rng, affordable, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

/// An axis, a length and a dilation, which is negative if the window runs backwards.
type Taps = (usize, usize, isize);

fn cut<'v, T>(view: &View<'v, T>, (axis, len, apart): Taps) -> Result<View<'v, T>> {
    Ok(view.windows(axis, (len - 1) * apart.unsigned_abs() + 1, 1)?.slice_step(-1, .., apart)?)
}

/// A shape, and windows on it.
type Job<'j> = (&'j [usize], &'j [Taps]);

const SEVERAL: &[Job] = &[
    (&[900], &[(0, 40, 1), (0, 30, -1)]),
    (&[2000], &[(0, 50, 2), (0, 60, 3), (0, 20, -5)]),
    (&[300, 37], &[(0, 30, -1), (0, 41, 2)]),
    (&[90, 100], &[(0, 12, 1), (1, 20, 1), (0, 25, 1), (1, 15, -1)]),
    (&[70, 200], &[(0, 30, 1), (1, 20, 1), (1, 33, 1)]),
    (&[40, 150, 170], &[(0, 20, 1), (1, 16, -1), (2, 18, 1)]),
    (&[2, 36, 40, 75, 3], &[(1, 17, 1), (2, 20, 1), (3, 19, 2)]),
    (&[33, 34, 35, 33], &[(0, 17, 1), (1, 17, 1), (2, 17, 1), (3, 17, 1)]),
    // These have to be cut to fit their scratch.
    (&[400, 400], &[(0, 200, 1), (1, 200, 1), (0, 100, 1), (1, 100, 1)]),
    (&[380, 410], &[(1, 191, -1), (0, 187, 1), (0, 103, -1), (1, 99, 1)]),
    (&[150_000], &[(0, 40_001, 1), (0, 50_021, -1)]),
    (&[120_000, 2], &[(0, 30_011, -2), (0, 100, 3)]),
    (&[20, 100_000], &[(0, 10, 1), (1, 30_000, 1), (1, 20_011, 1)]),
    (&[110, 110, 110], &[(0, 70, 1), (1, 71, 1), (2, 60, -1)]),
];

/// The greatest of `value << 40`, less its row-major index among the taps.
fn best_keys(values: &Tensor<i64>, windows: &[Taps]) -> Result<Tensor<i64>> {
    let (mut keys, mut stride) = (values.map(|value| value << 40)?, 1);
    for &(axis, len, apart) in windows.iter().rev() {
        // With every index scaled by the dilation, a position's share of it is a whole number.
        let shifted = |keys: &Tensor<i64>, sign: i64| {
            let gain = |at: &[usize]| (at[axis] / apart.unsigned_abs()) as i64 * stride * sign;
            Tensor::from_fn(keys.shape(), |at| keys[at] + gain(at) * apart.signum() as i64)
        };
        let best = cut(&shifted(&keys, -1)?.view(), (axis, len, apart))?.max(-1)?;
        let first = if apart < 0 { (len as i64 - 1) * stride } else { 0 };
        keys = shifted(&best, 1)?.map(|key| key - first)?;
        stride *= len as i64;
    }
    Ok(keys)
}

#[test]
fn several_windows_give_what_one_after_another_does() -> Result<()> {
    let (rng, all) = (&mut Rng::with_seed(seed()), settings());
    for &(shape, windows) in SEVERAL.iter().take(affordable(SEVERAL.len())) {
        let mut input = Strided::input(shape, rng, |_| 0.0_f32);
        if rng.bool() {
            input = Strided::with_layout(&Layout::row_major(shape)?, rng);
        }
        // The greatest values are rare, but tie in a long window.
        input.fill(|| f32::from(rng.u8(..200).min(rng.u8(..200))));
        let (whole, setting) = (input.view().cast::<i64>()?, all[rng.usize(..all.len())]);
        let view = windows.iter().try_fold(input.view(), |view, &taps| cut(&view, taps))?;
        let (axes, context) = (shape.len()..view.rank(), format!("{}", view.layout()));

        let (mut sums, mut logs) = (whole.clone(), whole.cast::<f64>()?);
        for &taps in windows {
            (sums, logs) = (cut(&sums.view(), taps)?.sum(-1)?, cut(&logs.view(), taps)?.logsumexp(-1)?);
        }
        assert_near(&setting.on(&view).sum(axes.clone())?, &sums.cast::<f32>()?, 2e-6, &context);
        let exact = view.lazy(|value| value as u8)?.with_threads(setting.threads).sum(axes.clone())?;
        assert!(exact.cast::<i64>()? == sums, "{context}");
        assert_near(&setting.on(&view).logsumexp(axes.clone())?, &logs.cast::<f32>()?, 1e-6, &context);
        let indices = best_keys(&whole, windows)?.map(|key| (-key & ((1 << 40) - 1)) as usize)?;
        assert!(setting.on(&view).argmax(axes.clone())? == indices, "{context}");

        let means = view.mean(axes.clone())?;
        let (plan, mut planned) = (ReducePlan::new(view.layout(), axes, means.layout(), 4)?, means.clone());
        planned.fill(0.0);
        plan.run(ops::Mean, &view, &mut planned, setting.threads)?;
        assert_same_bits(planned.as_slice(), means.as_slice(), &context);
    }
    Ok(())
}

/// Compares the quantiles of the first window, the last and some others with those of a copy.
fn check_quantiles<T: Number>((shape, windows): Job, rng: &mut Rng, value: fn(&mut Rng) -> T) -> Result<()> {
    let input = match rng.bool() {
        true => Strided::input(shape, rng, value).view().to_tensor()?,
        // A slope moves the quantiles through all the ranks.
        false => {
            let mut values = Vec::from_iter((0..shape.iter().product()).map(|_| value(rng)));
            let half = values.len() / 2;
            values[..half].sort_by(|a, b| a.cast::<f64>().total_cmp(&b.cast()));
            View::row_major(&values, shape)?.to_tensor()?
        }
    };
    let view = windows.iter().try_fold(input.view(), |view, &taps| cut(&view, taps))?;
    let axes = SkipNan::when(rng.u8(..4) > 0, shape.len()..view.rank());
    let (fractions, all) = ([0.5, [0.0, 1.0, rng.f64()][rng.usize(..3)]], settings());
    let found = all[rng.usize(..all.len())].on(&view).quantiles(axes.clone(), fractions)?;
    for sample in 0..affordable(8) {
        let (mut window, mut results) = (view.clone(), found.view());
        for (axis, &extent) in view.shape()[..shape.len()].iter().enumerate() {
            let at = [0, extent - 1].get(sample).copied().unwrap_or_else(|| rng.usize(..extent));
            (window, results) = (window.slice(axis, at..=at)?, results.slice(axis, at..=at)?);
        }
        let right = window.to_tensor()?.quantiles(axes.clone(), fractions)?;
        assert_near(&results.to_tensor()?, &right, 0.0, &format!("{fractions:?} of {}", window.layout()));
    }
    Ok(())
}

fn gapped<const ONE_IN: u32>(rng: &mut Rng) -> f32 {
    if rng.u32(..ONE_IN) == 0 { f32::NAN.copysign(rng.f32() - 0.5) } else { rng.f32() - 0.3 }
}

#[test]
fn quantiles_of_windows_on_two_axes() -> Result<()> {
    let jobs: [Job; 5] = [
        (&[150, 170], &[(0, 21, 1), (1, 18, -1)]),
        (&[260, 300], &[(0, 120, 1), (1, 131, 1)]),
        (&[40, 900], &[(0, 4, 1), (1, 300, 2)]),
        (&[90, 80, 3], &[(0, 16, 3), (1, 17, 1), (2, 2, 1)]),
        (&[30, 31, 32], &[(0, 9, 1), (1, 12, 1), (2, 10, 1)]),
    ];
    let rng = &mut Rng::with_seed(seed());
    for job in jobs.into_iter().take(affordable(jobs.len())) {
        check_quantiles(job, rng, gapped::<5000>)?;
        check_quantiles(job, rng, gapped::<2>)?;
        check_quantiles(job, rng, random_bits::<u8>)?;
    }
    Ok(())
}

#[test]
fn a_quantile_moves_the_longest_window_of_an_axis() -> Result<()> {
    let (rng, values) = (&mut Rng::with_seed(seed()), Tensor::full([4000], 1.0_f32)?);
    for [short, long] in [[1, 1], [-1, 2], [3, -1]].map(|[a, b]| [(0, 3, a), (0, 1000, b)]) {
        for windows in [[short, long], [long, short]] {
            check_quantiles((values.shape(), &windows), rng, gapped::<50>)?;
            let (view, reads) = (cut(&cut(&values.view(), windows[0])?, windows[1])?, AtomicUsize::new(0));
            let counted = view.lazy(|value| {
                reads.fetch_add(1, Relaxed);
                value
            })?;
            counted.median([1, 2])?;
            assert!(reads.load(Relaxed) < 10 * values.len(), "{reads:?} of {}", view.layout());
        }
    }
    Ok(())
}

/// Ranking such windows whole would take more than twice their input.
#[test]
fn quantiles_of_windows_that_are_most_of_their_lane() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(1) {
        let job: Job = (&[450_000], &[(0, rng.usize(300_000..440_000), 1)]);
        check_quantiles(job, rng, gapped::<400_000>)?;
        check_quantiles(job, rng, |rng| if rng.u32(..100_000) > 0 { f32::NAN } else { rng.f32() })?;
        check_quantiles(job, rng, |rng| rng.u8(..3))?;
        check_quantiles(job, rng, random_bits::<i16>)?;
        check_quantiles(job, rng, awkward::<f64>)?;
        check_quantiles((&[1000, 500], &[(0, 900, 1), (1, 499, 1)]), rng, random_bits::<u8>)?;
    }
    Ok(())
}
