//! Calling a user's slice kernel on each lane along an axis.

use std::slice;

use super::{
    address::Source,
    axis::{LaneReader, LaneWriter},
    outlet::Outlet,
    scratch::{Locker, Needs},
    workers::{Work, Worker},
};
use crate::{
    error::Result,
    mover::place_for,
    plan::{lanes::LaneRoute, placement::Exit},
};

/// A slice kernel with its types erased.
pub(crate) trait LaneKernel: Sync {
    /// Whether it changes a lane where it lies, or else fills another.
    fn in_place(&self) -> bool;

    /// # Safety
    /// Each pointer is aligned for its length of the kernel's elements, and nothing else writes
    /// there. The lane holds valid ones, and is writable if the kernel works in place.
    unsafe fn call(&self, lane: *mut u8, results: *mut u8, lens: [usize; 2]);
}

pub(crate) struct Mapping<'k, T, U>(pub &'k (dyn Fn(&[T], &mut [U]) + Sync));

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

pub(crate) struct Updating<'k, T>(pub &'k (dyn Fn(&mut [T]) + Sync));

impl<T> LaneKernel for Updating<'_, T> {
    fn in_place(&self) -> bool {
        true
    }

    unsafe fn call(&self, lane: *mut u8, _: *mut u8, [len, _]: [usize; 2]) {
        // SAFETY: the caller vouches for the lane.
        self.0(unsafe { slice::from_raw_parts_mut(place_for(lane), len) });
    }
}

/// A slice kernel's input and axis.
pub(crate) struct Task<'t> {
    pub source: &'t Source<'t>,
    pub axis: usize,
    /// Made here, if there is none for the results' width.
    pub route: Option<&'t LaneRoute>,
    pub locker: Option<&'t Locker>,
}

impl Task<'_> {
    /// # Safety
    /// The source holds what the kernel reads and the outlet takes what it makes, with no
    /// uninitialised byte. In place, both are one mutable view. A route is for their layouts.
    pub unsafe fn run(&self, kernel: &dyn LaneKernel, outlet: &Outlet<'_>) -> Result<()> {
        let (source, widths) = (self.source, [self.source.width, outlet.value_bytes]);
        // SAFETY: either route is for these operands.
        unsafe {
            match self.route {
                _ if source.layout.is_empty() && outlet.layout.is_empty() => Ok(()),
                Some(route) if route.widths == widths => {
                    map_lanes(source, route, kernel, outlet, self.locker)
                }
                _ => {
                    let route = LaneRoute::new(
                        source.layout,
                        self.axis,
                        outlet.layout,
                        widths,
                        source.machine(),
                    );
                    map_lanes(source, &route, kernel, outlet, self.locker)
                }
            }
        }
    }
}

/// # Safety
/// As for [`Task::run`].
unsafe fn map_lanes(
    source: &Source<'_>,
    route: &LaneRoute,
    kernel: &dyn LaneKernel,
    outlet: &Outlet<'_>,
    locker: Option<&Locker>,
) -> Result<()> {
    let LaneRoute { widths, machine, lens, packings, ref batches, .. } = *route;
    let (isa, in_place, mover) = (machine.isa(), kernel.in_place(), route.mover.as_ref());
    let writes = lens[1] > 0 && (mover.is_some() || !in_place);
    let exit = &Exit::new(
        &route.placement,
        [batches.lanes, lens[1].max(1)],
        packings[1],
        widths[1],
        machine,
    );
    let tile = |side: usize, used: bool| {
        usize::from(used) * packings[side].bytes([batches.lanes, lens[side]], widths[side])
    };
    let regions = [tile(0, mover.is_some()), tile(1, !in_place), exit.spare_bytes()];
    // A slice kernel does more for each byte than a copy does.
    let traffic = source
        .layout
        .len()
        .max(outlet.layout.len())
        .saturating_mul(8)
        .saturating_mul(widths[0].max(1));
    let mut write = |outlet: &Outlet<'_>| {
        let work = Work {
            items: batches.count,
            threads: source.threads.at_most(machine.useful_threads(traffic)),
            isa,
            streams: !in_place && machine.streams(outlet.bytes()),
            needs: Needs { locker, ..Needs::of(&regions) }
                .aligned_for(widths[0])
                .aligned_for(widths[1]),
            footprints: &[],
        };
        work.run(&|Worker { stores, regions }, numbers| {
            let [room, made, spare] = regions.take();
            let starts = batches.starts.steps();
            let reader =
                LaneReader { isa, width: widths[0], packing: packings[0], mover, room, starts };
            let (writer, results) =
                (LaneWriter { exit, outlet, spare }, if in_place { room } else { made });
            for batch in numbers.map(|number| batches.get(number)) {
                let (first, lanes) = (source.at(batch.offset).cast_mut(), batch.lanes.len());
                // SAFETY: the batch is this thread's, and each lane is read before it is written.
                unsafe {
                    if mover.is_some() {
                        reader.read(first, lanes, lens[0]);
                    }
                    for lane in 0..lanes {
                        let [staged, result] =
                            [0, 1].map(|side| lane * packings[side].pitch() * widths[side]);
                        let values = match mover.is_some() || lens[0] == 0 {
                            true => room.start().add(staged),
                            false => first.wrapping_offset(starts.at(lane)),
                        };
                        kernel.call(values, results.start().wrapping_add(result), lens);
                    }
                    if writes {
                        writer.write(stores, batch.lanes, 0, results.start(), lens[1]);
                    }
                }
            }
        })
    };
    // SAFETY: the batches cover the lanes once.
    unsafe { outlet.in_any_order(isa, &mut write) }
}
