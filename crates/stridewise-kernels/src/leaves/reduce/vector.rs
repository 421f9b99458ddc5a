//! The two vector loops that all reductions share.
//!
//! 1. Up to [`DEPTH`](VectorFold::DEPTH) vectors are folded into a *part*, in a type so narrow that
//!    it fills a vector as the values do. Only then is the part widened into a total.
//! 2. [`STREAMS`] rows are read side by side. Memory serves that faster than one row, and their
//!    chains of arithmetic overlap.
//! 3. A row that is not whole vectors ends with one that overlaps its neighbour, so nothing outside
//!    the row is read and there is no scalar tail.

use std::array;

use bytemuck::{Pod, cast_slice_mut};
use fearless_simd::{Select, Simd, SimdBase, SimdMask};

use super::fold::{self, Fold, Groups, Pass, TileFold, absorb};
use crate::{
    arch::{LINE, prefetch_near, with_simd},
    mover::Tile,
};

/// The rows that are read side by side.
const STREAMS: usize = 4;

/// The most bytes that a part has for each lane.
pub(super) const PART_BYTES: usize = 24;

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
    type Vector<S: Simd>: SimdBase<S, Element = Self::Cell>;
    /// The most vectors in one part: a multiple of [`STREAMS`].
    const DEPTH: usize;

    /// There is a value for each slot.
    fn load<S: Simd>(&self, simd: S, values: &[Self::Value]) -> Self::Vector<S>;

    /// A part that has had no step. `sample(n)`, for `n` below [`STREAMS`], is one of the vectors to
    /// come, and `sample(0)` the first. With `one_lane`, all slots belong to the same result.
    fn start<S: Simd>(
        &self,
        simd: S,
        sample: impl Fn(usize) -> Self::Vector<S>,
        one_lane: bool,
    ) -> [Self::Vector<S>; K];

    /// Folds in the part's vector `number`.
    fn step<S: Simd>(
        &self,
        part: [Self::Vector<S>; K],
        values: Self::Vector<S>,
        number: usize,
    ) -> [Self::Vector<S>; K];

    /// Values that leave the part as it is, or `None` if seeing a value twice does no harm.
    #[inline(always)]
    fn neutral<S: Simd>(&self, _simd: S, _part: [Self::Vector<S>; K]) -> Option<Self::Vector<S>> {
        None
    }

    /// The total of one slot of a part.
    fn widen(&self, cells: [Self::Cell; K], span: Span) -> Self::Total;

    /// The total of all slots of a part. `start(number)` is the index of that vector's first slot.
    fn widen_all<S: Simd>(
        &self,
        part: [Self::Vector<S>; K],
        count: usize,
        start: impl Fn(usize) -> usize,
    ) -> Self::Total;
}

/// A fold with its vector code.
pub(super) struct Vectorised<F, const K: usize>(pub F);

/// A vector has 32 bytes.
const fn slots<Cell>() -> usize {
    32 / size_of::<Cell>()
}

impl<F: VectorFold<K>, const K: usize> TileFold for Vectorised<F, K> {
    fn across(&self, tile: &Tile<'_>, pass: Pass<'_>) {
        if tile.len() < slots::<F::Cell>() {
            return fold::across(&self.0, tile, pass);
        }
        with_simd!(pass.isa, |simd| across(simd, &self.0, tile, pass));
    }

    fn along(&self, tile: &Tile<'_>, pass: Pass<'_>) {
        if tile.len() < slots::<F::Cell>() {
            return fold::along(&self.0, tile, pass);
        }
        with_simd!(pass.isa, |simd| along(simd, &self.0, tile, pass));
    }

    fn join(&self, totals: &mut [u8], groups: Groups) {
        fold::join(&self.0, totals, groups);
    }
}

/// Prefetches `ahead` of each row's value `at`, once for each line.
#[inline(always)]
fn prefetch<T, Cell>(rows: &[&[T]; STREAMS], at: usize, ahead: isize) {
    let per_line = (LINE / size_of::<T>()).max(slots::<Cell>());
    if ahead != 0 && at.is_multiple_of(per_line) {
        for row in rows {
            prefetch_near(row.as_ptr().wrapping_add(at).cast::<u8>().wrapping_offset(ahead));
        }
    }
}

/// The parts wait in the spare room between one sweep of rows and the next.
#[inline(always)]
fn across<S: Simd, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    tile: &Tile<'_>,
    pass: Pass<'_>,
) {
    let (rows, len, slots) = (tile.of::<F::Value>(), tile.len(), slots::<F::Cell>());
    let totals = &mut cast_slice_mut::<u8, F::Total>(pass.totals)[..len];
    let mut spare =
        cast_slice_mut::<u8, F::Cell>(pass.spare).chunks_mut(len.next_multiple_of(slots));
    let planes: [_; K] = array::from_fn(|_| &mut spare.next().expect("there is room")[..len]);
    let last = len - slots;
    let mut top = 0;
    while top < rows.count() {
        let count = F::DEPTH.min(rows.count() - top);
        let mut done = 0;
        while done < count {
            let live = STREAMS.min(count - done);
            let mut sweep = [&[][..]; STREAMS];
            for (row, values) in sweep.iter_mut().enumerate() {
                *values = rows.row(top + done + row.min(live - 1));
            }
            // Read first, because the last vector may overlap the one before it.
            let last_part = read_part::<S, F, K>(simd, &planes, last);
            let mut at = 0;
            loop {
                prefetch::<_, F::Cell>(&sweep, at, rows.ahead());
                let mut part = match done {
                    0 => fold.start(
                        simd,
                        #[inline(always)]
                        |row| fold.load(simd, &sweep[row][at..][..slots]),
                        false,
                    ),
                    _ if at == last => last_part,
                    _ => read_part::<S, F, K>(simd, &planes, at),
                };
                for (row, values) in sweep.iter().enumerate() {
                    if row < live {
                        let values = fold.load(simd, &values[at..][..slots]);
                        part = fold.step(part, values, done.wrapping_add(row));
                    }
                }
                for plane in 0..K {
                    part[plane].store_slice(&mut planes[plane][at..][..slots]);
                }
                if at == last {
                    break;
                }
                at = last.min(at.wrapping_add(slots));
            }
            done += live;
        }
        let span = Span { count, first: pass.first + top * pass.step, step: pass.step };
        widen_planes(fold, &planes, totals, pass.fresh && top == 0, span);
        top += count;
    }
}

