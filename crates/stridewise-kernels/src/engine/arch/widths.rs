//! The vectors that reductions work in.

use fearless_simd::{
    Simd, SimdFloat, SimdInt, f32x8, f32x16, f64x4, f64x8, i8x32, i8x64, i16x16, i16x32, i32x8,
    i32x16, i64x4, i64x8, u8x32, u8x64,
};

/// A vector type for each number, all of one size.
pub(crate) trait Width<S: Simd> {
    type Bytes: SimdInt<S, Element = u8>;
    type I8: SimdInt<S, Element = i8, ByteVector = Self::Bytes>;
    type I16: SimdInt<S, Element = i16, ByteVector = Self::Bytes>;
    type I32: SimdInt<S, Element = i32, ByteVector = Self::Bytes>;
    type I64: SimdInt<S, Element = i64, ByteVector = Self::Bytes>;
    type F32: SimdFloat<S, Element = f32, ByteVector = Self::Bytes>;
    type F64: SimdFloat<S, Element = f64, ByteVector = Self::Bytes>;
}

/// 32 bytes.
pub(crate) struct HalfLine;

impl<S: Simd> Width<S> for HalfLine {
    type Bytes = u8x32<S>;
    type I8 = i8x32<S>;
    type I16 = i16x16<S>;
    type I32 = i32x8<S>;
    type I64 = i64x4<S>;
    type F32 = f32x8<S>;
    type F64 = f64x4<S>;
}

/// 64 bytes.
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub(crate) struct WholeLine;

impl<S: Simd> Width<S> for WholeLine {
    type Bytes = u8x64<S>;
    type I8 = i8x64<S>;
    type I16 = i16x32<S>;
    type I32 = i32x16<S>;
    type I64 = i64x8<S>;
    type F32 = f32x16<S>;
    type F64 = f64x8<S>;
}
