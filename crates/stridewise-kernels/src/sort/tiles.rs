//! Bringing tiles of lanes into scratch, and sending the results out.

use std::{mem::MaybeUninit, ops::Range, slice};

use bytemuck::{Pod, allocation::try_zeroed_vec};
use stridewise_access::AccessError;
use stridewise_index::LoopNest;
use stridewise_layout::Layout;

use super::{SortPlan, strategy::Strategy, words::panel_len};
use crate::{
    Machine, Result, Threads,
    arch::{Isa, advise_huge_pages},
    engine::Stores,
    lanes::{lane_of, lane_pitch},
    mover::{Steps, Table},
    operand::Address,
    strips::{Emit, Gather, Packing, Scatter, Strip, Strips, ordered_nest},
    tuning::{BATCH_BYTES, LINE, OUTPUT_RUN_BYTES, SORT_TILE_BYTES, SORT_WORK},
};

/// The input is operand 0. Results go to one or both of the others.
pub(super) const OPERANDS: usize = 3;

/// A sort's lanes, cut into tiles and shared among threads.
pub(super) struct Walk<'w> {
    nest: LoopNest<OPERANDS>,
    pub lens: [usize; OPERANDS],
    pub steps: [isize; OPERANDS],
    pub strategy: Strategy,
    /// The bounds on a strip's lanes, and how many a full one has.
    bounds: [usize; 2],
    pub lanes: usize,
    /// The distance between a network's rows.
    pitch: usize,
    pub isa: Isa,
    machine: Machine,
    /// The threads that share the strips, and those that share one lane. Only one has several.
    across: Threads<'w>,
    pub within: Threads<'w>,
}

impl<'w> Walk<'w> {
    /// The outputs have the input's shape, but for the axis. Lanes are sorted as `word_bytes`.
    pub fn new(
        plan: &SortPlan,
        [first, second]: [&Layout; 2],
        strategy: Strategy,
        word_bytes: usize,
        threads: Threads<'w>,
    ) -> Self {
        let layouts = [&plan.input, first, second];
        let nest = ordered_nest(layouts, (0..plan.input.rank()).filter(|&it| it != plan.axis));
        let along = layouts.map(|layout| lane_of(layout, plan.axis));
        let (machine, width) = (plan.machine, plan.width.max(1));
        let lane_bytes = plan.len.saturating_mul(word_bytes).max(1);
        let work = if let Strategy::Filter(_) = strategy { 1 } else { SORT_WORK };
        let useful = |bytes: usize| machine.useful_threads(bytes.saturating_mul(work));
        let threads = threads.at_most(useful(plan.input.len().saturating_mul(width)));
        // A few long lanes cannot be dealt out evenly.
        let shares_lanes = strategy != Strategy::Network
            && (nest.len() == 1 || nest.len() < 4 * (threads.count() - 1))
            && useful(lane_bytes / 4) > 1;

        // Strided lanes come a few lines' worth at a time, and short ones by the batch.
        let strided = along.iter().any(|&(len, step)| step != 1 && len == plan.len);
        let line = LINE / word_bytes;
        let least = match strategy {
            Strategy::Network => line,
            _ if strided && !shares_lanes => (LINE / width).min(16 * SORT_TILE_BYTES / lane_bytes),
            _ => 1,
        };
        let wanted = if strided { OUTPUT_RUN_BYTES / width } else { 1 };
        let most = wanted.min(SORT_TILE_BYTES / lane_bytes).max(BATCH_BYTES / lane_bytes);
        let most = most.min(nest.len().div_ceil(threads.count()));
        let most = match strategy {
            Strategy::Network => (most - most % line).max(line),
            _ if shares_lanes => 1,
            _ => most.max(least),
        };
        let lanes = Strips::new(&nest, least, most).width;
        let (across, within) =
            if shares_lanes { (Threads::ONE, threads) } else { (threads, Threads::ONE) };
        Walk {
            lens: along.map(|lane| lane.0),
            steps: along.map(|lane| lane.1),
            pitch: lane_pitch(lanes.next_multiple_of(line.max(8)), word_bytes),
            isa: Isa::new(machine.simd()),
            bounds: [least, most],
            nest,
            strategy,
            lanes,
            machine,
            across,
            within,
        }
    }

