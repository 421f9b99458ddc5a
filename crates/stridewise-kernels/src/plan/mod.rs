//! Every decision that layouts, widths and a machine allow, made once. Nothing here knows an
//! element type or an address.

#![forbid(unsafe_code)]

pub(crate) mod batches;
mod caches;
pub(crate) mod checks;
pub(crate) mod concatenate;
pub(crate) mod footprint;
pub(crate) mod in_place;
pub(crate) mod lanes;
pub(crate) mod lookup;
pub(crate) mod normalize;
mod order;
pub(crate) mod pad;
pub(crate) mod placement;
pub(crate) mod plane;
pub(crate) mod reduce;
pub(crate) mod scan;
pub(crate) mod scatter;
pub(crate) mod sort;
pub(crate) mod staging;
pub(crate) mod strips;
pub(crate) mod take;
pub(crate) mod tiling;
pub(crate) mod traversal;
