//! Walking a scan: a strip of lanes, a segment of the axis and a tile at a time.

use std::{fmt, mem::MaybeUninit, ops::Range, ptr, slice};

use stridewise_index::{
    Loop, LoopNest,
    plumbing::{share, stepped},
};
use stridewise_layout::{Layout, plumbing::Tuple};

use super::{ScanMode, sealed::Scanner};
use crate::{
    Machine, Result,
    arch::{self, Isa},
    engine::Stores,
    mover::{Steps, Table},
    operand::{Address, Operand},
    strips::{Emit, Gather, Packing, Scatter, Strip, Strips, is_nearer, ordered_nest, scratch},
    tuning::{BATCH_BYTES, LINE, PREFETCH_DISTANCE, SCAN_TILE_LEN, STRIP_BYTES},
};

/// Tiles along a lane are a multiple of this long, so that their size cannot move the blocks in
/// which floats are added.
const BLOCK: usize = 8;

/// Operand 0 is the input and operand 1 the output.
#[derive(Clone, Debug)]
pub(super) struct Schedule {
    lanes: LoopNest<2>,
    /// The elements that are scanned, from `start`. An exclusive scan leaves out the last, and
    /// writes each result one place on.
    axis: Loop<2>,
    start: [isize; 2],
    exclusive: bool,
    /// Whether each lane is scanned on its own, or many at once with one in each vector lane.
    along: bool,
    /// Pieces of the axis that are scanned apart and then offset, so that threads have something
    /// to share when there are few lanes.
    segments: usize,
    machine: Machine,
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
        let along = own.len() == 1
            || (extent >= 32
                && (neighbours.extent < 16 || is_nearer(strides[0], neighbours.strides[0])));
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
        } else if agree(neighbours) && neighbours.extent * width >= 4 * LINE {
            (Strips::new(&self.lanes, 1, STRIP_BYTES / accumulator), 1, true)
        } else {
            let strips = Strips::new(&self.lanes, LINE / width, room / len.min(32));
            let tile = len.min(room / strips.width.max(1)).max(1);
            (strips, tile, false)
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
                    &mut |mut stores| {
                        for item in items.clone() {
                            let (segment, strip) =
                                (item / strips.count, strips.get(item % strips.count));
                            let base = (writes && segment > 0)
                                .then(|| total(segment - 1, strip.lanes.start).cast_const());
                            let indices = share(self.axis.extent, segment, segments);
                            // SAFETY: the caller's duty. The item's totals are its own, and those of
                            // the segment before are complete whenever it writes.
                            unsafe {
                                walker.scan(
                                    first,
                                    &strip,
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

/// One thread's means of scanning strips.
struct Walker<'w, T, S: Scanner<T>> {
    schedule: &'w Schedule,
    scanner: &'w S,
    isa: Isa,
    /// The lanes and the length of a full tile.
    size: [usize; 2],
    /// The input's in bytes, and the output's in elements.
    lane_steps: [Steps<'w>; 2],
    gather: Option<Gather<'w>>,
    scatter: Scatter<'w>,
    staged: *mut T,
    /// One for each lane, then the tile of results, then the scatter's room.
    carries: *mut S::Acc,
}

type Destination<'d, 's, A> = (&'d mut Stores<'s>, &'d Emit<'d, A>);

impl<'w, T: Copy, S: Scanner<T>> Walker<'w, T, S> {
    fn new(
        schedule: &'w Schedule,
        strips: &Strips<'_, 2>,
        [tile_len, direct]: [usize; 2],
        scanner: &'w S,
        (carries, staged): (*mut S::Acc, *mut T),
        [from, to]: &'w mut [Table; 2],
    ) -> Self {
        let (isa, width, size) =
            (Isa::new(schedule.machine.simd()), size_of::<T>(), [strips.width, tile_len]);
        let lane_steps = [strips.steps(0, width, from), strips.steps(1, 1, to)];
        let packing =
            if schedule.along { Packing::Lanes(tile_len) } else { Packing::Rows(strips.width) };
        let along = Steps::even(schedule.axis.strides[0] * width as isize);
        let gather =
            (direct == 0).then(|| Gather::new(lane_steps[0], along, size, packing, width, isa));
        let scatter =
            Scatter::new::<S::Acc>(lane_steps[1], schedule.axis.strides[1], size, packing, isa);
        Walker { schedule, scanner, isa, size, lane_steps, gather, scatter, staged, carries }
    }

    /// Scans `indices` of a strip from nothing, and leaves each lane's total in the carries. With a
    /// destination it emits the results, each after its lane's `base`.
    ///
    /// # Safety
    /// `first` is the input's first element, and `base` has a value for each lane. The duties of
    /// `emit` hold for the strip.
    unsafe fn scan(
        &self,
        first: Address,
        strip: &Strip<2>,
        indices: Range<usize>,
        base: Option<*const S::Acc>,
        mut destination: Option<Destination<'_, '_, S::Acc>>,
    ) {
        let Schedule { axis, start, along, exclusive, .. } = *self.schedule;
        let ([width, tile_len], lanes) = (self.size, strip.lanes.len());
        let offsets = |index: usize| stepped(stepped(strip.offsets, start, 1), axis.strides, index);
        // SAFETY: the caller's duty. Every index is within the tile, for which the scratch has room.
        unsafe {
            let (tile, spare) =
                (self.carries.add(width), self.carries.add(width + width * tile_len));
            if let Some((stores, emit)) =
                destination.as_mut().filter(|_| exclusive && indices.start == 0)
            {
                (0..lanes).for_each(|lane| {
                    tile.add(if along { lane * tile_len } else { lane })
                        .write(self.scanner.identity())
                });
                self.scatter.run(
                    stores,
                    emit,
                    offsets(0)[1] - axis.strides[1],
                    tile,
                    [lanes, 1],
                    spare,
                );
            }
            for index in indices.clone().step_by(tile_len) {
                let ([from, to], len, fresh) =
                    (offsets(index), tile_len.min(indices.end - index), index == indices.start);
                let source = first.at::<T>(from).cast_const();
                if let Some(gather) = &self.gather {
                    gather.run(source, self.staged, lanes, len);
                }
                let results = if along {
                    self.along(source, [lanes, len], fresh, base)
                } else {
                    self.across(source, [lanes, len], fresh, base)
                };
                if let Some((stores, emit)) = &mut destination {
                    self.scatter.run(stores, emit, to, results, [lanes, len], spare);
                }
            }
        }
    }

    /// Scans a tile lane by lane, and returns its results.
    ///
    /// # Safety
    /// The tile is at `source`, and staged if there is a gather. Unless `fresh`, there are carries.
    unsafe fn along(
        &self,
        source: *const T,
        [lanes, len]: [usize; 2],
        fresh: bool,
        base: Option<*const S::Acc>,
    ) -> *const S::Acc {
        let (scanner, [width, pitch]) = (self.scanner, self.size);
        // SAFETY: the caller's duty; `run` writes every result.
        unsafe {
            let tile = self.carries.add(width);
            for lane in 0..lanes {
                let values = if self.gather.is_some() {
                    self.staged.add(lane * pitch)
                } else {
                    source.byte_offset(self.lane_steps[0].at(lane))
                };
                if self.gather.is_none() {
                    (0..len * size_of::<T>()).step_by(LINE).for_each(|at| {
                        arch::prefetch(values.cast::<u8>().wrapping_add(at + PREFETCH_DISTANCE))
                    });
                }
                let results = slice::from_raw_parts_mut(
                    tile.add(lane * pitch).cast::<MaybeUninit<S::Acc>>(),
                    len,
                );
                let carry = self.carries.add(lane);
                carry.write(scanner.run(
                    self.isa,
                    (!fresh).then(|| *carry),
                    slice::from_raw_parts(values, len),
                    results,
                ));
                if let Some(base) = base.map(|base| *base.add(lane)) {
                    self.isa.visit(results.assume_init_mut(), move |_, result| {
                        *result = scanner.combine(base, *result)
                    });
                }
            }
            tile
        }
    }

    /// Scans a tile row by row, and returns its results.
    ///
    /// # Safety
    /// As for [`along`](Self::along).
    unsafe fn across(
        &self,
        source: *const T,
        [lanes, len]: [usize; 2],
        fresh: bool,
        base: Option<*const S::Acc>,
    ) -> *const S::Acc {
        let (scanner, pitch) = (self.scanner, self.size[0]);
        // SAFETY: the caller's duty. Each row of results is made from the one before, which is
        // initialised and is another row.
        unsafe {
            let row = |at: *mut S::Acc| {
                slice::from_raw_parts_mut(at.cast::<MaybeUninit<S::Acc>>(), lanes)
            };
            let tile = self.carries.add(pitch);
            let start = |results, values: *const T| {
                self.isa.visit(row(results), move |lane, result| {
                    _ = result.write(scanner.load(*values.add(lane)))
                })
            };
            if self.gather.is_some() {
                for index in 0..len {
                    let (values, results) =
                        (self.staged.add(index * pitch).cast_const(), tile.add(index * pitch));
                    // The carries lie just before the tile, as its row -1.
                    let before = results.sub(pitch).cast_const();
                    if fresh && index == 0 {
                        start(results, values);
                    } else {
                        self.isa.visit(row(results), move |lane, result| {
                            _ = result.write(
                                scanner.combine(*before.add(lane), scanner.load(*values.add(lane))),
                            )
                        });
                    }
                }
                ptr::copy_nonoverlapping(tile.add((len - 1) * pitch), self.carries, lanes);
            } else {
                if fresh {
                    start(self.carries, source);
                } else {
                    self.isa.visit(row(self.carries).assume_init_mut(), move |lane, carry| {
                        *carry = scanner.combine(*carry, scanner.load(*source.add(lane)))
                    });
                }
                if base.is_none() {
                    return self.carries;
                }
                ptr::copy_nonoverlapping(self.carries, tile, lanes);
            }
            for (index, base) in (0..len).zip(base.iter().copied().cycle()) {
                self.isa
                    .visit(row(tile.add(index * pitch)).assume_init_mut(), move |lane, result| {
                        *result = scanner.combine(*base.add(lane), *result)
                    });
            }
            tile
        }
    }
}
