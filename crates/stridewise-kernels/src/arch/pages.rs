//! Asking for huge pages.

/// Advises the kernel to back a large fresh buffer with huge pages.
pub(crate) fn advise_huge_pages<T>(_buffer: &mut [T]) {}