#[inline(always)]
fn read_part<S: Simd, F: VectorFold<K>, const K: usize>(
    simd: S,
    planes: &[&mut [F::Cell]; K],
    at: usize,
) -> [F::Vector<S>; K] {
    let slots = slots::<F::Cell>();
    let mut part = [SimdBase::from_slice(simd, &planes[0][at..][..slots]); K];
    for plane in 1..K {
        part[plane] = SimdBase::from_slice(simd, &planes[plane][at..][..slots]);
    }
    part
}

#[inline(always)]
fn widen_planes<F: VectorFold<K>, const K: usize>(
    fold: &F,
    planes: &[&mut [F::Cell]; K],
    totals: &mut [F::Total],
    fresh: bool,
    span: Span,
) {
    let mut exact = [&[][..]; K];
    for plane in 0..K {
        exact[plane] = &planes[plane][..totals.len()];
    }
    for lane in 0..totals.len() {
        let mut cells = [exact[0][lane]; K];
        for plane in 1..K {
            cells[plane] = exact[plane][lane];
        }
        absorb(fold, &mut totals[lane], fresh, fold.widen(cells, span));
    }
}

/// Rows are taken from the four quarters of the tile, so that each stream is long. A row that is
/// left over is cut into quarters itself.
#[inline(always)]
fn along<S: Simd, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    tile: &Tile<'_>,
    pass: Pass<'_>,
) {
    let (rows, slots) = (tile.of::<F::Value>(), slots::<F::Cell>());
    let totals = &mut cast_slice_mut::<u8, F::Total>(pass.totals)[..rows.count()];
    let quarter = rows.count() / STREAMS;
    for turn in 0..quarter + rows.count() % STREAMS {
        let (mut streams, mut firsts) = ([&[][..]; STREAMS], [pass.first; STREAMS]);
        let is_left_over = turn >= quarter;
        let row = if is_left_over { turn + (STREAMS - 1) * quarter } else { turn };
        let pieces = if is_left_over && rows.len() >= STREAMS * slots { STREAMS } else { 1 };
        let len = rows.len() / pieces;
        for stream in 0..STREAMS {
            let skipped = stream % pieces * len;
            let values = rows.row(if is_left_over { row } else { row + stream * quarter });
            (streams[stream], firsts[stream]) = (&values[skipped..][..len], pass.first + skipped);
        }
        let sums = side_by_side(simd, fold, streams, firsts, rows.ahead());
        if is_left_over {
            let mut sum = sums[0];
            for &more in &sums[1..pieces] {
                sum = fold.combine(sum, more);
            }
            for (at, &value) in rows.row(row).iter().enumerate().skip(pieces * len) {
                sum = fold.combine(sum, fold.lift(value, pass.first + at));
            }
            absorb(fold, &mut totals[row], pass.fresh, sum);
        } else {
            for (stream, &sum) in sums.iter().enumerate() {
                absorb(fold, &mut totals[row + stream * quarter], pass.fresh, sum);
            }
        }
    }
}

/// The totals of rows that have one length, of at least a vector.
#[inline(always)]
fn side_by_side<S: Simd, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    rows: [&[F::Value]; STREAMS],
    firsts: [usize; STREAMS],
    ahead: isize,
) -> [F::Total; STREAMS] {
    let (len, slots) = (rows[0].len(), slots::<F::Cell>());
    let (last, mut sums, mut begin) = (len - slots, [bytemuck::Zeroable::zeroed(); STREAMS], 0);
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
        let (whole, ragged) = (count / slots, count % slots);
        for number in 0..whole {
            let at = begin.wrapping_add(number.wrapping_mul(slots));
            prefetch::<_, F::Cell>(&rows, at, ahead);
            for (part, row) in parts.iter_mut().zip(rows) {
                *part = fold.step(*part, fold.load(simd, &row[at..][..slots]), number);
            }
        }
        if ragged > 0 {
            let unseen = <F::Vector<S> as SimdBase<S>>::Mask::from_bitmask(
                simd,
                u64::MAX << (slots - ragged),
            );
            for (part, row) in parts.iter_mut().zip(rows) {
                let mut values = fold.load(simd, &row[last..][..slots]);
                if let Some(neutral) = fold.neutral(simd, *part) {
                    values = unseen.select(values, neutral);
                }
                *part = fold.step(*part, values, whole);
            }
        }
        for stream in 0..STREAMS {
            let sum = fold.widen_all(parts[stream], count, |number| firsts[stream] + start(number));
            absorb(fold, &mut sums[stream], begin == 0, sum);
        }
        begin += count;
    }
    sums
}
