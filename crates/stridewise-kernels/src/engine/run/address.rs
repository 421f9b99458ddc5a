//! Operands with their types erased.

use stridewise_layout::Layout;

use super::threads::Threads;
use crate::engine::machine::Machine;
use crate::engine::plan::plane::Strided;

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

/// A view to read, with the settings to run a kernel under.
// Invariant: each offset of `layout`, counted from `first`, leads to a readable element of `width`
// bytes for `'s`.
#[derive(Clone, Copy, Debug)]
pub struct Source<'s> {
    first: Address,
    pub(crate) layout: &'s Layout,
    pub(crate) width: usize,
    pub(crate) threads: Threads<'s>,
    pub(crate) machine: Option<Machine>,
}

impl<'s> Source<'s> {
    /// # Safety
    /// With `origin`, `layout` is that of a view that may be read for `'s`.
    #[inline(always)]
    pub(crate) unsafe fn new<T>(origin: *const T, layout: &'s Layout) -> Self {
        let first = Address::of(origin.wrapping_offset(layout.offset()));
        Source { first, layout, width: size_of::<T>(), threads: Threads::ONE, machine: None }
    }

    /// Elements that are known only by their width. `origin` is at offset 0.
    ///
    /// # Safety
    /// As for [`new`](Self::new), at any alignment.
    pub(crate) unsafe fn of_bytes(origin: *const u8, layout: &'s Layout, width: usize) -> Self {
        let first = Address::of(Address::of(origin).bytes(layout.offset(), width));
        Source { first, layout, width, threads: Threads::ONE, machine: None }
    }

    /// Other elements, the first of which is `offset` places after this one's.
    ///
    /// # Safety
    /// They are some of this one's.
    pub(crate) unsafe fn part(self, offset: isize, layout: &'s Layout) -> Self {
        Source { first: Address::of(self.at(offset)), layout, ..self }
    }

    #[inline(always)]
    pub(crate) fn on(self, threads: Threads<'s>, machine: Option<Machine>) -> Self {
        Source { threads, machine, ..self }
    }

    #[inline(always)]
    pub(crate) fn first(&self) -> Address {
        self.first
    }

    /// Where the element `offset` places after the first lies.
    #[inline(always)]
    pub(crate) fn at(&self, offset: isize) -> *const u8 {
        self.first.bytes(offset, self.width)
    }

    #[inline(always)]
    pub(crate) fn machine(&self) -> Machine {
        self.machine.unwrap_or_else(Machine::host)
    }

    #[inline(always)]
    pub(crate) fn strided(&self) -> Strided<'s> {
        Strided::new(self.layout, self.width)
    }
}
