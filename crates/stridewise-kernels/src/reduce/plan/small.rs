//! Reductions that are a single tile.

use std::fmt;

use stridewise_index::Loop;
use stridewise_layout::{Axes, Layout};

use super::order::{
    NARROW_REDUCTION_LEN, SMALL_REDUCTION_BYTES, SMALL_REDUCTION_RESULTS, TINY_REDUCTION_LEN,
    VECTOR_ROW_BYTES,
};

/// The results are in logical order.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Small {
    pub results: usize,
    /// The values in each.
    pub count: usize,
    /// Whether a row of the tile has a value of each result, or else all those of one.
    pub across: bool,
    /// The elements from one row to the next, unless the input must be gathered first.
    pub pitch: Option<isize>,
}

impl Small {
    /// For an input that is not empty.
    #[inline(always)]
    pub fn of(input: &Layout, axes: Axes, width: usize) -> Option<Small> {
        if input.len().saturating_mul(width) > SMALL_REDUCTION_BYTES {
            return None;
        }
        let (mut kept, mut reduced, mut is_tile) = (Loop::<1>::ONCE, Loop::ONCE, true);
        for (axis, (&extent, &stride)) in
            input.shape().iter().zip(input.strides()).enumerate().rev()
        {
            let each = Loop { extent, strides: [stride] };
            // Two calls, since a choice of references would keep both loops out of registers.
            is_tile &=
                if axes.contains(axis) { join(&mut reduced, each) } else { join(&mut kept, each) };
        }
        let (results, count) = (kept.extent, reduced.extent);
        let across = reduced.strides != [1] || count == 1;
        let (row, rows) = if across { (kept, reduced) } else { (reduced, kept) };
        let is_tiny = input.len() <= TINY_REDUCTION_LEN;
        let is_long = row.extent * width >= VECTOR_ROW_BYTES && results <= SMALL_REDUCTION_RESULTS;
        if is_tile && row.strides == [1] && (input.len() <= NARROW_REDUCTION_LEN || is_long) {
            return Some(Small { results, count, across, pitch: Some(rows.strides[0]) });
        }
        is_tiny.then_some(Small { results, count, across: results > count, pitch: None })
    }

    /// The rows of the tile, and the length of each.
    #[inline(always)]
    pub fn size(&self) -> [usize; 2] {
        if self.across { [self.count, self.results] } else { [self.results, self.count] }
    }
}

/// Counts an axis in with a side of the tile, and says whether the side is still one loop.
#[inline(always)]
fn join(side: &mut Loop<1>, axis: Loop<1>) -> bool {
    let is_one_loop = side.absorb(axis);
    if !is_one_loop {
        side.extent *= axis.extent;
    }
    is_one_loop
}

impl fmt::Display for Small {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let way = if self.across { "across" } else { "along" };
        let staged = if self.pitch.is_none() { ", gathered" } else { "" };
        write!(f, "one tile, {way} {} lanes of {}{staged}", self.results, self.count)
    }
}
