//! Running a scan, a batch of lanes and a tile at a time.

use std::{
    mem,
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use stridewise_index::plumbing::{share, stepped};

use super::{
    blocks::scan_blocks,
    leaf::{Leaf, Step},
};
use crate::{
    error::Result,
    leaves::scan::VECTOR_LANES,
    mover::{Prefetch, Steps},
    plan::{
        batches::Batch,
        placement::{Exit, Packing},
        scan::{Blocks, ScanMode, ScanRoute},
    },
    run::{
        address::Source,
        axis::{LaneReader, LaneWriter},
        outlet::{Outlet, Way},
        scratch::{Needs, Scratch},
        stores::Stores,
        workers::{Work, Worker},
    },
    tuning::PREFETCH_DISTANCE,
};

/// A scan's input and axis, waiting for a leaf and an outlet.
#[derive(Debug)]
pub struct Task<'t> {
    pub(crate) source: &'t Source<'t>,
    pub(crate) axis: usize,
    pub(crate) mode: ScanMode,
    /// Made here, if there is none.
    pub(crate) route: Option<&'t ScanRoute>,
}

impl Task<'_> {
    /// Writes every result and returns true, unless the leaf gives up.
    ///
    /// # Safety
    /// The source holds the leaf's values, and the outlet has its shape and takes the leaf's
    /// results. A route is for both. If the leaf can give up, the outlet is not ordered.
    pub(crate) unsafe fn run(&self, leaf: Leaf<'_>, outlet: &Outlet<'_>) -> Result<bool> {
        if let Leaf::BuiltIn(leaf) = leaf {
            assert!(leaf.result_bytes == outlet.value_bytes);
        }
        let &Task { source, axis, mode, route } = self;
        if source.layout.is_empty() {
            return Ok(true);
        }
        // SAFETY: each way is the one that was checked or planned for these operands.
        unsafe {
            if let Some(blocks) = Blocks::of(source.layout, axis, mode, outlet.layout, source.width)
            {
                return scan_blocks(source, blocks, leaf, outlet);
            }
            match route {
                Some(route) => scan(source, route, leaf, outlet),
                None => {
                    let route = ScanRoute::new(
                        source.layout,
                        axis,
                        mode,
                        outlet.layout,
                        source.width,
                        source.machine(),
                    );
                    scan(source, &route, leaf, outlet)
                }
            }
        }
    }
}

/// # Safety
/// As for [`Task::run`], and the source is not empty.
#[inline(never)]
unsafe fn scan(
    source: &Source<'_>,
    route: &ScanRoute,
    leaf: Leaf<'_>,
    outlet: &Outlet<'_>,
) -> Result<bool> {
    let doubts = &AtomicBool::new(false);
    let mut write = |outlet: &Outlet<'_>| {
        let segments = if leaf.splits() { route.segments } else { 1 };
        let job = Job { source, route, leaf, segments, outlet, doubts };
        // Memory can be written again, but an adaptor must see each position once.
        let rehearses = leaf.careful().is_some() && matches!(outlet.way, Way::Loop(_));
        // SAFETY: the caller vouches for the operands, and the last run writes every position.
        unsafe {
            job.run(!rehearses)?;
            match leaf.careful().filter(|_| job.doubts.swap(false, Ordering::Relaxed)) {
                Some(leaf) => Job { leaf, ..job }.run(true),
                None if rehearses => job.run(true),
                None => Ok(()),
            }
        }
    };
    // SAFETY: as above.
    unsafe { outlet.in_any_order(route.machine.isa(), &mut write)? };
    Ok(!doubts.load(Ordering::Relaxed))
}

#[derive(Clone, Copy)]
struct Job<'j> {
    source: &'j Source<'j>,
    route: &'j ScanRoute,
    leaf: Leaf<'j>,
    segments: usize,
    outlet: &'j Outlet<'j>,
    /// Set by a tile whose results cannot be trusted. The run then ends early.
    doubts: &'j AtomicBool,
}

/// What a pass over the lanes is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Each segment's total.
    Totals,
    /// Finding whether there are doubts.
    Rehearsal,
    Results,
}

