//! What a fold does with vectors, and the loop that takes them along rows.
//!
//! 1. Up to [`DEPTH`](VectorFold::DEPTH) vectors are folded into a *part*, in a type so narrow that
//!    it fills a vector as the values do. Only then is the part widened into a total.
//! 2. Several rows are read side by side. Memory serves that faster than one row, and their chains
//!    of arithmetic overlap.
//! 3. A row that is not whole vectors ends with one that overlaps its neighbour, so nothing outside
//!    the row is read and there is no scalar tail.

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use fearless_simd::{Select, SimdBase, SimdMask};

use super::fold;
use super::fold::{Fold, TileTotals, absorb};
use crate::engine::{Tile, Vectors, prefetch_near};

/// The rows that are read side by side.
pub(super) const STREAMS: usize = 4;

/// The values in a part: `count` of them, whose indices are `step` apart from `first`.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub count: usize,
    pub first: usize,
    pub step: usize,
}

/// A fold whose part is `K` vectors.
pub(super) trait VectorFold<const K: usize>: Fold {
    type Cell: Pod;
    type Vector<S: Vectors>: SimdBase<S, Element = Self::Cell>;
    /// The most vectors in one part: a multiple of [`STREAMS`].
    const DEPTH: usize;
    /// Whether its results are the same in any order. A processor with only the oldest vectors then
    /// uses the plain loops, which saves compiling these twice.
    const IS_EXACT: bool = false;
    /// Whether [`widen_whole`](Self::widen_whole) is any quicker.
    const HAS_SHORTCUT: bool = false;

    /// There is a value for each slot.
    fn load<S: Vectors>(&self, simd: S, values: &[Self::Value]) -> Self::Vector<S>;

    /// A part that has had no step. `sample(n)`, for `n` below [`STREAMS`], is one of the vectors to
    /// come, and `sample(0)` the first. With `one_lane`, all slots belong to the same result.
    fn start<S: Vectors>(
        &self,
        simd: S,
        sample: impl Fn(usize) -> Self::Vector<S>,
        one_lane: bool,
    ) -> [Self::Vector<S>; K];

    /// Folds in the part's vector `number`.
    fn step<S: Vectors>(
        &self,
        part: [Self::Vector<S>; K],
        values: Self::Vector<S>,
        number: usize,
    ) -> [Self::Vector<S>; K];

    /// Values that leave the part as it is, or `None` if seeing a value twice does no harm.
    #[inline(always)]
    fn neutral<S: Vectors>(
        &self,
        _simd: S,
        _part: [Self::Vector<S>; K],
    ) -> Option<Self::Vector<S>> {
        None
    }

    /// The total of one slot of a part.
    fn widen(&self, cells: [Self::Cell; K], span: Span) -> Self::Total;

    /// The same for a part that is a whole lane, whose total will only be finished.
    #[inline(always)]
    fn widen_whole(&self, cells: [Self::Cell; K], span: Span) -> Self::Total {
        self.widen(cells, span)
    }

    /// The total of all slots of a part. `start(number)` is the index of that vector's first slot.
    fn widen_all<S: Vectors>(
        &self,
        part: [Self::Vector<S>; K],
        count: usize,
        start: impl Fn(usize) -> usize,
    ) -> Self::Total;
}

/// The slots of a vector along a row. It has 32 bytes on every processor, so that the order of
/// arithmetic is the same on all. Only an [exact](VectorFold::IS_EXACT) fold may have more.
pub(super) const fn slots<Cell>() -> usize {
    32 / size_of::<Cell>()
}

