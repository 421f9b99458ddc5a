//! The layout algebra on views.
//!
//! Each operation reaches a subset of the view's elements, which keeps V1 and V3. All but
//! `broadcast_to` and `windows` reach each at most once, which keeps V2.

use alloc::vec::Vec;
use core::ops::{Range, RangeBounds};

use stridewise_layout::{Axis, Extent, Layout};

use crate::{ElementRef, Result, View, ViewMut, ViewOf};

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

/// The operations, written once. A shared view is borrowed and a mutable one consumed.
macro_rules! algebra {
    ($receiver:ty) => {
        /// Reorders the axes. See [`Layout::permute`].
        #[inline(always)]
        pub fn permute(
            self: $receiver,
            order: impl IntoIterator<Item = impl Axis>,
        ) -> Result<Self> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.permute(order)?) })
        }

        /// Reverses the order of the axes.
        #[inline]
        #[must_use]
        pub fn transpose(self: $receiver) -> Self {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            unsafe { self.derived(self.layout.transpose()) }
        }

        /// Exchanges two axes.
        pub fn swap_axes(self: $receiver, first: impl Axis, second: impl Axis) -> Result<Self> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.swap_axes(first, second)?) })
        }

        /// Keeps `range` of an axis. See [`Layout::slice`].
        #[inline]
        pub fn slice(
            self: $receiver,
            axis: impl Axis,
            range: impl RangeBounds<usize>,
        ) -> Result<Self> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.slice(axis, range)?) })
        }

        /// Keeps every `step`th index of `range`. See [`Layout::slice_step`].
        pub fn slice_step(
            self: $receiver,
            axis: impl Axis,
            range: impl RangeBounds<usize>,
            step: isize,
        ) -> Result<Self> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.slice_step(axis, range, step)?) })
        }

        /// Keeps one range of each axis.
        pub fn slice_box(self: $receiver, ranges: impl AsRef<[Range<usize>]>) -> Result<Self> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.slice_box(ranges)?) })
        }

        /// Reverses an axis.
        pub fn flip(self: $receiver, axis: impl Axis) -> Result<Self> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.flip(axis)?) })
        }

        /// Holds an axis at `index` and drops it.
        pub fn select(self: $receiver, axis: impl Axis, index: usize) -> Result<Self> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.select(axis, index)?) })
        }

        /// Adds an axis of extent 1, which becomes axis `axis` of the result.
        pub fn insert_axis(self: $receiver, axis: impl Axis) -> Result<Self> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.insert_axis(axis)?) })
        }

        /// Drops an axis of extent 1.
        pub fn remove_axis(self: $receiver, axis: impl Axis) -> Result<Self> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.remove_axis(axis)?) })
        }

        /// Replaces two axes by their diagonal. See [`Layout::diagonal`].
        pub fn diagonal(
            self: $receiver,
            first: impl Axis,
            second: impl Axis,
            shift: isize,
        ) -> Result<Self> {
            // SAFETY: it keeps some of the indices, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.diagonal(first, second, shift)?) })
        }

        /// Changes the shape without a copy. See [`Layout::reshape`].
        pub fn reshape(
            self: $receiver,
            shape: impl IntoIterator<Item = impl Extent>,
        ) -> Result<Self> {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            Ok(unsafe { self.derived(self.layout.reshape(shape)?) })
        }

        /// Merges axes as far as the strides allow. See [`Layout::coalesce`].
        #[must_use]
        pub fn coalesce(self: $receiver) -> Self {
            // SAFETY: it renames the indices one to one, and a mutable view is consumed.
            unsafe { self.derived(self.layout.coalesce()) }
        }

        /// Cuts an axis into `..mid` and `mid..`.
        pub fn split_at(self: $receiver, axis: impl Axis, mid: usize) -> Result<(Self, Self)> {
            let (first, second) = self.layout.split_at(axis, mid)?;
            // SAFETY: the halves partition the indices, and a mutable view is consumed.
            Ok(unsafe { (self.derived(first), self.derived(second)) })
        }

        /// Cuts an axis into consecutive pieces, whose `sizes` add up to its extent.
        pub fn split(
            self: $receiver,
            axis: impl Axis,
            sizes: impl AsRef<[usize]>,
        ) -> Result<Vec<Self>> {
            let pieces = self.layout.split(axis, sizes)?.into_iter();
            // SAFETY: the pieces partition the indices, and a mutable view is consumed.
            Ok(pieces.map(|piece| unsafe { self.derived(piece) }).collect())
        }
    };
}

impl<T> View<'_, T> {
    algebra!(&Self);

    /// Repeats the view to fill `shape`. See [`Layout::broadcast_to`].
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        // SAFETY: it only repeats elements, which a shared view may.
        Ok(unsafe { self.derived(self.layout.broadcast_to(shape)?) })
    }

    /// Slides a window along an axis. See [`Layout::windows`].
    pub fn windows(&self, axis: impl Axis, size: usize, step: usize) -> Result<Self> {
        // SAFETY: it only repeats elements, which a shared view may.
        Ok(unsafe { self.derived(self.layout.windows(axis, size, step)?) })
    }
}

impl<T> ViewMut<'_, T> {
    algebra!(Self);
}
