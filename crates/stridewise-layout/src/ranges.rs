//! Ranges of indices, as callers write them.

use core::ops::{Bound, Range, RangeBounds};

use crate::{LayoutError, Result};

/// The indices of `range`, which must fit an axis.
#[inline(always)]
pub fn resolve_range(
    range: impl RangeBounds<usize>,
    axis: usize,
    extent: usize,
) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => extent as u128,
    };
    if start > end || end > extent as u128 {
        return Err(LayoutError::RangeOutOfBounds { start, end, axis, extent });
    }
    Ok(start as usize..end as usize)
}

/// The first index and the count of every `step`th of `range`, along an axis.
#[inline(always)]
pub fn resolve_step(range: Range<usize>, step: isize, axis: usize) -> Result<(usize, usize)> {
    if step == 0 {
        return Err(LayoutError::ZeroStep { axis });
    }
    let first = if step < 0 { range.end.wrapping_sub(1) } else { range.start };
    Ok((first, (range.end - range.start).div_ceil(step.unsigned_abs())))
}

mod sealed {
    use super::*;

    pub trait Listed<Form> {
        /// Calls `work` with the ranges, whose open ends are those of `shape`.
        fn with_list<R>(
            self,
            shape: &[usize],
            work: impl FnOnce(&[Range<usize>]) -> Result<R>,
        ) -> Result<R>;
    }

    #[derive(Debug)]
    pub struct AsList;

    #[derive(Debug)]
    pub struct AsTuple;
}

/// A range for each axis: a list of `start..end`, or a tuple of up to eight ranges of any kinds.
///
/// `Form` only tells the two apart, and is always inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range for each axis",
    note = "write a tuple, as in `(1..3, ..)`, or a list with both ends of each range"
)]
pub trait Ranges<Form>: sealed::Listed<Form> {}

#[diagnostic::do_not_recommend]
impl<Form, L: sealed::Listed<Form>> Ranges<Form> for L {}

impl<L: AsRef<[Range<usize>]>> sealed::Listed<sealed::AsList> for L {
    fn with_list<R>(
        self,
        _: &[usize],
        work: impl FnOnce(&[Range<usize>]) -> Result<R>,
    ) -> Result<R> {
        work(self.as_ref())
    }
}

macro_rules! tuples {
    ($(($($Range:ident $axis:tt),*))*) => {$(
        impl<$($Range: RangeBounds<usize>),*> sealed::Listed<sealed::AsTuple> for ($($Range,)*) {
            fn with_list<R>(
                self,
                shape: &[usize],
                work: impl FnOnce(&[Range<usize>]) -> Result<R>,
            ) -> Result<R> {
                // A range too many is for `work` to refuse.
                let extent = |axis: usize| shape.get(axis).copied().unwrap_or(usize::MAX);
                work(&[$(resolve_range(self.$axis, $axis, extent($axis))?),*])
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}
