//! Stable sorts: the elements move to a `Vec`, are sorted there by `alloc`, and move back.
//!
//! That touches each strided element twice, where a merge sort in the lane would touch it
//! `log n` times.

use alloc::vec::Vec;
use core::{cmp::Ordering, ptr::NonNull};

use crate::{AccessError, LaneMut, Result, origin::Origin};

impl<T> LaneMut<'_, T> {
    /// Sorts the lane and keeps equal elements in their order. It takes O(n log n) comparisons and
    /// allocates room for up to twice the elements.
    ///
    /// # Panics
    /// If `compare` does, and perhaps if it is no total order. The lane then holds the same
    /// elements in some order.
    pub fn sort_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        if let Some(slice) = self.as_mut_slice() {
            return slice.sort_by(compare);
        }
        // SAFETY: any aligned address holds any number of `()`, and the length is a lane's.
        let units = unsafe { LaneMut::from_parts(Origin::new(NonNull::dangling()), 1, self.len) };
        // SAFETY: `sort_by` drops it.
        unsafe { MovedOut::<T, ()>::new(self.lane_mut(), units) }.sort_by(&mut compare);
    }

    /// Sorts the lane as [`sort_by`](Self::sort_by) does, and moves each of `values` along with
    /// its key. Lanes of different lengths are an error.
    ///
    /// ```
    /// use stridewise_access::LaneMut;
    ///
    /// let (mut table, mut names) = ([3, 0, 1, 0, 3], ["c", "a", "d"]);
    /// let mut keys = LaneMut::new(&mut table, 0, 3, 2)?;
    /// keys.sort_with_values_by(&mut LaneMut::from(&mut names[..]), Ord::cmp)?;
    /// assert_eq!((table, names), ([1, 0, 3, 0, 3], ["a", "c", "d"]));
    /// # Ok::<(), stridewise_access::AccessError>(())
    /// ```
    ///
    /// # Panics
    /// As `sort_by` does. Each value is then still at the index of its key.
    pub fn sort_with_values_by<V>(
        &mut self,
        values: &mut LaneMut<'_, V>,
        mut compare: impl FnMut(&T, &T) -> Ordering,
    ) -> Result<()> {
        if self.len != values.len {
            return Err(AccessError::UnequalLanes { keys: self.len, values: values.len });
        }
        // SAFETY: `sort_by` drops it.
        unsafe { MovedOut::new(self.lane_mut(), values.lane_mut()) }.sort_by(&mut compare);
        Ok(())
    }
}

/// The elements of two lanes, moved out side by side. Dropping it moves them back, on unwind too.
// Invariant: the first `pairs.len()` places of both lanes hold nothing.
struct MovedOut<'a, K, V> {
    keys: LaneMut<'a, K>,
    values: LaneMut<'a, V>,
    pairs: Vec<(K, V)>,
}

impl<'a, K, V> MovedOut<'a, K, V> {
    /// # Safety
    /// The result is dropped, never forgotten: until then the lanes' places hold nothing.
    unsafe fn new(mut keys: LaneMut<'a, K>, mut values: LaneMut<'a, V>) -> Self {
        let indices = 0..keys.len.min(values.len);
        // SAFETY: each index is in both lanes and is read once. Only the allocation can fail, and
        // it comes before the first read.
        let move_out = |index| unsafe { (keys.place(index).read(), values.place(index).read()) };
        let mut pairs = Vec::with_capacity(indices.len());
        pairs.extend(indices.map(move_out));
        MovedOut { keys, values, pairs }
    }

    fn sort_by(mut self, compare: &mut impl FnMut(&K, &K) -> Ordering) {
        self.pairs.sort_by(|(first, _), (second, _)| compare(first, second));
    }
}

impl<K, V> Drop for MovedOut<'_, K, V> {
    fn drop(&mut self) {
        for (index, (key, value)) in self.pairs.drain(..).enumerate() {
            // SAFETY: by the invariant these are places of the lanes, with nothing to drop.
            unsafe {
                self.keys.place(index).write(key);
                self.values.place(index).write(value);
            }
        }
    }
}
