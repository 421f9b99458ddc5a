//! Operations that keep some of the elements. A subset keeps the invariants.

use alloc::vec::Vec;
use core::ops::{Range, RangeBounds};

use crate::{
    Axis, Layout, LayoutError, RangeList, RangeTuple, Result,
    axes::sealed::Integer,
    layout::{check_rank, narrow_stride},
    ranges::{resolve_range, resolve_step},
};

/// An index along one axis: `i32`, `i64`, `isize` or `usize`. Negative ones count from the end.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index along an axis",
    note = "write an `i32`, `i64`, `isize` or `usize`, as in `0` or `-1`"
)]
pub trait AxisIndex: Integer {}

#[diagnostic::do_not_recommend]
impl<I: Integer> AxisIndex for I {}

/// `index`, counted from the front of an axis.
#[inline(always)]
pub fn resolve_index(index: impl AxisIndex, axis: usize, extent: usize) -> Result<usize> {
    let index = index.widen();
    let from_front = if index < 0 { index + extent as i128 } else { index };
    if (0..extent as i128).contains(&from_front) {
        return Ok(from_front as usize);
    }
    Err(match usize::try_from(index) {
        Ok(index) => LayoutError::IndexOutOfRange { index, axis, extent },
        Err(_) => LayoutError::SignedIndexOutOfRange { index: index as i64, axis, extent },
    })
}

impl Layout {
    /// Keeps `range` of an axis: `result[i] = self[range.start + i]`. A range that does not fit is
    /// an error.
    #[inline(always)]
    pub fn slice(&self, axis: impl Axis, range: impl RangeBounds<usize>) -> Result<Layout> {
        let axis = axis.resolve(self.rank())?;
        let (extent, stride) = self.dims.get(axis);
        let Range { start, end } = resolve_range(range, axis, extent)?;
        Ok(self.keeping(axis, start, end - start, stride))
    }

    /// Keeps every `step`th index of `range`. A negative step starts from the range's last index.
    ///
    /// ```
    /// # use stridewise_layout::Layout;
    /// let odd = Layout::row_major([6])?.slice_step(0, 0..6, -2)?; // 5, 3, 1
    /// assert_eq!(odd.to_string(), "(3):(-2)+5");
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    #[inline(always)]
    pub fn slice_step(
        &self,
        axis: impl Axis,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Result<Layout> {
        let axis = axis.resolve(self.rank())?;
        let (extent, stride) = self.dims.get(axis);
        let (first, count) = resolve_step(resolve_range(range, axis, extent)?, step, axis)?;
        let stride = narrow_stride(stride as i128 * step as i128, count, self.is_empty())?;
        Ok(self.keeping(axis, first, count, stride))
    }

    /// Slices an axis as Python's `start:end:step` does. A negative bound counts from the end, one
    /// that is out of range is clamped, and `None` leaves it out. A negative step walks down from
    /// `start`.
    ///
    /// ```
    /// # use stridewise_layout::Layout;
    /// let six = Layout::row_major([6])?;
    /// assert_eq!(six.slice_clamped(0, -4, 99, 1)?, six.slice(0, 2..)?);
    /// assert_eq!(six.slice_clamped(0, 4, None, -2)?.to_string(), "(3):(-2)+4");
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn slice_clamped(
        &self,
        axis: impl Axis,
        start: impl Into<Option<i64>>,
        end: impl Into<Option<i64>>,
        step: i64,
    ) -> Result<Layout> {
        let extent = self.extent(axis)? as i128;
        // Walking down, the range reaches up to the start and stops short of the end.
        let (low, high) =
            if step < 0 { (end.into(), start.into()) } else { (start.into(), end.into()) };
        let edge = |bound: i64| {
            let index = i128::from(bound) + if bound < 0 { extent } else { 0 };
            (index + i128::from(step < 0)).clamp(0, extent) as usize
        };
        let (low, high) = (low.map_or(0, edge), high.map_or(extent as usize, edge));
        self.slice_step(axis, low..high.max(low), step.clamp(isize::MIN as _, isize::MAX as _) as _)
    }

    /// Keeps one range of each axis. To mix kinds of range, as in `[1..3, ..]`, which Rust's lists
    /// cannot, see [`slice_each`](Self::slice_each).
    pub fn slice_box(&self, ranges: impl RangeList) -> Result<Layout> {
        let ranges = ranges.as_ref();
        check_rank("ranges", ranges.len(), self.rank())?;
        let mut sliced = self.clone();
        for (axis, range) in ranges.iter().enumerate() {
            sliced = sliced.slice(axis, range.clone())?;
        }
        Ok(sliced)
    }

    /// [`slice_box`](Self::slice_box) for a tuple of any ranges: `slice_each((1..3, ..))`.
    pub fn slice_each(&self, ranges: impl RangeTuple) -> Result<Layout> {
        self.slice_box(ranges.resolve(self.shape())?)
    }

    /// Reverses an axis: `result[i] = self[extent - 1 - i]`.
    #[inline(always)]
    pub fn flip(&self, axis: impl Axis) -> Result<Layout> {
        self.slice_step(axis, .., -1)
    }

    /// Holds an axis at `index` and drops it. A negative index counts from the end.
    ///
    /// ```
    /// # use stridewise_layout::Layout;
    /// let last_row = Layout::row_major([2, 3])?.select(0, -1)?;
    /// assert_eq!(last_row.to_string(), "(3):(1)+3");
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    #[inline(always)]
    pub fn select(&self, axis: impl Axis, index: impl AxisIndex) -> Result<Layout> {
        let axis = axis.resolve(self.rank())?;
        let (extent, stride) = self.dims.get(axis);
        let index = resolve_index(index, axis, extent)?;
        let distance = if self.is_empty() { 0 } else { stride.wrapping_mul(index as isize) };
        let dims = self.dims.picked(self.rank() - 1, move |at| at + usize::from(at >= axis));
        Ok(Layout { len: dims.count(), dims, offset: self.offset.wrapping_add(distance) })
    }

    /// Cuts an axis into `..mid` and `mid..`.
    pub fn split_at(&self, axis: impl Axis, mid: usize) -> Result<(Layout, Layout)> {
        Ok((self.slice(axis, ..mid)?, self.slice(axis, mid..)?))
    }

    /// Cuts an axis into consecutive pieces, whose `sizes` add up to its extent.
    pub fn split(&self, axis: impl Axis, sizes: impl AsRef<[usize]>) -> Result<Vec<Layout>> {
        let (axis, sizes) = (axis.resolve(self.rank())?, sizes.as_ref());
        let (total, extent) = (sizes.iter().map(|&size| size as u128).sum(), self.shape()[axis]);
        if total != extent as u128 {
            return Err(LayoutError::BadSplit { total, axis, extent });
        }
        let mut end = 0;
        let piece = |&size| {
            end += size;
            self.slice(axis, end - size..end)
        };
        sizes.iter().map(piece).collect()
    }

    /// The layout with `count` indices of an axis, from `first` on and `stride` elements apart.
    #[inline(always)]
    fn keeping(&self, axis: usize, first: usize, count: usize, stride: isize) -> Layout {
        let (mut dims, old_stride) = (self.dims.clone(), self.dims.get(axis).1);
        dims.set(axis, (count, stride));
        let is_empty = self.is_empty() || count == 0;
        let distance = if is_empty { 0 } else { old_stride.wrapping_mul(first as isize) };
        Layout { len: dims.count(), dims, offset: self.offset.wrapping_add(distance) }
    }
}
