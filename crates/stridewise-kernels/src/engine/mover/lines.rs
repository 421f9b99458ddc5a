//! A series of cache lines that safe code may change, with one check for them all.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::slice;

use crate::engine::arch::LINE;

/// Evenly spaced lines of `T`s. Their old values and their new ones are in those places, or else in other slices.
// Invariant: for `'l`, `count` lines that are `step` apart are readable from `from`, and are this
// one's alone from `to`.
pub(crate) struct Lines<'l, T> {
    from: *const T,
    to: *mut u8,
    step: usize,
    count: usize,
    borrow: PhantomData<&'l mut [T]>,
}

impl<'l, T: bytemuck::NoUninit> Lines<'l, T> {
    const SLOTS: usize = LINE / size_of::<T>();

    /// `count` lines, at least one, whose starts are `step` elements apart.
    #[inline(always)]
    pub fn new(places: &'l mut [T], step: usize, count: usize) -> Self {
        let last = (count - 1).checked_mul(step).filter(|_| count > 0);
        assert!(last.is_some_and(|last| places[last..].len() >= Self::SLOTS));
        let to = places.as_mut_ptr();
        Lines { from: to, to: to.cast(), step, count, borrow: PhantomData }
    }

    /// Takes the old values from the same places of `values`.
    #[inline(always)]
    pub fn read_from(&mut self, values: &'l [T]) {
        assert!(values.len() >= (self.count - 1) * self.step + Self::SLOTS);
        self.from = values.as_ptr();
    }

    /// Leaves the new values at the same places of `bytes`.
    #[inline(always)]
    pub fn write_to(&mut self, bytes: &'l mut [MaybeUninit<u8>]) {
        assert!(bytes.len() / size_of::<T>() >= (self.count - 1) * self.step + Self::SLOTS);
        self.to = bytes.as_mut_ptr().cast();
    }

    /// For each line in turn, calls `load` with its old values, and then `change` with its number and that
    /// result. `values_of` gives the new values in what that returns, if there are any.
    #[inline(always)]
    pub fn for_each<V>(
        self,
        load: impl Fn(&[T]) -> V,
        mut change: impl FnMut(usize, V) -> V,
        values_of: impl Fn(&V) -> Option<&[T]>,
    ) {
        let Lines { mut from, mut to, step, count, .. } = self;
        for number in 0..count {
            // SAFETY: by the invariant, and the borrow of the old values ends before the line is written.
            unsafe {
                let made = change(number, load(slice::from_raw_parts(from, Self::SLOTS)));
                if let Some(new) = values_of(&made) {
                    to.copy_from_nonoverlapping(
                        new[..Self::SLOTS].as_ptr().cast(),
                        Self::SLOTS * size_of::<T>(),
                    );
                }
            }
            (from, to) = (from.wrapping_add(step), to.wrapping_add(step * size_of::<T>()));
        }
    }
}
