//! Rust's own numbers.

use super::traits::{Integer, Kind, Number, Primitive};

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
    ($($type:ty: $kind:expr, $total:ty, $summed:ty, $from:ident;)*) => {$(
        impl Integer for $type {}

        impl Number for $type {
            type Sum = $total;
            type Real = f64;
        }

        impl Primitive for $type {
            type Total = $total;
            type Summed = $summed;
            const KIND: Kind = $kind;
            const INFINITY_BITS: u64 = 0;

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
        }
    )*};
}

#[cfg(target_pointer_width = "64")]
integers! {
    usize: Kind::U64, u64, i128, from_u64;
    isize: Kind::I64, i64, i128, from_i64;
}

#[cfg(target_pointer_width = "32")]
integers! {
    usize: Kind::U32, u64, u64, from_u64;
    isize: Kind::I32, i64, i64, from_i64;
}

integers! {
    u8: Kind::U8, u64, u64, from_u64;
    u16: Kind::U16, u64, u64, from_u64;
    u32: Kind::U32, u64, u64, from_u64;
    u64: Kind::U64, u64, i128, from_u64;
    u128: Kind::U128, u128, u128, from_u128;
    i8: Kind::I8, i64, i64, from_i64;
    i16: Kind::I16, i64, i64, from_i64;
    i32: Kind::I32, i64, i64, from_i64;
    i64: Kind::I64, i64, i128, from_i64;
    i128: Kind::I128, i128, i128, from_i128;
}

macro_rules! floats {
    ($($type:ty: $kind:expr, $from:ident;)*) => {$(
        impl Number for $type {
            type Sum = $type;
            type Real = $type;
        }

        impl Primitive for $type {
            type Total = f64;
            type Summed = f64;
            const KIND: Kind = $kind;
            const INFINITY_BITS: u64 = Self::INFINITY.to_bits() as u64;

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
            fn is_not_a_number(self) -> bool {
                self.is_nan()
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
        }
    )*};
}

floats! {
    f32: Kind::F32, from_f32;
    f64: Kind::F64, from_f64;
}
