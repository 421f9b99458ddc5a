//! Reducing one segment of one batch of lanes, a tile at a time.

use std::ops::Range;

use super::leaf::{AnyReducer, ReduceStep};
use crate::engine::tuning::PREFETCH_DISTANCE;
use crate::engine::{
    Address, Batch, Isa, LaneFetcher, LaneReader, Packing, Prefetch, Prefetcher, Region, Steps,
    Tile,
};
use crate::reduce::leaves::Reducer;
use crate::reduce::plan::{ReduceWay, Stretch, Tiled};

/// One thread's means of reducing.
pub(super) struct ReduceWalker<'w> {
    pub plan: &'w Tiled,
    pub isa: Isa,
    pub input: Address,
    /// Takes the place of the input, if that must be fetched.
    pub fetcher: Option<&'w LaneFetcher<'w>>,
    pub totals: Region,
    pub spare: Region,
    pub staged: Region,
    pub prefetcher: Prefetcher<'w>,
}

impl<'w> ReduceWalker<'w> {
    /// Leaves a total for each of the batch's lanes at the front of the totals.
    ///
    /// # Safety
    /// The input is the plan's, and holds the leaf's values. The regions are this thread's, with the
    /// sizes that the plan and the leaf ask for.
    pub unsafe fn reduce(
        &mut self,
        leaf: AnyReducer<'_>,
        batch: &Batch,
        next: isize,
        segment: usize,
    ) {
        let (plan, lanes) = (self.plan, batch.lanes.len());
        if let AnyReducer::BuiltIn(Reducer { short_rows: Some(fold), .. }, _) = leaf
            && plan.has_short_rows
        {
            // SAFETY: the caller's duties, and the totals are this thread's.
            unsafe {
                let totals = self.totals.front(lanes * leaf.total_bytes()).bytes();
                return fold(self.isa, &self.short_rows(batch), totals);
            }
        }
        let (numbers, mut live) = (plan.stretches(segment), 0);
        for number in numbers.clone() {
            // SAFETY: the caller's duties.
            let (stretch, tile) = unsafe { self.tile(batch, next, number, &numbers) };
            let (isa, totals, spare) = (self.isa, self.totals, self.spare);
            let across = plan.way != ReduceWay::Along;
            let step = ReduceStep {
                isa,
                across,
                totals,
                fresh: live == 0,
                whole: matches!(plan.way, ReduceWay::Across | ReduceWay::Stacked { .. })
                    && stretch.rows == plan.count,
                first: stretch.index,
                step: plan.groups().count,
                spare,
            };
            // SAFETY: the stretch is part of the batch's lanes, and `live` counts their totals.
            unsafe {
                match plan.way {
                    ReduceWay::Interleaved { copies } => {
                        live = absorb_alternating(leaf, &tile, [copies, lanes], live, step);
                        continue;
                    }
                    ReduceWay::Stacked { rows, results, count } => {
                        leaf.absorb_blocks(&tile, [rows, results * count], step)
                    }
                    _ => leaf.absorb(&tile, step),
                }
                live = lanes * plan.groups().count;
            }
        }
        let mut groups = plan.groups();
        if let ReduceWay::Interleaved { .. } = plan.way {
            groups.count = live / lanes;
        }
        // SAFETY: that many totals have been written.
        unsafe { leaf.join(self.isa, self.totals, live, groups) };
    }

