//! Dividing a scan into strips of lanes, segments of the axis and tiles.

use std::{fmt, mem, ops::Range, ptr};

use stridewise_index::{
    Loop, LoopNest,
    plumbing::{share, stepped},
};
use stridewise_layout::{Layout, plumbing::Tuple};

use super::{ScanMode, sealed::Scanner, walk::Walker};
use crate::{
    Machine, Result,
    engine::Stores,
    mover::Table,
    operand::{Address, Operand},
    strips::{Emit, Scatter, Strips, is_nearer, ordered_nest, scratch},
    tuning::{BATCH_BYTES, LINE, SCAN_TILE_LEN, STRIP_BYTES},
};

/// Tiles along a lane are a multiple of this long, so that their size cannot move the blocks in
/// which floats are added.
const BLOCK: usize = 8;

/// Lanes under this length are scanned element by element: they overlap each other in the
/// processor, and would not pay for a call.
pub(super) const SHORT_LANE: usize = 128;

/// Operand 0 is the input and operand 1 the output.
#[derive(Clone, Debug)]
pub(super) struct Schedule {
    lanes: LoopNest<2>,
    /// The elements that are scanned, from `start`. An exclusive scan leaves out the last, and
    /// writes each result one place on.
    pub axis: Loop<2>,
    pub start: [isize; 2],
    pub exclusive: bool,
    /// Whether each lane is scanned on its own, or many at once with one in each vector lane.
    pub along: bool,
    /// Pieces of the axis that are scanned apart and then offset, so that threads have something
    /// to share when there are few lanes.
    segments: usize,
    pub machine: Machine,
}

