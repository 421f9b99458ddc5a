//! The loops of an element-wise kernel, and which are too small to plan. Operand 0 is the output.

use std::ops::Range;

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::{Layout, Shape};

use crate::engine::arch::LINE;
use crate::engine::machine::Machine;
use crate::engine::tuning::{
    CACHED_BYTES, JOINED_LEN, LONG_ROW_LEN, SMALL_LEN, TINY_LEN, UNJOINED_ROWS,
};
use crate::error::Result;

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

/// The shape that some broadcast to. It is usually one of them, and is otherwise left in `room`.
#[inline]
pub(crate) fn common_shape<'s>(
    shapes: impl Iterator<Item = &'s [usize]> + Clone,
    room: &'s mut Option<Shape>,
) -> Result<&'s [usize]> {
    match shapes.clone().find(|whole| shapes.clone().all(|shape| broadcasts(shape, whole))) {
        Some(whole) => Ok(whole),
        None => Ok(room.insert(Shape::common(shapes)?)),
    }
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

/// The loop over an axis of a layout, as operand 1.
pub(crate) fn stored_loop(layout: &Layout, axis: usize) -> Loops {
    let mut each = Loop { extent: layout.shape()[axis], strides: [0; OPERANDS] };
    each.strides[1] = if layout.is_empty() { 0 } else { layout.strides()[axis] };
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

    /// The two innermost loops of a nest.
    #[inline]
    pub fn innermost(nest: &LoopNest<OPERANDS>) -> Plane {
        let rows = nest.loops().iter().rev().nth(1).copied().unwrap_or(Loop::ONCE);
        Plane { rows, columns: nest.inner(), axes: 0 }
    }

    /// Calls `visit` with planes that cover some positions of a nest in order, and with the first
    /// position of each and its offsets.
    #[inline]
    pub fn for_each_in(
        nest: &LoopNest<OPERANDS>,
        positions: Range<usize>,
        mut visit: impl FnMut(Plane, usize, [isize; OPERANDS]),
    ) {
        let (whole, mut position) = (Plane::innermost(nest), positions.start);
        while position < positions.end {
            let (mut plane, len, left) = (whole, whole.columns.extent, positions.end - position);
            let (row, column) =
                if position < len { (0, position) } else { (position / len, position % len) };
            plane.columns.extent = left.min(len - column);
            plane.rows.extent = match plane.columns.extent == len && left > len {
                true => (left / len).min(whole.rows.extent - row % whole.rows.extent),
                false => 1,
            };
            visit(plane, position, nest.offsets_at(position).expect("the position is the nest's"));
            position += plane.rows.extent * plane.columns.extent;
        }
    }

    /// Whether the output's rows follow each other, and the inputs' do too or else are all one row.
    #[inline(always)]
    pub fn only_repeats_rows(&self, inputs: usize) -> bool {
        let Plane { rows, columns, .. } = self;
        let follows =
            |at: usize| columns.strides[at] == 1 && rows.strides[at] == columns.extent as isize;
        follows(0) && (1..=inputs).all(|at| follows(at) || rows.strides[at] == 0)
    }

    /// Whether a row loop should be given several rows as one run.
    #[inline(always)]
    pub fn joins_rows(&self, inputs: usize) -> bool {
        let (Plane { rows, columns, .. }, len) = (self, self.columns.extent);
        match len < LONG_ROW_LEN {
            true => {
                rows.extent > UNJOINED_ROWS
                    && rows.strides[0] == columns.strides[0].wrapping_mul(len as isize)
            }
            false => {
                len <= JOINED_LEN / 2
                    && rows.extent * len >= 8 * JOINED_LEN
                    && self.only_repeats_rows(inputs)
            }
        }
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
