//! Feeding a reduction's input to its accumulators, a strip of results and a segment at a time.

use std::{ops::Range, ptr};

use stridewise_index::{Loop, LoopNest, plumbing::share};

use super::{
    Task,
    accumulators::{Accumulators, ROWS, join, spaced},
    schedule::Direction,
    sealed::Reducer,
};
use crate::{
    Result,
    arch::Isa,
    engine::Stores,
    mover::{Steps, Table},
    operand::Address,
    strips::{Emit, Gather, Packing, Strip, Strips, scratch},
    tuning::{BATCH_BYTES, LINE, LONG_RUN_BYTES, STRIP_BYTES},
};

/// The rows that are staged together when the vectors lie across results.
const STAGED_ROWS: usize = 8 * ROWS;

/// The bytes that are staged together when the vectors lie along the reduced axis.
const STAGED_BYTES: usize = 8 << 10;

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
    let shape =
        Shape::new(reduced, &schedule.kept, schedule.direction, width, size_of::<R::Acc>().max(1));
    let (strips, segments) = (&shape.strips, schedule.segments(width, size_of::<R::Acc>()));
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
    let room = || Ok((scratch::<R::Acc>(strips.width + shape.lanes)?, scratch::<T>(shape.staged)?));
    threads.divide_with(segments * strips.count, room, &|(accumulators, staged), items| {
        let mut tables = [const { Table::new() }; 2];
        let walker = Walker::new(&shape, reducer, isa, staged.pointer(), &mut tables);
        Stores::scope(isa, streams && segments == 1, &mut |mut stores| {
            for item in items.clone() {
                let (segment, strip) = (item / strips.count, strips.get(item % strips.count));
                let values = accumulators.pointer();
                // SAFETY: the caller's duty. The scratch is this thread's, and the item's partial
                // results are its own.
                unsafe {
                    walker.reduce(
                        input.at(strip.offsets[0]),
                        &strip,
                        share(schedule.count, segment, segments),
                        values,
                    );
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
                join(reducer, partial.at(0), partial.at((segment * results) as isize), results)
            };
        }
        Stores::scope(isa, false, &mut |mut stores| {
            emit_strip(&mut stores, 0..results, partial.at(0))
        });
    }
    Ok(())
}

/// How the input reaches the accumulators.
#[derive(Clone, Copy, PartialEq)]
enum Feed {
    /// Its rows or runs are contiguous where they lie.
    Direct,
    /// Each result's two to four values are neighbours, and the results follow each other.
    Packed,
    /// Through scratch, this many rows or runs of this many elements at a time.
    Staged([usize; 2]),
}

/// The sizes of a walk. They depend on no type but through its size.
struct Shape<'s> {
    reduced: &'s LoopNest<1>,
    strips: Strips<'s, 1>,
    direction: Direction,
    feed: Feed,
    /// The accumulators that lie along a run, and the scratch for staging, in elements.
    lanes: usize,
    staged: usize,
}

impl<'s> Shape<'s> {
    fn new(
        reduced: &'s LoopNest<1>,
        kept: &'s LoopNest<1>,
        direction: Direction,
        width: usize,
        accumulator: usize,
    ) -> Self {
        let (run, neighbours) = (reduced.inner(), kept.inner());
        let most = (STRIP_BYTES / accumulator).max(1);
        if let Direction::Along { period } = direction {
            let is_long =
                run.extent * period * width >= LONG_RUN_BYTES || reduced.loops().len() == 1;
            let (feed, len) = if run.strides == [period as isize] && is_long {
                (Feed::Direct, run.extent)
            } else {
                let most = (STAGED_BYTES / (period * width)).max(1);
                let runs = reduced.loops().iter().rev().nth(1).map_or(1, |outer| outer.extent);
                let size = [runs.min(most / run.extent).max(1), run.extent.min(most)];
                (Feed::Staged(size), size[0] * size[1])
            };
            // Enough lanes for a few vectors, and few enough that a pass has all its rows.
            let (least, most_lanes) = (LINE / width, 8 * LINE / width);
            let lanes = (1 << (len * period / ROWS).max(1).ilog2()).min(most_lanes).max(least);
            let groups = if period == 1 {
                lanes
            } else {
                (lanes / period).max(1).next_multiple_of((least >> period.trailing_zeros()).max(1))
            };
            let strips = Strips::new(kept, 1, if period == 1 { most.min(256) } else { period });
            let staged = if feed == Feed::Direct { 0 } else { len * period };
            return Shape {
                reduced,
                strips,
                direction,
                feed,
                lanes: groups.clamp(1, len) * period,
                staged,
            };
        }
        let count = reduced.len();
        let packed = (2..=4).contains(&count)
            && run == Loop { extent: count, strides: [1] }
            && neighbours.strides == [count as isize];
        let is_long = neighbours.extent * width >= LINE || kept.loops().len() <= 1;
        let (feed, strips) = if is_long && (packed || neighbours.strides == [1]) {
            (if packed { Feed::Packed } else { Feed::Direct }, Strips::new(kept, 1, most))
        } else {
            let rows = if count <= STAGED_ROWS { count } else { run.extent.min(STAGED_ROWS) };
            let strips =
                Strips::new(kept, LINE / width, most.min(BATCH_BYTES / (rows * width) / 16 * 16));
            (Feed::Staged([strips.width, rows]), strips)
        };
        let staged = if let Feed::Staged([lanes, rows]) = feed { lanes * rows } else { 0 };
        Shape { reduced, strips, direction, feed, lanes: 0, staged }
    }
}

/// One thread's means of reducing strips.
struct Walker<'w, T, R> {
    shape: &'w Shape<'w>,
    reducer: &'w R,
    isa: Isa,
    /// In bytes.
    lane_steps: Steps<'w>,
    gather: Option<Gather<'w>>,
    staged: *mut T,
    lane_indices: Vec<u16>,
}

