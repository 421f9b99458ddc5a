//! The only code that knows an index's type: checking indices, and turning them into offsets.

use crate::engine::tuning::STREAM_AHEAD_BYTES;
use crate::engine::{Isa, Number, PerKind, Tile, per_kind, prefetch_ahead, with_simd};

/// Where the entries of a run are, before their indices move them along the picked axis.
#[derive(Clone, Copy)]
pub(crate) struct EntryStarts {
    pub first: isize,
    pub step: isize,
    /// Of the picked axis.
    pub extent: usize,
    pub stride: isize,
}

/// A tile of indices is one row, or one column.
pub(crate) struct IndexLeaf {
    /// The place of the first index that is out of range for an extent, and its text.
    pub first_outside: fn(Isa, &Tile<'_>, usize) -> Option<(usize, String)>,
    /// Writes the offset that each index picks. They are in range.
    pub offsets: fn(Isa, &Tile<'_>, EntryStarts, &mut [isize]),
}

/// The indices that are read between prefetches, and the bytes that those run ahead.
const PIECE: usize = 64;
const AHEAD: isize = 2 * STREAM_AHEAD_BYTES as isize;

pub(crate) const INDEX_LEAVES: PerKind<IndexLeaf> = per_kind!(IndexLeaf, integers, |I| IndexLeaf {
    first_outside: first_outside::<I>,
    offsets: offsets::<I>
});

fn first_outside<I: Number>(isa: Isa, tile: &Tile<'_>, extent: usize) -> Option<(usize, String)> {
    // Casts from floats saturate, which gives the type's own limits.
    let least = f64::NEG_INFINITY.cast::<I>().cast::<i128>().max(-(extent as i128)).cast::<I>();
    let most =
        f64::INFINITY.cast::<I>().cast::<u128>().min(extent.saturating_sub(1) as u128).cast::<I>();
    let is_outside = move |index: I| (index < least) | (index > most) | (extent == 0);
    let rows = tile.of::<I>();
    let any_in = |row: &[I]| match row.len() {
        ..16 => true,
        _ => with_simd!(isa, widest, |_simd| {
            let (pieces, rest) = row.as_chunks::<PIECE>();
            let mut any = rest.iter().any(|&index| is_outside(index));
            for piece in pieces {
                prefetch_ahead(piece, AHEAD);
                any |= piece.iter().fold(false, |any, &index| any | is_outside(index));
            }
            any
        }),
    };
    (0..rows.count()).filter(|&row| any_in(rows.row(row))).find_map(|row| {
        let column = rows.row(row).iter().position(|&index| is_outside(index))?;
        Some((row + column, format!("{:?}", rows.row(row)[column])))
    })
}

fn offsets<I: Number>(
    isa: Isa,
    tile: &Tile<'_>,
    EntryStarts { first, step, extent, stride }: EntryStarts,
    offsets: &mut [isize],
) {
    let rows = tile.of::<I>();
    let place = move |index: I| match index.cast::<isize>() {
        index if index < 0 => index.wrapping_add(extent as isize),
        index => index,
    };
    let mut start = first;
    if rows.len() < 16 {
        for (at, offset) in offsets.iter_mut().enumerate() {
            let index = if rows.count() == 1 { rows.row(0)[at] } else { rows.row(at)[0] };
            *offset = start.wrapping_add(place(index).wrapping_mul(stride));
            start = start.wrapping_add(step);
        }
        return;
    }
    let pieces = offsets.chunks_mut(PIECE).zip(rows.row(0).chunks(PIECE));
    with_simd!(isa, |_simd| for (offsets, indices) in pieces {
        prefetch_ahead(indices, AHEAD);
        for (offset, &index) in offsets.iter_mut().zip(indices) {
            // Vectors are slow to multiply 64-bit integers.
            let distance =
                if stride == 1 { place(index) } else { place(index).wrapping_mul(stride) };
            *offset = start.wrapping_add(distance);
            start = start.wrapping_add(step);
        }
    });
}
