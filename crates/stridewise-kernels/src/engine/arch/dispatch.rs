//! Running code that is written once and compiled for each instruction set.

use super::vectors::{LINE, Vectors};
use super::{Isa, prefetch, prefetch_near, with_simd};

/// Starts to load the lines of some bytes, which need not exist.
#[inline(always)]
pub(crate) fn prefetch_bytes(first: *const u8, bytes: usize) {
    let skew = first.addr() % LINE;
    for line in 0..(skew + bytes).div_ceil(LINE) {
        prefetch(first.wrapping_add(line * LINE));
    }
}

/// Starts to load, into L1, as many bytes as `piece` has from `ahead` bytes after its start.
#[inline(always)]
pub(crate) fn prefetch_ahead<T>(piece: &[T], ahead: isize) {
    let later = piece.as_ptr().cast::<u8>().wrapping_offset(ahead);
    for line in 0..size_of_val(piece).div_ceil(LINE) {
        prefetch_near(later.wrapping_add(line * LINE));
    }
}

/// Evaluates `$work`, in a debug build with a stack frame of its own. With no optimiser, every
/// temporary of everything that is inlined would have its own slot in the caller's.
macro_rules! in_own_frame {
    ($simd:expr, $work:expr) => {
        if const { cfg!(debug_assertions) } {
            fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $work,
            )
        } else {
            $work
        }
    };
}
pub(crate) use in_own_frame;

/// Work on raw memory. `run` must be `#[inline(always)]`, as must whatever it calls in its loops.
pub(crate) trait Job {
    type Output;

    /// # Safety
    /// Each implementor lists its duties.
    unsafe fn run<S: Vectors>(self, simd: S) -> Self::Output;
}

impl Isa {
    /// # Safety
    /// The job's duties.
    #[inline(always)]
    pub(crate) unsafe fn run<J: Job>(self, job: J) -> J::Output {
        // SAFETY: the caller meets the job's duties.
        unsafe { with_simd!(self, widest, |simd| job.run(simd)) }
    }

    /// Like [`run`](Self::run), for jobs to which AVX-512 would add only code.
    ///
    /// # Safety
    /// The job's duties.
    #[inline(always)]
    pub(crate) unsafe fn run_narrower<J: Job>(self, job: J) -> J::Output {
        // SAFETY: the caller meets the job's duties.
        unsafe { with_simd!(self, |simd| job.run(simd)) }
    }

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
}
