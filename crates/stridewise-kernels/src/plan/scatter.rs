//! Where a scatter reads and writes.

use std::fmt;

use stridewise_index::{
    Loop, LoopNest,
    plumbing::{share, stepped},
};
use stridewise_layout::{Layout, plumbing::PerAxis};

use super::{
    checks::{check_plannable, with_extent},
    lookup::{Lookup, Picked, check_rank, memory_order, mismatch},
};
use crate::{error::Result, machine::Machine};

#[derive(Clone, Debug)]
pub(crate) struct ScatterRoute {
    pub width: usize,
    pub machine: Machine,
    pub picked: Picked,
    /// Whether a lane has several indices, which could repeat.
    pub may_repeat: bool,
    pub whole: Lookup,
    /// Over the values, the target and the indices, in the target's memory order. None is turned
    /// round, so each lane is visited in logical order.
    loops: PerAxis<Loop<3>>,
    /// The loop that threads divide. It runs across the lanes.
    divided: Option<usize>,
}

impl ScatterRoute {
    pub fn new(
        [target, indices, values]: [&Layout; 3],
        axis: usize,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        check_rank(target, axis, indices)?;
        check_plannable(target, width)?;
        check_plannable(indices, 1)?;
        check_plannable(values, width)?;
        let shape = with_extent(target.shape(), axis, indices.shape()[axis]);
        let by = indices.broadcast_to(&shape).map_err(|_| mismatch(target, axis, indices))?;
        let (from, to) = (values.broadcast_to(&shape)?, target.canonical());
        let order = memory_order(&to);
        let each = |&along: &usize| {
            let stride = if along == axis { 0 } else { to.strides()[along] };
            Loop {
                extent: shape[along],
                strides: [from.strides()[along], stride, by.strides()[along]],
            }
        };
        // The slowest loop that has plenty to share, or else the longest.
        let across = (0..order.len()).rev().filter(|&at| order[at] != axis);
        let loops: PerAxis<_> = order.iter().map(each).collect();
        Ok(ScatterRoute {
            width,
            machine,
            picked: Picked::new(target, axis),
            may_repeat: shape[axis] > 1,
            whole: Lookup::new(&LoopNest::from_loops(loops.iter().copied(), [0; 3])),
            loops,
            divided: across.max_by_key(|&at| shape[order[at]].min(64)),
        })
    }

    /// The parts that threads can share.
    pub fn most_parts(&self) -> usize {
        self.divided.map_or(1, |at| self.loops[at].extent)
    }

    /// The walk over one of `parts` shares of the lanes.
    pub fn part(&self, part: usize, parts: usize) -> Lookup {
        let Some(at) = self.divided.filter(|_| parts > 1) else { return self.whole.clone() };
        let (mut loops, lanes) = (self.loops.clone(), share(self.loops[at].extent, part, parts));
        loops[at].extent = lanes.len();
        let bases = stepped([0; 3], loops[at].strides, lanes.start);
        Lookup::new(&LoopNest::from_loops(loops.iter().copied(), bases))
    }
}

impl fmt::Display for ScatterRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scatter of {}-byte elements: {}", self.width, self.whole)
    }
}