    /// Room for a strip of lanes of `len`.
    pub fn tile<A>(&self, len: usize) -> Result<Tile<A>> {
        let (packing, rows, pitch) = match self.strategy {
            Strategy::Network => (Packing::Rows(self.pitch), len, self.pitch),
            _ => {
                let pitch = lane_pitch(len, size_of::<A>());
                (Packing::Lanes(pitch), self.lanes, pitch)
            }
        };
        Tile::new(packing, rows.saturating_mul(pitch))
    }

    /// Room for a network to work in.
    pub fn panel<W>(&self) -> Result<Tile<W>> {
        let used = self.strategy == Strategy::Network;
        Tile::new(Packing::Lanes(0), if used { panel_len(self.lens[0], size_of::<W>()) } else { 0 })
    }

    /// Calls `work` once for each strip. `written` is the size of the outputs, or 0 if they are
    /// the inputs, whose lines are in the cache anyway.
    pub fn run<R: Send>(
        &self,
        written: usize,
        room: impl Fn() -> Result<R>,
        work: &(dyn Fn(&mut R, &mut Ports<'_, '_>) + Sync),
    ) -> Result<()> {
        let strips = Strips::new(&self.nest, self.bounds[0], self.bounds[1]);
        let streams = self.machine.streams(written);
        self.across.divide_with(strips.count, room, &|room, numbers| {
            self.visit(&strips, numbers, streams, &mut |ports| work(room, ports));
        })
    }

    fn visit(
        &self,
        strips: &Strips<'_, OPERANDS>,
        numbers: Range<usize>,
        streams: bool,
        work: &mut dyn FnMut(&mut Ports<'_, '_>),
    ) {
        Stores::scope(self.isa, streams, &mut |stores| {
            let mut tables = [const { Table::new() }; OPERANDS + 1];
            let mut ports = Ports {
                walk: self,
                strips,
                strip: strips.get(numbers.start),
                tables: tables.iter_mut(),
                gathers: [const { None }; OPERANDS],
                scatters: [const { None }; OPERANDS],
                stores,
                streams,
            };
            for number in numbers.clone() {
                ports.strip = strips.get(number);
                work(&mut ports);
            }
        });
    }
}

/// Scratch for a strip, with room to repack it. It starts as zero bytes, because a network also
/// runs over the columns that hold no lane.
pub(super) struct Tile<A> {
    memory: Vec<MaybeUninit<A>>,
    /// The tile's part of the memory, which starts on a cache line.
    range: Range<usize>,
    pub packing: Packing,
}

impl<A> Tile<A> {
    pub fn new(packing: Packing, len: usize) -> Result<Self> {
        let slack = if len == 0 { 0 } else { LINE / size_of::<A>().max(1) };
        let total = len.saturating_add(slack + Scatter::room::<A>().min(len));
        let mut memory = try_zeroed_vec::<MaybeUninit<A>>(total)
            .map_err(|()| AccessError::AllocationFailed { len: total, width: size_of::<A>() })?;
        advise_huge_pages(&mut memory);
        let skip = memory.as_ptr().align_offset(LINE).min(slack);
        Ok(Tile { memory, range: skip..skip + len, packing })
    }

    pub fn pointer(&mut self) -> *mut A {
        self.memory.as_mut_ptr().wrapping_add(self.range.start).cast()
    }

    pub fn slice(&mut self) -> &mut [A]
    where
        A: Pod,
    {
        // SAFETY: the range is inside the memory, and all of it is initialised.
        unsafe { slice::from_raw_parts_mut(self.pointer(), self.range.len()) }
    }

    /// The distances from lane to lane, and along one.
    pub fn steps(&self) -> [usize; 2] {
        match self.packing {
            Packing::Lanes(pitch) => [pitch, 1],
            Packing::Rows(pitch) => [1, pitch],
        }
    }
}

