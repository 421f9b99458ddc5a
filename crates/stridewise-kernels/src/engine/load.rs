//! Converting a tile to the type of a leaf that several types share.

use bytemuck::{Pod, cast_slice_mut};

use super::arch::{Isa, LINE, prefetch_near, with_simd};
use super::mover::Tile;
use super::number::Number;

/// Makes one element of each.
#[derive(Clone, Copy)]
pub(crate) struct Loader {
    /// The size of what it makes.
    pub width: usize,
    convert: fn(Isa, &Tile<'_>, &mut [u8]),
}

impl Loader {
    /// `convert` fills the bytes with the tile's rows, as `U`s.
    pub const fn new<U>(convert: fn(Isa, &Tile<'_>, &mut [u8])) -> Loader {
        Loader { width: size_of::<U>(), convert }
    }

    /// [`Number::cast`], unless that would change no bit.
    pub const fn casting<T: Number, U: Number>() -> Option<Loader> {
        let is_same = size_of::<T>() == size_of::<U>() && T::IS_FLOAT == U::IS_FLOAT;
        if is_same { None } else { Some(Loader::new::<U>(cast::<T, U>)) }
    }

    /// The converted tile, which lies in `room`.
    pub fn load<'r>(&self, isa: Isa, tile: &Tile<'_>, room: &'r mut [u8]) -> Tile<'r> {
        let room = &mut room[..tile.rows() * tile.len() * self.width];
        (self.convert)(isa, tile, room);
        Tile::packed(room, [tile.rows(), tile.len()], self.width)
    }
}

/// The loop of a loader that converts each value by itself.
#[inline(always)]
pub(crate) fn each_value<T: Pod, U: Pod>(
    isa: Isa,
    tile: &Tile<'_>,
    room: &mut [u8],
    convert: impl Fn(T) -> U,
) {
    /// The values that are converted between prefetches.
    const PIECE: usize = 128;
    let (rows, room) = (tile.of::<T>(), cast_slice_mut::<u8, U>(room));
    // Vectors have no 128-bit numbers.
    if const { size_of::<T>() > 8 || size_of::<U>() > 8 } {
        for (row, made) in room.chunks_exact_mut(rows.len()).enumerate() {
            made.iter_mut().zip(rows.row(row)).for_each(|(made, &value)| *made = convert(value));
        }
        return;
    }
    with_simd!(isa, |_simd| for (row, made) in room.chunks_exact_mut(rows.len()).enumerate() {
        for (made, values) in made.chunks_mut(PIECE).zip(rows.row(row).chunks(PIECE)) {
            let later = values.as_ptr().cast::<u8>().wrapping_offset(rows.ahead());
            (0..PIECE * size_of::<T>() / LINE)
                .for_each(|line| prefetch_near(later.wrapping_add(line * LINE)));
            for (made, &value) in made.iter_mut().zip(values) {
                *made = convert(value);
            }
        }
    })
}

fn cast<T: Number, U: Number>(isa: Isa, tile: &Tile<'_>, room: &mut [u8]) {
    each_value(isa, tile, room, T::cast::<U>);
}
