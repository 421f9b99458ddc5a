use alloc::{string::String, vec::Vec};

use crate::{MAX_PATTERN_BYTES, MAX_RANK};

pub(crate) type Result<T, E = LayoutError> = core::result::Result<T, E>;

/// Why a layout could not be built or changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum LayoutError {
    #[error("rank {rank} is above the limit of {MAX_RANK}")]
    RankTooLarge { rank: usize },
    #[error("{found} {what} given for rank {rank}")]
    RankMismatch { what: &'static str, found: usize, rank: usize },
    #[error("the non-zero extents of shape {shape:?} multiply to more than isize::MAX")]
    TooManyElements { shape: Vec<usize> },
    #[error("shape {shape:?} with strides {strides:?} from offset {offset} reaches outside isize")]
    OffsetOverflow { shape: Vec<usize>, strides: Vec<isize>, offset: isize },
    #[error("the new stride {stride} is outside isize")]
    StrideOverflow { stride: i128 },
    #[error("axis {axis} is out of range for rank {rank}")]
    AxisOutOfRange { axis: i128, rank: usize },
    #[error("axis {axis} is given twice")]
    RepeatedAxis { axis: usize },
    #[error("index {index} is out of range for axis {axis} of extent {extent}")]
    IndexOutOfRange { index: usize, axis: usize, extent: usize },
    #[error("range {start}..{end} does not fit axis {axis} of extent {extent}")]
    RangeOutOfBounds { start: u128, end: u128, axis: usize, extent: usize },
    #[error("the step along axis {axis} is 0")]
    ZeroStep { axis: usize },
    #[error("axis {axis} has extent {extent}; only an axis of extent 1 can be removed")]
    NotAUnitAxis { axis: usize, extent: usize },
    #[error("a window of {size} does not fit axis {axis} of extent {extent}")]
    BadWindow { size: usize, axis: usize, extent: usize },
    #[error("the sizes add up to {total}, but axis {axis} has extent {extent}")]
    BadSplit { total: u128, axis: usize, extent: usize },
    #[error("shape {from:?} does not broadcast to {to:?}")]
    CannotBroadcast { from: Vec<usize>, to: Vec<usize> },
    #[error("shapes {first:?} and {second:?} have no common shape")]
    NoCommonShape { first: Vec<usize>, second: Vec<usize> },
    #[error("cannot reshape {len} elements to {to:?}")]
    BadReshape { len: usize, to: Vec<i128> },
    #[error("reshaping {layout} to {to:?} needs a copy")]
    ReshapeNeedsCopy { layout: String, to: Vec<usize> },
    #[error("pitch {pitch} of axis {axis} is below the {needed} elements inside it")]
    PitchTooSmall { pitch: usize, axis: usize, needed: u128 },
    #[error("a {what} of {bytes} bytes is not a whole number of {width}-byte elements")]
    NotWholeElements { what: &'static str, bytes: isize, width: usize },
    #[error("expected {expected} at byte {position} of a layout such as (2,3):(3,1)+0")]
    Syntax { expected: &'static str, position: usize },
    #[error("the extent {extent} of axis {axis} is negative or does not fit usize")]
    BadExtent { axis: usize, extent: i128 },
    #[error("a pattern of {len} bytes is above the limit of {MAX_PATTERN_BYTES}")]
    PatternTooLong { len: usize },
    #[error("{problem}, at byte {position} of {pattern:?}")]
    BadPattern { pattern: String, position: usize, problem: String },
    #[error("rearranging {layout} by {pattern:?} needs a copy, which `rearranged` makes")]
    RearrangeNeedsCopy { layout: String, pattern: String },
    #[error("index {index} is out of range for axis {axis} of extent {extent}")]
    SignedIndexOutOfRange { index: i64, axis: usize, extent: usize },
}
