//! The sorts that follow where each element came from: argsort, top-k and sorting by keys.

use super::rounds::Rounds;
use super::walk::{Sort, Walk};
use crate::engine::{
    Address, AxisWorker, Batch, Exit, Gather, Grid, Mover, Outlet, Packing, Placement, Region,
    Source, Steps, Tile, copy_each, for_each_run,
};
use crate::error::Result;
use crate::sort::leaves::{Indexer, SortIndices, Strategy, index_bits};
use crate::sort::plan::{Demand, Goal};

/// The size of the signed integers in which lanes of `len` elements of `width` bytes give indices.
#[inline]
pub(crate) fn index_bytes(width: usize, len: usize) -> usize {
    if width <= 2 && 8 * width as u32 + index_bits(len) < 32 { 4 } else { 8 }
}

fn leaf_for(indexer: &Indexer, word_bytes: usize) -> &'static dyn SortIndices {
    indexer.narrow.filter(|_| word_bytes == 4).unwrap_or(indexer.wide)
}

/// Lanes of elements of `width` bytes, which are `step` bytes apart along each.
#[derive(Clone, Copy)]
struct LaneAddresses<'l> {
    first: *const u8,
    starts: Steps<'l>,
    step: usize,
    width: usize,
}

impl LaneAddresses<'static> {
    fn packed(region: Region, packing: Packing, width: usize) -> Self {
        let [across, along] = packing.steps().map(|step| step * width);
        LaneAddresses {
            first: region.start(),
            starts: Steps::even(across as isize),
            step: along,
            width,
        }
    }
}

impl LaneAddresses<'_> {
    #[inline(always)]
    fn at(&self, lane: usize, index: usize) -> *mut u8 {
        self.first
            .wrapping_offset(self.starts.at(lane))
            .wrapping_add(index.wrapping_mul(self.step))
            .cast_mut()
    }
}

/// Finds the first `keep` indices of each lane.
struct Ranking<'r> {
    walk: Walk<'r>,
    leaf: &'static dyn SortIndices,
    keep: usize,
    word_bytes: usize,
    /// Brings the values into scratch, unless their lanes are read where they lie.
    gather: Option<Gather>,
    /// Of the values, and of the words.
    packings: [Packing; 2],
    /// The bytes of both, and of the leaf's room.
    regions: [usize; 3],
}

impl<'r> Ranking<'r> {
    fn new(
        sort: Sort<'r>,
        indexer: &Indexer,
        keep: usize,
        payload: (usize, usize),
        scatters: bool,
    ) -> Self {
        let (lanes, threads) = (sort.lanes, sort.source.threads.count());
        let (len, word_bytes) = (lanes.len, index_bytes(lanes.width, lanes.len));
        let goal = if keep == len { Goal::All } else { Goal::First(keep) };
        let walk =
            Walk::new(sort, lanes.route(Demand { goal, word_bytes, payload, scatters, threads }));
        let strategy = walk.route.strategy;
        let values = walk.tile(len, lanes.width);
        let words = walk.tile(if strategy.skims() { keep } else { len }, word_bytes);
        let gather =
            (strategy == Strategy::Network || lanes.step != 1 || sort.source.must_be_fetched())
                .then(|| lanes.gather(&walk.route, values.1));
        let staged = if gather.is_some() { values.0 } else { 0 };
        let regions = [staged, words.0, strategy.spare_bytes(len, keep, lanes.width, word_bytes)];
        let leaf = leaf_for(indexer, word_bytes);
        Ranking { walk, leaf, keep, word_bytes, gather, packings: [values.1, words.1], regions }
    }

