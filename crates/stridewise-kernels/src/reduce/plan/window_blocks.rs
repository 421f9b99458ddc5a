//! Cutting a window down into parts that neighbouring results share.

use super::order::{PIECE_LEN, SPLICED_BYTES};
use super::window_roles::passes;
use crate::engine::Window;

/// A *block* of results shares a *middle*. Each has some lines before that and some after, which are a suffix of one
/// *edge* and a prefix of another. The middle is some *pieces*, each of a block's pitch, and then the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WindowBlocks {
    pub results: usize,
    /// The lines from one block to the next, and those of an edge.
    pub pitch: usize,
    pub edge: usize,
    pub pieces: usize,
    pub rest: usize,
    /// Whether both edges make one line, with the middle's total between them.
    pub are_spliced: bool,
}

impl WindowBlocks {
    /// For lines of about `line` values of `width` bytes, room for `ring` totals, and windows that may take
    /// so many `roundings`.
    pub(super) fn new(
        down: &Window,
        are_spliced: bool,
        [line, ring, width]: [usize; 3],
        roundings: usize,
    ) -> WindowBlocks {
        let (len, step) = (down.len(), down.step);
        let results = match (roundings / 2).max(1) {
            _ if are_spliced && step.saturating_mul(line) >= PIECE_LEN => 1,
            _ if are_spliced => {
                quickest_to_double(len.min(SPLICED_BYTES / (line * width.clamp(1, 4))), step)
            }
            _ if len <= roundings => len.div_ceil(step),
            // A piece and an edge each take half of the roundings, unless the pieces would be too many.
            pitch if len / pitch <= ring / line => pitch / step,
            _ => len.isqrt() / step,
        };
        let results = results.clamp(1, down.results.extent);
        let (pitch, edge) = (results * step, (results - 1) * step);
        let pieces = if len - edge > pitch { (len - edge) / pitch } else { 0 };
        WindowBlocks {
            results,
            pitch,
            edge,
            pieces,
            rest: len - edge - pieces * pitch,
            are_spliced,
        }
    }

    /// Whether the middle has so many lines that a narrow reducer leaves it to a wide one.
    pub fn has_wide_middle(&self) -> bool {
        self.are_spliced || self.pieces > 0
    }

    /// The lines of totals that the middles keep, and those that the edges do.
    pub fn slots(&self) -> [usize; 2] {
        [self.pieces + 4, if self.are_spliced { 0 } else { self.results + 1 }]
    }
}

/// How many results, `step` apart, should share a spliced window of up to `len`.
fn quickest_to_double(len: usize, step: usize) -> usize {
    const CANDIDATES: usize = 256;
    let most = len.div_ceil(step);
    // A power of two takes the fewest doublings, but a step may rule that out.
    let others = (most.div_ceil(2)..=most).rev().take(if step > 1 { CANDIDATES } else { 0 });
    others
        .chain([1 << most.ilog2()])
        .min_by_key(|results| passes((results - 1) * step + 1))
        .expect("there is one")
}
