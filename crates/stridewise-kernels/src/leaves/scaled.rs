//! Floats whose exponent cannot run out, for results that are in range although a step on the way
//! is not.

/// 2 to the power of `exponent`, which is from -1022 to 1023.
pub(crate) const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A value and an exponent of two. Unless it is zero or not finite, the value is within
/// 2^±[`REACH`], so two can be multiplied.
pub(crate) type Scaled = [f64; 2];

const REACH: i32 = 300;

/// `value × 2^exponent`.
#[inline(always)]
pub(crate) fn scaled(mut value: f64, mut exponent: f64) -> Scaled {
    while value.abs() > two_to(REACH) && value.is_finite() {
        (value, exponent) = (value * two_to(-REACH), exponent + f64::from(REACH));
    }
    while value.abs() < two_to(-REACH) && value != 0.0 {
        (value, exponent) = (value * two_to(REACH), exponent - f64::from(REACH));
    }
    [value, exponent]
}

#[inline(always)]
pub(crate) fn times([a, a_exponent]: Scaled, [b, b_exponent]: Scaled) -> Scaled {
    scaled(a * b, a_exponent + b_exponent)
}

/// The nearest float.
#[inline(always)]
pub(crate) fn unscaled([value, exponent]: Scaled) -> f64 {
    // Any further, every value gives zero or infinity. Only the second factor can round.
    let exponent = exponent.clamp(-1440.0, 1440.0) as i32;
    value * two_to(exponent / 2) * two_to(exponent - exponent / 2)
}
