//! The first few of a formula's long lanes, with scratch for only a piece of each.
//!
//! Each round ranks the best values so far, followed by the next piece. Those come from earlier in the
//! lane and are in order, so ties fall as they would in the whole lane.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use stridewise_index::plumbing::share;

use super::walk::{Sort, Walk};
use crate::engine::{AxisWorker, Batches, LaneFetcher, Outlet, Packing, Region, Tile, copy_each};
use crate::error::Result;
use crate::sort::leaves::{SortBatch, SortIndices, Strategy};
use crate::sort::plan::{Demand, Goal, strategy_for_first};
use crate::sort::tuning::ROUND_BYTES;

/// The rounds of lanes that keep their first `keep`.
pub(super) struct Rounds {
    count: usize,
    keep: usize,
    strategy: Strategy,
    word_bytes: usize,
}

impl Rounds {
    /// There are none unless the source is a formula, and its lanes have several pieces.
    pub fn of(
        Sort { source, lanes, .. }: Sort<'_>,
        keep: usize,
        word_bytes: usize,
    ) -> Option<Self> {
        source.formula?;
        let count = lanes.len / (ROUND_BYTES / lanes.width).max(keep.saturating_mul(4));
        let strategy = strategy_for_first(keep, lanes.len / count.max(1));
        (count > 1).then_some(Rounds { count, keep, strategy, word_bytes })
    }

    /// # Safety
    /// The duties of [`rank`](super::indices::rank), with a leaf for words of the size given.
    pub unsafe fn run(
        &self,
        sort: Sort<'_>,
        leaf: &dyn SortIndices,
        indices: &Outlet<'_>,
        values: &Outlet<'_>,
    ) -> Result<()> {
        let (&Rounds { keep, strategy, word_bytes, .. }, lanes) = (self, sort.lanes);
        let threads = sort.source.threads.count();
        let demand = Demand {
            goal: Goal::First(keep),
            word_bytes,
            payload: (0, 0),
            scatters: false,
            threads,
        };
        let mut route = lanes.route(demand);
        (route.batches, route.strategy) =
            (Batches::new(route.batches.nest.clone(), [1, 1], lanes.width), strategy);
        let (walk, most) = (&Walk::new(sort, route), keep + lanes.len.div_ceil(self.count));
        let placements = [indices, values].map(|outlet| lanes.placement(outlet.layout, true));
        let exits = [(0, word_bytes), (1, lanes.width)]
            .map(|(side, width)| walk.exit(&placements[side], keep, Packing::Lanes(keep), width));
        let regions = [
            most * lanes.width,
            word_bytes * if strategy.skims() { keep } else { most },
            strategy.spare_bytes(most, keep, lanes.width, word_bytes),
            keep * lanes.width,
            2 * keep * size_of::<usize>(),
        ];
        let outputs = &[(&exits[0], indices), (&exits[1], values)];
        // SAFETY: the regions are each worker's, and both tiles are filled before they are written.
        unsafe {
            walk.run((outputs, 0), regions, &|worker: &mut AxisWorker<'_, '_>, regions, batch| {
                let fetcher = worker.fetcher.expect("only a formula has rounds");
                let described = walk.lanes(&batch, Packing::Lanes(most));
                self.rank_lane(
                    fetcher,
                    batch.lanes.clone(),
                    (leaf, described),
                    lanes.width,
                    regions,
                );
                worker.write(0, &batch, 0, regions[1].start(), keep);
                worker.write(1, &batch, 0, regions[3].start(), keep);
            })
        }
    }

    /// Leaves the indices at the front of the words, and the values in `best`.
    ///
    /// # Safety
    /// The regions are this thread's, and have the sizes above.
    unsafe fn rank_lane(
        &self,
        fetcher: &LaneFetcher<'_>,
        lane: Range<usize>,
        (leaf, whole): (&dyn SortIndices, SortBatch<'_>),
        width: usize,
        [staged, words, spare, best, places]: [Region; 5],
    ) {
        let keep = self.keep;
        // SAFETY: the regions are apart, and hold only numbers. Each index is held to the round's values.
        unsafe {
            let (mut known, mut found) =
                cast_slice_mut::<u8, usize>(places.bytes()).split_at_mut(keep);
            for round in 0..self.count {
                let (piece, kept) =
                    (share(whole.len, round, self.count), if round == 0 { 0 } else { keep });
                let len = kept + piece.len();
                staged.start().copy_from_nonoverlapping(best.start(), kept * width);
                whole.threads.divide(piece.len(), &|part| {
                    let (room, indices) = (
                        staged.after((kept + part.start) * width),
                        piece.start + part.start..piece.start + part.end,
                    );
                    fetcher.fetch(whole.isa, [lane.clone(), indices], Packing::Lanes(len), room);
                });
                let tile = Tile::packed(staged.bytes(), [1, len], width);
                let pitch = words.len / self.word_bytes;
                leaf.rank(
                    &SortBatch { len, pitch, ..whole },
                    &tile,
                    words.bytes(),
                    keep,
                    spare.bytes(),
                );
                let index = |at: usize| match self.word_bytes {
                    4 => (words.first.at::<u32>(at as isize).read() as usize).min(len - 1),
                    _ => (words.first.at::<u64>(at as isize).read() as usize).min(len - 1),
                };
                let pair = |at: usize| {
                    (
                        staged.start().add(index(at) * width).cast_const(),
                        best.start().add(at * width),
                    )
                };
                copy_each(width, (0..keep).map(pair));
                for (at, place) in found.iter_mut().enumerate() {
                    *place = index(at)
                        .checked_sub(kept)
                        .map_or_else(|| known[index(at)], |it| piece.start + it);
                }
                (known, found) = (found, known);
            }
            for (at, &place) in (0..).zip(&*known) {
                match self.word_bytes {
                    4 => words.first.at::<u32>(at).write(place as u32),
                    _ => words.first.at::<u64>(at).write(place as u64),
                }
            }
        }
    }
}
