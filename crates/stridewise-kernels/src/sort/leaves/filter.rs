//! The first few of a lane, without ordering the rest.
//!
//! Cut the lane into sets, and find the best of each. The `k`th of those is a threshold that the
//! first `k` elements all pass, and few others do.
//!
//! - A *filter*'s sets are chunks. Ordered by their bests and then by place, the first `k` chunks hold
//!   the first `k` elements. So however a long lane is ordered, only `k` chunks are read twice.
//! - A *sieve*'s sets are the slots of a few vectors. Their bests cost far less to find and to order,
//!   but the whole lane is read again, so it must be short enough to stay in the cache.

use bytemuck::{Pod, cast_slice_mut};
use fearless_simd::{Simd, SimdBase, SimdMask, i8x64};

use super::batch::{Strategy, in_pieces};
use super::ranking::Ranker;
use super::words::{Sortable, Stable, sort_lane};
use crate::engine::tuning::PREFETCH_DISTANCE;
use crate::engine::{Coding, Isa, Key, Keys, LINE, Number, Threads, prefetch_ahead, with_simd};
use crate::sort::tuning::{FILTER_CHUNKS, SIEVE_SLOTS};

/// The elements that are tested together. Each loop over those that pass ends in a wrong guess.
const WORD: usize = u64::BITS as usize;

/// One thread's scratch.
pub(super) struct Filter<'f, K, W> {
    strategy: Strategy,
    /// The ranks of the chunks' bests, or the keys of the slots'.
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

impl<'f, K: Sortable, W: Stable> Filter<'f, K, W> {
    /// For the first `k` of lanes of `len`, which the strategy cuts into at least `k` sets.
    pub fn new(strategy: Strategy, len: usize, k: usize, mut room: &'f mut [u8]) -> Self {
        let (sets, most) = match strategy {
            Strategy::Filter(chunk) => (len.div_ceil(chunk), k * chunk),
            Strategy::Sieve(slots) => (slots, len),
            Strategy::Network | Strategy::Quick => unreachable!("these order the whole lane"),
        };
        Filter {
            strategy,
            bests: carve(&mut room, sets),
            candidates: carve(&mut room, sets.max(most)),
            places: carve(&mut room, sets.max(most)),
            words: carve(&mut room, most),
        }
    }

    /// Fills `first` with the indices of the values that come first.
    pub fn run(
        &mut self,
        ranker: Ranker<K, W>,
        values: &[K],
        first: &mut [W],
        threads: Threads<'_>,
    ) {
        let count = match self.strategy {
            Strategy::Filter(chunk) => self.filter(ranker, values, [first.len(), chunk], threads),
            _ => self.sieve(ranker, values, first.len()),
        };
        ranker.lane(&self.candidates[..count], self.words, first.len(), Threads::ONE);
        for (index, &word) in first.iter_mut().zip(&*self.words) {
            *index = self.places[ranker.index(word)].cast();
        }
    }

    /// Gathers candidates in the lane's order, so that ranking them is stable, and counts them.
    fn filter(
        &mut self,
        ranker: Ranker<K, W>,
        values: &[K],
        [k, chunk]: [usize; 2],
        threads: Threads<'_>,
    ) -> usize {
        const SHORT: usize = FILTER_CHUNKS[0];
        const LONG: usize = FILTER_CHUNKS[1];
        let Ranker { isa, keys, .. } = ranker;
        in_pieces(threads, self.bests, &|start, bests| match chunk {
            SHORT => find_bests::<K, SHORT>(isa, keys, &values[start * SHORT..], bests),
            _ => find_bests::<K, LONG>(isa, keys, &values[start * LONG..], bests),
        });
        let ranks = &mut self.candidates[..self.bests.len()];
        ranks.copy_from_slice(self.bests);
        sort_lane(isa, ranks, &|range| range.contains(&(k - 1)), Threads::ONE);
        let last = ranks[k - 1];
        // Of the chunks whose bests tie with that, only the earliest are among the first `k`.
        let mut ties = ranks[..k].iter().filter(|&&rank| rank == last).count();
        let (threshold, mut count) = (keys.last_key_of_rank(last), 0);
        let room = (&mut *self.candidates, &mut *self.places);
        let passed = collect(isa, Coding::sorting::<K>(false).keys(), last, self.bests, 0, room);
        let mut chunks = self.words.iter_mut();
        for (&rank, &number) in self.candidates.iter().zip(&self.places[..passed]) {
            if rank < last || (rank == last && ties > 0) {
                ties -= usize::from(rank == last);
                *chunks.next().expect("there are `k`") = number.cast();
            }
        }
        for start in self.words[..k].iter().map(|number| number.cast::<usize>() * chunk) {
            let searched = &values[..values.len().min(start + chunk)];
            let room = (&mut self.candidates[count..], &mut self.places[count..]);
            count += collect(isa, keys, threshold, searched, start, room);
        }
        count
    }

