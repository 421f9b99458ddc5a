//! Softmax and the norms, in place on a sheet of lanes in scratch.
//!
//! Each is a few passes over the sheet. Vectors are a line long on every processor, and nothing is
//! fused, so the results are the same on all.

#![forbid(unsafe_code)]

mod norms;
mod sheet;
mod softmax;

use std::mem::MaybeUninit;

use bytemuck::cast_slice_mut;
pub(crate) use sheet::{Ahead, NOTE_ROWS, Outline};

use self::sheet::{Real, Sheet};
use crate::engine::{Isa, Tile};

/// What is done to each lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recipe {
    Softmax,
    LogSoftmax,
    /// Leaves one result for each lane in the first row of the notes.
    #[cfg_attr(not(feature = "reduce"), allow(dead_code))]
    LogSumExp {
        skips_nan: bool,
    },
    /// Divides by the root mean square, after taking off the mean if it `centres`.
    Norm {
        centres: bool,
        epsilon: f64,
    },
}

/// A sheet and what goes with it, as bytes of `f32`s or of `f64`s.
pub(crate) struct SheetBytes<'r> {
    pub values: &'r mut [u8],
    /// [`NOTE_ROWS`] of the same length, which is whole lines.
    pub notes: &'r mut [u8],
    /// The lanes, if they are still where they lie. They are then along rows, and fill a vector.
    pub unread: Option<Tile<'r>>,
    /// A norm's gains and its biases: one for each index, in whole lines if lanes are along rows.
    /// Without gains there are no biases.
    pub affine: [&'r [u8]; 2],
    /// What [`has_steep_gain`] says of them.
    pub is_steep: bool,
    /// A place for the results, lane after lane, if those are along rows.
    pub output: Option<&'r mut [MaybeUninit<u8>]>,
}

/// Says whether it has filled the output. If not, the results are in the sheet.
pub(crate) type Normalize = fn(Isa, Recipe, Outline, SheetBytes<'_>, Ahead<'_>) -> bool;

pub(crate) static IN_F32: Normalize = normalize::<f32>;
pub(crate) static IN_F64: Normalize = normalize::<f64>;

fn normalize<F: Real>(
    isa: Isa,
    recipe: Recipe,
    outline: Outline,
    rooms: SheetBytes<'_>,
    ahead: Ahead<'_>,
) -> bool {
    let has_output = rooms.output.is_some();
    let sheet = &mut Sheet::<F> {
        isa,
        outline,
        values: cast_slice_mut(rooms.values),
        unread: rooms.unread.map(|tile| tile.of()),
        ahead,
        output: rooms.output,
    };
    let notes = cast_slice_mut::<u8, F>(rooms.notes);
    let mut rows = notes.chunks_exact_mut(notes.len() / NOTE_ROWS);
    let notes = [(); NOTE_ROWS].map(|()| rows.next().expect("there are that many"));
    match recipe {
        Recipe::Softmax => softmax::softmax(sheet, notes),
        Recipe::LogSoftmax => softmax::log_softmax(sheet, notes),
        Recipe::LogSumExp { skips_nan } => softmax::log_sum_exp(sheet, notes, skips_nan),
        Recipe::Norm { centres, epsilon } => norms::norm(
            sheet,
            notes,
            centres,
            epsilon,
            (rooms.affine.map(cast_or_empty), rooms.is_steep),
        ),
    }
    has_output && sheet.output.is_none()
}

/// Whether gains, which are floats of `width` bytes, are so large that they need a slow way.
pub(crate) fn has_steep_gain(isa: Isa, gains: &[u8], width: usize) -> bool {
    match width {
        4 => norms::has_steep_gain::<f32>(isa, cast_or_empty(gains)),
        _ => norms::has_steep_gain::<f64>(isa, cast_or_empty(gains)),
    }
}

/// An empty slice need not be aligned.
fn cast_or_empty<F: Real>(bytes: &[u8]) -> &[F] {
    if bytes.is_empty() { &[] } else { bytemuck::cast_slice(bytes) }
}
