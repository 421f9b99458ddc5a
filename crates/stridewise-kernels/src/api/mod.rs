//! The public methods and plans. They check their operands, erase their types and call a driver, so
//! a user's crate compiles little else.

pub(crate) mod axes;
mod bytes;
pub(crate) mod concatenate;
pub(crate) mod copy;
pub(crate) mod in_place;
pub(crate) mod kernels;
pub(crate) mod lanes;
pub(crate) mod map;
pub(crate) mod map_plan;
pub(crate) mod normalize;
pub(crate) mod operand;
pub(crate) mod pad;
mod rearrange;
pub(crate) mod reduce;
pub(crate) mod reductions;
pub(crate) mod scan;
pub(crate) mod scatter;
mod select;
pub(crate) mod sort;
pub(crate) mod sorting;
pub(crate) mod take;
pub(crate) mod target;
pub(crate) mod too_many;
