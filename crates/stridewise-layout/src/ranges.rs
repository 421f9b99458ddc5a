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

/// A list with a `start..end` for each axis.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of `start..end` ranges",
    note = "for ranges of other kinds, write a tuple to `slice_each`, as in `slice_each((1..3, ..))`"
)]
pub trait RangeList: AsRef<[Range<usize>]> {}

#[diagnostic::do_not_recommend]
impl<L: AsRef<[Range<usize>]>> RangeList for L {}

mod sealed {
    use super::*;

    pub trait Resolve {
        /// The ranges, whose open ends are those of `shape`.
        fn resolve(self, shape: &[usize]) -> Result<impl RangeList>;
    }
}

/// A tuple of up to eight ranges of any kinds, one for each axis.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of ranges",
    note = "write one for each axis, as in `(1..3, ..)`; a list goes to `slice_box`"
)]
pub trait RangeTuple: sealed::Resolve {}

macro_rules! tuples {
    ($(($($Range:ident $axis:tt),*))*) => {$(
        impl<$($Range: RangeBounds<usize>),*> RangeTuple for ($($Range,)*) {}

        impl<$($Range: RangeBounds<usize>),*> sealed::Resolve for ($($Range,)*) {
            fn resolve(self, shape: &[usize]) -> Result<impl RangeList> {
                // A range too many is for the caller to refuse.
                let extent = |axis: usize| shape.get(axis).copied().unwrap_or(usize::MAX);
                Ok([$(resolve_range(self.$axis, $axis, extent($axis))?),*])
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
