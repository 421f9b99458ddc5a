//! The shared drivers and their parts. Only their entries know types, so the rest is compiled once, here.

pub(crate) mod address;
pub(crate) mod axis;
pub(crate) mod bytes;
pub(crate) mod call;
pub(crate) mod cloning;
pub(crate) mod elementwise;
mod feeder;
pub(crate) mod fetcher;
pub(crate) mod fitting;
pub(crate) mod formula;
pub(crate) mod groups;
#[cfg(feature = "half")]
pub(crate) mod halves;
mod indexed;
pub(crate) mod labels;
pub(crate) mod lanes;
pub(crate) mod lazy;
mod line_buffer;
pub(crate) mod maps;
pub(crate) mod outlet;
pub(crate) mod plain;
mod pool;
pub(crate) mod prefetch;
#[cfg(feature = "rayon")]
mod rayon_pools;
pub(crate) mod scratch;
pub(crate) mod source;
pub(crate) mod stores;
mod strips;
pub(crate) mod threads;
#[cfg(feature = "half")]
pub(crate) mod through_f32;
pub(crate) mod tiles;
pub(crate) mod tuples;
pub(crate) mod typed;
pub(crate) mod workers;
pub(crate) mod writer;
