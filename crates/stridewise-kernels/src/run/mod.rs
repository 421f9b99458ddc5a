//! The drivers. They know widths and addresses but no types, so they are compiled once, here.

pub(crate) mod address;
mod axis;
pub(crate) mod cloning;
pub(crate) mod concatenate;
pub(crate) mod elementwise;
pub(crate) mod indices;
pub(crate) mod lanes;
mod line_buffer;
pub(crate) mod outlet;
pub(crate) mod pad;
pub(crate) mod plain;
mod prefetch;
pub(crate) mod reduce;
pub(crate) mod scan;
pub(crate) mod scatter;
pub(crate) mod scratch;
pub(crate) mod sort;
pub(crate) mod stores;
mod strips;
pub(crate) mod take;
pub(crate) mod threads;
#[cfg(feature = "half")]
pub(crate) mod through_f32;
pub(crate) mod typed;
mod workers;
mod writer;
