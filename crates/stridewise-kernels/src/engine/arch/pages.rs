//! Advice to the operating system.

use std::sync::atomic::{AtomicBool, Ordering};

static ADVISES: AtomicBool = AtomicBool::new(true);

/// Sets, for the whole process, whether results and scratch of 4 MiB or more are advised to use
/// huge pages. It is on by default, and only Linux takes such advice.
///
/// The advice makes fresh memory much quicker to fill. But it stays on those addresses after the
/// `Vec` is gone, so an allocator that reuses them for small objects may hold more memory.
pub fn set_huge_page_advice(enabled: bool) {
    ADVISES.store(enabled, Ordering::Relaxed);
}

/// Asks for huge pages behind fresh memory, which then takes 512 times fewer faults to fill.
#[cfg(all(target_os = "linux", not(miri)))]
#[inline]
pub(crate) fn advise_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;

    /// # Safety
    /// The bytes are the caller's, and are at least a huge page.
    #[inline(never)]
    unsafe fn advise(start: *mut u8, bytes: usize) {
        let skip = start.addr().wrapping_neg() % HUGE_PAGE;
        let len = (bytes - skip) / HUGE_PAGE * HUGE_PAGE;
        if ADVISES.load(Ordering::Relaxed) {
            // SAFETY: the range is inside those bytes, and this advice changes no contents. If it
            // is refused, the pages are just small.
            unsafe { libc::madvise(start.add(skip).cast(), len, libc::MADV_HUGEPAGE) };
        }
    }

    if size_of_val(memory) >= 2 * HUGE_PAGE {
        // SAFETY: those are the slice's bytes.
        unsafe { advise(memory.as_mut_ptr().cast(), size_of_val(memory)) };
    }
}

/// Only Linux takes such advice.
#[cfg(not(all(target_os = "linux", not(miri))))]
pub(crate) fn advise_huge_pages<T>(_memory: &mut [T]) {}
