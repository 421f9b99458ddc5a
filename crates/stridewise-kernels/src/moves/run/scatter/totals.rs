//! The loops that carry places in wide totals, with their types erased.

use std::slice;

use bytemuck::Zeroable;

use super::entries::{Entries, EntryLoop, replace_each};
use crate::engine::{
    Address, Isa, LINE, Misfit, Number, Outcome, Primitive, misfit, prefetch_near, with_simd,
};
use crate::moves::leaves::places::ScatterEntry;
use crate::moves::leaves::scatter::Carry;
use crate::moves::tuning::{CARRIED_ROW_LEN, ROW_AHEAD_BYTES};

/// Evenly spaced elements of the target, and totals that are spaced alike.
#[derive(Clone, Copy)]
pub(super) struct Places {
    pub target: Address,
    pub totals: Address,
    pub step: isize,
    pub len: usize,
    pub isa: Isa,
}

/// Entries that are grouped by their places.
#[derive(Clone, Copy)]
pub(super) struct Grouped<'g> {
    /// The first elements of the target and of the values.
    pub firsts: [Address; 2],
    pub entries: &'g [ScatterEntry],
    /// The elements in an entry.
    pub block: usize,
    pub isa: Isa,
}

/// What looks at the totals of some neighbours, from an offset of the target, in place of storing them.
pub(super) type Inspect<'i> = &'i dyn Fn(isize, Address, usize);

/// The loops of a [`Carry`]. Each has the duties of a [`EntryLoop`], for its own operands.
#[derive(Debug)]
pub(super) struct Carried {
    pub total_bytes: usize,
    pub lift: unsafe fn(Places),
    /// Steps the totals.
    pub step: EntryLoop,
    pub lower: unsafe fn(Places),
    /// All three steps, for one place after another.
    pub in_turn: unsafe fn(Grouped<'_>, Option<Inspect<'_>>),
    /// What is wrong with storing a total, if the results are integers.
    pub misfit: Option<unsafe fn(Address) -> Option<Misfit>>,
}

impl Carried {
    pub const fn of<C: Carry>() -> Carried {
        Carried {
            total_bytes: size_of::<C::Total>(),
            lift: lift::<C>,
            step: step::<C>,
            lower: lower::<C>,
            in_turn: in_turn::<C>,
            misfit: if C::Value::IS_FLOAT { None } else { Some(misfit_of::<C>) },
        }
    }
}

/// # Safety
/// See [`EntryLoop`].
pub(super) unsafe fn once<C: Carry>(entries: &Entries<'_>) -> bool {
    // SAFETY: the target holds the carry's values.
    unsafe { carry_each::<C, _>(entries, C::once) }
}

/// # Safety
/// See [`EntryLoop`].
unsafe fn step<C: Carry>(entries: &Entries<'_>) -> bool {
    // SAFETY: the places are the carry's totals.
    unsafe { carry_each::<C, _>(entries, C::step) }
}

/// # Safety
/// See [`EntryLoop`], for places of type `A`.
#[inline(always)]
unsafe fn carry_each<C: Carry, A: Copy>(
    entries: &Entries<'_>,
    update: impl Fn(A, C::Value) -> A,
) -> bool {
    let update = |place, value| (update(place, value), false);
    // SAFETY: the duties are the same.
    unsafe {
        if const { C::IN_VECTORS } {
            replace_each::<true, _, _>(entries, update)
        } else {
            replace_each::<false, _, _>(entries, update)
        }
    }
}

/// Calls `visit` with each element and its total.
///
/// # Safety
/// See [`Carried`].
#[inline(always)]
unsafe fn each_place<C: Carry>(
    Places { target, totals, step, len, isa }: Places,
    visit: impl Fn(&mut C::Value, &mut C::Total),
) {
    // SAFETY: the caller vouches for `len` of each, and they are apart.
    unsafe {
        if const { C::IN_VECTORS } && step == 1 && len > 1 {
            let totals = slice::from_raw_parts_mut(totals.at(0), len);
            return isa.on_slice_narrower(
                slice::from_raw_parts_mut(target.at(0), len),
                #[inline(always)]
                move |places| places.iter_mut().zip(totals).for_each(|it| visit(it.0, it.1)),
            );
        }
        for offset in (0..len as isize).map(|index| index * step) {
            visit(&mut *target.at(offset), &mut *totals.at(offset));
        }
    }
}

