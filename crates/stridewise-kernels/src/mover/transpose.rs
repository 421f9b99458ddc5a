//! Transposing in registers, for widths 1, 2, 4 and 8.

use super::{Grid, Piece, scalar};
use crate::arch::{Blocks, Isa, Job, Narrow, Vectors};

/// Whether a tile holds at least one square of 16 by 16 bytes' worth of elements.
pub(super) fn suits(
    from: &Grid<'_>,
    to: &Grid<'_>,
    [rows, columns]: [usize; 2],
    width: usize,
) -> bool {
    matches!(width, 1 | 2 | 4 | 8)
        && from.rows.step == width as isize
        && to.columns.step == width as isize
        && rows.min(from.rows.stretch) * width >= 16
        && columns.min(to.columns.stretch) * width >= 16
}

/// # Safety
/// The duties of [`Mover::run`](super::Mover::run), and the grids [`suits`].
pub(super) unsafe fn run(isa: Isa, piece: &Piece<'_>) {
    // SAFETY: the caller's duty.
    unsafe {
        match piece.width {
            1 => isa.run_narrower(Transpose::<1, 16>(isa, piece)),
            2 => isa.run_narrower(Transpose::<2, 8>(isa, piece)),
            4 => isa.run_narrower(Transpose::<4, 4>(isa, piece)),
            _ => isa.run_narrower(Transpose::<8, 2>(isa, piece)),
        }
    }
}

/// A block holds `SIDE` elements of `WIDTH` bytes.
struct Transpose<'p, const WIDTH: usize, const SIDE: usize>(Isa, &'p Piece<'p>);

impl<const WIDTH: usize, const SIDE: usize> Job for Transpose<'_, WIDTH, SIDE> {
    type Output = ();

    /// # Safety
    /// As for [`run`].
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        let Transpose(isa, whole) = self;
        let mut row = whole.rows.start;
        while row < whole.rows.end {
            let rows = row..whole.from.rows.stretch_end(row).min(whole.rows.end);
            let mut column = whole.columns.start;
            while column < whole.columns.end {
                let columns = column..whole.to.columns.stretch_end(column).min(whole.columns.end);
                column = columns.end;
                let piece = Piece { rows: rows.clone(), columns, ..*whole };
                // SAFETY: the piece is part of the whole, and dense where each path needs it.
                unsafe {
                    if piece.rows.len() < SIDE || piece.columns.len() < SIDE {
                        scalar::edge(isa, &piece);
                    } else if S::Wide::BLOCKS == 1 || piece.columns.len() >= SIDE * S::Wide::BLOCKS
                    {
                        let rows = piece.to.rows;
                        match rows.even_step() {
                            Some(step) => squares::<_, WIDTH, SIDE>(simd.wide(), &piece, |row| {
                                row as isize * step
                            }),
                            None => {
                                squares::<_, WIDTH, SIDE>(simd.wide(), &piece, |row| rows.at(row))
                            }
                        }
                    } else {
                        squares::<_, WIDTH, SIDE>(Narrow(simd), &piece, |row| {
                            piece.to.rows.at(row)
                        });
                    }
                }
            }
            row = rows.end;
        }
    }
}

/// Covers a piece with squares, a vector's worth side by side. The last in each direction overlaps
/// its neighbour, which writes some elements twice but leaves no edge.
///
/// # Safety
/// As for [`run`]. The piece is dense throughout, and holds a vector's worth of squares.
/// `row_offset` is the target's.
#[inline(always)]
unsafe fn squares<B: Blocks, const WIDTH: usize, const SIDE: usize>(
    blocks: B,
    piece: &Piece<'_>,
    row_offset: impl Fn(usize) -> isize,
) {
    let (last_row, last_column) = (piece.rows.end - SIDE, piece.columns.end - SIDE * B::BLOCKS);
    let from_columns = piece.from.columns;
    let top = piece.source.wrapping_offset(piece.from.rows.at(piece.rows.start));
    let top = top.wrapping_sub(piece.rows.start * WIDTH);
    let mut column = piece.columns.start;
    loop {
        let mut sources = [[top; SIDE]; 2];
        for index in 0..B::BLOCKS * SIDE {
            sources[index / SIDE][index % SIDE] =
                top.wrapping_offset(from_columns.at(column + index));
        }
        let left = piece.target.wrapping_offset(piece.to.columns.at(column));
        let target = |row: usize| left.wrapping_offset(row_offset(row));
        let mut row = piece.rows.start;
        while row < piece.rows.end {
            row = row.min(last_row);
            let source =
                |block: usize, index: usize| sources[block][index].wrapping_add(row * WIDTH);
            // SAFETY: `SIDE` rows from `row` are 16 dense bytes of each column of the piece, and
            // the columns from `column` are a dense vector of each row.
            unsafe { square::<B, WIDTH, SIDE>(blocks, source, |index| target(row + index)) };
            row += SIDE;
        }
        if column == last_column {
            break;
        }
        column = last_column.min(column + SIDE * B::BLOCKS);
    }
}

/// Transposes one square in each block of a vector.
///
/// # Safety
/// `source(block, index)` is 16 readable bytes and `target(index)` a writable vector, for each
/// block and each index below `SIDE`.
#[inline(always)]
unsafe fn square<B: Blocks, const WIDTH: usize, const SIDE: usize>(
    blocks: B,
    source: impl Fn(usize, usize) -> *const u8,
    target: impl Fn(usize) -> *mut u8,
) {
    let mut vectors = [blocks.splat([0; 16]); SIDE];
    for (index, vector) in vectors.iter_mut().enumerate() {
        // SAFETY: the caller's duty.
        *vector = unsafe { blocks.gather(|block| source(block, index)) };
    }
    // A perfect shuffle rotates the bits of an element's index by one, so `log2(SIDE)` of them
    // exchange its row and its column. They are written out because a loop would spill.
    let vectors = shuffled::<B, WIDTH, SIDE>(blocks, vectors);
    let vectors = if SIDE > 2 { shuffled::<B, WIDTH, SIDE>(blocks, vectors) } else { vectors };
    let vectors = if SIDE > 4 { shuffled::<B, WIDTH, SIDE>(blocks, vectors) } else { vectors };
    let vectors = if SIDE > 8 { shuffled::<B, WIDTH, SIDE>(blocks, vectors) } else { vectors };
    #[allow(clippy::needless_range_loop, reason = "an array iterator keeps the vectors in memory")]
    for index in 0..SIDE {
        // SAFETY: the caller's duty.
        unsafe { blocks.store(target(index), vectors[index]) };
    }
}

#[inline(always)]
fn shuffled<B: Blocks, const WIDTH: usize, const SIDE: usize>(
    blocks: B,
    before: [B::Vector; SIDE],
) -> [B::Vector; SIDE] {
    let mut after = before;
    for index in 0..SIDE / 2 {
        [after[2 * index], after[2 * index + 1]] =
            blocks.zip::<WIDTH>(before[index], before[index + SIDE / 2]);
    }
    after
}
