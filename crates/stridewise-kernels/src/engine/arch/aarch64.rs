//! The routines that 64-bit Arm has of its own.

/// Starts to load a line into L2. The address may be anything.
#[inline(always)]
pub(crate) fn prefetch(_address: *const u8) {
    #[cfg(not(miri))]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}

/// Like [`prefetch`], but into L1.
#[inline(always)]
pub(crate) fn prefetch_near(_address: *const u8) {
    #[cfg(not(miri))]
    // SAFETY: a prefetch never faults, and changes no register or memory.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
    }
}
