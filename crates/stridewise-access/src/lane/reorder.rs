//! Exchanging the elements of a lane.

use core::{mem, ptr};

use stridewise_layout::LayoutError;

use crate::{LaneMut, Result};

impl<T> LaneMut<'_, T> {
    /// Exchanges the elements at two indices, which may be equal.
    #[inline]
    pub fn swap(&mut self, first: usize, second: usize) -> Result<()> {
        self.check_index(first.max(second))?;
        self.exchange(first, second);
        Ok(())
    }

    /// Reverses the elements in memory. [`flip`](Self::flip) reverses only the lane's view of them.
    pub fn reverse(&mut self) {
        if let Some(slice) = self.as_mut_slice() {
            return slice.reverse();
        }
        let mut elements = self.iter_mut();
        while let (Some(front), Some(back)) = (elements.next(), elements.next_back()) {
            mem::swap(front, back);
        }
    }

    #[inline]
    pub(super) fn check_index(&self, index: usize) -> Result<()> {
        if index >= self.len {
            return Err(LayoutError::IndexOutOfRange { index, axis: 0, extent: self.len }.into());
        }
        Ok(())
    }

    /// [`swap`](Self::swap) for indices that only a bug could put out of range.
    #[inline(always)]
    pub(super) fn exchange(&mut self, first: usize, second: usize) {
        assert!(first < self.len && second < self.len);
        // SAFETY: both are elements, which `self` borrows mutably; `ptr::swap` lets them coincide.
        unsafe { ptr::swap(self.place(first), self.place(second)) }
    }

    /// The address of an element, made without a reference so that several can be in use at once.
    ///
    /// # Safety
    /// `index` is below the length.
    #[inline(always)]
    pub(super) unsafe fn place(&mut self, index: usize) -> *mut T {
        // SAFETY: the caller's duty. By V3 the product cannot overflow.
        unsafe { self.first.shifted(self.stride * index as isize) }.pointer().as_ptr()
    }
}
