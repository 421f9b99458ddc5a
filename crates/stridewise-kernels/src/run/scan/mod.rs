//! Feeding a scan's input to its leaf.

mod blocks;
mod driver;
mod leaf;

pub(crate) use driver::Task;
pub(crate) use leaf::Leaf;
