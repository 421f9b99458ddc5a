//! Sorting and selecting values.

use super::walk::{Sort, Walk};
use crate::engine::{Address, AxisWorker, Batch, Gather, Outlet, Packing, Region};
use crate::error::Result;
use crate::sort::leaves::{Fractions, Quantiles, SortValues, Strategy};
use crate::sort::plan::{Demand, Goal};
use crate::sort::vectors::Wanted;

/// Sorts batches of values in scratch.
struct ValueSort<'s> {
    walk: Walk<'s>,
    leaf: &'s dyn SortValues,
    gather: Gather,
    packing: Packing,
    /// The bytes of a tile, and of the leaf's room.
    regions: [usize; 2],
}

impl<'s> ValueSort<'s> {
    fn new(
        sort: Sort<'s>,
        leaf: &'s dyn SortValues,
        goal: Goal,
        payload: (usize, usize),
        scatters: bool,
    ) -> Self {
        let (lanes, threads) = (sort.lanes, sort.source.threads.count());
        let walk = Walk::new(
            sort,
            lanes.route(Demand { goal, word_bytes: lanes.width, payload, scatters, threads }),
        );
        let (bytes, packing) = walk.tile(lanes.len, lanes.width);
        let spare = walk.route.strategy.spare_bytes(lanes.len, lanes.len, lanes.width, lanes.width);
        ValueSort {
            gather: lanes.gather(&walk.route, packing),
            walk,
            leaf,
            packing,
            regions: [bytes, spare],
        }
    }

    /// Leaves a batch in `tile` as keys, with the `wanted` positions in order.
    ///
    /// # Safety
    /// The duties of [`Sort`]. The regions are this thread's, and have the sizes above.
    unsafe fn order(
        &self,
        worker: &AxisWorker<'_, '_>,
        batch: &Batch,
        [tile, spare]: [Region; 2],
        wanted: &Wanted<'_>,
    ) {
        // SAFETY: the tile holds a batch, and numbers have no padding.
        unsafe {
            worker.gather(&self.gather, batch, tile);
            let lanes = self.walk.lanes(batch, self.packing);
            self.leaf.sort(&lanes, tile.bytes(), wanted, spare.bytes());
        }
    }
}

/// Sorts each lane into the outlet.
///
/// # Safety
/// The duties of [`Sort`]. The outlet takes its elements and has its shape, and is the source
/// itself if `in_place`.
pub(crate) unsafe fn sort(
    sort: Sort<'_>,
    leaf: &dyn SortValues,
    outlet: &Outlet<'_>,
    in_place: bool,
) -> Result<()> {
    if sort.source.layout.is_empty() {
        return Ok(());
    }
    let (lanes, placement) = (sort.lanes, sort.lanes.placement(outlet.layout, true));
    let sorting = ValueSort::new(sort, leaf, Goal::All, (0, 0), placement.step != 1);
    let (walk, [tile, spare]) = (&sorting.walk, sorting.regions);
    let is_alone = walk.route.strategy == Strategy::Quick
        && walk.route.batches.lanes == 1
        && placement.step == 1;
    // Long lanes are sorted where they will stay, with no scratch.
    if let Some(output) = outlet.memory().filter(|_| is_alone) {
        // SAFETY: each lane is contiguous and one batch's, and is written before it is borrowed.
        return unsafe {
            walk.run((&[], 0), [], &|worker, [], batch| {
                let [offset] =
                    placement.lanes.offsets_at(batch.lanes.start).expect("the lane exists");
                let first = Address::of(output.bytes(offset, lanes.width));
                let (lane, described) = (
                    Region { first, len: lanes.len * lanes.width },
                    walk.lanes(&batch, sorting.packing),
                );
                if !in_place {
                    worker.gather(&sorting.gather, &batch, lane);
                }
                leaf.sort(&described, lane.bytes(), &|_| true, &mut []);
                leaf.decode(&described, lane.bytes());
            })
        };
    }
    let exit = &walk.exit(&placement, lanes.len, sorting.packing, lanes.width);
    let written = if in_place { 0 } else { outlet.bytes() };
    // SAFETY: the regions are each worker's, and each lane is read before it is written.
    unsafe {
        walk.run((&[(exit, outlet)], written), [tile, spare], &|worker, [tile, spare], batch| {
            sorting.order(worker, &batch, [tile, spare], &|_| true);
            leaf.decode(&walk.lanes(&batch, sorting.packing), tile.bytes());
            worker.write(0, &batch, 0, tile.start(), lanes.len);
        })
    }
}

