//! The results that leaves give, and how each becomes the number that an output takes.

use std::fmt;

use bytemuck::{Pod, Zeroable};

use super::big::Big;
use super::traits::{Kind, Number};

/// A result of a built-in operation: a number, or an [`Exact`].
pub trait Outcome: Pod + fmt::Debug + Send + Sync {
    /// Which number it is, if any.
    const NUMBER: Option<Kind>;

    /// Whether `U` holds it, once it is rounded. A float holds anything.
    fn fits<U: Number>(self) -> bool;

    /// The nearest `U`, with ties to even, if it [`fits`](Self::fits).
    fn nearest<U: Number>(self) -> U;
}

/// Whether every `E` [`fits`](Outcome::fits) a `U`.
pub(crate) const fn always_fits<E: Outcome, U: Number>() -> bool {
    match E::NUMBER {
        _ if U::IS_FLOAT => true,
        Some(kind) if kind.is_integer() => match U::KIND.is_signed_integer() {
            same if same == kind.is_signed_integer() => size_of::<E>() <= size_of::<U>(),
            is_signed => is_signed && size_of::<E>() < size_of::<U>(),
        },
        _ => false,
    }
}

impl<T: Number> Outcome for T {
    const NUMBER: Option<Kind> = Some(T::KIND);

    #[inline(always)]
    fn fits<U: Number>(self) -> bool {
        if U::IS_FLOAT {
            true
        } else if T::IS_FLOAT {
            // The least integer is even and the greatest odd, so a tie fits only at the low end.
            let bound = |infinity: f64| infinity.cast::<U>().cast::<f64>();
            let value = self.cast::<f64>();
            (value >= bound(f64::NEG_INFINITY) - 0.5) & (value < bound(f64::INFINITY) + 0.5)
        } else {
            let stored = self.cast::<U>();
            (stored.cast::<T>() == self) & ((stored < U::zeroed()) == (self < T::zeroed()))
        }
    }

    #[inline(always)]
    fn nearest<U: Number>(self) -> U {
        if T::IS_FLOAT && !U::IS_FLOAT {
            self.cast::<f64>().round_ties_even().cast()
        } else {
            self.cast()
        }
    }
}

/// A result from integers that no one number holds: its nearest integer, and its nearest float.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Exact {
    /// Of the integer. It is 0 if that would take more than 128 bits.
    magnitude: [u64; 2],
    /// It has the sign of both. It is last, where a reduction looks for a NaN.
    float: f64,
}

// SAFETY: it is three numbers of one size, so any bits are valid and there is no padding.
unsafe impl Zeroable for Exact {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Exact {}

impl Exact {
    /// Floats hold every integer up to this.
    pub(crate) const LARGEST_SURE: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    pub(crate) const NAN: Exact = Exact::new(0, f64::NAN);
    pub(crate) const ZERO: Exact = Exact::new(0, 0.0);
    pub(crate) const ONE: Exact = Exact::new(1, 1.0);

    #[inline(always)]
    const fn new(magnitude: u128, float: f64) -> Exact {
        Exact { magnitude: [magnitude as u64, (magnitude >> 64) as u64], float }
    }

    #[inline(always)]
    fn magnitude(self) -> u128 {
        u128::from(self.magnitude[1]) << 64 | u128::from(self.magnitude[0])
    }

    #[inline(always)]
    fn has_integer(self) -> bool {
        self.magnitude() != 0 || self.float.abs() < 1.0
    }

    pub(crate) fn whole(value: Big) -> Exact {
        let (_, [low, high]) = value.sign_and_magnitude();
        Exact::new(if high == 0 { low } else { 0 }, value.to_f64())
    }

    /// A float below [`LARGEST_SURE`](Self::LARGEST_SURE) in magnitude, or else NaN.
    #[inline(always)]
    pub(crate) fn small(float: f64) -> Exact {
        match float.abs() < Exact::LARGEST_SURE {
            true => Exact::new((float.abs().round_ties_even() as u64).into(), float),
            false => Exact::NAN,
        }
    }

    /// A quotient of at most 128 bits.
    pub(crate) fn ratio(dividend: Big, divisor: u64) -> Exact {
        let rounded = dividend.to_f64();
        let float = rounded / divisor as f64;
        // Only a larger dividend can be so near a tie that the float is one.
        if rounded.abs() < Exact::LARGEST_SURE / 2.0 {
            return Exact::small(float);
        }
        let ((_, [low, high]), divisor) = (dividend.sign_and_magnitude(), u128::from(divisor));
        let (mut quotient, mut rest) = (0, high);
        for digit in [low >> 64, low & u128::from(u64::MAX)] {
            let part = rest << 64 | digit;
            (quotient, rest) = ((quotient << 64) | (part / divisor), part % divisor);
        }
        let rounds_up = 2 * rest + (quotient & 1) > divisor;
        let float = match quotient >> 55 {
            0 => float,
            _ => ((quotient | u128::from(rest != 0)) as f64).copysign(float),
        };
        Exact::new(quotient + u128::from(rounds_up), float)
    }

    /// The product of whole numbers. A zero undoes any overflow.
    pub(crate) fn times(self, other: Exact) -> Exact {
        if self.float == 0.0 || other.float == 0.0 {
            return Exact::ZERO;
        }
        let magnitude = self.magnitude().checked_mul(other.magnitude()).unwrap_or(0);
        let float = self.float * other.float;
        match magnitude >> f64::MANTISSA_DIGITS {
            0 => Exact::new(magnitude, float),
            _ => Exact::new(magnitude, (magnitude as f64).copysign(float)),
        }
    }

    #[inline(always)]
    fn signed(self) -> u128 {
        if self.float < 0.0 { self.magnitude().wrapping_neg() } else { self.magnitude() }
    }
}

impl Outcome for Exact {
    const NUMBER: Option<Kind> = None;

    #[inline(always)]
    fn fits<U: Number>(self) -> bool {
        let limit: u128 = match self.float < 0.0 {
            true => f64::NEG_INFINITY.cast::<U>().cast::<i128>().unsigned_abs(),
            false => f64::INFINITY.cast::<U>().cast(),
        };
        U::IS_FLOAT || (self.has_integer() && self.magnitude() <= limit)
    }

    #[inline(always)]
    fn nearest<U: Number>(self) -> U {
        if U::IS_FLOAT { self.float.cast() } else { self.signed().cast() }
    }
}

impl fmt::Debug for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.has_integer() {
            true => write!(f, "{}{}", if self.float < 0.0 { "-" } else { "" }, self.magnitude()),
            false => write!(f, "{:?}", self.float),
        }
    }
}

/// A result from integers that was computed in floats. Once it is large, its last digits are unknown.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Estimate(f64);

// SAFETY: it is an `f64`.
unsafe impl Zeroable for Estimate {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Estimate {}

impl Outcome for Estimate {
    const NUMBER: Option<Kind> = Some(Kind::F64);

    #[inline(always)]
    fn fits<U: Number>(self) -> bool {
        U::IS_FLOAT || (self.0.fits::<U>() & (self.0 < Exact::LARGEST_SURE))
    }

    #[inline(always)]
    fn nearest<U: Number>(self) -> U {
        self.0.nearest()
    }
}

impl fmt::Debug for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remark =
            if self.0 >= Exact::LARGEST_SURE { " (too large to know its last digits)" } else { "" };
        write!(f, "{:?}{remark}", self.0)
    }
}
