//! Choosing between updating the target itself and carrying totals.

use super::carried;
use super::job::ScatterJob;
use super::update::Update;
use crate::engine::{KeptScratch, Source};
use crate::error::Result;
use crate::moves::plan::scatter::ScatterRoute;
use crate::moves::run::indices::Indices;

/// Updates the target. After an error it is as it was.
///
/// # Safety
/// The route is for these operands. `target` is a mutable view, and it and the values have the
/// update's type, with no uninitialised byte.
pub(crate) unsafe fn apply(
    target: &Source<'_>,
    indices: &Indices<'_>,
    values: &Source<'_>,
    route: &ScatterRoute,
    update: &Update,
    kept: Option<&KeptScratch>,
) -> Result<()> {
    let elements = route.whole.len() * route.whole.block;
    let traffic = elements.saturating_mul(route.width).saturating_mul(2);
    if traffic == 0 || target.layout.is_empty() {
        return Ok(());
    }
    let threads = target.threads.at_most(route.machine.useful_threads(traffic));
    // One part for each thread: finer ones would only cut rows shorter.
    let parts = route.most_parts().min(threads.count());
    let job = &ScatterJob { target, indices, values, route, update, parts };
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
            Some(carried) if !is_done => carried::scatter(job, carried, kept),
            _ => Ok(()),
        }
    }
}
