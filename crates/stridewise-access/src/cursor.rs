//! Random-access positions in a lane.

use core::{
    cmp::Ordering,
    fmt,
    ops::{Add, AddAssign, Deref, DerefMut, Index, IndexMut, Sub, SubAssign},
};

use crate::{AccessError, ElementRef, LaneOf, Result, bounds::out_of_range, origin::Origin};

mod sealed {
    pub trait Arithmetic: Copy + Ord + core::fmt::Debug {
        fn narrow(wide: isize) -> Self;
        fn widen(self) -> isize;
        fn plus(self, other: Self) -> Option<Self>;
        fn minus(self, other: Self) -> Option<Self>;
        fn times(self, other: Self) -> Self;
        fn indexes(self, len: Self) -> bool;
    }
}

/// The integer in which a cursor computes: `isize` or `i32`.
pub trait CursorIndex: sealed::Arithmetic {}

macro_rules! cursor_index {
    ($($signed:ty),*) => {$(
        impl CursorIndex for $signed {}

        impl sealed::Arithmetic for $signed {
            #[inline(always)]
            fn narrow(wide: isize) -> Self {
                wide as Self
            }
            #[inline(always)]
            fn widen(self) -> isize {
                self as isize
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Option<Self> {
                self.checked_add(other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Option<Self> {
                self.checked_sub(other)
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
            #[inline(always)]
            fn indexes(self, len: Self) -> bool {
                0 <= self && self < len
            }
        }
    )*};
}

cursor_index!(isize, i32);

/// A position in a lane that can move anywhere. Use it as [`Cursor`] or [`CursorMut`].
///
/// It holds a base, a stride, a length and a position, never a moving pointer. So distance and
/// order are right for negative and zero strides, and it may stand outside the lane.
///
/// # Panics
/// On dereferencing or indexing outside the lane, and if the position overflows `I`.
// Invariant: `first`, `stride` and `len` are a lane's, whose offsets all fit `I`.
pub struct CursorOf<R, I = isize> {
    first: Origin<R>,
    stride: I,
    len: I,
    position: I,
}

/// A reading cursor, from [`Lane::cursor`](LaneOf::cursor) or [`cursor32`](LaneOf::cursor32).
///
/// ```
/// use stridewise_access::Lane;
///
/// let start = Lane::new(&[0, 10, 20, 30, 40], 4, 3, -2)?.cursor();
/// let mut cursor = start + 2;
/// assert_eq!((*cursor, cursor[-1]), (0, 20));
/// cursor -= 1;
/// assert!(start < cursor && cursor < cursor.end());
/// assert_eq!(cursor - start, 1);
/// # Ok::<(), stridewise_access::AccessError>(())
/// ```
pub type Cursor<'a, T, I = isize> = CursorOf<&'a T, I>;

/// A writing cursor. It is not `Clone`, so `+` and `-` consume it.
pub type CursorMut<'a, T, I = isize> = CursorOf<&'a mut T, I>;

impl<R: ElementRef> LaneOf<R> {
    /// A cursor at the first element.
    #[inline]
    pub fn cursor(self) -> CursorOf<R> {
        // SAFETY: by V3 any lane's length and offsets fit `isize`.
        unsafe { CursorOf::new(self) }
    }

    /// A cursor that computes in 32 bits, which is cheaper on a GPU. The length and every offset
    /// must fit `i32`.
    #[inline]
    pub fn cursor32(self) -> Result<CursorOf<R, i32>> {
        let (len, stride) = (self.len, self.stride);
        let reach = stride * len.saturating_sub(1) as isize;
        if i32::try_from(len).is_err() || i32::try_from(reach).is_err() {
            return Err(AccessError::IndexTooNarrow { len, stride });
        }
        // SAFETY: the length and the furthest offset were just found to fit.
        Ok(unsafe { CursorOf::new(self) })
    }
}

impl<R: ElementRef, I: CursorIndex> CursorOf<R, I> {
    /// # Safety
    /// The lane's length and offsets fit `I`.
    #[inline(always)]
    unsafe fn new(lane: LaneOf<R>) -> Self {
        let (stride, len) = (I::narrow(lane.stride), I::narrow(lane.len as isize));
        CursorOf { first: lane.first, stride, len, position: I::narrow(0) }
    }

    /// The distance from the lane's first element.
    #[inline(always)]
    pub fn position(&self) -> I {
        self.position
    }

    /// The cursor just past the lane's last element.
    #[inline(always)]
    #[must_use]
    pub fn end(self) -> Self {
        CursorOf { position: self.len, ..self }
    }

    /// Moves one element on.
    #[inline(always)]
    #[track_caller]
    pub fn step(&mut self) {
        *self += I::narrow(1);
    }

    /// Moves one element back.
    #[inline(always)]
    #[track_caller]
    pub fn step_back(&mut self) {
        *self -= I::narrow(1);
    }

    /// The element `offset` positions away, if there is one.
    #[inline(always)]
    pub fn get(&self, offset: I) -> Option<&R::Element> {
        // SAFETY: `self` is borrowed for as long.
        unsafe { self.borrow_at(offset) }
    }

    /// How many steps lead from `origin` to `self`; `None` for a cursor of another lane, or if the
    /// number does not fit `I`.
    #[inline(always)]
    pub fn distance_from(&self, origin: &Self) -> Option<I> {
        self.position.minus(origin.position).filter(|_| self.shares_lane_with(origin))
    }

    #[inline(always)]
    fn shares_lane_with(&self, other: &Self) -> bool {
        self.first.pointer() == other.first.pointer()
            && (self.stride, self.len) == (other.stride, other.len)
    }

    /// # Safety
    /// The elements may be borrowed as `Q`.
    #[inline(always)]
    unsafe fn borrow_at<Q: ElementRef<Element = R::Element>>(&self, offset: I) -> Option<Q> {
        let index = self.position.plus(offset).filter(|index| index.indexes(self.len))?;
        // SAFETY: the index is inside the lane, so its offset fits `I` and is an element's.
        Some(unsafe { self.first.cast::<Q>().element(index.times(self.stride).widen()) })
    }
}

impl<T, I: CursorIndex> CursorMut<'_, T, I> {
    /// The element `offset` positions away, if there is one.
    #[inline(always)]
    pub fn get_mut(&mut self, offset: I) -> Option<&mut T> {
        // SAFETY: `self` is borrowed mutably for as long.
        unsafe { self.borrow_at(offset) }
    }
}

fn exact_sum<I: CursorIndex>(position: I, offset: I) -> i128 {
    position.widen() as i128 + offset.widen() as i128
}

#[cold]
#[inline(never)]
#[track_caller]
fn overflow<I: CursorIndex>(position: I, sign: char, amount: I) -> ! {
    panic!("cursor position {position:?} {sign} {amount:?} overflows")
}

impl<R: ElementRef, I: CursorIndex> Index<I> for CursorOf<R, I> {
    type Output = R::Element;

    #[inline(always)]
    #[track_caller]
    fn index(&self, offset: I) -> &R::Element {
        let Some(element) = self.get(offset) else {
            out_of_range(exact_sum(self.position, offset), self.len)
        };
        element
    }
}

impl<T, I: CursorIndex> IndexMut<I> for CursorMut<'_, T, I> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, offset: I) -> &mut T {
        let (position, len) = (self.position, self.len);
        let Some(element) = self.get_mut(offset) else {
            out_of_range(exact_sum(position, offset), len)
        };
        element
    }
}

impl<R: ElementRef, I: CursorIndex> Deref for CursorOf<R, I> {
    type Target = R::Element;

    #[inline(always)]
    #[track_caller]
    fn deref(&self) -> &R::Element {
        &self[I::narrow(0)]
    }
}

impl<T, I: CursorIndex> DerefMut for CursorMut<'_, T, I> {
    #[inline(always)]
    #[track_caller]
    fn deref_mut(&mut self) -> &mut T {
        &mut self[I::narrow(0)]
    }
}

