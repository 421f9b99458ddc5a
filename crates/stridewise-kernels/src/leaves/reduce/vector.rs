//! The two vector loops that all reductions share.
//!
//! 1. Up to [`DEPTH`](VectorFold::DEPTH) vectors are folded into a *part*, in a type so narrow that
//!    it fills a vector as the values do. Only then is the part widened into a total.
//! 2. [`STREAMS`] rows are read side by side. Memory serves that faster than one row, and their
//!    chains of arithmetic overlap.
//! 3. A row that is not whole vectors ends with one that overlaps its neighbour, so nothing outside
//!    the row is read and there is no scalar tail.

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use fearless_simd::{Select, Simd, SimdBase, SimdMask};

use super::fold::{self, Fold, Groups, Pass, TileFold, absorb};
use crate::{
    arch::{Vectors, prefetch_near, with_simd},
    mover::{Prefetch, Tile},
    tuning::STREAM_AHEAD_BYTES,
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
    /// Whether its results are the same in any order. A processor with only the oldest vectors then
    /// uses the plain loops, which saves compiling these twice.
    const IS_EXACT: bool = false;
    /// Whether [`widen_whole`](Self::widen_whole) is any quicker.
    const HAS_SHORTCUT: bool = false;

    /// There is a value for each slot.
    fn load<S: Vectors>(&self, simd: S, values: &[Self::Value]) -> Self::Vector<S>;

    /// A part that has had no step. `sample(n)`, for `n` below [`STREAMS`], is one of the vectors to
    /// come, and `sample(0)` the first. With `one_lane`, all slots belong to the same result.
    fn start<S: Simd>(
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
    fn neutral<S: Simd>(&self, _simd: S, _part: [Self::Vector<S>; K]) -> Option<Self::Vector<S>> {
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
        if tile.len() < 2 * slots::<F::Cell>() {
            return fold::across(&self.0, tile, pass);
        }
        let (fold, tile) = (self.0, *tile);
        with_simd!(pass.isa, |simd| across(simd, &fold, &tile, pass));
    }

    fn along(&self, tile: &Tile<'_>, pass: Pass<'_>) {
        // A row that is left over can be cut into streams, unless it is short.
        let vectors = match tile.len() / slots::<F::Cell>() {
            0 => 0,
            1..STREAMS => tile.rows() / STREAMS * STREAMS,
            _ => tile.rows(),
        };
        if vectors < tile.rows() {
            let totals = &mut pass.totals[vectors * size_of::<F::Total>()..];
            let rest = tile.part(vectors..tile.rows(), 0..tile.len());
            fold::along(&self.0, &rest, Pass { totals, spare: &mut [], ..pass });
        }
        if vectors > 0 {
            let (fold, tile) = (self.0, tile.part(0..vectors, 0..tile.len()));
            with_simd!(pass.isa, |simd| along(simd, &fold, &tile, pass));
        }
    }

    fn join(&self, totals: &mut [u8], groups: Groups) {
        fold::join(&self.0, totals, groups);
    }
}

/// Some columns of a tile, a pair of vectors at a time.
struct Strip {
    columns: std::ops::Range<usize>,
    /// Where its parts wait.
    place: usize,
    /// Whether what is prefetched with it lies in later rows.
    leaps: bool,
}

/// A sweep takes [`STREAMS`] rows from left to right. The parts wait in the spare room for the next.
#[inline(always)]
fn across<S: Vectors, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    tile: &Tile<'_>,
    pass: Pass<'_>,
) {
    if const { F::IS_EXACT && S::IS_OLDEST } {
        return fold::across(fold, tile, pass);
    }
    let (rows, len, pair) = (tile.of::<F::Value>(), tile.len(), 2 * slots::<F::Cell>());
    let totals = &mut cast_slice_mut::<u8, F::Total>(pass.totals)[..len];
    let (body, pitch) = (len / pair * pair, len.next_multiple_of(pair));
    let spare = &mut cast_slice_mut::<u8, F::Cell>(pass.spare)[..K * pitch];
    // Prefetches run this many columns ahead, and from the end of a row into a later one.
    let lead = (STREAM_AHEAD_BYTES / size_of::<F::Value>()).min(body);
    let leap = STREAMS * (STREAM_AHEAD_BYTES / size_of::<F::Value>()).div_ceil(len);
    let strips = [
        Strip { columns: 0..body - lead, place: 0, leaps: false },
        Strip { columns: body - lead..body, place: body - lead, leaps: true },
        Strip { columns: len - (pitch - body)..len, place: body, leaps: false },
    ];
    let mut top = 0;
    while top < rows.count() {
        let (count, mut done) = (F::DEPTH.min(rows.count() - top), 0);
        while done < count {
            let live = STREAMS.min(count - done);
            for Strip { columns, place, leaps } in
                strips.iter().filter(|strip| !strip.columns.is_empty())
            {
                let (mut values, mut later) = ([&[][..]; STREAMS], [std::ptr::null(); STREAMS]);
                for stream in 0..STREAMS {
                    let row = top + done + stream.min(live - 1);
                    values[stream] = &rows.row(row)[columns.clone()];
                    let here = values[stream].as_ptr().cast::<u8>();
                    later[stream] = match tile.prefetch {
                        Prefetch::Nothing => here,
                        Prefetch::Ahead(bytes) => here.wrapping_offset(bytes),
                        Prefetch::Onwards(_) if !leaps => here.wrapping_add(STREAM_AHEAD_BYTES),
                        Prefetch::Onwards(_) if row + leap < rows.count() => {
                            tile.address(row + leap, 0)
                        }
                        Prefetch::Onwards(next) => {
                            let beyond =
                                if rows.count() > leap { row + leap - rows.count() } else { row };
                            tile.address(beyond, 0).wrapping_offset(next)
                        }
                    };
                }
                sweep(
                    simd,
                    fold,
                    values,
                    later,
                    [done, live],
                    &mut spare[K * place..][..K * columns.len()],
                );
            }
            done += live;
        }
        let span = Span { count, first: pass.first + top * pass.step, step: pass.step };
        let (fresh, whole) = (pass.fresh && top == 0, pass.whole && count == rows.count());
        let (groups, rest) = totals.split_at_mut(body);
        widen_groups(fold, &spare[..K * body], groups, [fresh, whole], span);
        for (total, lane) in rest.iter_mut().zip(pitch - len..) {
            absorb(
                fold,
                total,
                fresh,
                fold.widen(cells_of::<F, K>(&spare[K * body..], lane), span),
            );
        }
        top += count;
    }
}

