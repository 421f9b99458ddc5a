//! Bringing lanes to the leaves, and their results out again.

mod driver;
pub(crate) mod entry;
mod kinds;
mod log_sum_exp;
mod weights;
