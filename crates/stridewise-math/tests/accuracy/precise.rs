//! The reference: numbers of about 100 bits and any size, and the functions by their plain series.

use std::{
    f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2},
    ops::{Add, Div, Mul, Neg, Sub},
};

/// `(high + low) × 2^exponent`, where `high` is 0 or from 1 to 2 in size.
#[derive(Clone, Copy, Debug)]
pub struct Precise {
    high: f64,
    low: f64,
    pub exponent: i32,
}

/// `x × 2^power`.
pub fn scale(x: f64, power: i32) -> f64 {
    let (power, two_to) = (power.clamp(-2044, 2044), |n| f64::from_bits(((n + 1023) as u64) << 52));
    x * two_to(power / 2) * two_to(power - power / 2)
}

/// The sum, and what its rounding loses.
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_kept = sum - a;
    (sum, (a - (sum - b_kept)) + (b - b_kept))
}

/// `(a + b) × 2^exponent`, exactly.
fn sum_of(a: f64, b: f64, exponent: i32) -> Precise {
    let (high, low) = two_sum(a, b);
    if high == 0.0 {
        return Precise { high, low, exponent: -1_000_000 };
    }
    if high.is_subnormal() {
        return sum_of(scale(high, 60), 0.0, exponent - 60);
    }
    let own = (high.abs().to_bits() >> 52) as i32 - 1023;
    Precise { high: scale(high, -own), low: scale(low, -own), exponent: exponent + own }
}

pub fn exact(x: f64) -> Precise {
    sum_of(x, 0.0, 0)
}

impl Precise {
    pub fn rounded(self) -> f64 {
        scale(self.high, self.exponent)
    }

    pub fn times_two_to(self, power: i32) -> Self {
        Self { exponent: self.exponent + power, ..self }
    }
}

impl Neg for Precise {
    type Output = Self;
    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl Add for Precise {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        let aligned = |x: Self| [x.high, x.low].map(|part| scale(part, x.exponent - exponent));
        let ([a, a_low], [b, b_low]) = (aligned(self), aligned(other));
        let (high, lost) = two_sum(a, b);
        sum_of(high, lost + a_low + b_low, exponent)
    }
}

impl Sub for Precise {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Precise {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let high = self.high * other.high;
        let lost = self.high.mul_add(other.high, -high);
        let low = lost + self.high * other.low + self.low * other.high;
        sum_of(high, low, self.exponent + other.exponent)
    }
}

impl Div for Precise {
    type Output = Self;
    fn div(self, other: Self) -> Self {
        let rough = |x: Self| sum_of(x.high / other.high, 0.0, x.exponent - other.exponent);
        let first = rough(self);
        first + rough(self - first * other)
    }
}

/// The sum of the terms from `first`, where `next` is given the one before and its count from 1.
fn series(first: Precise, next: impl Fn(Precise, f64) -> Precise) -> Precise {
    let (mut sum, mut term, mut count) = (first, first, 1.0);
    while term.high != 0.0 && term.exponent > sum.exponent - 100 {
        term = next(term, count);
        (sum, count) = (sum + term, count + 1.0);
    }
    sum
}

fn exp_m1(x: Precise) -> Precise {
    match x.rounded().abs() < 0.5 {
        true => series(x, |term, count| term * x / exact(count + 1.0)),
        false => exp(x) - exact(1.0),
    }
}

pub fn exp(x: Precise) -> Precise {
    // Further out it is as good as 0 or infinite, even times the greatest float.
    let x = if x.rounded().abs() > 3000.0 { exact(3000_f64.copysign(x.high)) } else { x };
    let n = (x.rounded() / LN_2).round();
    let r = x - exact(n) * sum_of(LN_2, 2.3190468138462996e-17, 0);
    (exp_m1(r) + exact(1.0)).times_two_to(n as i32)
}

/// One step of Newton's method doubles the digits of the standard library's result.
pub fn ln(x: Precise) -> Precise {
    if x.rounded() > 0.5 {
        return ln_1p(x - exact(1.0));
    }
    let guess = exact(x.rounded().ln());
    guess + (x / exp(guess) - exact(1.0))
}

pub fn ln_1p(x: Precise) -> Precise {
    if x.rounded() < -0.75 {
        return ln(x + exact(1.0));
    }
    let guess = exact(x.rounded().ln_1p());
    guess + (x - exp_m1(guess)) / exp(guess)
}

pub fn tanh(x: Precise) -> Precise {
    let less_one = exp_m1(x + x);
    less_one / (less_one + exact(2.0))
}

fn two_over_root_pi() -> Precise {
    sum_of(FRAC_2_SQRT_PI, 1.533545961316588e-17, 0)
}

fn root_half() -> Precise {
    sum_of(FRAC_1_SQRT_2, -4.833646656726457e-17, 0)
}

pub fn erf(x: Precise) -> Precise {
    if x.rounded().abs() > 8.0 {
        return exact(x.high.signum());
    }
    let sum = series(x, |term, count| term * x * x / exact(count + 0.5));
    two_over_root_pi() * exp(-x * x) * sum
}

pub fn sigmoid(x: Precise) -> Precise {
    exact(1.0) / (exact(1.0) + exp(-x))
}

pub fn silu(x: Precise) -> Precise {
    x * sigmoid(x)
}

pub fn gelu(x: Precise) -> Precise {
    x * exact(0.5) * (exact(1.0) + erf(x * root_half()))
}

pub fn gelu_tanh(x: Precise) -> Precise {
    let cubic = x + exact(44_715.0) / exact(1e6) * x * x * x;
    x * exact(0.5) * (exact(1.0) + tanh(root_half() * two_over_root_pi() * cubic))
}

#[test]
fn the_reference_matches_mpmath_to_90_bits() {
    let values = [
        (exp(exact(-100.5)), 2.256340135917036e-44, 1.4495434372921381e-60),
        (ln(exact(0.125)), -2.0794415416798357, -1.8059370687790465e-16),
        (ln_1p(exact(0.375)), 0.3184537311185346, 2.7114779367326236e-17),
        (tanh(exact(-1.5)), -0.9051482536448664, -4.1992024501810215e-17),
        (erf(exact(3.5)), 0.9999992569016276, 4.9647279187212204e-17),
        (silu(exact(-2.5)), -0.18964545005310887, -6.381273150326412e-18),
        (gelu(exact(0.75)), 0.5800294857173488, 4.77178731532603e-17),
        (gelu_tanh(exact(1.25)), 1.1177142029697147, -8.561907001914539e-17),
    ];
    for (found, high, low) in values {
        assert!((found - sum_of(high, low, 0)).exponent < found.exponent - 90, "{found:?}");
    }
}
