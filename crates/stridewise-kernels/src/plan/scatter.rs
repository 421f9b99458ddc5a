//! Where a scatter reads and writes.

use std::fmt;

use stridewise_index::{
    Loop, LoopNest,
    plumbing::{share, stepped},
};
use stridewise_layout::{Layout, Shape, plumbing::PerAxis};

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
        let loops = order.iter().map(|along| (each(along), *along == axis));
        Ok(ScatterRoute::of_loops(loops, Picked::new(target, axis), width, machine))
    }

    /// For indices that are offsets over the target's first `axes`. The values broadcast to the shape
    /// of the indices and then that of the other axes.
    pub fn of_points(
        [target, indices, values]: [&Layout; 3],
        axes: usize,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        let shape: Shape = indices.shape().iter().chain(&target.shape()[axes..]).copied().collect();
        let (from, to, rank) = (values.broadcast_to(&shape)?, target.canonical(), indices.rank());
        let each = |along: usize, to: isize, by: isize| Loop {
            extent: shape[along],
            strides: [from.strides()[along], to, by],
        };
        let points = (0..rank).map(|along| (each(along, 0, indices.strides()[along]), true));
        let others = memory_order(&to).into_iter().filter(|&along| along >= axes);
        let others = others.map(|along| (each(along - axes + rank, to.strides()[along], 0), false));
        Ok(ScatterRoute::of_loops(points.chain(others), Picked::OFFSETS, width, machine))
    }

    /// Each loop comes with whether it runs along the lanes.
    fn of_loops(
        loops: impl Iterator<Item = (Loop<3>, bool)>,
        picked: Picked,
        width: usize,
        machine: Machine,
    ) -> Self {
        let (loops, is_along): (PerAxis<_>, PerAxis<_>) = loops.unzip();
        // The slowest loop that has plenty to share, or else the longest.
        let across = (0..loops.len()).rev().filter(|&at| !is_along[at]);
        ScatterRoute {
            width,
            machine,
            picked,
            may_repeat: (0..loops.len()).any(|at| is_along[at] && loops[at].extent > 1),
            whole: Lookup::new(&LoopNest::from_loops(loops.iter().copied(), [0; 3])),
            divided: across.max_by_key(|&at| loops[at].extent.min(64)),
            loops,
        }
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
