//! Feeding a reduction's input to its accumulators, a strip of results and a segment at a time.

use std::{cell::Cell, ops::Range, ptr};

use stridewise_index::{Loop, LoopNest};

use super::{
    Task,
    accumulators::{Accumulators, Lanes, ROWS, WAITING_GROUPS, group_len, join, spaced},
    schedule::Direction,
    sealed::Reducer,
    sizes::{Feed, Sizes},
};
use crate::{
    Result,
    arch::Isa,
    engine::{Prefetcher, Stores},
    mover::{Steps, Table},
    operand::Address,
    strips::{Emit, Gather, Packing, Scratch, Strip, scratch},
};

/// Reduces every result and emits it.
///
/// # Safety
/// The task's schedule is for its input, which has values, and for the output behind `emit`.
pub(super) unsafe fn run<T: Copy + Sync, R: Reducer<T>>(
    task: &Task<'_, T>,
    reducer: &R,
    emit: &Emit<'_, R::Acc>,
    streams: bool,
) -> Result<()> {
    let (schedule, machine) = (task.schedule, task.machine);
    let reduced = if R::INDEXED { &schedule.forwards } else { &schedule.reduced };
    let (width, results) = (size_of::<T>().max(1), schedule.kept.len());
    let accumulator = size_of::<R::Acc>().max(1);
    let sizes = Sizes::new(reduced, &schedule.kept, schedule.direction, width, accumulator);
    let (strips, segments) = (&sizes.strips, sizes.segments);
    let (isa, input) = (Isa::new(machine.simd()), task.input.first());
    let partials = scratch::<R::Acc>(if segments > 1 { segments * results } else { 0 })?;
    let partial = Address::of(partials.pointer());
    let emit_strip = |stores: &mut Stores<'_>, lanes: Range<usize>, mut values: *const R::Acc| {
        let step = schedule.results.inner().strides[0];
        if let [_] | [] = schedule.results.loops() {
            return emit(
                stores,
                schedule.results.bases()[0] + lanes.start as isize * step,
                step,
                lanes.len(),
                values,
            );
        }
        schedule.results.offsets().within(lanes).for_each_run(|run| {
            emit(stores, run.offsets[0], step, run.len, values);
            values = values.wrapping_add(run.len);
        });
    };

    let threads = task
        .input
        .threads
        .at_most(machine.useful_threads((results * schedule.count).saturating_mul(width)));
    threads.divide_with(segments * strips.count, || Room::new(&sizes), &|room, items| {
        let mut tables = [const { Table::new() }; 3];
        let walker = Walker::new(&sizes, reducer, isa, room, &mut tables);
        Stores::scope(isa, streams && segments == 1, &mut |mut stores| {
            for item in items.clone() {
                let (segment, strip) = (item / strips.count, strips.get(item % strips.count));
                // SAFETY: the caller's duty. The item's partial results are its own.
                unsafe {
                    let source = input.at(strip.offsets[0]);
                    let values = walker.reduce(source, &strip, sizes.positions(segment));
                    if segments == 1 {
                        emit_strip(&mut stores, strip.lanes, values);
                    } else {
                        let slot = (segment * results + strip.lanes.start) as isize;
                        ptr::copy_nonoverlapping(values, partial.at(slot), strip.lanes.len());
                    }
                }
            }
        });
    })?;
    if segments > 1 {
        for segment in 1..segments {
            // SAFETY: every segment's partial results have been written.
            unsafe {
                join(reducer, isa, partial.at(0), partial.at((segment * results) as isize), results)
            };
        }
        Stores::scope(isa, false, &mut |mut stores| {
            emit_strip(&mut stores, 0..results, partial.at(0))
        });
    }
    Ok(())
}

/// One thread's scratch.
struct Room<T, R: Reducer<T>> {
    /// The lanes, and then the strip's results.
    accumulators: Scratch<R::Acc>,
    parts: Scratch<R::Part>,
    staged: Scratch<T>,
}

impl<T, R: Reducer<T>> Room<T, R> {
    fn new(sizes: &Sizes<'_>) -> Result<Self> {
        let (lanes, results) = (sizes.lanes, sizes.strips.width);
        let parts = lanes.max(results).min((WAITING_GROUPS + 1) * group_len(size_of::<T>()));
        Ok(Room {
            accumulators: scratch(lanes + results.max(lanes / 2))?,
            parts: scratch(parts)?,
            staged: scratch(sizes.staged())?,
        })
    }
}

/// One thread's means of reducing strips.
struct Walker<'w, T, R: Reducer<T>> {
    sizes: &'w Sizes<'w>,
    reducer: &'w R,
    isa: Isa,
    /// In bytes.
    lane_steps: Steps<'w>,
    gather: Option<Gather<'w>>,
    prefetcher: Cell<Prefetcher<'w>>,
    room: &'w Room<T, R>,
    lane_indices: Vec<u16>,
}

