//! Transposing columns that have gaps or only short dense stretches, by packing them first.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::piece::MovedPiece;
use super::steps::{Grid, Steps};
use super::{scalar, transpose};
use crate::engine::arch::Isa;
use crate::engine::tuning::{PACKED_COLUMN_BYTES, PACKED_COLUMNS};

#[repr(align(64))]
struct Packed([MaybeUninit<u8>; PACKED_COLUMNS * PACKED_COLUMN_BYTES]);

/// Whether packing moves several elements at a time, and leaves whole squares.
pub(super) fn suits(
    from: &Grid<'_>,
    to: &Grid<'_>,
    [rows, columns]: [usize; 2],
    width: usize,
) -> bool {
    let Steps { step, stretch, .. } = from.rows;
    let is_quick = match stretch.min(rows) {
        stretch if step == width as isize => stretch >= 2,
        stretch => stretch >= scalar::LEAST_LINE && scalar::vectorises(step, width),
    };
    matches!(width, 1 | 2 | 4)
        && is_quick
        && step.unsigned_abs() < from.columns.step.unsigned_abs()
        && to.columns.is_dense(width)
        && rows * width >= 32
        && columns * width >= 16
}

/// # Safety
/// The duties of [`Mover::run`](super::Mover::run), and the grids [`suits`].
#[inline(never)]
pub(super) unsafe fn run(isa: Isa, piece: &MovedPiece<'_>) {
    let mut packed = Packed([MaybeUninit::uninit(); _]);
    let (packed, width) = (packed.0.as_mut_ptr().cast::<u8>(), piece.width);
    let grid = Grid::dense(PACKED_COLUMN_BYTES / width, width);
    for columns in pieces(&piece.columns, PACKED_COLUMNS, 16 / width) {
        for rows in pieces(&piece.rows, PACKED_COLUMN_BYTES / width, 16 / width) {
            let origin =
                packed.wrapping_sub(columns.start * PACKED_COLUMN_BYTES + rows.start * width);
            let part = MovedPiece { rows: rows.clone(), columns: columns.clone(), ..*piece };
            let from = &piece.from.transposed();
            let (rows, columns) = (columns.clone(), rows);
            // SAFETY: the caller's duty. The part fits the room, and is read as it was packed.
            unsafe {
                pack(isa, &MovedPiece { from, target: origin, to: &grid, rows, columns, ..*piece });
                transpose::run(
                    isa,
                    &MovedPiece { source: origin, from: &grid.transposed(), ..part },
                );
            }
        }
    }
}

/// Covers `whole` with pieces of at most `most`. The last reaches back if it is under `least`.
fn pieces(whole: &Range<usize>, most: usize, least: usize) -> impl Iterator<Item = Range<usize>> {
    let Range { start: first, end } = *whole;
    let piece =
        move |start: usize| start.min(end.saturating_sub(least)).max(first)..end.min(start + most);
    (first..end).step_by(most).map(piece)
}

/// Moves a piece one stretch of its source's columns at a time.
///
/// # Safety
/// The duties of [`Mover::run`](super::Mover::run), and the target's rows are dense.
unsafe fn pack(isa: Isa, piece: &MovedPiece<'_>) {
    let (steps, Range { mut start, end }) = (piece.from.columns, piece.columns.clone());
    let is_dense = steps.step == piece.width as isize;
    while start < end {
        let mut columns = start..steps.stretch_end(start).min(end);
        // SAFETY: the caller's duty; each arm moves `columns`, which are what its method needs.
        unsafe {
            if is_dense && columns.len() == steps.stretch {
                columns.end = end - end % steps.stretch;
                let whole = MovedPiece { columns: columns.clone(), ..piece.clone() };
                scalar::stretches(isa, &whole, steps.stretch);
            } else {
                let even = MovedPiece {
                    source: piece.source.wrapping_offset(steps.at(start)),
                    from: &Grid { columns: Steps::even(steps.step), ..*piece.from },
                    target: piece.target.wrapping_add(start * piece.width),
                    columns: 0..columns.len(),
                    ..piece.clone()
                };
                if is_dense { scalar::runs(isa, &even) } else { scalar::elements(isa, &even) }
            }
        }
        start = columns.end;
    }
}
