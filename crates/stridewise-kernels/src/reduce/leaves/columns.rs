//! Folding the columns of a tile in vectors.
//!
//! A sweep takes a few rows from left to right, a line of cells at a time. Between sweeps the parts wait
//! in the spare room, as one row of cells for each of a part's vectors. Only the two innermost loops
//! are compiled for each fold.
//!
//! A block's last line may run on into other values, and the next block's parts then overwrite
//! theirs. At the end of the tile a line starts early instead, and its parts are moved afterwards.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::SimdBase;

use super::fold::TileTotals;
use super::vector::{STREAMS, Span, VectorFold};
use crate::engine::tuning::{CROWDED_PITCH, STREAM_AHEAD_BYTES};
use crate::engine::{Isa, LINE, Prefetch, Rows, Tile, Vectors, prefetch_near, with_simd};
use crate::reduce::tuning::{SHORT_ROW_BYTES, SHORT_SWEEP_ROWS, SWEEP_AHEAD_BYTES, SWEEP_ROWS};

/// The most bytes that a part has for each lane.
pub(super) const PART_BYTES: usize = 32;

/// The most rows in a part of several blocks. Their lines overlap, so they take only one sweep.
const STACKED_DEPTH: usize = 32;

// A part starts from its first sweep's rows, so the height of a sweep must not limit its samples.
const _: () = assert!(STREAMS <= SWEEP_ROWS && SWEEP_ROWS <= SHORT_SWEEP_ROWS);
const _: () = assert!(STACKED_DEPTH <= SHORT_SWEEP_ROWS);

/// The sizes of a fold's types, and its depth.
pub(super) struct FoldSizes {
    value: usize,
    cell: usize,
    total: usize,
    vectors: usize,
    depth: usize,
}

/// The columns to sweep: `count` blocks of `period`, which start `apart`. Their parts are neighbours.
#[derive(Clone, Copy)]
pub(super) struct ColumnBlocks {
    count: usize,
    period: usize,
    apart: usize,
}

/// The parts of some columns: rows of cells, which are `pitch` bytes apart.
pub(super) struct ColumnParts<'p> {
    cells: &'p mut [u8],
    pitch: usize,
}

/// What a part is to its lane. See [`TileTotals`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Share {
    Whole,
    First,
    Later,
}

/// A [`VectorFold`] with its types erased.
pub(super) trait Sweeper {
    fn sizes(&self) -> FoldSizes;

    /// Folds a [listed](Tile::listed) tile into its parts, which have had `done` steps. Several blocks
    /// have had none.
    fn sweep(
        &self,
        isa: Isa,
        tile: &Tile<'_>,
        blocks: ColumnBlocks,
        done: usize,
        parts: ColumnParts<'_>,
    );