/// One strip's way in and out. Each operand is always moved with the same type and packing.
pub(super) struct Ports<'t, 's> {
    walk: &'t Walk<'t>,
    strips: &'t Strips<'t, OPERANDS>,
    strip: Strip<OPERANDS>,
    tables: slice::IterMut<'t, Table>,
    gathers: [Option<Gather<'t>>; OPERANDS],
    scatters: [Option<Scatter<'t>>; OPERANDS],
    stores: Stores<'s>,
    streams: bool,
}

impl<'t> Ports<'t, '_> {
    pub fn lanes(&self) -> usize {
        self.strip.lanes.len()
    }

    /// Where a lane of the strip starts in an operand.
    pub fn offset(&self, operand: usize, lane: usize) -> isize {
        match lane {
            0 => self.strip.offsets[operand],
            _ => self.walk.nest.offsets_at(self.strip.lanes.start + lane).expect("it exists")
                [operand],
        }
    }

    /// Copies an operand's lanes to `target`.
    ///
    /// # Safety
    /// `first` is the first element of that operand, which is readable and has no uninitialised
    /// byte. `target` has room for a full strip in that packing.
    pub unsafe fn gather<A>(
        &mut self,
        operand: usize,
        first: Address,
        target: *mut A,
        packing: Packing,
    ) {
        let (walk, width, lanes) = (self.walk, size_of::<A>(), self.lanes());
        let (len, step, offset) =
            (walk.lens[operand], walk.steps[operand], self.offset(operand, 0));
        let gather = self.gathers[operand].get_or_insert_with(|| {
            let table = self.tables.next().expect("each port has a table");
            let (across, along) =
                (self.strips.steps(operand, width, table), Steps::even(step * width as isize));
            Gather::new(across, along, [walk.lanes, len], packing, width, walk.isa)
        });
        let target = Address::of(target);
        // SAFETY: the caller's duty. Threads share only a single lane, a stretch each.
        walk.within.divide(len, &|range| unsafe {
            let start = range.start as isize;
            gather.run(first.at::<A>(offset + start * step), target.at(start), lanes, range.len());
        });
    }

    /// Emits an operand's lanes from a tile, leaving out the first `skip` elements of each.
    ///
    /// # Safety
    /// The tile holds them, with no uninitialised byte. `emit` is that operand's, and is called
    /// only here, once for each strip.
    pub unsafe fn scatter<A>(
        &mut self,
        operand: usize,
        emit: &Emit<'_, A>,
        tile: &mut Tile<A>,
        skip: usize,
    ) {
        let (walk, lanes) = (self.walk, self.lanes());
        let (len, step, offset) =
            (walk.lens[operand], walk.steps[operand], self.offset(operand, 0));
        let (along, tile_len, packing, start) =
            (tile.steps()[1], tile.range.len(), tile.packing, tile.pointer());
        let (first, spare) = (start.wrapping_add(skip * along), start.wrapping_add(tile_len));
        if walk.within.count() > 1 {
            let (first, streams) = (Address::of(first), self.streams);
            return walk.within.divide(len, &|range| {
                let start = range.start as isize;
                Stores::scope(walk.isa, streams, &mut |mut stores| {
                    emit(&mut stores, offset + start * step, step, range.len(), first.at(start));
                });
            });
        }
        let scatter = self.scatters[operand].get_or_insert_with(|| {
            let across = self.strips.steps(operand, 1, self.tables.next().expect("it has a table"));
            Scatter::new::<A>(across, step, [walk.lanes, len], packing, walk.isa)
        });
        // SAFETY: the caller's duty. No block to repack is larger than the tile or the room.
        unsafe { scatter.run(&mut self.stores, emit, offset, first, [lanes, len], spare) }
    }
}

/// Calls `work` on pieces of `items` that cover it, with each one's start.
pub(super) fn in_pieces<A: Send>(
    threads: Threads<'_>,
    items: &mut [A],
    work: &(dyn Fn(usize, &mut [A]) + Sync),
) {
    let first = Address::of(items.as_mut_ptr());
    threads.divide(items.len(), &|range| {
        // SAFETY: the ranges are disjoint and inside the slice, which is borrowed throughout.
        let piece =
            unsafe { slice::from_raw_parts_mut(first.at(range.start as isize), range.len()) };
        work(range.start, piece);
    });
}
