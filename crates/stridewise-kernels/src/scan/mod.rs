//! Running results along an axis.

mod api;
mod leaves;
mod methods;
pub(crate) mod ops;
mod plan;
mod run;
mod tuning;

pub(crate) use api::scan;
pub use api::{Scan, ScanInto, ScanOp, ScanPlan};
pub(crate) use methods::methods;
pub use plan::ScanMode;
