//! Reducing by groups.
//!
//! Each group is usually a reduction of its own, over its members. Where those are scattered single values,
//! or the groups are too small to pay for a call each, the values are instead *dealt* to their groups'
//! totals, in the order in which they lie.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use stridewise_index::LoopNest;
use stridewise_index::plumbing::share;

use super::driver::reduce;
use super::leaf::{AnyReducer, Operation};
use crate::engine::tuning::PREFETCH_DISTANCE;
use crate::engine::{
    Address, GroupWalk, Grouping, Isa, LABELS_LEN, LaneFetcher, LaneOrder, MemberLists, Needs,
    Outlet, Packing, Prefetch, Region, Scratch, Source, Steps, Stores, Threads, Tile,
};
use crate::error::Result;
use crate::reduce::leaves::{Dealt, Divisor, Reducer, TotalGroups, any_needs_retry};
use crate::reduce::plan::Dealing;

/// Writes every result, or refuses.
///
/// # Safety
/// The duties of [`reduce`] and of [`GroupWalk::run`].
pub(crate) unsafe fn reduce_groups(
    source: &Source<'_>,
    grouping: &Grouping<'_>,
    operation: &Operation<'_>,
    nan: Option<Address>,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let (axes, isa) = (grouping.axes, source.machine().isa());
    let walk = GroupWalk {
        source,
        grouping,
        outlet,
        has_next_axis: false,
        nan,
        gives_positions: operation.indexed,
    };
    // SAFETY: each group has the source's values, and its outlet takes the same results.
    let kernel = &|part: &Source<'_>, outlet: &Outlet<'_>| unsafe {
        reduce(part, axes, operation, (None, None), outlet)
    };
    let has_vector_rows =
        matches!(operation.leaf, AnyReducer::BuiltIn(reducer, _) if reducer.slides_in_vectors);
    let plan = Dealing::new(
        source.layout,
        axes,
        [grouping.count(), grouping.run_len()?],
        source.width,
        has_vector_rows,
    );
    let (AnyReducer::BuiltIn(reducer, ddof), Some(plan)) = (operation.leaf, &plan) else {
        // SAFETY: the caller's duties.
        return unsafe { walk.run(kernel) };
    };
    let (count, row) = (grouping.count(), plan.lanes * reducer.result_bytes);
    let regions = [count.saturating_mul(row), count.saturating_mul(size_of::<usize>())];
    let scratch = Scratch::take(Needs::of(&regions), 1)?;
    let [results, sizes] = scratch.regions_of(0).take();
    let fetcher = &LaneFetcher::over(source, axes, LaneOrder::Forwards);
    let dealer = Dealer {
        fetcher,
        grouping,
        plan,
        reducer,
        ddof,
        is_indexed: operation.indexed,
        isa,
        width: source.width,
    };
    // SAFETY: the regions are this call's. Each group is then written once: as it was dealt, or by the kernel.
    unsafe {
        let bytes = source.layout.len().saturating_mul(4 * source.width);
        dealer.run(
            source.threads.at_most(source.machine().useful_threads(bytes)),
            [results, sizes],
        )?;
        let (results, sizes) = (&*results.bytes(), &*cast_slice_mut::<u8, usize>(sizes.bytes()));
        let is_unsure = |group: usize| {
            sizes[group] > 0
                && !reducer.retries.is_empty()
                && any_needs_retry(isa, &results[group * row..][..row])
        };
        let is_left = &|group: usize| sizes[group] == 0 || is_unsure(group);
        let members = &if (0..count).any(is_unsure) {
            grouping.members()?
        } else {
            MemberLists::of_none(count)?
        };
        outlet.in_any_order(isa, &mut |outlet| {
            GroupWalk { outlet, ..walk }.run_on(members, is_left, kernel)?;
            let (stores, (lanes, apart)) = (&mut Stores::plain(isa), plan.placement(outlet.layout));
            let mut group = 0;
            while group < count {
                // The groups of a single lane leave together.
                let len = (group..count)
                    .take_while(|&it| !is_left(it))
                    .take(if plan.lanes > 1 { 1 } else { count })
                    .count();
                let (first, values) = (apart * group as isize, results[group * row..].as_ptr());
                match len {
                    0 => {}
                    1 => outlet.put_range(
                        stores,
                        &LoopNest::from_loops(lanes.loops().iter().copied(), [first]),
                        0..plan.lanes,
                        values,
                    ),
                    _ => outlet.put(stores, first, apart, len, &[values; _]),
                }
                group += len.max(1);
            }
            Ok(())
        })
    }
}

struct Dealer<'d> {
    fetcher: &'d LaneFetcher<'d>,
    grouping: &'d Grouping<'d>,
    plan: &'d Dealing,
    reducer: &'static Reducer,
    ddof: usize,
    is_indexed: bool,
    isa: Isa,
    width: usize,
}

