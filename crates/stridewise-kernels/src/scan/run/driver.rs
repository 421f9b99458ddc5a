//! Running a scan, a batch of lanes and a tile at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use stridewise_index::plumbing::{share, stepped};

use super::blocks::scan_blocks;
use super::leaf::{AnyScan, ScanStep};
use crate::engine::tuning::PREFETCH_DISTANCE;
use crate::engine::{
    AxisWalk, AxisWorker, Batch, Exit, LaneReader, Needs, Outlet, Packing, Prefetch, Scratch,
    Source, Steps, Turn, Way,
};
use crate::error::Result;
use crate::scan::leaves::VECTOR_LANES;
use crate::scan::plan::{DenseBlocks, ScanMode, ScanRoute, TiledScan};

/// A scan's input and axis, waiting for a leaf and an outlet.
#[derive(Debug)]
pub struct ScanTask<'t> {
    pub(crate) source: &'t Source<'t>,
    pub(crate) axis: usize,
    pub(crate) mode: ScanMode,
    /// Made here, if there is none.
    pub(crate) route: Option<&'t ScanRoute>,
}

impl ScanTask<'_> {
    /// Writes every result and returns true, unless the leaf gives up.
    ///
    /// # Safety
    /// The source holds the leaf's values, and the outlet has its shape and takes the leaf's
    /// results. A route is for both. If the leaf can give up, the outlet is not ordered.
    pub(crate) unsafe fn run(&self, leaf: AnyScan<'_>, outlet: &Outlet<'_>) -> Result<bool> {
        if let AnyScan::BuiltIn(leaf) = leaf {
            assert!(leaf.result_bytes == outlet.value_bytes);
        }
        let &ScanTask { source, axis, mode, route } = self;
        let (input, width) = (source.layout, source.width);
        // SAFETY: each way is the one that was planned for these operands, or is decided here as a plan would.
        unsafe {
            match route {
                Some(ScanRoute::Nothing) => Ok(true),
                Some(&ScanRoute::Blocks(blocks)) => scan_blocks(source, blocks, leaf, outlet),
                Some(ScanRoute::Tiled(route)) => scan(source, route, leaf, outlet),
                None if input.is_empty() => Ok(true),
                None => match DenseBlocks::of(input, axis, mode, outlet.layout, width) {
                    Some(blocks) if !source.must_be_fetched() => {
                        scan_blocks(source, blocks, leaf, outlet)
                    }
                    _ => {
                        let way = (source.machine(), source.must_be_fetched());
                        scan(
                            source,
                            &TiledScan::new(input, (axis, mode), outlet.layout, width, way),
                            leaf,
                            outlet,
                        )
                    }
                },
            }
        }
    }
}

/// # Safety
/// As for [`ScanTask::run`], and the source is not empty.
#[inline(never)]
unsafe fn scan(
    source: &Source<'_>,
    route: &TiledScan,
    leaf: AnyScan<'_>,
    outlet: &Outlet<'_>,
) -> Result<bool> {
    let must_redo = &AtomicBool::new(false);
    let mut write = |outlet: &Outlet<'_>| {
        let segments = if leaf.splits() { route.segments } else { 1 };
        let job = ScanJob { source, route, leaf, segments, outlet, must_redo, is_final: false };
        // Memory can be written again, but an adaptor must see each position once.
        let rehearses = leaf.careful().is_some() && matches!(outlet.way, Way::Loop(_));
        // SAFETY: the caller vouches for the operands, and the last run writes every position.
        unsafe {
            job.run(!rehearses)?;
            match leaf.careful().filter(|_| job.must_redo.swap(false, Ordering::Relaxed)) {
                Some(leaf) => ScanJob { leaf, ..job }.run(true),
                None if rehearses => ScanJob { is_final: true, ..job }.run(true),
                None => Ok(()),
            }
        }
    };
    // SAFETY: as above.
    unsafe { outlet.in_any_order(route.machine.isa(), &mut write)? };
    Ok(!must_redo.load(Ordering::Relaxed))
}

#[derive(Clone, Copy)]
struct ScanJob<'j> {
    source: &'j Source<'j>,
    route: &'j TiledScan,
    leaf: AnyScan<'j>,
    segments: usize,
    outlet: &'j Outlet<'j>,
    /// Set by a tile whose results cannot be trusted. The run then ends early.
    must_redo: &'j AtomicBool,
    /// Whether every result is written in any case. A formula need not repeat what it gave in rehearsal.
    is_final: bool,
}

/// What a pass over the lanes is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Each segment's total.
    Totals,
    /// Finding whether the scan must be redone.
    Rehearsal,
    Results,
}

