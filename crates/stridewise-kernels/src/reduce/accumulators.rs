//! A row of accumulators that rows of the input are folded into: the only loops a reduction has.
//!
//! A pass has two loops, so that each gets whole vectors of its own type. The first joins a few
//! rows into narrow parts, and the second carries those into the wide accumulators.

use std::{array, mem::MaybeUninit, slice};

use super::{
    schedule::Weave,
    sealed::{Block, Reducer},
};
use crate::{
    arch::{self, Isa},
    tuning::LINE,
};

/// The most rows in one pass. Eight reads pay for one update of a wide accumulator, and keep the
/// error of a narrow sum to three roundings.
pub(super) const ROWS: usize = 8;

/// The same for a [deep](Reducer::DEEP) reduction.
const DEEP_ROWS: usize = 2 * ROWS;

/// The groups whose parts wait together.
pub(super) const WAITING_GROUPS: usize = 16;

/// The neighbouring lanes that make a group: about a cache line, and a power of two.
pub(super) const fn group_len(width: usize) -> usize {
    if width <= 2 { LINE / 2 } else { 1 << LINE.div_ceil(width).ilog2() }
}

/// Where the lanes of a row lie: whole groups `pitch` elements apart, and then `ragged` more.
#[derive(Clone, Copy)]
pub(super) struct Lanes {
    pub groups: usize,
    pub pitch: isize,
    pub ragged: usize,
}

/// The first `live` accumulators at `first` are initialised. Unwinding leaks them.
pub(super) struct Accumulators<'a, T, R: Reducer<T>> {
    pub reducer: &'a R,
    pub isa: Isa,
    pub first: *mut R::Acc,
    pub live: usize,
    /// Room for a part for each accumulator, up to [`WAITING_GROUPS`] groups and one more.
    pub parts: *mut R::Part,
    /// What each lane adds to a row's index, if the reducer wants indices and they differ.
    pub lane_indices: Option<&'a [u16]>,
    /// How many bytes past each element to prefetch.
    pub ahead: isize,
}

