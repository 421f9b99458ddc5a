use alloc::{string::String, vec::Vec};

use stridewise_layout::LayoutError;

/// Why an index could not be converted or a loop nest built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum IndexError {
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error("position {position} is out of range for {len} elements")]
    PositionOutOfRange { position: usize, len: usize },
    #[error("no element of {layout} lies at offset {offset}")]
    OffsetNotReached { offset: isize, layout: String },
    #[error("the strides of {layout} do not nest, so an offset cannot be turned into an index")]
    NotNested { layout: String },
    #[error("operand {operand} has shape {found:?}, but operand 0 has shape {expected:?}")]
    ShapeMismatch { operand: usize, found: Vec<usize>, expected: Vec<usize> },
    #[error("{loops} axes are left after merging, but the calculator holds {max_rank}")]
    TooManyLoops { loops: usize, max_rank: usize },
    #[error("{positions} positions of rank {rank} do not fill a buffer of {found} coordinates")]
    BatchSize { positions: usize, rank: usize, found: usize },
}

#[inline]
pub(crate) fn check_position(position: usize, len: usize) -> Result<(), IndexError> {
    if position < len { Ok(()) } else { Err(IndexError::PositionOutOfRange { position, len }) }
}
