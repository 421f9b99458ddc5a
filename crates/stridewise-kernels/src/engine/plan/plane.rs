//! The loops of an element-wise kernel, and which are too small to plan. Operand 0 is the output.

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::Layout;

use crate::engine::arch::LINE;
use crate::engine::machine::Machine;
use crate::engine::tuning::{CACHED_BYTES, SMALL_LEN, TINY_LEN};

pub(crate) const MOST_INPUTS: usize = 6;

/// One engine serves any number of inputs, so its loops have room for the most.
pub(crate) const OPERANDS: usize = 1 + MOST_INPUTS;

pub(crate) type Loops = Loop<OPERANDS>;

/// An operand, whose axes line up with the output's from the end. It is broadcast along the others.
#[derive(Clone, Copy)]
pub(crate) struct Strided<'s> {
    pub shape: &'s [usize],
    pub strides: &'s [isize],
    pub width: usize,
}

impl<'s> Strided<'s> {
    #[inline(always)]
    pub fn new(layout: &'s Layout, width: usize) -> Self {
        Strided { shape: layout.shape(), strides: layout.strides(), width }
    }
}

/// Whether one shape broadcasts to another.
#[inline(always)]
pub(crate) fn broadcasts(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len()
        && from.iter().rev().zip(to.iter().rev()).all(|(&from, &to)| from == to || from == 1)
}

/// The loop over the output's axis that has `inside` axes after it. Absent operands copy the output,
/// so that they never stand in the way of a merge.
#[inline(always)]
pub(crate) fn axis_loop(operands: &[Strided<'_>], inside: usize) -> Loops {
    let axis = operands[0].shape.len() - 1 - inside;
    let mut each =
        Loop { extent: operands[0].shape[axis], strides: [operands[0].strides[axis]; OPERANDS] };
    for (stride, operand) in each.strides.iter_mut().zip(operands).skip(1) {
        let axis = operand.shape.len().wrapping_sub(1 + inside);
        *stride = if operand.shape.get(axis).is_some_and(|&it| it > 1) {
            operand.strides[axis]
        } else {
            0
        };
    }
    each
}

/// The logical nest, from the operands' first elements.
pub(crate) fn logical_nest(operands: &[Strided<'_>]) -> LoopNest<OPERANDS> {
    let loops = (0..operands[0].shape.len()).rev().map(|inside| axis_loop(operands, inside));
    LoopNest::from_loops(loops, [0; OPERANDS])
}

/// The last axes of operands that are not empty, merged into two loops.
#[derive(Clone, Copy)]
pub(crate) struct Plane {
    pub rows: Loops,
    pub columns: Loops,
    /// The axes that those take in.
    pub axes: usize,
}

impl Plane {
    #[inline(always)]
    pub fn of(operands: &[Strided<'_>]) -> Plane {
        let mut plane = Plane { rows: Loop::ONCE, columns: Loop::ONCE, axes: 0 };
        while plane.axes < operands[0].shape.len() {
            let next = axis_loop(operands, plane.axes);
            if !((plane.rows.extent == 1 && plane.columns.absorb(next)) || plane.rows.absorb(next))
            {
                break;
            }
            plane.axes += 1;
        }
        plane
    }

    /// Whether plain loops over `len` elements are the quickest way, planning included.
    ///
    /// 1. A few elements are, in any order, although each may take a line of its own.
    /// 2. So are rows that are contiguous in every operand and stay in the cache.
    /// 3. A copy of one plane that stays in L1 is a single call of the mover.
    #[inline(always)]
    pub fn needs_no_plan(
        &self,
        operands: &[Strided<'_>],
        len: usize,
        copies: bool,
        machine: impl FnOnce() -> Machine,
    ) -> bool {
        if len <= TINY_LEN {
            return true;
        }
        let widest = operands.iter().fold(1, |widest, operand| operand.width.max(widest));
        let (bytes, is_whole) = (len.saturating_mul(widest), self.axes == operands[0].shape.len());
        let footprint = if len <= SMALL_LEN {
            len * LINE
        } else if self.columns.strides == [1; OPERANDS]
            && self.columns.extent.saturating_mul(widest) >= 2 * LINE
        {
            bytes
        } else if copies && is_whole {
            bytes.saturating_mul(4)
        } else {
            return false;
        };
        footprint <= CACHED_BYTES && !machine().prefetches(footprint)
    }
}
