//! The numbers that a fold keeps in its vectors' slots.

use fearless_simd::{SimdBase, SimdFloat, SimdFloatElement, SimdInt, SimdIntElement};

use crate::engine::{FoldBytes, Key, Keys, Kind, Number, Primitive, Vectors, Width};

pub(super) trait Cell: Number {
    type Vector<S: Vectors>: SimdBase<S, Element = Self, ByteVector = FoldBytes<S>>;
}

pub(super) trait IntCell: Cell + Key + SimdIntElement {
    type Ints<S: Vectors>: SimdInt<S, Element = Self, ByteVector = FoldBytes<S>>;
}

pub(super) trait FloatCell: Cell + SimdFloatElement {
    type Floats<S: Vectors>: SimdFloat<S, Element = Self, ByteVector = FoldBytes<S>>;
    /// Of the same size.
    type Key: IntCell;
}

macro_rules! cells {
    ($($cell:ty: $vector:ident $(as $kind:ident { $name:ident $(, $key:ty)? })?;)*) => {$(
        impl Cell for $cell {
            type Vector<S: Vectors> = <S::Folds as Width<S>>::$vector;
        }

        $(impl $kind for $cell {
            type $name<S: Vectors> = <S::Folds as Width<S>>::$vector;
            $(type Key = $key;)?
        })?
    )*};
}

cells! {
    i8: I8 as IntCell { Ints };
    i16: I16 as IntCell { Ints };
    i32: I32 as IntCell { Ints };
    i64: I64 as IntCell { Ints };
    f32: F32 as FloatCell { Floats, i32 };
    f64: F64 as FloatCell { Floats, i64 };
}

/// A vector of `values`, each cast. There is one for each slot.
#[inline(always)]
pub(super) fn load_as<
    S: Vectors,
    T: Number,
    V: SimdBase<S, Element: Number, ByteVector = FoldBytes<S>>,
>(
    simd: S,
    values: &[T],
) -> V {
    if const { T::KIND as u8 == V::Element::KIND as u8 } {
        return simd.load(bytemuck::cast_slice(values));
    }
    if const { T::IS_F16 && V::Element::KIND as u8 == Kind::F32 as u8 }
        && let Some(floats) = simd.widen_f16(bytemuck::cast_slice(values))
    {
        return V::from_bytes(floats);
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
pub(super) fn keys_of<S: Vectors, K: IntCell>(keys: Keys<K>, bits: K::Ints<S>) -> K::Ints<S> {
    let signs = bits >> (8 * size_of::<K>() as u32 - 1);
    ((bits ^ (signs & keys.magnitude)) - keys.rotation) ^ keys.flip
}

/// The bits of a vector of floats.
pub(super) type Bits<F, S> = <<F as FloatCell>::Key as IntCell>::Ints<S>;
