//! The number types, and what the kernels need to know about each.

#[cfg(feature = "half")]
pub(crate) mod halves;
mod primitives;

use std::{fmt::Debug, mem::MaybeUninit};

use bytemuck::Pod;
use stridewise_output::{Output, plumbing::Destination};

pub(crate) use self::sealed::{Key, Primitive};

pub(crate) mod sealed {
    use super::*;

    /// An unsigned integer whose order stands for a number's.
    pub trait Key:
        Integer + Ord + std::ops::Not<Output = Self> + std::ops::BitXor<Output = Self>
    {
        const MAX: Self;
    }

    pub trait Primitive: Pod + Debug + PartialOrd + Send + Sync {
        /// Holds the sum of eight values.
        type Partial: Number;
        /// Holds the sum of eight values, and never wraps.
        type Exact: Number;
        /// Holds the squared differences of eight values.
        type Deviation: Number;
        /// Holds running sums and products.
        type Total: Number;
        /// Holds a sum that must not wrap.
        type Unbounded: Number;
        /// Of the same size.
        type Key: Key;
        /// Whether the processor converts slices of it faster than [`Number::cast`] does.
        const IS_F16: bool = false;
        const IS_FLOAT: bool;

        fn from_u128(value: u128) -> Self;
        fn from_i128(value: i128) -> Self;
        fn from_u64(value: u64) -> Self;
        fn from_i64(value: i64) -> Self;
        fn from_f32(value: f32) -> Self;
        fn from_f64(value: f64) -> Self;
        fn convert<U: Number>(self) -> U;

        /// Integers wrap.
        fn plus(self, other: Self) -> Self;
        fn times(self, other: Self) -> Self;
        fn minus(self, other: Self) -> Self;
        fn magnitude(self) -> Self;

        /// One-to-one and in order, with -0 below +0, and every NaN above everything, or else below.
        fn to_key(self, nan_is_greatest: bool) -> Self::Key;
        fn from_key(key: Self::Key, nan_is_greatest: bool) -> Self;
        /// Like `to_key`, but the same for both zeros and for all NaNs.
        fn to_rank(self, nan_is_greatest: bool) -> Self::Key;
    }

    /// A number, or room for one.
    pub trait Slot {
        type Number: Number;
    }
}

/// A primitive integer or float, or with the feature `half` an `f16` or `bf16`.
///
/// | Input | [`Sum`](Self::Sum) | [`Real`](Self::Real) |
/// |---|---|---|
/// | unsigned integers | `u64` (`u128` for itself) | `f64` |
/// | signed integers | `i64` (`i128` for itself) | `f64` |
/// | `f16`, `bf16`, `f32` | `f32` | `f32` |
/// | `f64` | `f64` | `f64` |
pub trait Number: Primitive {
    /// The result of the allocating sums and products.
    type Sum: Number;
    /// The result of the allocating means, variances and norms.
    type Real: Number;

    /// Converts as `as` does: a float saturates into an integer, with 0 for NaN, and a narrower
    /// float is rounded once, to nearest even.
    #[inline(always)]
    fn cast<U: Number>(self) -> U {
        self.convert()
    }
}

/// A primitive integer, as the type of the indices that a kernel writes.
pub trait Integer: Number + TryFrom<usize> {}

/// A value that is true or false: a `bool`, or a number, which is true unless it is zero.
pub trait Truth: bytemuck::NoUninit + Sync + truth::Sealed {}

pub(crate) mod truth {
    pub trait Sealed {
        fn is_true(&self) -> bool;
    }
}

impl Truth for bool {}

impl truth::Sealed for bool {
    #[inline(always)]
    fn is_true(&self) -> bool {
        *self
    }
}

impl<T: Number> Truth for T {}

impl<T: Number> truth::Sealed for T {
    #[inline(always)]
    fn is_true(&self) -> bool {
        *self != T::zeroed()
    }
}

impl<T: Number> sealed::Slot for T {
    type Number = T;
}

impl<T: Number> sealed::Slot for MaybeUninit<T> {
    type Number = T;
}

/// An [`Output`] of some [`Number`], which tells an `_into` kernel what type to produce.
pub trait NumberOutput: Output<Self::Number, Sink: Sync> {
    /// The number that it takes.
    type Number: Number;
}

impl<O> NumberOutput for O
where
    O: Destination<Slot: sealed::Slot>
        + Output<<<O as Destination>::Slot as sealed::Slot>::Number, Sink: Sync>,
{
    type Number = <O::Slot as sealed::Slot>::Number;
}

/// Checks that `I` can hold every index of an axis.
pub(crate) fn check_index_type<I: Integer>(extent: usize) -> crate::Result<()> {
    match I::try_from(extent.saturating_sub(1)) {
        Ok(_) => Ok(()),
        Err(_) => Err(crate::KernelError::IndexTooNarrow {
            extent,
            index_type: std::any::type_name::<I>(),
        }),
    }
}

/// The keys of a float type, as items of its [`Primitive`] impl.
macro_rules! float_keys {
    ($bits:ty, $signed:ty) => {
        type Key = $bits;
        const IS_FLOAT: bool = true;

        // Flipping the bits of negative values orders everything, with the NaNs of each sign at
        // one end. Rotating by their count then moves one lot round to join the other.
        #[inline(always)]
        fn to_key(self, nan_is_greatest: bool) -> $bits {
            let (bits, nans) = (self.to_bits(), (<$bits>::MAX >> 1) - Self::INFINITY.to_bits());
            let ordered =
                bits ^ ((bits as $signed >> (<$bits>::BITS - 1)) | <$signed>::MIN) as $bits;
            if nan_is_greatest { ordered.wrapping_sub(nans) } else { ordered.wrapping_add(nans) }
        }

        #[inline(always)]
        fn from_key(key: $bits, nan_is_greatest: bool) -> Self {
            let nans = (<$bits>::MAX >> 1) - Self::INFINITY.to_bits();
            let ordered =
                if nan_is_greatest { key.wrapping_add(nans) } else { key.wrapping_sub(nans) };
            Self::from_bits(
                ordered ^ ((!ordered as $signed >> (<$bits>::BITS - 1)) | <$signed>::MIN) as $bits,
            )
        }

        #[inline(always)]
        fn to_rank(self, nan_is_greatest: bool) -> $bits {
            let (bits, middle) = (self.to_bits(), <$signed>::MIN as $bits);
            let magnitude = bits & !middle;
            let rank = if bits < middle { middle + magnitude } else { middle - magnitude };
            let nan = if nan_is_greatest { <$bits>::MAX } else { 0 };
            if magnitude > Self::INFINITY.to_bits() { nan } else { rank }
        }
    };
}
use float_keys;
