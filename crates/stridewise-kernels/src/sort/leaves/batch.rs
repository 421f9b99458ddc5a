//! What a sort's leaf is told about its lanes.

use std::fmt;
use std::sync::Mutex;

use crate::engine::{Coding, Isa, LINE, Threads};
use crate::sort::vectors::panel_len;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Strategy {
    /// A network with one lane in each slot of a vector. A row of a tile has a value of each lane.
    Network,
    /// A vector quicksort of each lane. Here and below, a row of a tile is a lane.
    Quick,
    /// Each lane's best chunks of this length are found, and only those are searched.
    Filter(usize),
    /// The bests of this many slots set a threshold, and only what passes it is ranked.
    Sieve(usize),
}

impl Strategy {
    /// Whether most of a lane is only read, so that it needs words just for what is kept.
    pub fn skims(self) -> bool {
        matches!(self, Strategy::Filter(_) | Strategy::Sieve(_))
    }

    /// The room that a leaf works in, for the first `keep` of lanes of `len`.
    pub fn spare_bytes(self, len: usize, keep: usize, width: usize, word_bytes: usize) -> usize {
        let entries = match self {
            Strategy::Network => return panel_len(len, word_bytes) * word_bytes,
            Strategy::Quick => return 0,
            Strategy::Filter(chunk) => len.div_ceil(chunk).max(keep * chunk),
            Strategy::Sieve(_) => len,
        };
        let each = 2 * width + word_bytes + size_of::<usize>();
        entries.saturating_mul(each).saturating_add(4 * LINE)
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Strategy::Network => f.write_str("network"),
            Strategy::Quick => f.write_str("quicksort"),
            Strategy::Filter(chunk) => write!(f, "filter by {chunk}"),
            Strategy::Sieve(slots) => write!(f, "sieve of {slots}"),
        }
    }
}

/// Calls `work` on each item, on any of the threads.
pub(super) fn each<T: Send>(threads: Threads<'_>, items: &mut [T], work: &(dyn Fn(&mut T) + Sync)) {
    let queue = Mutex::new(items.iter_mut());
    let next = || queue.lock().expect("taking an item cannot panic").next();
    let count = threads.count();
    threads.divide(count, &|_| std::iter::from_fn(next).for_each(work));
}

/// Calls `work` on pieces of `items` that cover it, with each one's start.
#[inline]
pub(super) fn in_pieces<A: Send>(
    threads: Threads<'_>,
    items: &mut [A],
    work: &(dyn Fn(usize, &mut [A]) + Sync),
) {
    let count = threads.count();
    if count == 1 || items.is_empty() {
        return work(0, items);
    }
    let len = items.len().div_ceil(count);
    let mut pieces: Vec<_> = items.chunks_mut(len).enumerate().collect();
    each(threads, &mut pieces, &|(number, piece)| work(*number * len, piece));
}

/// Some lanes of one length.
#[derive(Clone, Copy)]
pub(crate) struct SortBatch<'b> {
    pub isa: Isa,
    pub threads: Threads<'b>,
    pub coding: Coding,
    pub strategy: Strategy,
    pub lanes: usize,
    pub len: usize,
    /// From one row of the words to the next.
    pub pitch: usize,
}

/// The bits that every index of a lane fits in.
pub(crate) fn index_bits(len: usize) -> u32 {
    usize::BITS - len.saturating_sub(1).leading_zeros()
}
