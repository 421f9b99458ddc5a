//! Scattering sums and products through wide totals, so that each place is rounded or checked once.
//!
//! Where the values are many for the places, a table has a total for every place of a batch of lanes.
//! Otherwise the entries that share a place are chained, and one total serves each place in turn. Both
//! ways do the same arithmetic, and take time and memory in proportion to the values.

use bytemuck::cast_slice_mut;

use super::job::ScatterJob;
use super::update::{Carried, Entries, Places};
use crate::engine::{
    Address, FirstMisfit, KeptScratch, Needs, Region, Scratch, for_each_run, prefetch_bytes,
};
use crate::error::Result;
use crate::moves::leaves::scatter::Chains;
use crate::moves::plan::scatter::{Carrying, ScatterLanes};
use crate::moves::tuning::CHAINED_ROW_LEN;

/// Updates the target, unless a result does not fit.
///
/// # Safety
/// The duties of [`ScatterJob`].
pub(super) unsafe fn scatter(
    job: &ScatterJob<'_>,
    carried: &Carried,
    kept: Option<&KeptScratch>,
) -> Result<()> {
    let (way, word) = (job.route.carrying(carried.total_bytes), size_of::<usize>());
    let regions = match way {
        Carrying::Table { span, .. } => [span.saturating_mul(carried.total_bytes), 0, 0, 0],
        Carrying::Chains { entries, .. } => [
            CHAINED_ROW_LEN * carried.total_bytes,
            entries.saturating_mul(word),
            entries.saturating_mul(word),
            Chains::table_len(entries).saturating_mul(word),
        ],
    };
    let scratch = Scratch::take(Needs { kept, ..Needs::of(&regions) }, job.parts)?;
    let pass = |misfits: Option<&FirstMisfit>| {
        job.for_each_part(&|number, lanes| {
            let [totals, rooms @ ..] = scratch.regions_of(number).take::<4>();
            let worker = Carrier { job, carried, totals, misfits };
            // SAFETY: that scratch and the lanes are this thread's, and the rooms suit that way.
            unsafe {
                match way {
                    Carrying::Table { cut, .. } => {
                        lanes.for_each_batch(cut, &mut |batch| worker.by_table(batch))
                    }
                    Carrying::Chains { cut, .. } => lanes
                        .with_own_indices()
                        .for_each_batch(cut, &mut |batch| worker.by_chains(batch, lanes, rooms)),
                }
            }
        })
    };
    if carried.misfit.is_some() {
        let misfits = FirstMisfit::new();
        pass(Some(&misfits));
        misfits.into_result(job.target.layout)?;
    }
    pass(None);
    Ok(())
}

/// Each method has the duties of [`ScatterJob`], for lanes that are this thread's.
struct Carrier<'w> {
    job: &'w ScatterJob<'w>,
    carried: &'w Carried,
    totals: Region,
    /// If there is one, the results are only checked.
    misfits: Option<&'w FirstMisfit>,
}

