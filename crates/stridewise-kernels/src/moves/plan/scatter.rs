//! Where a scatter reads and writes.

use std::fmt;
use std::ops::Range;

use stridewise_index::plumbing::{share, stepped};
use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Layout, Shape};

use super::lookup::{Lookup, Picked, check_rank, memory_order, mismatch};
use crate::engine::{Machine, check_plannable, with_extent};
use crate::error::Result;
use crate::moves::tuning::{CACHED_TABLE_BYTES, SCATTER_BATCH_LEN, TABLE_BYTES_PER_ENTRY};

#[derive(Clone, Debug)]
pub(crate) struct ScatterRoute {
    pub width: usize,
    pub machine: Machine,
    pub picked: Picked,
    /// Whether a lane has several indices, which could repeat.
    pub may_repeat: bool,
    pub whole: Lookup,
    lanes: ScatterLanes,
    /// The axes of the target that the indices pick along.
    places: PerAxis<Loop<1>>,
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
        let picked = Picked::new(target, axis);
        let places =
            [Loop { extent: picked.extent, strides: [picked.stride] }].into_iter().collect();
        Ok(ScatterRoute::of_loops(loops, (picked, places), width, machine))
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
        let place = |axis: usize| Loop { extent: to.shape()[axis], strides: [to.strides()[axis]] };
        let picked = (Picked::OFFSETS, (0..axes).map(place).collect());
        Ok(ScatterRoute::of_loops(points.chain(others), picked, width, machine))
    }

    /// Each loop comes with whether it runs along the lanes.
    fn of_loops(
        loops: impl Iterator<Item = (Loop<3>, bool)>,
        (picked, places): (Picked, PerAxis<Loop<1>>),
        width: usize,
        machine: Machine,
    ) -> Self {
        let lanes = ScatterLanes {
            loops: loops.filter(|(each, _)| each.extent != 1).collect(),
            bases: [0; 3],
        };
        // The slowest loop that has plenty to share, or else the longest.
        let across = (0..lanes.loops.len()).rev().filter(|&at| !lanes.loops[at].1);
        ScatterRoute {
            width,
            machine,
            picked,
            may_repeat: lanes.loops.iter().any(|&(_, is_along)| is_along),
            whole: lanes.lookup(),
            divided: across.max_by_key(|&at| lanes.loops[at].0.extent.min(64)),
            lanes,
            places,
        }
    }

    /// The parts that threads can share.
    pub fn most_parts(&self) -> usize {
        self.divided.map_or(1, |at| self.lanes.loops[at].0.extent)
    }

    /// One of `parts` shares of the lanes.
    pub fn part(&self, part: usize, parts: usize) -> ScatterLanes {
        let mut lanes = self.lanes.clone();
        if let Some(at) = self.divided {
            lanes.narrow(at, share(self.most_parts(), part, parts));
        }
        lanes
    }

    /// The elements of the target that some lanes could reach, and the range of their offsets.
    pub fn places(&self, lanes: &ScatterLanes) -> (LoopNest<1>, Range<isize>) {
        let across = lanes.loops.iter().filter(|(_, is_along)| !is_along);
        let across =
            across.map(|(each, _)| Loop { extent: each.extent, strides: [each.strides[1]] });
        let nest =
            LoopNest::from_loops(across.chain(self.places.iter().copied()), [lanes.bases[1]])
                .into_memory_order();
        let reach = |each: &Loop<1>| (each.extent as isize - 1) * each.strides[0];
        let span =
            nest.bases()[0]..nest.bases()[0] + nest.loops().iter().map(reach).sum::<isize>() + 1;
        (nest, span)
    }

    /// How to carry totals of this size. Neither the target nor the values are empty.
    pub fn carrying(&self, total_bytes: usize) -> Carrying {
        let (cut, batch) = self.lanes.first_batch();
        let (span, len) = (self.places(&batch).1.len(), batch.len());
        let (bytes, entries) = (span.saturating_mul(total_bytes), batch.with_own_indices().len());
        if bytes <= entries.saturating_mul(TABLE_BYTES_PER_ENTRY)
            || (bytes <= CACHED_TABLE_BYTES && span <= len / 4)
        {
            return Carrying::Table { cut, span };
        }
        let (cut, batch) = self.lanes.with_own_indices().first_batch();
        Carrying::Sorted { cut, entries: batch.len() }
    }
}

