//! Reaching the elements of a view: one at a time, as a slice, or by an iterator.

use core::ops::{Index, IndexMut};

use stridewise_layout::{Axis, plumbing::check_coords};

use crate::{
    AccessError, Accessor, AccessorMut, AccessorOf, ElementRef, Result, Tensor, View, ViewMut,
    ViewOf,
    bounds::offset_or_panic,
    iter::{Chunks, Elements, Indexed, Iter, Lanes, Runs},
};

/// Who may hold which borrow for how long is left to the public methods below.
impl<R: ElementRef> ViewOf<R> {
    /// # Safety
    /// The elements may be borrowed as `Q`.
    #[inline]
    unsafe fn borrow_at<Q: ElementRef<Element = R::Element>>(&self, coords: &[usize]) -> Option<Q> {
        check_coords(self.shape(), coords).ok()?;
        // SAFETY: checked coordinates give an element's offset (V1).
        Some(unsafe { self.origin.cast::<Q>().element(self.layout.wrapping_offset_of(coords)) })
    }

    /// # Safety
    /// The elements may be borrowed as `Q`.
    #[inline]
    unsafe fn borrow_slice<Q: ElementRef<Element = R::Element>>(&self) -> Option<Q::Slice> {
        // SAFETY: a row-major layout reaches every offset from its first to its last.
        self.layout.is_row_major().then(|| unsafe { self.first::<Q>().slice(0, self.len()) })
    }
}

/// The reading methods, written once. What a shared view hands out outlives the view itself.
macro_rules! reading {
    ($life:lifetime) => {
        /// The element at `coords`, or `None` if they are out of range or of the wrong rank.
        #[inline]
        pub fn get(&self, coords: impl AsRef<[usize]>) -> Option<&$life T> {
            // SAFETY: nothing writes the elements for this lifetime.
            unsafe { self.borrow_at(coords.as_ref()) }
        }

        /// The element at `coords`, without a check.
        ///
        /// # Safety
        /// There is one coordinate for each axis, below its extent.
        #[inline]
        pub unsafe fn get_unchecked(&self, coords: impl AsRef<[usize]>) -> &$life T {
            // SAFETY: the caller's duty makes this an element's offset.
            unsafe { self.origin.cast::<&T>().element(self.layout.wrapping_offset_of(coords)) }
        }

        /// The elements in logical order, if the view is row-major.
        #[inline]
        pub fn as_slice(&self) -> Option<&$life [T]> {
            // SAFETY: nothing writes the elements for this lifetime.
            unsafe { self.borrow_slice::<&T>() }
        }

        /// The view with its rank fixed, for fast indexing.
        #[inline]
        pub fn accessor<const RANK: usize>(&self) -> Result<Accessor<$life, T, RANK>> {
            // SAFETY: nothing writes the elements for this lifetime.
            unsafe { AccessorOf::of(self.first(), &self.layout) }
        }

        /// The elements, in logical order.
        #[inline(always)]
        pub fn iter(&self) -> Iter<Elements<&$life T>> {
            // SAFETY: nothing writes the elements for this lifetime.
            unsafe { Elements::of(self.origin.cast(), &self.layout) }
        }

        /// The elements with their coordinates.
        pub fn indexed(&self) -> Iter<Indexed<&$life T>, 2> {
            // SAFETY: nothing writes the elements for this lifetime.
            unsafe { Indexed::of(self.origin.cast(), &self.layout) }
        }

        /// The elements in logical order, as slices of one length that are as long as the strides
        /// allow. If the last axis is not contiguous, each holds one element.
        #[inline(always)]
        pub fn runs(&self) -> Iter<Runs<&$life T>> {
            // SAFETY: nothing writes the elements for this lifetime.
            unsafe { Runs::of(self.origin.cast(), &self.layout) }
        }

        /// The lanes along `axis`, row-major over the other axes.
        pub fn lanes(&self, axis: impl Axis) -> Result<Iter<Lanes<&$life T>>> {
            // SAFETY: nothing writes the elements for this lifetime.
            unsafe { Lanes::of(self.origin.cast(), &self.layout, axis) }
        }

        /// Disjoint boxes of `shape`, row-major. Those at the far edges may be smaller.
        pub fn chunks(&self, shape: impl AsRef<[usize]>) -> Result<Iter<Chunks<&$life T>>> {
            // SAFETY: nothing writes the elements for this lifetime.
            unsafe { Chunks::of(self.origin.cast(), &self.layout, shape.as_ref()) }
        }
    };
}