impl Carrier<'_> {
    /// The elements from `offset` on, and their totals from the one at `slot`.
    fn places(&self, offset: isize, slot: isize, step: isize, len: usize) -> Places {
        Places {
            target: Address::of(self.job.target.at(offset)),
            totals: Address::of(self.totals.first.bytes(slot, self.carried.total_bytes)),
            step,
            len,
            isa: self.job.route.machine.isa(),
        }
    }

    /// Stores the totals of the places from `offset` on, or checks them.
    ///
    /// # Safety
    /// See the type.
    unsafe fn finish(&self, offset: isize, places: Places) {
        let Some((misfits, misfit)) = self.misfits.zip(self.carried.misfit) else {
            // SAFETY: these are elements of the target, and their totals.
            return unsafe { (self.carried.lower)(places) };
        };
        let total = |index: usize| {
            places.totals.bytes(index as isize * places.step, self.carried.total_bytes)
        };
        // SAFETY: those are the places' totals.
        misfits.look_at([offset, places.step], places.len, &|at| unsafe {
            misfit(Address::of(total(at)))
        });
    }

    /// # Safety
    /// See the type. The totals have room for the batch's span.
    unsafe fn by_table(&self, batch: &ScatterLanes) {
        let (nest, span) = self.job.route.places(batch);
        assert!(span.len() * self.carried.total_bytes <= self.totals.len);
        let each_run = |visit: &dyn Fn(isize, Places)| {
            nest.offsets().for_each_run(|run| {
                let [offset] = run.offsets;
                visit(
                    offset,
                    self.places(offset, offset - span.start, nest.inner().strides[0], run.len),
                )
            })
        };
        // SAFETY: the totals lie as the batch's places do, and the indices pick among those.
        unsafe {
            each_run(&|_, places| (self.carried.lift)(places));
            let totals = self.places(0, -span.start, 1, 0).totals;
            self.job.apply(self.carried.step, batch, totals);
            each_run(&|offset, places| self.finish(offset, places));
        }
    }

    /// # Safety
    /// See the type. The batch is of `lanes` [with their own indices](Lanes::with_own_indices), and the
    /// rooms suit its entries.
    unsafe fn by_chains(
        &self,
        batch: &ScatterLanes,
        lanes: &ScatterLanes,
        [offsets, links, table]: [Region; 3],
    ) {
        let (job, lookup, (block, shifts)) = (self.job, batch.lookup(), lanes.sharing_indices());
        let (len, step) = (lookup.len(), lookup.step());
        // SAFETY: the rooms are this thread's, and the lookup is for the indices. Each entry, at each
        // shift, is `block` neighbours of the values and of the target.
        unsafe {
            let offsets = &mut cast_slice_mut::<u8, isize>(offsets.bytes())[..len];
            let mut rest = &mut offsets[..];
            job.indices.for_each_run(&lookup, job.target, 0..len, &mut |_, found, len| {
                let run = rest.split_off_mut(..len).expect("each entry has an offset");
                run.copy_from_slice(&found[..len]);
            });
            let links = &mut cast_slice_mut(links.bytes())[..len];
            let chains = Chains::new(offsets, links, cast_slice_mut(table.bytes()));
            let once = job.update.direct.filter(|_| self.carried.misfit.is_none());
            for [from, to] in shifts.offsets() {
                let value_of = |entry: usize| {
                    from + lookup.plain.offsets_at(entry).expect("the entry exists")[0]
                };
                let mut entry = 0;
                for_each_run(&lookup.plain, 0..len, &mut |first, len| {
                    let (start, end) = (entry, entry + len);
                    while entry < end {
                        if let Some(once) = once
                            && let alone @ 1.. = chains.alone(entry, end)
                        {
                            let value = from + first + (entry - start) as isize * step;
                            let (places, run) =
                                (Address::of(job.target.at(to)), &offsets[entry..][..alone]);
                            once(&job.entries(places, run, [value, step], block));
                            entry += alone;
                            continue;
                        }
                        if chains.is_first(entry) {
                            self.follow(&chains, entry, to + offsets[entry], block, value_of);
                        }
                        entry += 1;
                    }
                });
            }
        }
    }

    /// Brings the values of a chain into the `block` elements from `offset`.
    ///
    /// # Safety
    /// See the type. `value_of` gives the offset of each entry's values.
    unsafe fn follow(
        &self,
        chains: &Chains<'_>,
        first: usize,
        offset: isize,
        block: usize,
        value_of: impl Fn(usize) -> isize,
    ) {
        for column in (0..block).step_by(CHAINED_ROW_LEN) {
            let (len, column) = (CHAINED_ROW_LEN.min(block - column), column as isize);
            assert!(len * self.carried.total_bytes <= self.totals.len);
            let (places, mut entry) = (self.places(offset + column, 0, 1, len), Some(first));
            // SAFETY: there is a total for each of these elements.
            unsafe {
                (self.carried.lift)(places);
                while let Some(this) = entry {
                    entry = chains.next(this);
                    if let Some(next) = entry {
                        let values = self.job.values;
                        prefetch_bytes(values.at(value_of(next) + column), len * values.width);
                    }
                    let entries: Entries<'_> =
                        self.job.entries(places.totals, &[0], [value_of(this) + column, 0], len);
                    (self.carried.step)(&entries);
                }
                self.finish(offset + column, places);
            }
        }
    }
}
