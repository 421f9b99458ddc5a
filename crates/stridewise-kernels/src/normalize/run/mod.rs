//! Bringing lanes to the leaves, and their results out again.

pub(crate) mod driver;
pub(crate) mod entry;
pub(crate) mod kinds;
mod weights;
