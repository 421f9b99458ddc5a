//! Operations that reorder, add, remove or repeat axes.

use crate::{
    Axes, Axis, Extents, IntoAxes, Layout, LayoutError, MAX_RANK, Result,
    dims::Dims,
    layout::{check_rank, narrow_stride},
    shape::element_count,
};

/// Resolves a list that must name each of `rank` axes once. `resolved` has room for them.
#[inline(always)]
pub fn permutation(
    order: impl IntoIterator<Item = impl Axis>,
    rank: usize,
    resolved: &mut [u8],
) -> Result<()> {
    let (mut seen, mut found) = (Axes::NONE, 0);
    for axis in order {
        // One axis too many is a repeat or out of range, so `found` stays below the rank.
        resolved[found] = seen.insert(axis, rank)? as u8;
        found += 1;
    }
    check_rank("axes", found, rank)
}

impl Layout {
    /// Reorders the axes: axis `i` of the result is axis `order[i]` of `self`.
    #[inline(always)]
    pub fn permute(&self, order: impl IntoIterator<Item = impl Axis>) -> Result<Layout> {
        let mut resolved = [0; MAX_RANK];
        permutation(order, self.rank(), &mut resolved)?;
        Ok(self.reordered(|axis| resolved[axis].into()))
    }

    /// Reverses the order of the axes: `result[i, j, k] = self[k, j, i]`.
    #[inline(always)]
    #[must_use]
    pub fn transpose(&self) -> Layout {
        let rank = self.rank();
        self.reordered(move |axis| rank - 1 - axis)
    }

    /// Exchanges two axes, which may be the same one.
    #[inline(always)]
    pub fn swap_axes(&self, first: impl Axis, second: impl Axis) -> Result<Layout> {
        let (first, second) = (first.resolve(self.rank())?, second.resolve(self.rank())?);
        let mut swapped = self.clone();
        swapped.dims.set(first, self.dims.get(second));
        swapped.dims.set(second, self.dims.get(first));
        Ok(swapped)
    }

    /// Adds an axis of extent 1, which becomes axis `axis` of the result.
    pub fn insert_axis(&self, axis: impl Axis) -> Result<Layout> {
        let axis = axis.resolve(self.rank() + 1)?;
        // Any stride would do; this one keeps a row-major layout looking like one.
        let inside = self.axes().nth(axis);
        let stride = inside.map_or(1, |(extent, stride)| stride.saturating_mul(extent.max(1) as _));
        let rank = self.rank() + 1;
        if rank > MAX_RANK {
            return Err(LayoutError::RankTooLarge { rank });
        }
        let dim = |at: usize| {
            if at == axis { (1, stride) } else { self.dims.get(at - usize::from(at > axis)) }
        };
        Ok(Layout::assemble(rank, dim, self.offset, self.len))
    }

    /// Drops an axis of extent 1.
    pub fn remove_axis(&self, axis: impl Axis) -> Result<Layout> {
        let axis = axis.resolve(self.rank())?;
        match self.shape()[axis] {
            1 => self.select(axis, 0),
            extent => Err(LayoutError::NotAUnitAxis { axis, extent }),
        }
    }

    /// Keeps only `axes`, ascending, with the others held at index 0.
    ///
    /// An empty layout has no index 0, so the result's strides and offset are then all 0.
    pub fn project(&self, axes: impl IntoAxes) -> Result<Layout> {
        let axes = Axes::new(axes, self.rank())?;
        let (used, mut kept) = (isize::from(!self.is_empty()), axes.iter().rev());
        let dims = Dims::from_fn(axes.len(), |_| {
            let (extent, stride) = self.dims.get(kept.next().unwrap_or(0));
            (extent, stride * used)
        });
        Ok(Layout { len: dims.count(), dims, offset: self.offset * used })
    }

    /// Repeats the layout to fill `shape`, by NumPy's rule: axes line up from the end, and new
    /// ones and those of extent 1 get stride 0.
    pub fn broadcast_to(&self, shape: impl Extents) -> Result<Layout> {
        let shape = shape.as_ref();
        let len = element_count(shape)?;
        let refusal =
            || LayoutError::CannotBroadcast { from: self.shape().to_vec(), to: shape.to_vec() };
        let added = shape.len().checked_sub(self.rank()).ok_or_else(refusal)?;
        let mut repeated = Layout::assemble(shape.len(), |axis| (shape[axis], 0), self.offset, len);
        for (axis, (extent, stride)) in (added..).zip(self.axes()) {
            if extent == shape[axis] {
                repeated.dims.set(axis, (extent, stride));
            } else if extent != 1 {
                return Err(refusal());
            }
        }
        Ok(repeated)
    }

    /// Replaces two axes by a last one along which `second - first == shift`, as NumPy does.
    ///
    /// ```
    /// # use stridewise_layout::Layout;
    /// let above = Layout::row_major([3, 4])?.diagonal(0, 1, 2)?;
    /// assert_eq!(above.to_string(), "(2):(5)+2");
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn diagonal(&self, first: impl Axis, second: impl Axis, shift: isize) -> Result<Layout> {
        let mut pair = Axes::NONE;
        let (first, second) = (pair.insert(first, self.rank())?, pair.insert(second, self.rank())?);
        let shifted = if shift < 0 { first } else { second };
        let corner = self.slice(shifted, shift.unsigned_abs().min(self.shape()[shifted])..)?;
        let extent = corner.shape()[first].min(corner.shape()[second]);
        let stride = self.strides()[first] as i128 + self.strides()[second] as i128;
        let diagonal = (extent, narrow_stride(stride, extent, corner.is_empty())?);
        let others = pair.complement(self.rank()).iter();
        let others = others.map(|axis| (self.shape()[axis], self.strides()[axis]));
        Layout::from_axes(others.chain([diagonal]), corner.offset)
    }

    /// Slides a window of `size` along `axis`, `step` at a time. The axis then counts windows and
    /// a new last axis runs inside each: `result[w, .., k] = self[w * step + k, ..]`.
    ///
    /// Negative axis numbers then shift by one, so the last two axes are windowed by -2 twice.
    ///
    /// ```
    /// use stridewise_layout::Layout;
    ///
    /// let patches = Layout::row_major([8, 5, 7])?.windows(-2, 3, 2)?.windows(-2, 3, 2)?;
    /// assert_eq!(patches.shape(), [8, 2, 3, 3, 3]);
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn windows(&self, axis: impl Axis, size: usize, step: usize) -> Result<Layout> {
        let axis = axis.resolve(self.rank())?;
        let extent = self.shape()[axis];
        if size > extent {
            return Err(LayoutError::BadWindow { size, axis, extent });
        }
        if step == 0 {
            return Err(LayoutError::ZeroStep { axis });
        }
        let count = (extent - size) / step + 1;
        let stride = self.strides()[axis] as i128 * step as i128;
        let starts = (count, narrow_stride(stride, count, self.is_empty() || size == 0)?);
        let axes = self.axes().enumerate().map(|(at, kept)| if at == axis { starts } else { kept });
        Layout::from_axes(axes.chain([(size, self.strides()[axis])]), self.offset)
    }

    /// `source` is a permutation, so the invariants carry over.
    #[inline(always)]
    pub(crate) fn reordered(&self, source: impl Fn(usize) -> usize) -> Layout {
        Layout { dims: self.dims.picked(self.rank(), source), ..*self }
    }
}
