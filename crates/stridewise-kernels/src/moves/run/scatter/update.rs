//! What a scatter does to its places, as loops with their types erased.

use std::slice;

use crate::engine::{
    Address, Isa, Misfit, Number, Outcome, PerKind, Primitive, copy_each, misfit, per_kind,
    prefetch_ahead,
};
use crate::moves::leaves::scatter::{
    Carry, CompensatedSum, FloatProduct, IntegerProduct, IntegerSum, NarrowSum,
};

/// Evenly spaced entries of the values, and where each goes.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'e> {
    /// The target's first element, or its total.
    pub(super) places: Address,
    pub(super) offsets: &'e [isize],
    pub(super) values: *const u8,
    pub(super) step: isize,
    /// The elements in an entry.
    pub(super) block: usize,
    pub(super) width: usize,
    pub(super) isa: Isa,
    /// The update's.
    pub(super) closure: Address,
}

/// Applies entries in order, and says whether an integer wrapped.
///
/// # Safety
/// The values are readable, and of the function's type. So are their places, or their totals, which are
/// writable too and which no other thread has.
pub(super) type EntryLoop = unsafe fn(&Entries<'_>) -> bool;

/// Evenly spaced elements of the target, and totals that are spaced alike.
#[derive(Clone, Copy)]
pub(super) struct Places {
    pub target: Address,
    pub totals: Address,
    pub step: isize,
    pub len: usize,
    pub isa: Isa,
}

/// The loops of a [`Carry`]. Each has the duties of a [`EntryLoop`], for its own operands.
#[derive(Debug)]
pub(super) struct Carried {
    pub total_bytes: usize,
    pub lift: unsafe fn(Places),
    /// Steps the totals.
    pub step: EntryLoop,
    pub lower: unsafe fn(Places),
    /// What is wrong with storing a total, if the results are integers.
    pub misfit: Option<unsafe fn(Address) -> Option<Misfit>>,
}

/// What a scatter does to its places.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// Works on the target itself. With a carry, that is right only for a float that has one value, and
    /// for integers that did not wrap.
    pub(super) direct: Option<EntryLoop>,
    /// Takes back what the direct pass did.
    pub(super) undo: Option<EntryLoop>,
    pub(super) carried: Option<&'static Carried>,
    /// What the direct pass calls, if anything.
    pub(super) closure: Address,
}

impl Update {
    const fn directly(pass: EntryLoop) -> Update {
        Update { direct: Some(pass), undo: None, carried: None, closure: Address::NONE }
    }

    /// Replaces each place by `closure` of it and its value. The closure must outlive its use.
    pub(crate) fn combining<T: Copy, F: Fn(T, T) -> T + Sync>(closure: &F) -> Update {
        /// # Safety
        /// See [`EntryLoop`], and the entries have that closure.
        unsafe fn combine<T: Copy, F: Fn(T, T) -> T>(entries: &Entries<'_>) -> bool {
            // SAFETY: the target holds `T`s.
            unsafe {
                let closure = &*entries.closure.at::<F>(0);
                replace_each::<true, T, T>(entries, |place, value| (closure(place, value), false))
            }
        }
        Update { closure: Address::of(closure), ..Update::directly(combine::<T, F>) }
    }

    const fn carrying<C: Carry>() -> Update {
        let carried = const {
            &Carried {
                total_bytes: size_of::<C::Total>(),
                lift: lift::<C>,
                step: step::<C>,
                lower: lower::<C>,
                misfit: if C::Value::IS_FLOAT { None } else { Some(misfit_of::<C>) },
            }
        };
        let direct: Option<EntryLoop> = if C::Value::IS_FLOAT { Some(once::<C>) } else { None };
        Update { direct, undo: None, carried: Some(carried), closure: Address::NONE }
    }
}

pub(crate) static OVERWRITE: Update = Update::directly(overwrite);
pub(crate) const SUMS: PerKind<Update> = per_kind!(Update, |T| sum::<T>());
pub(crate) const PRODUCTS: PerKind<Update> = per_kind!(Update, |T| match T::IS_FLOAT {
    true => Update::carrying::<FloatProduct<T>>(),
    false => Update::carrying::<IntegerProduct<T>>(),
});

