//! Quantiles of moving windows, in logarithmic time for each.
//!
//! A chunk is ranked once. The window is then a set of ranks, and a cursor in that moves a few places as one
//! value leaves and another enters.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::quantiles::{Pick, place};
use crate::engine::MovingChunk;

const BITS: usize = u64::BITS as usize;

/// These hold any rank of 32 bits.
const MOST_LEVELS: usize = 6;

/// The results that are picked at a time.
pub(crate) const PICKS_LEN: usize = 256;

/// A set of numbers. Level 0 has a bit for each, and every other a bit for each word below that is not 0.
struct RankSet<'s> {
    words: &'s mut [u64],
    /// Where each level starts.
    starts: [usize; MOST_LEVELS],
    levels: usize,
}

/// The bytes of a set of numbers up to `len`.
pub(crate) fn rank_set_bytes(len: usize) -> usize {
    (len / (BITS - 1) + 2 * MOST_LEVELS) * size_of::<u64>()
}

impl<'s> RankSet<'s> {
    fn empty(len: usize, room: &'s mut [u8]) -> Self {
        let (words, mut starts) = (cast_slice_mut(room), [0; MOST_LEVELS]);
        words.fill(0);
        let (mut levels, mut count) = (1, len / BITS + 1);
        while count > 1 {
            starts[levels] = starts[levels - 1] + count;
            (levels, count) = (levels + 1, count / BITS + 1);
        }
        RankSet { words, starts, levels }
    }

    /// Adds a number that is absent, or removes one that is present.
    #[inline(always)]
    fn toggle(&mut self, mut number: usize) {
        for &start in &self.starts[..self.levels] {
            let (word, bit) = (&mut self.words[start + number / BITS], 1 << (number % BITS));
            *word ^= bit;
            if *word & !bit != 0 {
                return;
            }
            number /= BITS;
        }
    }

    /// The least member from `number` on if `UP`, or else the greatest below it. There must be one.
    #[inline(always)]
    fn nearest<const UP: bool>(&self, mut number: usize) -> usize {
        let pick = |word: u64| if UP { word.trailing_zeros() } else { word.ilog2() } as usize;
        let mut level = 0;
        loop {
            let onwards = u64::MAX << (number % BITS);
            let word = self.words[self.starts[level] + number / BITS]
                & if UP { onwards } else { !onwards };
            if word != 0 {
                number = number / BITS * BITS + pick(word);
                break;
            }
            (level, number) = (level + 1, number / BITS + usize::from(UP));
        }
        self.starts[..level]
            .iter()
            .rfold(number, |above, &start| above * BITS + pick(self.words[start + above]))
    }
}

/// A chunk whose values have been ranked.
pub(crate) struct RankedChunk<'r> {
    chunk: MovingChunk,
    /// Word `i` has the index of the value of rank `i` in its low half, and the rank of value `i` in its high one.
    words: &'r [u64],
    /// The ranks from this on are NaNs'.
    numbers: usize,
}

impl<'r> RankedChunk<'r> {
    /// `order` has the index of each value, from the least on, of which `numbers` are not NaN.
    pub fn new(chunk: MovingChunk, order: &'r mut [u8], numbers: usize) -> Self {
        let words = cast_slice_mut::<u8, u64>(order);
        for rank in 0..words.len() {
            words[words[rank] as u32 as usize] |= (rank as u64) << 32;
        }
        RankedChunk { chunk, words, numbers }
    }

    /// Calls `take` with the values that make one quantile of each window, for a few windows at a time.
    pub fn pick(
        &self,
        (fraction, skips_nan): (f64, bool),
        room: &mut [u8],
        take: &mut dyn FnMut(Range<usize>, &[Pick]),
    ) {
        let RankedChunk { chunk: MovingChunk { results, window, step, .. }, words, numbers } =
            *self;
        let (mut set, mut picks) =
            (RankSet::empty(words.len(), room), [Pick::default(); PICKS_LEN]);
        let index = |rank: usize| words[rank] as u32;
        // So many of the window's values rank below the cursor, and so many are not NaN.
        let (mut cursor, mut below, mut count, mut held) = (0, 0_usize, 0_usize, 0..0);
        let mut placed = (window, place(fraction, window));
        for first in (0..results).step_by(PICKS_LEN) {
            let some = first..results.min(first + PICKS_LEN);
            for (pick, result) in picks.iter_mut().zip(some.clone()) {
                let next = result * step..result * step + window;
                for (values, change) in
                    [(held.end..next.end, 1), (held.start..next.start, usize::MAX)]
                {
                    for rank in words[values].iter().map(|word| (word >> 32) as usize) {
                        set.toggle(rank);
                        below = below.wrapping_add(change * usize::from(rank < cursor));
                        count = count.wrapping_add(change * usize::from(rank < numbers));
                    }
                }
                held = next;
                if count == 0 || (count < window && !skips_nan) {
                    *pick = Pick { pair: [index(numbers); 2], weight: 0.0 };
                    continue;
                }
                if placed.0 != count {
                    placed = (count, place(fraction, count));
                }
                let ([low, high], weight) = placed.1;
                while below > low {
                    (cursor, below) = (set.nearest::<false>(cursor), below - 1);
                }
                cursor = set.nearest::<true>(cursor);
                while below < low {
                    (cursor, below) = (set.nearest::<true>(cursor + 1), below + 1);
                }
                let above = if high > low { set.nearest::<true>(cursor + 1) } else { cursor };
                *pick = Pick { pair: [index(cursor), index(above)], weight };
            }
            take(some.clone(), &picks[..some.len()]);
        }
    }
}
