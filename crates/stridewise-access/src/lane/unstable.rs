//! Sorting and selection without allocation: quicksort that turns to heapsort when pivots are bad.
//!
//! Elements only ever change places by checked swaps, so no comparator can lose or duplicate one.

use core::{cmp::Ordering, ops::Range};

use crate::{LaneMut, Result};

/// Ranges up to this long are sorted by insertion.
const SHORT: usize = 12;

/// Ranges from this long take their pivot from nine samples, not three.
const LONG: usize = 64;

impl<T> LaneMut<'_, T> {
    /// Sorts the lane where it lies, without allocation, in O(n log n) comparisons at worst.
    /// Equal elements may change order.
    ///
    /// # Panics
    /// If `compare` does, and perhaps if it is no total order. The lane then holds the same
    /// elements in some order.
    pub fn sort_unstable_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) {
        if let Some(slice) = self.as_mut_slice() {
            return slice.sort_unstable_by(compare);
        }
        let len = self.len;
        Sorter { lane: self.lane_mut(), compare }.sort(0..len, depth_limit(len));
    }

    /// Puts at `index` the element that a sort would, with none greater before it and none less
    /// after it, and returns those three parts. An index out of range is an error.
    ///
    /// It does not allocate, and takes O(n) comparisons on average and O(n log n) at worst.
    ///
    /// ```
    /// use stridewise_access::LaneMut;
    ///
    /// let mut pairs = [9, 0, 2, 0, 5, 0];
    /// let mut firsts = LaneMut::new(&mut pairs, 0, 3, 2)?;
    /// let (below, median, above) = firsts.select_nth_unstable_by(1, Ord::cmp)?;
    /// assert_eq!((below[0], *median, above[0]), (2, 5, 9));
    /// # Ok::<(), stridewise_access::AccessError>(())
    /// ```
    ///
    /// # Panics
    /// As [`sort_unstable_by`](Self::sort_unstable_by) does.
    pub fn select_nth_unstable_by(
        &mut self,
        index: usize,
        compare: impl FnMut(&T, &T) -> Ordering,
    ) -> Result<(LaneMut<'_, T>, &mut T, LaneMut<'_, T>)> {
        self.check_index(index)?;
        match self.as_mut_slice() {
            Some(slice) => _ = slice.select_nth_unstable_by(index, compare),
            None => Sorter { lane: self.lane_mut(), compare }.select(index),
        }
        let (below, rest) = self.lane_mut().split_at(index)?;
        let (nth, above) = rest.split_at(1)?;
        Ok((below, nth.into_iter().next().expect("the lane was cut after one element"), above))
    }
}

/// How many partitions deep to go before giving up on the pivots.
fn depth_limit(len: usize) -> u32 {
    2 * len.max(1).ilog2()
}

struct Sorter<'a, T, F> {
    lane: LaneMut<'a, T>,
    compare: F,
}

impl<T, F: FnMut(&T, &T) -> Ordering> Sorter<'_, T, F> {
    #[inline(always)]
    fn less(&mut self, first: usize, second: usize) -> bool {
        (self.compare)(&self.lane[first], &self.lane[second]).is_lt()
    }

    fn sort(&mut self, mut range: Range<usize>, mut depth: u32) {
        while range.len() > SHORT && depth > 0 {
            depth -= 1;
            let pivot = self.partition(range.clone());
            self.sort(range.start..pivot, depth);
            range.start = pivot + 1;
        }
        self.finish(range);
    }

    fn select(&mut self, index: usize) {
        let (mut range, mut depth) = (0..self.lane.len, depth_limit(self.lane.len));
        while range.len() > SHORT && depth > 0 {
            depth -= 1;
            let pivot = self.partition(range.clone());
            match index.cmp(&pivot) {
                Ordering::Less => range.end = pivot,
                Ordering::Equal => return,
                Ordering::Greater => range.start = pivot + 1,
            }
        }
        self.finish(range);
    }

    /// Sorts a range without partitioning it.
    fn finish(&mut self, range: Range<usize>) {
        if range.len() > SHORT { self.heapsort(range) } else { self.insertion_sort(range) }
    }

    /// Parts the range around a pivot, and returns where the pivot ends up.
    fn partition(&mut self, range: Range<usize>) -> usize {
        let pivot = range.start;
        let chosen = self.choose_pivot(range.clone());
        self.lane.exchange(pivot, chosen);
        // Both scans stop at elements equal to the pivot, which halves a run of duplicates.
        let (mut low, mut high) = (pivot + 1, range.end - 1);
        loop {
            while low <= high && self.less(low, pivot) {
                low += 1;
            }
            while low <= high && self.less(pivot, high) {
                high -= 1;
            }
            if low >= high {
                self.lane.exchange(pivot, high);
                return high;
            }
            self.lane.exchange(low, high);
            (low, high) = (low + 1, high - 1);
        }
    }

    fn choose_pivot(&mut self, range: Range<usize>) -> usize {
        let quarter = range.len() / 4;
        let mut samples = [1, 2, 3].map(|quarters| range.start + quarters * quarter);
        if range.len() >= LONG {
            let spread = quarter / 3;
            samples = samples.map(|at| self.median([at - spread, at, at + spread]));
        }
        self.median(samples)
    }

    fn median(&mut self, [a, b, c]: [usize; 3]) -> usize {
        let (low, high) = if self.less(b, a) { (b, a) } else { (a, b) };
        if self.less(c, low) {
            low
        } else if self.less(high, c) {
            high
        } else {
            c
        }
    }

    fn insertion_sort(&mut self, range: Range<usize>) {
        for mut at in range.clone() {
            while at > range.start && self.less(at, at - 1) {
                self.lane.exchange(at, at - 1);
                at -= 1;
            }
        }
    }

    fn heapsort(&mut self, range: Range<usize>) {
        for node in (0..range.len() / 2).rev() {
            self.sift_down(range.start, node, range.len());
        }
        for last in (1..range.len()).rev() {
            self.lane.exchange(range.start, range.start + last);
            self.sift_down(range.start, 0, last);
        }
    }

    /// Restores the max-heap of `len` elements from `root` below `node`, which counts from `root`.
    fn sift_down(&mut self, root: usize, mut node: usize, len: usize) {
        while node < len / 2 {
            let mut child = 2 * node + 1;
            child += usize::from(child + 1 < len && self.less(root + child, root + child + 1));
            if !self.less(root + node, root + child) {
                return;
            }
            self.lane.exchange(root + node, root + child);
            node = child;
        }
    }
}
