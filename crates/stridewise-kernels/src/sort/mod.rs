//! Sorts, top-k and quantiles.

mod api;
mod leaves;
mod methods;
mod plan;
mod run;
mod tuning;
mod vectors;

pub use api::SortPlan;
pub(crate) use methods::{first_k_methods, methods};
pub use run::entry::SortOrder;
pub(crate) use run::entry::quantiles;
pub(crate) use run::entry::{Along, Sorting, sort_in_place, sort_with_values};
