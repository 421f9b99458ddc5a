//! The number types, and what the kernels need to know about each.

mod big;
#[cfg(feature = "half")]
pub(crate) mod halves;
mod keys;
mod outcome;
mod primitives;
pub(crate) mod scaled;
mod tables;
mod traits;

pub(crate) use big::{Big, outgrowing};
pub(crate) use keys::{Coding, Key, Keys, extreme_of};
pub(crate) use outcome::{Estimate, Exact, Outcome, always_fits};
pub(crate) use tables::{PerKind, of_kind, per_kind};
pub(crate) use traits::{AsNumber, Kind, Numeric, Primitive};
pub use traits::{Integer, Number, NumberOutput, Truth};
