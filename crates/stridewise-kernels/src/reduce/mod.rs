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
#[cfg(feature = "normalize")]
pub(crate) use run::{AnyReducer, Operation, windows::slide};
pub use traits::{ReduceOp, Reduction, ReductionInto};
