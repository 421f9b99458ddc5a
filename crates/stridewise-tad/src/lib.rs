#![doc = include_str!("../README.md")]
#![no_std]

extern crate alloc;

#[cfg(feature = "cache")]
mod cache;
mod descriptor;
mod error;
mod iter;
mod pack;

#[cfg(feature = "cache")]
pub use cache::TadCache;
pub use descriptor::TadDescriptor;
pub use error::TadError;
pub use iter::{TadExt, Tads};
pub use pack::TadPack;
#[doc(no_inline)]
pub use stridewise_access::{Tensor, View, ViewMut};
#[doc(no_inline)]
pub use stridewise_layout::{Axes, Layout};

type Result<T, E = TadError> = core::result::Result<T, E>;
