//! Running a reduction: one tile, or batches shared among threads, or segments that are then joined.

use std::convert::Infallible;

use stridewise_index::LoopNest;
use stridewise_layout::Axes;
use stridewise_layout::plumbing::per_axis;

use super::few_rows::FewRows;
use super::leaf::{AnyReducer, Operation, ReduceStep};
use super::walker::ReduceWalker;
use super::windows;
use crate::engine::{
    Address, AxisWalk, AxisWorker, Isa, KeptScratch, LaneFetcher, LaneOrder, Outlet, Prefetcher,
    Region, Scratch, Source, Steps, Stores, Strided, Tile, Turn, for_each_run, plain,
};
use crate::error::{KernelError, Result};
use crate::reduce::leaves::{Divisor, TileTotals, TotalGroups, any_needs_retry};
use crate::reduce::plan::{Demands, ReduceRoute, Small, Tiled, USUAL_TOTAL_BYTES};

/// Writes every result, or refuses.
///
/// # Safety
/// The source holds the leaf's values, with no uninitialised byte. The outlet takes its results,
/// and has their shape. A `planned` route is for these operands.
pub(crate) unsafe fn reduce(
    source: &Source<'_>,
    axes: Axes,
    operation: &Operation<'_>,
    (planned, kept): (Option<&ReduceRoute>, Option<&KeptScratch>),
    outlet: &Outlet<'_>,
) -> Result<()> {
    let (input, leaf) = (source.layout, operation.leaf);
    if let AnyReducer::BuiltIn(reducer, _) = leaf {
        assert!(reducer.result_bytes == outlet.value_bytes);
    }
    // SAFETY: the caller's duties are those of each way, and each writes every result once.
    unsafe {
        if input.is_empty() {
            return of_nothing(source, axes, operation, outlet);
        }
        match Small::of(input, axes, source.width) {
            Some(small)
                if leaf.total_bytes() <= 2 * USUAL_TOTAL_BYTES && !source.must_be_fetched() =>
            {
                as_one_tile(source, axes, small, leaf, outlet)
            }
            _ => match windows::slide(source, axes, operation, (planned, kept), outlet) {
                Some(done) => done,
                None => in_tiles(source, axes, operation, planned, outlet),
            },
        }
    }
}

/// # Safety
/// As for [`reduce`].
#[cold]
unsafe fn of_nothing(
    source: &Source<'_>,
    axes: Axes,
    operation: &Operation<'_>,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let shape = source.layout.shape();
    if axes.iter().all(|axis| shape[axis] > 0) {
        return Ok(());
    }
    let isa = source.machine().isa();
    let refusal = || KernelError::EmptyReduction {
        operation: operation.name,
        axes: axes.iter().collect(),
        shape: shape.to_vec(),
    };
    let fold = match operation.leaf {
        AnyReducer::BuiltIn(reducer, _) => {
            let result = operation.of_nothing.or(reducer.empty.map(|it| Address::of(it.as_ptr())));
            // SAFETY: a built-in result is plain bytes, which may be used again.
            unsafe { outlet.fill(isa, result.ok_or_else(refusal)?.at(0)) };
            return Ok(());
        }
        AnyReducer::Closures(fold) if fold.has_initial() => fold,
        AnyReducer::Closures(_) => return Err(refusal()),
    };
    let regions = [operation.leaf.total_bytes()];
    let scratch = Scratch::take(operation.leaf.needs(&regions), 1)?;
    let ([total], stores) = (scratch.regions_of(0).take(), &mut Stores::plain(isa));
    for [offset] in LoopNest::from(outlet.layout).offsets() {
        // SAFETY: each position is given a total of its own.
        unsafe {
            fold.begin(total.start(), 1, true);
            outlet.put(
                stores,
                offset.wrapping_sub(outlet.layout.offset()),
                1,
                1,
                &[total.start(); _],
            );
        }
    }
    Ok(())
}

/// Rooms of this size cost less to clear than scratch does to find.
const FEW_ROOM_BYTES: usize = 128;

