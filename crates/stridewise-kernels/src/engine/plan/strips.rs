//! A large transposing copy, in strips: the few columns of a tile that make a line of the output, or a few.
//!
//! A strip is read from top to bottom, so the input is a few long streams, which memory serves
//! best. Its lines are scattered over the output, which costs little because they are streamed.

use stridewise_index::LoopNest;

use super::plane::OPERANDS;
use super::tiling::Tiling;
use crate::engine::arch::{LINE, SimdLevel};
use crate::engine::machine::Machine;
use crate::engine::mover::Spacing;
use crate::engine::tuning::{BATCH_BYTES, CHANNEL_BYTES, JOINED_ROW_BYTES};

#[derive(Clone, Debug)]
pub(crate) struct Strips {
    /// The bytes to each of a tile's columns in the input, and to each of its rows in the output.
    /// Both are listed.
    pub columns: Spacing,
    pub rows: Spacing,
    /// Whether all rows start at the same place in a line, so that strips can follow the lines.
    pub are_in_step: bool,
    /// How many rows before each is the one that it continues in the output, or 0 for none.
    pub lag: usize,
    /// Whether a strip makes several lines of each row.
    pub are_wide: bool,
}

impl Strips {
    /// For a copy of elements of `width` bytes whose output is streamed, if strips suit it.
    pub fn new(
        nest: &LoopNest<OPERANDS>,
        width: usize,
        machine: Machine,
    ) -> Option<(Tiling, Strips)> {
        if machine.simd() == SimdLevel::Portable {
            return None;
        }
        let tiling = Tiling::dense_both_ways(nest, width)?;
        let ([rows, columns], entry) = (tiling.size(), tiling.entry_bytes(0));
        let pitches =
            || tiling.rows.loops.iter().map(|each| each.strides[0].wrapping_mul(width as isize));
        let continued = pitches().position(|pitch| pitch == (columns * entry) as isize);
        let shortest_row = if continued.is_some() { JOINED_ROW_BYTES } else { 2 * LINE };
        // A tile that fits a batch is over before its strips can fetch ahead.
        let is_small = rows * columns * entry <= BATCH_BYTES && tiling.rows.loops.len() > 2;
        if is_small || rows * entry < LINE || columns * entry < shortest_row {
            return None;
        }
        let before =
            |place: usize| tiling.rows.loops[..place].iter().map(|each| each.extent).product();
        let are_in_step = pitches().all(|pitch| pitch % LINE as isize == 0);
        let is_crowded = pitches().take(1).all(|pitch| pitch % CHANNEL_BYTES as isize == 0);
        let strips = Strips {
            columns: tiling.grid(1, width)[1].listed(columns),
            rows: tiling.grid(0, width)[0].listed(rows),
            are_in_step,
            are_wide: machine.prefers_wide_strips() && (is_crowded || entry == 1 || !are_in_step),
            lag: continued.map_or(0, before),
        };
        Some((tiling, strips))
    }
}
