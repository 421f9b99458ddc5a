//! Vectors seen as 16-byte blocks, the unit inside which every instruction set shuffles cheaply.

use fearless_simd::prelude::*;
use fearless_simd::{Simd, u8x16, u16x8, u32x4, u64x2};

use super::unaligned;

/// Operations on a vector of [`BLOCKS`](Self::BLOCKS) blocks. Each treats the blocks alike and
/// apart. Nothing assumes alignment.
pub(crate) trait Blocks: Copy {
    type Vector: Copy;
    const BLOCKS: usize;

    /// The same bytes in every block.
    fn splat(self, block: [u8; 16]) -> Self::Vector;

    /// # Safety
    /// `block(b)` is 16 readable, initialised bytes for each block `b`.
    unsafe fn gather(self, block: impl Fn(usize) -> *const u8) -> Self::Vector;

    /// Stores the blocks in order, so they may overlap.
    ///
    /// # Safety
    /// `block(b)` is 16 writable bytes for each block `b`.
    unsafe fn scatter(self, block: impl Fn(usize) -> *mut u8, vector: Self::Vector);

    /// # Safety
    /// `to` is a whole vector of writable bytes.
    #[inline(always)]
    unsafe fn store(self, to: *mut u8, vector: Self::Vector) {
        // SAFETY: the caller's duty.
        unsafe { unaligned::write(to.cast(), vector) }
    }

    /// Interleaves elements of `WIDTH` bytes: the low halves, then the high halves.
    fn zip<const WIDTH: usize>(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// `into | vector[indices]`, where each index is below 16, or 255 for a zero.
    fn pick(self, into: Self::Vector, vector: Self::Vector, indices: Self::Vector) -> Self::Vector;
}

/// One block: NEON, SSE and WebAssembly vectors, and the short edges of AVX2 tiles.
#[derive(Clone, Copy)]
pub(crate) struct Narrow<S>(pub S);

impl<S: Simd> Blocks for Narrow<S> {
    type Vector = u8x16<S>;
    const BLOCKS: usize = 1;

    #[inline(always)]
    fn splat(self, block: [u8; 16]) -> u8x16<S> {
        block.simd_into(self.0)
    }

    #[inline(always)]
    unsafe fn gather(self, block: impl Fn(usize) -> *const u8) -> u8x16<S> {
        // SAFETY: the caller's duty.
        self.splat(unsafe { block(0).cast::<[u8; 16]>().read() })
    }

    #[inline(always)]
    unsafe fn scatter(self, block: impl Fn(usize) -> *mut u8, vector: u8x16<S>) {
        // SAFETY: the caller's duty.
        unsafe { self.store(block(0), vector) }
    }

    #[inline(always)]
    fn zip<const WIDTH: usize>(self, a: u8x16<S>, b: u8x16<S>) -> [u8x16<S>; 2] {
        #[inline(always)]
        fn zip_as<S: Simd, V: SimdBase<S, ByteVector = u8x16<S>>>(
            a: u8x16<S>,
            b: u8x16<S>,
        ) -> [u8x16<S>; 2] {
            let (a, b) = (V::from_bytes(a), V::from_bytes(b));
            [a.zip_low(b).to_bytes(), a.zip_high(b).to_bytes()]
        }
        match WIDTH {
            1 => zip_as::<S, u8x16<S>>(a, b),
            2 => zip_as::<S, u16x8<S>>(a, b),
            4 => zip_as::<S, u32x4<S>>(a, b),
            _ => zip_as::<S, u64x2<S>>(a, b),
        }
    }

    #[inline(always)]
    fn pick(self, into: u8x16<S>, vector: u8x16<S>, indices: u8x16<S>) -> u8x16<S> {
        into | vector.swizzle_dyn_precise(indices)
    }
}
