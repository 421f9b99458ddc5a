//! How a reduction walks its input. That depends on the input's layout and width alone.

#![forbid(unsafe_code)]

mod dealing;
mod order;
mod route;
mod sliding;
mod small;
mod tiled;
mod way;
mod window_blocks;
mod window_roles;
mod window_sizes;
mod window_taps;

pub(crate) use dealing::Dealing;
pub(crate) use order::{TILE_ROWS, USUAL_TOTAL_BYTES};
pub(crate) use route::ReduceRoute;
pub(crate) use sliding::{Sliding, WindowBand};
pub(crate) use small::Small;
pub(crate) use tiled::{Demands, Stretch, Tiled};
pub(crate) use way::ReduceWay;
pub(crate) use window_blocks::WindowBlocks;
pub(crate) use window_roles::doublings;
pub(crate) use window_sizes::TotalSizes;