impl<'a, T> View<'a, T> {
    reading!('a);
}

impl<'a, T> ViewMut<'a, T> {
    reading!('_);

    /// The element at `coords`, or `None` if they are out of range or of the wrong rank.
    #[inline]
    pub fn get_mut(&mut self, coords: impl AsRef<[usize]>) -> Option<&mut T> {
        // SAFETY: `self` is borrowed mutably for as long.
        unsafe { self.borrow_at(coords.as_ref()) }
    }

    /// The element at `coords`, without a check.
    ///
    /// # Safety
    /// There is one coordinate for each axis, below its extent.
    #[inline]
    pub unsafe fn get_unchecked_mut(&mut self, coords: impl AsRef<[usize]>) -> &mut T {
        // SAFETY: the caller's duty makes this an element's offset.
        unsafe { self.origin.element(self.layout.wrapping_offset_of(coords)) }
    }

    /// The elements in logical order, if the view is row-major.
    #[inline]
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: `self` is borrowed mutably for as long.
        unsafe { self.borrow_slice::<&mut T>() }
    }

    /// [`as_mut_slice`](Self::as_mut_slice) for the view's whole lifetime.
    #[inline]
    pub fn into_slice(self) -> Option<&'a mut [T]> {
        // SAFETY: `self` is consumed.
        unsafe { self.borrow_slice::<&mut T>() }
    }

    /// The view with its rank fixed, for fast indexing.
    #[inline]
    pub fn accessor_mut<const RANK: usize>(&mut self) -> Result<AccessorMut<'_, T, RANK>> {
        // SAFETY: `self` is borrowed mutably for as long.
        unsafe { AccessorOf::of(self.first(), &self.layout) }
    }

    /// The mutable form of [`iter`](Self::iter).
    #[inline(always)]
    pub fn iter_mut(&mut self) -> Iter<Elements<&mut T>> {
        // SAFETY: `self` is borrowed mutably for as long.
        unsafe { Elements::of(self.origin.cast(), &self.layout) }
    }

    /// The mutable form of [`indexed`](Self::indexed).
    pub fn indexed_mut(&mut self) -> Iter<Indexed<&mut T>, 2> {
        // SAFETY: `self` is borrowed mutably for as long.
        unsafe { Indexed::of(self.origin.cast(), &self.layout) }
    }

    /// The mutable form of [`runs`](Self::runs).
    #[inline(always)]
    pub fn runs_mut(&mut self) -> Iter<Runs<&mut T>> {
        // SAFETY: `self` is borrowed mutably for as long.
        unsafe { Runs::of(self.origin.cast(), &self.layout) }
    }

    /// The mutable form of [`lanes`](Self::lanes).
    pub fn lanes_mut(&mut self, axis: impl Axis) -> Result<Iter<Lanes<&mut T>>> {
        // SAFETY: `self` is borrowed mutably for as long.
        unsafe { Lanes::of(self.origin.cast(), &self.layout, axis) }
    }

    /// The mutable form of [`chunks`](Self::chunks).
    pub fn chunks_mut(&mut self, shape: impl AsRef<[usize]>) -> Result<Iter<Chunks<&mut T>>> {
        // SAFETY: `self` is borrowed mutably for as long.
        unsafe { Chunks::of(self.origin.cast(), &self.layout, shape.as_ref()) }
    }
}

