//! Copying elements that cannot move as bytes.

use stridewise_index::{Loop, LoopNest, plumbing::stepped};
use stridewise_output::{Output, plumbing::Sink};

use crate::{
    Result,
    engine::{for_each_in_plane, relative_nest},
    operand::{Operand, sink_of},
};

/// The side of a tile: its lines, on both sides, stay in L1 even at a power-of-two pitch.
const SIDE: usize = 8;

/// Clones each element into `output`, on this thread.
pub(crate) fn clone_into<T: Clone, O: Output<T>>(
    input: &Operand<'_, T>,
    output: O,
) -> Result<O::Done> {
    let sink = sink_of(output, input.layout.shape())?;
    let (first, base) = (input.first(), sink.layout().offset());
    // SAFETY: the walks below give each position once, and only this thread has the sink.
    let clone =
        |[to, from]: [isize; 2]| unsafe { sink.put(base + to, (*first.at::<T>(from)).clone()) };
    let nest = relative_nest([sink.layout(), input.layout]);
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
                let part = |whole: Loop<2>, start: usize| Loop {
                    extent: SIDE.min(whole.extent - start),
                    ..whole
                };
                let start = stepped(stepped(corner, rows.strides, row), columns.strides, column);
                for_each_in_plane(part(rows, row), part(columns, column), start, visit);
            }
        }
    }
}