impl<'w, T: Copy, R: Reducer<T>> Walker<'w, T, R> {
    fn new(
        sizes: &'w Sizes<'w>,
        reducer: &'w R,
        isa: Isa,
        room: &'w Room<T, R>,
        [lanes, rows, fetched]: &'w mut [Table; 3],
    ) -> Self {
        let (width, loops) = (size_of::<T>(), sizes.reduced.loops());
        let lane_steps = sizes.strips.steps(0, width, lanes);
        let bytes = |each: &Loop<1>| each.strides[0] * width as isize;
        let along = Steps::even(bytes(&sizes.reduced.inner()));
        let gather = match (sizes.feed, sizes.direction) {
            (Feed::Staged(size), Direction::Across) => {
                let whole = loops.iter().rev().map(|each| (each.extent, bytes(each)));
                let along =
                    if size[1] == sizes.reduced.len() { Steps::of(whole, rows) } else { along };
                Some(Gather::new(lane_steps, along, size, Packing::Rows(size[0]), width, isa))
            }
            (Feed::Staged(size), Direction::Along { period }) => {
                let inner = loops.iter().rev().take(sizes.run.loops);
                let along = Steps::of(inner.map(|each| (each.extent, bytes(each))), rows);
                let runs = Steps::even(bytes(&sizes.run.outer));
                Some(Gather::new(runs, along, size, Packing::Lanes(size[1]), width * period, isa))
            }
            _ => None,
        };
        let group = group_len(width);
        let index = |lane: usize| match sizes.direction {
            Direction::Along { period: period @ 2.. } => lane / period,
            _ if sizes.feed == Feed::Grouped => lane % group,
            _ => lane / group * group * ROWS + lane % group,
        };
        let indexed = if R::INDEXED { sizes.lanes } else { 0 };
        let lane_indices = (0..indexed).map(|lane| index(lane) as u16).collect();
        let prefetcher = Cell::new(match sizes.feed {
            Feed::Staged(_) if sizes.ahead != 0 => sizes.prefetcher(width, fetched),
            _ => Prefetcher::IDLE,
        });
        Walker { sizes, reducer, isa, lane_steps, gather, prefetcher, room, lane_indices }
    }

