//! Feeding a reduction's input to its leaf.

mod closures;
mod driver;
pub(crate) mod entry;
mod few_rows;
mod leaf;
mod slider;
mod walker;
mod windows;

pub(crate) use closures::ClosureFold;
pub(crate) use driver::{Operation, reduce};
pub(crate) use leaf::AnyReducer;
