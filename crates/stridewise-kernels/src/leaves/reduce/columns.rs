//! Folding the columns of a tile in vectors.
//!
//! A sweep takes a few rows from left to right, a line of cells at a time. Between sweeps the parts wait
//! in the spare room, as one row of cells for each of a part's vectors. Only the two innermost loops
//! are compiled for each fold.

use std::{cell::Cell, ops::Range};

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::SimdBase;

use super::{
    fold::Pass,
    vector::{STREAMS, Span, VectorFold},
};
use crate::{
    arch::{Isa, LINE, Vectors, prefetch_near, with_simd},
    mover::{Prefetch, Rows, Tile},
    tuning::{
        SHORT_ROW_BYTES, SHORT_SWEEP_ROWS, STREAM_AHEAD_BYTES, SWEEP_AHEAD_BYTES, SWEEP_ROWS,
    },
};

/// The most bytes that a part has for each lane.
pub(super) const PART_BYTES: usize = 32;

// A part starts from its first sweep's rows, so the height of a sweep must not limit its samples.
const _: () = assert!(STREAMS <= SWEEP_ROWS && SWEEP_ROWS <= SHORT_SWEEP_ROWS);

/// The sizes of a fold's types, and its depth.
pub(super) struct Sizes {
    value: usize,
    cell: usize,
    total: usize,
    depth: usize,
}

/// The parts of some columns: rows of cells, which are `pitch` bytes apart.
pub(super) struct Parts<'p> {
    cells: &'p mut [u8],
    pitch: usize,
}

/// What a part is to its lane. See [`Pass`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Share {
    Whole,
    First,
    Later,
}

/// A [`VectorFold`] with its types erased.
pub(super) trait Sweeper {
    fn sizes(&self) -> Sizes;

    /// Folds a [listed](Tile::listed) tile into its parts, which are whole lines and have had `done`
    /// steps.
    fn sweep(&self, isa: Isa, tile: &Tile<'_>, done: usize, parts: Parts<'_>);

    /// Brings one part into each total.
    fn widen(&self, isa: Isa, parts: Parts<'_>, totals: &mut [u8], share: Share, span: Span);
}

/// Folds each column into its total. Their cells fill at least a line.
pub(super) fn across(fold: &dyn Sweeper, tile: &Tile<'_>, pass: Pass<'_>) {
    let (sizes, len, isa) = (fold.sizes(), tile.len(), pass.isa);
    let breadth = LINE >> sizes.cell.ilog2();
    // A last line that overlaps its neighbour has its parts after the others.
    let (body, room) = (len & !(breadth - 1), (len + breadth - 1) & !(breadth - 1));
    let (pitch, row_bytes) = (room * sizes.cell, len * sizes.value);
    let height = if row_bytes <= SHORT_ROW_BYTES { SHORT_SWEEP_ROWS } else { SWEEP_ROWS };
    // Prefetches run this many columns ahead, and from the end of a row into a later one.
    let lead = match tile.prefetch {
        Prefetch::Onwards(_) => (SWEEP_AHEAD_BYTES >> sizes.value.ilog2()).min(body),
        _ => 0,
    };
    let leap =
        if lead > 0 { STREAM_AHEAD_BYTES.div_ceil(row_bytes).next_multiple_of(height) } else { 0 };
    let (mut top, mut starts) = (0, [0; SHORT_SWEEP_ROWS]);
    while top < tile.rows() {
        let (count, mut done) = (sizes.depth.min(tile.rows() - top), 0);
        while done < count {
            let rows = top + done..top + count.min(done + height);
            let band = tile.listed(rows.clone(), &mut starts);
            let mut sweep = |columns: Range<usize>, place: usize, prefetch| {
                let mut strip = band.part(0..band.rows(), columns);
                strip.prefetch = prefetch;
                let parts = Parts { cells: &mut pass.spare[place * sizes.cell..], pitch };
                fold.sweep(isa, &strip, done, parts);
            };
            if let Prefetch::Onwards(next) = tile.prefetch {
                let turn = body - lead;
                if turn > 0 {
                    sweep(0..turn, 0, Prefetch::Ahead(SWEEP_AHEAD_BYTES as isize));
                }
                let later = match (rows.start + leap).checked_sub(tile.rows()) {
                    None => tile.address(rows.start + leap, 0),
                    Some(beyond) => tile.address(beyond.min(rows.start), 0).wrapping_offset(next),
                };
                let ahead = later.addr().wrapping_sub(tile.address(rows.start, turn).addr());
                sweep(turn..body, turn, Prefetch::Ahead(ahead as isize));
            } else {
                sweep(0..body, 0, tile.prefetch);
            }
            if body < len {
                sweep(len - breadth..len, body, Prefetch::Nothing);
            }
            done += rows.len();
        }
        let span = Span { count, first: pass.first + top * pass.step, step: pass.step };
        let share = match pass.fresh && top == 0 {
            true if pass.whole && count == tile.rows() => Share::Whole,
            true => Share::First,
            false => Share::Later,
        };
        let (totals, rest) = pass.totals[..len * sizes.total].split_at_mut(body * sizes.total);
        fold.widen(isa, Parts { cells: pass.spare, pitch }, totals, share, span);
        if body < len {
            let cells = &mut pass.spare[(body + room - len) * sizes.cell..];
            fold.widen(isa, Parts { cells, pitch }, rest, share, span);
        }
        top += count;
    }
}

pub(super) struct Sweeping<F, const K: usize>(pub F);

impl<F: VectorFold<K>, const K: usize> Sweeper for Sweeping<F, K> {
    fn sizes(&self) -> Sizes {
        let (value, cell) = (size_of::<F::Value>(), size_of::<F::Cell>());
        Sizes { value, cell, total: size_of::<F::Total>(), depth: F::DEPTH }
    }

