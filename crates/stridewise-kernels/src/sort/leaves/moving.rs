//! Quantiles of windows that move along one axis, in logarithmic time for each.
//!
//! The window is a set of ranks, and a cursor in that moves a few places as one
//! value leaves and another enters.

use bytemuck::cast_slice_mut;

use super::chunk::{ChunkSide, Omitted, PICKS_LEN, RankedChunk, TakePicks, WindowQuantile};
use super::quantiles::Pick;

const BITS: usize = u64::BITS as usize;

/// These hold any rank of 32 bits.
const MOST_LEVELS: usize = 6;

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

/// Calls `take` with the values that make the quantile of each window. `room` is for a [`RankSet`].
pub(crate) fn pick_along(
    chunk: &RankedChunk<'_>,
    (side, omitted): (ChunkSide, Omitted),
    mut quantile: WindowQuantile,
    room: &mut [u8],
    take: TakePicks<'_>,
) {
    let RankedChunk { words, numbers } = *chunk;
    let mut set = RankSet::empty(words.len(), &mut room[..rank_set_bytes(words.len())]);
    let (mut picks, mut cursor, mut held) = ([Pick::default(); PICKS_LEN], 0, 0..0);
    // So many of the window's values rank below the cursor, and so many are not NaN.
    let (mut below, mut count) = (omitted.below, omitted.numbers);
    for first in (0..side.results).step_by(PICKS_LEN) {
        let some = first..side.results.min(first + PICKS_LEN);
        for (pick, next) in picks.iter_mut().zip(some.clone().map(|result| side.window(result))) {
            for (values, change) in [(held.end..next.end, 1), (held.start..next.start, usize::MAX)]
            {
                for rank in words[values].iter().map(|word| (word >> 32) as usize) {
                    set.toggle(rank);
                    below = below.wrapping_add(change * usize::from(rank < cursor));
                    count = count.wrapping_add(change * usize::from(rank < numbers));
                }
            }
            held = next;
            let Some(([low, high], weight)) = quantile.among(count) else {
                *pick = chunk.nan();
                continue;
            };
            while below > low {
                (cursor, below) = (set.nearest::<false>(cursor), below - 1);
            }
            cursor = set.nearest::<true>(cursor);
            while below < low {
                (cursor, below) = (set.nearest::<true>(cursor + 1), below + 1);
            }
            let above = if high > low { set.nearest::<true>(cursor + 1) } else { cursor };
            *pick = chunk.pick([cursor, above], weight);
        }
        take(0, some.clone(), &picks[..some.len()]);
    }
}
