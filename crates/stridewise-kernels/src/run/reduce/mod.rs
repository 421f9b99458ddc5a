//! Feeding a reduction's input to its leaf.

mod closures;
mod driver;
mod leaf;
mod walker;

pub(crate) use driver::{Operation, Route, reduce};
pub(crate) use leaf::Leaf;
