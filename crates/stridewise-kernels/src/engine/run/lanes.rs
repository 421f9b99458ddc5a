//! Calling a user's slice kernel on each lane along an axis.

use std::slice;

use bytemuck::{NoUninit, Zeroable};
use stridewise_access::ViewMut;
use stridewise_layout::{Axes, Axis};

use super::axis::{AxisWalk, Turn};
use super::call::{Call, in_place};
use super::outlet::Outlet;
use super::scratch::{KeptScratch, Needs};
use super::source::Source;
use super::threads::Threads;
use crate::engine::mover::place_for;
use crate::engine::operand::Configured;
use crate::engine::plan::checks::check_planned;
use crate::engine::plan::lanes::LaneRoute;
use crate::engine::plan::placement::Exit;
use crate::engine::plan::planned::Planned;
use crate::engine::target::{Done, Target};
use crate::error::Result;

/// A slice kernel with its types erased.
trait LaneKernel: Sync {
    /// Whether it changes a lane where it lies, or else fills another.
    fn in_place(&self) -> bool;

    /// # Safety
    /// Each pointer is aligned for its length of the kernel's elements, and nothing else writes
    /// there. The lane holds valid ones, and is writable if the kernel works in place.
    unsafe fn call(&self, lane: *mut u8, results: *mut u8, lens: [usize; 2]);
}

struct Mapping<'k, T, U>(pub &'k (dyn Fn(&[T], &mut [U]) + Sync));

impl<T, U: bytemuck::Zeroable> LaneKernel for Mapping<'_, T, U> {
    fn in_place(&self) -> bool {
        false
    }

    unsafe fn call(&self, lane: *mut u8, results: *mut u8, [read, written]: [usize; 2]) {
        // SAFETY: the caller vouches for both, and zeroes are valid results.
        unsafe {
            place_for::<U>(results).write_bytes(0, written);
            self.0(
                slice::from_raw_parts(place_for(lane), read),
                slice::from_raw_parts_mut(place_for(results), written),
            );
        }
    }
}

struct Updating<'k, T>(pub &'k (dyn Fn(&mut [T]) + Sync));

impl<T> LaneKernel for Updating<'_, T> {
    fn in_place(&self) -> bool {
        true
    }

    unsafe fn call(&self, lane: *mut u8, _: *mut u8, [len, _]: [usize; 2]) {
        // SAFETY: the caller vouches for the lane.
        self.0(unsafe { slice::from_raw_parts_mut(place_for(lane), len) });
    }
}

/// Calls `kernel` with each lane, and with the lane of results to overwrite.
pub(crate) fn map_lanes<
    T: NoUninit + Sync,
    U: NoUninit + Zeroable + Send,
    D: Target<U, Sink: Sync>,
>(
    call: Call<'_, T, LaneRoute>,
    kept: Option<&KeptScratch>,
    target: D,
    kernel: &(dyn Fn(&[T], &mut [U]) + Sync),
) -> Result<Done<D, U>> {
    let (source, axis) = (call.source(), call.request().axis);
    // SAFETY: the kernel has the operands' types, and every lane is then written.
    unsafe {
        call.write(target, |outlet| {
            run(source, axis, (call.route(), kept), &Mapping(kernel), outlet)
        })
    }
}

/// Calls `kernel` on each lane, where it lies or on a copy that is then written back.
pub(crate) fn update_lanes<T: NoUninit + Send>(
    target: Configured<'_, ViewMut<'_, T>>,
    axis: impl Axis,
    kernel: &(dyn Fn(&mut [T]) + Sync),
) -> Result<()> {
    let axis = axis.resolve(target.view.rank())?;
    // SAFETY: the source and the outlet are one mutable view of `T`.
    in_place(target, |source, outlet| unsafe {
        run(&source, axis, (None, None), &Updating(kernel), outlet)
    })
}

/// The same by a plan, if the view suits that.
pub(crate) fn update_lanes_by<T: NoUninit + Send>(
    plan: &Planned<LaneRoute>,
    kept: &KeptScratch,
    target: ViewMut<'_, T>,
    kernel: &(dyn Fn(&mut [T]) + Sync),
    threads: Threads<'_>,
) -> Result<()> {
    in_place(Configured::new(target), |source, outlet| {
        let source = source.admitted(plan.input(), threads)?;
        check_planned("output", plan.output(), source.layout)?;
        let planned = (Some(plan.route()), Some(kept));
        // SAFETY: the source and the outlet are one mutable view of `T`, which suits the plan.
        unsafe { run(&source, plan.request().axis, planned, &Updating(kernel), outlet) }
    })
}

/// # Safety
/// The source holds what the kernel reads and the outlet takes what it makes, with no
/// uninitialised byte. In place, both are one mutable view. A route is for their layouts.
unsafe fn run(
    source: &Source<'_>,
    axis: usize,
    (planned, kept): (Option<&LaneRoute>, Option<&KeptScratch>),
    kernel: &dyn LaneKernel,
    outlet: &Outlet<'_>,
) -> Result<()> {
    if source.layout.is_empty() && outlet.layout.is_empty() {
        return Ok(());
    }
    // A plan is not told the width of the results, so it takes them for the input's.
    let (widths, mut fresh) = ([source.width, outlet.value_bytes], None);
    let route = planned.filter(|route| route.widths == widths).unwrap_or_else(|| {
        let way = (source.machine(), source.must_be_fetched());
        fresh.insert(LaneRoute::new(source.layout, axis, outlet.layout, widths, way))
    });
    let LaneRoute { machine, lens, packings, ref batches, ref gather, .. } = *route;
    let in_place = kernel.in_place();
    let writes = lens[1] > 0 && (gather.is_some() || !in_place);
    let size = [batches.lanes, lens[1].max(1)];
    let exit = &Exit::new(&route.placement, size, packings[1], widths[1], machine);
    let tile = |side: usize, used: bool| {
        usize::from(used) * packings[side].bytes([batches.lanes, lens[side]], widths[side])
    };
    let regions = [tile(0, gather.is_some()), tile(1, !in_place)];
    let needs = Needs { kept, ..Needs::of(&regions) }.aligned_for(widths[0]).aligned_for(widths[1]);
    // A slice kernel does more for each byte than a copy does.
    let traffic = source.layout.len().max(outlet.layout.len()).saturating_mul(8 * widths[0].max(1));
    let walk = AxisWalk {
        streams: !in_place && machine.streams(outlet.bytes()),
        outputs: &[(exit, outlet)],
        ..AxisWalk::new(source, (batches, Axes::new(axis, source.layout.rank())?), traffic, needs)
    };
    // SAFETY: each batch is one thread's, and each lane is read before it is written.
    unsafe {
        walk.run(&|worker| {
            let [room, made] = worker.regions.take();
            let results = if in_place { room } else { made };
            while let Some(Turn { batch, .. }) = worker.next_turn() {
                if let Some(gather) = gather {
                    worker.gather(gather, &batch, room);
                }
                for lane in 0..batch.lanes.len() {
                    let [staged, result] =
                        [0, 1].map(|side| lane * packings[side].pitch() * widths[side]);
                    let values = match gather.is_some() || lens[0] == 0 {
                        true => room.start().add(staged),
                        false => source
                            .at(batch.offset)
                            .cast_mut()
                            .wrapping_offset(batches.starts.steps().at(lane)),
                    };
                    kernel.call(values, results.start().wrapping_add(result), lens);
                }
                if writes {
                    worker.write(0, &batch, 0, results.start(), lens[1]);
                }
            }
        })
    }
}
