//! A series of cache lines that safe code may change, with one check for them all.

use std::marker::PhantomData;
use std::slice;

use crate::engine::arch::LINE;

/// Evenly spaced lines of `T`s. Their old values are in those places, or else in another slice.
// Invariant: for `'l`, `count` lines that are `step` apart are readable from `from`, and are this
// one's alone from `to`.
pub(crate) struct Lines<'l, T> {
    from: *const T,
    to: *mut T,
    step: usize,
    count: usize,
    borrow: PhantomData<&'l mut [T]>,
}

impl<'l, T: Copy> Lines<'l, T> {
    const SLOTS: usize = LINE / size_of::<T>();

    /// `count` lines, at least one, whose starts are `step` elements apart.
    #[inline(always)]
    pub fn new(places: &'l mut [T], step: usize, count: usize) -> Self {
        let last = (count - 1).checked_mul(step).filter(|_| count > 0);
        assert!(last.is_some_and(|last| places[last..].len() >= Self::SLOTS));
        let to = places.as_mut_ptr();
        Lines { from: to, to, step, count, borrow: PhantomData }
    }

    /// Takes the old values from the same places of `values`.
    #[inline(always)]
    pub fn read_from(&mut self, values: &'l [T]) {
        assert!(values.len() >= (self.count - 1) * self.step + Self::SLOTS);
        self.from = values.as_ptr();
    }

    /// For each line in turn, calls `load` with its old values, and then `change` with its number,
    /// that result and its place.
    #[inline(always)]
    pub fn for_each<V>(self, load: impl Fn(&[T]) -> V, mut change: impl FnMut(usize, V, &mut [T])) {
        let Lines { mut from, mut to, step, count, .. } = self;
        for number in 0..count {
            // SAFETY: by the invariant, and the first borrow ends before the second begins.
            unsafe {
                let old = load(slice::from_raw_parts(from, Self::SLOTS));
                change(number, old, slice::from_raw_parts_mut(to, Self::SLOTS));
            }
            (from, to) = (from.wrapping_add(step), to.wrapping_add(step));
        }
    }
}