    fn sweep(&self, isa: Isa, tile: &Tile<'_>, done: usize, parts: Parts<'_>) {
        let fold = self.0;
        let (cells, pitch) = (
            cast_slice_mut(
                &mut parts.cells[..(K - 1) * parts.pitch + tile.len() * size_of::<F::Cell>()],
            ),
            parts.pitch / LINE,
        );
        with_simd!(isa, widest, |simd| sweep(simd, &fold, tile.of(), done, cells, pitch));
    }

    fn widen(&self, isa: Isa, parts: Parts<'_>, totals: &mut [u8], share: Share, span: Span) {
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

/// A line of cells: one vector or two.
type Line = [u64; 8];

#[inline(always)]
fn sweep<S: Vectors, F: VectorFold<K>, const K: usize>(
    simd: S,
    fold: &F,
    rows: Rows<'_, F::Value>,
    done: usize,
    cells: &mut [Line],
    pitch: usize,
) {
    if const { F::IS_EXACT && S::IS_OLDEST } {
        unreachable!("the plain loops do this");
    }
    let (slots, breadth) = (F::Vector::<S>::LEN, LINE / size_of::<F::Cell>());
    let (lines, cells) = (rows.len() / breadth, Cell::from_mut(cells).as_slice_of_cells());
    let mut kept = [cells; K];
    for (number, row) in kept.iter_mut().enumerate() {
        *row = &cells[number * pitch..][..lines];
    }
    for at in 0..lines {
        let first = at.wrapping_mul(breadth);
        let mut parts = [[SimdBase::splat(simd, Zeroable::zeroed()); K]; 2];
        let parts = &mut parts[..breadth / slots];
        for (half, part) in parts.iter_mut().enumerate() {
            if done == 0 {
                *part = fold.start(
                    simd,
                    #[inline(always)]
                    |row| {
                        let values =
                            rows.down(first + half * slots, slots).nth(row.min(rows.count() - 1));
                        fold.load(simd, values.expect("there is a row"))
                    },
                    false,
                );
            } else {
                for (vector, kept) in part.iter_mut().zip(kept) {
                    *vector = simd.load(&cast_slice(&kept[at].get())[half * slots..][..slots]);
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
        for (number, kept) in kept.iter().enumerate() {
            let mut line = Line::zeroed();
            for (half, part) in parts.iter().enumerate() {
                part[number].store_slice(&mut cast_slice_mut(&mut line)[half * slots..][..slots]);
            }
            kept[at].set(line);
        }
    }
}
