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

    /// [`on_slices`](Self::on_slices) for one.
    #[inline(always)]
    pub(crate) fn on_slice<T>(self, places: &mut [T], work: impl FnOnce(&mut [T])) {
        self.on_slices::<T, ()>(
            places,
            &mut [],
            #[inline(always)]
            move |places, _| work(places),
        );
    }

    /// [`on_slices_narrower`](Self::on_slices_narrower) for one.
    #[inline(always)]
    pub(crate) fn on_slice_narrower<T>(self, places: &mut [T], work: impl FnOnce(&mut [T])) {
        self.on_slices_narrower::<T, ()>(
            places,
            &mut [],
            #[inline(always)]
            move |places, _| work(places),
        );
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

    /// The same for `size[0]` runs of `size[1]` places, which start `pitch` apart in both
    /// slices. `visit` is also given the run and the index.
    ///
    /// # Safety
    /// Both slices hold all the runs.
    #[inline(always)]
    pub(crate) unsafe fn visit_runs<T, U>(
        self,
        (first, second): (&mut [T], &mut [U]),
        pitch: usize,
        [runs, len]: [usize; 2],
        mut visit: impl FnMut(usize, usize, &mut T, &mut U),
    ) {
        self.on_slices(
            first,
            second,
            #[inline(always)]
            move |first, second| {
                for run in 0..runs {
                    for index in 0..len {
                        let at = run.wrapping_mul(pitch).wrapping_add(index);
                        // SAFETY: the caller's duty.
                        unsafe {
                            visit(
                                run,
                                index,
                                &mut *first.as_mut_ptr().add(at),
                                &mut *second.as_mut_ptr().add(at),
                            )
                        };
                    }
                }
            },
        );
    }
}

/// A second slice for [`Isa::visit_runs`], where there is only one.
#[inline(always)]
pub(crate) fn no_places<'p>() -> &'p mut [()] {
    // SAFETY: they take no memory.
    unsafe { std::slice::from_raw_parts_mut(std::ptr::dangling_mut(), usize::MAX) }
}