    fn exit<'p>(&self, placement: &'p Placement, packing: Packing, width: usize) -> Exit<'p> {
        self.walk.exit(placement, self.keep, packing, width)
    }

    /// Leaves the batch's indices in the words, and returns where its values are.
    ///
    /// # Safety
    /// The duties of [`Sort`]. The regions are this thread's, and have the sizes above.
    unsafe fn order(
        &self,
        worker: &AxisWorker<'_, '_>,
        batch: &Batch,
        [staged, words, spare]: [Region; 3],
    ) -> LaneAddresses<'_> {
        let (walk, Sort { source, lanes, .. }) = (&self.walk, self.walk.sort);
        let (starts, width) = (walk.route.batches.starts.steps(), lanes.width);
        let mut values =
            LaneAddresses { first: source.at(batch.offset), starts, step: width, width };
        // SAFETY: lanes that are not staged are contiguous. A network's tile is all of its region.
        unsafe {
            if let Some(gather) = &self.gather {
                worker.gather(gather, batch, staged);
                values = LaneAddresses::packed(staged, self.packings[0], width);
            }
            let size = match self.packings[0] {
                Packing::Rows(pitch) => [1, pitch * lanes.len],
                Packing::Lanes(_) => [batch.lanes.len(), lanes.len],
            };
            let tile = Tile::new(values.first, values.starts, size, width);
            self.leaf.rank(
                &walk.lanes(batch, self.packings[1]),
                &tile,
                words.bytes(),
                self.keep,
                spare.bytes(),
            );
        }
        values
    }

    /// Copies the elements that the indices of each lane stand for.
    ///
    /// # Safety
    /// [`order`](Self::order) has filled `count` lanes of the words. `from` has as many whole lanes,
    /// and `to` room for what is kept of them.
    unsafe fn pick(
        &self,
        words: Region,
        count: usize,
        from: LaneAddresses<'_>,
        to: LaneAddresses<'_>,
    ) {
        let (words, last) = (
            LaneAddresses::packed(words, self.packings[1], self.word_bytes),
            self.walk.sort.lanes.len - 1,
        );
        // SAFETY: a kept word is an aligned index, which is held to the lane in any case.
        let pair = |lane: usize, at: usize| unsafe {
            let index = match words.at(lane, at) {
                word if words.width == 4 => word.cast::<u32>().read() as usize,
                word => word.cast::<u64>().read() as usize,
            };
            (from.at(lane, index.min(last)).cast_const(), to.at(lane, at))
        };
        // SAFETY: each pair is an element and its own place.
        unsafe {
            match self.packings[1] {
                Packing::Rows(_) => (0..self.keep)
                    .for_each(|at| copy_each(to.width, (0..count).map(|lane| pair(lane, at)))),
                Packing::Lanes(_) => (0..count)
                    .for_each(|lane| copy_each(to.width, (0..self.keep).map(|at| pair(lane, at)))),
            }
        }
    }
}

/// Writes the first indices of a stable sort of each lane, and perhaps their values.
///
/// # Safety
/// The duties of [`Sort`]. `indices` takes integers of [`index_bytes`], and `values` the elements.
/// Both have the source's shape, with one extent along the axis that is no greater than its own.
pub(crate) unsafe fn rank(
    sort: Sort<'_>,
    indexer: &Indexer,
    indices: &Outlet<'_>,
    values: Option<&Outlet<'_>>,
) -> Result<()> {
    if indices.layout.is_empty() {
        return Ok(());
    }
    let (lanes, keep) = (sort.lanes, indices.layout.shape()[sort.lanes.axis]);
    let word_bytes = index_bytes(lanes.width, lanes.len);
    if let Some((rounds, values)) = Rounds::of(sort, keep, word_bytes).zip(values) {
        // SAFETY: the caller's duties, and that is the leaf for those words.
        return unsafe { rounds.run(sort, leaf_for(indexer, word_bytes), indices, values) };
    }
    let placements =
        [indices, values.unwrap_or(indices)].map(|outlet| lanes.placement(outlet.layout, true));
    let scatters = keep == lanes.len && placements.iter().any(|it| it.step != 1);
    let ranking = Ranking::new(sort, indexer, keep, (0, 0), scatters);
    let (walk, [staged, words, spare]) = (&ranking.walk, ranking.regions);
    let is_alone = walk.route.strategy == Strategy::Quick && walk.route.batches.lanes == 1;
    // Long lanes are ranked where their indices will stay, with no words in scratch.
    if let Some(output) = indices
        .memory()
        .filter(|_| is_alone && keep == lanes.len && values.is_none() && placements[0].step == 1)
    {
        // SAFETY: each lane of words is contiguous and one batch's, and is written before it is borrowed.
        return unsafe {
            walk.run((&[], 0), [staged], &|worker, [staged], batch| {
                let [offset] =
                    placements[0].lanes.offsets_at(batch.lanes.start).expect("the lane exists");
                let words = Region {
                    first: Address::of(output.bytes(offset, word_bytes)),
                    len: keep * word_bytes,
                };
                words.start().write_bytes(0, words.len);
                ranking.order(worker, &batch, [staged, words, words.front(0)]);
            })
        };
    }
    let (picked, packing) = walk.tile(if values.is_some() { keep } else { 0 }, lanes.width);
    let index_exit = &ranking.exit(&placements[0], ranking.packings[1], ranking.word_bytes);
    let value_exit = values.map(|_| ranking.exit(&placements[1], packing, lanes.width));
    let both =
        [(index_exit, indices), value_exit.as_ref().zip(values).unwrap_or((index_exit, indices))];
    let outputs = if values.is_some() { (&both[..], 0) } else { (&both[..1], indices.bytes()) };
    // SAFETY: the regions are each worker's, and each tile is filled before it is written.
    unsafe {
        walk.run(
            outputs,
            [staged, words, spare, picked],
            &|worker, [staged, words, spare, picked], batch| {
                let found = ranking.order(worker, &batch, [staged, words, spare]);
                if values.is_some() {
                    ranking.pick(
                        words,
                        batch.lanes.len(),
                        found,
                        LaneAddresses::packed(picked, packing, lanes.width),
                    );
                    worker.write(1, &batch, 0, picked.start(), keep);
                }
                worker.write(0, &batch, 0, words.start(), keep);
            },
        )
    }
}