/// A tensor's slices and element iterators are those of its `Vec`. These are its view's.
impl<T> Tensor<T> {
    /// The element at `coords`, or `None` if they are out of range or of the wrong rank.
    #[inline]
    pub fn get(&self, coords: impl AsRef<[usize]>) -> Option<&T> {
        self.view().get(coords)
    }

    /// The tensor with its rank fixed, for fast indexing.
    #[inline]
    pub fn accessor<const RANK: usize>(&self) -> Result<Accessor<'_, T, RANK>> {
        self.view().try_into()
    }

    /// The mutable form of [`accessor`](Self::accessor).
    #[inline]
    pub fn accessor_mut<const RANK: usize>(&mut self) -> Result<AccessorMut<'_, T, RANK>> {
        self.view_mut().try_into()
    }

    /// The lanes along `axis`, row-major over the other axes.
    pub fn lanes(&self, axis: impl Axis) -> Result<Iter<Lanes<&T>>> {
        self.view().lanes(axis)
    }

    /// The mutable form of [`lanes`](Self::lanes).
    pub fn lanes_mut(&mut self, axis: impl Axis) -> Result<Iter<Lanes<&mut T>>> {
        let ViewOf { origin, layout } = self.view_mut();
        // SAFETY: these are the parts of a view, which is consumed.
        unsafe { Lanes::of(origin, &layout, axis) }
    }

    /// Disjoint boxes of `shape`, row-major. Those at the far edges may be smaller.
    pub fn chunks(&self, shape: impl AsRef<[usize]>) -> Result<Iter<Chunks<&T>>> {
        self.view().chunks(shape)
    }

    /// The mutable form of [`chunks`](Self::chunks).
    pub fn chunks_mut(&mut self, shape: impl AsRef<[usize]>) -> Result<Iter<Chunks<&mut T>>> {
        let ViewOf { origin, layout } = self.view_mut();
        // SAFETY: these are the parts of a view, which is consumed.
        unsafe { Chunks::of(origin, &layout, shape.as_ref()) }
    }
}

/// The view with its rank fixed, for its whole lifetime.
impl<R: ElementRef, const RANK: usize> TryFrom<ViewOf<R>> for AccessorOf<R, RANK> {
    type Error = AccessError;

    #[inline(always)]
    fn try_from(view: ViewOf<R>) -> Result<Self> {
        // SAFETY: the view is consumed.
        unsafe { AccessorOf::of(view.first(), &view.layout) }
    }
}

impl<R: ElementRef, const RANK: usize> Index<[usize; RANK]> for ViewOf<R> {
    type Output = R::Element;

    #[inline(always)]
    #[track_caller]
    fn index(&self, coords: [usize; RANK]) -> &R::Element {
        // SAFETY: checked coordinates give an element's offset, and `self` is borrowed for as long.
        unsafe { self.origin.cast::<&R::Element>().element(offset_or_panic(&self.layout, coords)) }
    }
}

impl<T, const RANK: usize> IndexMut<[usize; RANK]> for ViewMut<'_, T> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, coords: [usize; RANK]) -> &mut T {
        // SAFETY: as for `index`, with a mutable borrow.
        unsafe { self.origin.element(offset_or_panic(&self.layout, coords)) }
    }
}

impl<R: ElementRef> IntoIterator for ViewOf<R> {
    type Item = R;
    type IntoIter = Iter<Elements<R>>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        // SAFETY: `self` is consumed.
        unsafe { Elements::of(self.origin, &self.layout) }
    }
}

impl<'s, R: ElementRef> IntoIterator for &'s ViewOf<R> {
    type Item = &'s R::Element;
    type IntoIter = Iter<Elements<&'s R::Element>>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.view().into_iter()
    }
}

impl<'s, T> IntoIterator for &'s mut ViewMut<'_, T> {
    type Item = &'s mut T;
    type IntoIter = Iter<Elements<&'s mut T>>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
