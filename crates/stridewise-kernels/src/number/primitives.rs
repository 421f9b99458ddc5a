//! Rust's own numbers.

use super::{Integer, Key, Number, Primitive, float_keys};

macro_rules! from_integers {
    () => {
        #[inline(always)]
        fn from_u128(value: u128) -> Self {
            value as Self
        }
        #[inline(always)]
        fn from_i128(value: i128) -> Self {
            value as Self
        }
        #[inline(always)]
        fn from_u64(value: u64) -> Self {
            value as Self
        }
        #[inline(always)]
        fn from_i64(value: i64) -> Self {
            value as Self
        }
    };
}

/// `value as Self`. For narrow integers it is spelled out, because `as` does not vectorise.
macro_rules! saturating {
    ($name:ident: $float:ty) => {
        #[inline(always)]
        fn $name(value: $float) -> Self {
            if Self::BITS > 32 || Self::MAX as u32 > i32::MAX as u32 {
                return value as Self;
            }
            let (low, high) = (Self::MIN as $float, Self::MAX as $float);
            let inside = if value > low && value < high { value } else { 0.0 };
            // SAFETY: it lies strictly between two numbers of at most 2^31 in magnitude, or is 0.
            let inside = unsafe { inside.to_int_unchecked::<i32>() };
            let floored = if value <= low { Self::MIN as i32 } else { inside };
            (if value >= high { Self::MAX as i32 } else { floored }) as Self
        }
    };
}

macro_rules! integers {
    ($($type:ty: key $key:ty, partial $partial:ty, exact $exact:ty, deviation $deviation:ty, total $total:ty, unbounded $unbounded:ty, $from:ident;)*) => {$(
        impl Integer for $type {}

        impl Number for $type {
            type Sum = $total;
            type Real = f64;
        }

        impl Primitive for $type {
            type Partial = $partial;
            type Exact = $exact;
            type Deviation = $deviation;
            type Total = $total;
            type Unbounded = $unbounded;
            type Key = $key;
            const IS_FLOAT: bool = false;

            from_integers!();
            saturating!(from_f32: f32);
            saturating!(from_f64: f64);

            #[inline(always)]
            fn convert<U: Number>(self) -> U {
                // Exact either way, but vectors of 64-bit integers are slow to convert.
                if Self::BITS <= 16 && U::IS_FLOAT {
                    return U::from_f32(self as f32);
                }
                U::$from(self as $total)
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs_diff(0) as Self
            }
            #[inline(always)]
            fn to_key(self, _: bool) -> $key {
                (self ^ Self::MIN) as $key
            }
            #[inline(always)]
            fn from_key(key: $key, _: bool) -> Self {
                key as Self ^ Self::MIN
            }
            #[inline(always)]
            fn to_rank(self, _: bool) -> $key {
                self.to_key(true)
            }
        }
    )*};
}

#[cfg(target_pointer_width = "64")]
type Word = u64;
#[cfg(not(target_pointer_width = "64"))]
type Word = u32;

integers! {
    u8: key u8, partial u16, exact u16, deviation f32, total u64, unbounded f64, from_u64;
    u16: key u16, partial u32, exact u32, deviation f64, total u64, unbounded f64, from_u64;
    u32: key u32, partial u64, exact u64, deviation f64, total u64, unbounded f64, from_u64;
    u64: key u64, partial u64, exact u128, deviation f64, total u64, unbounded u128, from_u64;
    usize: key Word, partial u64, exact u128, deviation f64, total u64, unbounded u128, from_u64;
    u128: key u128, partial u128, exact f64, deviation f64, total u128, unbounded f64, from_u128;
    i8: key u8, partial i16, exact i16, deviation f32, total i64, unbounded f64, from_i64;
    i16: key u16, partial i32, exact i32, deviation f64, total i64, unbounded f64, from_i64;
    i32: key u32, partial i64, exact i64, deviation f64, total i64, unbounded f64, from_i64;
    i64: key u64, partial i64, exact i128, deviation f64, total i64, unbounded i128, from_i64;
    isize: key Word, partial i64, exact i128, deviation f64, total i64, unbounded i128, from_i64;
    i128: key u128, partial i128, exact f64, deviation f64, total i128, unbounded f64, from_i128;
}

macro_rules! keys {
    ($($key:ty),*) => {$(
        impl Key for $key {
            const MAX: Self = <$key>::MAX;
        }
    )*};
}

keys!(u8, u16, u32, u64, u128);

macro_rules! floats {
    ($($type:ty: $bits:ty, $signed:ty, $from:ident;)*) => {$(
        impl Number for $type {
            type Sum = $type;
            type Real = $type;
        }

        impl Primitive for $type {
            type Partial = $type;
            type Exact = $type;
            type Deviation = $type;
            type Total = f64;
            type Unbounded = f64;

            float_keys!($bits, $signed);
            from_integers!();

            #[inline(always)]
            fn from_f32(value: f32) -> Self {
                value as Self
            }
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn convert<U: Number>(self) -> U {
                U::$from(self)
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self + other
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self * other
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self - other
            }
            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }
        }
    )*};
}

floats! {
    f32: u32, i32, from_f32;
    f64: u64, i64, from_f64;
}
