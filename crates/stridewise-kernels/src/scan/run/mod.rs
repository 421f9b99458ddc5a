//! Feeding a scan's input to its leaf.

mod blocks;
mod driver;
pub(crate) mod entry;
mod leaf;
