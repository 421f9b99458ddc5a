//! What a token for an instruction set can do.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Select, SimdBase, SimdFloat, SimdMask};

use super::blocks::Blocks;
use super::widths::Width;

/// The cache line of every x86 and most Arm processors.
pub(crate) const LINE: usize = 64;

pub(crate) type FoldBytes<S> = <<S as Vectors>::Folds as Width<S>>::Bytes;

/// A token that proves an instruction set, with what `fearless_simd` lacks.
pub(crate) trait Vectors: fearless_simd::Simd {
    /// The widest vector whose shuffles stay inside 16-byte blocks.
    type Wide: Blocks;
    /// The vectors of reductions. They have 32 bytes but for AVX-512, which is used only where the
    /// size cannot change the order of arithmetic.
    type Folds: Width<Self>;
    /// Whether [`Blocks::pick`] is worth compiling.
    const SHUFFLES: bool = true;
    /// Whether nearly every processor that has these has better ones too.
    const IS_OLDEST: bool = false;

    fn wide(self) -> Self::Wide;

    /// Stores a line without reading it or keeping it in the cache.
    ///
    /// # Safety
    /// `to` is an aligned line that may be written. This thread calls `fence` before anything
    /// else touches it.
    unsafe fn stream(self, to: *mut u8, line: [u8; 64]);

    /// A vector of exactly these values. Unlike `from_slice`, it stays quick under debug assertions:
    /// see `unaligned.rs`.
    #[inline(always)]
    fn load<V: SimdBase<Self, Element: Pod>>(self, values: &[V::Element]) -> V {
        assert!(size_of_val(values) == size_of::<V::Array>());
        let mut vector = V::splat(self, Zeroable::zeroed());
        // SAFETY: a vector's array is just its elements, and there are that many.
        *vector.as_mut_array() = unsafe { values.as_ptr().cast::<V::Array>().read() };
        vector
    }

    /// Each slot of `a` that is less than `b`'s, and otherwise `b`'s.
    // AVX2 has its own version of this and the next, since masks too are slow under debug assertions.
    #[inline(always)]
    fn lesser<V: SimdFloat<Self, ByteVector = FoldBytes<Self>>>(self, a: V, b: V) -> V {
        a.simd_lt(b).select(a, b)
    }

    /// Each slot of `then` where a value beats the best so far, and otherwise of `or_else`. A NaN
    /// beats every number, and nothing beats a NaN.
    #[inline(always)]
    fn where_beaten<V: SimdFloat<Self, ByteVector = FoldBytes<Self>>>(
        self,
        [best, values]: [V; 2],
        then: V,
        or_else: V,
    ) -> V {
        (values.simd_le(best) | best.is_nan()).select(or_else, then)
    }

    /// Converts a vector's worth of `f16`s to `f32`s, if the processor can.
    #[inline(always)]
    fn widen_f16(self, _bits: &[u16]) -> Option<FoldBytes<Self>> {
        None
    }

    /// The slots whose bits are set in `chosen`, and then the others, each lot in any order.
    #[inline(always)]
    fn chosen_first<V: SimdBase<Self, ByteVector = Self::u8s>>(self, vector: V, chosen: u64) -> V {
        by_compressing(self, vector, chosen)
    }
}

#[inline(always)]
pub(super) fn by_compressing<S: Vectors, V: SimdBase<S>>(simd: S, vector: V, chosen: u64) -> V {
    let chosen = V::Mask::from_bitmask(simd, chosen);
    vector.compress_merge(chosen, vector.compress(!chosen).reverse())
}
