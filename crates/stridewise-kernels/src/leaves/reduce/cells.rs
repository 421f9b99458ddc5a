//! The numbers that a fold keeps in its vectors' slots.
//!
//! Vectors have 32 bytes on every processor, so that the order of arithmetic is the same on all.

use fearless_simd::{
    Simd, SimdBase, SimdFloat, SimdFloatElement, SimdInt, SimdIntElement, f32x8, f64x4, i8x32,
    i16x16, i32x8, i64x4, u8x32,
};

use crate::{
    arch::Vectors,
    number::{Key, Keys, Number, Primitive},
};

pub(super) trait Cell: Number {
    type Vector<S: Simd>: SimdBase<S, Element = Self>;
}

pub(super) trait IntCell: Cell + Key + SimdIntElement {
    type Ints<S: Simd>: SimdInt<S, Element = Self, ByteVector = u8x32<S>>;
}

pub(super) trait FloatCell: Cell + SimdFloatElement {
    type Floats<S: Simd>: SimdFloat<S, Element = Self, ByteVector = u8x32<S>>;
    /// Of the same size.
    type Key: IntCell;
}

macro_rules! cells {
    ($($cell:ty: $vector:ident $(as $kind:ident { $name:ident $(, $key:ty)? })?;)*) => {$(
        impl Cell for $cell {
            type Vector<S: Simd> = $vector<S>;
        }

        $(impl $kind for $cell {
            type $name<S: Simd> = $vector<S>;
            $(type Key = $key;)?
        })?
    )*};
}

cells! {
    i8: i8x32 as IntCell { Ints };
    i16: i16x16 as IntCell { Ints };
    i32: i32x8 as IntCell { Ints };
    i64: i64x4 as IntCell { Ints };
    f32: f32x8 as FloatCell { Floats, i32 };
    f64: f64x4 as FloatCell { Floats, i64 };
}

/// A vector of `values`, each cast. There is one for each slot.
#[inline(always)]
pub(super) fn load_as<S: Vectors, T: Number, V: SimdBase<S, Element: Number>>(
    simd: S,
    values: &[T],
) -> V {
    if const { T::KIND as u8 == V::Element::KIND as u8 } {
        return simd.load(bytemuck::cast_slice(values));
    }
    if const { T::IS_F16 && V::LEN == 8 }
        && let Some(floats) = bytemuck::cast_slice(values).first_chunk().and_then(
            #[inline(always)]
            |&bits| simd.widen_f16(bits),
        )
    {
        return simd.load(bytemuck::cast_slice(&floats));
    }
    let values = &values[..V::LEN];
    V::from_fn(
        simd,
        #[inline(always)]
        |slot| values[slot].cast(),
    )
}

/// [`Keys::key`] of each slot.
#[inline(always)]
pub(super) fn keys_of<S: Simd, K: IntCell>(keys: Keys<K>, bits: K::Ints<S>) -> K::Ints<S> {
    let signs = bits >> (8 * size_of::<K>() as u32 - 1);
    ((bits ^ (signs & keys.magnitude)) - keys.rotation) ^ keys.flip
}
