//! The layout by which a kernel plans for a formula, which has no memory of its own.

use std::cmp::Reverse;

use stridewise_layout::Layout;
use stridewise_layout::plumbing::{PerAxis, per_axis};

use super::plane::{Loops, Strided, axis_loop};
use crate::error::Result;

/// The loop over each axis of `operands[0]`, and a dense layout of its shape whose axes are in the
/// order that suits the other operands best.
pub(crate) fn guide(operands: &[Strided<'_>]) -> Result<(PerAxis<Loops>, Layout)> {
    let (shape, rank) = (operands[0].shape, operands[0].shape.len());
    let loops: PerAxis<Loops> = (0..rank).rev().map(|inside| axis_loop(operands, inside)).collect();
    // The bytes that one step moves in all the inputs. An axis that moves in none goes outermost.
    let distance = |axis: usize| {
        let steps = operands.iter().zip(loops[axis].strides).skip(1);
        let bytes = steps.map(|(operand, step)| step.unsigned_abs().saturating_mul(operand.width));
        bytes.fold(0, usize::saturating_add).wrapping_sub(1)
    };
    let mut order: PerAxis<usize> = (0..rank).collect();
    order.sort_by_key(|&axis| Reverse(distance(axis)));
    let dense = Layout::row_major(per_axis(rank, |place| shape[order[place]]))?;
    let mut places = per_axis(rank, |_| 0);
    order.iter().enumerate().for_each(|(place, &axis)| places[axis] = place);
    Ok((loops, dense.permute(&places[..])?))
}
