//! The work on one tile of indices, masks or totals.

#![forbid(unsafe_code)]

pub(crate) mod indices;
pub(crate) mod masks;
pub(crate) mod places;
pub(crate) mod scatter;