impl<'w, T: Copy, R: Reducer<T>> Walker<'w, T, R> {
    fn new(
        shape: &'w Shape<'w>,
        reducer: &'w R,
        isa: Isa,
        staged: *mut T,
        [lanes, rows]: &'w mut [Table; 2],
    ) -> Self {
        let (width, loops) = (size_of::<T>(), shape.reduced.loops());
        let lane_steps = shape.strips.steps(0, width, lanes);
        let bytes = |each: &Loop<1>| each.strides[0] * width as isize;
        let along = Steps::even(bytes(&shape.reduced.inner()));
        let gather = match (shape.feed, shape.direction) {
            (Feed::Staged(size), Direction::Across) => {
                let whole = loops.iter().rev().map(|each| (each.extent, bytes(each)));
                let along =
                    if size[1] == shape.reduced.len() { Steps::of(whole, rows) } else { along };
                Some(Gather::new(lane_steps, along, size, Packing::Rows(size[0]), width, isa))
            }
            (Feed::Staged(size), Direction::Along { period }) => {
                let runs = Steps::even(loops.iter().rev().nth(1).map_or(0, bytes));
                Some(Gather::new(runs, along, size, Packing::Lanes(size[1]), width * period, isa))
            }
            _ => None,
        };
        let lane_indices = match shape.direction {
            Direction::Along { period } if R::INDEXED => {
                (0..shape.lanes).map(|lane| (lane / period) as u16).collect()
            }
            _ => Vec::new(),
        };
        Walker { shape, reducer, isa, lane_steps, gather, staged, lane_indices }
    }

    fn accumulators(&self, first: *mut R::Acc) -> Accumulators<'_, T, R> {
        let lane_indices = Some(&self.lane_indices[..]).filter(|indices| !indices.is_empty());
        Accumulators { reducer: self.reducer, isa: self.isa, first, live: 0, lane_indices }
    }

    /// Leaves at `values` each of the strip's accumulators over the reduced `positions`.
    ///
    /// # Safety
    /// `source` is where the strip's first lane starts, in a readable input. `positions` is not
    /// empty. `values` has room for a strip and the shape's lanes.
    unsafe fn reduce(
        &self,
        source: *const T,
        strip: &Strip<1>,
        positions: Range<usize>,
        values: *mut R::Acc,
    ) {
        // SAFETY: the caller's duty. A result's lanes start at its own place and cover only later
        // results' places.
        unsafe {
            let Direction::Along { period } = self.shape.direction else {
                return self.across(
                    source,
                    strip.lanes.len(),
                    positions,
                    &mut self.accumulators(values),
                );
            };
            for lane in (0..strip.lanes.len()).step_by(period) {
                let mut accumulators = self.accumulators(values.add(lane));
                self.along(
                    source.wrapping_byte_offset(self.lane_steps.at(lane)),
                    period,
                    positions.clone(),
                    &mut accumulators,
                );
                accumulators.fold(period);
            }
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
        let reduced = self.shape.reduced;
        let first = source.wrapping_offset(reduced.bases()[0]);
        // SAFETY: the caller's duty; each arm reads the strip's elements at `positions`.
        unsafe {
            match (self.shape.feed, &self.gather) {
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
                        gather.run(
                            source.wrapping_offset(offset_at(reduced, index)),
                            self.staged,
                            lanes,
                            count,
                        );
                        accumulators.absorb(
                            count,
                            lanes,
                            index,
                            1,
                            spaced(self.staged, pitch as isize),
                        );
                        index += count;
                    }
                }
                _ if reduced.loops().len() <= 1 => {
                    let step = reduced.inner().strides[0];
                    let rows = spaced(first.wrapping_offset(positions.start as isize * step), step);
                    accumulators.absorb(positions.len(), lanes, positions.start, 1, rows);
                }
                _ => {
                    let mut rows = reduced.offsets().within(positions.clone());
                    let row = || {
                        source.wrapping_offset(
                            rows.next().expect("there is a row for each position")[0],
                        )
                    };
                    accumulators.absorb(positions.len(), lanes, positions.start, 1, row);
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
        let (reduced, extent) = (self.shape.reduced, self.shape.reduced.inner().extent);
        let mut index = positions.start;
        while index < positions.end {
            let mut run = source.wrapping_offset(offset_at(reduced, index));
            let skipped = if index < extent { index } else { index % extent };
            let mut count = (extent - skipped).min(positions.end - index);
            // SAFETY: the caller's duty; `count` positions from `index` are contiguous at `run`.
            unsafe {
                if let (Feed::Staged([most_runs, most]), Some(gather)) =
                    (self.shape.feed, &self.gather)
                {
                    let mut runs = 1;
                    if most_runs > 1 && count == extent {
                        let outer = reduced.loops()[reduced.loops().len() - 2].extent;
                        runs = most_runs
                            .min(outer - index / extent % outer)
                            .min((positions.end - index) / extent);
                    }
                    gather.run(run, self.staged, runs, count.min(most));
                    (run, count) = (self.staged, runs * count.min(most));
                }
                accumulators.absorb_run(run, count * period, self.shape.lanes, index, period);
            }
            index += count;
        }
    }
}

fn offset_at(nest: &LoopNest<1>, position: usize) -> isize {
    nest.offsets_at(position).expect("the position is the nest's")[0]
}
