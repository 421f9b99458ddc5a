//! Gathering slices or elements by index.

use std::mem;
use std::sync::atomic::AtomicBool;

use bytemuck::NoUninit;
use stridewise_access::View;
use stridewise_layout::Layout;

use super::indices::{IndexSource, Indices, index_source};
use crate::engine::tuning::{FLUSH_BYTES, LONG_RUN_BYTES, PREFETCH_DISTANCE};
use crate::engine::{
    Call, Destination, Integer, Outlet, Receiver, Source, arch, check_planned, copy_each,
};
use crate::error::Result;
use crate::moves::plan::lookup::Picked;
use crate::moves::plan::take::{FEW_INDICES, Take, TakeRequest, TakeRoute};

pub(crate) fn take<T: NoUninit + Send + Sync, D: Receiver<T>>(
    call: Call<'_, T, TakeRoute>,
    indices: &View<'_, impl Integer>,
    target: D,
) -> Result<D::Done> {
    let (&TakeRequest { take, axis, indices: ref expected }, indices) =
        (call.request(), &index_source(indices));
    check_planned("index operand", expected, indices.source.layout)?;
    // SAFETY: the outlet has the result's shape and type, and every position is then written.
    unsafe {
        call.write(target, |outlet| {
            check_and_take(
                take,
                call.source(),
                axis,
                indices,
                call.route(),
                (outlet, D::IS_PRIVATE),
            )
        })
    }
}

/// Checks the indices, and gathers by a route that is `planned` for these operands or else made here.
/// A private outlet may be written even if an index is wrong.
///
/// # Safety
/// The outlet has the shape of the result, and takes the source's elements, which have no
/// uninitialised byte.
unsafe fn check_and_take(
    take: Take,
    source: &Source<'_>,
    axis: usize,
    indices: &IndexSource<'_>,
    planned: Option<&TakeRoute>,
    (outlet, is_private): (&Outlet<'_>, bool),
) -> Result<()> {
    let (input, by, machine) = (source.layout, indices.source.layout, source.machine());
    let (picked, bytes) = (
        planned.map_or_else(|| Picked::new(input, axis), |route| route.picked),
        outlet.layout.len().saturating_mul(source.width),
    );
    // Checking many indices as they are used saves a trip through memory.
    let is_far = machine.prefetches(by.len().saturating_mul(indices.source.width));
    if is_private && is_far && bytes > 0 && picked.extent > 0 {
        let any_wrong = AtomicBool::new(false);
        let unchecked = indices.check_later(picked, machine, &any_wrong);
        // SAFETY: those indices pick only what exists.
        unsafe { plan_and_take(take, source, axis, (&unchecked, by), outlet)? };
        return if any_wrong.into_inner() {
            indices.check(picked, machine, source.threads).map(drop)
        } else {
            Ok(())
        };
    }
    let indices = indices.check(picked, machine, source.threads)?;
    let is_small = planned.map_or_else(
        || take.is_small([input, by, outlet.layout], source.width, machine),
        |it| it.is_small,
    );
    // SAFETY: the indices were just checked.
    unsafe {
        match (outlet.memory().filter(|_| is_small), by.single_step(), planned) {
            (Some(output), Some(step), _) => {
                slices(source, axis, &indices, [by.len() as isize, step], output.at(0))
            }
            (.., Some(route)) => by_route(source, &indices, route, outlet)?,
            _ => plan_and_take(take, source, axis, (&indices, by), outlet)?,
        }
    }
    Ok(())
}

/// # Safety
/// As for [`take`], for row-major operands that are not empty, and `count` indices `step` apart.
#[inline(always)]
unsafe fn slices(
    source: &Source<'_>,
    axis: usize,
    indices: &Indices<'_>,
    [count, step]: [isize; 2],
    mut target: *mut u8,
) {
    let shape = source.layout.shape();
    let (outer, inner) =
        (shape[..axis].iter().product(), shape[axis + 1..].iter().product::<usize>());
    let (size, mut table) = (inner * source.width, [0; FEW_INDICES]);
    let offsets = &mut table[..count as usize];
    // SAFETY: each index picks a slice of `size` bytes, and they follow each other in the output.
    unsafe {
        indices.offsets([0; 2], [0, step], offsets);
        for first in (0..outer).map(|at: usize| (at * shape[axis] * inner) as isize) {
            let pair = |(entry, &offset): (usize, &isize)| {
                (source.at(first + offset), target.add(entry * size))
            };
            copy_each(size, offsets.iter().enumerate().map(pair));
            target = target.add(offsets.len() * size);
        }
    }
}

/// # Safety
/// As for [`take`].
#[inline(never)]
unsafe fn plan_and_take(
    take: Take,
    source: &Source<'_>,
    axis: usize,
    (indices, by): (&Indices<'_>, &Layout),
    outlet: &Outlet<'_>,
) -> Result<()> {
    let route = TakeRoute::new(
        take,
        [source.layout, by, outlet.layout],
        axis,
        source.width,
        source.machine(),
    );
    // SAFETY: it was just planned for them.
    unsafe { by_route(source, indices, &route, outlet) }
}

/// # Safety
/// As for [`take`], and the route is for these operands.
#[inline(never)]
pub(super) unsafe fn by_route(
    source: &Source<'_>,
    indices: &Indices<'_>,
    route: &TakeRoute,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let (lookup, far, first, width) = (&route.lookup, route.is_far, source.first(), route.width);
    let (block, step) = (lookup.block, lookup.step());
    let fill = |to: &Destination<'_>| {
        // Whether the entries of a run are one run of the output too.
        let (size, joined) = (block * width, block == 1 || step == block as isize);
        let (batch, ahead) = ((FLUSH_BYTES / size).max(1), PREFETCH_DISTANCE.div_ceil(size));
        let entry = move |&offset: &isize| first.bytes(offset, width).cast_const();
        to.divide(lookup.len(), if block == 1 { step } else { 1 }, &|writer, entries| {
            // SAFETY: the indices were checked, so each offset starts an entry of the input, and
            // each thread has its own entries of the output.
            let mut visit = |start: isize, offsets: &[isize], len: usize| unsafe {
                if !joined || size >= LONG_RUN_BYTES {
                    for (number, offset) in offsets[..len].iter().enumerate() {
                        let later = offsets.get(number + ahead).filter(|_| far).map(entry);
                        writer.seek(start + number as isize * step, block);
                        writer.copy(entry(offset), size, later);
                    }
                    return;
                }
                writer.seek(start, len * block);
                for (number, now) in offsets[..len].chunks(batch).enumerate() {
                    // Out-of-order execution overlaps the misses of single elements by itself.
                    if far && block > 1 {
                        let later = offsets.iter().skip((number + 1) * batch).take(now.len());
                        later.for_each(|offset| arch::prefetch_bytes(entry(offset), size));
                    }
                    let mut place = writer.room(now.len() * size);
                    let pair = move |offset| {
                        let next = place.add(size);
                        (entry(offset), mem::replace(&mut place, next))
                    };
                    copy_each(size, now.iter().map(pair));
                }
            };
            // SAFETY: the route is for these indices.
            unsafe { indices.for_each_run(lookup, source, entries, &mut visit) }
        })
    };
    // SAFETY: the entries cover each position once.
    unsafe { Destination { outlet, machine: route.machine, threads: source.threads }.write(&fill) }
}
