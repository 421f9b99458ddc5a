//! The windows that are made inside a band of totals, one after another.

use crate::engine::{Loops, OPERANDS, Window, of_inputs};

/// Evenly spaced positions of one axis of a band.
///
/// If they would need too large a band they are *cut*: into `repeats` pieces of `len`, and then the `rest`. The
/// pieces are folded onto each other as they are read, and the rest is read in a pass of its own.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Taps {
    /// Which of the band's axes.
    pub axis: usize,
    pub len: usize,
    pub apart: usize,
    /// What the index among a result's values gains from one to the next.
    pub index_step: isize,
    pub(super) repeats: usize,
    pub(super) rest: usize,
}

impl Taps {
    pub(super) fn new(axis: usize, len: usize, apart: usize, index_step: isize) -> Taps {
        Taps { axis, len, apart, index_step, repeats: 1, rest: 0 }
    }

    /// The positions from the first to the last of a piece.
    pub(super) fn reach(&self) -> usize {
        (self.len - 1) * self.apart
    }

    /// Cuts all the taps anew, into so many pieces or into single ones.
    pub(super) fn cut(&mut self, repeats: usize) {
        let all = self.len * self.repeats + self.rest;
        self.repeats = repeats.min(all);
        (self.len, self.rest) = (all / self.repeats, all % self.repeats);
    }

    /// The loop from piece to piece. Operand 0 is the index.
    pub(super) fn pieces(&self, axis: &Window) -> Loops {
        let mut strides: [isize; OPERANDS] =
            of_inputs(axis.values).strides.map(|stride| stride * self.apart as isize);
        strides[0] = self.index_step;
        Loops {
            extent: self.repeats,
            strides: strides.map(|it| it.wrapping_mul(self.len as isize)),
        }
    }
}
