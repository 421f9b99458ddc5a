//! Everything that depends on the instruction set or the operating system.

mod blocks;
#[cfg(not(target_arch = "x86_64"))]
mod other;
mod pages;
#[cfg(target_arch = "x86_64")]
mod x86;

use fearless_simd::{SimdBase, SimdMask};

pub(crate) use blocks::{Blocks, Narrow};
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use other::*;
pub(crate) use pages::advise_huge_pages;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::*;

use crate::tuning::LINE;

/// Starts to load the lines of some bytes, which need not exist.
#[inline(always)]
pub(crate) fn prefetch_bytes(first: *const u8, bytes: usize) {
    let skew = first.addr() % LINE;
    for line in 0..(skew + bytes).div_ceil(LINE) {
        prefetch(first.wrapping_add(line * LINE));
    }
}

/// Work that is written once and compiled for each instruction set. `run` must be
/// `#[inline(always)]`, as must whatever it calls in its loops.
pub(crate) trait Job {
    type Output;

    /// # Safety
    /// Each implementor lists its duties.
    unsafe fn run<S: Vectors>(self, simd: S) -> Self::Output;
}

/// A token that proves an instruction set, with what `fearless_simd` lacks.
pub(crate) trait Vectors: fearless_simd::Simd {
    /// The widest vector whose shuffles stay inside 16-byte blocks.
    type Wide: Blocks;
    /// Whether [`Blocks::pick`] is worth compiling.
    const SHUFFLES: bool = true;

    fn wide(self) -> Self::Wide;

    /// Stores a line without reading it or keeping it in the cache.
    ///
    /// # Safety
    /// `to` is an aligned line that may be written. This thread calls [`fence`] before anything
    /// else touches it.
    unsafe fn stream(self, to: *mut u8, line: [u8; 64]);

    /// The lanes whose bits are set in `chosen`, and then the others, each lot in any order.
    #[inline(always)]
    fn chosen_first<V: SimdBase<Self, ByteVector = Self::u8s>>(self, vector: V, chosen: u64) -> V {
        by_compressing(self, vector, chosen)
    }
}

#[inline(always)]
fn by_compressing<S: Vectors, V: SimdBase<S>>(simd: S, vector: V, chosen: u64) -> V {
    let chosen = V::Mask::from_bitmask(simd, chosen);
    vector.compress_merge(chosen, vector.compress(!chosen).reverse())
}

impl Isa {
    /// Calls `visit` on each place in a loop compiled for this instruction set.
    #[inline(always)]
    pub(crate) fn visit<T>(self, places: &mut [T], mut visit: impl FnMut(usize, &mut T)) {
        self.on_slice(
            places,
            #[inline(always)]
            move |places| {
                // By index: `iter_mut` would hide the trip count from the vectoriser for
                // zero-sized types.
                #[allow(clippy::needless_range_loop)]
                for index in 0..places.len() {
                    visit(index, &mut places[index]);
                }
            },
        );
    }

    /// Calls `work`, compiled for this instruction set if it is marked `#[inline(always)]`.
    #[inline(always)]
    pub(crate) fn compiled<R>(self, work: impl FnOnce() -> R) -> R {
        struct Call<F>(F);

        impl<R, F: FnOnce() -> R> Job for Call<F> {
            type Output = R;

            #[inline(always)]
            unsafe fn run<S: Vectors>(self, _: S) -> R {
                (self.0)()
            }
        }
        // SAFETY: the job has no duties.
        unsafe { self.run(Call(work)) }
    }
}
