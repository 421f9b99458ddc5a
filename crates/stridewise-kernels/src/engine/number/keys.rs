//! Signed integers whose order stands for that of numbers of the same size.
//!
//! What tells floats from integers and one direction from the other is data, not a type. So code
//! that only compares is compiled once for each width.

use std::ops::{BitAnd, BitOr, BitXor, Shl, Shr};

use super::traits::{Integer, Number};

/// A signed integer, as the bits of a number or as its key.
pub(crate) trait Key:
    Integer
    + Ord
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<usize, Output = Self>
    + Shr<usize, Output = Self>
{
    const MIN: Self;
    const MAX: Self;
}

macro_rules! keys {
    ($($key:ty),*) => {$(
        impl Key for $key {
            const MIN: Self = <$key>::MIN;
            const MAX: Self = <$key>::MAX;
        }
    )*};
}

keys!(i8, i16, i32, i64, i128);

/// The greater or the lesser of two numbers, with -0 below +0. A NaN wins, unless it is skipped.
#[inline(always)]
pub(crate) fn extreme_of<T: Number>(a: T, b: T, greatest: bool, skips_nan: bool) -> T {
    let keeps_first = match a.partial_cmp(&b) {
        None => a.is_not_a_number() != skips_nan,
        Some(order) if T::IS_FLOAT && order.is_eq() => {
            a.cast::<f64>().is_sign_positive() == greatest
        }
        Some(order) => order.is_gt() == greatest,
    };
    if keeps_first { a } else { b }
}

/// How some type's numbers are ordered.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Coding {
    /// The bits of a float's infinity, and 0 for an integer.
    infinity: u64,
    unsigned: bool,
    nan_is_greatest: bool,
    descending: bool,
    /// Whether both zeros have one rank.
    zeros_tie: bool,
}

impl Coding {
    /// Keys rise with the numbers, with -0 below +0 and every NaN on top, or else fall with them.
    pub const fn sorting<T: Number>(descending: bool) -> Coding {
        let unsigned = !T::IS_FLOAT && !T::KIND.is_signed_integer();
        Coding {
            infinity: T::INFINITY_BITS,
            unsigned,
            nan_is_greatest: true,
            descending,
            zeros_tie: true,
        }
    }

    /// The greatest key is a NaN's, or else that of the greatest number, or of the least.
    pub const fn extreme<T: Number>(greatest: bool) -> Coding {
        Coding { nan_is_greatest: greatest, ..Coding::sorting::<T>(!greatest) }
    }

    /// Like [`extreme`](Self::extreme), but the NaNs have the least keys.
    pub const fn extreme_but_nan<T: Number>(greatest: bool) -> Coding {
        Coding { nan_is_greatest: !greatest, ..Coding::extreme::<T>(greatest) }
    }

    /// The same, but -0 ranks below +0, as its key does.
    pub fn with_signed_zeros(self) -> Coding {
        Coding { zeros_tie: false, ..self }
    }

    pub fn is_float(self) -> bool {
        self.infinity != 0
    }

    /// `K` has the size of the numbers.
    #[inline(always)]
    pub fn keys<K: Key>(self) -> Keys<K> {
        let (zero, float) = (K::zeroed(), self.is_float());
        let magnitude = if float { K::MAX } else { zero };
        let nans = magnitude.minus(K::from_u64(self.infinity));
        let flip =
            if self.unsigned { K::MIN } else { zero } ^ K::from_i64(-i64::from(self.descending));
        Keys {
            magnitude,
            rotation: if self.nan_is_greatest { nans } else { zero.minus(nans) },
            flip,
            lift: K::from_u64((float && self.zeros_tie).into()),
            infinity: if float { K::from_u64(self.infinity) } else { K::MAX },
            nan: if self.nan_is_greatest { K::MAX } else { K::MIN },
        }
    }
}

/// A [`Coding`] as masks of the numbers' size.
#[derive(Clone, Copy)]
pub(crate) struct Keys<K> {
    /// All but a float's sign, and 0 for an integer.
    pub magnitude: K,
    pub rotation: K,
    pub flip: K,
    /// 1 if both zeros have one rank.
    lift: K,
    infinity: K,
    nan: K,
}

impl<K: Key> Keys<K> {
    /// Flips the magnitude of a negative float. That orders everything, with the NaNs of each sign
    /// at one end, and it is its own inverse.
    #[inline(always)]
    fn ordered(self, bits: K) -> K {
        bits ^ (bits >> (8 * size_of::<K>() - 1)) & self.magnitude
    }

    /// One to one. The rotation moves the NaNs of one sign round to join the others.
    #[inline(always)]
    pub fn key(self, bits: K) -> K {
        self.ordered(bits).minus(self.rotation) ^ self.flip
    }

    /// A key that is not below that of any number with this [`rank`](Self::rank), nor far above.
    pub fn last_key_of_rank(self, rank: K) -> K {
        if self.magnitude == K::zeroed() || rank == K::MAX {
            return rank;
        }
        // A rank lacks the rotation, and is at most one away besides. The NaNs that come first end at an infinity.
        let infinity = self.rank(self.infinity).min(self.rank(self.infinity | K::MIN));
        let key = ((rank.max(infinity) ^ self.flip).minus(self.rotation)) ^ self.flip;
        key.max(key.plus(self.lift))
    }

    /// The number that has this [`key`](Self::key).
    #[inline(always)]
    pub fn bits(self, key: K) -> K {
        self.ordered((key ^ self.flip).plus(self.rotation))
    }

    #[inline(always)]
    pub fn is_nan(self, bits: K) -> bool {
        bits & self.magnitude > self.infinity
    }

    /// Ordered like a key, but the same for both zeros and for all NaNs.
    #[inline(always)]
    pub fn rank(self, bits: K) -> K {
        // One more for each negative float, which brings -0 level with +0.
        let lift = (bits >> (8 * size_of::<K>() - 1)) & self.lift;
        (if self.is_nan(bits) { self.nan } else { self.ordered(bits).plus(lift) }) ^ self.flip
    }
}
