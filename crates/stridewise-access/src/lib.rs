#![doc = include_str!("../README.md")]
#![no_std]

extern crate alloc;

mod accessor;
mod bounds;
mod cursor;
mod error;
mod format;
pub mod iter;
mod lane;
mod origin;
mod tensor;
mod view;

pub use accessor::{Accessor, AccessorMut, AccessorOf};
pub use cursor::{Cursor, CursorIndex, CursorMut, CursorOf};
pub use error::AccessError;
pub use iter::lockstep::{lockstep, lockstep_unordered};
pub use lane::{Lane, LaneMut, LaneOf};
pub use origin::ElementRef;
#[doc(no_inline)]
pub use stridewise_index::Coords;
#[doc(no_inline)]
pub use stridewise_layout::{Layout, LayoutError};
pub use tensor::Tensor;
pub use view::{AsView, AsViewMut, IntoView, View, ViewMut, ViewOf, ViewOrList};

/// Plumbing for the sibling crates, outside the API promise.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::{iter::Items, origin::Origin, tensor::reserve};
}

type Result<T, E = AccessError> = core::result::Result<T, E>;
