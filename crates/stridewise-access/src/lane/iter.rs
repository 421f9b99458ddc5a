//! Iterating a lane, with less state than a view needs.

use core::{fmt, iter::FusedIterator, ops::Range};

use crate::{ElementRef, Lane, LaneMut, LaneOf};

/// The elements of a lane, in order.
#[must_use = "iterators are lazy"]
pub struct LaneIter<R> {
    lane: LaneOf<R>,
    /// The indices not yet given out.
    left: Range<usize>,
}

impl<'a, T> Lane<'a, T> {
    /// The elements, in order.
    #[inline]
    pub fn iter(&self) -> LaneIter<&'a T> {
        self.into_iter()
    }
}

impl<T> LaneMut<'_, T> {
    /// The elements, in order.
    #[inline]
    pub fn iter(&self) -> LaneIter<&T> {
        self.lane().into_iter()
    }

    /// The elements, in order.
    #[inline]
    pub fn iter_mut(&mut self) -> LaneIter<&mut T> {
        self.lane_mut().into_iter()
    }
}

impl<R: ElementRef> IntoIterator for LaneOf<R> {
    type Item = R;
    type IntoIter = LaneIter<R>;

    #[inline]
    fn into_iter(self) -> LaneIter<R> {
        LaneIter { left: 0..self.len, lane: self }
    }
}

impl<R: ElementRef> LaneIter<R> {
    /// # Safety
    /// `pick` only shrinks the range, and returns an index that it took out.
    #[inline(always)]
    unsafe fn take_by(
        &mut self,
        pick: impl FnOnce(&mut Range<usize>) -> Option<usize>,
    ) -> Option<R> {
        // SAFETY: the index has left the range, so it is the lane's and is given out only once.
        pick(&mut self.left).map(|index| unsafe { self.lane.borrow_at(index) })
    }
}

impl<R: ElementRef> Iterator for LaneIter<R> {
    type Item = R;

    #[inline(always)]
    fn next(&mut self) -> Option<R> {
        // SAFETY: a range takes out the index that it yields.
        unsafe { self.take_by(Range::next) }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<R> {
        // SAFETY: a range takes out the index that it yields.
        unsafe { self.take_by(|left| left.nth(n)) }
    }
}

impl<R: ElementRef> DoubleEndedIterator for LaneIter<R> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<R> {
        // SAFETY: a range takes out the index that it yields.
        unsafe { self.take_by(Range::next_back) }
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<R> {
        // SAFETY: a range takes out the index that it yields.
        unsafe { self.take_by(|left| left.nth_back(n)) }
    }
}

impl<R: ElementRef> ExactSizeIterator for LaneIter<R> {}

impl<R: ElementRef> FusedIterator for LaneIter<R> {}

impl<T> Clone for LaneIter<&T> {
    fn clone(&self) -> Self {
        LaneIter { lane: self.lane, left: self.left.clone() }
    }
}

impl<R> fmt::Debug for LaneIter<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaneIter").field("left", &self.left).finish_non_exhaustive()
    }
}