impl ScanJob<'_> {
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

        let total_bytes = [if segments > 1 { segments * batches.nest.len() * carry } else { 0 }];
        let shared = Scratch::take(Needs::of(&total_bytes).aligned_for(route.width), 1)?;
        let [totals] = shared.regions_of(0).take();
        let total = |segment: usize, lane: usize| {
            totals.after((segment * batches.nest.len() + lane) * carry)
        };

        let size = [batches.lanes, route.tile_len];
        let exit = &Exit::new(
            &route.placement,
            size,
            route.packing,
            self.outlet.value_bytes,
            route.machine,
        );
        let tile_bytes = |width| route.packing.bytes(size, width);
        let is_staged = route.mover.is_some() || self.source.must_be_fetched();
        let staged = if is_staged { tile_bytes(route.width) } else { 0 };
        let regions = [
            size[0] * carry,
            tile_bytes(leaf.result_bytes()),
            tile_bytes(leaf.loaded_bytes()),
            staged,
        ];
        let walk = AxisWalk {
            lane: route.lane,
            segments,
            streams: writes && route.machine.streams(self.outlet.bytes()),
            footprint: route.footprint.as_ref().filter(|_| !self.leaf_prefetches()),
            outputs: &[(exit, self.outlet)],
            ..AxisWalk::new(
                self.source,
                (batches, route.lane.0),
                bytes,
                Needs::of(&regions).aligned_for(route.width),
            )
        };
        // Alone, a thread learns each segment's total as it goes. Several need a pass for that.
        let in_turn = segments == 1 || walk.threads.count() == 1;
        // SAFETY: the regions are each worker's, and a turn's lanes and totals its own. The totals of the
        // segment before are complete whenever they are read.
        let pass = |purpose: Purpose| unsafe {
            walk.run(&|worker| {
                let [carries, results, loaded, room] = worker.regions.take();
                let (packing, across) = (route.packing, matches!(route.packing, Packing::Rows(_)));
                let down = Steps::even(route.axis.strides[0].wrapping_mul(route.width as isize));
                let starts = if across { down } else { batches.starts.steps() };
                let (width, mover, height, pitch) =
                    (route.width, route.mover.as_ref(), route.tile_len, packing.pitch());
                let mut walker = ScanWalker {
                    job: self,
                    purpose,
                    reader: LaneReader { isa, width, packing, mover, room, starts },
                    step: ScanStep {
                        isa,
                        across,
                        height,
                        carries,
                        fresh: true,
                        bases: None,
                        results,
                        pitch,
                        loaded,
                    },
                };
                leaf.prepare([carries, results]);
                while !self.must_redo.load(Ordering::Relaxed)
                    && let Some(Turn { batch, segment, next }) = worker.next_turn()
                {
                    let (lane, lanes) = (batch.lanes.start, batch.lanes.len());
                    let has_bases = purpose != Purpose::Totals && segment > 0;
                    walker.step.bases = has_bases.then(|| total(segment - 1, lane));
                    walker.scan(worker, &batch, next, share(route.axis.extent, segment, segments));
                    if segments > 1 && (in_turn || purpose == Purpose::Totals) {
                        carries
                            .start()
                            .copy_to_nonoverlapping(total(segment, lane).start(), lanes * carry);
                    }
                    if in_turn && segment > 0 {
                        leaf.join(total(segment - 1, lane), total(segment, lane), lanes);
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
struct ScanWalker<'w> {
    job: &'w ScanJob<'w>,
    purpose: Purpose,
    reader: LaneReader<'w>,

    step: ScanStep,
}

impl ScanWalker<'_> {
    /// Scans `indices` of a batch from nothing, and leaves each lane's total in the carries. It
    /// prefetches up to the batch at `next`.
    ///
    /// # Safety
    /// As for [`ScanJob::run`]. No other thread has these positions or the walker's regions.
    unsafe fn scan(
        &self,
        worker: &mut AxisWorker<'_, '_>,
        batch: &Batch,
        next: isize,
        indices: Range<usize>,
    ) {
        let ScanJob { source, route, leaf, must_redo, .. } = *self.job;
        let TiledScan { axis, start, tile_len, packing, .. } = *route;
        let (ScanStep { isa, results, .. }, lanes) = (self.step, batch.lanes.len());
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
                worker.write(0, batch, shift, results.start(), 1);
            }
            for index in indices.clone().step_by(tile_len) {
                let ([from, to], len, fresh) =
                    (offsets(index), tile_len.min(indices.end - index), index == indices.start);
                let here = batch.offset.wrapping_add(from);
                let later = match index + len < indices.end || (!self.step.across && !fresh) {
                    true => batch.offset.wrapping_add(offsets(index + tile_len * tiles_ahead)[0]),
                    false => next.wrapping_add(offsets(indices.start)[0]),
                };
                let mut tile = match worker.fetcher {
                    Some(fetcher) => {
                        self.reader.fetch(fetcher, [batch.lanes.clone(), index..index + len])
                    }
                    None => self.reader.read(source.at(here), lanes, len),
                };
                if leaf_prefetches {
                    let ahead = later.wrapping_sub(here).wrapping_mul(route.width as isize);
                    tile.prefetch = Prefetch::Ahead(ahead);
                }
                let count = packing.bytes([lanes, len], 1);
                // What lies between the rows of a ragged tile must not look wrong.
                if count > lanes * len && leaf.may_be_wrong() {
                    leaf.fill_identity(results, count);
                }
                leaf.scan(&tile, ScanStep { fresh, ..self.step });
                if self.purpose == Purpose::Totals {
                    continue;
                }
                if !leaf.finish(isa, results, count) && !self.job.is_final {
                    return must_redo.store(true, Ordering::Relaxed);
                }
                if let Some(prefetcher) = worker.stores.prefetchers.first_mut() {
                    prefetcher.aim(source.at(later));
                }
                if writes {
                    worker.write(0, batch, to, results.start(), len);
                }
            }
        }
    }
}
