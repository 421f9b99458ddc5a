//! Transposing elements of 3, 5, 6 or 7 bytes, such as pixels, by padding them in registers.

use super::piece::MovedPiece;
use super::scalar;
use super::steps::Grid;
use super::transpose::transposed;
use crate::engine::arch::{Blocks, Isa, Job, PORTABLE_SHUFFLES, SimdLevel, Vectors};

/// A block covers some elements and runs into at most this many more.
const OVERRUN: usize = 2;

/// Two vectors' worth of the narrowest elements leave little to the edges.
const LEAST_SIDE: usize = 16;

pub(super) fn suits(
    from: &Grid<'_>,
    to: &Grid<'_>,
    [rows, columns]: [usize; 2],
    width: usize,
    level: SimdLevel,
) -> bool {
    (level != SimdLevel::Portable || PORTABLE_SHUFFLES)
        && matches!(width, 3 | 5..=7)
        && from.rows.is_dense(width)
        && to.columns.is_dense(width)
        && rows.min(columns) >= LEAST_SIDE
}

/// # Safety
/// The duties of [`Mover::run`](super::Mover::run), and the grids [`suits`].
pub(super) unsafe fn run(isa: Isa, piece: &MovedPiece<'_>) {
    let (rows, columns) = (piece.rows.clone(), piece.columns.clone());
    // SAFETY: the caller's duty. The edges are the overrun, and are written last.
    unsafe {
        if rows.len().min(columns.len()) < LEAST_SIDE {
            return scalar::edge(isa, piece);
        }
        let (bottom, right) = (rows.end - OVERRUN, columns.end - OVERRUN);
        isa.run_narrower(Interior(&MovedPiece {
            rows: rows.start..bottom,
            columns: columns.start..right,
            ..*piece
        }));
        scalar::edge(
            isa,
            &MovedPiece { rows: bottom..rows.end, columns: columns.start..right, ..*piece },
        );
        scalar::edge(isa, &MovedPiece { rows, columns: right..columns.end, ..*piece });
    }
}

struct Interior<'p>(&'p MovedPiece<'p>);

impl Job for Interior<'_> {
    type Output = ();

    /// # Safety
    /// As for [`squares`].
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        // SAFETY: the caller's duty.
        unsafe {
            match self.0.width {
                _ if !S::SHUFFLES => scalar::edge(Isa::new(SimdLevel::Portable), self.0),
                3 => squares::<_, 4, 4>(simd.wide(), self.0),
                _ => squares::<_, 8, 2>(simd.wide(), self.0),
            }
        }
    }
}

/// Goes from left to right, so that each store mends what the one before ran into.
///
/// # Safety
/// As for [`run`], and the piece holds a vector's worth of squares. The [`OVERRUN`] after its last
/// row may be read, and that after its last column written.
#[inline(always)]
unsafe fn squares<B: Blocks, const PADDED: usize, const SIDE: usize>(
    blocks: B,
    piece: &MovedPiece<'_>,
) {
    let MovedPiece { source, from: &from, target, to: &to, rows, columns, width, .. } =
        piece.clone();
    let (mut spread, mut pack) = ([255; 16], [255; 16]);
    for element in 0..SIDE {
        for byte in 0..width {
            let (packed, padded) = (element * width + byte, element * PADDED + byte);
            (spread[padded], pack[packed]) = (packed as u8, padded as u8);
        }
    }
    let (zero, spread, pack) = (blocks.splat([0; 16]), blocks.splat(spread), blocks.splat(pack));
    let band = SIDE * B::BLOCKS;
    for column in columns.clone().step_by(band) {
        let column = column.min(columns.end - band);
        let mut tops = [[source; SIDE]; 2];
        for index in 0..band {
            tops[index / SIDE][index % SIDE] =
                source.wrapping_offset(from.columns.at(column + index));
        }
        for row in rows.clone().step_by(SIDE) {
            let (row, mut vectors) = (row.min(rows.end - SIDE), [zero; SIDE]);
            for (index, vector) in vectors.iter_mut().enumerate() {
                // SAFETY: a block is the square's elements and at most the overrun.
                let read =
                    unsafe { blocks.gather(|block| tops[block][index].wrapping_add(row * width)) };
                *vector = blocks.pick(zero, read, spread);
            }
            for (index, &vector) in
                transposed::<B, PADDED, SIDE>(blocks, vectors).iter().enumerate()
            {
                let left = target.wrapping_offset(to.rows.at(row + index));
                let place = |block: usize| left.wrapping_add((column + block * SIDE) * width);
                // SAFETY: as above.
                unsafe { blocks.scatter(place, blocks.pick(zero, vector, pack)) };
            }
        }
    }
}