/// Rows are taken from the four quarters of the tile, so that each stream is long. A row that is
/// left over is cut into quarters itself.
#[inline(always)]
pub(super) fn along<S: Vectors, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    tile: &Tile<'_>,
    pass: TileTotals<'_>,
) {
    debug_assert!(F::IS_EXACT || F::Vector::<S>::LEN == slots::<F::Cell>());
    let rows = tile.of::<F::Value>();
    let totals = &mut cast_slice_mut::<u8, F::Total>(pass.totals)[..rows.count()];
    if const { F::IS_EXACT && S::IS_OLDEST } {
        return fold::along(fold, tile, TileTotals { totals: cast_slice_mut(totals), ..pass });
    }
    let quarter = rows.count() / STREAMS;
    for turn in 0..quarter + rows.count() % STREAMS {
        let is_left_over = turn >= quarter;
        let (row, apart, len, skip) = match is_left_over {
            true => (turn + (STREAMS - 1) * quarter, 0, rows.len() / STREAMS, rows.len() / STREAMS),
            false => (turn, quarter, rows.len(), 0),
        };
        let mut streams = [&[][..]; STREAMS];
        for (stream, values) in streams.iter_mut().enumerate() {
            *values = &rows.row(row + stream * apart)[stream * skip..][..len];
        }
        let [a, b, c, d] = side_by_side(simd, fold, streams, [pass.first, skip], rows.ahead());
        if is_left_over {
            let mut sum = fold.combine(fold.combine(a, b), fold.combine(c, d));
            for (&value, index) in
                rows.row(row)[STREAMS * len..].iter().zip(pass.first + STREAMS * len..)
            {
                sum = fold.combine(sum, fold.lift(value, index));
            }
            absorb(fold, &mut totals[row], pass.fresh, sum);
        } else {
            for (stream, sum) in [a, b, c, d].into_iter().enumerate() {
                absorb(fold, &mut totals[row + stream * quarter], pass.fresh, sum);
            }
        }
    }
}

/// The totals of rows that have one length, of at least a vector. Their first indices are `skip`
/// apart from `first`.
#[inline(always)]
fn side_by_side<S: Vectors, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    rows: [&[F::Value]; STREAMS],
    [first, skip]: [usize; 2],
    ahead: isize,
) -> [F::Total; STREAMS] {
    let (len, slots) = (rows[0].len(), F::Vector::<S>::LEN);
    let (last, mut sums, mut begin) = (len - slots, [Zeroable::zeroed(); STREAMS], 0);
    while begin < len {
        let count = (F::DEPTH * slots).min(len - begin);
        let start = move |number: usize| last.min(begin.wrapping_add(number.wrapping_mul(slots)));
        let mut parts = [[fold.load(simd, &rows[0][..slots]); K]; STREAMS];
        for (part, row) in parts.iter_mut().zip(rows) {
            *part = fold.start(
                simd,
                #[inline(always)]
                |number| fold.load(simd, &row[start(number)..][..slots]),
                true,
            );
        }
        let vectors = |stream: usize| rows[stream][begin..][..count].chunks_exact(slots);
        for (number, (((a, b), c), d)) in
            vectors(0).zip(vectors(1)).zip(vectors(2)).zip(vectors(3)).enumerate()
        {
            // Every other vector, which is at least once for each line.
            if number % 2 == 0 {
                for values in [a, b, c, d] {
                    prefetch_near(values.as_ptr().cast::<u8>().wrapping_offset(ahead));
                }
            }
            parts = [
                fold.step(parts[0], fold.load(simd, a), number),
                fold.step(parts[1], fold.load(simd, b), number),
                fold.step(parts[2], fold.load(simd, c), number),
                fold.step(parts[3], fold.load(simd, d), number),
            ];
        }
        if let ragged @ 1.. = count % slots {
            let unseen = <F::Vector<S> as SimdBase<S>>::Mask::from_bitmask(
                simd,
                u64::MAX << (slots - ragged),
            );
            for (part, row) in parts.iter_mut().zip(rows) {
                let mut values = fold.load(simd, &row[last..][..slots]);
                if let Some(neutral) = fold.neutral(simd, *part) {
                    values = unseen.select(values, neutral);
                }
                *part = fold.step(*part, values, count / slots);
            }
        }
        for stream in 0..STREAMS {
            let sum = fold
                .widen_all(parts[stream], count, |number| first + stream * skip + start(number));
            absorb(fold, &mut sums[stream], begin == 0, sum);
        }
        begin += count;
    }
    sums
}
