//! Measuring what one thread allocates.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

thread_local!(static BYTES: Cell<usize> = const { Cell::new(0) });
thread_local!(static FREED: Cell<usize> = const { Cell::new(0) });

/// Install it as the `#[global_allocator]` of a test that calls [`allocated_by`].
#[derive(Debug)]
pub struct CountingAllocator;

// SAFETY: every call goes to the system allocator unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.set(BYTES.get().wrapping_add(layout.size()));
        // SAFETY: the caller's duty.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        FREED.set(FREED.get().wrapping_add(layout.size()));
        // SAFETY: the caller's duty.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The bytes that `work` asks for on this thread, in total.
pub fn allocated_by<R>(work: impl FnOnce() -> R) -> usize {
    let start = BYTES.get();
    drop(std::hint::black_box(Box::new(0_u8)));
    assert_eq!(BYTES.get(), start + 1, "the counting allocator is not installed");
    std::hint::black_box(work());
    BYTES.get() - start - 1
}

/// By how many bytes `work` grows the heap that this thread holds. Freeing counts against it.
pub fn retained_by(work: impl FnOnce()) -> isize {
    let mut freed = 0;
    let allocated = allocated_by(|| {
        let start = FREED.get();
        work();
        freed = FREED.get().wrapping_sub(start);
    });
    allocated.wrapping_sub(freed) as isize
}
