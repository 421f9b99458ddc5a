//! Floats whose exponent cannot run out, for results that are in range although a step on the way
//! is not.

/// 2 to the power of `exponent`, which is from -1022 to 1023.
pub(crate) const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A value and an exponent of two. Unless it is zero or not finite, the value is within
/// 2^±[`REACH`], so two can be multiplied.
pub(crate) type Scaled = [f64; 2];

const REACH: i32 = 500;

/// One step of this size brings any float within reach, so loops over them can be vectorised.
const STEP: i32 = 600;

/// `value × 2^exponent`.
#[inline(always)]
pub(crate) fn scaled(value: f64, exponent: f64) -> Scaled {
    if value.abs() > two_to(REACH) {
        [value * two_to(-STEP), exponent + f64::from(STEP)]
    } else if value.abs() < two_to(-REACH) {
        [value * two_to(STEP), exponent - f64::from(STEP)]
    } else {
        [value, exponent]
    }
}

#[inline(always)]
pub(crate) fn times([a, a_exponent]: Scaled, [b, b_exponent]: Scaled) -> Scaled {
    scaled(a * b, a_exponent + b_exponent)
}

/// The nearest float.
#[inline(always)]
pub(crate) fn unscaled([value, exponent]: Scaled) -> f64 {
    /// Adding this rounds a float to an integer, and leaves that with a bias in its lowest bits.
    const TO_BITS: f64 = 1.5 * two_to(52) + 1023.0;
    let power = |exponent: f64| f64::from_bits((exponent + TO_BITS).to_bits() << 52);
    // Any further, every value gives zero or infinity. Only the second factor's rounding shows.
    let exponent = exponent.clamp(-1600.0, 1600.0);
    let half = (exponent * 0.5 + TO_BITS) - TO_BITS;
    value * power(half) * power(exponent - half)
}
