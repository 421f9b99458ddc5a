//! The first few of a long lane, in one read.
//!
//! Order the chunks by their best elements, and then by place. The first `k` elements all lie in the
//! first `k` chunks, and none ranks after the best of the last of those. So however the data is
//! ordered, only `k` chunks are read twice.

use bytemuck::{Pod, cast_slice_mut};

use super::{
    batch::{Alone, Crew, in_pieces},
    ranking::Ranker,
    words::{Stable, sort_lane},
};
use crate::{
    arch::{Isa, LINE, prefetch_near, with_simd},
    number::{Key, Keys, Number},
    tuning::{FILTER_CHUNKS, PREFETCH_DISTANCE},
};

/// The elements that are skipped together if none is a candidate.
const GROUP: usize = 16;

/// One thread's scratch.
pub(super) struct Filter<'f, K, W> {
    chunk: usize,
    bests: &'f mut [K],
    candidates: &'f mut [K],
    /// Where the candidates are in the lane.
    places: &'f mut [usize],
    words: &'f mut [W],
}

/// Takes `len` items, and the rest of their last line, off the front of `room`.
fn carve<'r, T: Pod>(room: &mut &'r mut [u8], len: usize) -> &'r mut [T] {
    let bytes = len * size_of::<T>();
    let taken = room.split_off_mut(..bytes.next_multiple_of(LINE)).expect("there is room");
    cast_slice_mut(&mut taken[..bytes])
}

impl<'f, K: Key, W: Stable> Filter<'f, K, W> {
    /// For the first `k` of lanes of `len`, which have at least `k` chunks.
    pub fn new(len: usize, k: usize, chunk: usize, mut room: &'f mut [u8]) -> Self {
        let (chunks, most) = (len.div_ceil(chunk), k * chunk);
        Filter {
            chunk,
            bests: carve(&mut room, chunks),
            candidates: carve(&mut room, most),
            places: carve(&mut room, most),
            words: carve(&mut room, chunks.max(most)),
        }
    }

    /// Fills `first` with the indices of the values that come first.
    pub fn run(&mut self, ranker: Ranker<K, W>, values: &[K], first: &mut [W], crew: &dyn Crew) {
        const SHORT: usize = FILTER_CHUNKS[0];
        const LONG: usize = FILTER_CHUNKS[1];
        let (k, chunk, Ranker { isa, keys, .. }) = (first.len(), self.chunk, ranker);
        in_pieces(crew, self.bests, &|start, bests| match chunk {
            SHORT => find_bests::<K, SHORT>(isa, keys, &values[start * SHORT..], bests),
            _ => find_bests::<K, LONG>(isa, keys, &values[start * LONG..], bests),
        });
        ranker.lane(self.bests, self.words, k, &Alone);
        let threshold = keys.rank(self.bests[ranker.index(self.words[k - 1])]);

        // In the lane's order, so that ranking the candidates is stable.
        let chunks = &mut self.words[..k];
        chunks.iter_mut().for_each(|word| *word = ranker.index(*word).cast());
        sort_lane(isa, chunks, &|_| true, &Alone);
        let mut count = 0;
        for start in chunks.iter().map(|number| number.cast::<usize>() * chunk) {
            let searched = &values[..values.len().min(start + chunk)];
            let room = (&mut self.candidates[count..], &mut self.places[count..]);
            count += collect(isa, keys, threshold, searched, start, room);
        }
        ranker.lane(&self.candidates[..count], self.words, k, &Alone);
        for (index, &word) in first.iter_mut().zip(&*self.words) {
            *index = self.places[ranker.index(word)].cast();
        }
    }
}

/// Copies the values from `start` on that do not rank after `threshold`, and counts them.
#[inline(never)]
fn collect<K: Key>(
    isa: Isa,
    keys: Keys<K>,
    threshold: K,
    values: &[K],
    start: usize,
    (candidates, places): (&mut [K], &mut [usize]),
) -> usize {
    with_simd!(isa, widest, |_simd| {
        let mut count = 0;
        for start in (start..values.len()).step_by(GROUP) {
            let mut passed = passing(keys, &values[start..], threshold);
            // As in sorted or equal data, where most of each chunk passes.
            if passed == (1 << GROUP) - 1 {
                candidates[count..][..GROUP].copy_from_slice(&values[start..][..GROUP]);
                (start..).zip(&mut places[count..][..GROUP]).for_each(|(at, place)| *place = at);
                (count, passed) = (count + GROUP, 0);
            }
            while passed != 0 {
                places[count] = start + passed.trailing_zeros() as usize;
                candidates[count] = values[places[count]];
                (count, passed) = (count + 1, passed & (passed - 1));
            }
        }
        count
    })
}

/// A bit for each of the first [`GROUP`] values that does not rank after `threshold`.
#[inline(always)]
fn passing<K: Key>(keys: Keys<K>, values: &[K], threshold: K) -> u32 {
    let mut passed = 0;
    let mut test = |values: &[K]| {
        for (at, &value) in values.iter().enumerate() {
            passed |= u32::from(keys.rank(value) <= threshold) << at;
        }
    };
    match values.first_chunk::<GROUP>() {
        Some(group) => test(group),
        None => test(values),
    }
    passed
}

/// The value that comes first, or one that ties with it.
#[inline(always)]
fn first_of<K: Key>(keys: Keys<K>, values: &[K]) -> K {
    let mut least = K::MAX;
    for &value in values {
        least = least.min(keys.key(value));
    }
    keys.bits(least)
}

#[inline(never)]
fn find_bests<K: Key, const CHUNK: usize>(isa: Isa, keys: Keys<K>, values: &[K], bests: &mut [K]) {
    let (chunks, rest) = values.as_chunks::<CHUNK>();
    if let Some(best) = bests.get_mut(chunks.len()) {
        *best = first_of(keys, rest);
    }
    with_simd!(isa, widest, |_simd| for (best, chunk) in bests.iter_mut().zip(chunks) {
        let ahead = chunk.as_ptr().cast::<u8>().wrapping_add(PREFETCH_DISTANCE);
        for line in 0..size_of_val(chunk).div_ceil(LINE) {
            prefetch_near(ahead.wrapping_add(line * LINE));
        }
        *best = first_of(keys, chunk);
    });
}