/// # Safety
/// See [`Carried`].
unsafe fn lift<C: Carry>(places: Places) {
    // SAFETY: the duties are the same.
    unsafe { each_place::<C>(places, |place, total| *total = C::lift(*place)) }
}

/// # Safety
/// See [`Carried`].
unsafe fn lower<C: Carry>(places: Places) {
    // SAFETY: the duties are the same.
    unsafe { each_place::<C>(places, |place, total| store::<C>(place, *total)) }
}

#[inline(always)]
fn store<C: Carry>(place: &mut C::Value, total: C::Total) {
    // A NaN that no value reached must keep its bits, and halves are slow to round.
    let result = C::lower(total);
    let is_same = result.nearest::<f64>().to_bits() == place.cast::<f64>().to_bits();
    let keeps = if size_of::<C::Value>() == 2 { is_same } else { place.is_not_a_number() };
    *place = if C::Value::IS_FLOAT && keeps { *place } else { result.nearest() };
}

/// # Safety
/// See [`Carried`].
unsafe fn in_turn<C: Carry>(grouped: Grouped<'_>, inspect: Option<Inspect<'_>>) {
    // SAFETY: the duties are the same.
    unsafe {
        if const { C::IN_VECTORS } {
            with_simd!(grouped.isa, |_simd| each_group::<C>(grouped, None))
        } else {
            each_group::<C>(grouped, inspect)
        }
    }
}

/// # Safety
/// See [`Carried`].
#[inline(always)]
unsafe fn each_group<C: Carry>(grouped: Grouped<'_>, inspect: Option<Inspect<'_>>) {
    let Grouped { firsts, entries, block, .. } = grouped;
    let start = |side: usize, entry: &ScatterEntry| firsts[side].at::<C::Value>(entry[side]);
    // Rows come in no order that the hardware could guess.
    let lines = (block * size_of::<C::Value>()).min(ROW_AHEAD_BYTES).div_ceil(LINE);
    let lead = (ROW_AHEAD_BYTES / LINE / lines).max(2);
    let fetch = |at: usize| {
        let Some(later) = entries.get(at + lead) else { return };
        let rows = [start(0, later), start(1, later)];
        for line in 0..lines {
            rows.iter().for_each(|row| prefetch_near(row.cast::<u8>().wrapping_add(line * LINE)));
        }
    };
    let (mut totals, mut done) = ([C::Total::zeroed(); CARRIED_ROW_LEN], 0);
    // SAFETY: an entry is `block` neighbours of the values, and as many of the target.
    unsafe {
        let row = |entry, column, len| slice::from_raw_parts_mut(start(0, entry).add(column), len);
        let values = |entry, column, len| slice::from_raw_parts(start(1, entry).add(column), len);
        for group in entries.chunk_by(|a, b| a[0] == b[0]) {
            let (first, numbers) = (&group[0], done..done + group.len());
            done = numbers.end;
            if C::Value::IS_FLOAT && group.len() == 1 {
                fetch(numbers.start);
                fold_row(row(first, 0, block), values(first, 0, block), C::once);
                continue;
            }
            for column in (0..block).step_by(CARRIED_ROW_LEN) {
                let len = CARRIED_ROW_LEN.min(block - column);
                let (places, totals) = (row(first, column, len), &mut totals[..len]);
                fold_row(totals, places, |_, place| C::lift(place));
                for (entry, number) in group.iter().zip(numbers.clone()) {
                    if column == 0 {
                        fetch(number);
                    }
                    fold_row(totals, values(entry, column, len), C::step);
                }
                match inspect {
                    Some(inspect) => {
                        inspect(first[0] + column as isize, Address::of(totals.as_ptr()), len)
                    }
                    None => places.iter_mut().zip(&*totals).for_each(|it| store::<C>(it.0, *it.1)),
                }
            }
        }
    }
}

#[inline(always)]
fn fold_row<A: Copy, T: Copy>(row: &mut [A], values: &[T], step: impl Fn(A, T) -> A) {
    for (place, &value) in row.iter_mut().zip(values) {
        *place = step(*place, value);
    }
}

/// # Safety
/// There is one of the carry's totals at that address.
unsafe fn misfit_of<C: Carry>(total: Address) -> Option<Misfit> {
    // SAFETY: the caller vouches for it.
    misfit::<C::Value>(C::lower(unsafe { *total.at(0) }))
}
