//! What the cross-layer tests share.

mod borrow_rules;
pub mod buffer;
pub mod settings;