impl Schedule {
    pub fn new(
        input: &Layout,
        axis: usize,
        mode: ScanMode,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Schedule {
        let others = || (0..input.rank()).filter(move |&other| other != axis);
        let extent = input.shape()[axis];
        let used = isize::from(extent > 1 && !input.is_empty());
        let mut strides = [input, output].map(|layout| layout.strides()[axis] * used);
        let mut start = [0; 2];
        if matches!(mode, ScanMode::ReverseInclusive | ScanMode::ReverseExclusive) {
            (start, strides) =
                (stepped(start, strides, extent.saturating_sub(1)), strides.map(|stride| -stride));
        }
        let exclusive =
            extent > 0 && matches!(mode, ScanMode::Exclusive | ScanMode::ReverseExclusive);
        start[1] += strides[1] * isize::from(exclusive);

        let own = ordered_nest([input], others());
        let neighbours = own.inner();
        // Short lanes have one order of arithmetic either way, so their output may have a say.
        let along = own.len() == 1
            || ((extent >= 32 || strides.map(isize::abs) == [1, 1])
                && is_nearer(strides[0], neighbours.strides[0]));
        let few_lanes = if along { own.len() < 16 } else { own.len() <= 1024 };
        let segments = (input.len().saturating_mul(width) >> 19)
            .min(extent / 256)
            .min((16 << 10) / own.len().max(1));
        let segments = if few_lanes { segments.clamp(1, 256) } else { 1 };
        let axis = Loop { extent: extent - usize::from(exclusive), strides };
        Schedule {
            lanes: ordered_nest([input, output], others()),
            axis,
            start,
            exclusive,
            along,
            segments,
            machine,
        }
    }

    /// The strips, the tile's length along the axis, and whether the input is read where it lies.
    fn tiles(&self, width: usize, accumulator: usize) -> (Strips<'_, 2>, usize, bool) {
        let (neighbours, len) = (self.lanes.inner(), self.axis.extent.max(1));
        let room = (BATCH_BYTES / accumulator.max(width)).max(1);
        let agree = |each: Loop<2>| each.strides == [1, 1];
        if self.along {
            let lanes = if agree(self.axis) { (room / len).max(1) } else { LINE / width.min(LINE) };
            let strips = Strips::new(&self.lanes, 1, lanes);
            let tile = if agree(self.axis) { SCAN_TILE_LEN } else { room / strips.width.max(1) };
            (strips, len.min((tile / BLOCK).max(1) * BLOCK), self.axis.strides[0] == 1)
        } else if agree(neighbours) && neighbours.extent * accumulator > STRIP_BYTES / 2 {
            (Strips::new(&self.lanes, 1, STRIP_BYTES / accumulator), 1, true)
        } else {
            // A few lanes that interleave in the output leave as one run.
            let interleave = neighbours.strides[1] == 1
                && self.axis.strides[1] == neighbours.extent as isize
                && neighbours.extent * len * width >= 4 * LINE;
            let direct = agree(neighbours) && (interleave || neighbours.extent * width >= 4 * LINE);
            let least = if interleave || direct { 1 } else { 4 * LINE / width };
            let strips =
                Strips::new(&self.lanes, least, if direct { room } else { room / len.min(16) });
            let tile = len.min(room / strips.width.max(1)).max(1);
            (strips, tile, direct)
        }
    }

    /// # Safety
    /// The schedule is for `input` and for the output behind `emit`.
    pub unsafe fn run<T: Copy + Sync, S: Scanner<T>>(
        &self,
        input: &Operand<'_, T>,
        scanner: &S,
        emit: &Emit<'_, S::Acc>,
        output_bytes: usize,
    ) -> Result<()> {
        if input.layout.is_empty() {
            return Ok(());
        }
        let (strips, tile_len, direct) =
            self.tiles(size_of::<T>().max(1), size_of::<S::Acc>().max(1));
        let (segments, lane_count, first) = (self.segments, self.lanes.len(), input.first());
        let bytes = input.layout.len().saturating_mul(size_of::<T>()).saturating_add(output_bytes);
        let threads = input.threads.at_most(self.machine.useful_threads(bytes));
        // Alone, a thread learns each segment's total as it goes. Several need a pass for that.
        let in_turn = segments == 1 || threads.count() == 1;
        let totals = scratch::<S::Acc>(if segments > 1 { segments * lane_count } else { 0 })?;
        let totals = Address::of(totals.pointer());
        let total = |segment: usize, lane: usize| {
            totals.at::<S::Acc>((segment * lane_count + lane) as isize)
        };
        let add_up = |segment: usize, lanes: Range<usize>| {
            for lane in lanes.filter(|_| segment > 0) {
                // SAFETY: both totals have been written, and no other thread is running.
                unsafe {
                    *total(segment, lane) =
                        scanner.combine(*total(segment - 1, lane), *total(segment, lane))
                };
            }
        };

        let tile = strips.width * tile_len;
        let room = || {
            Ok((
                scratch::<S::Acc>(strips.width + tile + Scatter::room::<S::Acc>())?,
                scratch::<T>(if direct { 0 } else { tile })?,
            ))
        };
        let pass = |writes: bool| {
            threads.divide_with(segments * strips.count, room, &|(accumulators, staged), items| {
                let mut tables = [const { Table::new() }; 2];
                let walker = Walker::new(
                    self,
                    &strips,
                    [tile_len, usize::from(direct)],
                    scanner,
                    (accumulators.pointer(), staged.pointer()),
                    &mut tables,
                );
                Stores::scope(
                    walker.isa,
                    writes && self.machine.streams(output_bytes),
                    &mut |stores| {
                        let (mut table, far) = (Table::new(), self.machine.prefetches(bytes));
                        let along = [(tile_len, self.axis.strides[0])].into_iter();
                        let mut prefetcher =
                            far.then(|| strips.prefetcher(along, size_of::<T>(), &mut table));
                        let mut stores = stores.with_prefetchers(prefetcher.as_mut_slice());
                        let mut next = strips.get(items.start % strips.count);
                        for item in items.clone() {
                            let segment = item / strips.count;
                            let strip =
                                mem::replace(&mut next, strips.get((item + 1) % strips.count));
                            let base = (writes && segment > 0)
                                .then(|| total(segment - 1, strip.lanes.start).cast_const());
                            let indices = share(self.axis.extent, segment, segments);
                            // SAFETY: the caller's duty. The item's totals are its own, and those of
                            // the segment before are complete whenever it writes.
                            unsafe {
                                walker.scan(
                                    first,
                                    [&strip, &next],
                                    indices,
                                    base,
                                    writes.then_some((&mut stores, emit)),
                                );
                                if segments > 1 && (in_turn || !writes) {
                                    ptr::copy_nonoverlapping(
                                        walker.carries,
                                        total(segment, strip.lanes.start),
                                        strip.lanes.len(),
                                    );
                                }
                            }
                            if segments > 1 && in_turn {
                                add_up(segment, strip.lanes);
                            }
                        }
                    },
                );
            })
        };
        if !in_turn {
            pass(false)?;
            (0..segments).for_each(|segment| add_up(segment, 0..lane_count));
        }
        pass(true)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let way = if self.along { "each of" } else { "across" };
        write!(
            f,
            "over {} in {} segments, {way} {}",
            self.axis,
            self.segments,
            Tuple(self.lanes.loops())
        )
    }
}
