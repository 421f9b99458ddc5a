//! What the cross-layer tests share.

pub mod buffer;
pub mod settings;
