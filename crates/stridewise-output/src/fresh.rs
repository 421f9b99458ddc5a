//! The output behind a kernel's allocating form.

use alloc::vec::Vec;
use core::{fmt, mem::MaybeUninit};

use stridewise_access::{AccessError, Tensor, plumbing::reserve};
use stridewise_layout::{Layout, plumbing::element_count};

use crate::{
    Result,
    sink::{Runs, Sink, Store, conform, put_each, sealed::Sealed},
};

/// A tensor that is yet to be filled. Dropping it frees the memory, and leaks any elements.
// Invariant: `layout` is row-major, and `first` is the start of `data`, which has room for it.
pub struct Fresh<T> {
    data: Vec<T>,
    first: *mut T,
    layout: Layout,
}

// SAFETY: through `&self` a thread can only move values in, each to a place that is its alone.
unsafe impl<T: Send> Sync for Fresh<T> {}

impl<T> Fresh<T> {
    /// `prepare` sees the memory before anything is written.
    #[inline(always)]
    pub fn new(
        shape: &[usize],
        prepare: impl FnOnce(&mut [MaybeUninit<T>]),
    ) -> Result<Self, AccessError> {
        let len = element_count(shape)?;
        let mut data = reserve(len)?;
        prepare(data.spare_capacity_mut());
        Ok(Fresh { first: data.as_mut_ptr(), data, layout: Layout::of_checked_shape(shape) })
    }
}

impl<T> Sealed for Fresh<T> {}

impl<T> Sink for Fresh<T> {
    type Value = T;
    type Done = Tensor<T>;
    const FLAT: bool = false;
    const UNINIT: bool = true;
    const LENDS: bool = true;
    const WIDTH: usize = size_of::<T>();

    #[inline(always)]
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn conform(&mut self, shape: &[usize]) -> Result<()> {
        conform(&mut self.layout, shape, false)
    }

    #[inline(always)]
    fn check_disjoint(&self) -> Result<()> {
        Ok(())
    }

    fn address(&self) -> usize {
        self.first.addr()
    }

    #[inline(always)]
    fn lend(&self) -> *mut T {
        self.first
    }

    #[inline(always)]
    unsafe fn put(&self, offset: isize, value: T) {
        // SAFETY: each offset of the layout is inside the memory.
        unsafe { self.first.offset(offset).write(value) }
    }

    #[inline(always)]
    unsafe fn put_runs(
        &self,
        store: &mut impl Store,
        runs: Runs,
        value: impl FnMut(usize, usize) -> T,
    ) {
        let first = self.first.wrapping_offset(runs.first);
        // SAFETY: the caller has those positions, and there is nothing to drop there.
        unsafe {
            match runs.step {
                1 => store.write((first, runs.pitch), [runs.count, runs.len], value),
                _ => put_each(self, runs, value),
            }
        }
    }

    #[inline(always)]
    unsafe fn finish(mut self) -> Tensor<T> {
        // SAFETY: every position has been written, and the layout is as a tensor needs it.
        unsafe {
            self.data.set_len(self.layout.len());
            Tensor::from_parts(self.data, self.layout)
        }
    }
}

impl<T> fmt::Debug for Fresh<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Fresh").field(&self.layout).finish()
    }
}
