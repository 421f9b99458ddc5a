//! The usual ways to lay a shape out.

use crate::{
    Axis, Extents, Layout, LayoutError, MAX_RANK, Result, layout::narrow_stride,
    reorder::permutation, shape::element_count,
};

impl Layout {
    /// A contiguous layout whose last axis is fastest, as in C. Its strides never increase.
    #[inline(always)]
    pub fn row_major(shape: impl Extents) -> Result<Layout> {
        let shape = shape.as_ref();
        let len = element_count(shape)?;
        // Invariant 2 bounds these products, and with them every offset.
        let mut inside = 1;
        let axis = |axis: usize| {
            let stride = inside;
            inside *= shape[axis].max(1) as isize;
            (shape[axis], stride)
        };
        Ok(Layout::assemble(shape.len(), axis, 0, len))
    }

    /// [`row_major`](Self::row_major) for a rank that the compiler does not know. It is a loop,
    /// compiled once, and there is no `Result` to move the layout out of.
    ///
    /// Panics unless [`element_count`] accepts the shape.
    #[doc(hidden)]
    #[inline(never)]
    pub fn of_checked_shape(shape: &[usize]) -> Layout {
        let len = element_count(shape).unwrap_or_else(|error| panic!("{error}"));
        Layout::packed(shape, len, (0..shape.len()).rev())
    }

    /// A contiguous layout whose first axis is fastest, as in Fortran.
    #[inline]
    pub fn column_major(shape: impl Extents) -> Result<Layout> {
        let shape = shape.as_ref();
        Ok(Layout::packed(shape, element_count(shape)?, 0..shape.len()))
    }

    /// A gapless layout whose axes lie in memory in `order`, slowest first.
    ///
    /// ```
    /// # use stridewise_layout::Layout;
    /// let channels_last = Layout::with_axis_order([8, 3, 4, 5], [0, 2, 3, 1])?;
    /// assert_eq!(channels_last.strides(), [60, 1, 15, 3]);
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn with_axis_order(
        shape: impl AsRef<[usize]>,
        order: impl IntoIterator<Item = impl Axis>,
    ) -> Result<Layout> {
        let shape = shape.as_ref();
        let len = element_count(shape)?;
        let mut resolved = [0; MAX_RANK];
        permutation(order, shape.len(), &mut resolved)?;
        Ok(Layout::packed(
            shape,
            len,
            resolved[..shape.len()].iter().rev().map(|&axis| axis.into()),
        ))
    }

    /// A row-major layout whose leading axes have the given `pitches`, in elements. The other axes
    /// are packed. A pitch must leave room for everything inside it.
    ///
    /// ```
    /// # use stridewise_layout::Layout;
    /// let rgb = Layout::padded([480, 638, 3], [1920])?;
    /// assert_eq!(rgb.strides(), [1920, 3, 1]);
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    pub fn padded(shape: impl AsRef<[usize]>, pitches: impl AsRef<[usize]>) -> Result<Layout> {
        let (mut layout, pitches) = (Layout::row_major(shape.as_ref())?, pitches.as_ref());
        let (found, rank) = (pitches.len(), layout.rank());
        if found > rank {
            return Err(LayoutError::RankMismatch { what: "pitches", found, rank });
        }
        let mut needed = 1;
        for axis in (0..rank).rev() {
            let extent = layout.shape()[axis];
            if let Some(&pitch) = pitches.get(axis) {
                if (pitch as u128) < needed {
                    return Err(LayoutError::PitchTooSmall { pitch, axis, needed });
                }
                let stride = narrow_stride(pitch as i128, extent, layout.is_empty())?;
                layout.dims.set(axis, (extent, stride));
                needed = pitch as u128;
            }
            needed *= extent as u128;
        }
        layout.with_offset(0)
    }

    /// A layout from strides and an offset in bytes, as NumPy gives them, for elements of `width`
    /// bytes. Each one that is used must be a multiple of the width.
    pub fn from_byte_strides(
        shape: impl AsRef<[usize]>,
        byte_strides: impl AsRef<[isize]>,
        byte_offset: isize,
        width: usize,
    ) -> Result<Layout> {
        let mut layout = Layout::new(shape, byte_strides, byte_offset)?;
        let empty = layout.is_empty();
        let in_elements = |what, bytes: isize, unused: bool| {
            if (bytes as i128).checked_rem(width as i128) == Some(0) {
                Ok((bytes as i128 / width as i128) as isize)
            } else if unused {
                Ok(0)
            } else {
                Err(LayoutError::NotWholeElements { what, bytes, width })
            }
        };
        for axis in 0..layout.rank() {
            let (extent, bytes) = layout.dims.get(axis);
            layout.dims.set(axis, (extent, in_elements("stride", bytes, empty || extent == 1)?));
        }
        layout.offset = in_elements("base offset", byte_offset, empty)?;
        Ok(layout)
    }

    /// `len` is the shape's [`element_count`].
    #[inline(always)]
    fn packed(shape: &[usize], len: usize, fastest_first: impl Iterator<Item = usize>) -> Layout {
        let mut layout = Layout::assemble(shape.len(), |_| (1, 0), 0, len);
        let mut stride = 1;
        for axis in fastest_first {
            layout.dims.set(axis, (shape[axis], stride));
            stride *= shape[axis].max(1) as isize;
        }
        layout
    }
}
