//! A row of accumulators that rows of the input are folded into: the only loops a reduction has.

use std::{array, mem::MaybeUninit, slice};

use super::sealed::Reducer;
use crate::arch::Isa;

/// The most rows in one pass. Eight reads pay for one update of a wide accumulator, and keep the
/// error of a narrow sum to three roundings.
pub(super) const ROWS: usize = 8;

/// The first `live` accumulators at `first` are initialised. Unwinding leaks them.
pub(super) struct Accumulators<'a, T, R: Reducer<T>> {
    pub reducer: &'a R,
    pub isa: Isa,
    pub first: *mut R::Acc,
    pub live: usize,
    /// What each lane adds to a row's index, if the reducer wants indices and they differ.
    pub lane_indices: Option<&'a [u16]>,
}

impl<T: Copy, R: Reducer<T>> Accumulators<'_, T, R> {
    /// Folds in `count` rows of `lanes` elements. `row` gives the start of each; row `r` has the index
    /// `index + r × step`.
    ///
    /// # Safety
    /// The rows are readable. There is room for `lanes` accumulators and, if there are lane
    /// indices, as many of those. Either none is live or at least that many are.
    #[inline]
    pub unsafe fn absorb(
        &mut self,
        count: usize,
        lanes: usize,
        index: usize,
        step: usize,
        mut row: impl FnMut() -> *const T,
    ) {
        let mut done = 0;
        while done < count {
            let index = index + done * step;
            // SAFETY: the caller's duty.
            done += unsafe {
                match count - done {
                    ROWS.. => self.pass::<ROWS>(array::from_fn(|_| row()), lanes, index, step),
                    3.. => self.pass::<3>(array::from_fn(|_| row()), lanes, index, step),
                    _ => self.pass::<1>([row()], lanes, index, step),
                }
            };
        }
    }

    /// Folds in a contiguous run of `len` elements as rows of `lanes`. Both are multiples of
    /// `period`, which is how many elements share each index from `index` on.
    ///
    /// # Safety
    /// The run is readable. There is room for `lanes` accumulators and as many lane indices.
    #[inline]
    pub unsafe fn absorb_run(
        &mut self,
        run: *const T,
        len: usize,
        lanes: usize,
        index: usize,
        period: usize,
    ) {
        // A short first run left only some of the accumulators live.
        if self.live > 0 && self.live < lanes.min(len) {
            let (mut rest, added) = (
                Accumulators { first: self.first.wrapping_add(self.live), live: 0, ..*self },
                lanes.min(len) - self.live,
            );
            // SAFETY: the caller's duty; these elements start the accumulators that are not live.
            unsafe {
                rest.absorb(1, added, index, 0, || run);
                self.live += added;
                return self.absorb_run(
                    run.add(added),
                    len - added,
                    lanes,
                    index + added / period,
                    period,
                );
            }
        }
        let (rows, tail, step) = (len / lanes, len % lanes, lanes / period);
        // SAFETY: the caller's duty.
        unsafe {
            self.absorb(rows, lanes, index, step, spaced(run, lanes as isize));
            self.absorb(usize::from(tail > 0), tail, index + rows * step, step, || {
                run.add(rows * lanes)
            });
        }
    }

    /// Starts `lanes` accumulators, each from `COUNT` neighbouring elements.
    ///
    /// # Safety
    /// As for [`absorb`](Self::absorb), with `lanes × COUNT` elements at `source`. None is live.
    #[inline]
    pub unsafe fn absorb_packed<const COUNT: usize>(&mut self, source: *const T, lanes: usize) {
        let reducer = self.reducer;
        // SAFETY: the caller's duty.
        unsafe {
            let places = slice::from_raw_parts_mut(self.first.cast::<MaybeUninit<R::Acc>>(), lanes);
            let source = source.cast::<[T; COUNT]>();
            self.isa.visit(
                places,
                #[inline(always)]
                move |lane, place| {
                    place.write(reducer.block::<COUNT>(
                        array::from_fn(|row| (*source.add(lane))[row]),
                        0,
                        1,
                    ));
                },
            );
        }
        self.live = lanes;
    }

    /// # Safety
    /// As for [`absorb`](Self::absorb).
    #[inline(always)]
    unsafe fn pass<const COUNT: usize>(
        &mut self,
        rows: [*const T; COUNT],
        lanes: usize,
        index: usize,
        step: usize,
    ) -> usize {
        let (reducer, fresh) = (self.reducer, self.live == 0);
        let lane_indices = self.lane_indices.filter(|_| R::INDEXED).map(<[u16]>::as_ptr);
        // SAFETY: the caller's duty. An accumulator is read only if it is live, and then replaced.
        unsafe {
            let places = slice::from_raw_parts_mut(self.first.cast::<MaybeUninit<R::Acc>>(), lanes);
            let block = move |lane: usize| {
                let index =
                    index + lane_indices.map_or(0, |indices| usize::from(*indices.add(lane)));
                reducer.block::<COUNT>(array::from_fn(|row| *rows[row].add(lane)), index, step)
            };
            if fresh {
                self.isa.visit(
                    places,
                    #[inline(always)]
                    move |lane, place| _ = place.write(block(lane)),
                );
                self.live = lanes;
            } else {
                self.isa.visit(
                    places,
                    #[inline(always)]
                    move |lane, place| {
                        _ = place.write(reducer.combine(place.assume_init_read(), block(lane)))
                    },
                );
            }
        }
        COUNT
    }

    /// Folds the live accumulators, a multiple of `period`, onto the first `period`, pairwise.
    #[inline]
    pub fn fold(&mut self, period: usize) {
        let mut groups = self.live / period;
        while groups > 1 {
            let moved = groups / 2 * period;
            groups = groups.div_ceil(2);
            self.live = groups * period;
            // SAFETY: the `moved` accumulators after the live ones were live until just now.
            unsafe { join(self.reducer, self.first, self.first.add(self.live), moved) };
        }
    }
}

/// Combines each of `len` accumulators at `from` into the one at `into`.
///
/// # Safety
/// Both are initialised and disjoint. Those at `from` are not used again.
#[inline]
pub(super) unsafe fn join<T, R: Reducer<T>>(
    reducer: &R,
    into: *mut R::Acc,
    from: *const R::Acc,
    len: usize,
) {
    for lane in 0..len {
        // SAFETY: the caller's duty.
        unsafe {
            into.add(lane).write(reducer.combine(into.add(lane).read(), from.add(lane).read()))
        };
    }
}

/// Evenly spaced rows.
pub(super) fn spaced<T>(mut next: *const T, step: isize) -> impl FnMut() -> *const T {
    move || {
        let row = next;
        next = row.wrapping_offset(step);
        row
    }
}
