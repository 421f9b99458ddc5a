//! Folding points and pixels: lanes of a few values that follow each other. With their length as a
//! constant, the compiler parts them with shuffles, so the tile needs no turning in scratch.

use std::ops::RangeInclusive;

use bytemuck::{Pod, cast_slice_mut};

use crate::engine::{Isa, Tile, prefetch_ahead, with_simd};
use crate::reduce::tuning::SHORT_ROWS_PIECE as PIECE;

/// The lengths of those lanes.
pub(crate) const SHORT_ROWS: RangeInclusive<usize> = 2..=4;

/// Writes `total_of` each row of the tile to `totals`.
#[inline(always)]
pub(super) fn fold_short_rows<T: Pod, A: Pod>(
    isa: Isa,
    tile: &Tile<'_>,
    totals: &mut [u8],
    total_of: impl Fn(&[T]) -> A,
) {
    let (rows, totals) = (tile.of::<T>(), cast_slice_mut::<u8, A>(totals));
    let values = rows.flat().expect("the rows follow each other");
    with_simd!(isa, |_simd| match rows.len() {
        2 => of_len::<T, A, 2>(values, totals, rows.ahead(), total_of),
        3 => of_len::<T, A, 3>(values, totals, rows.ahead(), total_of),
        _ => of_len::<T, A, 4>(values, totals, rows.ahead(), total_of),
    });
}

#[inline(always)]
fn of_len<T, A, const LEN: usize>(
    values: &[T],
    totals: &mut [A],
    ahead: isize,
    total_of: impl Fn(&[T]) -> A,
) {
    for (totals, rows) in totals.chunks_mut(PIECE).zip(values.as_chunks::<LEN>().0.chunks(PIECE)) {
        prefetch_ahead(rows, ahead);
        for (total, row) in totals.iter_mut().zip(rows) {
            *total = total_of(row);
        }
    }
}
