//! The exponential and the logarithm. The system's would differ from one platform to the next.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use fearless_simd::{ExtractToken, Select, SimdBase, SimdFloat};

use super::sheet::Real;
use crate::engine::{arch::Vectors, number::scaled::two_to};

/// [`raised_exp`] is too large by 2 to this power, so that it is never subnormal.
pub(super) const RAISE: i32 = 60;

/// Of `(exp(r) - 1 - r) / r²`, highest first: the best fit of its degree for an `f32`, and the Taylor
/// series for an `f64`.
const NARROW_SERIES: &[f64] =
    &[0.001_381_459_9, 0.008_368_717, 0.041_668_39, 0.166_665_21, 0.499_999_94];
const WIDE_SERIES: &[f64] = &{
    let (mut series, mut factorial, mut power) = ([0.0; 12], 1.0, 2);
    while power < 14 {
        factorial *= power as f64;
        series[13 - power] = 1.0 / factorial;
        power += 1;
    }
    series
};

/// `exp(x) × 2^RAISE` within 2 ulp, for an `x` that is not positive. It is 0 where `exp(x)` would be.
///
/// With `x = n ln 2 + r`, a polynomial gives `exp(r)`, and `n` goes into the exponent.
#[inline(always)]
pub(super) fn raised_exp<S: Vectors, F: Real>(x: F::Line<S>) -> F::Line<S> {
    let number = F::from_f64;
    // The first part of ln 2 is so short that its product with `n` is exact.
    let (series, least, fraction_bits, bias, [high, low]) = match F::IS_NARROW {
        true => (NARROW_SERIES, -108.0, 23, 127, [0.693_359_375, LN_2 - 0.693_359_375]),
        false => {
            (WIDE_SERIES, -746.0, 52, 1023, [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10])
        }
    };
    // Adding this rounds to an integer, and leaves the exponent's field in the lowest bits.
    let rounding = number(1.5 * two_to(fraction_bits) + f64::from(bias + RAISE));
    let rounded = x * number(LOG2_E) + rounding;
    let n = rounded - rounding;
    let r = (x - n * number(high)) - n * number(low);
    // In powers of r², which makes the chain of operations half as long.
    let (square, (first, pairs)) = (r * r, series.split_at(2 - series.len() % 2));
    let mut tail = match *first {
        [odd, even] => r * number(odd) + number(even),
        _ => F::Line::splat(x.token(), number(first[0])),
    };
    for &[odd, even] in pairs.as_chunks().0 {
        tail = tail * square + (r * number(odd) + number(even));
    }
    let power = F::Line::from_bits(rounded.to_bits() << fraction_bits as u32);
    let raised = (tail * square + r + number(1.0)) * power;
    x.simd_lt(number(least)).select(F::Line::splat(x.token(), number(0.0)), raised)
}

/// The logarithm of one more than `x`, which is not negative, or NaN of a NaN.
#[inline(always)]
pub(super) fn ln_1p(x: f64) -> f64 {
    // What the addition loses is small, so the slope puts it back.
    let rounded = 1.0 + x;
    ln(rounded) + (x - (rounded - 1.0)) / rounded
}

/// The logarithm of a positive normal number, or NaN of a NaN.
#[inline(always)]
fn ln(x: f64) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    // With `x = m × 2^n` and `m` near 1, the series in `(m - 1) / (m + 1)` is short.
    let moved = x.to_bits().wrapping_add(1.0_f64.to_bits() - (SQRT_2 / 2.0).to_bits());
    let n = f64::from((moved >> 52) as i32 - 1023);
    let m = f64::from_bits((moved & FRACTION) + (SQRT_2 / 2.0).to_bits());
    let s = (m - 1.0) / (m + 1.0);
    let mut tail = 0.0;
    for term in (1..11).rev() {
        tail = (tail + 2.0 / f64::from(2 * term + 1)) * (s * s);
    }
    n * LN_2 + (2.0 * s + s * tail) + x * 0.0
}
