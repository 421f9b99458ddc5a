//! The built-in reductions, a file for each kind.
//!
//! Their constants are not tuning: they fix the order of arithmetic, and so the last bits.

#![forbid(unsafe_code)]

mod cells;
mod columns;
pub(crate) mod count;
pub(crate) mod extreme;
mod fold;
#[cfg(feature = "normalize")]
pub(crate) mod log_sum;
mod moments;
mod narrow;
pub(crate) mod norm;
mod plain;
pub(crate) mod position;
mod present;
mod present_moments;
pub(crate) mod product;
mod reducer;
mod rescue;
mod short_rows;
mod slide;
pub(crate) mod sum;
pub(crate) mod truth;
pub(crate) mod variance;
mod vector;
mod vectorised;
mod wide_sum;
mod wide_variance;

pub(crate) use fold::{Dealt, TileTotals, TotalGroups};
pub(crate) use narrow::narrow_totals;
pub(crate) use reducer::{BuiltIn, Divisor, FEW_BYTES, NarrowReducer, NumberReduction, Reducer};
pub(crate) use rescue::{any_needs_retry, retry_for};
pub(crate) use short_rows::SHORT_ROWS;
pub(crate) use slide::MOST_LAYERS;