    /// Like [`filter`](Self::filter).
    fn sieve(&mut self, Ranker { isa, keys, .. }: Ranker<K, W>, values: &[K], k: usize) -> usize {
        least_keys(isa, keys, values, self.bests);
        sort_lane(isa, self.bests, &|range| range.contains(&(k - 1)), Threads::ONE);
        let threshold = keys.last_key_of_rank(keys.rank(keys.bits(self.bests[k - 1])));
        collect(isa, keys, threshold, values, 0, (self.candidates, self.places))
    }
}

/// Copies the values from `start` on whose keys are not above `threshold`, and counts them.
#[inline(never)]
fn collect<K: Key>(
    isa: Isa,
    keys: Keys<K>,
    threshold: K,
    values: &[K],
    start: usize,
    (candidates, places): (&mut [K], &mut [usize]),
) -> usize {
    with_simd!(isa, widest, |simd| {
        let mut count = 0;
        for start in (start..values.len()).step_by(WORD) {
            // The last word overlaps the one before it. Where there is none, every value may as well pass.
            let end = values.len().min(start + WORD);
            let word = values[..end].last_chunk();
            let mut passed = match word {
                Some(word) => passing(simd, keys, word, threshold),
                None => u64::MAX << (WORD - end),
            };
            passed >>= start + WORD - end;
            // As in sorted or equal data, where most of each chunk passes.
            if passed == u64::MAX {
                candidates[count..][..WORD].copy_from_slice(&values[start..][..WORD]);
                (start..).zip(&mut places[count..][..WORD]).for_each(|(at, place)| *place = at);
                (count, passed) = (count + WORD, 0);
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

/// A bit for each value whose key is not above `threshold`.
#[inline(always)]
fn passing<S: Simd, K: Key>(simd: S, keys: Keys<K>, values: &[K; WORD], threshold: K) -> u64 {
    // The compiler vectorises a loop that makes bytes, but not one that makes bits.
    let mut flags = [0_i8; WORD];
    for (flag, &value) in flags.iter_mut().zip(values) {
        *flag = -i8::from(keys.key(value) <= threshold);
    }
    i8x64::from_slice(simd, &flags).simd_lt(0).to_bitmask()
}

/// The rank of the value that comes first.
#[inline(always)]
fn first_of<K: Key>(keys: Keys<K>, values: &[K]) -> K {
    let mut least = K::MAX;
    for &value in values {
        least = least.min(keys.key(value));
    }
    keys.rank(keys.bits(least))
}

#[inline(never)]
fn find_bests<K: Key, const CHUNK: usize>(isa: Isa, keys: Keys<K>, values: &[K], bests: &mut [K]) {
    let (chunks, rest) = values.as_chunks::<CHUNK>();
    if let Some(best) = bests.get_mut(chunks.len()) {
        *best = first_of(keys, rest);
    }
    with_simd!(isa, widest, |_simd| for (best, chunk) in bests.iter_mut().zip(chunks) {
        prefetch_ahead(chunk, PREFETCH_DISTANCE as isize);
        *best = first_of(keys, chunk);
    });
}

/// The least key in each of some sets of the values. A few at the end are in none.
#[inline(never)]
fn least_keys<K: Key>(isa: Isa, keys: Keys<K>, values: &[K], least: &mut [K]) {
    let (blocks, groups) = (values.as_chunks::<SIEVE_SLOTS>().0, least.len() / SIEVE_SLOTS);
    let least = least.as_chunks_mut::<SIEVE_SLOTS>().0;
    with_simd!(isa, widest, |_simd| for (group, least) in least.iter_mut().enumerate() {
        let mut slots = [K::MAX; SIEVE_SLOTS];
        // Groups take turns, so that each sees the good end of a lane that is in order.
        for block in blocks[group..].iter().step_by(groups) {
            prefetch_ahead(block, PREFETCH_DISTANCE as isize);
            for (slot, &value) in slots.iter_mut().zip(block) {
                *slot = keys.key(value).min(*slot);
            }
        }
        *least = slots;
    });
}
