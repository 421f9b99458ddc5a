//! The driver of every kernel along an axis.
//!
//! It deals batches of lanes, or segments of them, to threads, gives each thread its scratch, and moves
//! lanes in and results out. A family says only what happens in a turn. Sorts, norms and slice kernels
//! [gather](AxisWorker::gather) whole lanes. Scans and reductions read a tile at a time.

use std::mem;
use std::ops::Range;

use stridewise_layout::Axes;

use super::address::Address;
use super::fetcher::LaneFetcher;
use super::outlet::Outlet;
use super::scratch::{Needs, Region, Regions};
use super::source::Source;
use super::stores::Stores;
use super::threads::Threads;
use super::tiles::LaneWriter;
use super::workers::{MOST_REGIONS, Work, Worker};
use crate::engine::plan::batches::{Batch, Batches, LaneOrder};
use crate::engine::plan::footprint::Footprint;
use crate::engine::plan::placement::{Exit, Gather};
use crate::error::Result;

/// An outlet, and how tiles of results reach it.
pub(crate) type AxisOutput<'o> = (&'o Exit<'o>, &'o Outlet<'o>);

/// One pass over the lanes of a source.
#[derive(Clone, Copy)]
pub(crate) struct AxisWalk<'w> {
    pub source: &'w Source<'w>,
    pub batches: &'w Batches,
    /// The axes of a lane, and the order of its values.
    pub lane: (Axes, LaneOrder),
    /// The pieces that each lane is cut into. Every batch has a turn for one before any for the next.
    pub segments: usize,
    /// The threads that share the turns, and those that share one lane. Only one has several.
    pub threads: Threads<'w>,
    pub within: Threads<'w>,
    pub needs: Needs<'w>,
    pub streams: bool,
    /// What the stores prefetch while they write, once it is aimed.
    pub footprint: Option<&'w Footprint>,
    /// At most two. One that must be written in order gets its results at the end.
    pub outputs: &'w [AxisOutput<'w>],
}

/// One segment of one batch.
pub(crate) struct Turn {
    pub batch: Batch,
    pub segment: usize,
    /// The offset of the batch that most likely comes next, to prefetch it.
    pub next: isize,
}

impl<'w> AxisWalk<'w> {
    /// With whole lanes and no outputs, on as many threads as `traffic` bytes pay for.
    #[inline]
    pub fn new(
        source: &'w Source<'w>,
        (batches, axes): (&'w Batches, Axes),
        traffic: usize,
        needs: Needs<'w>,
    ) -> Self {
        AxisWalk {
            source,
            batches,
            lane: (axes, LaneOrder::Forwards),
            segments: 1,
            threads: source.threads.at_most(source.machine().useful_threads(traffic)),
            within: Threads::ONE,
            needs,
            streams: false,
            footprint: None,
            outputs: &[],
        }
    }

    /// Calls `body` with workers that between them have each turn once.
    ///
    /// # Safety
    /// The batches are of the source's lanes, and each exit is for them and for its outlet. If an outlet
    /// is ordered, `body` writes every position of it.
    pub unsafe fn run(&self, body: &(dyn Fn(&mut AxisWorker<'_, '_>) + Sync)) -> Result<()> {
        let isa = self.source.machine().isa();
        if let Some(at) = self.outputs.iter().position(|(_, outlet)| outlet.is_ordered) {
            let mut again = |waiting: &Outlet<'_>| {
                let mut outputs = [self.outputs[0], self.outputs[self.outputs.len() - 1]];
                outputs[at].1 = waiting;
                // SAFETY: that outlet stands in for the other.
                unsafe {
                    AxisWalk { outputs: &outputs[..self.outputs.len()], streams: false, ..*self }
                        .run(body)
                }
            };
            // SAFETY: the caller's duty.
            return unsafe { self.outputs[at].1.in_any_order(isa, &mut again) };
        }
        let (mut regions, count) = ([0; MOST_REGIONS], self.needs.regions.len());
        regions[0] = self.outputs.iter().map(|(exit, _)| exit.spare_bytes()).max().unwrap_or(0);
        regions[1..=count].copy_from_slice(self.needs.regions);
        let work = Work {
            items: self.segments * self.batches.count,
            threads: self.threads,
            isa,
            streams: self.streams,
            needs: Needs { regions: &regions[..=count], ..self.needs },
            footprints: &[self.footprint][..usize::from(self.footprint.is_some())],
        };
        let fetcher = &self
            .source
            .must_be_fetched()
            .then(|| LaneFetcher::over(self.source, self.lane.0, self.lane.1));
        work.run(&|Worker { stores, regions }, turns| {
            let ([spare], at) = (
                regions.take(),
                [turns.start / self.batches.count, turns.start % self.batches.count],
            );
            let coming = self.batches.get(at[1]);
            let fetcher = fetcher.as_ref();
            body(&mut AxisWorker {
                walk: self,
                fetcher,
                stores,
                regions,
                spare,
                turns,
                at,
                coming,
            });
        })
    }
}

