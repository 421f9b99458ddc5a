//! How a layout stores its extents and strides.
//!
//! A view is quick when the compiler can keep these numbers in registers, and drop those that
//! nobody reads. It does so only while no call is given their address. So all that is slow here
//! takes the heap's copy, and returns by value or in a box.

use alloc::{boxed::Box, vec::Vec};
use core::{array, mem::ManuallyDrop};

use crate::shape::INLINE_RANK;

/// An extent and a stride.
pub(crate) type Dim = (usize, isize);

/// Fills the arrays past the rank. It changes neither a product of extents nor an offset.
const PADDING: Dim = (1, 0);

pub(crate) struct Dims {
    rank: usize,
    shape: [usize; INLINE_RANK],
    strides: [isize; INLINE_RANK],
    /// Replaces the arrays if the rank is above [`INLINE_RANK`]. The compiler's own code to drop
    /// it would take its address.
    spilled: ManuallyDrop<Option<Box<Spill>>>,
}

#[derive(Clone)]
struct Spill {
    shape: Vec<usize>,
    strides: Vec<isize>,
}

impl Spill {
    #[cold]
    #[inline(never)]
    fn from_fn(rank: usize, dim: impl FnMut(usize) -> Dim) -> Box<Spill> {
        let (mut shape, mut strides): (Vec<_>, Vec<_>) = (0..rank).rev().map(dim).unzip();
        shape.reverse();
        strides.reverse();
        Box::new(Spill { shape, strides })
    }

    #[cold]
    #[inline(never)]
    fn duplicate(&self) -> Box<Spill> {
        Box::new(self.clone())
    }

    #[cold]
    #[inline(never)]
    #[allow(clippy::boxed_local, reason = "freeing the box is its job")]
    fn free(self: Box<Self>) {}

    #[cold]
    #[inline(never)]
    fn get(&self, axis: usize) -> Dim {
        (self.shape[axis], self.strides[axis])
    }

    #[cold]
    #[inline(never)]
    fn set(&mut self, axis: usize, dim: Dim) {
        (self.shape[axis], self.strides[axis]) = dim;
    }

    #[cold]
    #[inline(never)]
    fn count(&self) -> usize {
        self.shape.iter().product()
    }

    #[cold]
    #[inline(never)]
    fn picked(&self, rank: usize, source: impl Fn(usize) -> usize) -> Box<Dims> {
        Box::new(Dims::from_fn(rank, |axis| self.get(source(axis))))
    }
}

impl Dims {
    /// Calls `dim` for each axis, last first.
    #[inline(always)]
    pub fn from_fn(rank: usize, mut dim: impl FnMut(usize) -> Dim) -> Dims {
        let (mut shape, mut strides) = ([PADDING.0; INLINE_RANK], [PADDING.1; INLINE_RANK]);
        let mut spilled = None;
        if rank > INLINE_RANK {
            spilled = Some(Spill::from_fn(rank, dim));
        } else {
            // With a fixed trip count every index is a constant.
            for axis in (0..INLINE_RANK).rev() {
                if axis < rank {
                    (shape[axis], strides[axis]) = dim(axis);
                }
            }
        }
        Dims { rank, shape, strides, spilled: ManuallyDrop::new(spilled) }
    }

    /// At most as many axes, of which `axis` is this one's `source(axis)`.
    #[inline(always)]
    pub fn picked(&self, rank: usize, source: impl Fn(usize) -> usize) -> Dims {
        if let Some(spill) = self.spill() {
            return *spill.picked(rank, source);
        }
        let (mut shape, mut strides) = ([PADDING.0; INLINE_RANK], [PADDING.1; INLINE_RANK]);
        for axis in 0..INLINE_RANK {
            if axis < rank {
                (shape[axis], strides[axis]) = self.inline(source(axis));
            }
        }
        Dims { rank, shape, strides, spilled: ManuallyDrop::new(None) }
    }

    #[inline(always)]
    fn spill(&self) -> Option<&Spill> {
        self.spilled.as_deref()
    }

    #[inline(always)]
    fn inline(&self, axis: usize) -> Dim {
        (self.shape[axis % INLINE_RANK], self.strides[axis % INLINE_RANK])
    }

    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.rank
    }

    #[inline(always)]
    pub fn shape(&self) -> &[usize] {
        match self.shape.get(..self.rank) {
            Some(shape) => shape,
            None => self.spill().map_or(&[], |spill| &spill.shape),
        }
    }

    #[inline(always)]
    pub fn strides(&self) -> &[isize] {
        match self.strides.get(..self.rank) {
            Some(strides) => strides,
            None => self.spill().map_or(&[], |spill| &spill.strides),
        }
    }

    /// The extents and strides. The rank is `RANK`, or both are at most [`INLINE_RANK`] and padding
    /// fills the rest.
    #[inline(always)]
    pub fn first<const RANK: usize>(&self) -> ([usize; RANK], [isize; RANK]) {
        let dim = |axis| if RANK <= INLINE_RANK { self.inline(axis) } else { self.get(axis) };
        (array::from_fn(|axis| dim(axis).0), array::from_fn(|axis| dim(axis).1))
    }

    /// `axis` is below the rank.
    #[inline(always)]
    pub fn get(&self, axis: usize) -> Dim {
        match self.spill() {
            Some(spill) => spill.get(axis),
            None => self.inline(axis),
        }
    }

    /// `axis` is below the rank.
    #[inline(always)]
    pub fn set(&mut self, axis: usize, dim: Dim) {
        match self.spilled.as_deref_mut() {
            Some(spill) => spill.set(axis, dim),
            None => (self.shape[axis % INLINE_RANK], self.strides[axis % INLINE_RANK]) = dim,
        }
    }

    /// The product of the extents.
    #[inline(always)]
    pub fn count(&self) -> usize {
        match self.spill() {
            Some(spill) => spill.count(),
            None => self.shape.iter().product(),
        }
    }
}

impl Clone for Dims {
    #[inline(always)]
    fn clone(&self) -> Dims {
        Dims { spilled: ManuallyDrop::new(self.spill().map(Spill::duplicate)), ..*self }
    }
}

impl Drop for Dims {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(spill) = self.spilled.take() {
            spill.free();
        }
    }
}