const fn sum<T: Number>() -> Update {
    match size_of::<T>() {
        _ if !T::IS_FLOAT => Update {
            direct: Some(add::<T>),
            undo: Some(subtract::<T>),
            ..Update::carrying::<IntegerSum<T>>()
        },
        8 => Update::carrying::<CompensatedSum>(),
        _ => Update::carrying::<NarrowSum<T>>(),
    }
}

/// # Safety
/// See [`EntryLoop`].
unsafe fn overwrite(entries: &Entries<'_>) -> bool {
    let &Entries { places, offsets, values, step, block, width, .. } = entries;
    let pairs = (0..).zip(offsets).map(|(entry, &offset)| {
        (
            values.wrapping_offset(step.wrapping_mul(entry * width as isize)),
            places.bytes(offset, width),
        )
    });
    // SAFETY: the values are shared and the target unique, so they are apart.
    unsafe { copy_each(block * width, pairs) };
    false
}

/// Replaces each place by what `update` makes of it and its value, and says whether that ever gave true.
/// Without `VECTORS`, no loop is compiled for each instruction set.
///
/// # Safety
/// See [`EntryLoop`], for places of type `A`.
#[inline(always)]
unsafe fn replace_each<const VECTORS: bool, T: Copy, A: Copy>(
    entries: &Entries<'_>,
    update: impl Fn(A, T) -> (A, bool),
) -> bool {
    /// The bytes of a later entry's row that are prefetched, and how many entries later it is.
    const AHEAD: [usize; 2] = [512, 4];
    let &Entries { places, offsets, values, step, block, isa, .. } = entries;
    let (values, mut any) = (values.cast::<T>(), false);
    let firsts = (0..).map(|entry| values.wrapping_offset(step.wrapping_mul(entry)));
    // SAFETY: an entry is `block` neighbours on both sides.
    unsafe {
        let along = |row: &mut [A], values: *const T| {
            row.iter_mut().enumerate().fold(false, |any, (at, place)| {
                let flag;
                (*place, flag) = update(*place, *values.add(at));
                any | flag
            })
        };
        if block == 1 {
            return firsts.zip(offsets).fold(false, |any, (value, &offset)| {
                any | along(slice::from_mut(&mut *places.at(offset)), value)
            });
        }
        for (entry, (values, &offset)) in firsts.zip(offsets).enumerate() {
            let row = slice::from_raw_parts_mut(places.at::<A>(offset), block);
            if let Some(later) = offsets.get(entry + AHEAD[1]) {
                let front = &row[..block.min(AHEAD[0] / size_of::<A>().max(1))];
                prefetch_ahead(front, (later - offset).wrapping_mul(size_of::<A>() as isize));
            }
            if const { VECTORS } {
                isa.on_slice_narrower(
                    row,
                    #[inline(always)]
                    |row| any |= along(row, values),
                );
            } else {
                any |= along(row, values);
            }
        }
    }
    any
}

/// # Safety
/// See [`EntryLoop`].
unsafe fn add<T: Number>(entries: &Entries<'_>) -> bool {
    let update = |place: T, value: T| {
        let sum = place.plus(value);
        (sum, (sum < place) != (value < T::zeroed()))
    };
    // SAFETY: the target holds `T`s.
    unsafe { replace_each::<true, T, T>(entries, update) }
}

/// # Safety
/// See [`EntryLoop`].
unsafe fn subtract<T: Number>(entries: &Entries<'_>) -> bool {
    // SAFETY: the target holds `T`s.
    unsafe { replace_each::<false, T, T>(entries, |place, value| (place.minus(value), false)) }
}

/// # Safety
/// See [`EntryLoop`].
unsafe fn once<C: Carry>(entries: &Entries<'_>) -> bool {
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
    let store = |place: &mut C::Value, total: &mut C::Total| {
        // A NaN that no value reached must keep its bits, and halves are slow to round.
        let result = C::lower(*total);
        let is_same = result.nearest::<f64>().to_bits() == place.cast::<f64>().to_bits();
        let keeps = if size_of::<C::Value>() == 2 { is_same } else { place.is_not_a_number() };
        *place = if C::Value::IS_FLOAT && keeps { *place } else { result.nearest() };
    };
    // SAFETY: the duties are the same.
    unsafe { each_place::<C>(places, store) }
}

/// # Safety
/// There is one of the carry's totals at that address.
unsafe fn misfit_of<C: Carry>(total: Address) -> Option<Misfit> {
    // SAFETY: the caller vouches for it.
    misfit::<C::Value>(C::lower(unsafe { *total.at(0) }))
}
