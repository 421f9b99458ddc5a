//! Random access to the offsets of several operands, without the heap.

use stridewise_layout::Layout;

use crate::{IndexError, LoopNest, Result, divisor::Divisor, nest::stepped};

/// Turns a linear position into the offset of that element in each of `N` layouts of one shape.
///
/// It is `Copy` and `repr(C)`, holds no pointer and never divides, so it can be passed by value
/// to a GPU kernel. `MAX_RANK` bounds the axes that are left after merging.
///
/// ```
/// use stridewise_index::{Layout, OffsetCalculator};
///
/// let (rows, columns) = (Layout::row_major([2, 3])?, Layout::column_major([2, 3])?);
/// let calculator = OffsetCalculator::<2>::new([&rows, &columns])?;
/// assert_eq!(calculator.offsets_at(4), Some([4, 3]));
/// assert_eq!(calculator.offsets_at(6), None);
/// # Ok::<(), stridewise_index::IndexError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct OffsetCalculator<const N: usize, const MAX_RANK: usize = 8> {
    len: usize,
    rank: usize,
    bases: [isize; N],
    /// Fastest first.
    extents: [Divisor; MAX_RANK],
    strides: [[isize; N]; MAX_RANK],
}

impl<const N: usize, const MAX_RANK: usize> OffsetCalculator<N, MAX_RANK> {
    /// Prepares for layouts of one shape. Positions count in logical order.
    pub fn new(layouts: [&Layout; N]) -> Result<Self> {
        Self::from_nest(&LoopNest::logical(layouts)?)
    }

    /// Prepares for a loop nest. Positions count in the nest's order.
    pub fn from_nest(nest: &LoopNest<N>) -> Result<Self> {
        let rank = nest.loops().len();
        if rank > MAX_RANK {
            return Err(IndexError::TooManyLoops { loops: rank, max_rank: MAX_RANK });
        }
        let (mut extents, mut strides) = ([Divisor::ONE; MAX_RANK], [[0; N]; MAX_RANK]);
        for (level, each) in nest.loops().iter().rev().enumerate() {
            (extents[level], strides[level]) = (Divisor::new(each.extent), each.strides);
        }
        Ok(Self { len: nest.len(), rank, bases: nest.bases(), extents, strides })
    }

    /// The number of positions.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no position.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Each operand's offset at `position`, or `None` past the end.
    #[inline]
    pub fn offsets_at(&self, mut position: usize) -> Option<[isize; N]> {
        if position >= self.len {
            return None;
        }
        let mut offsets = self.bases;
        for (extent, &strides) in self.extents.iter().zip(&self.strides).take(self.rank) {
            let (rest, index) = extent.div_rem(position);
            (position, offsets) = (rest, stepped(offsets, strides, index));
        }
        Some(offsets)
    }
}
