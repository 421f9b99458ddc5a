//! Converting a tile to the type of a leaf that several types share.

use bytemuck::{Pod, cast_slice_mut};

use crate::{
    arch::{Isa, prefetch_bytes, with_simd},
    mover::Tile,
    number::Number,
};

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
        match (T::KIND, U::KIND) {
            _ if size_of::<T>() == size_of::<U>() && T::IS_FLOAT == U::IS_FLOAT => None,
            #[cfg(feature = "half")]
            (crate::number::Kind::F16, crate::number::Kind::F32) => {
                Some(Loader::new::<U>(widen_f16))
            }
            _ => Some(Loader::new::<U>(cast::<T, U>)),
        }
    }

    /// The converted tile, which lies in `room`.
    pub fn load<'r>(&self, isa: Isa, tile: &Tile<'_>, room: &'r mut [u8]) -> Tile<'r> {
        let room = &mut room[..tile.rows() * tile.len() * self.width];
        (self.convert)(isa, tile, room);
        Tile::packed(room, [tile.rows(), tile.len()], self.width)
    }
}

/// Calls `convert` with each row and its room.
#[inline(always)]
fn each_row<T: Pod, U: Pod>(tile: &Tile<'_>, room: &mut [u8], convert: impl Fn(&[T], &mut [U])) {
    let rows = tile.of::<T>();
    for (row, made) in cast_slice_mut(room).chunks_exact_mut(rows.len()).enumerate() {
        let values = rows.row(row);
        if rows.ahead() != 0 {
            let later = values.as_ptr().cast::<u8>().wrapping_offset(rows.ahead());
            prefetch_bytes(later, size_of_val(values));
        }
        convert(values, made);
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
    with_simd!(isa, |_simd| each_row(
        tile,
        room,
        #[inline(always)]
        |values, made| {
            for (made, &value) in made.iter_mut().zip(values) {
                *made = convert(value);
            }
        }
    ))
}

fn cast<T: Number, U: Number>(isa: Isa, tile: &Tile<'_>, room: &mut [u8]) {
    each_value(isa, tile, room, T::cast::<U>);
}

#[cfg(feature = "half")]
fn widen_f16(_: Isa, tile: &Tile<'_>, room: &mut [u8]) {
    use half::{f16, slice::HalfFloatSliceExt};

    each_row(tile, room, <[f16]>::convert_to_f32_slice);
}
