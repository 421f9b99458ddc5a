//! Views of a rank known at compile time.

use core::{
    fmt,
    ops::{Index, IndexMut},
};

use stridewise_layout::Layout;

use crate::{AccessError, ElementRef, Result, error::out_of_range, origin::Origin};

/// A view whose extents and strides can live in registers. Use it as [`Accessor`] or
/// [`AccessorMut`].
// Invariant: `first` with the layout `shape:strides+0` keeps a view's invariants.
pub struct AccessorOf<R, const RANK: usize> {
    first: Origin<R>,
    shape: [usize; RANK],
    strides: [isize; RANK],
}

/// A shared view of fixed rank. In loops over its own [`shape`](AccessorOf::shape) the bounds
/// checks compile away.
///
/// ```
/// use stridewise_access::View;
///
/// let a = View::row_major(&[1, 2, 3, 4, 5, 6], [2, 3])?.accessor::<2>()?;
/// let [rows, _] = a.shape();
/// assert_eq!((0..rows).map(|i| a[[i, 2]]).sum::<i32>(), 9);
/// # Ok::<(), stridewise_access::AccessError>(())
/// ```
pub type Accessor<'a, T, const RANK: usize> = AccessorOf<&'a T, RANK>;

/// A mutable view of fixed rank.
pub type AccessorMut<'a, T, const RANK: usize> = AccessorOf<&'a mut T, RANK>;

impl<R: ElementRef, const RANK: usize> AccessorOf<R, RANK> {
    /// # Safety
    /// `first` is the first element of a view with this layout, whose elements may be borrowed
    /// as `R`.
    #[inline]
    pub(crate) unsafe fn new(first: Origin<R>, layout: &Layout) -> Result<Self> {
        match (layout.shape().try_into(), layout.strides().try_into()) {
            (Ok(shape), Ok(strides)) => Ok(AccessorOf { first, shape, strides }),
            _ => Err(AccessError::WrongRank { expected: RANK, found: layout.rank() }),
        }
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

/// Rebuilds the arrays on the cold path. Passed as they are, the hot loop would store them.
#[inline(always)]
#[track_caller]
fn outside<const RANK: usize>(coords: [usize; RANK], shape: [usize; RANK]) -> ! {
    out_of_range(coords.map(|index| index as u64), shape.map(|extent| extent as u64))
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
