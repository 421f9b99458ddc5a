//! Scattering sums and products through wide totals, so that each place is rounded or checked once.
//!
//! Where the values are many for the places, a table has a total for every place of a batch of lanes.
//! Otherwise the entries are sorted by place, and one total serves each place in turn. Both
//! ways do the same arithmetic, and take time and memory in proportion to the values.

use bytemuck::cast_slice_mut;

use super::job::ScatterJob;
use super::totals::{Carried, Grouped, Places};
use crate::engine::{Address, FirstMisfit, KeptScratch, Needs, Region, Scratch};
use crate::error::Result;
use crate::moves::leaves::places::{ScatterEntry, counts_len, sort_by_place};
use crate::moves::plan::scatter::{Carrying, ScatterLanes};

/// Updates the target, unless a result does not fit.
///
/// # Safety
/// The duties of [`ScatterJob`].
pub(super) unsafe fn scatter(
    job: &ScatterJob<'_>,
    carried: &Carried,
    kept: Option<&KeptScratch>,
) -> Result<()> {
    let way = job.route.carrying(carried.total_bytes);
    let regions = match way {
        Carrying::Table { span, .. } => [span.saturating_mul(carried.total_bytes), 0, 0],
        Carrying::Sorted { entries, .. } => {
            let bytes = entries.saturating_mul(size_of::<ScatterEntry>());
            [bytes, bytes, counts_len(entries) * size_of::<usize>()]
        }
    };
    let scratch = Scratch::take(Needs { kept, ..Needs::of(&regions) }, job.parts)?;
    let pass = |misfits: Option<&FirstMisfit>| {
        job.for_each_part(&|number, lanes| {
            let rooms = scratch.regions_of(number).take();
            let worker = Carrier { job, carried, misfits };
            // SAFETY: that scratch and the lanes are this thread's, and the rooms suit that way.
            unsafe {
                match way {
                    Carrying::Table { cut, .. } => {
                        lanes.for_each_batch(cut, &mut |batch| worker.by_table(batch, rooms[0]))
                    }
                    Carrying::Sorted { cut, .. } => lanes
                        .with_own_indices()
                        .for_each_batch(cut, &mut |batch| worker.in_order(batch, lanes, rooms)),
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
    /// If there is one, the results are only checked.
    misfits: Option<&'w FirstMisfit>,
}

impl Carrier<'_> {
    /// Looks for misfits among totals that lie as `len` elements of the target do, from an offset.
    ///
    /// # Safety
    /// They are the carry's.
    unsafe fn check(&self, [offset, step]: [isize; 2], totals: Address, len: usize) {
        let (misfits, misfit) =
            self.misfits.zip(self.carried.misfit).expect("integers are checked");
        let total = |index: usize| {
            Address::of(totals.bytes(index as isize * step, self.carried.total_bytes))
        };
        // SAFETY: the caller vouches for each.
        misfits.look_at([offset, step], len, &|index| unsafe { misfit(total(index)) });
    }

    /// # Safety
    /// See the type.
    unsafe fn by_table(&self, batch: &ScatterLanes, table: Region) {
        let ((nest, span), total_bytes) = (self.job.route.places(batch), self.carried.total_bytes);
        assert!(span.len() * total_bytes <= table.len);
        let total =
            |offset: isize| Address::of(table.first.bytes(offset - span.start, total_bytes));
        let (step, isa) = (nest.inner().strides[0], self.job.route.machine.isa());
        let each_run = |visit: &dyn Fn(isize, Places)| {
            nest.offsets().for_each_run(|run| {
                let ([offset], len) = (run.offsets, run.len);
                let target = Address::of(self.job.target.at(offset));
                visit(offset, Places { target, totals: total(offset), step, len, isa })
            })
        };
        // SAFETY: the totals lie as the batch's places do, and the indices pick among those.
        unsafe {
            each_run(&|_, places| (self.carried.lift)(places));
            self.job.apply(self.carried.step, batch, total(0));
            each_run(&|offset, places| match self.misfits {
                Some(_) => self.check([offset, step], places.totals, places.len),
                None => (self.carried.lower)(places),
            });
        }
    }

    /// # Safety
    /// See the type. The batch is of `lanes` [with their own indices](ScatterLanes::with_own_indices).
    unsafe fn in_order(
        &self,
        batch: &ScatterLanes,
        lanes: &ScatterLanes,
        [listed, spare, counts]: [Region; 3],
    ) {
        let (job, lookup, (block, shifts)) = (self.job, batch.lookup(), lanes.sharing_indices());
        let (len, step, isa) = (lookup.len(), lookup.step(), job.route.machine.isa());
        // SAFETY: the rooms are this thread's, and the lookup is for the indices. Each entry, at each
        // shift, is `block` neighbours of the values and of the target.
        unsafe {
            let [listed, spare] = [listed, spare].map(|it| &mut cast_slice_mut(it.bytes())[..len]);
            let mut done = 0;
            job.indices.for_each_run(&lookup, job.target, 0..len, &mut |first, found, len| {
                for (at, (entry, &place)) in (0..).zip(listed[done..][..len].iter_mut().zip(found))
                {
                    *entry = [place, first + at * step];
                }
                done += len;
            });
            let entries = sort_by_place(listed, spare, cast_slice_mut(counts.bytes()));
            for [from, to] in shifts.offsets() {
                let firsts = [job.target.at(to), job.values.at(from)].map(Address::of);
                let check = |offset: isize, totals, len| self.check([to + offset, 1], totals, len);
                let grouped = Grouped { firsts, entries, block, isa };
                (self.carried.in_turn)(grouped, self.misfits.and(Some(&check)));
            }
        }
    }
}
