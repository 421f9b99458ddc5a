//! The kernels that move elements without looking at them, and the scatters.

mod api;
mod leaves;
mod methods;
pub(crate) mod ops;
mod plan;
mod run;
mod select_methods;
mod tuning;

pub use api::concatenate::{ConcatenatePlan, concatenate, concatenate_into, stack, stack_into};
pub use api::in_place::permute_in_place;
pub use api::pad::PadPlan;
pub(crate) use api::pad::pad;
pub(crate) use api::rearrange::{repeat, roll, roll_in_place, tile};
pub use api::scatter::{Combine, ScatterPlan};
pub use api::take::TakePlan;
pub(crate) use api::take::take;
pub(crate) use methods::{methods, scatters, takes};
pub use plan::pad::PadMode;
pub(crate) use plan::take::Take;
pub(crate) use run::pattern::by_pattern;
pub(crate) use run::select::{compress, nonzero, scatter_points, take_points};
pub(crate) use run::within::copy_within;
pub(crate) use select_methods::select_methods;
