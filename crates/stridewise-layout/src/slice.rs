//! Operations that keep some of the elements. A subset keeps the invariants.

use alloc::vec::Vec;
use core::ops::{Bound, Range, RangeBounds};

use crate::{
    Axis, Layout, LayoutError, Result,
    layout::{check_rank, narrow_stride},
};

impl Layout {
    /// Keeps `range` of an axis: `result[i] = self[range.start + i]`. A range that does not fit is
    /// an error.
    #[inline]
    pub fn slice(&self, axis: impl Axis, range: impl RangeBounds<usize>) -> Result<Layout> {
        let mut sliced = self.clone();
        sliced.narrow(axis.resolve(self.rank())?, range)?;
        Ok(sliced)
    }

    /// Keeps every `step`th index of `range`. A negative step starts from the range's last index.
    ///
    /// ```
    /// # use stridewise_layout::Layout;
    /// let odd = Layout::row_major([6])?.slice_step(0, 0..6, -2)?; // 5, 3, 1
    /// assert_eq!(odd.to_string(), "(3):(-2)+5");
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn slice_step(
        &self,
        axis: impl Axis,
        range: impl RangeBounds<usize>,
        step: isize,
    ) -> Result<Layout> {
        let axis = axis.resolve(self.rank())?;
        if step == 0 {
            return Err(LayoutError::ZeroStep { axis });
        }
        let mut sliced = self.slice(axis, range)?;
        let extent = sliced.shape[axis];
        let count = extent.div_ceil(step.unsigned_abs());
        sliced.keep(axis, if step < 0 { extent.saturating_sub(1) } else { 0 }, count);
        let stride = self.strides[axis] as i128 * step as i128;
        sliced.strides.0[axis] = narrow_stride(stride, count, sliced.is_empty())?;
        Ok(sliced)
    }

    /// Keeps one range of each axis.
    pub fn slice_box(&self, ranges: impl AsRef<[Range<usize>]>) -> Result<Layout> {
        let ranges = ranges.as_ref();
        check_rank("ranges", ranges.len(), self.rank())?;
        let mut sliced = self.clone();
        for (axis, range) in ranges.iter().enumerate() {
            sliced.narrow(axis, range.clone())?;
        }
        Ok(sliced)
    }

    /// Reverses an axis: `result[i] = self[extent - 1 - i]`.
    pub fn flip(&self, axis: impl Axis) -> Result<Layout> {
        self.slice_step(axis, .., -1)
    }

    /// Holds an axis at `index` and drops it.
    pub fn select(&self, axis: impl Axis, index: usize) -> Result<Layout> {
        let axis = axis.resolve(self.rank())?;
        let extent = self.shape[axis];
        if index >= extent {
            return Err(LayoutError::IndexOutOfRange { index, axis, extent });
        }
        let (shape, strides) = (self.shape(), self.strides());
        let kept = |at: usize| at + usize::from(at >= axis);
        let distance = if self.is_empty() { 0 } else { strides[axis].wrapping_mul(index as isize) };
        let (offset, len) = (self.offset.wrapping_add(distance), self.len / extent);
        Ok(Layout::assemble(
            shape.len() - 1,
            |at| (shape[kept(at)], strides[kept(at)]),
            offset,
            len,
        ))
    }

    /// Cuts an axis into `..mid` and `mid..`.
    pub fn split_at(&self, axis: impl Axis, mid: usize) -> Result<(Layout, Layout)> {
        Ok((self.slice(axis, ..mid)?, self.slice(axis, mid..)?))
    }

    /// Cuts an axis into consecutive pieces, whose `sizes` add up to its extent.
    pub fn split(&self, axis: impl Axis, sizes: impl AsRef<[usize]>) -> Result<Vec<Layout>> {
        let (axis, sizes) = (axis.resolve(self.rank())?, sizes.as_ref());
        let (total, extent) = (sizes.iter().map(|&size| size as u128).sum(), self.shape[axis]);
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

    #[inline]
    fn narrow(&mut self, axis: usize, range: impl RangeBounds<usize>) -> Result<()> {
        let extent = self.shape[axis];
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
        self.keep(axis, start as usize, (end - start) as usize);
        Ok(())
    }

    #[inline]
    fn keep(&mut self, axis: usize, first: usize, count: usize) {
        self.shape.0[axis] = count;
        self.len = self.shape.iter().product();
        if self.len > 0 {
            self.offset = self.offset.wrapping_add(self.strides[axis].wrapping_mul(first as isize));
        }
    }
}
