//! Transposing in registers, for widths 1, 2, 4 and 8.

use std::mem::MaybeUninit;

use super::piece::MovedPiece;
use super::scalar;
use super::steps::Grid;
use crate::engine::arch::{Blocks, Isa, Job, LINE, Narrow, Vectors, in_own_frame, prefetch_near};
use crate::engine::tuning::CROWDED_PITCH;

/// Whether a tile holds at least one square of 16 by 16 bytes' worth of elements.
pub(super) fn suits(
    from: &Grid<'_>,
    to: &Grid<'_>,
    [rows, columns]: [usize; 2],
    width: usize,
) -> bool {
    matches!(width, 1 | 2 | 4 | 8)
        && from.rows.step.unsigned_abs() == width
        && to.columns.step == width as isize
        && rows.min(from.rows.stretch) * width >= 16
        && columns.min(to.columns.stretch) * width >= 16
}

/// # Safety
/// The duties of [`Mover::run`](super::Mover::run), and the grids [`suits`].
pub(super) unsafe fn run(isa: Isa, piece: &MovedPiece<'_>) {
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
struct Transpose<'p, const WIDTH: usize, const SIDE: usize>(Isa, &'p MovedPiece<'p>);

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
                let piece = MovedPiece { rows: rows.clone(), columns, ..*whole };
                let (from, to, direction) =
                    (piece.from.columns, piece.to.rows, piece.from.rows.step.signum());
                let upwards =
                    |at: usize| if direction < 0 { rows.end - 1 - at } else { rows.start + at };
                // SAFETY: the piece is part of the whole, and dense where each path needs it.
                unsafe {
                    if piece.rows.len() < SIDE || piece.columns.len() < SIDE {
                        scalar::edge(isa, &piece);
                    } else if WIDTH <= 2
                        && !S::IS_OLDEST
                        && piece.from.rows.step > 0
                        && piece
                            .from
                            .columns
                            .step
                            .unsigned_abs()
                            .is_multiple_of(CROWDED_PITCH * WIDTH / 2)
                        && piece.rows.len() * WIDTH >= LINE
                        && piece.columns.len() >= SIDE * S::Wide::BLOCKS
                    {
                        in_own_frame!(simd, by_lines::<_, WIDTH, SIDE>(simd.wide(), &piece));
                    } else if S::Wide::BLOCKS == 1 || piece.columns.len() >= SIDE * S::Wide::BLOCKS
                    {
                        let wide = simd.wide();
                        let even = |step: isize| move |at: usize| at as isize * step;
                        let row = |step: isize| {
                            let (first, step) = (upwards(0) as isize * step, step * direction);
                            move |at: usize| first + at as isize * step
                        };
                        match (from.even_step(), to.even_step()) {
                            (Some(column), Some(step)) if !S::IS_OLDEST => {
                                squares::<_, WIDTH, SIDE>(wide, &piece, even(column), row(step))
                            }
                            (None, Some(step)) if !S::IS_OLDEST => {
                                squares::<_, WIDTH, SIDE>(wide, &piece, |at| from.at(at), row(step))
                            }
                            _ => squares::<_, WIDTH, SIDE>(
                                wide,
                                &piece,
                                |at| from.at(at),
                                |at| to.at(upwards(at)),
                            ),
                        }
                    } else {
                        in_own_frame!(
                            simd,
                            squares::<_, WIDTH, SIDE>(
                                Narrow(simd),
                                &piece,
                                |at| from.at(at),
                                |at| to.at(upwards(at)),
                            )
                        );
                    }
                }
            }
            row = rows.end;
        }
    }
}

/// A line of each column that a vector's squares take.
#[repr(align(64))]
struct LineSquare<const SIDE: usize>([[MaybeUninit<[u8; LINE]>; SIDE]; 2]);

impl<const SIDE: usize> LineSquare<SIDE> {
    #[inline(always)]
    fn new() -> Self {
        LineSquare([[MaybeUninit::uninit(); SIDE]; 2])
    }

    /// Copies the first `count` lines.
    ///
    /// # Safety
    /// A line is readable from each address that `source` gives.
    #[inline(always)]
    unsafe fn hold(
        &mut self,
        count: usize,
        source: impl Fn(usize) -> *const u8,
    ) -> &[[MaybeUninit<[u8; LINE]>; SIDE]; 2] {
        for (index, line) in self.0.as_flattened_mut()[..count].iter_mut().enumerate() {
            // SAFETY: the caller's duty.
            line.write(unsafe { source(index).cast::<[u8; LINE]>().read() });
        }
        // Opaque, or the compiler would try to keep all of it in registers.
        std::hint::black_box(&self.0)
    }
}

/// Like [`squares`], for columns that fall on so few cache sets that each line would be evicted
/// between its blocks. So lines are first copied whole.
///
/// # Safety
/// As for [`squares`], and each column is at least a line long.
#[inline(always)]
unsafe fn by_lines<B: Blocks, const WIDTH: usize, const SIDE: usize>(
    blocks: B,
    piece: &MovedPiece<'_>,
) {
    let MovedPiece { source, from: &from, target, to: &to, rows, columns, .. } = piece.clone();
    let mut lines = LineSquare::<SIDE>::new();
    let (height, band) = (LINE / WIDTH, SIDE * B::BLOCKS);
    for column in columns.clone().step_by(band) {
        let column = column.min(columns.end - band);
        let left = target.wrapping_offset(to.columns.at(column));
        for row in rows.clone().step_by(height) {
            let row = row.min(rows.end - height);
            let top = source.wrapping_offset(from.rows.at(row));
            let line = |index: usize| top.wrapping_offset(from.columns.at(column + index));
            // SAFETY: the caller's duty; these are `height` elements of each column.
            let lines = unsafe { lines.hold(band, line) };
            for down in (0..height).step_by(SIDE) {
                let source = |block: usize, index: usize| {
                    lines[block][index].as_ptr().cast::<u8>().wrapping_add(down * WIDTH)
                };
                let target = |index: usize| left.wrapping_offset(to.rows.at(row + down + index));
                // SAFETY: those lines were just written, and the targets are the piece's.
                unsafe { square::<B, WIDTH, SIDE>(blocks, source, target) };
            }
        }
    }
}

