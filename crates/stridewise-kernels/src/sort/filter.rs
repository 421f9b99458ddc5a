//! The first few of a long lane, in one read.
//!
//! Order the chunks by their best elements, and then by place. The first `k` elements all lie in the
//! first `k` chunks, and none ranks after the best of the last of those. So however the data is
//! ordered, only `k` chunks are read twice.

use stridewise_access::plumbing::reserve;

use super::{
    ranking::Ranker,
    tiles::in_pieces,
    words::{Word, sort_lane},
};
use crate::{
    Number, Result, Threads,
    arch::prefetch_near,
    tuning::{FILTER_CHUNKS, LINE, PREFETCH_DISTANCE},
};

/// The elements that are skipped together if none is a candidate.
const GROUP: usize = 16;

/// One thread's scratch.
pub(super) struct Filter<T, W> {
    chunk: usize,
    bests: Vec<T>,
    candidates: Vec<T>,
    /// Where the candidates are in the lane.
    places: Vec<usize>,
    words: Vec<W>,
}

fn filled<A: Clone>(len: usize, value: A) -> Result<Vec<A>> {
    let mut items = reserve(len)?;
    items.resize(len, value);
    Ok(items)
}

impl<T: Number, W: Word> Filter<T, W> {
    /// For the first `k` of lanes of `len`, which have at least `k` chunks.
    pub fn new(len: usize, k: usize, chunk: usize) -> Result<Self> {
        let (chunks, most) = (len.div_ceil(chunk), k * chunk);
        Ok(Filter {
            chunk,
            bests: filled(chunks, T::zeroed())?,
            candidates: filled(most, T::zeroed())?,
            places: filled(most, 0)?,
            words: filled(chunks.max(most), W::zeroed())?,
        })
    }

    /// Fills `first` with the indices of the values that come first.
    pub fn run(
        &mut self,
        ranker: Ranker<T, W>,
        values: &[T],
        first: &mut [W],
        threads: Threads<'_>,
    ) {
        const SHORT: usize = FILTER_CHUNKS[0];
        const LONG: usize = FILTER_CHUNKS[1];
        let (k, chunk) = (first.len(), self.chunk);
        in_pieces(threads, &mut self.bests, &|start, bests| match chunk {
            SHORT => find_bests::<T, W, SHORT>(ranker, &values[start * SHORT..], bests),
            _ => find_bests::<T, W, LONG>(ranker, &values[start * LONG..], bests),
        });
        ranker.lane(&self.bests, &mut self.words, k, Threads::ONE);
        let threshold = ranker.rank(self.bests[ranker.index(self.words[k - 1])]);

        // In the lane's order, so that ranking the candidates is stable.
        let chunks = &mut self.words[..k];
        chunks.iter_mut().for_each(|word| *word = ranker.index(*word).cast());
        sort_lane(ranker.isa, chunks, &|_| true, Threads::ONE);
        let (candidates, places) = (&mut self.candidates, &mut self.places);
        let count = ranker.isa.compiled(
            #[inline(always)]
            || {
                let mut count = 0;
                for start in chunks.iter().map(|number| number.cast::<usize>() * chunk) {
                    for start in (start..values.len().min(start + chunk)).step_by(GROUP) {
                        let mut passed = passing(ranker, &values[start..], threshold);
                        // As in sorted or equal data, where most of each chunk passes.
                        if passed == (1 << GROUP) - 1 {
                            candidates[count..][..GROUP].copy_from_slice(&values[start..][..GROUP]);
                            (start..)
                                .zip(&mut places[count..][..GROUP])
                                .for_each(|(at, place)| *place = at);
                            (count, passed) = (count + GROUP, 0);
                        }
                        while passed != 0 {
                            places[count] = start + passed.trailing_zeros() as usize;
                            candidates[count] = values[places[count]];
                            (count, passed) = (count + 1, passed & (passed - 1));
                        }
                    }
                }
                count
            },
        );
        ranker.lane(&self.candidates[..count], &mut self.words, k, Threads::ONE);
        for (index, &word) in first.iter_mut().zip(&self.words) {
            *index = self.places[ranker.index(word)].cast();
        }
    }
}

/// A bit for each of the first [`GROUP`] values that does not rank after `threshold`.
#[inline(always)]
fn passing<T: Number, W: Word>(ranker: Ranker<T, W>, values: &[T], threshold: T::Key) -> u32 {
    let mut passed = 0;
    let mut test = |values: &[T]| {
        for (at, &value) in values.iter().enumerate() {
            passed |= u32::from(ranker.rank(value) <= threshold) << at;
        }
    };
    match values.first_chunk::<GROUP>() {
        Some(group) => test(group),
        None => test(values),
    }
    passed
}

fn find_bests<T: Number, W: Word, const CHUNK: usize>(
    ranker: Ranker<T, W>,
    values: &[T],
    bests: &mut [T],
) {
    let (chunks, rest) = values.as_chunks::<CHUNK>();
    if let Some(best) = bests.get_mut(chunks.len()) {
        *best = ranker.first_of(rest);
    }
    ranker.isa.compiled(
        #[inline(always)]
        move || {
            for (best, chunk) in bests.iter_mut().zip(chunks) {
                let ahead = chunk.as_ptr().cast::<u8>().wrapping_add(PREFETCH_DISTANCE);
                for line in 0..size_of_val(chunk).div_ceil(LINE) {
                    prefetch_near(ahead.wrapping_add(line * LINE));
                }
                *best = ranker.first_of(chunk);
            }
        },
    );
}
