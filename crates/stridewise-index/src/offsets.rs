//! The walk over a loop nest that every iterator and kernel shares.

use core::{iter::FusedIterator, mem, ops::Range};

use stridewise_layout::Layout;

use crate::{
    Loop, LoopNest, Odometer,
    nest::{share, stepped, two_loops},
    odometer::{AnyRank, FixedRank, Wheels},
    runs::{Run, Sweeps},
};

/// Each operand's offset at every position of a [`LoopNest`].
///
/// It is double-ended, seeks in O(rank), and folds one run at a time.
#[derive(Clone, Debug)]
#[must_use = "iterators are lazy"]
pub struct Offsets<const N: usize, W = AnyRank<N>> {
    // What is left is `head`, then the whole `rows`, then `tail`.
    head: Run<N>,
    rows: Range<usize>,
    tail: Run<N>,
    inner: Loop<N>,
    /// Stands at `rows.start`, if there are rows.
    outer: Odometer<N, W>,
    /// If set, all that is left is one row with unit strides, which `next` shortens. It never
    /// changes this, so the compiler can make a copy of a `for` loop for that case, and vectorise it.
    is_flat: bool,
}

impl<const N: usize> LoopNest<N> {
    /// Walks every position.
    #[inline]
    pub fn offsets(&self) -> Offsets<N> {
        Offsets::new(self)
    }

    /// Cuts the walk into `parts` consecutive ones of nearly equal length (at least one).
    pub fn split(&self, parts: usize) -> impl ExactSizeIterator<Item = Offsets<N>> {
        let parts = parts.max(1);
        (0..parts).map(move |part| self.offsets().within(share(self.len(), part, parts)))
    }
}

impl<const N: usize> Offsets<N> {
    #[inline(always)]
    fn new(nest: &LoopNest<N>) -> Self {
        let outer = &nest.loops()[..nest.loops().len().saturating_sub(1)];
        let rows = if nest.is_empty() { 0 } else { outer.iter().map(|each| each.extent).product() };
        Offsets::of_rows(rows, nest.inner(), Odometer::from_loops(outer, nest.bases()))
    }
}

impl Offsets<1> {
    /// The walk of `LoopNest::from(layout)`. Most small views have a low rank and at most two loops,
    /// which are found in registers.
    #[doc(hidden)]
    #[inline(always)]
    pub fn of(layout: &Layout) -> Offsets<1> {
        /// It takes a copy, or the caller's layout would have to be in memory.
        #[inline(never)]
        fn by_nest(layout: Layout) -> Offsets<1> {
            LoopNest::from(&layout).offsets()
        }
        let Some([outer, inner]) = two_loops(layout) else {
            return Offsets { head: Run::EMPTY, tail: Run::EMPTY, ..by_nest(layout.clone()) };
        };
        Offsets::of_rows(outer.extent, inner, Odometer::of_loop(outer, [layout.offset()]))
    }
}

impl<const RANK: usize> Offsets<1, FixedRank<RANK>> {
    /// The walk of `loops`, outermost first, from offset 0. They must stay within some layout.
    #[doc(hidden)]
    #[inline(always)]
    pub fn of_loops(mut loops: [Loop<1>; RANK]) -> Self {
        let (mut inner, mut merges) = (Loop::ONCE, true);
        for axis in (0..RANK).rev() {
            merges = merges && inner.absorb(loops[axis]);
            if merges {
                loops[axis].extent = 1;
            }
        }
        let outer = Odometer::around(loops);
        Offsets::of_rows(outer.len(), inner, outer)
    }
}

impl<const N: usize, W: Wheels<N>> Offsets<N, W> {
    #[inline(always)]
    fn of_rows(rows: usize, inner: Loop<N>, outer: Odometer<N, W>) -> Self {
        let is_flat = rows == 1 && inner.strides == [1; N];
        Offsets { head: Run::EMPTY, rows: 0..rows, tail: Run::EMPTY, inner, outer, is_flat }
    }

    /// Keeps only those of the remaining positions that fall in `range`.
    #[inline]
    pub fn within(mut self, range: Range<usize>) -> Self {
        self.skip_back(self.len().saturating_sub(range.end));
        self.skip_front(range.start);
        self
    }

    /// Cuts the walk after `mid` positions, or at its end.
    pub fn split_at(self, mid: usize) -> (Self, Self) {
        (self.clone().within(0..mid), self.within(mid..usize::MAX))
    }

    /// Calls `visit` for each run. None is empty.
    #[inline(always)]
    pub fn for_each_run(self, mut visit: impl FnMut(Run<N>)) {
        self.fold_runs(
            (),
            #[inline(always)]
            |(), run| visit(run),
        );
    }

