//! Partitioning a lane in place, a vector at a time.

use std::hint::select_unpredictable;

use fearless_simd::{SimdBase, SimdMask};

use super::registers::{load, store};
use super::word::Word;
use crate::engine::Vectors;
use crate::engine::{LINE, prefetch_near};

/// The vectors read from one end before the next end is chosen.
const BATCH: usize = 8;

/// How far beyond what is read each end is prefetched.
const AHEAD_BYTES: isize = 2048;

/// Moves the words below `pivot` to the front, and counts them.
///
/// A batch from each end waits in registers. That leaves room to store each vector twice, its low
/// words first: once at the front, and once at the back.
#[inline(always)]
pub(super) fn partition<S: Vectors, W: Word>(simd: S, words: &mut [W], pivot: W) -> usize {
    let (len, width) = (words.len(), W::Vector::<S>::LEN);
    if len < 2 * BATCH * width {
        let mut lows = 0;
        for at in 0..len {
            words.swap(at, lows);
            lows += usize::from(words[lows] < pivot);
        }
        return lows;
    }
    let pivot = W::Vector::splat(simd, pivot);
    let mut ends = Ends::<S, W> { simd, words: words.as_mut_ptr(), pivot, front: 0, back: len };
    // SAFETY: every load is inside the slice. The gaps beside the unread words add up to two
    // batches, and reading from the smaller one leaves each as large as what was read.
    unsafe {
        let held = [ends.read::<BATCH>(0), ends.read::<BATCH>(len - BATCH * width)];
        let mut unread = [BATCH * width, len - BATCH * width];
        ends.consume::<BATCH>(&mut unread);
        ends.consume::<1>(&mut unread);

        // The last vector is partly stale. Those words go in the middle, where they are overwritten.
        let ([last], fresh) = (ends.read::<1>(unread[0]), (1 << (unread[1] - unread[0])) - 1);
        let lows = last.simd_lt(pivot).to_bitmask();
        store(ends.words.add(ends.front), simd.chosen_first(last, lows & fresh));
        store(ends.words.add(ends.back - width), simd.chosen_first(last, lows | !fresh));
        ends.front += (lows & fresh).count_ones() as usize;
        ends.back -= (!lows & fresh).count_ones() as usize;
        // The gap is now whole vectors, so the two stores are apart or the same.
        for batch in held {
            for vector in batch {
                ends.put(vector);
            }
        }
    }
    ends.front
}

/// The low words are before `front`, and the others from `back` on.
struct Ends<S: Vectors, W: Word> {
    simd: S,
    words: *mut W,
    pivot: W::Vector<S>,
    front: usize,
    back: usize,
}

impl<S: Vectors, W: Word> Ends<S, W> {
    /// # Safety
    /// There are `N` vectors from `start`.
    #[inline(always)]
    unsafe fn read<const N: usize>(&self, start: usize) -> [W::Vector<S>; N] {
        let mut vectors = [self.pivot; N];
        for (at, vector) in vectors.iter_mut().enumerate() {
            // SAFETY: the caller's duty.
            *vector = unsafe { load(self.simd, self.words.add(start + at * W::Vector::<S>::LEN)) };
        }
        vectors
    }

    /// # Safety
    /// A vector may be overwritten after `front`, and one before `back`.
    #[inline(always)]
    unsafe fn put(&mut self, vector: W::Vector<S>) {
        let (lows, width) = (vector.simd_lt(self.pivot).to_bitmask(), W::Vector::<S>::LEN);
        let parted = self.simd.chosen_first(vector, lows);
        // SAFETY: the caller's duty.
        unsafe {
            store(self.words.add(self.front), parted);
            store(self.words.add(self.back - width), parted);
        }
        self.front += lows.count_ones() as usize;
        self.back -= width - lows.count_ones() as usize;
    }

    /// Takes `N` vectors at a time from the `unread` range.
    ///
    /// # Safety
    /// The gaps between that range and the two ends add up to at least `2 × N` vectors.
    #[inline(always)]
    unsafe fn consume<const N: usize>(&mut self, [low, high]: &mut [usize; 2]) {
        let len = N * W::Vector::<S>::LEN;
        while *high - *low >= len {
            let at_front = *low - self.front <= self.back - *high;
            let start = select_unpredictable(at_front, *low, *high - len);
            *low += select_unpredictable(at_front, len, 0);
            *high -= select_unpredictable(at_front, 0, len);
            // The ends take turns at random, which the hardware does not follow.
            let ahead = select_unpredictable(at_front, AHEAD_BYTES, -AHEAD_BYTES);
            let later = self.words.wrapping_add(start).cast::<u8>().wrapping_offset(ahead);
            (0..len * size_of::<W>() / LINE)
                .for_each(|line| prefetch_near(later.wrapping_add(line * LINE)));
            // SAFETY: the caller's duty; both gaps now hold `N` vectors.
            unsafe {
                for vector in self.read::<N>(start) {
                    self.put(vector);
                }
            }
        }
    }
}
