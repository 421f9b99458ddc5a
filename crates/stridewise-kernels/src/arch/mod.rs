//! Everything that depends on the instruction set or the operating system.

mod blocks;
#[cfg(not(target_arch = "x86_64"))]
mod other;
mod pages;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use blocks::{Blocks, Narrow};
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use other::*;
pub(crate) use pages::advise_huge_pages;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::*;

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
}

/// The loop of [`Isa::visit`].
#[inline(always)]
fn visit_each<T>(places: &mut [T], mut visit: impl FnMut(usize, &mut T)) {
    // By index: `iter_mut` would hide the trip count from the vectoriser for zero-sized types.
    #[allow(clippy::needless_range_loop)]
    for index in 0..places.len() {
        visit(index, &mut places[index]);
    }
}
