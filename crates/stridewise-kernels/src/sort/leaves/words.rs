//! Ordering words, after a look at whether they are in order already.

use super::parallel;
use crate::engine::{Isa, Key, Threads, with_simd};
use crate::sort::vectors;
use crate::sort::vectors::{BLOCK, Columns, Wanted, Word};

/// A key that can be sorted.
pub(super) trait Sortable: Key {
    /// Puts the `wanted` positions of a lane in order. No word ends up on the wrong side of one.
    fn sort_unordered(isa: Isa, lane: &mut [Self], wanted: &Wanted<'_>, threads: Threads<'_>);

    fn sort_unordered_columns(isa: Isa, tile: &mut [Self], columns: Columns, panel: &mut [Self]);
}

macro_rules! sortable {
    ($($word:ty),*) => {$(
        impl Sortable for $word {
            fn sort_unordered(isa: Isa, lane: &mut [Self], wanted: &Wanted<'_>, threads: Threads<'_>) {
                parallel::sort(isa, lane, wanted, threads);
            }

            fn sort_unordered_columns(isa: Isa, tile: &mut [Self], columns: Columns, panel: &mut [Self]) {
                vectors::sort_columns(isa, tile, columns, panel);
            }
        }
    )*};
}

sortable!(i8, i16, i32, i64);

/// No vector has slots this wide.
impl Sortable for i128 {
    fn sort_unordered(_: Isa, lane: &mut [i128], _: &Wanted<'_>, _: Threads<'_>) {
        lane.sort_unstable();
    }

    fn sort_unordered_columns(_: Isa, _: &mut [i128], _: Columns, _: &mut [i128]) {
        unreachable!("no network is planned for words wider than a vector's slot")
    }
}

/// A word that holds a rank above an index.
pub(super) trait Stable: Sortable + Word {}

impl Stable for i32 {}
impl Stable for i64 {}

/// A shorter lane is sorted in registers, in about the time that a look at its trend would take.
pub(super) const TREND_LEN: usize = 16 * BLOCK + 1;

/// Whether each of two tests fails for every word and the one `distance` after it. Unordered words
/// pass both in the first piece.
#[inline(never)]
pub(super) fn never<K: Key>(
    isa: Isa,
    words: &[K],
    distance: usize,
    tests: impl Fn(K, K) -> [bool; 2],
) -> [bool; 2] {
    const PIECE: usize = 128;
    with_simd!(isa, |_simd| {
        let (mut first, mut second) = (K::zeroed(), K::zeroed());
        for (earlier, later) in words.chunks(PIECE).zip(words[distance..].chunks(PIECE)) {
            for (&earlier, &later) in earlier.iter().zip(later) {
                let passed = tests(earlier, later);
                first = first | K::from_u64(u64::from(passed[0]));
                second = second | K::from_u64(u64::from(passed[1]));
            }
            if first & second != K::zeroed() {
                break;
            }
        }
        [first == K::zeroed(), second == K::zeroed()]
    })
}

/// Whether each word is at least the one `distance` before it, and whether it is at most that.
fn trend<K: Key>(isa: Isa, words: &[K], distance: usize) -> [bool; 2] {
    never(isa, words, distance, |earlier, later| [later < earlier, later > earlier])
}

/// See [`Sortable::sort_unordered`].
pub(super) fn sort_lane<K: Sortable>(
    isa: Isa,
    lane: &mut [K],
    wanted: &Wanted<'_>,
    threads: Threads<'_>,
) {
    match if lane.len() >= TREND_LEN { trend(isa, lane, 1) } else { [false; 2] } {
        [true, _] => {}
        [_, true] => lane.reverse(),
        _ => K::sort_unordered(isa, lane, wanted, threads),
    }
}

/// Sorts the columns of a tile. `panel` has [`panel_len`](sort::panel_len) words.
pub(super) fn sort_columns<K: Sortable>(
    isa: Isa,
    tile: &mut [K],
    columns: Columns,
    panel: &mut [K],
) {
    let (pitch, len) = (columns.pitch, tile.len() / columns.pitch);
    let (first, last) = (&tile[..columns.lanes], &tile[(len - 1) * pitch..][..columns.lanes]);
    let ends = || first.iter().zip(last);
    if len > 2 * BLOCK && (ends().all(|(a, b)| a <= b) || ends().all(|(a, b)| a >= b)) {
        // The columns that hold no lane must not hide a trend.
        tile.chunks_exact_mut(pitch).for_each(|row| row[columns.lanes..].fill(K::zeroed()));
        match trend(isa, tile, pitch) {
            [true, _] => return,
            [_, true] => {
                let (top, bottom) = tile.split_at_mut(len / 2 * pitch);
                let pairs = top.chunks_exact_mut(pitch).zip(bottom.rchunks_exact_mut(pitch));
                return pairs.for_each(|(upper, lower)| upper.swap_with_slice(lower));
            }
            _ => {}
        }
    }
    K::sort_unordered_columns(isa, tile, columns, panel);
}
