//! Copying elements that cannot move as bytes.

use stridewise_index::LoopNest;
use stridewise_index::plumbing::stepped;
use stridewise_output::plumbing::Sink;

use crate::engine::operand::Operand;
use crate::engine::target::{Done, Target};
use crate::error::Result;

/// The side of a tile: its lines, on both sides, stay in L1 even at a power-of-two pitch.
const SIDE: usize = 8;

/// Clones each element into `sink`, on this thread.
pub(crate) fn clone_into<T: Clone, D: Target<T>>(
    source: Operand<'_, T>,
    target: D,
) -> Result<Done<D, T>> {
    let sink = target.sink(source.layout.shape())?;
    let nest = LoopNest::logical([sink.layout(), source.layout]).expect("the shapes agree");
    let origin = source.first().at::<T>(source.layout.offset().wrapping_neg());
    // SAFETY: the walks below give each position once, and only this thread has the sink.
    let clone =
        |[to, from]: [isize; 2]| unsafe { sink.put(to, (*origin.wrapping_offset(from)).clone()) };
    if sink.check_disjoint().is_ok() {
        for_each_tiled(&nest.into_memory_order(), &clone);
    } else {
        nest.offsets().for_each(clone);
    }
    // SAFETY: every position was written.
    Ok(unsafe { sink.finish() })
}

/// Walks the output's fastest loop and the input's in square tiles.
fn for_each_tiled(nest: &LoopNest<2>, visit: &impl Fn([isize; 2])) {
    let loops = nest.loops();
    let fastest = (0..loops.len()).rev().min_by_key(|&at| loops[at].strides[1].unsigned_abs());
    let Some(fastest) = fastest.filter(|&at| at + 1 < loops.len()) else {
        return nest.offsets().for_each(visit);
    };
    let (rows, columns) = (loops[fastest], nest.inner());
    let others = (0..loops.len() - 1).filter(|&at| at != fastest).map(|at| loops[at]);
    for corner in LoopNest::from_loops(others, nest.bases()).offsets() {
        for row in (0..rows.extent).step_by(SIDE) {
            for column in (0..columns.extent).step_by(SIDE) {
                for row in row..rows.extent.min(row + SIDE) {
                    let start = stepped(corner, rows.strides, row);
                    let cut = column..columns.extent.min(column + SIDE);
                    cut.for_each(|column| visit(stepped(start, columns.strides, column)));
                }
            }
        }
    }
}
