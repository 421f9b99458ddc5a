//! Bringing lanes to a sort's leaf, and its results out again.

mod indices;
mod values;
mod walk;

pub(crate) use indices::{index_bytes, rank, sort_by_keys};
pub(crate) use values::{quantiles, select, sort};
pub(crate) use walk::Sort;
