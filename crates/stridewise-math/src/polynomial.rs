//! Polynomials with coefficients for each type.

use crate::real::Real;

/// Two fits of one function, lowest power first. Each has the least greatest error for its length, by
/// Remez's algorithm, where the error is the relative one that it causes in the final result.
pub(crate) struct Polynomial {
    pub(crate) single: &'static [f64],
    pub(crate) double: &'static [f64],
}

impl Polynomial {
    /// Horner's rule in powers of x², which makes the chain of operations half as long.
    #[inline(always)]
    pub(crate) fn at<F: Real>(&self, x: F) -> F {
        let coefficients = if F::IS_SINGLE { self.single } else { self.double };
        let (square, mut power) = (x * x, (coefficients.len() - 1) & !1);
        let mut sum = terms(coefficients, power, x);
        while power > 0 {
            power -= 2;
            sum = sum * square + terms(coefficients, power, x);
        }
        sum
    }
}

/// The terms of an even `power` and of the next, if there is one, over `x` to that power.
#[inline(always)]
fn terms<F: Real>(coefficients: &[f64], power: usize, x: F) -> F {
    let even = F::literal(coefficients[power]);
    if power + 1 < coefficients.len() {
        x * F::literal(coefficients[power + 1]) + even
    } else {
        even
    }
}