impl Job<'_> {
    /// Whether the input is fetched during the arithmetic. Otherwise that happens during the writing.
    fn leaf_prefetches(&self) -> bool {
        let route = self.route;
        let row = if let Packing::Rows(lanes) = route.packing { lanes } else { route.tile_len };
        self.leaf.prefetches()
            && route.footprint.is_some()
            && route.mover.is_none()
            && (row >= VECTOR_LANES || route.axis.strides[0] == row as isize)
    }

    /// # Safety
    /// As for [`scan`], with an outlet that is not ordered.
    unsafe fn run(&self, writes: bool) -> Result<()> {
        let (route, leaf, segments) = (self.route, self.leaf, self.segments);
        let (batches, carry, isa) = (&route.batches, leaf.carry_bytes(), route.machine.isa());
        let bytes = self
            .source
            .layout
            .len()
            .saturating_mul(route.width)
            .saturating_add(self.outlet.bytes());
        let threads = self.source.threads.at_most(route.machine.useful_threads(bytes));
        let total_bytes = [if segments > 1 { segments * batches.nest.len() * carry } else { 0 }];
        let shared = Scratch::take(Needs::of(&total_bytes).aligned_for(route.width), 1)?;
        let [totals] = shared.seat(0).take();
        let total = |segment: usize, lane: usize| {
            totals.after((segment * batches.nest.len() + lane) * carry)
        };
        // Alone, a thread learns each segment's total as it goes. Several need a pass for that.
        let in_turn = segments == 1 || threads.count() == 1;

        let size = [batches.lanes, route.tile_len];
        let exit = &Exit::new(
            &route.placement,
            size,
            route.packing,
            self.outlet.value_bytes,
            route.machine,
        );
        let tile_bytes = |width| route.packing.bytes(size, width);
        let staged = if route.mover.is_some() { tile_bytes(route.width) } else { 0 };
        let regions = [
            size[0] * carry,
            tile_bytes(leaf.result_bytes()),
            tile_bytes(leaf.loaded_bytes()),
            staged,
            exit.spare_bytes(),
        ];
        let footprint = [route.footprint.as_ref()];
        let work = Work {
            items: segments * batches.count,
            threads,
            isa,
            streams: writes && route.machine.streams(self.outlet.bytes()),
            needs: Needs::of(&regions).aligned_for(route.width),
            footprints: &footprint
                [..usize::from(route.footprint.is_some() && !self.leaf_prefetches())],
        };
        let pass = |purpose: Purpose| {
            work.run(&|Worker { stores, regions }, items| {
                let [carries, results, loaded, room, spare] = regions.take();
                let (packing, across) = (route.packing, matches!(route.packing, Packing::Rows(_)));
                let down = Steps::even(route.axis.strides[0].wrapping_mul(route.width as isize));
                let starts = if across { down } else { batches.starts.steps() };
                let mut walker = Walker {
                    job: self,
                    purpose,
                    reader: LaneReader {
                        isa,
                        width: route.width,
                        packing,
                        mover: route.mover.as_ref(),
                        room,
                        starts,
                    },
                    writer: LaneWriter { exit, outlet: self.outlet, spare },
                    step: Step {
                        isa,
                        across,
                        height: route.tile_len,
                        carries,
                        fresh: true,
                        bases: None,
                        results,
                        pitch: packing.pitch(),
                        loaded,
                    },
                };
                let mut next = batches.get(items.start % batches.count);
                // SAFETY: the regions are this worker's, and an item's lanes and totals its own. The
                // totals of the segment before are complete whenever they are read.
                unsafe {
                    leaf.prepare([carries, results]);
                    for item in items.take_while(|_| !self.doubts.load(Ordering::Relaxed)) {
                        let segment = item / batches.count;
                        let batch =
                            mem::replace(&mut next, batches.get((item + 1) % batches.count));
                        let (lane, lanes) = (batch.lanes.start, batch.lanes.len());
                        let has_bases = purpose != Purpose::Totals && segment > 0;
                        walker.step.bases = has_bases.then(|| total(segment - 1, lane));
                        walker.scan(
                            stores,
                            &batch,
                            next.offset,
                            share(route.axis.extent, segment, segments),
                        );
                        if segments > 1 && (in_turn || purpose == Purpose::Totals) {
                            carries.start().copy_to_nonoverlapping(
                                total(segment, lane).start(),
                                lanes * carry,
                            );
                        }
                        if in_turn && segment > 0 {
                            leaf.join(total(segment - 1, lane), total(segment, lane), lanes);
                        }
                    }
                }
            })
        };
        if !in_turn {
            pass(Purpose::Totals)?;
            for segment in 1..segments {
                // SAFETY: the pass wrote every total, and its workers have ended.
                unsafe { leaf.join(total(segment - 1, 0), total(segment, 0), batches.nest.len()) };
            }
        }
        pass(if writes { Purpose::Results } else { Purpose::Rehearsal })
    }
}

