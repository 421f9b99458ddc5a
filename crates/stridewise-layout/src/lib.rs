#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod axes;
mod construct;
mod density;
mod diophantine;
mod error;
mod layout;
mod notation;
mod overlap;
mod rearrange;
mod reshape;
mod shape;
mod slice;

pub use axes::{Axes, Axis, IntoAxes};
pub use diophantine::Overlap;
pub use error::LayoutError;
pub(crate) use error::Result;
pub use layout::Layout;
pub use reshape::Extent;
pub use shape::{Shape, Strides};

/// The largest rank of a layout.
pub const MAX_RANK: usize = 64;

/// Plumbing for the sibling crates, outside the API promise.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::layout::check_coords;
    pub use crate::shape::{INLINE_RANK, PerAxis, Tuple, element_count, per_axis, zeros};
}
