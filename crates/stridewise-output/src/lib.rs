#![doc = include_str!("../README.md")]
#![no_std]

extern crate alloc;

pub mod adaptors;
mod blocks;
mod error;
mod fill;
mod fresh;
mod locate;
mod memory;
mod output;
mod sink;
mod slots;
mod writer;

pub use adaptors::discard::discard;
pub use error::OutputError;
pub use output::Output;
pub use slots::{Slot, Slots};
#[doc(no_inline)]
pub use stridewise_access::{LaneMut, Layout, Tensor, ViewMut};
pub use writer::Writer;

/// Plumbing for the sibling crates, outside the API promise.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::{
        fresh::Fresh,
        memory::Memory,
        output::Destination,
        sink::{Places, Runs, Sink, Store},
    };
}

type Result<T, E = OutputError> = core::result::Result<T, E>;
