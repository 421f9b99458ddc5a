//! What is sorted.

use std::ops::Range;

use bytemuck::Pod;
use fearless_simd::{Simd, SimdInt, SimdIntElement};

/// A signed integer that fits a vector's slot.
pub(crate) trait Word: Pod + Send + Sync + SimdIntElement {
    type Vector<S: Simd>: SimdInt<S, Element = Self, ByteVector = S::u8s>;
    const LEAST: Self;
    const GREATEST: Self;
}

macro_rules! words {
    ($($word:ty: $vector:ident),*) => {$(
        impl Word for $word {
            type Vector<S: Simd> = S::$vector;
            const LEAST: Self = <$word>::MIN;
            const GREATEST: Self = <$word>::MAX;
        }
    )*};
}

words!(i8: i8s, i16: i16s, i32: i32s, i64: i64s);

/// Whether any position of a range must hold its sorted word.
pub(crate) type Wanted<'w> = dyn Fn(Range<usize>) -> bool + Sync + 'w;
