//! How lanes and moving windows are put in order.

#![forbid(unsafe_code)]

mod lanes;
mod moving;

pub(crate) use lanes::{Demand, Goal, SortLanes, SortRoute, strategy_for_first};
pub(crate) use moving::{MovingPlan, MovingWay};
