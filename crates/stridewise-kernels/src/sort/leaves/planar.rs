//! Quantiles of windows that move along two axes.
//!
//! The ranks of a chunk are cut into *groups*, and each group into *buckets*. Every column counts the ranks that it
//! has in the window's rows, and a window adds up its columns as it moves, so its size does not matter (Perreault
//! and Hébert, 2007). That finds the quantile's bucket, whose few ranks are then tested in vectors.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use fearless_simd::{Simd, SimdBase, SimdMask, u16x32};

use super::chunk::{ChunkSide, PICKS_LEN, RankedChunk, TakePicks, WindowQuantile};
use super::quantiles::Pick;
use crate::engine::{Isa, with_simd};

/// The most groups, the buckets of each, and the ranks that are tested together.
const FAN: usize = 32;

/// The most positions along a side, so that they and a column's counts fit 16 bits.
pub(crate) const MOST_SIDE: usize = u16::MAX as usize;

/// For each group, or each bucket of one: how many ranks are in it or an earlier one.
type Counts<T> = [T; FAN];

/// What a rank adds to those, by its group or bucket.
static STAIRS: [Counts<u16>; FAN] = {
    let (mut stairs, mut at) = ([[0; FAN]; FAN], 0);
    while at < FAN * FAN {
        stairs[at / FAN][at % FAN] = (at % FAN >= at / FAN) as u16;
        at += 1;
    }
    stairs
};

/// The logarithm of the ranks in a bucket.
fn bucket_bits(len: usize) -> u32 {
    len.div_ceil(FAN * FAN).max(FAN).next_power_of_two().ilog2()
}

/// The numbers of 16 bits that a chunk of this size needs: each rank's row and column, and the columns' counts.
fn room_lens([rows, columns]: [usize; 2]) -> [usize; 2] {
    let len = rows * columns;
    [2 * len.next_multiple_of(FAN), (1 + len.div_ceil(FAN << bucket_bits(len))) * columns * FAN]
}

/// Enough for this chunk and any smaller one.
pub(crate) fn planar_bytes(size @ [rows, columns]: [usize; 2]) -> usize {
    let groups = (rows * columns).div_ceil(FAN * FAN).min(FAN);
    (room_lens(size)[0] + (1 + groups) * columns * FAN) * size_of::<u16>()
}

/// The sum of some columns' counts. Only those that a quantile falls in are brought up to date.
#[derive(Clone)]
struct WindowCounts {
    counts: Counts<u32>,
    columns: Range<usize>,
}

impl WindowCounts {
    #[inline(always)]
    fn move_to(&mut self, next: Range<usize>, columns: &[Counts<u16>]) {
        let (mut counts, mut held) = (self.counts, self.columns.clone());
        if 2 * (next.end - held.end) > next.len() {
            (counts, held) = ([0; FAN], next.start..next.start);
        }
        for column in &columns[held.end..next.end] {
            counts.iter_mut().zip(column).for_each(|(count, &more)| *count += u32::from(more));
        }
        for column in &columns[held.start..next.start] {
            counts.iter_mut().zip(column).for_each(|(count, &less)| *count -= u32::from(less));
        }
        *self = WindowCounts { counts, columns: next };
    }

    /// Which group or bucket has the rank at `place`, and its place there.
    #[inline(always)]
    fn find(&self, place: u32) -> (usize, u32) {
        let at = self.counts.iter().map(|&count| u32::from(count <= place)).sum::<u32>() as usize;
        (at, place - at.checked_sub(1).map_or(0, |before| self.counts[before]))
    }
}

/// The position of a set bit that has `skipped` others below it.
#[inline(always)]
fn nth_bit(bits: u32, skipped: u32) -> usize {
    let mut at = 0;
    for span in [16, 8, 4, 2, 1] {
        at += span * u32::from((bits & !(u32::MAX << (at + span))).count_ones() <= skipped);
    }
    at as usize
}