/// Fewer columns are not swept by any leaf, so they need no spare room.
const FEW_COLUMNS: usize = 8;

#[repr(C, align(16))]
struct FewRooms([[u8; FEW_ROOM_BYTES]; 2]);

/// # Safety
/// As for [`reduce`], and `small` is the source's.
#[inline(always)]
unsafe fn as_one_tile(
    source: &Source<'_>,
    axes: Axes,
    small: Small,
    leaf: AnyReducer<'_>,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let (Small { results, count, across, pitch }, width, isa) =
        (small, source.width, source.machine().isa());
    let size = small.size();
    if let (AnyReducer::BuiltIn(reducer, ddof), Some(pitch), Some(step)) =
        (leaf, pitch, outlet.layout.single_step())
        && results * reducer.total_bytes.max(reducer.result_bytes) <= FEW_ROOM_BYTES
        && (!across || results < FEW_COLUMNS)
        && reducer.has_no_loader()
    {
        let FewRooms([totals, room]) = &mut FewRooms([[0; _]; 2]);
        // SAFETY: the tile is the whole source.
        let tile = unsafe {
            Tile::new(source.at(0), Steps::even(pitch.wrapping_mul(width as isize)), size, width)
        };
        let totals = &mut totals[..results * reducer.total_bytes];
        reducer.absorb(
            &tile,
            across,
            TileTotals { whole: true, ..TileTotals::starting(isa, totals) },
        );
        let values = reducer.finish(isa, totals, room, results, Divisor { count, ddof });
        // A retry needs scratch, so it starts again below.
        if reducer.retries.is_empty() || !any_needs_retry(isa, values) {
            // SAFETY: the results are in logical order, as is the outlet's one run.
            unsafe { outlet.put(&mut Stores::plain(isa), 0, step, results, &[values.as_ptr(); _]) };
            return Ok(());
        }
    }
    // SAFETY: the duties are the same.
    unsafe { as_one_tile_in_scratch(source, axes, small, leaf, outlet) }
}

/// # Safety
/// As for [`as_one_tile`].
#[inline(never)]
unsafe fn as_one_tile_in_scratch(
    source: &Source<'_>,
    axes: Axes,
    small: Small,
    leaf: AnyReducer<'_>,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let (Small { results, count, across, pitch }, width, isa) =
        (small, source.width, source.machine().isa());
    let [totals, spare, first, second] = leaf.regions(results, results);
    let regions =
        [totals, spare, first, second, if pitch.is_some() { 0 } else { results * count * width }];
    let scratch = Scratch::take(leaf.needs(&regions).aligned_for(width), 1)?;
    let [totals, spare, first, second, staged] = scratch.regions_of(0).take();
    let size = small.size();
    // SAFETY: the tile is the whole source, where it lies or as gathered, and the rooms have what
    // the leaf needs. The results are in logical order, as are the outlet's runs.
    unsafe {
        let (start, pitch) = match pitch {
            Some(pitch) => (source.at(0), pitch),
            None => (gather(source, axes, small, staged, isa), size[1] as isize),
        };
        let tile = Tile::new(start, Steps::even(pitch.wrapping_mul(width as isize)), size, width);
        if across
            && results >= FewRows::LEAST_LANES
            && let Some((few, step)) =
                FewRows::of(leaf, count, outlet).zip(outlet.layout.single_step())
            && few.add(isa, tile, [totals, first])
        {
            few.outlet.put(&mut Stores::plain(isa), 0, step, results, &[first.start(); _]);
            return Ok(());
        }
        let Ok(mut values) = leaf.settle(isa, [results, count], [first, second], &mut |leaf| {
            leaf.absorb(
                &tile,
                ReduceStep {
                    isa,
                    across,
                    totals,
                    fresh: true,
                    whole: true,
                    first: 0,
                    step: 1,
                    spare,
                },
            );
            Ok::<_, Infallible>(totals)
        });
        let stores = &mut Stores::plain(isa);
        if let Some(step) = outlet.layout.single_step() {
            outlet.put(stores, 0, step, results, &[values; _]);
            return Ok(());
        }
        let nest = LoopNest::from(outlet.layout);
        for_each_run(&nest, 0..results, &mut |offset, len| {
            outlet.put(
                stores,
                offset.wrapping_sub(nest.bases()[0]),
                nest.inner().strides[0],
                len,
                &[values; _],
            );
            values = values.add(len * outlet.value_bytes);
        });
    }
    Ok(())
}