/// Writes the value that the sort would put at `n`.
///
/// # Safety
/// The duties of [`Sort`]. The outlet takes its elements, and has its shape without the axis, which `n` is on.
pub(crate) unsafe fn select(
    sort: Sort<'_>,
    leaf: &dyn SortValues,
    n: usize,
    outlet: &Outlet<'_>,
) -> Result<()> {
    if outlet.layout.is_empty() {
        return Ok(());
    }
    let (lanes, sorting) = (sort.lanes, ValueSort::new(sort, leaf, Goal::Select, (0, 0), false));
    let (walk, [tile, spare], packing) = (&sorting.walk, sorting.regions, sorting.packing);
    let placement = lanes.placement(outlet.layout, false);
    let exit = &walk.exit(&placement, 1, packing, lanes.width);
    let [across, along] = packing.steps().map(|step| step.saturating_mul(lanes.width));
    // SAFETY: the regions are each worker's, and the tile has a value at `n` of each lane.
    unsafe {
        walk.run((&[(exit, outlet)], 0), [tile, spare], &|worker, [tile, spare], batch| {
            sorting.order(worker, &batch, [tile, spare], &|range| range.contains(&n));
            let (chosen, described) = (tile.after(n * along), walk.lanes(&batch, packing));
            // A network's are side by side.
            let (rows, len) =
                if across == lanes.width { (1, batch.lanes.len()) } else { (batch.lanes.len(), 1) };
            for row in 0..rows {
                leaf.decode(
                    &described,
                    chosen.after(row * across).front(len * lanes.width).bytes(),
                );
            }
            worker.write(0, &batch, 0, chosen.start(), 1);
        })
    }
}

/// Writes each lane's quantiles, which are from 0 to 1.
///
/// # Safety
/// The duties of [`Sort`], whose lanes are not empty. The outlet takes the results, and has a position
/// for each lane. If it `has_axis`, there is one for each fraction along that, and otherwise there
/// is just one fraction.
pub(crate) unsafe fn quantiles(
    sort: Sort<'_>,
    (leaf, quantiles): (&dyn SortValues, &Quantiles),
    wanted: Fractions<'_>,
    (outlet, has_axis): (&Outlet<'_>, bool),
) -> Result<()> {
    if outlet.layout.is_empty() {
        return Ok(());
    }
    let (lanes, count, floats) = (sort.lanes, wanted.fractions.len(), sort.coding.is_float());
    let width = quantiles.result_bytes;
    assert!(width == outlet.value_bytes);
    let sorting = ValueSort::new(sort, leaf, Goal::Select, (count, width), false);
    let (walk, [tile, spare]) = (&sorting.walk, sorting.regions);
    let placement = lanes.placement(outlet.layout, has_axis);
    let (made, packing) = walk.tile(count, width);
    let exit = &walk.exit(&placement, count, packing, width);
    // SAFETY: the regions are each worker's, and the leaf fills the results of each lane.
    unsafe {
        walk.run(
            (&[(exit, outlet)], 0),
            [tile, spare, made],
            &|worker, [tile, spare, made], batch| {
                let described = &walk.lanes(&batch, sorting.packing);
                worker.gather(&sorting.gather, &batch, tile);
                let counts = match wanted.skips_nan {
                    true => (quantiles.count_numbers)(described, tile.bytes()),
                    false => [lanes.len; 2],
                };
                leaf.sort(
                    described,
                    tile.bytes(),
                    &|range| wanted.touch(counts, floats, range),
                    spare.bytes(),
                );
                (quantiles.interpolate)(
                    described,
                    tile.bytes(),
                    wanted,
                    counts,
                    made.bytes(),
                    packing.pitch(),
                );
                worker.write(0, &batch, 0, made.start(), count);
            },
        )
    }
}
