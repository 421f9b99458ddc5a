//! Writing or combining values where indices point, in place.

mod carried;
mod driver;
mod entries;
mod entry;
mod job;
mod totals;
mod update;

pub(crate) use driver::apply;
pub(crate) use entry::{PlannedScatter, Updates};
pub(crate) use update::Update;
