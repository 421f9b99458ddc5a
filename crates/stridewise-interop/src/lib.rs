#![doc = include_str!("../README.md")]

#[cfg(feature = "dlpack")]
pub mod dlpack;
mod error;
#[cfg(feature = "ndarray-0_17")]
pub mod ndarray_0_17;
#[cfg(feature = "pyo3-0_30")]
pub mod pyo3_0_30;

pub use error::InteropError;
#[doc(no_inline)]
pub use stridewise_access::{Layout, Tensor, View, ViewMut};
