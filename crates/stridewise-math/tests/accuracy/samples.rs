//! Random inputs, and those around each threshold, against the reference.

use std::f64::consts::{LN_2, SQRT_2};

use stridewise_testkit::{Rng, rounds, seed};

use crate::{
    functions::{FUNCTIONS, Float, Function, RAISED_EXP, Worst},
    precise::{exact, scale},
};

/// Finite numbers of both signs.
fn samples<F: Float>(mut rng: Rng, rounds: usize) -> Vec<F> {
    let (least, most) = (F::last_place(F::LEAST_EXPONENT), 2 - F::LEAST_EXPONENT);
    let extremes = [least, F::LEAST_EXPONENT, -F::DIGITS, 0, F::DIGITS, most - 1];
    let mut landmarks = Vec::from(extremes.map(|exponent| scale(1.0, exponent)));
    // Where the exponential is 0, subnormal and infinite, and where the reductions step.
    let steps = [least - 1, F::LEAST_EXPONENT, most, most + 60, 2 * most - 2];
    landmarks.extend(steps.map(|exponent| f64::from(exponent) * LN_2));
    landmarks.extend([
        LN_2 / 4.0,
        LN_2 / 2.0,
        SQRT_2,
        SQRT_2 / 2.0,
        SQRT_2 - 1.0,
        1.0 - SQRT_2 / 2.0,
    ]);
    landmarks.extend([1e-30, 4.0, 6.0, 20.0, 40.0, scale(2.0 - scale(2.0, -F::DIGITS), most - 1)]);

    let mut all = vec![];
    for landmark in landmarks {
        let near = |step| landmark * (1.0 + scale(f64::from(step), -F::DIGITS));
        all.extend((-8..=8).map(near).flat_map(|x| [x, -x]).map(F::nearest));
    }
    for _ in 0..rounds {
        let mut within = |size: f64| (rng.f64() * 2.0 - 1.0) * size;
        let (tiny, whole_range) = (within(1.0), within(f64::from(most + 64) * LN_2));
        let even = [within(0.5), within(2.0), within(8.0), within(40.0), whole_range];
        let tiny = scale(tiny, rng.i32(-F::DIGITS..0));
        all.extend(even.into_iter().chain([tiny, 1.0 + tiny, tiny - 1.0]).map(F::nearest));
        all.push(F::from_high_bits(rng.u64(..)));
    }
    all.retain(|&x| x.into().is_finite());
    all
}

fn check<F: Float>(function: &Function, keep: impl Fn(f64) -> bool, most_ulp: f64) {
    let mut inputs = samples::<F>(Rng::with_seed(seed()), rounds(1000));
    inputs.retain(|&x| keep(x.into()));
    let mut worst = Worst::new(function);
    for (&x, found) in inputs.iter().zip(function.of(&inputs)) {
        let (truth, found): (_, f64) = ((function.precise)(exact(x.into())), found.into());
        if found.is_finite() {
            let error = exact(found) - truth;
            let ulp = error.times_two_to(-F::last_place(truth.exponent)).rounded().abs();
            worst.note(x, ulp, || (error / exact(x.into())).rounded().abs());
        } else {
            assert_eq!(found, F::nearest(truth.rounded()).into(), "{}({x:e})", function.name);
        }
    }
    worst.report(most_ulp);
}

#[test]
fn f32s_are_within_the_limits() {
    FUNCTIONS.iter().for_each(|function| check::<f32>(function, |x| x > function.above, 4.0));
}

#[test]
fn f64s_are_within_the_limits() {
    FUNCTIONS.iter().for_each(|function| check::<f64>(function, |x| x > function.above, 4.0));
}

#[test]
fn the_raised_exponential_is_within_2_ulp() {
    check::<f32>(&RAISED_EXP, |x| (-108.0..=0.0).contains(&x), 2.0);
    check::<f64>(&RAISED_EXP, |x| (-746.0..=0.0).contains(&x), 2.0);
}

/// Changing a coefficient or the order of arithmetic changes these. Another processor must not.
#[test]
fn the_bits_are_the_same_everywhere() {
    fn hash<F: Float>() -> u64 {
        let inputs = samples::<F>(Rng::with_seed(1), 300);
        let results = FUNCTIONS.iter().flat_map(|function| function.of(&inputs)).map(F::into);
        let bits = results.map(|y: f64| if y.is_nan() { 1 } else { y.to_bits() });
        bits.fold(0, |hash, bits| (hash.rotate_left(23) ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }
    assert_eq!([hash::<f32>(), hash::<f64>()], [0xd5dda2417a86e88d, 0x2334a072353112bd]);
}
