//! The exponential, in the forms that the other functions need.

use core::f64::consts::{LN_2, LOG2_E};

use crate::{
    polynomial::Polynomial,
    real::{Real, abs, at_most, rounder, times_sign},
};

/// [`raised_exp`] is too large by 2 to this power, so that it is never subnormal.
pub const RAISE: i32 = 60;

/// `(exp(r) - 1 - r) / r²` for `|r| ≤ ln 2 / 2`. It leaves `exp(r) - 1` within 2e-8, and 3e-17.
const TAIL: Polynomial = Polynomial {
    single: &[0.49999997, 0.16666543, 0.0416672, 0.008366583, 0.00138827],
    double: &[
        0.5000000000000006,
        0.1666666666666659,
        0.04166666666657593,
        0.00833333333338899,
        0.0013888888931848087,
        0.0001984126972040446,
        2.4801504920891446e-5,
        2.755740598573776e-6,
        2.76261827524607e-7,
        2.5054395635060534e-8,
    ],
};

/// With `x = n ln 2 + r`, gives `exp(r) - 1`, and bits whose lowest hold `n + offset`.
#[inline(always)]
fn reduce<F: Real>(x: F, offset: f64) -> (F, F::Pattern) {
    // The first part of ln 2 is so short that its product with `n` is exact.
    let (high, low) = match F::IS_SINGLE {
        true => (0.693115234375, 3.1946184945309415e-5),
        false => (0.6931471806019545, -4.2009150726810846e-11),
    };
    let rounder = F::literal(rounder::<F>() + offset);
    let rounded = x * F::literal(LOG2_E) + rounder;
    let n = rounded - rounder;
    let r = (x - n * F::literal(high)) - n * F::literal(low);
    (TAIL.at(r) * (r * r) + r, rounded.pattern())
}

/// The power of two whose exponent's field is the lowest bits of `field`. An empty field makes 0, and
/// a full one infinity.
#[inline(always)]
fn power<F: Real>(field: F::Pattern) -> F {
    F::of_pattern(field << F::FRACTION_WIDTH)
}

/// `e` to the power `x`.
#[inline(always)]
pub fn exp<F: Real>(x: F) -> F {
    // 2^n is two factors, since it may be out of range itself. At the least `x` they are 0: a product
    // that underflows is very slow on some processors, and masks of -∞ are common.
    let offset = 2.0 * F::FIELD_OF_ONE;
    // A bound on each side would compile to blends, which are slower than this.
    let bounded = times_sign(at_most(abs(x), offset * LN_2), x);
    let (less_one, fields) = reduce(bounded, offset);
    let half = fields >> 1;
    (less_one + F::literal(1.0)) * power(half) * power(fields - half)
}

/// `exp(x) × 2^shift`, where the exponent of that fits its field.
#[inline(always)]
pub(crate) fn shifted_exp<F: Real>(x: F, shift: i32) -> F {
    let (less_one, field) = reduce(x, F::FIELD_OF_ONE + shift as f64);
    (less_one + F::literal(1.0)) * power(field)
}

/// `exp(x) × 2^RAISE` within 2 ulp, for an `x` that is not positive, or NaN of a NaN. It is 0 below
/// -108 for an `f32` and -746 for an `f64`, where `exp(x)` is 0 too.
#[inline(always)]
pub fn raised_exp<F: Real>(x: F) -> F {
    let raised = shifted_exp(x, RAISE);
    if x < F::literal(if F::IS_SINGLE { -108.0 } else { -746.0 }) {
        F::literal(0.0)
    } else {
        raised
    }
}

/// `exp(x) - 1`, with no cancellation near 0, where `exp(x)` is a normal number.
#[inline(always)]
pub(crate) fn exp_m1<F: Real>(x: F) -> F {
    let (less_one, field) = reduce(x, F::FIELD_OF_ONE);
    let power: F = power(field);
    less_one * power + (power - F::literal(1.0))
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<F: Real>(x: F) -> F {
    // From 20 on, the result rounds to 1.
    let size = at_most(abs(x), 20.0);
    let less_one = exp_m1(size + size);
    times_sign(less_one / (less_one + F::literal(2.0)), x)
}
