//! What all sorts ask of the axis driver.

use crate::engine::{
    AxisOutput, AxisWalk, AxisWorker, Batch, Coding, Exit, KeptScratch, LaneOrder, Needs, Packing,
    Placement, Region, Source, Threads, Turn,
};
use crate::error::Result;
use crate::sort::leaves::SortBatch;
use crate::sort::plan::{SortLanes, SortRoute};

/// A sort's input, with its plan.
///
/// Each function that takes one has these duties: `lanes` are the source's, the coding and any leaf
/// are for its elements, and nothing else writes those meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Sort<'s> {
    pub source: &'s Source<'s>,
    pub lanes: &'s SortLanes,
    pub coding: Coding,
    pub kept: Option<&'s KeptScratch>,
}

/// A sort with its route.
pub(super) struct Walk<'w> {
    pub sort: Sort<'w>,
    pub route: SortRoute,
    /// The threads that share the batches, and those that share one lane. Only one has several.
    across: Threads<'w>,
    pub within: Threads<'w>,
}

impl<'w> Walk<'w> {
    pub fn new(sort: Sort<'w>, route: SortRoute) -> Self {
        let threads = sort.source.threads.at_most(route.threads);
        let (across, within) =
            if route.shares_lanes { (Threads::ONE, threads) } else { (threads, Threads::ONE) };
        Walk { sort, route, across, within }
    }

    /// The bytes of a batch's lanes of `len` elements, and how they lie.
    pub fn tile(&self, len: usize, width: usize) -> (usize, Packing) {
        let packing = self.route.packing(len, width);
        (packing.bytes([self.route.batches.lanes, len], width), packing)
    }

    /// What a leaf is told of a batch whose words are packed so.
    pub fn lanes(&self, batch: &Batch, packing: Packing) -> SortBatch<'_> {
        SortBatch {
            isa: self.sort.lanes.machine.isa(),
            threads: self.within,
            coding: self.sort.coding,
            strategy: self.route.strategy,
            lanes: batch.lanes.len(),
            len: self.sort.lanes.len,
            pitch: packing.pitch(),
        }
    }

    /// Calls `body` once for each batch. `written` is the size of the outputs, or 0 if they are the
    /// inputs, whose lines are in the cache anyway.
    ///
    /// # Safety
    /// The duties of [`Sort`] and of [`AxisWalk::run`].
    pub unsafe fn run<const N: usize>(
        &self,
        (outputs, written): (&[AxisOutput<'_>], usize),
        regions: [usize; N],
        body: &(dyn Fn(&mut AxisWorker<'_, '_>, [Region; N], Batch) + Sync),
    ) -> Result<()> {
        let Sort { source, lanes, kept, .. } = self.sort;
        let walk = AxisWalk {
            threads: self.across,
            within: self.within,
            streams: lanes.machine.streams(written),
            outputs,
            lane: (lanes.axes, LaneOrder::Memory),
            ..AxisWalk::new(
                source,
                (&self.route.batches, lanes.axes),
                0,
                Needs { kept, ..Needs::of(&regions) },
            )
        };
        // SAFETY: the caller's duties.
        unsafe {
            walk.run(&|worker| {
                let regions = worker.regions.take();
                while let Some(Turn { batch, .. }) = worker.next_turn() {
                    body(worker, regions, batch);
                }
            })
        }
    }

    /// How `len` results of each lane leave a tile that is packed so.
    pub fn exit<'p>(
        &self,
        placement: &'p Placement,
        len: usize,
        packing: Packing,
        width: usize,
    ) -> Exit<'p> {
        Exit::new(
            placement,
            [self.route.batches.lanes, len],
            packing,
            width,
            self.sort.lanes.machine,
        )
    }
}
