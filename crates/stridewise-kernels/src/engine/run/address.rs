//! A pointer with its type erased.

/// An address that threads share. Whoever makes one answers for what is done through it.
#[derive(Clone, Copy, Debug)]
pub struct Address(*mut u8);

// SAFETY: it is only a number until `unsafe` code uses it, and that code divides the memory.
unsafe impl Send for Address {}
// SAFETY: as for `Send`.
unsafe impl Sync for Address {}

impl Address {
    pub const NONE: Address = Address(std::ptr::null_mut());

    #[inline(always)]
    pub fn of<T>(pointer: *const T) -> Address {
        Address(pointer.cast_mut().cast())
    }

    /// Where the element `offset` places on lies, if elements have `width` bytes.
    #[inline(always)]
    pub fn bytes(self, offset: isize, width: usize) -> *mut u8 {
        self.0.wrapping_offset(offset.wrapping_mul(width as isize))
    }

    /// Where the `T` at `offset` lies.
    #[inline(always)]
    pub fn at<T>(self, offset: isize) -> *mut T {
        self.0.cast::<T>().wrapping_offset(offset)
    }
}