/// One thread's means of scanning batches.
struct Walker<'w> {
    job: &'w Job<'w>,
    purpose: Purpose,
    reader: LaneReader<'w>,
    writer: LaneWriter<'w>,
    step: Step,
}

impl Walker<'_> {
    /// Scans `indices` of a batch from nothing, and leaves each lane's total in the carries. It
    /// prefetches up to the batch at `next`.
    ///
    /// # Safety
    /// As for [`Job::run`]. No other thread has these positions or the walker's regions.
    unsafe fn scan(
        &self,
        stores: &mut Stores<'_>,
        batch: &Batch,
        next: isize,
        indices: Range<usize>,
    ) {
        let Job { source, route, leaf, doubts, .. } = *self.job;
        let ScanRoute { axis, start, tile_len, packing, .. } = *route;
        let (Step { isa, results, .. }, lanes) = (self.step, batch.lanes.len());
        let tiles_ahead =
            (PREFETCH_DISTANCE / (route.batches.lanes * tile_len * route.width).max(1)).max(1);
        let offsets = |index: usize| stepped(start, axis.strides, index);
        let (writes, leaf_prefetches) =
            (self.purpose == Purpose::Results, self.job.leaf_prefetches());
        // SAFETY: every tile is within the batch and the planned size, and is written once.
        unsafe {
            if writes && route.exclusive && indices.start == 0 {
                let count = packing.bytes([lanes, 1], 1);
                leaf.fill_identity(results, count);
                leaf.finish(isa, results, count);
                let shift = start[1].wrapping_sub(axis.strides[1]);
                self.writer.write(stores, batch.lanes.clone(), shift, results.start(), 1);
            }
            for index in indices.clone().step_by(tile_len) {
                let ([from, to], len, fresh) =
                    (offsets(index), tile_len.min(indices.end - index), index == indices.start);
                let here = batch.offset.wrapping_add(from);
                let later = match index + len < indices.end || (!self.step.across && !fresh) {
                    true => batch.offset.wrapping_add(offsets(index + tile_len * tiles_ahead)[0]),
                    false => next.wrapping_add(offsets(indices.start)[0]),
                };
                let mut tile = self.reader.read(source.at(here), lanes, len);
                if leaf_prefetches {
                    let ahead = later.wrapping_sub(here).wrapping_mul(route.width as isize);
                    tile.prefetch = Prefetch::Ahead(ahead);
                }
                let count = packing.bytes([lanes, len], 1);
                // What lies between the rows of a ragged tile must raise no doubt.
                if count > lanes * len && leaf.has_doubts() {
                    leaf.fill_identity(results, count);
                }
                leaf.scan(&tile, Step { fresh, ..self.step });
                if self.purpose == Purpose::Totals {
                    continue;
                }
                if !leaf.finish(isa, results, count) {
                    return doubts.store(true, Ordering::Relaxed);
                }
                if let Some(prefetcher) = stores.prefetchers.first_mut() {
                    prefetcher.aim(source.at(later));
                }
                if writes {
                    self.writer.write(stores, batch.lanes.clone(), to, results.start(), len);
                }
            }
        }
    }
}
