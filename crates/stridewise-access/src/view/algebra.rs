//! The layout algebra on views and tensors.
//!
//! Each operation reaches a subset of the view's elements, which keeps V1 and V3. All but
//! `broadcast_to`, `windows` and `rearrange` reach each at most once, which keeps V2.

use alloc::vec::Vec;
use core::ops::RangeBounds;

use stridewise_layout::{Axis, AxisIndex, Extent, Extents, Layout, RangeList, RangeTuple};

use crate::{AccessError, ElementRef, Result, Tensor, View, ViewMut, ViewOf};

impl<R: ElementRef> ViewOf<R> {
    /// # Safety
    /// - `layout` reaches only this view's elements.
    /// - If `R` is mutable, it reaches each at most once, no other view derived from this one
    ///   reaches any of them, and this view is not used again.
    #[inline(always)]
    unsafe fn derived(&self, layout: Layout) -> Self {
        ViewOf { origin: self.origin, layout }
    }
}

impl<T> Tensor<T> {
    /// # Safety
    /// `layout` reaches only this tensor's elements.
    #[inline(always)]
    unsafe fn derived(&self, layout: Layout) -> View<'_, T> {
        ViewOf { origin: self.view().origin, layout }
    }
}

/// The operations, written once. A shared view or a tensor is borrowed, and a mutable view consumed.
macro_rules! algebra {
    ($receiver:ty => $view:ty) => {
        /// Reorders the axes. See [`Layout::permute`].
        #[inline(always)]
        pub fn permute(
            self: $receiver,
            order: impl IntoIterator<Item = impl Axis>,
        ) -> Result<$view> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.permute(order)?) })
        }

        /// Reverses the order of the axes.
        #[inline(always)]
        #[must_use]
        pub fn transpose(self: $receiver) -> $view {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            unsafe { self.derived(self.layout.transpose()) }
        }

        /// Exchanges two axes.
        #[inline(always)]
        pub fn swap_axes(self: $receiver, first: impl Axis, second: impl Axis) -> Result<$view> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.swap_axes(first, second)?) })
        }

        /// Keeps `range` of an axis. See [`Layout::slice`].
        #[inline(always)]
        pub fn slice(
            self: $receiver,
            axis: impl Axis,
            range: impl RangeBounds<usize>,
        ) -> Result<$view> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.slice(axis, range)?) })
        }

        /// Keeps every `step`th index of `range`. See [`Layout::slice_step`].
        #[inline(always)]
        pub fn slice_step(
            self: $receiver,
            axis: impl Axis,
            range: impl RangeBounds<usize>,
            step: isize,
        ) -> Result<$view> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.slice_step(axis, range, step)?) })
        }

        /// Slices an axis as Python's `start:end:step` does. See [`Layout::slice_clamped`].
        pub fn slice_clamped(
            self: $receiver,
            axis: impl Axis,
            start: impl Into<Option<i64>>,
            end: impl Into<Option<i64>>,
            step: i64,
        ) -> Result<$view> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.slice_clamped(axis, start, end, step)?) })
        }

        /// Keeps one range of each axis. For open ranges, see [`slice_each`](Self::slice_each).
        pub fn slice_box(self: $receiver, ranges: impl RangeList) -> Result<$view> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.slice_box(ranges)?) })
        }

        /// [`slice_box`](Self::slice_box) for a tuple of any ranges: `slice_each((1..3, ..))`.
        pub fn slice_each(self: $receiver, ranges: impl RangeTuple) -> Result<$view> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.slice_each(ranges)?) })
        }

        /// Reverses an axis.
        #[inline(always)]
        pub fn flip(self: $receiver, axis: impl Axis) -> Result<$view> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.flip(axis)?) })
        }

        /// Holds an axis at `index` and drops it. A negative index counts from the end.
        #[inline(always)]
        pub fn select(self: $receiver, axis: impl Axis, index: impl AxisIndex) -> Result<$view> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.select(axis, index)?) })
        }

        /// Adds an axis of extent 1, which becomes axis `axis` of the result.
        pub fn insert_axis(self: $receiver, axis: impl Axis) -> Result<$view> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.insert_axis(axis)?) })
        }

        /// Drops an axis of extent 1.
        pub fn remove_axis(self: $receiver, axis: impl Axis) -> Result<$view> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.remove_axis(axis)?) })
        }

        /// Replaces two axes by their diagonal. See [`Layout::diagonal`].
        pub fn diagonal(
            self: $receiver,
            first: impl Axis,
            second: impl Axis,
            shift: isize,
        ) -> Result<$view> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.diagonal(first, second, shift)?) })
        }

        /// Changes the shape without a copy. See [`Layout::reshape`].
        pub fn reshape(
            self: $receiver,
            shape: impl IntoIterator<Item = impl Extent>,
        ) -> Result<$view> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.reshape(shape)?) })
        }

        /// Merges axes as far as the strides allow. See [`Layout::coalesce`].
        #[must_use]
        pub fn coalesce(self: $receiver) -> $view {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            unsafe { self.derived(self.layout.coalesce()) }
        }

        /// Cuts an axis into `..mid` and `mid..`.
        pub fn split_at(self: $receiver, axis: impl Axis, mid: usize) -> Result<($view, $view)> {
            let (first, second) = self.layout.split_at(axis, mid)?;
            // SAFETY: the halves partition the indices, and a mutable view is consumed.
            Ok(unsafe { (self.derived(first), self.derived(second)) })
        }

        /// Cuts an axis into consecutive pieces, whose `sizes` add up to its extent.
        pub fn split(
            self: $receiver,
            axis: impl Axis,
            sizes: impl AsRef<[usize]>,
        ) -> Result<Vec<$view>> {
            let pieces = self.layout.split(axis, sizes)?.into_iter();
            // SAFETY: the pieces partition the indices, and a mutable view is consumed.
            Ok(pieces.map(|piece| unsafe { self.derived(piece) }).collect())
        }
    };
}

