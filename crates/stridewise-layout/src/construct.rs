//! The usual ways to lay a shape out.

use crate::{
    Axis, Layout, LayoutError, MAX_RANK, Result, Shape, Strides,
    layout::narrow_stride,
    rearrange::permutation,
    shape::{element_count, zeros},
};

impl Layout {
    /// A contiguous layout whose last axis is fastest, as in C. Its strides never increase.
    #[inline(always)]
    pub fn row_major(shape: impl AsRef<[usize]>) -> Result<Layout> {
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
        let rank = shape.len();
        let mut layout =
            Layout { shape: Shape(zeros(rank)), strides: Strides(zeros(rank)), offset: 0, len };
        let mut inside = 1;
        let axes = layout.shape.0.iter_mut().zip(layout.strides.0.iter_mut());
        for ((extent, stride), &given) in axes.zip(shape).rev() {
            (*extent, *stride) = (given, inside);
            inside *= given.max(1) as isize;
        }
        layout
    }

    /// A contiguous layout whose first axis is fastest, as in Fortran.
    #[inline]
    pub fn column_major(shape: impl AsRef<[usize]>) -> Result<Layout> {
        let shape = shape.as_ref();
        Layout::packed(shape, 0..shape.len())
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
        element_count(shape)?;
        let mut resolved = [0; MAX_RANK];
        permutation(order, shape.len(), &mut resolved)?;
        Layout::packed(shape, resolved[..shape.len()].iter().rev().map(|&axis| axis.into()))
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
        let (mut layout, pitches) = (Layout::row_major(shape)?, pitches.as_ref());
        let (found, rank) = (pitches.len(), layout.rank());
        if found > rank {
            return Err(LayoutError::RankMismatch { what: "pitches", found, rank });
        }
        let mut needed = 1;
        for axis in (0..rank).rev() {
            let extent = layout.shape[axis];
            if let Some(&pitch) = pitches.get(axis) {
                if (pitch as u128) < needed {
                    return Err(LayoutError::PitchTooSmall { pitch, axis, needed });
                }
                layout.strides.0[axis] = narrow_stride(pitch as i128, extent, layout.is_empty())?;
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
        for (stride, &extent) in layout.strides.0.iter_mut().zip(&*layout.shape) {
            *stride = in_elements("stride", *stride, empty || extent == 1)?;
        }
        layout.offset = in_elements("base offset", byte_offset, empty)?;
        Ok(layout)
    }

    fn packed(shape: &[usize], fastest_first: impl Iterator<Item = usize>) -> Result<Layout> {
        let len = element_count(shape)?;
        let mut strides = zeros(shape.len());
        let mut stride = 1;
        for axis in fastest_first {
            strides[axis] = stride;
            stride *= shape[axis].max(1) as isize;
        }
        Ok(Layout { shape: shape.into(), strides: Strides(strides), offset: 0, len })
    }
}
