//! The layout algebra at a fixed rank.
//!
//! Each operation reaches some of the accessor's elements, each at most once, and consumes it.

use core::{array, ops::RangeBounds};

use stridewise_layout::{
    Axis, AxisIndex,
    plumbing::{permutation, resolve_index, resolve_range, resolve_step},
};

use crate::{AccessorOf, ElementRef, Result};

impl<R: ElementRef, const RANK: usize> AccessorOf<R, RANK> {
    /// Reorders the axes. See [`Layout::permute`](crate::Layout::permute).
    #[inline(always)]
    pub fn permute(self, order: [impl Axis; RANK]) -> Result<Self> {
        let mut resolved = [0; RANK];
        permutation(order, RANK, &mut resolved)?;
        // SAFETY: that is each axis once.
        Ok(unsafe { self.picked(|axis| resolved[axis].into()) })
    }

    /// Reverses the order of the axes.
    #[inline(always)]
    #[must_use]
    pub fn transpose(self) -> Self {
        // SAFETY: that is each axis once.
        unsafe { self.picked(|axis| RANK - 1 - axis) }
    }

    /// Keeps `range` of an axis. See [`Layout::slice`](crate::Layout::slice).
    #[inline(always)]
    pub fn slice(self, axis: impl Axis, range: impl RangeBounds<usize>) -> Result<Self> {
        self.slice_step(axis, range, 1)
    }

    /// Keeps every `step`th index of `range`. See [`Layout::slice_step`](crate::Layout::slice_step).
    #[inline(always)]
    pub fn slice_step(
        mut self,
        axis: impl Axis,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Result<Self> {
        let axis = axis.resolve(RANK)?;
        let (range, stride) = (resolve_range(range, axis, self.shape[axis])?, self.strides[axis]);
        let (first, count) = resolve_step(range, step, axis)?;
        // Only a stride that is never used can wrap.
        (self.shape[axis], self.strides[axis]) = (count, stride.wrapping_mul(step));
        // SAFETY: those are indices of the axis.
        Ok(unsafe { self.shifted(stride.wrapping_mul(first as isize)) })
    }

    /// Reverses an axis.
    #[inline(always)]
    pub fn flip(self, axis: impl Axis) -> Result<Self> {
        self.slice_step(axis, .., -1)
    }

    /// Cuts an axis into `..mid` and `mid..`.
    #[inline(always)]
    pub fn split_at(self, axis: impl Axis, mid: usize) -> Result<(Self, Self)> {
        // The two are sliced apart before either can be used.
        let twin = AccessorOf { ..self };
        Ok((self.slice(axis, ..mid)?, twin.slice(axis, mid..)?))
    }

    #[inline(always)]
    fn selected<const LOWER: usize>(
        self,
        axis: impl Axis,
        index: impl AxisIndex,
    ) -> Result<AccessorOf<R, LOWER>> {
        const { assert!(LOWER + 1 == RANK) };
        let axis = axis.resolve(RANK)?;
        let (index, stride) = (resolve_index(index, axis, self.shape[axis])?, self.strides[axis]);
        // SAFETY: that is each other axis once, and the index is in range.
        Ok(unsafe {
            self.picked(|at| at + usize::from(at >= axis)).shifted(stride.wrapping_mul(index as _))
        })
    }

    /// The accessor whose `axis` is this one's `source(axis)`.
    ///
    /// # Safety
    /// No axis is the source of two, and none of extent 0 is left out.
    #[inline(always)]
    unsafe fn picked<const M: usize>(self, source: impl Fn(usize) -> usize) -> AccessorOf<R, M> {
        AccessorOf {
            first: self.first,
            shape: array::from_fn(|axis| self.shape[source(axis)]),
            strides: array::from_fn(|axis| self.strides[source(axis)]),
        }
    }
}

/// Rust cannot yet spell `RANK - 1` in a type, so each rank has a method of its own.
macro_rules! select {
    ($($rank:literal)*) => {$(
        impl<R: ElementRef> AccessorOf<R, $rank> {
            /// Holds an axis at `index` and drops it. A negative index counts from the end.
            #[inline(always)]
            pub fn select(
                self,
                axis: impl Axis,
                index: impl AxisIndex,
            ) -> Result<AccessorOf<R, { $rank - 1 }>> {
                self.selected(axis, index)
            }
        }
    )*};
}

select!(1 2 3 4 5 6 7 8);
