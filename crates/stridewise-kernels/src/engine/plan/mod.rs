//! The decisions that layouts, widths and a machine allow. Nothing here knows an element type or an
//! address.

#![forbid(unsafe_code)]

pub(crate) mod batches;
mod caches;
pub(crate) mod checks;
pub(crate) mod choice;
pub(crate) mod footprint;
pub(crate) mod guide;
pub(crate) mod lanes;
pub(crate) mod map;
pub(crate) mod placement;
pub(crate) mod plane;
pub(crate) mod planned;
pub(crate) mod staging;
pub(crate) mod strips;
pub(crate) mod tiling;
pub(crate) mod traversal;
pub(crate) mod windows;
