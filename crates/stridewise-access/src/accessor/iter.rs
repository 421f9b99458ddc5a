//! Iterating the elements, lanes and TADs of an accessor.

use core::array;

use stridewise_index::{Loop, Offsets, plumbing::FixedRank};
use stridewise_layout::{Axes, Axis};

use crate::{
    Accessor, AccessorMut, AccessorOf, ElementRef, Result,
    iter::{AccessorIter, Elements, Iter, Lanes, SubAccessors},
};

impl<R: ElementRef, const RANK: usize> AccessorOf<R, RANK> {
    /// The offset of each index of the axes other than `inner`; all 0 if there is no element.
    #[inline(always)]
    fn starts(&self, inner: Axes) -> Offsets<1, FixedRank<RANK>> {
        // With every axis in the walk, an empty accessor has no start.
        let is_hollow = !inner.is_empty() && self.is_empty();
        Offsets::of_loops(array::from_fn(|axis| match inner.contains(axis) {
            true => Loop::ONCE,
            false => Loop {
                extent: self.shape[axis],
                strides: [if is_hollow { 0 } else { self.strides[axis] }],
            },
        }))
    }

    #[inline(always)]
    fn into_lanes(self, axis: impl Axis) -> Result<AccessorIter<Lanes<R>, RANK>> {
        let axis = axis.resolve(RANK)?;
        let lanes = Lanes { origin: self.first, stride: self.strides[axis], len: self.shape[axis] };
        // SAFETY: the lanes partition the indices of the accessor, which is consumed.
        Ok(unsafe { Iter::new(self.starts(Axes::new(axis, RANK)?), lanes) })
    }

    #[inline(always)]
    fn into_tads<const M: usize>(
        self,
        axes: [impl Axis; M],
    ) -> Result<AccessorIter<SubAccessors<R, M>, RANK>> {
        let axes = Axes::new(axes, RANK)?;
        let (mut tad, mut found) =
            (AccessorOf { first: self.first, shape: [0; M], strides: [0; M] }, 0);
        for axis in 0..RANK {
            if axes.contains(axis) {
                (tad.shape[found], tad.strides[found]) = (self.shape[axis], self.strides[axis]);
                found += 1;
            }
        }
        // SAFETY: the TADs partition the indices of the accessor, which is consumed.
        Ok(unsafe { Iter::new(self.starts(axes), SubAccessors(tad)) })
    }
}

/// The reading methods, written once. What a shared accessor hands out outlives the accessor.
macro_rules! reading {
    ($life:lifetime, $shared:expr) => {
        /// The elements, in logical order.
        #[inline(always)]
        pub fn iter(&self) -> AccessorIter<Elements<&$life T>, RANK> {
            $shared(self).into_iter()
        }

        /// The lanes along `axis`, row-major over the other axes.
        #[inline(always)]
        pub fn lanes(&self, axis: impl Axis) -> Result<AccessorIter<Lanes<&$life T>, RANK>> {
            $shared(self).into_lanes(axis)
        }

        /// The sub-tensors that span `axes`, ascending, row-major over the other axes.
        #[inline(always)]
        pub fn tads<const M: usize>(
            &self,
            axes: [impl Axis; M],
        ) -> Result<AccessorIter<SubAccessors<&$life T, M>, RANK>> {
            $shared(self).into_tads(axes)
        }
    };
}

impl<'a, T, const RANK: usize> Accessor<'a, T, RANK> {
    reading!('a, Self::clone);
}

impl<T, const RANK: usize> AccessorMut<'_, T, RANK> {
    reading!('_, Self::accessor);

    /// The mutable form of [`iter`](Self::iter).
    #[inline(always)]
    pub fn iter_mut(&mut self) -> AccessorIter<Elements<&mut T>, RANK> {
        self.accessor_mut().into_iter()
    }

    /// The mutable form of [`lanes`](Self::lanes).
    #[inline(always)]
    pub fn lanes_mut(&mut self, axis: impl Axis) -> Result<AccessorIter<Lanes<&mut T>, RANK>> {
        self.accessor_mut().into_lanes(axis)
    }

    /// The mutable form of [`tads`](Self::tads).
    #[inline(always)]
    pub fn tads_mut<const M: usize>(
        &mut self,
        axes: [impl Axis; M],
    ) -> Result<AccessorIter<SubAccessors<&mut T, M>, RANK>> {
        self.accessor_mut().into_tads(axes)
    }
}

impl<R: ElementRef, const RANK: usize> IntoIterator for AccessorOf<R, RANK> {
    type Item = R;
    type IntoIter = AccessorIter<Elements<R>, RANK>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        // SAFETY: the walk visits each index once, and the accessor is consumed.
        unsafe { Iter::new(self.starts(Axes::NONE), Elements(self.first)) }
    }
}