/// Copies the source to `room` as the tile of `small`, and returns its start.
///
/// # Safety
/// The source has no uninitialised byte, and the room holds it.
#[inline(never)]
unsafe fn gather(
    source: &Source<'_>,
    axes: Axes,
    small: Small,
    room: Region,
    isa: Isa,
) -> *const u8 {
    let from = source.strided();
    let mut strides = per_axis(from.shape.len(), |_| 0);
    let [mut kept, mut reduced] = if small.across { [1, small.results] } else { [small.count, 1] };
    for (axis, stride) in strides.iter_mut().enumerate().rev() {
        let inside = if axes.contains(axis) { &mut reduced } else { &mut kept };
        *stride = *inside as isize;
        *inside *= from.shape[axis];
    }
    // SAFETY: those strides fill the front of the room.
    unsafe {
        plain::copy(&[Strided { strides: &strides, ..from }, from], source.at(0), room.start(), isa)
    };
    room.start()
}

/// # Safety
/// As for [`reduce`], and the source is not empty.
#[inline(never)]
unsafe fn in_tiles(
    source: &Source<'_>,
    axes: Axes,
    operation: &Operation<'_>,
    planned: Option<&ReduceRoute>,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let (leaf, forwards) = (operation.leaf, operation.indexed);
    // Plans know only the usual size, and have slack for the built-in totals that are a little larger.
    let total_bytes = match leaf {
        AnyReducer::BuiltIn(..) => USUAL_TOTAL_BYTES,
        AnyReducer::Closures(_) => leaf.total_bytes().max(USUAL_TOTAL_BYTES),
    };
    let fresh;
    let plan = match planned {
        Some(ReduceRoute::Tiled(_, Some(plan))) if forwards => plan,
        Some(ReduceRoute::Tiled(plan, _)) if total_bytes == USUAL_TOTAL_BYTES => plan,
        _ => {
            let is_fetched = source.must_be_fetched();
            let has_member_rows = LaneFetcher::has_member_rows(source, axes);
            let demands = Demands { forwards, total_bytes, is_fetched, has_member_rows };
            fresh = Tiled::new(
                source.layout,
                axes,
                outlet.layout,
                source.width,
                demands,
                source.machine(),
            );
            &fresh
        }
    };
    // SAFETY: the plan is for these operands, and either way writes every result once.
    unsafe {
        outlet.in_any_order(plan.machine.isa(), &mut |outlet| {
            let order = if forwards { LaneOrder::Forwards } else { LaneOrder::Memory };
            let job = ReduceJob { source, lane: (axes, order), plan, outlet };
            if plan.segments == 1 { job.by_batches(leaf) } else { job.by_segments(leaf) }
        })
    }
}

struct ReduceJob<'j> {
    source: &'j Source<'j>,
    lane: (Axes, LaneOrder),
    plan: &'j Tiled,
    outlet: &'j Outlet<'j>,
}

type TurnWork<'t> = &'t (dyn Fn(&mut ReduceWalker<'_>, &mut Stores<'_>, [Region; 2], Turn) + Sync);

