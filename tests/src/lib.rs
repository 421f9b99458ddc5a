//! What the cross-layer tests share.

mod borrow_rules;
pub mod buffer;
#[cfg(feature = "cases")]
pub mod cases;
#[cfg(feature = "fuzz")]
pub mod fuzz;
pub mod settings;
