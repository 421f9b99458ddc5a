//! One element under all three of its names.

use alloc::string::ToString;
use core::{cmp::Reverse, fmt};

use stridewise_layout::{
    Layout,
    plumbing::{PerAxis, per_axis},
};

use crate::{Coords, IndexError, Result, ravel, unravel};

/// An element of a layout: its linear position in logical order, its coordinates and its offset.
///
/// ```
/// use stridewise_index::{Index, Layout};
///
/// let layout: Layout = "(4,2,3):(1,12,-4)+8".parse()?;
/// let index = Index::from_position(&layout, 7)?;
/// assert_eq!((index.coords(), index.offset()), (&[1, 0, 1][..], 5));
/// assert_eq!(Index::from_offset(&layout, 5)?, index);
/// # Ok::<(), stridewise_index::IndexError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Index {
    position: usize,
    coords: Coords,
    offset: isize,
}

impl Index {
    /// The element at a position in logical order.
    pub fn from_position(layout: &Layout, position: usize) -> Result<Index> {
        let coords = unravel(layout.shape(), position)?;
        Ok(Index { position, offset: layout.wrapping_offset_of(&coords), coords })
    }

    /// The element at `coords`.
    pub fn from_coords(layout: &Layout, coords: impl AsRef<[usize]>) -> Result<Index> {
        let given = coords.as_ref();
        let position = ravel(layout.shape(), given)?;
        let coords = Coords(per_axis(given.len(), |axis| given[axis]));
        Ok(Index { position, coords, offset: layout.wrapping_offset_of(given) })
    }

    /// The element at `offset`, in a layout whose strides [nest](Layout::is_nested).
    pub fn from_offset(layout: &Layout, offset: isize) -> Result<Index> {
        if !layout.is_nested() {
            return Err(IndexError::NotNested { layout: layout.to_string() });
        }
        let missed = || IndexError::OffsetNotReached { offset, layout: layout.to_string() };
        let span = layout.span().filter(|span| span.contains(&offset)).ok_or_else(missed)?;
        let (shape, strides) = (layout.shape(), layout.strides());
        let mut axes: PerAxis<usize> = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
        axes.sort_unstable_by_key(|&axis| Reverse(strides[axis].unsigned_abs()));

        let mut coords = per_axis(shape.len(), |_| 0);
        let mut left = offset.abs_diff(*span.start());
        for axis in axes {
            let (stride, last) = (strides[axis].unsigned_abs(), shape[axis] - 1);
            let steps = (left / stride).min(last);
            left -= steps * stride;
            coords[axis] = if strides[axis] < 0 { last - steps } else { steps };
        }
        if left == 0 { Index::from_coords(layout, coords) } else { Err(missed()) }
    }

    /// The position in logical (row-major) order.
    pub fn position(&self) -> usize {
        self.position
    }

    /// The position along each axis.
    pub fn coords(&self) -> &[usize] {
        &self.coords
    }

    /// The offset in elements.
    pub fn offset(&self) -> isize {
        self.offset
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "position {}, coords {}, offset {}", self.position, self.coords, self.offset)
    }
}
