//! How a reduction walks its input. That depends on the input's layout and width alone.

mod sliding;
mod small;
mod tiled;
mod way;

pub(crate) use sliding::{Band, Sliding};
pub(crate) use small::Small;
pub(crate) use tiled::{Demands, Stretch, Tiled};
pub(crate) use way::Way;

pub(crate) use super::order::USUAL_TOTAL_BYTES;
