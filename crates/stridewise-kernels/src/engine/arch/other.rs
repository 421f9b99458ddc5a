//! The routines that other targets lack.

/// There is no instruction for it.
#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {}

pub(crate) use prefetch as prefetch_near;
