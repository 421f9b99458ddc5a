//! Every `f32`, against the function's own `f64`. The other tests hold that to 29 more bits, and it is
//! many times faster than any other reference.

use std::array;

use crate::functions::{FUNCTIONS, Float, Function, RAISED_EXP, Worst};

const BLOCK: usize = 1024;

/// The error in ulp, with no branch. It is infinite if a NaN, an infinity or a sign is wrong.
fn ulp(found: f32, truth: f64) -> f64 {
    let rounded = truth as f32;
    let field = (truth.abs().max(f32::MIN_POSITIVE.into()).to_bits() >> 52).min(2046);
    let error = (f64::from(found) - truth).abs() * f64::from_bits((2046 + 23 - field) << 52);
    let is_same = (found == rounded) | (found.is_nan() & rounded.is_nan());
    let is_right_sign = found.is_sign_negative() == rounded.is_sign_negative();
    match (found.is_finite() & rounded.is_finite() & is_right_sign, is_same & !found.is_finite()) {
        (true, _) => error,
        (_, true) => 0.0,
        _ => f64::INFINITY,
    }
}

fn check(function: &Function, bits: impl Iterator<Item = u32>, most_ulp: f64) {
    let (mut worst, mut found, mut truth) = (Worst::new(function), [0.0; BLOCK], [0.0; BLOCK]);
    for first in bits.step_by(BLOCK) {
        let x: [f32; BLOCK] = array::from_fn(|at| f32::from_bits(first + at as u32));
        f32::apply(function, &x, &mut found);
        f64::apply(function, &x.map(f64::from), &mut truth);
        let errors: [f64; BLOCK] = array::from_fn(|at| ulp(found[at], truth[at]));
        // Most blocks set no record, and vector instructions can tell.
        let record = worst.ulp();
        if errors.iter().fold(false, |any, &error| any | (error > record)) {
            for (at, &x) in x.iter().enumerate() {
                let over_x = || ((f64::from(found[at]) - truth[at]) / f64::from(x)).abs();
                worst.note(x, errors[at], over_x);
            }
        }
    }
    worst.report(most_ulp);
}

#[test]
#[ignore = "it takes minutes: run `cargo xtask math`"]
fn every_f32_is_within_the_limits() {
    FUNCTIONS.iter().for_each(|function| check(function, 0..=u32::MAX, 4.0));
    check(&RAISED_EXP, (-0.0_f32).to_bits()..(-108.0_f32).to_bits(), 2.0);
}
