//! The GPU's entry point, and the run-time support that a `no_std` binary must name.

use core::{
    alloc::{GlobalAlloc, Layout},
    arch::nvptx::{_block_dim_x, _block_idx_x, _thread_idx_x, free, malloc, trap},
    panic::PanicInfo,
    slice,
};

use crate::Job;

/// Runs one thread of `job`.
///
/// # Safety
/// - `input` points to `input_len` numbers, which nothing writes meanwhile.
/// - The job's output layout has no two indices on one element, and from `output` it reaches only
///   bytes that nothing else uses meanwhile.
/// - The launch is one-dimensional.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn mean_to_bytes(
    job: Job,
    input: *const f32,
    input_len: usize,
    output: *mut u8,
) {
    // SAFETY: the caller's duty. Each thread has its own number, and so its own byte.
    unsafe {
        let thread = _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize;
        let input = slice::from_raw_parts(input, input_len);
        job.run_one(thread, input, |offset| &mut *output.add(offset));
    }
}

/// The layers link `alloc`, so an allocator has to exist. The kernel never calls it, so its
/// PTX does not mention `malloc`.
#[global_allocator]
static HEAP: DeviceHeap = DeviceHeap;

struct DeviceHeap;

// SAFETY: CUDA's heap aligns every block to 16 bytes, and more is refused.
unsafe impl GlobalAlloc for DeviceHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: any size may be asked for.
        if layout.align() <= 16 {
            unsafe { malloc(layout.size()) }.cast()
        } else {
            core::ptr::null_mut()
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, _: Layout) {
        // SAFETY: by the caller's duty the block came from `malloc`.
        unsafe { free(pointer.cast()) }
    }
}

#[panic_handler]
fn panic(_: &PanicInfo) -> ! {
    // SAFETY: it only ends the kernel, with an error that the host sees.
    unsafe { trap() }
}
