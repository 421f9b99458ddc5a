//! Everything that depends on the instruction set or the operating system.

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(not(target_arch = "x86_64"))]
mod baseline;
mod blocks;
mod caches;
mod dispatch;
#[cfg(feature = "rayon")]
mod forks;
#[cfg(feature = "half")]
mod halves;
mod level;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod other;
mod pages;

pub(crate) mod unaligned;
mod vectors;
mod widths;
#[cfg(target_arch = "x86_64")]
mod x86;

#[cfg(target_arch = "aarch64")]
pub(crate) use aarch64::*;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use baseline::*;
pub(crate) use blocks::{Blocks, Narrow};
pub(crate) use caches::cache_bytes;
pub(crate) use dispatch::{Job, in_own_frame, no_places, prefetch_ahead, prefetch_bytes};
#[cfg(feature = "rayon")]
pub(crate) use forks::fork_depth;
pub use level::SimdLevel;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) use other::*;
pub(crate) use pages::advise_huge_pages;
pub use pages::set_huge_page_advice;
pub(crate) use vectors::{FoldBytes, LINE, Vectors};
pub(crate) use widths::Width;
#[cfg(target_arch = "x86_64")]
pub(crate) use x86::*;
