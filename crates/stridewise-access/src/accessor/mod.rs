//! Views of a rank known at compile time.

mod algebra;
mod iter;

use core::{
    fmt,
    ops::{Index, IndexMut},
    ptr::NonNull,
};

use stridewise_layout::{Layout, MAX_RANK};

use crate::{AccessError, ElementRef, Result, bounds::outside, origin::Origin};

/// A view whose extents and strides can live in registers. Use it as [`Accessor`] or
/// [`AccessorMut`].
// Invariant: `first` with the layout `shape:strides+0` keeps a view's invariants.
pub struct AccessorOf<R, const RANK: usize> {
    pub(crate) first: Origin<R>,
    pub(crate) shape: [usize; RANK],
    pub(crate) strides: [isize; RANK],
}

/// A shared view of fixed rank. It is `Copy`, and neither it nor its iterators use the heap. In
/// loops over its own [`shape`](AccessorOf::shape) the bounds checks compile away.
///
/// Kernels take it as they take a view, and [`View::from`](crate::View::from) makes it one.
///
/// ```
/// use stridewise_access::View;
///
/// let a = View::row_major(&[1, 2, 3, 4, 5, 6], [2, 3])?.accessor::<2>()?;
/// let [rows, _] = a.shape();
/// assert_eq!((0..rows).map(|i| a[[i, 2]]).sum::<i32>(), 9);
/// assert!(a.flip(1)?.select(0, 1)?.iter().eq(&[6, 5, 4]));
/// # Ok::<(), stridewise_access::AccessError>(())
/// ```
pub type Accessor<'a, T, const RANK: usize> = AccessorOf<&'a T, RANK>;

/// A mutable view of fixed rank.
///
/// Its layout operations consume it; call [`accessor_mut`](AccessorOf::accessor_mut) first to keep it.
pub type AccessorMut<'a, T, const RANK: usize> = AccessorOf<&'a mut T, RANK>;

impl<'a, T, const RANK: usize> Accessor<'a, T, RANK> {
    /// The elements of `buffer` at `first + Σ coordinate × stride`, which must all lie inside it.
    // It builds no layout, whose errors allocate, so that code without a heap can call it.
    #[inline]
    pub fn new(
        buffer: &'a [T],
        first: usize,
        shape: [usize; RANK],
        strides: [isize; RANK],
    ) -> Result<Self> {
        const { assert!(RANK <= MAX_RANK, "the rank is above the limit") };
        let (mut count, mut low, mut high) = (1_usize, first as i128, first as i128);
        for (axis, (extent, stride)) in shape.into_iter().zip(strides).enumerate() {
            count = count.saturating_mul(extent.max(1));
            if count > isize::MAX as usize {
                return Err(AccessError::ShapeTooLarge { axis, extent });
            }
            // So the extents less one add up to under 2^63, and these sums fit.
            let reach = extent.saturating_sub(1) as i128 * stride as i128;
            (low, high) = (low + reach.min(0), high + reach.max(0));
        }
        let whole = AccessorOf { first: Origin::new(NonNull::from(buffer).cast()), shape, strides };
        if !whole.is_empty() && (low < 0 || high >= buffer.len().min(isize::MAX as _) as i128) {
            let narrow = |end: i128| end.clamp(isize::MIN as _, isize::MAX as _) as isize;
            let (low, high, len) = (narrow(low), narrow(high), buffer.len());
            return Err(AccessError::OutOfBounds { low, high, len });
        }
        // SAFETY: there is no element, or all of them are the buffer's.
        Ok(unsafe { whole.shifted(first as isize) })
    }
}

impl<R: ElementRef, const RANK: usize> AccessorOf<R, RANK> {
    /// # Safety
    /// `first` is the first element of a view with this layout, whose elements may be borrowed
    /// as `R`.
    #[inline(always)]
    pub(crate) unsafe fn of(first: Origin<R>, layout: &Layout) -> Result<Self> {
        match layout.of_rank() {
            Some((shape, strides)) => Ok(AccessorOf { first, shape, strides }),
            None => Err(AccessError::WrongRank { expected: RANK, found: layout.rank() }),
        }
    }