/// Transposes a square whose sides are a line long, into as many lines that are `pitch` apart from `target`.
///
/// # Safety
/// Each of the first `LINE / WIDTH` columns has a readable line, at its offset from `top`. Those
/// lines are writable.
#[inline(always)]
pub(crate) unsafe fn square_of_lines<B: Blocks, const WIDTH: usize, const SIDE: usize>(
    blocks: B,
    top: *const u8,
    columns: &[isize],
    (target, pitch): (*mut u8, usize),
) {
    // Narrow elements make more columns than an L1 set has ways, so their lines are read whole.
    let (is_held, band) = (WIDTH <= 2, SIDE * B::BLOCKS);
    let mut lines = LineSquare::<SIDE>::new();
    for (number, columns) in columns[..LINE / WIDTH].chunks_exact(band).enumerate() {
        let mut tops = [[top; SIDE]; 2];
        for index in 0..band {
            tops[index / SIDE][index % SIDE] = top.wrapping_offset(columns[index]);
        }
        // SAFETY: the caller's duty.
        let held =
            is_held.then(|| unsafe { lines.hold(band, |at| top.wrapping_offset(columns[at])) });
        for down in (0..LINE / WIDTH).step_by(SIDE) {
            let source = |block: usize, index: usize| {
                let top = held.map_or(tops[block][index], |it| it[block][index].as_ptr().cast());
                top.wrapping_add(down * WIDTH)
            };
            let left = target.wrapping_add(number * band * WIDTH);
            let target = |index: usize| left.wrapping_add((down + index) * pitch);
            // SAFETY: these are the caller's lines, or copies of them.
            unsafe { square::<B, WIDTH, SIDE>(blocks, source, target) };
        }
    }
}

/// Covers a piece with squares, a vector's worth side by side. The last in each direction overlaps
/// its neighbour, which writes some elements twice but leaves no edge.
///
/// # Safety
/// As for [`run`]. The piece is dense throughout, and holds a vector's worth of squares.
/// `column_offset` is the source's, and `row_offset` the target's for the piece's rows counted
/// upwards through the source.
#[inline(always)]
unsafe fn squares<B: Blocks, const WIDTH: usize, const SIDE: usize>(
    blocks: B,
    piece: &MovedPiece<'_>,
    column_offset: impl Fn(usize) -> isize,
    row_offset: impl Fn(usize) -> isize,
) {
    let (rows, last_column) = (piece.rows.len(), piece.columns.end - SIDE * B::BLOCKS);
    let lowest = if piece.from.rows.step < 0 { piece.rows.end - 1 } else { piece.rows.start };
    let top = piece.source.wrapping_offset(piece.from.rows.at(lowest));
    let mut column = piece.columns.start;
    let corner =
        piece.target.wrapping_offset(piece.to.columns.at(column)).wrapping_sub(column * WIDTH);
    loop {
        let mut sources = [[top; SIDE]; 2];
        for index in 0..B::BLOCKS * SIDE {
            sources[index / SIDE][index % SIDE] =
                top.wrapping_offset(column_offset(column + index));
        }
        let left = corner.wrapping_add(column * WIDTH);
        let target = |row: usize| left.wrapping_offset(row_offset(row));
        let mut row = 0;
        while row < rows {
            row = row.min(rows - SIDE);
            let source =
                |block: usize, index: usize| sources[block][index].wrapping_add(row * WIDTH);
            // SAFETY: `SIDE` rows from `row` are 16 dense bytes of each column of the piece, and
            // the columns from `column` are a dense vector of each row.
            unsafe { square::<B, WIDTH, SIDE>(blocks, source, |index| target(row + index)) };
            // A store that misses holds up those after it.
            for index in 0..SIDE {
                prefetch_near(target(row + index).wrapping_add(LINE));
            }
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
    let vectors = transposed::<B, WIDTH, SIDE>(blocks, vectors);
    #[allow(clippy::needless_range_loop, reason = "an array iterator keeps the vectors in memory")]
    for index in 0..SIDE {
        // SAFETY: the caller's duty.
        unsafe { blocks.store(target(index), vectors[index]) };
    }
}

/// A perfect shuffle rotates the bits of an element's index by one, so `log2(SIDE)` of them
/// exchange its row and its column. They are written out because a loop would spill.
#[inline(always)]
pub(super) fn transposed<B: Blocks, const WIDTH: usize, const SIDE: usize>(
    blocks: B,
    vectors: [B::Vector; SIDE],
) -> [B::Vector; SIDE] {
    let vectors = shuffled::<B, WIDTH, SIDE>(blocks, vectors);
    let vectors = if SIDE > 2 { shuffled::<B, WIDTH, SIDE>(blocks, vectors) } else { vectors };
    let vectors = if SIDE > 4 { shuffled::<B, WIDTH, SIDE>(blocks, vectors) } else { vectors };
    if SIDE > 8 { shuffled::<B, WIDTH, SIDE>(blocks, vectors) } else { vectors }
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
