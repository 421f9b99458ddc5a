//! What happens to one tile, as safe code on slices. A leaf knows its types, and nothing of
//! layouts, threads or outputs.

#![forbid(unsafe_code)]

pub(crate) mod indices;
pub(crate) mod load;
pub(crate) mod masks;
pub(crate) mod normalize;
pub(crate) mod reduce;
pub(crate) mod scaled;
pub(crate) mod scan;
pub(crate) mod scatter;
pub(crate) mod sort;
