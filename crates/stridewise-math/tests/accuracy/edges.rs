//! The results that are exact, with their signs.

use crate::functions::{FUNCTIONS, Float, Function, RAISED_EXP};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn check(function: &Function, inputs: &[f64], expected: &[f64]) {
    fn results<F: Float>(function: &Function, inputs: &[f64]) -> Vec<f64> {
        let inputs = Vec::from_iter(inputs.iter().map(|&x| F::nearest(x)));
        function.of(&inputs).into_iter().map(F::into).collect()
    }
    for found in [results::<f32>(function, inputs), results::<f64>(function, inputs)] {
        // As text, zeros of two signs differ and all NaNs are alike.
        assert_eq!(format!("{found:?}"), format!("{expected:?}"), "{}{inputs:?}", function.name);
    }
}

#[test]
fn infinities_nans_and_zeros_are_as_in_std() {
    let inputs = [-INF, -0.0, 0.0, INF, NAN, -NAN];
    for function in &FUNCTIONS {
        let expected = match function.name {
            "exp" => inputs.map(f64::exp),
            "ln" => inputs.map(f64::ln),
            "ln_1p" => inputs.map(f64::ln_1p),
            "tanh" | "erf" => inputs.map(f64::tanh),
            "sigmoid" => [0.0, 0.5, 0.5, 1.0, NAN, NAN],
            _ => [-0.0, -0.0, 0.0, INF, NAN, NAN],
        };
        check(function, &inputs, &expected);
    }
}

/// The functions take a float's bits apart, so no payload may turn into a number.
#[test]
fn any_nan_gives_a_nan() {
    for function in FUNCTIONS.iter().chain([&RAISED_EXP]) {
        let singles = (0..23).map(|bit| f32::from_bits(f32::INFINITY.to_bits() | 1 << bit));
        let doubles = (0..52).map(|bit| f64::from_bits(INF.to_bits() | 1 << bit));
        let singles = function.of(&Vec::from_iter(singles.flat_map(|x| [x, -x])));
        let doubles = function.of(&Vec::from_iter(doubles.flat_map(|x| [x, -x])));
        assert!(singles.iter().all(|y| y.is_nan()), "{}", function.name);
        assert!(doubles.iter().all(|y| y.is_nan()), "{}", function.name);
    }
}

#[test]
fn the_logarithms_end_where_they_should() {
    let [_, ln, ln_1p, ..] = &FUNCTIONS;
    check(ln, &[1.0, -1e-44, -1.0, -1e38], &[0.0, NAN, NAN, NAN]);
    check(ln_1p, &[-1.0, -1.0000002, -2.0, -1e38], &[-INF, NAN, NAN, NAN]);
}

#[test]
fn far_out_the_results_are_their_limits() {
    let [exp, _, _, tanh, erf, sigmoid, gated @ ..] = &FUNCTIONS;
    let inputs = [-1e38, -800.0, 800.0];
    check(exp, &inputs, &[0.0, 0.0, INF]);
    check(tanh, &inputs, &[-1.0, -1.0, 1.0]);
    check(erf, &inputs, &[-1.0, -1.0, 1.0]);
    check(sigmoid, &inputs, &[0.0, 0.0, 1.0]);
    gated.iter().for_each(|function| check(function, &inputs, &[-0.0, -0.0, 800.0]));
}

#[test]
fn the_raised_exponential_is_never_subnormal() {
    let one = (1_u64 << 60) as f64;
    check(&RAISED_EXP, &[-INF, -1e38, -747.0, -0.0, 0.0], &[0.0, 0.0, 0.0, one, one]);
    let inputs = Vec::from_iter((0..8000_i16).map(|step| f32::from(step) * -0.125));
    assert!(!RAISED_EXP.of(&inputs).iter().any(|y| y.is_subnormal()));
    let inputs = Vec::from_iter(inputs.into_iter().map(f64::from));
    assert!(!RAISED_EXP.of(&inputs).iter().any(|y| y.is_subnormal()));
}
