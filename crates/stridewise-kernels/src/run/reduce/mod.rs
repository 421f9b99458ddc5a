//! Feeding a reduction's input to its leaf.

mod closures;
mod driver;
mod leaf;
mod slider;
mod walker;
mod windows;

pub(crate) use closures::ClosureFold;
pub(crate) use driver::{Operation, Route, reduce};
pub(crate) use leaf::Leaf;
