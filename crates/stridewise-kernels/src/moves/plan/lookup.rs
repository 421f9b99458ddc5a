//! The walk that take and scatter share: one operand is visited in order, and the other where the
//! indices point.

use std::cmp::Reverse;
use std::fmt;

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::Layout;
use stridewise_layout::plumbing::{PerAxis, Tuple};

use crate::engine::LINE;
use crate::error::{KernelError, Result};
use crate::moves::tuning::PICKED_LANE_BYTES;

/// The axis that indices pick along.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Picked {
    pub axis: usize,
    pub extent: usize,
    pub stride: isize,
}

impl Picked {
    /// For indices that are offsets already. With no extent, a negative one stays as it is.
    pub const OFFSETS: Picked = Picked { axis: 0, extent: 0, stride: 1 };

    pub fn new(layout: &Layout, axis: usize) -> Picked {
        let extent = layout.shape()[axis];
        let stride = if extent > 1 && !layout.is_empty() { layout.strides()[axis] } else { 0 };
        Picked { axis, extent, stride }
    }
}

/// Loops over entries: elements, or whole rows that share an index.
#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    /// The elements in an entry. They are neighbours in both operands.
    pub block: usize,
    pub plain: LoopNest<1>,
    /// The indexed operand, without its picked axis, and the indices.
    pub indexed: LoopNest<2>,
}

impl Lookup {
    /// The operands of `nest` are the plain one, the indexed one and the indices.
    pub fn new(nest: &LoopNest<3>) -> Lookup {
        let (block, loops) = match nest.loops() {
            [outer @ .., Loop { extent, strides: [1, 1, 0] }] => (*extent, outer),
            loops => (1, loops),
        };
        let [plain, indexed, indices] = nest.bases();
        let first = |each: &Loop<3>| Loop { extent: each.extent, strides: [each.strides[0]] };
        let rest =
            |&Loop { extent, strides: [_, strides @ ..] }: &Loop<3>| Loop { extent, strides };
        Lookup {
            block,
            plain: LoopNest::from_loops(loops.iter().map(first), [plain]),
            indexed: LoopNest::from_loops(loops.iter().map(rest), [indexed, indices]),
        }
    }

    /// From each lane to the next, if a run picks enough of one lane to be worth fetching it whole.
    pub fn lane_pitch(&self, picked: Picked, width: usize) -> Option<isize> {
        let [.., outer, inner] = self.indexed.loops() else { return None };
        let bytes = picked.extent.saturating_mul(width);
        let is_worth = picked.stride == 1
            && inner.strides[0] == 0
            && outer.strides[0] != 0
            && bytes <= PICKED_LANE_BYTES.min(inner.extent.saturating_mul(LINE));
        is_worth.then_some(outer.strides[0])
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.plain.len()
    }

    /// The plain operand's stride from one entry of a run to the next.
    pub fn step(&self) -> isize {
        self.plain.inner().strides[0]
    }
}

impl fmt::Display for Lookup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at a time, for {}", self.block, Tuple(self.indexed.loops()))
    }
}

/// The error for indices that do not line up with the view that they index.
pub(crate) fn mismatch(view: &Layout, axis: usize, indices: &Layout) -> KernelError {
    let (indices, shape) = (indices.shape().to_vec(), view.shape().to_vec());
    KernelError::IndexShapeMismatch { indices, shape, axis }
}

/// Checks that there is one axis of indices for each of the view's.
pub(crate) fn check_rank(view: &Layout, axis: usize, indices: &Layout) -> Result<()> {
    if indices.rank() == view.rank() { Ok(()) } else { Err(mismatch(view, axis, indices)) }
}

/// A layout's axes, from the slowest in memory to the fastest.
pub(crate) fn memory_order(layout: &Layout) -> PerAxis<usize> {
    let key = |axis: usize| Reverse(layout.strides()[axis].unsigned_abs());
    let mut axes = PerAxis::new();
    for axis in 0..layout.rank() {
        axes.insert(axes.partition_point(|&slower| key(slower) <= key(axis)), axis);
    }
    axes
}
