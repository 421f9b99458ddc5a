//! Stable orders. Each element becomes a word with its rank above its index, so that no two tie.
//!
//! Where both do not fit, the word takes the leading bits that tell the ranks apart, and the few
//! words that then tie are settled afterwards.

use std::marker::PhantomData;

use super::{
    SortOrder,
    tiles::in_pieces,
    words::{Word, sort_columns, sort_lane},
};
use crate::{
    Number, Threads,
    arch::Isa,
    number::{Key, Primitive},
};

/// The columns that a network's pitch is a multiple of.
const COLUMNS: usize = 8;

/// Orders lanes of `T` through words `W`.
#[derive(Clone, Copy)]
pub(super) struct Ranker<T: Number, W> {
    pub isa: Isa,
    flip: T::Key,
    index_bits: u32,
    word: PhantomData<W>,
}

/// The bits of a rank that a word has room for: what is left above `least`, less `dropped`.
#[derive(Clone, Copy)]
struct Prefix<K> {
    least: K,
    dropped: u32,
}

/// The bits that every index of a lane fits in.
pub(super) fn index_bits(len: usize) -> u32 {
    usize::BITS - len.saturating_sub(1).leading_zeros()
}

impl<T: Number, W: Word> Ranker<T, W> {
    /// For lanes of at most `len`.
    pub fn new(isa: Isa, order: SortOrder, len: usize) -> Self {
        Ranker { isa, flip: order.flip(), index_bits: index_bits(len), word: PhantomData }
    }

    /// Lower ranks come first.
    #[inline(always)]
    pub fn rank(self, value: T) -> T::Key {
        value.to_rank(true) ^ self.flip
    }

    /// The value that comes first, or one that ties with it.
    #[inline(always)]
    pub fn first_of(self, values: &[T]) -> T {
        let mut least = T::Key::MAX;
        for value in values {
            least = least.min(value.to_key(true) ^ self.flip);
        }
        T::from_key(least ^ self.flip, true)
    }

    #[inline(always)]
    pub fn index(self, word: W) -> usize {
        word.cast::<usize>() & !(usize::MAX << self.index_bits)
    }

    /// The bits of a word that are not its index or its sign.
    fn room(self) -> u32 {
        8 * size_of::<W>() as u32 - 1 - self.index_bits
    }

    /// Whether words hold whole ranks.
    pub fn is_exact(self) -> bool {
        8 * size_of::<T>() as u32 <= self.room()
    }

    fn prefix(self, values: &[T]) -> Prefix<T::Key> {
        if self.is_exact() || values.is_empty() {
            return Prefix { least: T::Key::from_u64(0), dropped: 0 };
        }
        let (least, greatest) = self.isa.compiled(
            #[inline(always)]
            move || {
                let (mut least, mut greatest) = (T::Key::MAX, !T::Key::MAX);
                for &value in values {
                    least = least.min(self.rank(value));
                    greatest = greatest.max(self.rank(value));
                }
                (least, greatest)
            },
        );
        let bits = u128::BITS - greatest.minus(least).cast::<u128>().leading_zeros();
        Prefix { least, dropped: bits.saturating_sub(self.room()) }
    }

    #[inline(always)]
    fn word(self, prefix: Prefix<T::Key>, value: T, index: usize) -> W {
        let above = self.rank(value).minus(prefix.least);
        let leading = match const { size_of::<T>() } {
            ..=2 => above.cast::<W>(),
            3..=8 => (above.cast::<u64>() >> prefix.dropped).cast(),
            _ => (above.cast::<u128>() >> prefix.dropped).cast(),
        };
        leading << self.index_bits as usize | index.cast::<W>()
    }

    /// Fills `words` so that the first `keep` hold the indices of the values that come first.
    pub fn lane(self, values: &[T], words: &mut [W], keep: usize, threads: Threads<'_>) {
        let (prefix, words) = (self.prefix(values), &mut words[..values.len()]);
        in_pieces(threads, words, &|start, piece| {
            let values = &values[start..][..piece.len()];
            self.isa.visit(piece, move |at, word| {
                // SAFETY: `values` is as long as the piece.
                *word = self.word(prefix, unsafe { *values.get_unchecked(at) }, start + at);
            });
        });
        sort_lane(self.isa, words, &|range| range.start < keep, threads);
        if prefix.dropped > 0 && keep > 0 {
            // Words that tie with the last one kept may yet come before it.
            let mut end = keep;
            for at in keep..words.len() {
                if self.ties(words[at], words[keep - 1]) {
                    words.swap(at, end);
                    end += 1;
                }
            }
            self.settle(&mut words[..end], |index| values[index]);
        }
    }

    /// Like [`lane`](Self::lane), for the first `lanes` columns of tiles with rows of `pitch`.
    pub fn columns(
        self,
        values: &[T],
        words: &mut [W],
        [lanes, pitch, keep]: [usize; 3],
        panel: &mut [W],
    ) {
        let (prefix, len) = (self.prefix(values), values.len() / pitch);
        let rows = words.chunks_exact_mut(pitch).zip(values.chunks_exact(pitch));
        self.isa.compiled(
            #[inline(always)]
            move || {
                for (index, (words, values)) in rows.enumerate() {
                    let words = words.as_chunks_mut::<COLUMNS>().0.iter_mut();
                    for (words, &values) in words.zip(values.as_chunks::<COLUMNS>().0) {
                        for at in 0..COLUMNS {
                            words[at] = self.word(prefix, values[at], index);
                        }
                    }
                }
            },
        );
        let keep = if prefix.dropped > 0 { len } else { keep };
        sort_columns(self.isa, words, [lanes, pitch, keep], panel);
        for lane in (0..lanes).filter(|_| prefix.dropped > 0) {
            let place = |at: usize| at * pitch + lane;
            if (1..len).any(|at| self.ties(words[place(at - 1)], words[place(at)])) {
                (0..len).for_each(|at| panel[at] = words[place(at)]);
                self.settle(&mut panel[..len], |index| values[place(index)]);
                (0..len).for_each(|at| words[place(at)] = panel[at]);
            }
        }
    }

    #[inline(always)]
    fn ties(self, a: W, b: W) -> bool {
        (a ^ b).cast::<u64>() >> self.index_bits == 0
    }

    /// Orders each run of words that tie by the whole ranks of their values.
    fn settle(self, words: &mut [W], value: impl Fn(usize) -> T) {
        for run in words.chunk_by_mut(|&a, &b| self.ties(a, b)).filter(|run| run.len() > 1) {
            run.sort_unstable_by_key(|&word| (self.rank(value(self.index(word))), word));
        }
    }
}