    /// All of a batch, where it lies.
    ///
    /// # Safety
    /// As for [`reduce`](Self::reduce), and the plan has short rows.
    unsafe fn short_rows(&self, batch: &Batch) -> Tile<'w> {
        let (plan, stretch) = (self.plan, self.plan.stretch(0));
        let source = self.input.bytes(batch.offset.wrapping_add(stretch.offset), plan.width);
        let (starts, [rows, neighbours]) = match plan.way {
            ReduceWay::Woven { count, .. } => (plan.rows.starts.steps(), [stretch.rows, count]),
            _ => (Steps::even(0), [1, plan.count]),
        };
        // SAFETY: in each of those rows, the batch's lanes follow each other.
        let mut tile = unsafe {
            Tile::new(source, starts, [rows, batch.lanes.len() * neighbours], plan.width)
        };
        tile.prefetch = Prefetch::Ahead(PREFETCH_DISTANCE as isize);
        tile
    }

    /// Stretch `number` of the batch, which is one of a segment's `numbers`, and its values.
    ///
    /// # Safety
    /// As for [`reduce`](Self::reduce).
    #[inline]
    pub unsafe fn tile(
        &mut self,
        batch: &Batch,
        next: isize,
        number: usize,
        numbers: &Range<usize>,
    ) -> (Stretch, Tile<'w>) {
        let (plan, stretch) = (self.plan, self.plan.stretch(number));
        if let Some(fetcher) = self.fetcher {
            // SAFETY: the caller's duties.
            return (stretch, unsafe { self.fetch(fetcher, batch, &stretch) });
        }
        let source = self.input.bytes(batch.offset.wrapping_add(stretch.offset), plan.width);
        let later = match number + 1 < numbers.end {
            _ if !plan.is_far => batch.offset.wrapping_add(stretch.offset),
            true => batch.offset.wrapping_add(plan.stretch(number + 1).offset),
            false => next.wrapping_add(plan.stretch(numbers.start).offset),
        };
        // SAFETY: the stretch is part of the batch's lanes.
        let mut tile = unsafe { self.read(source, batch.lanes.len(), &stretch) };
        tile.prefetch = self.prefetch(source, self.input.bytes(later, plan.width));
        (stretch, tile)
    }

    /// What the leaf should fetch as it folds the tile from `source`. The next is at `later`.
    fn prefetch(&mut self, source: *const u8, later: *const u8) -> Prefetch {
        let (plan, from) =
            (self.plan, |start: *const u8| later.addr().wrapping_sub(start.addr()) as isize);
        match &plan.footprint {
            None if plan.ahead != 0 => Prefetch::Ahead(plan.ahead),
            None if plan.is_far && matches!(plan.way, ReduceWay::Stacked { .. }) => {
                Prefetch::Ahead(from(source))
            }
            None if plan.is_far && plan.mover.is_none() => {
                // Small batches are over too soon to look ahead within one.
                match (plan.batches.lanes * plan.width).saturating_mul(plan.count) {
                    bytes @ 1..=PREFETCH_DISTANCE => Prefetch::Ahead(
                        from(source).wrapping_mul((PREFETCH_DISTANCE / bytes) as isize),
                    ),
                    _ => Prefetch::Onwards(from(source)),
                }
            }
            None => Prefetch::Nothing,
            // A leaf that walks the staged tile then walks the next one's memory too.
            Some(next) if next.runs == 1 && next.run_bytes <= plan.staged_bytes() => {
                Prefetch::Ahead(from(self.staged.start()).wrapping_add(next.lowest))
            }
            Some(_) => {
                self.prefetcher.aim(later);
                self.prefetcher.fetch_lines(usize::MAX);
                Prefetch::Nothing
            }
        }
    }

    /// Like [`read`](Self::read), for a source that must be fetched.
    ///
    /// # Safety
    /// As for [`reduce`](Self::reduce).
    unsafe fn fetch(
        &self,
        fetcher: &LaneFetcher<'w>,
        batch: &Batch,
        stretch: &Stretch,
    ) -> Tile<'w> {
        let (lanes, len) = (batch.lanes.len(), stretch.rows * stretch.len);
        let (packing, size) = match self.plan.way {
            ReduceWay::Along => (Packing::Lanes(len), [lanes, len]),
            ReduceWay::Interleaved { .. } => (Packing::Rows(lanes), [1, len * lanes]),
            _ => (Packing::Rows(lanes), [len, lanes]),
        };
        let ranges = [batch.lanes.clone(), stretch.index..stretch.index + len];
        // SAFETY: the room is this thread's, and holds a stretch of a full batch or the places of its rows.
        unsafe {
            if self.plan.lists_rows {
                let mut tile =
                    fetcher.member_rows(ranges, bytemuck::cast_slice_mut(self.staged.bytes()));
                tile.prefetch = Prefetch::Onwards(0);
                return tile;
            }
            fetcher.fetch(self.isa, ranges, packing, self.staged);
            Tile::packed(self.staged.bytes(), size, self.plan.width)
        }
    }

    /// A stretch of `lanes` lanes as a tile. Lanes that alternate are a single row.
    ///
    /// # Safety
    /// As for [`reduce`](Self::reduce), with the stretch at `source`.
    unsafe fn read(&self, source: *const u8, lanes: usize, stretch: &Stretch) -> Tile<'w> {
        let (plan, width, len) = (self.plan, self.plan.width, stretch.rows * stretch.len);
        let (rows, starts) = (plan.rows.starts.steps(), plan.batches.starts.steps());
        let room = self.staged.start();
        // SAFETY: each arm names the stretch's elements. The staged ones fit the room: several runs
        // are always whole, so they follow each other there.
        unsafe {
            match (plan.way, &plan.mover) {
                (ReduceWay::Across, mover) => {
                    let (packing, mover) = (Packing::Rows(plan.batches.lanes), mover.as_ref());
                    LaneReader {
                        isa: self.isa,
                        width,
                        packing,
                        mover,
                        room: self.staged,
                        starts: rows,
                    }
                    .read(source, lanes, len)
                }
                (ReduceWay::Woven { count, .. }, _) => {
                    Tile::new(source, rows, [stretch.rows, lanes * count], width)
                }
                (ReduceWay::Along, None) => Tile::new(source, starts, [lanes, len], width),
                (ReduceWay::Along, Some(mover)) => {
                    for lane in 0..lanes {
                        let (from, to) =
                            (source.wrapping_offset(starts.at(lane)), room.add(lane * len * width));
                        mover.run(self.isa, from, to, 0..stretch.rows, stretch.len);
                    }
                    Tile::new(room, Steps::even((len * width) as isize), [lanes, len], width)
                }
                (ReduceWay::Interleaved { .. } | ReduceWay::Stacked { .. }, mover) => {
                    mover.iter().for_each(|mover| {
                        mover.run(self.isa, source, room, 0..stretch.rows, stretch.len)
                    });
                    Tile::new(
                        if mover.is_some() { room } else { source },
                        Steps::even(0),
                        [1, len * lanes],
                        width,
                    )
                }
            }
        }
    }
}

