//! Operations that regroup axes and keep the logical order of the elements.

use alloc::string::ToString;

use crate::{
    Extent, Layout, LayoutError, MAX_RANK, Result, Shape, axes::sealed::Integer, dims::Dim,
    layout::narrow_stride, shape::PerAxis, shape::element_count,
};

impl Layout {
    /// The same elements in the same logical order under another shape. One extent may be -1, or
    /// [`Shape::INFER`], to be inferred.
    ///
    /// Fails with [`LayoutError::ReshapeNeedsCopy`] if no strides can express it.
    ///
    /// ```
    /// # use stridewise_layout::{Layout, Shape};
    /// let padded = Layout::padded([4, 6], [8])?;
    /// assert_eq!(padded.reshape([4, -1, 3])?.strides(), [8, 3, 1]);
    /// assert_eq!(padded.reshape([padded.extent(0)?, Shape::INFER, 3])?.shape(), [4, 2, 3]);
    /// assert!(padded.reshape([24]).is_err());
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn reshape(&self, shape: impl IntoIterator<Item = impl Extent>) -> Result<Layout> {
        let wanted: PerAxis<i128> =
            shape.into_iter().take(MAX_RANK + 1).map(Integer::widen).collect();
        let mut reshaped = Layout::row_major(infer(&wanted, self.len)?)?;
        reshaped.offset = self.offset;
        if self.is_empty() {
            return Ok(reshaped);
        }
        // Each maximal run of the source must be cut exactly into whole new axes.
        let runs = self.coalesce();
        let mut runs = runs.axes().rev();
        let (mut left, mut stride) = (1, 1);
        for axis in (0..reshaped.rank()).rev() {
            let extent = reshaped.shape()[axis];
            if left == 1 && extent > 1 {
                (left, stride) = runs.next().map_or((1, 1), |(len, step)| (len, step as i128));
            }
            if left % extent != 0 {
                let (layout, to) = (self.to_string(), reshaped.shape().to_vec());
                return Err(LayoutError::ReshapeNeedsCopy { layout, to });
            }
            reshaped.dims.set(axis, (extent, narrow_stride(stride, extent, false)?));
            left /= extent;
            stride *= extent as i128;
        }
        Ok(reshaped)
    }

    /// The layout of lowest rank with the same offsets in the same order.
    ///
    /// One element gives rank 0; none gives `(0):(1)`.
    #[must_use]
    pub fn coalesce(&self) -> Layout {
        let (offset, len) = (self.offset, self.len);
        if self.is_empty() {
            return Layout::assemble(1, |_| (0, 1), offset, len);
        }
        let mut runs = PerAxis::<Dim>::new();
        for (extent, stride) in self.moving_axes() {
            match runs.last_mut() {
                Some((outer_extent, outer_stride))
                    if stride.checked_mul(extent as isize) == Some(*outer_stride) =>
                {
                    *outer_extent *= extent;
                    *outer_stride = stride;
                }
                _ => runs.push((extent, stride)),
            }
        }
        Layout::assemble(runs.len(), |axis| runs[axis], offset, len)
    }
}

/// Fills in the -1 of `wanted` and checks that the shape has `len` elements.
fn infer(wanted: &[i128], len: usize) -> Result<Shape> {
    let refusal = || LayoutError::BadReshape { len, to: wanted.to_vec() };
    let unknown = wanted.iter().position(|&extent| extent == -1 || extent == Shape::INFER as i128);
    let known = |(axis, &extent): (usize, &i128)| {
        if Some(axis) == unknown { Ok(1) } else { usize::try_from(extent).map_err(|_| refusal()) }
    };
    let mut shape = wanted.iter().enumerate().map(known).collect::<Result<Shape>>()?;
    let product = element_count(&shape)?;
    match unknown {
        Some(axis) if len.checked_rem(product) == Some(0) => shape.0[axis] = len / product,
        None if product == len => {}
        _ => return Err(refusal()),
    }
    Ok(shape)
}
