//! Softmax and the norms.

mod api;
mod leaves;
mod methods;
pub(crate) mod ops;
mod plan;
mod run;
mod tuning;

pub use api::{Float, Normalization};
pub(crate) use methods::methods;
pub use ops::Weights;
pub(crate) use run::entry::{normalize, normalize_in_place};
#[cfg(feature = "reduce")]
pub(crate) use run::{driver::log_sum_exp, entry::Kinded, kinds::FloatKind};