/// The rank at `place` among those from `first` on that lie in a window. `coordinates` are theirs.
#[inline(always)]
fn search<S: Simd>(
    simd: S,
    coordinates: &[[[u16; FAN]; 2]],
    window: [&Range<usize>; 2],
    first: usize,
    mut place: u32,
) -> usize {
    let mut at = first / FAN;
    loop {
        let [rows, columns] = [0, 1];
        let y = u16x32::from_slice(simd, &coordinates[at][rows]) - window[rows].start as u16;
        let x = u16x32::from_slice(simd, &coordinates[at][columns]) - window[columns].start as u16;
        let inside = y.simd_lt(window[rows].len() as u16) & x.simd_lt(window[columns].len() as u16);
        let inside = inside.to_bitmask() as u32;
        if place < inside.count_ones() {
            return at * FAN + nth_bit(inside, place);
        }
        (place, at) = (place - inside.count_ones(), at + 1);
    }
}

/// Calls `take` with the values that make the quantile of each window. The chunk's values lie row by row.
pub(crate) fn pick_in_plane(
    isa: Isa,
    chunk: &RankedChunk<'_>,
    [down, along]: [ChunkSide; 2],
    mut quantile: WindowQuantile,
    room: &mut [u8],
    take: TakePicks<'_>,
) {
    let (RankedChunk { words, numbers }, breadth) = (*chunk, along.len());
    let ([placed, counted], shift) = (room_lens([down.len(), breadth]), bucket_bits(words.len()));
    let (coordinates, columns) = cast_slice_mut::<u8, u16>(room).split_at_mut(placed);
    let coordinates = coordinates.as_chunks_mut::<FAN>().0.as_chunks_mut::<2>().0;
    // First the groups of every column, and then the buckets of each group.
    let columns = columns[..counted].as_chunks_mut::<FAN>().0;
    columns.fill([0; FAN]);
    // A rank whose row has not come yet is in no window.
    coordinates.fill([[u16::MAX; FAN]; 2]);
    let (mut picks, mut held) = ([Pick::default(); PICKS_LEN], 0..0);
    let mut sums = [const { WindowCounts { counts: [0; FAN], columns: 0..0 } }; 1 + FAN];
    with_simd!(isa, widest, |simd| for result in 0..down.results {
        let rows = down.window(result);
        for (some, sign) in [(held.end..rows.end, 1), (held.start..rows.start, u16::MAX)] {
            for row in some {
                for (column, word) in words[row * breadth..][..breadth].iter().enumerate() {
                    let rank = (word >> 32) as usize;
                    let place = &mut coordinates[rank / FAN];
                    (place[0][rank % FAN], place[1][rank % FAN]) = (row as u16, column as u16);
                    if rank < numbers {
                        let (group, bucket) = ((rank >> shift) / FAN, (rank >> shift) % FAN);
                        for (list, digit) in [(0, group), (1 + group, bucket)] {
                            let counts = &mut columns[list * breadth + column];
                            let stairs = u16x32::from_slice(simd, &STAIRS[digit]);
                            (u16x32::from_slice(simd, counts) + stairs * sign).store_slice(counts);
                        }
                    }
                }
            }
        }
        held = rows;
        sums.iter_mut().for_each(|sum| sum.columns = 0..0);
        for first in (0..along.results).step_by(PICKS_LEN) {
            let some = first..along.results.min(first + PICKS_LEN);
            for (pick, window) in picks.iter_mut().zip(some.clone().map(|at| along.window(at))) {
                sums[0].move_to(window.clone(), columns);
                let Some((places, weight)) = quantile.among(sums[0].counts[FAN - 1] as usize)
                else {
                    *pick = chunk.nan();
                    continue;
                };
                let mut ranks = [0; 2];
                for (side, &place) in places[..1 + places[1] - places[0]].iter().enumerate() {
                    let (group, place) = sums[0].find(place as u32);
                    sums[1 + group].move_to(window.clone(), &columns[(1 + group) * breadth..]);
                    let (bucket, place) = sums[1 + group].find(place);
                    let first = (group * FAN + bucket) << shift;
                    ranks[side..].fill(search(simd, coordinates, [&held, &window], first, place));
                }
                *pick = chunk.pick(ranks, weight);
            }
            take(result, some.clone(), &picks[..some.len()]);
        }
    });
}
