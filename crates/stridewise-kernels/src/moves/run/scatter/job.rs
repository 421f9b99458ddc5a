//! Running a pass over the entries of a scatter.

use std::sync::atomic::{AtomicBool, Ordering};

use super::entries::{Entries, EntryLoop};
use super::update::Update;
use crate::engine::{Address, Source};
use crate::moves::plan::scatter::{ScatterLanes, ScatterRoute};
use crate::moves::run::indices::Indices;

/// The operands of a scatter. Its `unsafe` methods have the duties of [`apply`](super::apply).
pub(super) struct ScatterJob<'j> {
    pub target: &'j Source<'j>,
    pub indices: &'j Indices<'j>,
    pub values: &'j Source<'j>,
    pub route: &'j ScatterRoute,
    pub update: &'j Update,
    pub parts: usize,
}

impl ScatterJob<'_> {
    /// Calls `work` with each part of the lanes, and a worker's number, which is below that of parts.
    pub fn for_each_part(&self, work: &(dyn Fn(usize, &ScatterLanes) + Sync)) {
        self.target.threads.divide_among(self.parts, self.parts, &|number, numbers| {
            numbers.for_each(|part| work(number, &self.route.part(part, self.parts)))
        });
    }

    /// Runs a pass on the target itself, and says whether an integer wrapped.
    ///
    /// # Safety
    /// See the type.
    pub unsafe fn directly(&self, pass: EntryLoop) -> bool {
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
    pub unsafe fn apply(&self, pass: EntryLoop, lanes: &ScatterLanes, places: Address) -> bool {
        let (lookup, mut wrapped) = (&lanes.lookup(), false);
        // SAFETY: the indices were checked, and the lookup is for them.
        unsafe {
            self.indices.for_each_run(
                lookup,
                self.target,
                0..lookup.len(),
                &mut |first, offsets, len| {
                    let ScatterRoute { width, machine, .. } = *self.route;
                    let (offsets, values, closure) =
                        (&offsets[..len], self.values.at(first), self.update.closure);
                    let (step, block, isa) = (lookup.step(), lookup.block, machine.isa());
                    wrapped |= pass(&Entries {
                        places,
                        offsets,
                        values,
                        step,
                        block,
                        width,
                        isa,
                        closure,
                    });
                },
            );
        }
        wrapped
    }
}