    /// Folds over the runs. None is empty.
    #[inline(always)]
    pub fn fold_runs<B>(self, state: B, step: impl FnMut(B, Run<N>) -> B) -> B {
        self.into_sweeps(&mut None).fold_runs(state, step)
    }

    /// [`fold`](Iterator::fold) with one call of `step`, which the compiler then inlines.
    #[doc(hidden)]
    #[inline(always)]
    pub fn fold_in_one_loop<B>(self, state: B, step: impl FnMut(B, [isize; N]) -> B) -> B {
        let strides = self.inner.strides;
        self.into_sweeps(&mut None).fold_by(strides, state, step)
    }

    #[inline(always)]
    fn into_sweeps(self, room: &mut Option<W>) -> Sweeps<'_, N> {
        let Offsets { head, rows, tail, inner, outer, .. } = self;
        Sweeps { head, rows: rows.end - rows.start, tail, inner, outer: outer.into_sweeper(room) }
    }

    /// The run after `head`; an empty one at the end.
    #[inline(always)]
    fn next_row(&mut self) -> Run<N> {
        if self.rows.next().is_none() {
            return mem::replace(&mut self.tail, Run::EMPTY);
        }
        let row = Run { offsets: self.outer.offsets(), len: self.inner.extent };
        // From the last row it would turn every wheel, for nothing.
        if !self.rows.is_empty() {
            self.outer.advance();
        }
        row
    }

    /// The run before `tail`; an empty one at the start.
    fn previous_row(&mut self) -> Run<N> {
        self.is_flat = false;
        match self.rows.next_back() {
            Some(row) => Run { offsets: self.outer.peek(row), len: self.inner.extent },
            None => mem::replace(&mut self.head, Run::EMPTY),
        }
    }

    /// How many whole rows `count` positions cover, and the positions beyond them.
    fn in_rows(&self, count: usize) -> (usize, usize) {
        let rows = (count / self.inner.extent.max(1)).min(self.rows.len());
        (rows, count - rows * self.inner.extent)
    }

    #[inline]
    fn skip_front(&mut self, count: usize) {
        let count = self.head.skip(count, self.inner.strides);
        if count > 0 {
            let (rows, count) = self.in_rows(count);
            self.is_flat = false;
            self.rows.start += rows;
            self.outer.seek_wrapping(self.rows.start);
            self.head = self.next_row();
            self.head.skip(count, self.inner.strides);
        }
    }

    #[inline]
    fn skip_back(&mut self, count: usize) {
        let count = self.tail.skip_back(count);
        if count > 0 {
            let (rows, count) = self.in_rows(count);
            self.rows.end -= rows;
            self.tail = self.previous_row();
            self.tail.skip_back(count);
        }
    }
}

impl<const N: usize, W: Wheels<N>> Iterator for Offsets<N, W> {
    type Item = [isize; N];

    #[inline(always)]
    fn next(&mut self) -> Option<[isize; N]> {
        if self.is_flat {
            self.inner.extent = self.inner.extent.checked_sub(1)?;
            return Some(self.outer.shift());
        }
        if self.head.len == 0 {
            self.head = self.next_row();
            if self.head.len == 0 {
                return None;
            }
        }
        let offsets = self.head.offsets;
        self.head.skip(1, self.inner.strides);
        Some(offsets)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.head.len + self.rows.len() * self.inner.extent + self.tail.len;
        (len, Some(len))
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<[isize; N]> {
        self.skip_front(n);
        self.next()
    }

    fn count(self) -> usize {
        self.len()
    }

    fn last(mut self) -> Option<[isize; N]> {
        self.next_back()
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, [isize; N]) -> B>(self, state: B, step: F) -> B {
        self.into_sweeps(&mut None).fold(state, step)
    }
}

impl<const N: usize, W: Wheels<N>> DoubleEndedIterator for Offsets<N, W> {
    #[inline]
    fn next_back(&mut self) -> Option<[isize; N]> {
        if self.tail.len == 0 {
            self.tail = self.previous_row();
        }
        self.tail.len = self.tail.len.checked_sub(1)?;
        Some(stepped(self.tail.offsets, self.inner.strides, self.tail.len))
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<[isize; N]> {
        self.skip_back(n);
        self.next_back()
    }
}

impl<const N: usize, W: Wheels<N>> ExactSizeIterator for Offsets<N, W> {}

impl<const N: usize, W: Wheels<N>> FusedIterator for Offsets<N, W> {}
