#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod calculator;
mod coords;
mod divisor;
mod error;
mod index;
mod nest;
mod odometer;
mod offsets;
mod ravel;
mod runs;

pub use calculator::OffsetCalculator;
pub use coords::Coords;
pub use error::IndexError;
pub use index::Index;
pub use nest::{Loop, LoopNest};
pub use odometer::Odometer;
pub use offsets::Offsets;
pub use ravel::{Unraveller, ravel, unravel};
pub use runs::Run;
#[doc(no_inline)]
pub use stridewise_layout::{Layout, LayoutError};

/// Plumbing for the sibling crates, outside the API promise.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::nest::{share, stepped};
    pub use crate::odometer::{AnyRank, FixedRank, Wheels};
}

type Result<T, E = IndexError> = core::result::Result<T, E>;