/// Folds a row in which `lanes` lanes alternate, as rows with `copies` values of each. Returns how
/// many totals are live afterwards.
///
/// # Safety
/// The duties of [`AnyReducer::absorb`], with `live` totals so far and room for a full row of them.
unsafe fn absorb_alternating(
    leaf: AnyReducer<'_>,
    run: &Tile<'_>,
    [copies, lanes]: [usize; 2],
    mut live: usize,
    step: ReduceStep,
) -> usize {
    let (breadth, rows) = (copies * lanes, run.len() / (copies * lanes));
    let whole = (run.part(0..1, 0..rows * breadth).folded(breadth), step.first);
    let tail = (run.part(0..1, rows * breadth..run.len()), step.first + rows * copies);
    for (tile, first) in [whole, tail].into_iter().filter(|(tile, _)| tile.rows() * tile.len() > 0)
    {
        let old = live.min(tile.len());
        for (columns, fresh) in [(0..old, false), (old..tile.len(), true)] {
            if !columns.is_empty() {
                let totals = step.totals.after(columns.start * leaf.total_bytes());
                let step = ReduceStep { totals, fresh, first, ..step };
                // SAFETY: exactly the columns that have no total yet are fresh.
                unsafe { leaf.absorb(&tile.part(0..tile.rows(), columns), step) };
            }
        }
        live = live.max(tile.len());
    }
    live
}
