//! Strided slices.

mod iter;
mod reorder;
mod stable;
mod unstable;

use core::{
    ops::{Index, IndexMut},
    ptr::NonNull,
};

pub use iter::LaneIter;
use stridewise_layout::{Layout, LayoutError, plumbing::element_count};

use crate::{
    AccessError, ElementRef, Result, ViewMut, ViewOf, bounds::out_of_range, origin::Origin,
};

/// Evenly spaced elements. Use it as [`Lane`] or [`LaneMut`].
// Invariant: `first` with the layout `(len):(stride)+0` keeps a view's invariants, and the
// stride is 1 where there are fewer than two elements.
pub struct LaneOf<R> {
    pub(crate) first: Origin<R>,
    pub(crate) stride: isize,
    pub(crate) len: usize,
}

/// A shared strided slice. Its stride may be positive, negative or 0.
///
/// ```
/// use stridewise_access::Lane;
///
/// let lane = Lane::new(&[0, 1, 2, 3, 4, 5], 5, 3, -2)?;
/// assert!(lane.iter().eq(&[5, 3, 1]));
/// assert_eq!(lane.flip()[0], 1);
/// # Ok::<(), stridewise_access::AccessError>(())
/// ```
pub type Lane<'a, T> = LaneOf<&'a T>;

/// A mutable strided slice. Its stride may be positive or negative.
pub type LaneMut<'a, T> = LaneOf<&'a mut T>;

impl<R: ElementRef> LaneOf<R> {
    /// # Safety
    /// `first` with the layout `(len):(stride)+0` keeps a view's invariants.
    #[inline(always)]
    pub(crate) unsafe fn from_parts(first: Origin<R>, stride: isize, len: usize) -> Self {
        LaneOf { first, stride: if len < 2 { 1 } else { stride }, len }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no element.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The distance between neighbours, in elements: 1 if there are fewer than two.
    #[inline(always)]
    pub fn stride(&self) -> isize {
        self.stride
    }

    /// A shared lane of the same elements.
    #[inline(always)]
    pub fn lane(&self) -> Lane<'_, R::Element> {
        LaneOf { first: self.first.cast(), stride: self.stride, len: self.len }
    }

    /// The same elements, last first.
    #[inline]
    #[must_use]
    pub fn flip(self) -> Self {
        // SAFETY: stepping back from the last element visits the same ones.
        unsafe { self.part(self.len.saturating_sub(1), self.len, -self.stride) }
    }

    /// Cuts the lane into `..mid` and `mid..`.
    #[inline]
    pub fn split_at(self, mid: usize) -> Result<(Self, Self)> {
        let Some(rest) = self.len.checked_sub(mid) else {
            let (end, extent) = (mid as u128, self.len);
            return Err(LayoutError::RangeOutOfBounds { start: 0, end, axis: 0, extent }.into());
        };
        // SAFETY: the two parts are disjoint and inside the lane, which is consumed.
        Ok(unsafe { (self.part(0, mid, self.stride), self.part(mid, rest, self.stride)) })
    }

    /// # Safety
    /// The part's elements are this lane's, and may be borrowed as `R`.
    #[inline(always)]
    unsafe fn part(&self, start: usize, len: usize, stride: isize) -> Self {
        let offset = if len == 0 { 0 } else { self.stride * start as isize };
        // SAFETY: the caller's duty.
        unsafe { Self::from_parts(self.first.shifted(offset), stride, len) }
    }

    /// # Safety
    /// `index` is below the length, and that element may be borrowed as `Q`.
    #[inline(always)]
    pub(crate) unsafe fn borrow_at<Q: ElementRef<Element = R::Element>>(&self, index: usize) -> Q {
        // SAFETY: the caller's duty. By V3 the product cannot overflow.
        unsafe { self.first.cast::<Q>().element(self.stride * index as isize) }
    }
}

impl<'a, T> Lane<'a, T> {
    /// The `len` elements of `buffer` at `first`, `first + stride` and so on.
    // It builds no layout, whose errors allocate, so that code without a heap can call it.
    #[inline]
    pub fn new(buffer: &'a [T], first: usize, len: usize, stride: isize) -> Result<Self> {
        let whole = Lane::from(buffer);
        if element_count(&[len])? > 0 {
            let first = first as i128;
            let last = first + (len - 1) as i128 * stride as i128;
            let ends = [first.min(last), first.max(last)];
            let [low, high] = ends.map(|end| end.clamp(isize::MIN as _, isize::MAX as _) as isize);
            if low < 0 || high as usize >= whole.len {
                return Err(AccessError::OutOfBounds { low, high, len: buffer.len() });
            }
        }
        // SAFETY: the lane is empty, or both its ends are elements of the buffer.
        Ok(unsafe { whole.part(first, len, stride) })
    }