impl<R, I: CursorIndex> AddAssign<I> for CursorOf<R, I> {
    #[inline(always)]
    #[track_caller]
    fn add_assign(&mut self, count: I) {
        let Some(moved) = self.position.plus(count) else { overflow(self.position, '+', count) };
        self.position = moved;
    }
}

impl<R, I: CursorIndex> SubAssign<I> for CursorOf<R, I> {
    #[inline(always)]
    #[track_caller]
    fn sub_assign(&mut self, count: I) {
        let Some(moved) = self.position.minus(count) else { overflow(self.position, '-', count) };
        self.position = moved;
    }
}

impl<R, I: CursorIndex> Add<I> for CursorOf<R, I> {
    type Output = Self;

    #[inline(always)]
    #[track_caller]
    fn add(mut self, count: I) -> Self {
        self += count;
        self
    }
}

impl<R, I: CursorIndex> Sub<I> for CursorOf<R, I> {
    type Output = Self;

    #[inline(always)]
    #[track_caller]
    fn sub(mut self, count: I) -> Self {
        self -= count;
        self
    }
}

/// The distance. It panics where [`distance_from`](CursorOf::distance_from) gives `None`.
impl<T, I: CursorIndex> Sub for Cursor<'_, T, I> {
    type Output = I;

    #[inline(always)]
    #[track_caller]
    fn sub(self, origin: Self) -> I {
        self.distance_from(&origin).expect("the cursors are of different lanes, or too far apart")
    }
}

impl<R: ElementRef, I: CursorIndex> PartialEq for CursorOf<R, I> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.position == other.position && self.shares_lane_with(other)
    }
}

impl<R: ElementRef, I: CursorIndex> Eq for CursorOf<R, I> {}

/// By position. Cursors of different lanes are unordered.
impl<R: ElementRef, I: CursorIndex> PartialOrd for CursorOf<R, I> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.shares_lane_with(other).then(|| self.position.cmp(&other.position))
    }
}

impl<T, I: Copy> Clone for Cursor<'_, T, I> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, I: Copy> Copy for Cursor<'_, T, I> {}

impl<R, I: fmt::Debug> fmt::Debug for CursorOf<R, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { position, len, stride, .. } = self;
        write!(f, "Cursor({position:?} of {len:?}, stride {stride:?})")
    }
}
