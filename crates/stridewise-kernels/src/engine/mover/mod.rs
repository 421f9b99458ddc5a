//! The tile mover: copies a rectangle of elements from one arrangement to another.
//!
//! It knows widths, not types. Every kernel brings its awkward operands into scratch through it.

mod lines;
mod method;
mod packed;
mod padded;
mod piece;
mod plain;
mod rectangle;
mod scalar;
mod short;
mod shuffle;
mod steps;
mod tile;
mod transpose;

pub(crate) use lines::Lines;
pub(crate) use method::Mover;
pub(crate) use plain::{Stride, copy_each, copy_plane};
pub(crate) use rectangle::copy_rectangle;
pub(crate) use scalar::copy_run;
pub(crate) use steps::{Grid, Spacing, Steps};
pub(crate) use tile::{Prefetch, Rows, Tile, place_for};
pub(crate) use transpose::square_of_lines;