    /// Brings one part into each total.
    fn widen(&self, isa: Isa, parts: ColumnParts<'_>, totals: &mut [u8], share: Share, span: Span);
}

/// [`TileFold::across`](super::fold::TileFold::across), for a tile whose rows fill a line of cells.
pub(super) fn across(fold: &dyn Sweeper, tile: &Tile<'_>, period: usize, pass: TileTotals<'_>) {
    let (sizes, len, isa) = (fold.sizes(), tile.len(), pass.isa);
    let (breadth, apart) = (LINE >> sizes.cell.ilog2(), period * tile.rows());
    let count = if period == len { 1 } else { (len - period) / apart + 1 };
    let (blocks, lanes) = (ColumnBlocks { count, period, apart }, count * period);
    let (pitch, row_bytes) = ((lanes * sizes.cell / LINE + 2) * LINE, period * sizes.value);
    let is_cached = tile.prefetch == Prefetch::Nothing && row_bytes < CROWDED_PITCH;
    let is_tall = row_bytes <= SHORT_ROW_BYTES || is_cached || blocks.count > 1;
    let height = if is_tall { SHORT_SWEEP_ROWS } else { SWEEP_ROWS };
    let depth = if blocks.count > 1 { sizes.depth.min(STACKED_DEPTH) } else { sizes.depth };
    let (mut top, mut starts) = (0, [0; SHORT_SWEEP_ROWS]);
    while top < tile.rows() {
        let (count, mut done) = (depth.min(tile.rows() - top), 0);
        while done < count {
            let rows = top + done..top + count.min(done + height);
            let band = tile.listed(rows.clone(), &mut starts);
            let mut sweep = |first: usize, period: usize, prefetch| {
                let mut strip = band.part(0..band.rows(), first..len);
                strip.prefetch = prefetch;
                let parts = ColumnParts { cells: &mut pass.spare[first * sizes.cell..], pitch };
                fold.sweep(isa, &strip, ColumnBlocks { period, ..blocks }, done, parts);
            };
            match tile.prefetch {
                // Prefetches run some columns ahead, and from the end of a row into a later one.
                Prefetch::Onwards(next) if blocks.count == 1 => {
                    let lead = SWEEP_AHEAD_BYTES >> sizes.value.ilog2();
                    let turn = len.saturating_sub(lead) & !(breadth - 1);
                    if turn > 0 {
                        sweep(0, turn, Prefetch::Ahead(SWEEP_AHEAD_BYTES as isize));
                    }
                    let leap = STREAM_AHEAD_BYTES.div_ceil(row_bytes).next_multiple_of(height);
                    let later = match (rows.start + leap).checked_sub(tile.rows()) {
                        None => tile.address(rows.start + leap, 0),
                        Some(beyond) => {
                            tile.address(beyond.min(rows.start), 0).wrapping_offset(next)
                        }
                    };
                    let here = tile.address(rows.start, turn);
                    let ahead = later.addr().wrapping_sub(here.addr()) as isize;
                    sweep(turn, len - turn, Prefetch::Ahead(ahead));
                }
                prefetch => sweep(0, period, prefetch),
            }
            done += rows.len();
        }
        if period & (breadth - 1) > 0 {
            for vector in 0..sizes.vectors {
                move_early(&mut pass.spare[vector * pitch..], blocks, len, sizes.cell);
            }
        }
        let span = Span { count, first: pass.first + top * pass.step, step: pass.step };
        let share = match pass.fresh && top == 0 {
            true if pass.whole && count == tile.rows() => Share::Whole,
            true => Share::First,
            false => Share::Later,
        };
        let totals = &mut pass.totals[..lanes * sizes.total];
        fold.widen(isa, ColumnParts { cells: pass.spare, pitch }, totals, share, span);
        top += count;
    }
}

/// Gives their own cells to the lines that started early in a tile of `len` columns. All of those read
/// the same values, so the last to be stored has the cells of each.
fn move_early(cells: &mut [u8], blocks: ColumnBlocks, len: usize, cell: usize) {
    let (period, apart, latest) = (blocks.period * cell, blocks.apart * cell, len * cell - LINE);
    // A block of several lines is far enough from the end, but for the last line of the last.
    let (ragged, mut block) = (period & !(LINE - 1), blocks.count - 1);
    let line: [u8; LINE] = *cells[block * period + ragged..].first_chunk().expect("there is room");
    while let Some(early) = (block * apart + ragged).checked_sub(latest) {
        let wanted = &line[early..][..period - ragged];
        cells[block * period + ragged..][..wanted.len()].copy_from_slice(wanted);
        let Some(earlier) = block.checked_sub(1) else { break };
        block = earlier;
    }
}

pub(super) struct Sweeping<F, const K: usize>(pub F);

impl<F: VectorFold<K>, const K: usize> Sweeper for Sweeping<F, K> {
    fn sizes(&self) -> FoldSizes {
        let (value, cell) = (size_of::<F::Value>(), size_of::<F::Cell>());
        const { assert!(K * size_of::<F::Cell>() <= PART_BYTES) };
        FoldSizes { value, cell, total: size_of::<F::Total>(), vectors: K, depth: F::DEPTH }
    }

    fn sweep(
        &self,
        isa: Isa,
        tile: &Tile<'_>,
        blocks: ColumnBlocks,
        done: usize,
        parts: ColumnParts<'_>,
    ) {
        let (fold, cells, pitch) = (self.0, parts.cells, parts.pitch);
        with_simd!(isa, widest, |simd| sweep(simd, &fold, tile.of(), blocks, done, cells, pitch));
    }

