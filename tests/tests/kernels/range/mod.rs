//! Finite inputs whose true result is in range give that result, although a step on the way may not
//! be in range.

mod floats;
mod integers;
pub mod lanes;
mod products;
mod reported;
mod searchable;
