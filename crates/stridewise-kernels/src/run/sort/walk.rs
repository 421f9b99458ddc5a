//! What all sorts share: batches, threads, and tiles on their way in and out.

use crate::{
    error::Result,
    leaves::sort::Batch as Lanes,
    mover::Mover,
    number::Coding,
    plan::{
        batches::Batch,
        placement::{Exit, Packing},
        sort::{SortLanes, SortRoute},
    },
    run::{
        address::{Address, Source},
        axis::LaneWriter,
        outlet::Outlet,
        scratch::{Locker, Needs, Region},
        stores::Stores,
        threads::Threads,
        workers::{Work, Worker},
    },
};

/// A sort's input, with its plan.
///
/// Each function that takes one has these duties: `lanes` are the source's, the coding and any leaf
/// are for its elements, and nothing else writes those meanwhile.
#[derive(Clone, Copy)]
pub(crate) struct Sort<'s> {
    pub source: &'s Source<'s>,
    pub lanes: &'s SortLanes,
    pub coding: Coding,
    pub locker: Option<&'s Locker>,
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
    pub fn lanes(&self, batch: &Batch, packing: Packing) -> Lanes<'_> {
        Lanes {
            isa: self.sort.lanes.machine.isa(),
            crew: &self.within,
            coding: self.sort.coding,
            strategy: self.route.strategy,
            lanes: batch.lanes.len(),
            len: self.sort.lanes.len,
            pitch: packing.pitch(),
        }
    }

    /// Calls `body` once for each batch. `written` is the size of the outputs, or 0 if they are the
    /// inputs, whose lines are in the cache anyway.
    pub fn run<const N: usize>(
        &self,
        written: usize,
        regions: [usize; N],
        body: &(dyn Fn(&mut Stores<'_>, [Region; N], Batch) + Sync),
    ) -> Result<()> {
        let (batches, machine) = (&self.route.batches, self.sort.lanes.machine);
        let needs = Needs { locker: self.sort.locker, ..Needs::of(&regions) };
        let (streams, isa) = (machine.streams(written), machine.isa());
        let work = Work {
            items: batches.count,
            threads: self.across,
            isa,
            streams,
            needs,
            footprints: &[],
        };
        work.run(&|Worker { stores, regions }, numbers| {
            let regions = regions.take();
            numbers.for_each(|number| body(stores, regions, batches.get(number)));
        })
    }

    /// Copies a batch's lanes to `target`.
    ///
    /// # Safety
    /// The duties of [`Sort`]. `mover` gathers its lanes, and `target` has room for them.
    pub unsafe fn gather(&self, mover: &Mover, batch: &Batch, target: *mut u8) {
        let (Sort { source, lanes, .. }, target) = (self.sort, Address::of(target));
        if let Some(pieces) = &lanes.pieces {
            let along = self.route.packing(lanes.len, lanes.width).steps()[1];
            return self.within.divide(pieces.count, &|numbers| {
                for piece in numbers.map(|number| pieces.get(number)) {
                    let (from, to) = (
                        source.at(batch.offset + piece.offset),
                        target.bytes((piece.lanes.start * along) as isize, lanes.width),
                    );
                    // SAFETY: each piece has its own places in every lane.
                    unsafe {
                        mover.run(
                            lanes.machine.isa(),
                            from,
                            to,
                            0..batch.lanes.len(),
                            piece.lanes.len(),
                        )
                    };
                }
            });
        }
        // SAFETY: threads share only a single lane, a stretch each.
        self.within.divide(lanes.len, &|range| unsafe {
            let (start, isa) = (range.start as isize, lanes.machine.isa());
            let from = source.at(batch.offset + start * lanes.step);
            mover.run(
                isa,
                from,
                target.bytes(start, lanes.width),
                0..batch.lanes.len(),
                range.len(),
            );
        });
    }

    /// Writes `len` values of each of a batch's lanes.
    ///
    /// # Safety
    /// The duties of [`LaneWriter::write`].
    pub unsafe fn write(
        &self,
        stores: &mut Stores<'_>,
        (exit, outlet): (&Exit<'_>, &Outlet<'_>),
        batch: &Batch,
        tile: Region,
        len: usize,
        spare: Region,
    ) {
        if self.within.count() == 1 {
            // SAFETY: the caller's duties are the writer's.
            return unsafe {
                LaneWriter { exit, outlet, spare }.write(
                    stores,
                    batch.lanes.clone(),
                    0,
                    tile.start(),
                    len,
                )
            };
        }
        let ([first], step, isa) = (
            exit.placement.lanes.offsets_at(batch.lanes.start).expect("the lane exists"),
            exit.placement.step,
            stores.isa,
        );
        // SAFETY: there is one lane, and each thread has a stretch of it.
        self.within.divide(len, &|range| unsafe {
            let values = tile.after(range.start * exit.width).start();
            outlet.put(
                &mut Stores::plain(isa),
                first + range.start as isize * step,
                step,
                range.len(),
                &[values; _],
            );
        });
    }
}
