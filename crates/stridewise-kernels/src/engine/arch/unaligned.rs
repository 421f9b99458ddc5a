//! Reading and writing at any alignment.
//!
//! With debug assertions, the standard library's versions compare addresses with that of a local
//! variable. That keeps the value out of registers, and the loop round it from vectorising.

#[repr(C, packed)]
struct Unaligned<T>(T);

/// # Safety
/// `from` holds a valid `T`, which may be moved out.
#[inline(always)]
pub(crate) unsafe fn read<T>(from: *const T) -> T {
    // SAFETY: the caller's duty; any address is aligned for a packed value.
    unsafe { from.cast::<Unaligned<T>>().read().0 }
}

/// # Safety
/// `to` is writable for a `T`.
#[inline(always)]
pub(crate) unsafe fn write<T>(to: *mut T, value: T) {
    // SAFETY: the caller's duty; any address is aligned for a packed value.
    unsafe { to.cast::<Unaligned<T>>().write(Unaligned(value)) }
}
