//! Feeding a reduction's input to its leaf.

mod closures;
mod driver;
pub(crate) mod entry;
mod few_rows;
mod groups;
mod leaf;
mod lines;
mod middles;
mod slider;
mod walker;
pub(crate) mod windows;

pub(crate) use closures::ClosureFold;
pub(crate) use driver::reduce;
pub(crate) use groups::reduce_groups;
pub(crate) use leaf::{AnyReducer, Operation};