    fn accumulators(&self) -> Accumulators<'_, T, R> {
        Accumulators {
            reducer: self.reducer,
            isa: self.isa,
            first: self.room.accumulators.pointer(),
            live: 0,
            parts: self.room.parts.pointer(),
            lane_indices: Some(&self.lane_indices[..]).filter(|indices| !indices.is_empty()),
            ahead: if self.gather.is_some() { 0 } else { self.sizes.ahead },
        }
    }

    /// Returns where it leaves each of the strip's accumulators over the reduced `positions`.
    ///
    /// # Safety
    /// `source` is where the strip's first lane starts, in a readable input. `positions` are a
    /// segment's.
    unsafe fn reduce(
        &self,
        source: *const T,
        strip: &Strip<1>,
        positions: Range<usize>,
    ) -> *const R::Acc {
        let (mut accumulators, results) = (self.accumulators(), strip.lanes.len());
        // SAFETY: the caller's duty; the room was made for these sizes.
        unsafe {
            let period = match self.sizes.direction {
                Direction::Along { period } => period,
                Direction::Across => {
                    self.across(source, results, positions, &mut accumulators);
                    return accumulators.first;
                }
                Direction::Woven(weave) => {
                    let row = Accumulators::<T, R>::dense(results * weave.count);
                    let (rows, mut index) = (positions.len() / weave.count, positions.start);
                    accumulators.absorb(rows, row, 0, 1, || {
                        let offset = offset_at(self.sizes.reduced, index);
                        index += weave.count;
                        source.wrapping_offset(offset)
                    });
                    return accumulators.fold_weave(weave);
                }
            };
            if self.sizes.feed == Feed::Grouped {
                // A segment is whole runs, or else more than a group of the only one.
                let reduced = self.sizes.reduced;
                let len = reduced.inner().extent.min(positions.len());
                let pitch = self.lane_steps.step / size_of::<T>().max(1) as isize;
                for index in positions.step_by(len) {
                    let run = source.wrapping_offset(offset_at(reduced, index));
                    accumulators.absorb_runs(
                        run,
                        len,
                        Lanes { groups: results, pitch, ragged: 0 },
                        index,
                    );
                }
                return accumulators.fold_groups();
            }
            let values = accumulators.first.add(self.sizes.lanes);
            for lane in (0..results).step_by(period) {
                let source = source.wrapping_byte_offset(self.lane_steps.at(lane));
                self.along(source, period, positions.clone(), &mut accumulators);
                accumulators.fold(period);
                accumulators.live = 0;
                ptr::copy_nonoverlapping(accumulators.first, values.add(lane), period);
            }
            values
        }
    }

    /// Brings a tile into scratch, and prefetches a later one.
    ///
    /// # Safety
    /// As for [`Gather::run`].
    unsafe fn stage(&self, gather: &Gather<'_>, source: *const T, lanes: usize, len: usize) {
        // SAFETY: the caller's duty.
        unsafe { gather.run(source, self.room.staged.pointer(), lanes, len) };
        if self.sizes.ahead != 0 {
            let mut prefetcher = self.prefetcher.get();
            prefetcher.aim(source.wrapping_byte_offset(self.sizes.ahead).cast());
            prefetcher.advance(lanes * len);
            self.prefetcher.set(prefetcher);
        }
    }

    /// # Safety
    /// As for [`reduce`](Self::reduce).
    unsafe fn across(
        &self,
        source: *const T,
        lanes: usize,
        positions: Range<usize>,
        accumulators: &mut Accumulators<'_, T, R>,
    ) {
        let reduced = self.sizes.reduced;
        let first = source.wrapping_offset(reduced.bases()[0]);
        let row = Accumulators::<T, R>::dense(lanes);
        // SAFETY: the caller's duty; each arm reads the strip's elements at `positions`.
        unsafe {
            match (self.sizes.feed, &self.gather) {
                (Feed::Packed, _) if reduced.len() == 2 => {
                    accumulators.absorb_packed::<2>(first, lanes)
                }
                (Feed::Packed, _) if reduced.len() == 3 => {
                    accumulators.absorb_packed::<3>(first, lanes)
                }
                (Feed::Packed, _) => accumulators.absorb_packed::<4>(first, lanes),
                (Feed::Staged([pitch, rows]), Some(gather)) => {
                    let mut index = positions.start;
                    while index < positions.end {
                        let in_run = reduced.inner().extent - index % reduced.inner().extent;
                        let count = if rows == reduced.len() {
                            rows
                        } else {
                            rows.min(in_run).min(positions.end - index)
                        };
                        self.stage(
                            gather,
                            source.wrapping_offset(offset_at(reduced, index)),
                            lanes,
                            count,
                        );
                        accumulators.absorb(
                            count,
                            row,
                            index,
                            1,
                            spaced(self.room.staged.pointer(), pitch as isize),
                        );
                        index += count;
                    }
                }
                _ if reduced.loops().len() <= 1 => {
                    let step = reduced.inner().strides[0];
                    let rows = spaced(first.wrapping_offset(positions.start as isize * step), step);
                    accumulators.absorb(positions.len(), row, positions.start, 1, rows);
                }
                _ => {
                    let mut rows = reduced.offsets().within(positions.clone());
                    let next = || {
                        source.wrapping_offset(
                            rows.next().expect("there is a row for each position")[0],
                        )
                    };
                    accumulators.absorb(positions.len(), row, positions.start, 1, next);
                }
            }
        }
    }

    /// # Safety
    /// As for [`reduce`](Self::reduce), for `period` neighbouring results.
    unsafe fn along(
        &self,
        source: *const T,
        period: usize,
        positions: Range<usize>,
        accumulators: &mut Accumulators<'_, T, R>,
    ) {
        let (reduced, extent) = (self.sizes.reduced, self.sizes.run.len);
        let mut index = positions.start;
        while index < positions.end {
            let mut run = source.wrapping_offset(offset_at(reduced, index));
            let skipped = if index < extent { index } else { index % extent };
            let mut count = (extent - skipped).min(positions.end - index);
            // SAFETY: the caller's duty; `count` positions from `index` are contiguous at `run`.
            unsafe {
                if let (Feed::Staged([most_runs, most]), Some(gather)) =
                    (self.sizes.feed, &self.gather)
                {
                    let mut runs = 1;
                    if most_runs > 1 && count == extent {
                        let outer = self.sizes.run.outer.extent;
                        runs = most_runs
                            .min(outer - index / extent % outer)
                            .min((positions.end - index) / extent);
                    }
                    self.stage(gather, run, runs, count.min(most));
                    (run, count) = (self.room.staged.pointer(), runs * count.min(most));
                }
                let lanes = self.sizes.lanes;
                if period == 1 {
                    accumulators.absorb_stretches(
                        run,
                        count,
                        lanes / group_len(size_of::<T>()),
                        index,
                    );
                } else {
                    accumulators.absorb_run(run, count * period, lanes, index, period);
                }
            }
            index += count;
        }
    }
}

fn offset_at(nest: &LoopNest<1>, position: usize) -> isize {
    nest.offsets_at(position).expect("the position is the nest's")[0]
}