/// The operations that may repeat elements.
macro_rules! repeating {
    ($view:ty) => {
        /// Repeats the elements to fill `shape`. See [`Layout::broadcast_to`].
        pub fn broadcast_to(&self, shape: impl Extents) -> Result<$view> {
            // SAFETY: it only repeats elements, which a shared view may.
            Ok(unsafe { self.derived(self.layout.broadcast_to(shape)?) })
        }

        /// Slides a window along an axis. See [`Layout::windows`].
        pub fn windows(&self, axis: impl Axis, size: usize, step: usize) -> Result<$view> {
            // SAFETY: it only repeats elements, which a shared view may.
            Ok(unsafe { self.derived(self.layout.windows(axis, size, step)?) })
        }

        /// Splits, reorders, repeats and merges axes by an einops pattern, without a copy. See
        /// [`Layout::rearrange`].
        pub fn rearrange<'n>(
            &self,
            pattern: &str,
            sizes: impl AsRef<[(&'n str, usize)]>,
        ) -> Result<$view> {
            // SAFETY: it only renames and repeats elements, which a shared view may.
            Ok(unsafe { self.derived(self.layout.rearrange(pattern, sizes)?) })
        }
    };
}

impl<T> View<'_, T> {
    algebra!(&Self => Self);
    repeating!(Self);
}

impl<T> Tensor<T> {
    algebra!(&Self => View<'_, T>);
    repeating!(View<'_, T>);
}

impl<T> ViewMut<'_, T> {
    algebra!(Self => Self);

    /// Splits, reorders and merges axes by an einops pattern, which must repeat no element. See
    /// [`Layout::rearrange`].
    pub fn rearrange<'n>(
        self,
        pattern: &str,
        sizes: impl AsRef<[(&'n str, usize)]>,
    ) -> Result<Self> {
        let layout = self.layout.rearrange(pattern, sizes)?;
        if layout.len() > self.len() {
            let (from, to) = (self.shape().to_vec(), layout.shape().to_vec());
            return Err(AccessError::MutableBroadcast { from, to });
        }
        // SAFETY: with no more indices than before it has repeated none, and the view is consumed.
        Ok(unsafe { self.derived(layout) })
    }
}
