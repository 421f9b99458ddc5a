//! The drivers. They know widths and addresses but no types, so they are compiled once, here.

pub(crate) mod address;
mod axis;
pub(crate) mod cloning;
pub(crate) mod concatenate;
mod direct;
pub(crate) mod elementwise;
pub(crate) mod fitting;
#[cfg(feature = "half")]
mod halves;
pub(crate) mod in_place;
pub(crate) mod indexed;
pub(crate) mod indices;
pub(crate) mod lanes;
mod line_buffer;
pub(crate) mod masks;
pub(crate) mod normalize;
pub(crate) mod outlet;
pub(crate) mod pad;
pub(crate) mod plain;
pub(crate) mod points;
mod pool;
mod prefetch;
#[cfg(feature = "rayon")]
mod rayon_pools;
pub(crate) mod reduce;
pub(crate) mod repeat;
pub(crate) mod roll;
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
pub(crate) mod within;
mod workers;
mod writer;
