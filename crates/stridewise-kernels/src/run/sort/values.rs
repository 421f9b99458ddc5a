//! Sorting and selecting values.

use std::slice;

use super::walk::{Sort, Walk};
use crate::{
    arch::sort::Wanted,
    error::Result,
    leaves::sort::{Fractions, Quantiles, SortValues, Strategy},
    mover::Mover,
    plan::{
        batches::Batch,
        placement::{Exit, Packing, Placement},
        sort::{Demand, Goal},
    },
    run::{outlet::Outlet, scratch::Region},
};

/// Sorts batches of values in scratch.
struct Sorting<'s> {
    walk: Walk<'s>,
    leaf: &'s dyn SortValues,
    mover: Mover,
    packing: Packing,
    /// The bytes of a tile, and of the leaf's room.
    regions: [usize; 2],
}

impl<'s> Sorting<'s> {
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
        Sorting {
            mover: lanes.gather(&walk.route, packing),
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
    unsafe fn order(&self, batch: &Batch, [tile, spare]: [Region; 2], wanted: &Wanted<'_>) {
        // SAFETY: the tile holds a batch, and numbers soil nothing.
        unsafe {
            self.walk.gather(&self.mover, batch, tile.start());
            let lanes = self.walk.lanes(batch, self.packing);
            self.leaf.sort(&lanes, tile.bytes(), wanted, spare.bytes());
        }
    }

    fn exit<'p>(
        &self,
        placement: &'p Placement,
        len: usize,
        packing: Packing,
        width: usize,
    ) -> Exit<'p> {
        Exit::new(
            placement,
            [self.walk.route.batches.lanes, len],
            packing,
            width,
            self.walk.sort.lanes.machine,
        )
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
    let sorting = Sorting::new(sort, leaf, Goal::All, (0, 0), placement.step != 1);
    let (walk, [tile, spare]) = (&sorting.walk, sorting.regions);
    let is_alone = walk.route.strategy == Strategy::Quick
        && walk.route.batches.lanes == 1
        && placement.step == 1;
    let mut write = |outlet: &Outlet<'_>| {
        // Long lanes are sorted where they will stay, with no scratch.
        if let Some(output) = outlet.memory().filter(|_| is_alone) {
            return walk.run(0, [], &|_, [], batch| {
                let [offset] =
                    placement.lanes.offsets_at(batch.lanes.start).expect("the lane exists");
                let (first, described) =
                    (output.bytes(offset, lanes.width), walk.lanes(&batch, sorting.packing));
                // SAFETY: the lane is contiguous and this batch's, and is written before it is borrowed.
                let lane = unsafe {
                    if !in_place {
                        walk.gather(&sorting.mover, &batch, first);
                    }
                    slice::from_raw_parts_mut(first, lanes.len * lanes.width)
                };
                leaf.sort(&described, lane, &|_| true, &mut []);
                leaf.decode(&described, lane);
            });
        }
        let exit = &sorting.exit(&placement, lanes.len, sorting.packing, lanes.width);
        let written = if in_place { 0 } else { outlet.bytes() };
        // SAFETY: the regions are the worker's, and each lane is read before it is written.
        walk.run(
            written,
            [tile, spare, exit.spare_bytes()],
            &|stores, [tile, spare, turned], batch| unsafe {
                sorting.order(&batch, [tile, spare], &|_| true);
                leaf.decode(&walk.lanes(&batch, sorting.packing), tile.bytes());
                walk.write(stores, (exit, outlet), &batch, tile, lanes.len, turned);
            },
        )
    };
    // SAFETY: the batches cover the lanes once.
    unsafe { outlet.in_any_order(lanes.machine.isa(), &mut write) }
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
    let (lanes, sorting) = (sort.lanes, Sorting::new(sort, leaf, Goal::Select, (0, 0), false));
    let (walk, [tile, spare], packing) = (&sorting.walk, sorting.regions, sorting.packing);
    let placement = lanes.placement(outlet.layout, false);
    let exit = &sorting.exit(&placement, 1, packing, lanes.width);
    let [across, along] = packing.steps().map(|step| step.saturating_mul(lanes.width));
    let mut write = |outlet: &Outlet<'_>| {
        // SAFETY: the regions are the worker's, and the tile has a value at `n` of each lane.
        walk.run(
            0,
            [tile, spare, exit.spare_bytes()],
            &|stores, [tile, spare, turned], batch| unsafe {
                sorting.order(&batch, [tile, spare], &|range| range.contains(&n));
                let (chosen, described) = (tile.after(n * along), walk.lanes(&batch, packing));
                // A network's are side by side.
                let (rows, len) = if across == lanes.width {
                    (1, batch.lanes.len())
                } else {
                    (batch.lanes.len(), 1)
                };
                for row in 0..rows {
                    leaf.decode(
                        &described,
                        chosen.after(row * across).front(len * lanes.width).bytes(),
                    );
                }
                walk.write(stores, (exit, outlet), &batch, chosen, 1, turned);
            },
        )
    };
    // SAFETY: the batches cover the lanes once.
    unsafe { outlet.in_any_order(lanes.machine.isa(), &mut write) }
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
    let sorting = Sorting::new(sort, leaf, Goal::Select, (count, width), false);
    let (walk, [tile, spare]) = (&sorting.walk, sorting.regions);
    let placement = lanes.placement(outlet.layout, has_axis);
    let (made, packing) = walk.tile(count, width);
    let exit = &sorting.exit(&placement, count, packing, width);
    let mut write = |outlet: &Outlet<'_>| {
        // SAFETY: the regions are the worker's, and the leaf fills the results of each lane.
        walk.run(
            0,
            [tile, spare, made, exit.spare_bytes()],
            &|stores, [tile, spare, made, turned], batch| unsafe {
                let described = walk.lanes(&batch, sorting.packing);
                walk.gather(&sorting.mover, &batch, tile.start());
                let counts = match wanted.skips_nan {
                    true => (quantiles.count_numbers)(&described, tile.bytes()),
                    false => [lanes.len; 2],
                };
                leaf.sort(
                    &described,
                    tile.bytes(),
                    &|range| wanted.touch(counts, floats, range),
                    spare.bytes(),
                );

                (quantiles.interpolate)(
                    &described,
                    tile.bytes(),
                    wanted,
                    counts,
                    made.bytes(),
                    packing.pitch(),
                );
                walk.write(stores, (exit, outlet), &batch, made, count, turned);
            },
        )
    };
    // SAFETY: the batches cover the lanes once.
    unsafe { outlet.in_any_order(lanes.machine.isa(), &mut write) }
}