/// Each method has the duties of [`reduce`], with an outlet that is not ordered.
impl ReduceJob<'_> {
    /// Calls `body` for each segment of each batch, with the rooms for the batch's results.
    fn for_each(&self, leaf: AnyReducer<'_>, streams: bool, body: TurnWork<'_>) -> Result<()> {
        let (plan, isa, input) = (self.plan, self.plan.machine.isa(), self.source.first());
        let [totals, spare, first, second] = leaf.regions(plan.totals(), plan.batches.lanes);
        let regions = [totals, spare, first, second, plan.staged_bytes()];
        let needs = leaf.needs(&regions).aligned_for(plan.width);
        let walk =
            AxisWalk::new(self.source, (&plan.batches, self.lane.0), self.input_bytes(), needs);
        let work = |worker: &mut AxisWorker<'_, '_>| {
            let [totals, spare, first, second, staged] = worker.regions.take();
            let prefetcher = Prefetcher::new(plan.footprint.as_ref());
            let fetcher = worker.fetcher;
            let walker =
                &mut ReduceWalker { plan, isa, input, fetcher, totals, spare, staged, prefetcher };
            while let Some(turn) = worker.next_turn() {
                body(walker, worker.stores, [first, second], turn);
            }
        };
        // SAFETY: the batches are the source's, and the walk has no outputs of its own.
        unsafe { AxisWalk { lane: self.lane, segments: plan.segments, streams, ..walk }.run(&work) }
    }

    fn input_bytes(&self) -> usize {
        self.source.layout.len().saturating_mul(self.plan.width.max(1))
    }

    /// # Safety
    /// See the impl.
    unsafe fn by_batches(&self, leaf: AnyReducer<'_>) -> Result<()> {
        let plan = self.plan;
        let streams = plan.machine.streams_beside(self.outlet.bytes(), self.input_bytes());
        let shortcut =
            FewRows::of(leaf, plan.count, self.outlet).filter(|_| plan.has_whole_columns());
        // SAFETY: the regions are this worker's, and so are the batch's results.
        self.for_each(leaf, streams, &|walker, stores, rooms, Turn { batch, next, .. }| unsafe {
            let size = [batch.lanes.len(), plan.count];
            if let Some(few) = shortcut.as_ref().filter(|_| size[0] >= FewRows::LEAST_LANES)
                && few.add(
                    walker.isa,
                    walker.tile(&batch, next, 0, &(0..1)).1,
                    [walker.totals, rooms[0]],
                )
            {
                return few.outlet.put_range(
                    stores,
                    &plan.placement.lanes,
                    batch.lanes,
                    rooms[0].start(),
                );
            }
            let Ok(values) = leaf.settle(walker.isa, size, rooms, &mut |leaf| {
                walker.reduce(leaf, &batch, next, 0);
                Ok::<_, Infallible>(walker.totals)
            });
            self.outlet.put_range(stores, &plan.placement.lanes, batch.lanes, values);
        })
    }

    /// # Safety
    /// See the impl.
    unsafe fn by_segments(&self, leaf: AnyReducer<'_>) -> Result<()> {
        let (plan, batches, isa) = (self.plan, &self.plan.batches, self.plan.machine.isa());
        let (results, segments) = (batches.nest.len(), plan.segments);
        let [partials, _, first, second] = leaf.regions(segments * results, results);
        let regions = [partials, first, second];
        let scratch = Scratch::take(leaf.needs(&regions), 1)?;
        let [partials, first, second] = scratch.regions_of(0).take();
        let mut reduce_all = |leaf: AnyReducer<'_>| {
            let bytes = leaf.total_bytes();
            self.for_each(leaf, false, &|walker, _, _, Turn { batch, segment, next }| {
                let slots = partials
                    .after((segment * results + batch.lanes.start) * bytes)
                    .front(batch.lanes.len() * bytes);
                // SAFETY: the regions are this worker's, and the slots this turn's.
                unsafe {
                    walker.reduce(leaf, &batch, next, segment);
                    walker.totals.start().copy_to_nonoverlapping(slots.start(), slots.len);
                }
            })?;
            // SAFETY: every segment has left a total for each result.
            unsafe {
                leaf.join(
                    isa,
                    partials,
                    segments * results,
                    TotalGroups { count: segments, period: results, lag: 0 },
                )
            };
            Ok::<_, KernelError>(partials)
        };
        // SAFETY: the workers have ended, so this thread has all the results.
        unsafe {
            let values =
                leaf.settle(isa, [results, plan.count], [first, second], &mut reduce_all)?;
            self.outlet.put_range(
                &mut Stores::plain(isa),
                &plan.placement.lanes,
                0..results,
                values,
            );
        }
        Ok(())
    }
}
