//! Writing or combining values where indices point, in place.

mod carried;
mod update;

use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use update::{OVERWRITE, PRODUCTS, SUMS, Update};

use self::update::{Entries, Pass};
use super::{
    address::{Address, Source},
    indices::{IndexSource, Indices},
    scratch::Locker,
};
use crate::{
    error::Result,
    plan::scatter::{Lanes, ScatterRoute},
};

/// Checks the indices, then updates the target. After an error it is as it was.
///
/// # Safety
/// The route is for these operands. `target` is a mutable view, and it and the values have the
/// update's type, with no uninitialised byte.
pub(crate) unsafe fn scatter(
    target: &Source<'_>,
    indices: &IndexSource<'_>,
    values: &Source<'_>,
    route: &ScatterRoute,
    update: &Update,
    locker: Option<&Locker>,
) -> Result<()> {
    let indices = indices.check(route.picked, route.machine, target.threads)?;
    // SAFETY: the caller's duties are the same.
    unsafe { apply(target, &indices, values, route, update, locker) }
}

/// # Safety
/// As for [`scatter`].
pub(super) unsafe fn apply(
    target: &Source<'_>,
    indices: &Indices<'_>,
    values: &Source<'_>,
    route: &ScatterRoute,
    update: &Update,
    locker: Option<&Locker>,
) -> Result<()> {
    let elements = route.whole.len() * route.whole.block;
    let traffic = elements.saturating_mul(route.width).saturating_mul(2);
    if traffic == 0 || target.layout.is_empty() {
        return Ok(());
    }
    let threads = target.threads.at_most(route.machine.useful_threads(traffic));
    // One part for each thread: finer ones would only cut rows shorter.
    let parts = route.most_parts().min(threads.count());
    let job = &Job { target, indices, values, route, update, parts };
    // SAFETY: the caller's duties are the job's.
    unsafe {
        let is_done = match (update.direct, update.undo) {
            (Some(add), Some(undo)) => {
                let wrapped = job.directly(add);
                if wrapped {
                    job.directly(undo);
                }
                !wrapped
            }
            (Some(direct), None) if update.carried.is_none() || !route.may_repeat => {
                !job.directly(direct)
            }
            _ => false,
        };
        match update.carried {
            Some(carried) if !is_done => carried::scatter(job, carried, locker),
            _ => Ok(()),
        }
    }
}

/// The operands of a scatter. Its `unsafe` methods have the duties of [`scatter`].
struct Job<'j> {
    target: &'j Source<'j>,
    indices: &'j Indices<'j>,
    values: &'j Source<'j>,
    route: &'j ScatterRoute,
    update: &'j Update,
    parts: usize,
}

impl Job<'_> {
    /// Calls `work` with each part of the lanes, and a seat below the number of parts.
    fn for_each_part(&self, work: &(dyn Fn(usize, &Lanes) + Sync)) {
        self.target.threads.divide_among(self.parts, self.parts, &|seat, numbers| {
            numbers.for_each(|part| work(seat, &self.route.part(part, self.parts)))
        });
    }

    /// Entries whose values are evenly spaced from an offset.
    fn entries<'e>(
        &self,
        places: Address,
        offsets: &'e [isize],
        [first, step]: [isize; 2],
        block: usize,
    ) -> Entries<'e> {
        let ScatterRoute { width, machine, .. } = *self.route;
        let (values, isa, closure) = (self.values.at(first), machine.isa(), self.update.closure);
        Entries { places, offsets, values, step, block, width, isa, closure }
    }

    /// Runs a pass on the target itself, and says whether an integer wrapped.
    ///
    /// # Safety
    /// See the type.
    unsafe fn directly(&self, pass: Pass) -> bool {
        let wrapped = AtomicBool::new(false);
        self.for_each_part(&|_, lanes| {
            // SAFETY: each part has its own lanes.
            let found = unsafe { self.apply(pass, lanes, self.target.first()) };
            wrapped.fetch_or(found, Ordering::Relaxed);
        });
        wrapped.into_inner()
    }

    /// Runs a pass on some lanes, and says whether an integer wrapped.
    ///
    /// # Safety
    /// See the type. The pass's places lie from `places` as the target's elements do, and those of these
    /// lanes are this thread's.
    unsafe fn apply(&self, pass: Pass, lanes: &Lanes, places: Address) -> bool {
        let (lookup, mut wrapped) = (&lanes.lookup(), false);
        // SAFETY: the indices were checked, and the lookup is for them.
        unsafe {
            self.indices.for_each_run(
                lookup,
                self.target,
                0..lookup.len(),
                &mut |first, offsets, len| {
                    let values = [first, lookup.step()];
                    wrapped |= pass(&self.entries(places, &offsets[..len], values, lookup.block));
                },
            );
        }
        wrapped
    }
}