/// Folds the first `live` of some rows into their parts, which have had `done` steps. The parts of
/// each pair of vectors lie together.
#[inline(always)]
fn sweep<S: Vectors, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    [a, b, c, d]: [&[F::Value]; STREAMS],
    mut later: [*const u8; STREAMS],
    [done, live]: [usize; 2],
    parts: &mut [F::Cell],
) {
    let (slots, pair) = (slots::<F::Cell>(), 2 * slots::<F::Cell>());
    let rows = a
        .chunks_exact(pair)
        .zip(b.chunks_exact(pair))
        .zip(c.chunks_exact(pair))
        .zip(d.chunks_exact(pair));
    for (cells, (((a, b), c), d)) in parts.chunks_exact_mut(K * pair).zip(rows) {
        let rows = [a, b, c, d];
        for address in &mut later {
            prefetch_near(*address);
            *address = address.wrapping_add(pair * size_of::<F::Value>());
        }
        let mut parts = [[fold.load(simd, &a[..slots]); K]; 2];
        for (half, part) in parts.iter_mut().enumerate() {
            if done == 0 {
                *part = fold.start(
                    simd,
                    #[inline(always)]
                    |row| fold.load(simd, &rows[row][half * slots..][..slots]),
                    false,
                );
            } else {
                for (number, vector) in part.iter_mut().enumerate() {
                    *vector = simd.load(&cells[number * pair + half * slots..][..slots]);
                }
            }
        }
        for (row, values) in rows.into_iter().enumerate() {
            if row == 0 || row < live {
                for (half, part) in parts.iter_mut().enumerate() {
                    *part = fold.step(
                        *part,
                        fold.load(simd, &values[half * slots..][..slots]),
                        done.wrapping_add(row),
                    );
                }
            }
        }
        for (half, part) in parts.iter().enumerate() {
            for (number, vector) in part.iter().enumerate() {
                vector.store_slice(&mut cells[number * pair + half * slots..][..slots]);
            }
        }
    }
}

/// One lane's cells, from the parts of a pair of vectors.
#[inline(always)]
fn cells_of<F: VectorFold<K>, const K: usize>(parts: &[F::Cell], lane: usize) -> [F::Cell; K] {
    let mut cells = [parts[lane]; K];
    for (number, cell) in cells.iter_mut().enumerate() {
        *cell = parts[number * 2 * slots::<F::Cell>() + lane];
    }
    cells
}

#[inline(always)]
fn widen_groups<F: VectorFold<K>, const K: usize>(
    fold: &F,
    parts: &[F::Cell],
    totals: &mut [F::Total],
    [fresh, whole]: [bool; 2],
    span: Span,
) {
    let pair = 2 * slots::<F::Cell>();
    for (totals, parts) in totals.chunks_exact_mut(pair).zip(parts.chunks_exact(K * pair)) {
        let lanes = totals.iter_mut().enumerate();
        if F::HAS_SHORTCUT && whole {
            for (lane, total) in lanes {
                *total = fold.widen_whole(cells_of::<F, K>(parts, lane), span);
            }
        } else if fresh {
            for (lane, total) in lanes {
                *total = fold.widen(cells_of::<F, K>(parts, lane), span);
            }
        } else {
            for (lane, total) in lanes {
                *total = fold.combine(*total, fold.widen(cells_of::<F, K>(parts, lane), span));
            }
        }
    }
}

/// Rows are taken from the four quarters of the tile, so that each stream is long. A row that is
/// left over is cut into quarters itself.
#[inline(always)]
fn along<S: Vectors, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    tile: &Tile<'_>,
    pass: Pass<'_>,
) {
    let rows = tile.of::<F::Value>();
    let totals = &mut cast_slice_mut::<u8, F::Total>(pass.totals)[..rows.count()];
    if const { F::IS_EXACT && S::IS_OLDEST } {
        return fold::along(fold, tile, Pass { totals: cast_slice_mut(totals), ..pass });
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
    let (len, slots) = (rows[0].len(), slots::<F::Cell>());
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
