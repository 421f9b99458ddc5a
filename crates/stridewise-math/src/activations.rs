//! The activations of neural networks.

use core::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, SQRT_2};

use crate::{
    erf::erf,
    exp::{RAISE, shifted_exp},
    real::{Real, at_least},
};

/// `x`, but no less than where [`sigmoid`]'s denominator is infinite. Every gate is 0 there, and -∞
/// times that would be NaN.
#[inline(always)]
fn bounded_below<F: Real>(x: F) -> F {
    at_least(x, -(F::FIELD_OF_ONE + 1.0 + RAISE as f64) * LN_2)
}

/// The logistic function, `1 / (1 + exp(-x))`.
#[inline(always)]
pub fn sigmoid<F: Real>(x: F) -> F {
    // Both sides of the fraction are scaled down, since `exp(-x)` overflows before the result is 0.
    let one = F::literal(1.0 / (1_u64 << RAISE) as f64);
    // From 40 on, the result rounds to 1.
    one / (one + shifted_exp(at_least(-bounded_below(x), -40.0), -RAISE))
}

/// `x × sigmoid(x)`, also called swish. It is -0 at -∞.
///
/// It loses digits where `sigmoid(x)` is subnormal: below -87.3 for an `f32`, and -708.3 for an `f64`.
#[inline(always)]
pub fn silu<F: Real>(x: F) -> F {
    bounded_below(x) * sigmoid(x)
}

/// `x/2 × (1 + erf(x/√2))`, as PyTorch's `gelu`. It is -0 at -∞.
///
/// Below zero its error is small beside `x`, but not beside the result.
#[inline(always)]
pub fn gelu<F: Real>(x: F) -> F {
    bounded_below(x) * F::literal(0.5) * (F::literal(1.0) + erf(x * F::literal(FRAC_1_SQRT_2)))
}

/// `x/2 × (1 + tanh(√(2/π) × (x + 0.044715 x³)))`, the [`gelu`] of GPT-2. It is -0 at -∞.
///
/// Below zero its error is small beside `x`, but not beside the result.
#[inline(always)]
pub fn gelu_tanh<F: Real>(x: F) -> F {
    // (1 + tanh(u)) / 2 is sigmoid(2u).
    const SLOPE: f64 = SQRT_2 * FRAC_2_SQRT_PI;
    bounded_below(x) * sigmoid(x * (x * x * F::literal(0.044715 * SLOPE) + F::literal(SLOPE)))
}
