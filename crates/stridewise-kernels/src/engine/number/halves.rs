//! `f16` and `bf16`.
//!
//! Going through `f32` would round twice, as `half`'s own `from_f64` does. So the first rounding is
//! to odd: it keeps in the last bit whether anything was lost, which is all the second one needs.

use half::{bf16, f16};

use super::traits::{Kind, Number, Primitive};

/// `value` as an `f32` from which a narrower float rounds correctly.
#[inline(always)]
pub(crate) fn to_odd_f32<T: Number>(value: T) -> f32 {
    if size_of::<T>() < 4 || (T::IS_FLOAT && size_of::<T>() == 4) {
        value.cast()
    } else if T::IS_FLOAT || size_of::<T>() == 4 {
        float_to_odd(value.cast())
    } else if value < T::zeroed() {
        -integer_to_odd(value.cast::<i128>().unsigned_abs())
    } else {
        integer_to_odd(value.cast())
    }
}

#[inline(always)]
fn float_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let (rounded, exact) = (f64::from(nearest).abs(), value.abs());
    let truncated = nearest.to_bits() - u32::from(rounded > exact);
    f32::from_bits(truncated | u32::from(rounded != exact))
}

#[inline(always)]
fn integer_to_odd(value: u128) -> f32 {
    let lost = (u128::BITS - value.leading_zeros()).saturating_sub(f32::MANTISSA_DIGITS);
    let sticky = u128::from(value & ((1 << lost) - 1) != 0);
    (((value >> lost) | sticky) << lost) as f32
}

/// Exact, and with no branch or call, so that loops over it vectorise.
#[inline(always)]
fn widen_f16(value: f16) -> f32 {
    const REBIAS: u32 = (127 - 15) << 23;
    const SMALLEST_NORMAL: u32 = REBIAS + (1 << 23);
    let bits = u32::from(value.to_bits());
    let moved = (bits & 0x7FFF) << 13;
    let subnormal = f32::from_bits(moved + SMALLEST_NORMAL) - f32::from_bits(SMALLEST_NORMAL);
    let normal = moved + if bits & 0x7C00 == 0x7C00 { 2 * REBIAS } else { REBIAS };
    f32::from_bits(
        if bits & 0x7C00 == 0 { subnormal.to_bits() } else { normal } | (bits & 0x8000) << 16,
    )
}

#[inline(always)]
fn widen_bf16(value: bf16) -> f32 {
    f32::from_bits(u32::from(value.to_bits()) << 16)
}

macro_rules! from_wider {
    ($($name:ident: $type:ty),*) => {$(
        #[inline(always)]
        fn $name(value: $type) -> Self {
            Self::from_f32(to_odd_f32(value))
        }
    )*};
}

macro_rules! halves {
    ($($type:ty: $widen:ident, $kind:expr;)*) => {$(
        impl Number for $type {
            type Sum = f32;
            type Real = f32;
        }

        impl Primitive for $type {
            type Total = f64;
            type Summed = f64;
            const KIND: Kind = $kind;
            const INFINITY_BITS: u64 = Self::INFINITY.to_bits() as u64;
            const IS_F16: bool = matches!($kind, Kind::F16);

            from_wider!(from_u128: u128, from_i128: i128, from_u64: u64, from_i64: i64, from_f32: f32, from_f64: f64);

            #[inline(always)]
            fn convert<U: Number>(self) -> U {
                U::from_f32($widen(self))
            }
            fn plus(self, other: Self) -> Self {
                self + other
            }
            fn times(self, other: Self) -> Self {
                self * other
            }
            fn minus(self, other: Self) -> Self {
                self - other
            }
        }
    )*};
}

halves! {
    f16: widen_f16, Kind::F16;
    bf16: widen_bf16, Kind::Bf16;
}
