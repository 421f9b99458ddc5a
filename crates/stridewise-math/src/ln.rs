//! The logarithms.

use core::f64::consts::{FRAC_1_SQRT_2, LN_2};

use crate::{
    polynomial::Polynomial,
    real::{Real, at_least, rounder},
};

/// `(2 atanh(s) - 2s) / s³`, in powers of `s²`, for `|s| ≤ 3 - 2√2`. It leaves the logarithm within
/// 1e-9, and 2e-18.
const TAIL: Polynomial = Polynomial {
    single: &[0.66666776, 0.3997754, 0.2987185],
    double: &[
        0.6666666666666734,
        0.399999999994144,
        0.28571428742460214,
        0.22222198564842233,
        0.18183564802640645,
        0.15314037328016533,
        0.14796091771394176,
    ],
};

/// Where a positive normal `x` is `2^n` times a number from `√½` to `√2`, gives `-n`, and what `n`
/// adds to the bits.
#[inline(always)]
fn exponent<F: Real>(x: F) -> (F, F::Pattern) {
    let one = F::literal(1.0).pattern();
    let field = (x.pattern() + (one - F::literal(FRAC_1_SQRT_2).pattern())) >> F::FRACTION_WIDTH;
    let rounded = F::of_pattern(F::literal(rounder::<F>()).pattern() + field);
    (F::literal(rounder::<F>() + F::FIELD_OF_ONE) - rounded, (field << F::FRACTION_WIDTH) - one)
}

/// `ln(1 + f) + n ln 2`, where `1 + f` is from `√½` to `√2`. Subtracting `-n` keeps the sign of -0.
#[inline(always)]
fn combine<F: Real>(f: F, minus_n: F) -> F {
    // The logarithm is 2 atanh(s). And 2s = f - sf, so the greatest term need not be rounded.
    let s = f / (f + F::literal(2.0));
    let square = s * s;
    (f - s * (f - TAIL.at(square) * square)) - minus_n * F::literal(LN_2)
}

/// The logarithm of `x`, which is `usual` if `x` is positive and finite.
#[inline(always)]
fn with_edges<F: Real>(x: F, usual: F) -> F {
    let (zero, infinity) = (F::literal(0.0), F::literal(f64::INFINITY));
    let edge = if x == zero { -infinity } else { F::literal(f64::NAN) };
    let positive = if x == infinity { x } else { usual };
    if x > zero { positive } else { edge }
}

/// The natural logarithm. It is -∞ at 0, and NaN below.
#[inline(always)]
pub fn ln<F: Real>(x: F) -> F {
    // Subnormal numbers are scaled into the normal range.
    const SHIFT: u32 = 60;
    let is_tiny = x < F::literal(1e-30);
    let (raised, zero) = (x * F::literal((1_u64 << SHIFT) as f64), F::literal(0.0));
    let normal = if is_tiny { raised } else { x };
    let shift = if is_tiny { F::literal(SHIFT as f64) } else { zero };
    let (minus_n, bits) = exponent(normal);
    let f = F::of_pattern(normal.pattern() - bits) - F::literal(1.0);
    with_edges(x, combine(f, minus_n + shift))
}

/// `ln(1 + x)`, accurate for a small `x` too. It is -∞ at -1, and NaN below.
#[inline(always)]
pub fn ln_1p<F: Real>(x: F) -> F {
    // The sum is rounded, so it only chooses `n`. Then `x` and 1 are each scaled by 2^-n.
    let one = F::literal(1.0);
    let (minus_n, bits) = exponent(one + x);
    // At the greatest `n`, the bits wrap round to -∞.
    let scaled_one = at_least(F::of_pattern(one.pattern() - bits), 0.0);
    let f = F::of_pattern(x.pattern() - bits) - (one - scaled_one);
    with_edges(one + x, combine(f, minus_n))
}
