//! Advice to the operating system.

/// Asks for huge pages behind fresh memory, which then takes 512 times fewer faults to fill.
#[cfg(all(target_os = "linux", not(miri)))]
pub(crate) fn advise_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let (start, bytes) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
    let skip = start.addr().wrapping_neg() % HUGE_PAGE;
    if bytes >= 2 * HUGE_PAGE {
        let len = (bytes - skip) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is inside the slice, and this advice changes no contents. If it is
        // refused, the pages are just small.
        unsafe { libc::madvise(start.add(skip).cast(), len, libc::MADV_HUGEPAGE) };
    }
}

/// Only Linux takes such advice.
#[cfg(not(all(target_os = "linux", not(miri))))]
pub(crate) fn advise_huge_pages<T>(_memory: &mut [T]) {}