impl<T: Copy, R: Reducer<T>> Accumulators<'_, T, R> {
    pub const GROUP: usize = group_len(size_of::<T>());

    /// `count` lanes that follow each other.
    pub fn dense(count: usize) -> Lanes {
        Lanes {
            groups: count / Self::GROUP,
            pitch: Self::GROUP as isize,
            ragged: count % Self::GROUP,
        }
    }

    /// Folds in `count` rows. `row` gives the start of each; row `r` has the index
    /// `index + r × step`.
    ///
    /// # Safety
    /// The rows are readable. Each lane has room for an accumulator, and an index if any lane has.
    #[inline]
    pub unsafe fn absorb(
        &mut self,
        count: usize,
        lanes: Lanes,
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
                    DEEP_ROWS.. if const { R::DEEP } => {
                        self.rows::<DEEP_ROWS>(&array::from_fn(|_| row()), lanes, index, step)
                    }
                    ROWS.. => self.rows::<ROWS>(&array::from_fn(|_| row()), lanes, index, step),
                    4.. => self.rows::<4>(&array::from_fn(|_| row()), lanes, index, step),
                    2.. => self.rows::<2>(&[row(), row()], lanes, index, step),
                    _ => self.rows::<1>(&[row()], lanes, index, step),
                }
            };
        }
    }

    /// Folds in a contiguous run of `len` elements as rows of `lanes`. Both are multiples of
    /// `period`, which is how many elements share each index from `index` on.
    ///
    /// # Safety
    /// As for [`absorb`](Self::absorb).
    #[inline]
    pub unsafe fn absorb_run(
        &mut self,
        run: *const T,
        len: usize,
        lanes: usize,
        index: usize,
        period: usize,
    ) {
        let (rows, tail, step) = (len / lanes, len % lanes, lanes / period);
        // SAFETY: the caller's duty.
        unsafe {
            self.absorb(rows, Self::dense(lanes), index, step, spaced(run, lanes as isize));
            if tail > 0 {
                self.rows(&[run.add(rows * lanes)], Self::dense(tail), index + rows * step, step);
            }
        }
    }

    /// Like [`absorb_run`](Self::absorb_run) for one result, but reading in memory's own order:
    /// each of up to `groups` groups takes all its rows from one stretch of the run.
    ///
    /// # Safety
    /// As for [`absorb`](Self::absorb).
    #[inline]
    pub unsafe fn absorb_stretches(
        &mut self,
        run: *const T,
        len: usize,
        groups: usize,
        index: usize,
    ) {
        let (stretch, mut done) = (if R::DEEP { DEEP_ROWS } else { ROWS } * Self::GROUP, 0);
        // SAFETY: the caller's duty.
        unsafe {
            while len - done >= stretch {
                let groups = groups.min((len - done) / stretch);
                let rows = spaced(run.add(done), Self::GROUP as isize);
                let lanes = Lanes { groups, pitch: stretch as isize, ragged: 0 };
                self.absorb(stretch / Self::GROUP, lanes, index + done, Self::GROUP, rows);
                done += groups * stretch;
            }
            self.absorb_run(run.add(done), len - done, Self::GROUP, index + done, 1);
        }
    }

    /// Folds a run of `len` elements, at least a group, into each group of `lanes`.
    ///
    /// # Safety
    /// As for [`absorb`](Self::absorb), with the first run at `run`. No lane is ragged.
    #[inline]
    pub unsafe fn absorb_runs(&mut self, run: *const T, len: usize, lanes: Lanes, index: usize) {
        let (reducer, ahead) = (self.reducer, self.ahead);
        let (rows, tail) = (len / Self::GROUP, len % Self::GROUP);
        // SAFETY: the caller's duty. After the whole rows every accumulator is live.
        unsafe {
            self.absorb(rows, lanes, index, Self::GROUP, spaced(run, Self::GROUP as isize));
            if tail == 0 {
                return;
            }
            self.isa.on_slice(
                uninit(self.first, lanes.groups * Self::GROUP),
                #[inline(always)]
                move |places| {
                    for group in 0..lanes.groups {
                        let values = run.offset(group as isize * lanes.pitch).add(len - tail);
                        arch::prefetch_near(
                            values.add(tail - 1).cast::<u8>().wrapping_offset(ahead),
                        );
                        for lane in 0..tail {
                            let block =
                                Block { rows: 1, first: index + len - tail + lane, step: 1 };
                            let added =
                                reducer.widen(reducer.part::<1>(|_| *values.add(lane)), block);
                            let place = places.get_unchecked_mut(group * Self::GROUP + lane);
                            place.write(reducer.combine(place.assume_init_read(), added));
                        }
                    }
                },
            );
        }
    }

    /// Starts `lanes` accumulators, each from `COUNT` neighbouring elements.
    ///
    /// # Safety
    /// As for [`absorb`](Self::absorb), with `lanes × COUNT` elements at `source`.
    #[inline]
    pub unsafe fn absorb_packed<const COUNT: usize>(&mut self, source: *const T, lanes: usize) {
        let lanes = Lanes { pitch: (COUNT * Self::GROUP) as isize, ..Self::dense(lanes) };
        // SAFETY: the caller's duty.
        unsafe {
            self.pass::<COUNT>(
                lanes,
                Block { rows: COUNT, first: 0, step: 1 },
                #[inline(always)]
                move |start, row| source.wrapping_offset(start).wrapping_add(row * Self::GROUP),
                #[inline(always)]
                move |start, row, lane| *source.offset(start).add(lane * COUNT + row),
            )
        }
    }

    /// # Safety
    /// As for [`absorb`](Self::absorb).
    #[inline(never)]
    unsafe fn rows<const COUNT: usize>(
        &mut self,
        rows: &[*const T; COUNT],
        lanes: Lanes,
        first: usize,
        step: usize,
    ) -> usize {
        // SAFETY: the caller's duty.
        unsafe {
            self.pass::<COUNT>(
                lanes,
                Block { rows: COUNT, first, step },
                #[inline(always)]
                move |start, row| rows[row].wrapping_offset(start),
                #[inline(always)]
                move |start, row, lane| *rows[row].offset(start).add(lane),
            )
        };
        COUNT
    }

    /// For the group that is `start` elements in, `line(start, row)` is one of the lines that it
    /// reads, and `value(start, row, lane)` an element.
    ///
    /// # Safety
    /// Each lane has room for an accumulator, and an index if any lane has.
    #[inline(always)]
    unsafe fn pass<const COUNT: usize>(
        &mut self,
        lanes: Lanes,
        block: Block,
        line: impl Fn(isize, usize) -> *const T + Copy,
        value: impl Fn(isize, usize, usize) -> T + Copy,
    ) {
        let (reducer, ahead, mut done) = (self.reducer, self.ahead, 0);
        loop {
            let groups = WAITING_GROUPS.min(lanes.groups - done);
            let is_last = done + groups == lanes.groups;
            let ragged = if is_last { lanes.ragged } else { 0 };
            let len = groups * Self::GROUP + ragged;
            // SAFETY: the caller's duty. There is room for `len` parts, and each is written.
            unsafe {
                self.isa.on_slice(
                    uninit(self.parts, len),
                    #[inline(always)]
                    move |parts| {
                        let start = |group: usize| (done + group) as isize * lanes.pitch;
                        macro_rules! fill {
                            ($group:expr, $len:expr) => {
                                for row in 0..COUNT {
                                    arch::prefetch_near(
                                        line(start($group), row)
                                            .cast::<u8>()
                                            .wrapping_offset(ahead),
                                    );
                                }
                                for lane in 0..$len {
                                    let part = reducer.part::<COUNT>(
                                        #[inline(always)]
                                        |row| value(start($group), row, lane),
                                    );
                                    parts
                                        .get_unchecked_mut($group * Self::GROUP + lane)
                                        .write(part);
                                }
                            };
                        }
                        for group in 0..groups {
                            fill!(group, Self::GROUP);
                        }
                        if ragged > 0 {
                            fill!(groups, ragged);
                        }
                    },
                );
                self.carry(done * Self::GROUP, len, block);
            }
            if is_last {
                return;
            }
            done += groups;
        }
    }

    /// Moves `len` parts into the accumulators from `skipped` on.
    ///
    /// # Safety
    /// The parts are initialised, and at least `skipped` accumulators are live.
    #[inline(never)]
    unsafe fn carry(&mut self, skipped: usize, len: usize, block: Block) {
        let (reducer, parts, live) = (self.reducer, self.parts, (self.live - skipped).min(len));
        let indices = self.lane_indices.filter(|_| R::INDEXED).map(|it| it[skipped..].as_ptr());
        // SAFETY: the caller's duty. An accumulator is read only if it is live, and then replaced.
        unsafe {
            macro_rules! widened {
                ($lane:expr) => {{
                    let index = indices.map_or(0, |indices| usize::from(*indices.add($lane)));
                    reducer.widen(
                        parts.add($lane).read(),
                        Block { first: block.first + index, ..block },
                    )
                }};
            }
            let (old, new) = uninit(self.first.add(skipped), len).split_at_mut(live);
            if !old.is_empty() {
                self.isa.visit(
                    old,
                    #[inline(always)]
                    move |lane, place| {
                        place.write(reducer.combine(place.assume_init_read(), widened!(lane)));
                    },
                );
            }
            if !new.is_empty() {
                self.isa.visit(
                    new,
                    #[inline(always)]
                    move |lane, place| _ = place.write(widened!(live + lane)),
                );
                self.live = skipped + len;
            }
        }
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
            unsafe { join(self.reducer, self.isa, self.first, self.first.add(self.live), moved) };
        }
    }

    /// Folds each group of the live accumulators into one, and returns where those are.
    ///
    /// # Safety
    /// Whole groups are live, and after them is room for half as many accumulators.
    #[inline]
    pub unsafe fn fold_groups(self) -> *const R::Acc {
        let (reducer, mut len) = (self.reducer, self.live);
        let (mut from, mut to) = (self.first, self.first.wrapping_add(len));
        for _ in 0..Self::GROUP.ilog2() {
            len /= 2;
            // SAFETY: the caller's duty; the two places are disjoint, and each value moves once.
            unsafe {
                self.isa.visit(
                    uninit(to, len),
                    #[inline(always)]
                    move |pair, place| {
                        let [a, b] = from.cast::<[R::Acc; 2]>().add(pair).read();
                        place.write(reducer.combine(a, b));
                    },
                )
            };
            (from, to) = (to, from);
        }
        from
    }

    /// Folds the woven axis of the live accumulators, and returns where the results are.
    #[inline]
    pub fn fold_weave(self, Weave { count, period }: Weave) -> *const R::Acc {
        for block in 0..self.live / (count * period) {
            for lane in 0..period {
                // SAFETY: each live accumulator is read once, and a result takes the place of one
                // that has been read.
                unsafe {
                    let take = |at| self.first.add((block * count + at) * period + lane).read();
                    let result =
                        (1..count).fold(take(0), |a, at| self.reducer.combine(a, take(at)));
                    self.first.add(block * period + lane).write(result);
                }
            }
        }
        self.first
    }
}

/// # Safety
/// There is room for `len` values at `first`, which nothing else uses for `'u`.
#[inline(always)]
unsafe fn uninit<'u, A>(first: *mut A, len: usize) -> &'u mut [MaybeUninit<A>] {
    // SAFETY: the caller's duty.
    unsafe { slice::from_raw_parts_mut(first.cast(), len) }
}

/// Combines each of `len` accumulators at `from` into the one at `into`.
///
/// # Safety
/// Both are initialised and disjoint. Those at `from` are not used again.
#[inline]
pub(super) unsafe fn join<T, R: Reducer<T>>(
    reducer: &R,
    isa: Isa,
    into: *mut R::Acc,
    from: *const R::Acc,
    len: usize,
) {
    // SAFETY: the caller's duty.
    unsafe {
        isa.visit(
            uninit(into, len),
            #[inline(always)]
            move |lane, place| {
                place.write(reducer.combine(place.assume_init_read(), from.add(lane).read()));
            },
        )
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
