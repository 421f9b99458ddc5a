//! Axis numbers and sets of them.

use alloc::vec::Vec;
use core::{fmt, ops::Range};

use crate::{LayoutError, MAX_RANK, Result};

pub(crate) mod sealed {
    pub trait Integer: Copy {
        fn widen(self) -> i128;
    }

    impl<I: Integer> Integer for &I {
        #[inline(always)]
        fn widen(self) -> i128 {
            I::widen(*self)
        }
    }

    pub trait AxisList {}
}

/// An axis number: `i32`, `i64`, `isize` or `usize`. Negative numbers count from the end.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis number",
    note = "write an integer, as in `0` or `-1`; for ndarray's `Axis(n)`, write `n`"
)]
pub trait Axis: sealed::Integer + IntoAxes {
    /// The position of this axis among `rank` axes.
    #[inline(always)]
    fn resolve(self, rank: usize) -> Result<usize> {
        let axis = self.widen();
        let position = if axis < 0 { axis + rank as i128 } else { axis };
        if (0..rank as i128).contains(&position) {
            Ok(position as usize)
        } else {
            Err(LayoutError::AxisOutOfRange { axis, rank })
        }
    }
}

#[diagnostic::do_not_recommend]
impl<I: sealed::Integer> Axis for I {}

/// A set of axes, in ascending order.
///
/// ```
/// use stridewise_layout::Axes;
///
/// let axes = Axes::new([-1, 0], 3)?;
/// assert_eq!(axes, Axes::new([0, 2], 3)?);
/// assert!(axes.complement(3).iter().eq([1]));
/// assert_eq!(Axes::new(Axes::ALL, 3)?.len(), 3);
/// # Ok::<(), stridewise_layout::LayoutError>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Axes(u64);

impl Axes {
    /// Every axis, whatever the rank.
    pub const ALL: Axes = Axes(u64::MAX);
    /// No axis.
    pub const NONE: Axes = Axes(0);

    /// Resolves `axes` for a rank. Repeated and out-of-range axes are errors.
    #[inline]
    pub fn new(axes: impl IntoAxes, rank: usize) -> Result<Axes> {
        if rank > MAX_RANK {
            return Err(LayoutError::RankTooLarge { rank });
        }
        axes.resolve_all(rank)
    }

    /// Whether `axis` is in the set.
    #[inline]
    pub fn contains(self, axis: usize) -> bool {
        axis < MAX_RANK && self.0 >> axis & 1 == 1
    }

    /// The number of axes.
    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether the set has no axis.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The axes below `rank` that are not in the set.
    #[inline]
    #[must_use]
    pub fn complement(self, rank: usize) -> Axes {
        let beyond = if rank < MAX_RANK { u64::MAX << rank } else { 0 };
        Axes(!(self.0 | beyond))
    }

    /// The axes, ascending.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..MAX_RANK - self.0.leading_zeros() as usize).filter(move |&axis| self.contains(axis))
    }

    /// Resolves `axis` and adds it. The rank is at most [`MAX_RANK`].
    #[inline(always)]
    pub(crate) fn insert(&mut self, axis: impl Axis, rank: usize) -> Result<usize> {
        let axis = axis.resolve(rank)?;
        if self.contains(axis) {
            return Err(LayoutError::RepeatedAxis { axis });
        }
        self.0 |= 1 << axis;
        Ok(axis)
    }
}

impl fmt::Debug for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Axes::ALL {
            return f.write_str("ALL");
        }
        f.debug_set().entries(self.iter()).finish()
    }
}

/// A set of axes as callers write it: one [`Axis`], an array, slice, `Vec` or range of them, or
/// [`Axes`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not name axes",
    note = "write an integer, as in `0` or `-1`, a list such as `[0, 2]`, or `Axes::ALL`",
    note = "for ndarray's `Axis(n)`, write `n`"
)]
pub trait IntoAxes: sealed::AxisList {
    #[doc(hidden)]
    fn resolve_all(self, rank: usize) -> Result<Axes>;
}

#[inline(always)]
fn collect(axes: impl IntoIterator<Item = impl Axis>, rank: usize) -> Result<Axes> {
    let mut set = Axes::NONE;
    for axis in axes {
        set.insert(axis, rank.min(MAX_RANK))?;
    }
    Ok(set)
}

impl sealed::AxisList for Axes {}

impl IntoAxes for Axes {
    #[inline]
    fn resolve_all(self, rank: usize) -> Result<Axes> {
        if self == Axes::ALL { Ok(Axes::NONE.complement(rank)) } else { collect(self.iter(), rank) }
    }
}

impl<I: sealed::Integer> sealed::AxisList for I {}

#[diagnostic::do_not_recommend]
impl<I: sealed::Integer> IntoAxes for I {
    #[inline(always)]
    fn resolve_all(self, rank: usize) -> Result<Axes> {
        collect([self], rank)
    }
}

macro_rules! axis_integers {
    ($($integer:ty),*) => {$(
        impl sealed::Integer for $integer {
            #[inline(always)]
            fn widen(self) -> i128 {
                self as i128
            }
        }

        axis_lists!([] Range<$integer>);
    )*};
}

macro_rules! axis_lists {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<$($generics)*> sealed::AxisList for $list {}

        impl<$($generics)*> IntoAxes for $list {
            #[inline]
            fn resolve_all(self, rank: usize) -> Result<Axes> {
                collect(self, rank)
            }
        }
    )*};
}

axis_integers!(i32, i64, isize, usize);
axis_lists!(
    [A: Axis, const N: usize] [A; N],
    [A: Axis, const N: usize] &[A; N],
    [A: Axis] &[A],
    [A: Axis] Vec<A>,
    [A: Axis] &Vec<A>
);
