//! Feeding a reduction's input to its leaf.

mod closures;
mod driver;
mod leaf;
mod route;
mod slider;
mod walker;
mod windows;

pub(crate) use closures::ClosureFold;
pub(crate) use driver::{Operation, reduce};
pub(crate) use leaf::Leaf;
pub(crate) use route::Route;
