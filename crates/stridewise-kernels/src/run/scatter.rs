//! Writing or combining values where indices point, in place.

use std::slice;

use super::{
    address::{Address, Source},
    indices::{IndexSource, Indices},
    scratch::{Locker, Needs, Scratch},
};
use crate::{
    arch::Isa,
    error::Result,
    mover::copy_each,
    number::{Kind, Number, PerKind, per_kind},
    plan::scatter::ScatterRoute,
};

/// Evenly spaced entries of the values, and where each goes.
pub(crate) struct Entries<'e> {
    target: Address,
    /// The running sums, which are laid out as the target is.
    sums: Address,
    offsets: &'e [isize],
    values: *const u8,
    step: isize,
    /// The elements in an entry.
    block: usize,
    width: usize,
    isa: Isa,
    /// The update's.
    closure: Address,
}

/// Applies entries in order.
///
/// # Safety
/// The values are readable, and of the function's type. Their places are writable, in the target
/// and in any sums, and no other thread has them.
type Pass = unsafe fn(&Entries<'_>);

/// What a scatter does to its places.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    direct: Pass,
    /// For a type too coarse to add many values in: three passes through `f32` sums.
    widened: &'static [Pass],
    /// What the pass calls, if anything.
    closure: Address,
}

impl Update {
    /// Replaces each place by `closure` of it and its value. The closure must outlive its use.
    pub(crate) fn combining<T: Copy, F: Fn(T, T) -> T + Sync>(closure: &F) -> Update {
        /// # Safety
        /// See [`Pass`], and the entries have that closure.
        unsafe fn combine<T: Copy, F: Fn(T, T) -> T>(entries: &Entries<'_>) {
            // SAFETY: the target holds `T`s.
            unsafe {
                let closure = &*entries.closure.at::<F>(0);
                for_each(entries, entries.target, |place: &mut T, _, value| {
                    *place = closure(*place, value)
                })
            }
        }
        Update { direct: combine::<T, F>, widened: &[], closure: Address::of(closure) }
    }
}

pub(crate) static OVERWRITE: Update =
    Update { direct: overwrite, widened: &[], closure: Address::NONE };

pub(crate) const ADDITIONS: PerKind<Update> = per_kind!(Update, |T| addition::<T>());

const fn addition<T: Number>() -> Update {
    let direct: Pass = match (T::KIND, size_of::<T>()) {
        _ if T::IS_FLOAT => add::<T>,
        (Kind::U8 | Kind::I8, _) => add::<i8>,
        (_, 2) => add::<i16>,
        (_, 4) => add::<i32>,
        (_, 8) => add::<i64>,
        _ => add::<i128>,
    };
    let is_half = T::IS_FLOAT && size_of::<T>() == 2;
    Update {
        direct,
        closure: Address::NONE,
        widened: if is_half { const { &[widen::<T>, add_widened::<T>, narrow::<T>] } } else { &[] },
    }
}

/// # Safety
/// See [`Pass`].
unsafe fn overwrite(&Entries { target, offsets, values, step, block, width, .. }: &Entries<'_>) {
    let pairs = (0..).zip(offsets).map(|(entry, &offset)| {
        (
            values.wrapping_offset(step.wrapping_mul(entry * width as isize)),
            target.bytes(offset, width),
        )
    });
    // SAFETY: the values are shared and the target unique, so they are apart.
    unsafe { copy_each(block * width, pairs) }
}

/// Calls `update` with each place of `A`s from `first`, its offset, and its value.
///
/// # Safety
/// See [`Pass`], for places of that type.
#[inline(always)]
unsafe fn for_each<T: Copy, A>(
    entries: &Entries<'_>,
    first: Address,
    update: impl Fn(&mut A, isize, T) + Copy,
) {
    let &Entries { offsets, values, step, block, isa, .. } = entries;
    let pairs = (0..).zip(offsets).map(|(entry, &offset)| {
        (values.cast::<T>().wrapping_offset(step.wrapping_mul(entry)), offset)
    });
    // SAFETY: an entry is `block` neighbours on both sides.
    unsafe {
        if block == 1 {
            return pairs
                .for_each(|(value, offset)| update(&mut *first.at(offset), offset, *value));
        }
        for (values, offset) in pairs {
            isa.on_slice_narrower(
                slice::from_raw_parts_mut(first.at(offset), block),
                #[inline(always)]
                move |places| {
                    (0..)
                        .zip(places)
                        .for_each(|(at, place)| update(place, offset + at, *values.offset(at)))
                },
            );
        }
    }
}

/// # Safety
/// See [`Pass`].
unsafe fn add<T: Number>(entries: &Entries<'_>) {
    // SAFETY: the target holds `T`s.
    unsafe { for_each(entries, entries.target, |sum: &mut T, _, value| *sum = sum.plus(value)) }
}

/// # Safety
/// See [`Pass`].
unsafe fn widen<T: Number>(entries: &Entries<'_>) {
    let target = entries.target;
    // SAFETY: the target has a `T` at each sum's offset.
    unsafe {
        for_each(entries, entries.sums, move |sum: &mut f32, at, _: T| {
            *sum = target.at::<T>(at).read().cast()
        })
    }
}

/// # Safety
/// See [`Pass`].
unsafe fn add_widened<T: Number>(entries: &Entries<'_>) {
    // SAFETY: the sums are `f32`s.
    unsafe {
        for_each(entries, entries.sums, |sum: &mut f32, _, value: T| *sum += value.cast::<f32>())
    }
}

/// # Safety
/// See [`Pass`].
unsafe fn narrow<T: Number>(entries: &Entries<'_>) {
    let sums = entries.sums;
    // SAFETY: there is a sum at each place's offset.
    unsafe {
        for_each(entries, entries.target, move |place: &mut T, at, _: T| {
            *place = sums.at::<f32>(at).read().cast()
        })
    }
}

/// Checks the indices, then updates the target.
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
    let (width, machine) = (route.width, route.machine);
    let traffic = (route.whole.len() * route.whole.block).saturating_mul(width).saturating_mul(2);
    let Some(span) = target.layout.span().filter(|_| traffic > 0) else { return Ok(()) };
    let widens = route.may_repeat && !update.widened.is_empty();
    let passes = if widens { update.widened } else { slice::from_ref(&update.direct) };
    let cells = if widens { span.end().abs_diff(*span.start()) + 1 } else { 0 };
    let regions = [cells.saturating_mul(size_of::<f32>())];
    let scratch = Scratch::take(Needs { locker, ..Needs::of(&regions) }, 1)?;
    let [sums] = scratch.seat(0).take();
    let sums = Address::of(sums.first.at::<f32>(target.layout.offset() - span.start()));
    let threads = target.threads.at_most(machine.useful_threads(traffic));
    // One part for each thread: finer ones would only cut rows shorter.
    let parts = route.most_parts().min(threads.count());
    threads.divide(parts, &|numbers| {
        for lookup in numbers.map(|part| route.part(part, parts)) {
            let (step, block, isa) = (lookup.step(), lookup.block, machine.isa());
            for pass in passes {
                // SAFETY: the indices were checked, and each part has its own lanes.
                unsafe {
                    indices.for_each_run(
                        &lookup,
                        target,
                        0..lookup.len(),
                        &mut |start, offsets, len| {
                            let (target, offsets, values) =
                                (target.first(), &offsets[..len], values.at(start));
                            pass(&Entries {
                                target,
                                sums,
                                offsets,
                                values,
                                step,
                                block,
                                width,
                                isa,
                                closure: update.closure,
                            });
                        },
                    );
                }
            }
        }
    });
    Ok(())
}
