//! The moves beside copy: take, scatter, concatenate, stack and pad.
//!
//! They know widths, not types. Each writes its output in memory order through a [`spool`], and
//! leaves to the engine the blocks that need tiling.

mod ahead;
pub(crate) mod concatenate;
mod indices;
mod lookup;
pub(crate) mod pad;
pub(crate) mod scatter;
mod spool;
pub(crate) mod take;
mod target;

use std::cmp::Reverse;

use stridewise_layout::{Layout, plumbing::PerAxis};

/// A layout's axes, from the slowest in memory to the fastest.
fn memory_order(layout: &Layout) -> PerAxis<usize> {
    let mut axes: PerAxis<usize> = (0..layout.rank()).collect();
    axes.sort_unstable_by_key(|&axis| (Reverse(layout.strides()[axis].unsigned_abs()), axis));
    axes
}
