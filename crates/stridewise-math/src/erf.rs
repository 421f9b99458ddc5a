//! The error function.

use crate::{
    exp::exp_m1,
    polynomial::Polynomial,
    real::{Real, abs, at_most, times_sign},
};

/// `-ln(erfc(x)) / x - 1`, from 0 to 4 for an `f32` and to 6 for an `f64`, where `erf` rounds to 1. It
/// leaves `erf` within 4e-8, and 3e-17.
const DECAY: Polynomial = Polynomial {
    single: &[
        0.12837921,
        0.63661623,
        0.1028173,
        -0.019332984,
        0.00022581531,
        0.0012340613,
        -0.00037356652,
        3.9522078e-5,
    ],
    double: &[
        0.12837916709551256,
        0.6366197723675898,
        0.10277260330135721,
        -0.01912844699379784,
        -0.00020919484719920307,
        0.0016962076289908541,
        -0.0005901322605987775,
        2.5903996357167424e-5,
        6.442157855633335e-5,
        -2.957751263305621e-5,
        3.1720465913673108e-6,
        3.1305729503746855e-6,
        -2.0352937389802634e-6,
        5.694423385746162e-7,
        -1.1115310409838218e-8,
        -6.596726519066813e-8,
        3.4657271444906816e-8,
        -1.0790781581900337e-8,
        2.3637121453177782e-9,
        -3.765049546882583e-10,
        4.305935802435779e-11,
        -3.3669276090053512e-12,
        1.615754448633174e-13,
        -3.593277172126991e-15,
    ],
};

/// The error function.
#[inline(always)]
pub fn erf<F: Real>(x: F) -> F {
    // One formula serves the whole range, where two would both have to be computed: the exponential
    // damps the polynomial's error just as fast as that grows.
    let size = at_most(abs(x), if F::IS_SINGLE { 4.0 } else { 6.0 });
    times_sign(abs(exp_m1(-size - size * DECAY.at(size))), x)
}
