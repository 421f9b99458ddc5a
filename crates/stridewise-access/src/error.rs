use alloc::{string::String, vec::Vec};

use stridewise_index::IndexError;
use stridewise_layout::LayoutError;

/// Why a view, lane, iterator or tensor could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum AccessError {
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error(transparent)]
    Index(#[from] IndexError),
    #[error("the layout reaches offsets {low} to {high}, but the buffer has {len} elements")]
    OutOfBounds { low: isize, high: isize, len: usize },
    #[error("shape {shape:?} has {needed} elements, but the buffer has {len}")]
    LengthMismatch { shape: Vec<usize>, needed: usize, len: usize },
    #[error("offsets {low} to {high} of {width}-byte elements span more than isize::MAX bytes")]
    SpanTooLarge { low: isize, high: isize, width: usize },
    #[error("address {address:#x} is null or not aligned to {alignment} bytes")]
    BadPointer { address: usize, alignment: usize },
    #[error("{layout} has two indices on one element, so it cannot be written through")]
    SelfOverlap { layout: String },
    #[error("{layout} may have two indices on one element: the search reached its work limit")]
    UndecidedOverlap { layout: String },
    #[error("a mutable view of shape {from:?} cannot be broadcast to {to:?}")]
    MutableBroadcast { from: Vec<usize>, to: Vec<usize> },
    #[error("rank {expected} is needed, but the view has rank {found}")]
    WrongRank { expected: usize, found: usize },
    #[error("chunks of shape {chunk:?} cannot tile shape {shape:?}")]
    BadChunk { chunk: Vec<usize>, shape: Vec<usize> },
    #[error("a lane of {len} elements with stride {stride} does not fit a 32-bit index")]
    IndexTooNarrow { len: usize, stride: isize },
    #[error("a lane of {keys} keys cannot be sorted with a lane of {values} values")]
    UnequalLanes { keys: usize, values: usize },
    #[error("cannot allocate {len} elements of {width} bytes")]
    AllocationFailed { len: usize, width: usize },
    #[error("with axis {axis} of extent {extent}, the extents multiply to more than isize::MAX")]
    ShapeTooLarge { axis: usize, extent: usize },
    #[error("{from}-byte elements of {layout} cannot be read as {to}-byte ones: {reason}")]
    CannotReinterpret { layout: String, from: usize, to: usize, reason: &'static str },
}
