//! What the leaves of moving quantiles share: some windows, whose values are ranked once.

use std::ops::Range;

use bytemuck::cast_slice_mut;

use super::quantiles::{Pick, place};

/// The results that are picked at a time.
pub(crate) const PICKS_LEN: usize = 256;

/// Takes the picks of some windows of one row of results.
pub(crate) type TakePicks<'t> = &'t mut dyn FnMut(usize, Range<usize>, &[Pick]);

/// Some windows along one side of a chunk.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ChunkSide {
    pub results: usize,
    pub window: usize,
    pub step: usize,
}

impl ChunkSide {
    /// The positions that they cover.
    pub fn len(&self) -> usize {
        (self.results - 1) * self.step + self.window
    }

    /// Those of one.
    #[inline(always)]
    pub(super) fn window(&self, result: usize) -> Range<usize> {
        result * self.step..result * self.step + self.window
    }
}

/// Values that are in every window, but were left out of the chunk because no quantile is near them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Omitted {
    pub len: usize,
    /// So many of them are not NaN, and so many of those come before the quantiles.
    pub numbers: usize,
    pub below: usize,
}

/// The values of a chunk in order.
#[derive(Clone, Copy)]
pub(crate) struct RankedChunk<'r> {
    /// Word `i` has the index of the value of rank `i` in its low half, and the rank of value `i` in its high one.
    pub(super) words: &'r [u64],
    /// The ranks from this on are NaNs'.
    pub(super) numbers: usize,
}

impl<'r> RankedChunk<'r> {
    /// `order` has the index of each value, from the least on, of which `numbers` are not NaN.
    pub fn new(order: &'r mut [u8], numbers: usize) -> Self {
        let words = cast_slice_mut::<u8, u64>(order);
        for rank in 0..words.len() {
            words[words[rank] as u32 as usize] |= (rank as u64) << 32;
        }
        RankedChunk { words, numbers }
    }

    #[inline(always)]
    pub(super) fn pick(&self, ranks: [usize; 2], weight: f64) -> Pick {
        Pick { pair: ranks.map(|rank| self.words[rank] as u32), weight }
    }

    /// The quantile of a window that has a NaN.
    pub(super) fn nan(&self) -> Pick {
        self.pick([self.numbers; 2], 0.0)
    }
}

/// One quantile of windows of one size.
#[derive(Clone, Copy)]
pub(crate) struct WindowQuantile {
    pub(super) fraction: f64,
    /// With fewer numbers than this, the quantile is a NaN.
    least: usize,
    /// The place among so many numbers.
    last: (usize, ([usize; 2], f64)),
}

impl WindowQuantile {
    pub fn new(fraction: f64, skips_nan: bool, window: usize) -> Self {
        let least = if skips_nan { 1 } else { window };
        WindowQuantile { fraction, least, last: (window, place(fraction, window)) }
    }

    /// Its [`place`] in a window that has so many `numbers`.
    #[inline(always)]
    pub(super) fn among(&mut self, numbers: usize) -> Option<([usize; 2], f64)> {
        if numbers < self.least {
            return None;
        }
        if self.last.0 != numbers {
            self.last = (numbers, place(self.fraction, numbers));
        }
        Some(self.last.1)
    }
}