/// Sorts the source's lanes stably, and moves those of `carried` with them.
///
/// # Safety
/// The duties of [`Sort`]. The outlets are the memory of the source and of `carried`, which are
/// mutable views of one shape with no uninitialised byte.
pub(crate) unsafe fn sort_by_keys(
    sort: Sort<'_>,
    indexer: &Indexer,
    carried: &Source<'_>,
    outlets: [&Outlet<'_>; 2],
) -> Result<()> {
    if sort.source.layout.is_empty() {
        return Ok(());
    }
    let (lanes, len, width) = (sort.lanes, sort.lanes.len, carried.width);
    let placements = outlets.map(|outlet| lanes.placement(outlet.layout, true));
    let ranking = Ranking::new(sort, indexer, len, (len, width), placements[1].step != 1);
    let (walk, [staged, words, spare]) = (&ranking.walk, ranking.regions);
    let ((key_bytes, key_packing), (bytes, packing)) =
        (walk.tile(len, lanes.width), walk.tile(len, width));
    let exits = [
        ranking.exit(&placements[0], key_packing, lanes.width),
        ranking.exit(&placements[1], packing, width),
    ];
    let in_bytes = |step: isize| Steps::even(step.wrapping_mul(width as isize));
    let from = Grid {
        rows: in_bytes(placements[1].lanes.inner().strides[0]),
        columns: in_bytes(placements[1].step),
    };
    let [rows, columns] = packing.steps().map(|step| in_bytes(step as isize));
    let isa = lanes.machine.isa();
    let mover = Mover::new(
        from,
        Grid { rows, columns },
        [walk.route.batches.lanes, len],
        width,
        isa.level(),
    );
    let regions = [staged, words, spare, key_bytes.max(bytes), bytes];
    let outputs = &[(&exits[0], outlets[0]), (&exits[1], outlets[1])];
    // SAFETY: the regions are each worker's, and each lane is read before it is written.
    unsafe {
        walk.run((outputs, 0), regions, &|worker,
                                          [staged, words, spare, sorted, unsorted],
                                          batch| {
            let (keys, count) =
                (ranking.order(worker, &batch, [staged, words, spare]), batch.lanes.len());
            ranking.pick(
                words,
                count,
                keys,
                LaneAddresses::packed(sorted, key_packing, lanes.width),
            );
            worker.write(0, &batch, 0, sorted.start(), len);

            let (values, mut done) = (LaneAddresses::packed(unsorted, packing, width), 0);
            for_each_run(&placements[1].lanes, batch.lanes.clone(), &mut |offset, count| {
                mover.run(isa, carried.at(offset), values.at(done, 0), 0..count, len);
                done += count;
            });
            ranking.pick(words, count, values, LaneAddresses::packed(sorted, packing, width));
            worker.write(1, &batch, 0, sorted.start(), len);
        })
    }
}