/// Where the totals of a batch of lanes are kept, while their values arrive.
#[derive(Clone, Copy)]
pub(crate) enum Carrying {
    /// In a table that lies as the target does, over at most this many elements.
    Table { cut: BatchCut, span: usize },
    /// One place at a time. A batch is of lanes [with their own indices](Lanes::with_own_indices), and
    /// has at most this many entries.
    Sorted { cut: BatchCut, entries: usize },
}

/// A batch has `len` steps of one loop, and all of the faster ones.
#[derive(Clone, Copy)]
pub(crate) struct BatchCut {
    at: usize,
    len: usize,
}

/// Whole lanes of a scatter.
#[derive(Clone, Debug)]
pub(crate) struct ScatterLanes {
    /// Over the values, the target and the indices, in the target's memory order, each with whether it
    /// runs along the lanes. None is turned round, so each lane is visited in logical order.
    loops: PerAxis<(Loop<3>, bool)>,
    bases: [isize; 3],
}

impl ScatterLanes {
    pub fn lookup(&self) -> Lookup {
        Lookup::new(&LoopNest::from_loops(self.loops.iter().map(|(each, _)| *each), self.bases))
    }

    fn len(&self) -> usize {
        self.loops.iter().map(|(each, _)| each.extent).product()
    }

    fn narrow(&mut self, at: usize, steps: Range<usize>) {
        self.bases = stepped(self.bases, self.loops[at].0.strides, steps.start);
        self.loops[at].0.extent = steps.len();
    }

    /// One of each set of lanes that have the same indices.
    pub fn with_own_indices(&self) -> ScatterLanes {
        let mut lanes = self.clone();
        lanes.loops.iter_mut().filter(|it| shares_indices(it)).for_each(|it| it.0.extent = 1);
        lanes
    }

    /// How the others of such a set lie, in the values and the target: rows of some neighbours in both,
    /// and the distance to each row.
    pub fn sharing_indices(&self) -> (usize, LoopNest<2>) {
        let shared = self.loops.iter().filter(|it| shares_indices(it));
        let loops = shared
            .map(|&(Loop { extent, strides: [strides @ .., _] }, _)| Loop { extent, strides });
        let nest = LoopNest::from_loops(loops, [0; 2]);
        match nest.inner() {
            Loop { extent, strides: [1, 1] } => (extent, nest.outer()),
            _ => (1, nest),
        }
    }

    /// How to cut these lanes into batches, and the first of those, which is the largest.
    fn first_batch(&self) -> (BatchCut, ScatterLanes) {
        let extent = |at: usize| self.loops.get(at).map_or(1, |(each, _)| each.extent);
        let at = self.loops.iter().position(|&(_, is_along)| is_along).unwrap_or(self.loops.len());
        let (mut cut, mut inside) = (
            BatchCut { at, len: extent(at) },
            (at..self.loops.len()).map(extent).product::<usize>(),
        );
        while cut.at > 0 && cut.len == extent(cut.at) {
            let len = (SCATTER_BATCH_LEN / inside).clamp(1, extent(cut.at - 1));
            (cut, inside) = (BatchCut { at: cut.at - 1, len }, usize::saturating_mul(inside, len));
        }
        (cut, self.batch(cut, self.bases, 0))
    }

    /// The batch that starts `first` steps along the cut loop.
    fn batch(&self, cut: BatchCut, bases: [isize; 3], first: usize) -> ScatterLanes {
        let mut batch =
            ScatterLanes { loops: self.loops[cut.at..].iter().copied().collect(), bases };
        if let Some(&(Loop { extent, .. }, _)) = batch.loops.first() {
            batch.narrow(0, first..extent.min(first + cut.len));
        }
        batch
    }

    pub fn for_each_batch(&self, cut: BatchCut, visit: &mut dyn FnMut(&ScatterLanes)) {
        let slower = self.loops[..cut.at].iter().map(|(each, _)| *each);
        let extent = self.loops.get(cut.at).map_or(1, |(each, _)| each.extent);
        for bases in LoopNest::from_loops(slower, self.bases).offsets() {
            (0..extent).step_by(cut.len).for_each(|first| visit(&self.batch(cut, bases, first)));
        }
    }
}

fn shares_indices(&(each, is_along): &(Loop<3>, bool)) -> bool {
    !is_along && each.strides[2] == 0
}

impl fmt::Display for ScatterRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scatter of {}-byte elements: {}", self.width, self.whole)
    }
}
