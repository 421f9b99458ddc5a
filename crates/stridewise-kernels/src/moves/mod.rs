//! The kernels that move elements without looking at them, and the scatters.

pub(crate) mod api;
mod leaves;
mod methods;
mod plan;
mod run;
mod select_methods;
mod tuning;

pub use api::{
    concatenate::{ConcatenatePlan, concatenate, concatenate_into, stack, stack_into},
    in_place::permute_in_place,
    pad::PadPlan,
    scatter::{Combine, ScatterPlan},
    take::TakePlan,
};
pub(crate) use api::{
    pad::pad,
    rearrange::{repeat, roll, roll_in_place, tile},
    take::take,
};
pub(crate) use methods::{methods, scatters, takes};
pub use plan::pad::PadMode;
pub(crate) use plan::take::Take;
pub(crate) use run::{
    pattern::by_pattern,
    select::{compress, nonzero, scatter_points, take_points},
    within::copy_within,
};
pub(crate) use select_methods::select_methods;