    /// The element at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&'a T> {
        // SAFETY: in range, and nothing writes the elements for `'a`.
        (index < self.len).then(|| unsafe { self.borrow_at(index) })
    }

    /// The elements as a slice, if the stride is 1.
    #[inline]
    pub fn as_slice(&self) -> Option<&'a [T]> {
        // SAFETY: with stride 1 the slice holds just the lane's elements.
        (self.stride == 1).then(|| unsafe { self.first.slice(0, self.len) })
    }
}

impl<'a, T> LaneMut<'a, T> {
    /// The `len` elements of `buffer` at `first`, `first + stride` and so on.
    pub fn new(buffer: &'a mut [T], first: usize, len: usize, stride: isize) -> Result<Self> {
        // No buffer reaches that far, so the bounds check will refuse it.
        let first = isize::try_from(first).unwrap_or(isize::MAX);
        ViewMut::new(buffer, Layout::new([len], [stride], first)?)?.into_lane()
    }

    /// Lends the lane out, so that it can be used again afterwards.
    #[inline(always)]
    pub fn lane_mut(&mut self) -> LaneMut<'_, T> {
        LaneOf { first: self.first.cast(), stride: self.stride, len: self.len }
    }

    /// The element at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        self.lane().get(index)
    }

    /// The element at `index`, if there is one.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        // SAFETY: in range, and `self` is borrowed mutably for as long.
        (index < self.len).then(|| unsafe { self.borrow_at(index) })
    }

    /// The elements as a slice, if the stride is 1.
    #[inline]
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: with stride 1 the slice holds just the lane's elements.
        (self.stride == 1).then(|| unsafe { self.first.slice(0, self.len) })
    }
}

impl<R: ElementRef> ViewOf<R> {
    /// The view as a lane. It must have rank 1.
    #[inline]
    pub fn into_lane(self) -> Result<LaneOf<R>> {
        match *self.strides() {
            // SAFETY: the same elements, counted from the first; `self` is consumed.
            [stride] => Ok(unsafe { LaneOf::from_parts(self.first(), stride, self.len()) }),
            _ => Err(AccessError::WrongRank { expected: 1, found: self.rank() }),
        }
    }
}

impl<R: ElementRef> From<LaneOf<R>> for ViewOf<R> {
    #[inline]
    fn from(lane: LaneOf<R>) -> Self {
        let layout = Layout::new([lane.len], [lane.stride], 0).expect("a lane's span fits isize");
        ViewOf { origin: lane.first, layout }
    }
}

/// Only a slice of zero-sized elements can be longer than `isize::MAX`; the lane stops there.
///
/// # Safety
/// The slice's elements may be borrowed as `R`.
unsafe fn lane_of_slice<R: ElementRef>(slice: NonNull<[R::Element]>) -> LaneOf<R> {
    LaneOf { first: Origin::new(slice.cast()), stride: 1, len: slice.len().min(isize::MAX as _) }
}

impl<'a, T> From<&'a [T]> for Lane<'a, T> {
    #[inline]
    fn from(slice: &'a [T]) -> Self {
        // SAFETY: the lane takes over the slice's borrow.
        unsafe { lane_of_slice(slice.into()) }
    }
}

impl<'a, T> From<&'a mut [T]> for LaneMut<'a, T> {
    #[inline]
    fn from(slice: &'a mut [T]) -> Self {
        // SAFETY: the lane takes over the slice's borrow.
        unsafe { lane_of_slice(slice.into()) }
    }
}

impl<T> Clone for Lane<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Lane<'_, T> {}

impl<R: ElementRef> Index<usize> for LaneOf<R> {
    type Output = R::Element;

    #[inline]
    #[track_caller]
    fn index(&self, index: usize) -> &R::Element {
        let Some(element) = self.lane().get(index) else { out_of_range(index, self.len) };
        element
    }
}

impl<T> IndexMut<usize> for LaneMut<'_, T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let len = self.len;
        let Some(element) = self.get_mut(index) else { out_of_range(index, len) };
        element
    }
}
