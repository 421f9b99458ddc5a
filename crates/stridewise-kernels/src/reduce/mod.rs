//! Reductions over any axes, and over moving windows.

mod api;
pub(crate) mod leaves;
mod methods;
pub(crate) mod ops;
mod plan;
mod run;
mod traits;
mod tuning;

pub use api::ReducePlan;
pub(crate) use api::reduce;
pub(crate) use methods::{methods, reductions};
pub(crate) use run::entry::reduce_all;
pub use traits::{ReduceOp, Reduction, ReductionInto};
