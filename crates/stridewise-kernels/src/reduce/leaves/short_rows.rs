//! Folding points, pixels and pools: lanes that have a few neighbouring values in each of a few rows.
//! With that number as a constant, the compiler parts them with shuffles, so the tile needs no turning
//! in scratch and its totals no joining.

use std::ops::RangeInclusive;

use bytemuck::{Pod, cast_slice_mut};

use crate::engine::{Isa, Rows, Tile, prefetch_ahead};
use crate::reduce::tuning::SHORT_ROWS_BYTES;

/// How many neighbours a lane may have in a row.
pub(crate) const SHORT_ROWS: RangeInclusive<usize> = 2..=4;

/// [`fold_short_rows`] for one reduction and type.
pub(crate) type ShortRows = fn(Isa, &Tile<'_>, &mut [u8]);

/// Writes each lane's total. In every row of the tile the lanes follow each other.
#[inline(always)]
pub(super) fn fold_short_rows<T: Pod, A: Pod>(
    isa: Isa,
    tile: &Tile<'_>,
    totals: &mut [u8],
    total_of: impl Fn(&[T]) -> A,
    combine: impl Fn(A, A) -> A,
) {
    let rows = tile.of::<T>();
    isa.on_slice_narrower(
        cast_slice_mut::<u8, A>(totals),
        #[inline(always)]
        move |totals| match rows.len() {
            len if len == 2 * totals.len() => of_len::<T, A, 2>(rows, totals, total_of, combine),
            len if len == 3 * totals.len() => of_len::<T, A, 3>(rows, totals, total_of, combine),
            _ => of_len::<T, A, 4>(rows, totals, total_of, combine),
        },
    );
}

#[inline(always)]
fn of_len<T, A: Copy, const LEN: usize>(
    rows: Rows<'_, T>,
    totals: &mut [A],
    total_of: impl Fn(&[T]) -> A,
    combine: impl Fn(A, A) -> A,
) {
    let piece = SHORT_ROWS_BYTES / size_of::<T>();
    for row in 0..rows.count() {
        let lanes = rows.row(row).as_chunks::<LEN>().0;
        for (totals, lanes) in totals.chunks_mut(piece).zip(lanes.chunks(piece)) {
            prefetch_ahead(lanes, rows.ahead());
            for (total, lane) in totals.iter_mut().zip(lanes) {
                let more = total_of(lane);
                *total = if row == 0 { more } else { combine(*total, more) };
            }
        }
    }
}
