//! What the functions need of a float.

use core::{
    num::Wrapping,
    ops::{Add, BitAnd, BitXor, Div, Mul, Neg, Shl, Shr, Sub},
};

/// `f32` or `f64`. The trait is sealed.
#[diagnostic::on_unimplemented(note = "convert the number to `f32` or `f64` first")]
pub trait Real:
    Format
    + PartialOrd
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
}

/// A binary format of IEEE 754. A bound of [`Real`] brings these items into a user's scope, so none
/// has a name that another trait of floats is likely to have, such as `abs`.
pub trait Format: Copy + 'static {
    /// The bits, as an integer that wraps.
    type Pattern: Copy
        + Add<Output = Self::Pattern>
        + Sub<Output = Self::Pattern>
        + BitAnd<Output = Self::Pattern>
        + BitXor<Output = Self::Pattern>
        + Shl<usize, Output = Self::Pattern>
        + Shr<usize, Output = Self::Pattern>;

    const IS_SINGLE: bool;
    const FRACTION_WIDTH: usize;
    /// What the exponent's field holds for the number 1.
    const FIELD_OF_ONE: f64;

    /// The nearest number to a constant.
    fn literal(value: f64) -> Self;
    fn pattern(self) -> Self::Pattern;
    fn of_pattern(pattern: Self::Pattern) -> Self;
}

macro_rules! real {
    ($float:ty, $bits:ty) => {
        impl Real for $float {}

        impl Format for $float {
            type Pattern = Wrapping<$bits>;

            const IS_SINGLE: bool = <$bits>::BITS == 32;
            const FRACTION_WIDTH: usize = Self::MANTISSA_DIGITS as usize - 1;
            const FIELD_OF_ONE: f64 = (Self::MAX_EXP - 1) as f64;

            #[inline(always)]
            fn literal(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn pattern(self) -> Self::Pattern {
                Wrapping(self.to_bits())
            }

            #[inline(always)]
            fn of_pattern(pattern: Self::Pattern) -> Self {
                Self::from_bits(pattern.0)
            }
        }
    };
}

real!(f32, u32);
real!(f64, u64);

/// The greater of the two, but NaN of a NaN `x`, which `max` would drop.
#[inline(always)]
pub(crate) fn at_least<F: Real>(x: F, least: f64) -> F {
    if x < F::literal(least) { F::literal(least) } else { x }
}

/// The lesser of the two, but NaN of a NaN `x`.
#[inline(always)]
pub(crate) fn at_most<F: Real>(x: F, most: f64) -> F {
    if x > F::literal(most) { F::literal(most) } else { x }
}

/// The magnitude of `x`.
#[inline(always)]
pub(crate) fn abs<F: Real>(x: F) -> F {
    times_sign(x, x)
}

/// `x`, negated if the sign bit of `sign` is set.
#[inline(always)]
pub(crate) fn times_sign<F: Real>(x: F, sign: F) -> F {
    F::of_pattern(x.pattern() ^ (sign.pattern() & F::literal(-0.0).pattern()))
}

/// A number whose last place is worth 1. So adding it rounds to an integer, and leaves that integer in
/// the lowest bits. It converts in both directions, which AVX2 cannot otherwise do for 64 bits.
#[inline(always)]
pub(crate) fn rounder<F: Real>() -> f64 {
    1.5 * (1_u64 << F::FRACTION_WIDTH) as f64
}