/// Each method's duty is that the source holds the reducer's values, and that the regions are this call's.
impl Dealer<'_> {
    /// Leaves the results of each group that has values, lane by lane, and the size of every group.
    ///
    /// # Safety
    /// See the impl.
    unsafe fn run(&self, threads: Threads<'_>, rooms: [Region; 2]) -> Result<()> {
        let Dealing { lanes, batch, segments, .. } = *self.plan;
        let [across, within] =
            if segments > 1 { [Threads::ONE, threads] } else { [threads, Threads::ONE] };
        // SAFETY: each batch has its own results, and only the first has the sizes.
        across.try_each(lanes.div_ceil(batch), &|number| unsafe {
            self.batch(number * batch..lanes.min((number + 1) * batch), within, rooms)
        })
    }

    /// # Safety
    /// See the impl. No other thread has these lanes.
    unsafe fn batch(
        &self,
        lanes: Range<usize>,
        threads: Threads<'_>,
        [results, all_sizes]: [Region; 2],
    ) -> Result<()> {
        let (reducer, segments, count) = (self.reducer, self.plan.segments, self.grouping.count());
        // What is left out goes to one more group.
        let (row, slots) =
            (lanes.len() * reducer.total_bytes, (count + 1).saturating_mul(lanes.len()));
        let shares =
            [reducer.total_bytes, size_of::<usize>()].map(|bytes| slots.saturating_mul(bytes));
        let regions = [
            shares[0].saturating_mul(segments),
            shares[1].saturating_mul(segments),
            segments * row,
            lanes.len() * reducer.result_bytes,
        ];
        let size_pitch = if self.plan.by_rows { 1 } else { lanes.len() };
        let scratch = Scratch::take(Needs::of(&regions), 1)?;
        let [totals, sizes, joined, finished] = scratch.regions_of(0).take();
        // SAFETY: each segment has its own share of the totals and of the sizes, until the threads have ended.
        unsafe {
            threads.try_each(segments, &|segment| {
                let rooms = [(totals, shares[0]), (sizes, shares[1])]
                    .map(|(all, share)| all.after(segment * share).front(share));
                self.segment(lanes.clone(), share(self.grouping.len(), segment, segments), rooms)
            })?;
            let (totals, sizes, joined) =
                (totals.bytes(), cast_slice_mut::<u8, usize>(sizes.bytes()), joined.bytes());
            for group in 0..count {
                let (mut size, mut parts) = (0, 0);
                for segment in 0..segments {
                    if let more @ 1.. = sizes[segment * slots + group * size_pitch] {
                        joined[parts * row..][..row]
                            .copy_from_slice(&totals[segment * shares[0] + group * row..][..row]);
                        (size, parts) = (size + more, parts + 1);
                    }
                }
                if lanes.start == 0 {
                    all_sizes.first.at::<usize>(group as isize).write(size);
                }
                if parts > 1 {
                    reducer.join(
                        self.isa,
                        &mut joined[..parts * row],
                        TotalGroups { count: parts, period: lanes.len(), lag: 0 },
                    );
                }
                if parts > 0 {
                    // A lane of NaNs has the length of the whole for its position.
                    let divisor = Divisor {
                        count: if self.is_indexed { self.grouping.len() } else { size },
                        ddof: self.ddof,
                    };
                    let made =
                        reducer.finish(self.isa, joined, finished.bytes(), lanes.len(), divisor);
                    let place = results
                        .after((group * self.plan.lanes + lanes.start) * reducer.result_bytes);
                    place.front(made.len()).bytes().copy_from_slice(made);
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// See the impl. No other thread has these totals and sizes.
    unsafe fn segment(
        &self,
        lanes: Range<usize>,
        positions: Range<usize>,
        [totals, sizes]: [Region; 2],
    ) -> Result<()> {
        let (isa, width) = (self.isa, self.width);
        let regions = [lanes.len() * LABELS_LEN * width, Reducer::spare_bytes(0)];
        let scratch = Scratch::take(Needs::of(&regions), 1)?;
        let [staged, spare] = scratch.regions_of(0).take();
        // SAFETY: the regions are apart, and each tile is some values of the lanes, where they lie or as fetched.
        unsafe {
            let (totals, sizes) = (totals.bytes(), cast_slice_mut::<u8, usize>(sizes.bytes()));
            sizes.fill(0);
            self.grouping.for_each_piece(positions, &mut |first, groups| {
                let (ranges, by_rows) =
                    ([lanes.clone(), first..first + groups.len()], self.plan.by_rows);
                let (size, packing) = match by_rows {
                    true => ([groups.len(), lanes.len()], Packing::Rows(lanes.len())),
                    false => ([lanes.len(), groups.len()], Packing::Lanes(groups.len())),
                };
                let found = self.fetcher.in_place(&ranges, packing);
                let (start, pitch) = found.unwrap_or_else(|| {
                    self.fetcher.fetch(isa, ranges, packing, staged);
                    (staged.start(), (size[1] * width) as isize)
                });
                let (mut tile, dealt) = (
                    Tile::new(start, Steps::even(pitch), size, width),
                    Dealt { groups, first, totals, sizes },
                );
                if found.is_some() {
                    tile.prefetch = Prefetch::Ahead(if by_rows {
                        pitch.wrapping_mul(16)
                    } else {
                        PREFETCH_DISTANCE as isize
                    });
                }
                match by_rows {
                    true => self.reducer.deal_rows(isa, &tile, dealt, spare.bytes()),
                    false => self.reducer.deal(isa, &tile, dealt, spare.bytes()),
                }
            })
        }
    }
}
