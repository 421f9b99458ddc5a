//! Sorting machine words. Every sort of numbers is reduced to this.
//!
//! Words are signed, because x86 before AVX-512 compares only signed 64-bit integers.

mod network;
mod partition;
mod quick;
mod registers;
mod window;
mod word;

pub(crate) use network::{BLOCK, Columns, panel_len, sort_columns};
pub(crate) use quick::{sort_lane, split_lane};
pub(crate) use word::{Wanted, Word};
