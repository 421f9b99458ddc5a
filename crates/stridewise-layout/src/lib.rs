#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod axes;
mod construct;
mod density;
mod dims;
mod diophantine;
mod error;
mod layout;
mod notation;
mod overlap;
mod pattern;
mod ranges;
mod rearrange;
mod reorder;
mod reshape;
mod shape;
mod slice;

pub use axes::{Axes, Axis, IntoAxes};
pub use diophantine::Overlap;
pub use error::LayoutError;
pub(crate) use error::Result;
pub use layout::Layout;
pub use ranges::{RangeList, RangeTuple};
pub use shape::{Extent, Extents, Shape, Strides};
pub use slice::AxisIndex;

/// The largest rank of a layout.
pub const MAX_RANK: usize = 64;

/// The longest pattern that [`Layout::rearrange`] reads, in bytes.
const MAX_PATTERN_BYTES: usize = 1024;

/// Plumbing for the sibling crates, outside the API promise.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::layout::check_coords;
    pub use crate::ranges::{resolve_range, resolve_step};
    pub use crate::reorder::permutation;
    pub use crate::shape::{INLINE_RANK, PerAxis, Tuple, element_count, per_axis, zeros};
    pub use crate::slice::resolve_index;
}