    fn widen(&self, isa: Isa, parts: ColumnParts<'_>, totals: &mut [u8], share: Share, span: Span) {
        let (fold, parts, pitch) =
            (self.0, cast_slice(parts.cells), parts.pitch / size_of::<F::Cell>());
        isa.on_slice_narrower(
            cast_slice_mut::<u8, F::Total>(totals),
            #[inline(always)]
            move |totals| {
                let mut rows: [&[F::Cell]; K] = [parts; K];
                for (number, row) in rows.iter_mut().enumerate() {
                    *row = &parts[number * pitch..][..totals.len()];
                }
                #[allow(
                    clippy::needless_range_loop,
                    reason = "one index shows that no row is overrun"
                )]
                for lane in 0..totals.len() {
                    let mut cells = [rows[0][lane]; K];
                    for number in 1..K {
                        cells[number] = rows[number][lane];
                    }
                    totals[lane] = match share {
                        Share::Whole if F::HAS_SHORTCUT => fold.widen_whole(cells, span),
                        Share::Later => fold.combine(totals[lane], fold.widen(cells, span)),
                        _ => fold.widen(cells, span),
                    };
                }
            },
        );
    }
}

#[inline(always)]
fn sweep<S: Vectors, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    rows: Rows<'_, F::Value>,
    blocks: ColumnBlocks,
    done: usize,
    cells: &mut [u8],
    pitch: usize,
) {
    if const { F::IS_EXACT && S::IS_OLDEST } {
        unreachable!("the plain loops do this");
    }
    let (slots, breadth) = (F::Vector::<S>::LEN, LINE / size_of::<F::Cell>());
    let (room, mut rest) = (blocks.count * blocks.period + breadth, cast_slice_mut(cells));
    let mut kept: [&mut [F::Cell]; K] = [(); K].map(|()| Default::default());
    for row in &mut kept {
        let (front, back) = rest.split_at_mut((pitch / size_of::<F::Cell>()).min(rest.len()));
        (*row, rest) = (&mut front[..room], back);
    }
    let latest = rows.len().checked_sub(breadth).expect("the rows fill a line");
    // One loop for the blocks and their lines: with two, the compiler makes several copies of each.
    let (mut source, mut target, mut column) = (0_usize, 0_usize, 0_usize);
    while target.wrapping_add(column) < room - breadth {
        let (first, place) = (source.wrapping_add(column).min(latest), target.wrapping_add(column));
        let mut parts = [[SimdBase::splat(simd, Zeroable::zeroed()); K]; 2];
        let parts = &mut parts[..breadth / slots];
        for (half, part) in parts.iter_mut().enumerate() {
            if done == 0 {
                *part = fold.start(
                    simd,
                    #[inline(always)]
                    |row| {
                        let mut values = rows.down(first + half * slots, slots);
                        let values = values.nth(row.min(rows.count() - 1));
                        fold.load(simd, values.expect("there is a row"))
                    },
                    false,
                );
            } else {
                for (vector, kept) in part.iter_mut().zip(&kept) {
                    *vector = simd.load(&kept[place..][..breadth][half * slots..][..slots]);
                }
            }
        }
        for (row, values) in rows.down(first, breadth).enumerate() {
            prefetch_near(values.as_ptr().cast::<u8>().wrapping_offset(rows.ahead()));
            for (half, part) in parts.iter_mut().enumerate() {
                let values = fold.load(simd, &values[half * slots..][..slots]);
                *part = fold.step(*part, values, done.wrapping_add(row));
            }
        }
        for (number, kept) in kept.iter_mut().enumerate() {
            let line = &mut kept[place..][..breadth];
            for (half, part) in parts.iter().enumerate() {
                part[number].store_slice(&mut line[half * slots..][..slots]);
            }
        }
        column = column.wrapping_add(breadth);
        if column >= blocks.period {
            (source, target) =
                (source.wrapping_add(blocks.apart), target.wrapping_add(blocks.period));
            column = 0;
        }
    }
}
