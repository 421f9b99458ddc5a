use alloc::vec::Vec;

use stridewise_access::AccessError;
use stridewise_layout::LayoutError;

/// Why an output could not be built, split or filled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum OutputError {
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error("the output has shape {found:?}, but shape {expected:?} is to be written")]
    ShapeMismatch { found: Vec<usize>, expected: Vec<usize> },
    #[error("the output has {expected} positions, but the iterator has {found} items")]
    TooFewItems { found: usize, expected: usize },
    #[error("the output has {expected} positions, but the iterator has more items")]
    TooManyItems { expected: usize },
    #[error("scatter index {index} at position {position} is out of range for {len} elements")]
    ScatterOutOfRange { index: usize, position: usize, len: usize },
    #[error("a scatter may skip some of its target's {len} elements, so they must be initialised")]
    ScatterIntoUninit { len: usize },
    #[error("scatter index {index} is repeated, so the output must be written in order")]
    RepeatedIndex { index: usize },
    #[error("cannot split at {mid} of {len} positions")]
    SplitOutOfRange { mid: usize, len: usize },
}
