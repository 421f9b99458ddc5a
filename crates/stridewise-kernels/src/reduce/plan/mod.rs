//! How a reduction walks its input. That depends on the input's layout and width alone.

#![forbid(unsafe_code)]

mod order;
mod route;
mod sliding;
mod small;
mod tiled;
mod way;

pub(crate) use order::USUAL_TOTAL_BYTES;
pub(crate) use route::ReduceRoute;
pub(crate) use sliding::{Sliding, WindowBand};
pub(crate) use small::Small;
pub(crate) use tiled::{Demands, Stretch, Tiled};
pub(crate) use way::ReduceWay;
