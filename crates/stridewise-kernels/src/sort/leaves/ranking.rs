//! Stable orders. Each element becomes a word with its rank above its index, so that no two tie.
//!
//! Where both do not fit, the word takes the leading bits that tell the ranks apart, and the few
//! words that then tie are settled afterwards.

use std::marker::PhantomData;

use super::batch::{SortBatch, in_pieces, index_bits};
use super::runs::merge_runs;
use super::words::{Stable, TREND_LEN, never, sort_columns, sort_lane};
use crate::engine::{Isa, Key, Keys, Number, Threads, with_simd};
use crate::sort::vectors::Columns;

/// Orders lanes of numbers whose bits are a `K`, through words `W`.
#[derive(Clone, Copy)]
pub(super) struct Ranker<K, W> {
    pub isa: Isa,
    pub keys: Keys<K>,
    index_bits: u32,
    word: PhantomData<W>,
}

/// The bits of a rank that a word has room for: what is left above `least`, less `dropped`.
#[derive(Clone, Copy)]
struct Prefix<K> {
    least: K,
    dropped: u32,
}

impl<K: Key, W: Stable> Ranker<K, W> {
    pub fn new(batch: &SortBatch<'_>) -> Self {
        let (keys, index_bits) = (batch.coding.keys(), index_bits(batch.len));
        Ranker { isa: batch.isa, keys, index_bits, word: PhantomData }
    }

    #[inline(always)]
    pub fn index(self, word: W) -> usize {
        word.cast::<usize>() & !(usize::MAX << self.index_bits)
    }

    /// The bits of a word that are not its index or its sign.
    fn room(self) -> u32 {
        8 * size_of::<W>() as u32 - 1 - self.index_bits
    }

    fn prefix(self, values: &[K]) -> Prefix<K> {
        if 8 * size_of::<K>() as u32 <= self.room() || values.is_empty() {
            return Prefix { least: K::MIN, dropped: 0 };
        }
        let ranks = values.iter().map(move |&value| self.keys.rank(value));
        let (least, greatest) = with_simd!(self.isa, widest, |_simd| {
            let (mut least, mut greatest) = (K::MAX, K::MIN);
            for rank in ranks {
                (least, greatest) = (least.min(rank), greatest.max(rank));
            }
            (least, greatest)
        });
        let range = greatest.cast::<i128>().abs_diff(least.cast());
        Prefix { least, dropped: (u128::BITS - range.leading_zeros()).saturating_sub(self.room()) }
    }

    #[inline(always)]
    fn word(self, prefix: Prefix<K>, value: K, index: usize) -> W {
        let rank = self.keys.rank(value);
        let leading: W = match const { size_of::<K>() } {
            ..=2 => rank.cast::<W>().minus(prefix.least.cast()),
            3..=8 => {
                (rank.cast::<u64>().wrapping_sub(prefix.least.cast()) >> prefix.dropped).cast()
            }
            _ => (rank.minus(prefix.least).cast::<u128>() >> prefix.dropped).cast(),
        };
        leading << self.index_bits as usize | index.cast::<W>()
    }

    /// If a look shows the lane to be in order, or to be a few runs that are, fills `first` with the
    /// indices of the values that come first.
    pub fn already_ordered(self, values: &[K], first: &mut [W]) -> bool {
        let breaks = move |earlier: K, later: K| {
            let falls = self.keys.rank(later) < self.keys.rank(earlier);
            [falls, !falls]
        };
        let (start, step) =
            match (values.len() >= TREND_LEN).then(|| never(self.isa, values, 1, breaks)) {
                Some([true, _]) => (0, 1),
                Some([_, true]) => (values.len() - 1, -1),
                Some(_) => return merge_runs(self.isa, self.keys, values, first),
                None => return false,
            };
        with_simd!(self.isa, |_simd| {
            let mut index = start.cast::<W>();
            for word in first {
                (*word, index) = (index, index.plus(W::from_i64(step)));
            }
        });
        true
    }

    /// Fills `words` so that the first `keep` hold the indices of the values that come first.
    pub fn lane(self, values: &[K], words: &mut [W], keep: usize, threads: Threads<'_>) {
        let (prefix, words) = (self.prefix(values), &mut words[..values.len()]);
        in_pieces(threads, words, &|start, piece| {
            let pairs = piece.iter_mut().zip(&values[start..]).enumerate();
            with_simd!(self.isa, widest, |_simd| for (at, (word, &value)) in pairs {
                *word = self.word(prefix, value, start.wrapping_add(at));
            });
        });
        sort_lane(self.isa, words, &|range| range.start < keep, threads);
        if prefix.dropped > 0 && keep > 0 {
            // Words that tie with the last one kept may yet come before it.
            let mut end = keep;
            for at in keep..words.len() {
                if ties(words[at], words[keep - 1], self.index_bits) {
                    words.swap(at, end);
                    end += 1;
                }
            }
            settle(&mut words[..end], self.index_bits, &|word| {
                self.whole_rank(values[self.index(word)])
            });
        }
    }

    /// Like [`lane`](Self::lane), for the columns of tiles.
    pub fn columns(self, values: &[K], words: &mut [W], columns: Columns, panel: &mut [W]) {
        let Columns { lanes, pitch, keep } = columns;
        let (prefix, len) = (self.prefix(values), values.len() / pitch);
        let all = &mut words[..values.len()];
        with_simd!(self.isa, widest, |_simd| {
            // Rows are too short to be vectorised one by one, so the indices are added afterwards.
            for (word, &value) in all.iter_mut().zip(values) {
                *word = self.word(prefix, value, 0);
            }
            for (index, row) in all.chunks_exact_mut(pitch).enumerate() {
                // A pitch is whole lines of words.
                for words in row.as_chunks_mut::<8>().0 {
                    *words = words.map(|word| word | index.cast::<W>());
                }
            }
        });
        let keep = if prefix.dropped > 0 { len } else { keep };
        sort_columns(self.isa, words, Columns { keep, ..columns }, panel);
        for lane in (0..lanes).filter(|_| prefix.dropped > 0) {
            let place = |at: usize| at * pitch + lane;
            if (1..len).any(|at| ties(words[place(at - 1)], words[place(at)], self.index_bits)) {
                (0..len).for_each(|at| panel[at] = words[place(at)]);
                let rank = |word| self.whole_rank(values[place(self.index(word))]);
                settle(&mut panel[..len], self.index_bits, &rank);
                (0..len).for_each(|at| words[place(at)] = panel[at]);
            }
        }
    }

    fn whole_rank(self, value: K) -> i128 {
        self.keys.rank(value).cast()
    }
}

#[inline(always)]
fn ties<W: Stable>(a: W, b: W, index_bits: u32) -> bool {
    (a ^ b).cast::<u64>() >> index_bits == 0
}

/// Orders each run of words that tie by the whole ranks of their values.
fn settle<W: Stable>(words: &mut [W], index_bits: u32, rank: &dyn Fn(W) -> i128) {
    // Narrow words are chosen only where they hold whole ranks.
    if const { size_of::<W>() == 8 } {
        for run in words.chunk_by_mut(|&a, &b| ties(a, b, index_bits)).filter(|run| run.len() > 1) {
            run.sort_unstable_by_key(|&word| (rank(word), word));
        }
    }
}