    /// Moves to another first element, unless there is no element.
    ///
    /// # Safety
    /// From there, the shape and strides keep the invariant.
    #[inline(always)]
    unsafe fn shifted(self, offset: isize) -> Self {
        let offset = if self.is_empty() { 0 } else { offset };
        // SAFETY: the offset is 0, or by the caller's duty an element's.
        AccessorOf { first: unsafe { self.first.shifted(offset) }, ..self }
    }

    /// A shared accessor of the same elements.
    #[inline(always)]
    pub fn accessor(&self) -> Accessor<'_, R::Element, RANK> {
        AccessorOf { first: self.first.cast(), shape: self.shape, strides: self.strides }
    }

    /// The stride of each axis, in elements.
    #[inline(always)]
    pub fn strides(&self) -> [isize; RANK] {
        self.strides
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether there is no element.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        (0..RANK).fold(false, |is_empty, axis| is_empty | (self.shape[axis] == 0))
    }

    /// The extent of each axis.
    #[inline(always)]
    pub fn shape(&self) -> [usize; RANK] {
        self.shape
    }

    /// The element at `coords`, if there is one.
    #[inline(always)]
    pub fn get(&self, coords: [usize; RANK]) -> Option<&R::Element> {
        // SAFETY: the coordinates are in range.
        self.contains(coords).then(|| unsafe { self.get_unchecked(coords) })
    }

    /// The element at `coords`, without a check.
    ///
    /// # Safety
    /// Each coordinate is below its extent.
    #[inline(always)]
    pub unsafe fn get_unchecked(&self, coords: [usize; RANK]) -> &R::Element {
        // SAFETY: the caller's duty makes this an element's offset.
        unsafe { self.first.cast::<&R::Element>().element(self.offset_of(coords)) }
    }

    #[inline(always)]
    fn contains(&self, coords: [usize; RANK]) -> bool {
        (0..RANK).all(|axis| coords[axis] < self.shape[axis])
    }

    #[inline(always)]
    fn offset_of(&self, coords: [usize; RANK]) -> isize {
        (0..RANK).map(|axis| coords[axis] as isize * self.strides[axis]).sum()
    }
}

impl<T, const RANK: usize> AccessorMut<'_, T, RANK> {
    /// Lends the accessor out, so that it can be used again afterwards.
    #[inline(always)]
    pub fn accessor_mut(&mut self) -> AccessorMut<'_, T, RANK> {
        AccessorOf { first: self.first.cast(), shape: self.shape, strides: self.strides }
    }

    /// The element at `coords`, if there is one.
    #[inline(always)]
    pub fn get_mut(&mut self, coords: [usize; RANK]) -> Option<&mut T> {
        // SAFETY: the coordinates are in range.
        self.contains(coords).then(|| unsafe { self.get_unchecked_mut(coords) })
    }

    /// The element at `coords`, without a check.
    ///
    /// # Safety
    /// Each coordinate is below its extent.
    #[inline(always)]
    pub unsafe fn get_unchecked_mut(&mut self, coords: [usize; RANK]) -> &mut T {
        // SAFETY: the caller's duty makes this an element's offset.
        unsafe { self.first.element(self.offset_of(coords)) }
    }
}

impl<R: ElementRef, const RANK: usize> Index<[usize; RANK]> for AccessorOf<R, RANK> {
    type Output = R::Element;

    #[inline(always)]
    #[track_caller]
    fn index(&self, coords: [usize; RANK]) -> &R::Element {
        let Some(element) = self.get(coords) else { outside(coords, self.shape) };
        element
    }
}

impl<T, const RANK: usize> IndexMut<[usize; RANK]> for AccessorMut<'_, T, RANK> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, coords: [usize; RANK]) -> &mut T {
        let shape = self.shape;
        let Some(element) = self.get_mut(coords) else { outside(coords, shape) };
        element
    }
}

impl<T, const RANK: usize> Clone for Accessor<'_, T, RANK> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const RANK: usize> Copy for Accessor<'_, T, RANK> {}

impl<R, const RANK: usize> fmt::Debug for AccessorOf<R, RANK> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Accessor");
        fields.field("shape", &self.shape).field("strides", &self.strides).finish()
    }
}
