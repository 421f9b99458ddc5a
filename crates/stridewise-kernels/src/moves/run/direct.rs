//! Copying between raw strided blocks, for the kernels that move elements within one buffer.

use stridewise_layout::Layout;

use crate::engine::{Address, Machine, Operands, Outlet, Strided, Threads, elementwise};

/// The first element of a block, and its strides.
pub(super) type Place<'p> = (*mut u8, &'p [isize]);

/// Like a failed `Box`, it panics if there is no memory for a few kilobytes: its callers have moved
/// elements already, and cannot return an error.
///
/// # Safety
/// The blocks have `shape` and elements of `width` bytes, and are apart. The first is readable with no
/// uninitialised byte, and the second is writable.
pub(super) unsafe fn copy(
    shape: &[usize],
    width: usize,
    from: Place<'_>,
    to: Place<'_>,
    machine: Machine,
    threads: Threads<'_>,
) {
    let layout = &Layout::new(shape, to.1, 0).expect("the block is in memory");
    let outlet = &Outlet::of_memory(Address::of(to.0), layout, width);
    let strided = &[to.1, from.1].map(|strides| Strided { shape, strides, width });
    let operands = Operands { strided, firsts: &[Address::of(from.0)], base: 0, outlet };
    // SAFETY: the caller vouches for both.
    let done = unsafe { elementwise::run(&operands, None, Some(machine), threads) };
    assert!(done.is_ok(), "there is no memory for a few kilobytes of scratch");
}
