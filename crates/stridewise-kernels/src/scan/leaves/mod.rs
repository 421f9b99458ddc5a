//! The built-in scans, and the loops that they share with a user's.

#![forbid(unsafe_code)]

mod built_in;
mod integers;
mod loops;
mod prefix_sums;
mod table;

pub(crate) use built_in::BuiltInScan;
pub(crate) use loops::{Scanner, Sweep, VECTOR_LANES, scan_tile};
pub(crate) use table::ScanLeaf;
