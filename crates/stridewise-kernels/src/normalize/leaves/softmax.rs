//! Softmax and its logarithms. Each takes off the lane's greatest value first, so nothing overflows.

use fearless_simd::{ExtractToken, Select, SimdBase, SimdFloat};
use stridewise_math::ln_1p;
use stridewise_math::plumbing::{RAISE, raised_exp};

use super::sheet::{NOTE_ROWS, Real, Sheet, SheetPass, VectorPlace};
use crate::engine::{Vectors, two_to, with_simd};

pub(super) fn softmax<F: Real>(
    sheet: &mut Sheet<'_, F>,
    [greatest, sums, ..]: [&mut [F]; NOTE_ROWS],
) {
    find_greatest(sheet, greatest);
    sheet.pass(Exponentials, [greatest], [sums]);
    let inverses = &mut sums[..sheet.outline.lanes];
    with_simd!(sheet.isa, |_simd| for sum in inverses {
        *sum = F::from_f64(1.0 / sum.cast::<f64>());
    });
    sheet.pass(Scale, [sums], []);
}

pub(super) fn log_softmax<F: Real>(
    sheet: &mut Sheet<'_, F>,
    [greatest, logs, peaks, _]: [&mut [F]; NOTE_ROWS],
) {
    find_logs(sheet, [greatest, logs, peaks]);
    sheet.pass(Lower, [greatest, logs], []);
}

pub(super) fn log_sum_exp<F: Real>(
    sheet: &mut Sheet<'_, F>,
    [results, greatest, counts, peaks]: [&mut [F]; NOTE_ROWS],
    skips_nan: bool,
) {
    if skips_nan {
        sheet.pad(|_| F::from_f32(f32::NAN));
        sheet.pass(WithoutNan, [], [counts]);
    }
    find_logs(sheet, [greatest, results, peaks]);
    for lane in 0..sheet.outline.lanes {
        results[lane] = match results[lane] {
            _ if skips_nan && counts[lane] == F::zeroed() => F::from_f32(f32::NAN),
            // An infinity less itself makes a NaN too.
            log if log.is_not_a_number() && !sheet.lane(lane).any(|it| it.is_not_a_number()) => {
                greatest[lane]
            }
            log => log.plus(greatest[lane]),
        };
    }
}

fn find_greatest<F: Real>(sheet: &mut Sheet<'_, F>, greatest: &mut [F]) {
    sheet.pad(|_| F::from_f32(f32::NEG_INFINITY));
    sheet.pass(Greatest, [], [greatest]);
}

/// Finds each lane's greatest value, and the logarithm of its sum of exponentials after that is taken off.
///
/// The greatest adds a 1, beside which the rest of a confident prediction would vanish. So it stays out
/// of the sum.
fn find_logs<F: Real>(sheet: &mut Sheet<'_, F>, [greatest, logs, peaks]: [&mut [F]; 3]) {
    find_greatest(sheet, greatest);
    sheet.pass(BelowPeak, [greatest], [logs, peaks]);
    let lanes = logs[..sheet.outline.lanes].iter_mut().zip(&*peaks);
    with_simd!(sheet.isa, |_simd| for (log, peaks) in lanes {
        let rest = log.cast::<f64>() * const { two_to(-RAISE) } + (peaks.cast::<f64>() - 1.0);
        *log = F::from_f64(ln_1p(rest));
    });
}

/// `exp(x) × 2^RAISE` of each, which is never subnormal. None is positive.
#[inline(always)]
fn exponentials<S: Vectors, F: Real>(values: F::Line<S>) -> F::Line<S> {
    F::Line::from_fn(
        values.token(),
        #[inline(always)]
        |slot| raised_exp(values[slot]),
    )
}

/// Processors differ on whether a NaN is the greatest, but either way it spoils the lane's sum.
#[derive(Clone, Copy)]
struct Greatest;

impl<F: Real> SheetPass<F, 0, 1> for Greatest {
    const WRITES: bool = false;
    const IS_GREATEST: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        []: [F::Line<S>; 0],
        _: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; 1]) {
        (values, [values])
    }
}

#[derive(Clone, Copy)]
struct Exponentials;

impl<F: Real> SheetPass<F, 1, 1> for Exponentials {
    const WRITES: bool = true;
    const PREFETCHES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        [greatest]: [F::Line<S>; 1],
        _: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; 1]) {
        let raised = exponentials::<S, F>(values - greatest);
        (raised, [raised])
    }
}

/// Adds the exponentials of the values below the greatest, and counts those that equal it.
#[derive(Clone, Copy)]
struct BelowPeak;

impl<F: Real> SheetPass<F, 1, 2> for BelowPeak {
    const WRITES: bool = false;
    const PREFETCHES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        [greatest]: [F::Line<S>; 1],
        _: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; 2]) {
        let (simd, below) = (values.token(), values - greatest);
        let (zero, one) =
            (F::Line::splat(simd, F::zeroed()), F::Line::splat(simd, F::from_f32(1.0)));
        let is_peak = below.simd_eq(zero);
        (values, [is_peak.select(zero, exponentials::<S, F>(below)), is_peak.select(one, zero)])
    }
}

#[derive(Clone, Copy)]
struct Scale;

impl<F: Real> SheetPass<F, 1, 0> for Scale {
    const WRITES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        [factor]: [F::Line<S>; 1],
        _: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; 0]) {
        (values * factor, [])
    }
}

/// Takes off two numbers in turn. Their sum would lose the second beside a large first.
#[derive(Clone, Copy)]
struct Lower;

impl<F: Real> SheetPass<F, 2, 0> for Lower {
    const WRITES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        [first, second]: [F::Line<S>; 2],
        _: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; 0]) {
        (values - first - second, [])
    }
}

/// Makes each NaN -inf, which adds nothing, and counts the other values.
#[derive(Clone, Copy)]
struct WithoutNan;

impl<F: Real> SheetPass<F, 0, 1> for WithoutNan {
    const WRITES: bool = true;

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        values: F::Line<S>,
        []: [F::Line<S>; 0],
        _: VectorPlace,
    ) -> (F::Line<S>, [F::Line<S>; 1]) {
        let (simd, missing) = (values.token(), values.is_nan());
        let (zero, one) =
            (F::Line::splat(simd, F::zeroed()), F::Line::splat(simd, F::from_f32(1.0)));
        (
            missing.select(F::Line::splat(simd, F::from_f32(f32::NEG_INFINITY)), values),
            [missing.select(zero, one)],
        )
    }
}