/// One thread's share of an [`AxisWalk`].
pub(crate) struct AxisWorker<'a, 'w> {
    walk: &'a AxisWalk<'a>,
    /// The source's lanes, if they must be fetched.
    pub fetcher: Option<&'a LaneFetcher<'a>>,
    pub stores: &'a mut Stores<'w>,
    /// Those that the walk needs.
    pub regions: &'a mut Regions<'w>,
    spare: Region,
    turns: Range<usize>,
    /// The next turn's segment and the number of its batch, and that batch.
    at: [usize; 2],
    coming: Batch,
}

impl AxisWorker<'_, '_> {
    #[inline]
    pub fn next_turn(&mut self) -> Option<Turn> {
        self.turns.next()?;
        let (batches, [segment, number]) = (self.walk.batches, self.at);
        self.at = if number + 1 < batches.count { [segment, number + 1] } else { [segment + 1, 0] };
        let batch = mem::replace(&mut self.coming, batches.get(self.at[1]));
        Some(Turn { batch, segment, next: self.coming.offset })
    }

    /// Copies or computes a batch's whole lanes into `room`.
    ///
    /// # Safety
    /// The gather was planned for the walk, whose source has no uninitialised byte. The room is this
    /// thread's.
    pub unsafe fn gather(&self, gather: &Gather, batch: &Batch, room: Region) {
        let AxisWalk { source, within, .. } = *self.walk;
        let (&Gather { ref mover, packing, lane: (len, step), .. }, isa) =
            (gather, self.stores.isa);
        let lanes = batch.lanes.len();
        debug_assert!(
            len == 0
                || ((lanes - 1) * packing.steps()[0] + (len - 1) * packing.steps()[1] + 1)
                    * source.width
                    <= room.len
        );
        let fetcher = self.fetcher;
        // SAFETY: each stretch has its own places in every lane.
        let bring = |offset: isize, indices: Range<usize>| unsafe {
            let room = room.after(indices.start * packing.steps()[1] * source.width);
            match fetcher {
                Some(fetcher) => fetcher.fetch(isa, [batch.lanes.clone(), indices], packing, room),
                None => mover.run(
                    isa,
                    source.at(batch.offset + offset),
                    room.start(),
                    0..lanes,
                    indices.len(),
                ),
            }
        };
        match &gather.pieces {
            Some(pieces) => within.divide(pieces.count, &|numbers| {
                numbers
                    .map(|number| pieces.get(number))
                    .for_each(|piece| bring(piece.offset, piece.lanes))
            }),
            None => within.divide(len, &|indices| bring(indices.start as isize * step, indices)),
        }
    }

    /// Writes `len` results of each of a batch's lanes to an output, from `shift` elements after each
    /// lane's start.
    ///
    /// # Safety
    /// The duties of [`LaneWriter::write`].
    #[inline]
    pub unsafe fn write(
        &mut self,
        output: usize,
        batch: &Batch,
        shift: isize,
        tile: *const u8,
        len: usize,
    ) {
        let ((exit, outlet), within) = (self.walk.outputs[output], self.walk.within);
        if within.count() == 1 {
            let writer = LaneWriter { exit, outlet, spare: self.spare };
            // SAFETY: the caller's duties are the writer's.
            return unsafe { writer.write(self.stores, batch.lanes.clone(), shift, tile, len) };
        }
        debug_assert!(batch.lanes.len() == 1);
        let [first] = exit.placement.lanes.offsets_at(batch.lanes.start).expect("the lane exists");
        let (step, isa, tile) = (exit.placement.step, self.stores.isa, Address::of(tile));
        // SAFETY: there is one lane, and each thread has a stretch of it.
        within.divide(len, &|indices| unsafe {
            let (start, values) =
                (indices.start as isize, tile.bytes(indices.start as isize, exit.width));
            outlet.put(
                &mut Stores::plain(isa),
                first + shift + start * step,
                step,
                indices.len(),
                &[values.cast_const(); _],
            );
        });
    }
}
