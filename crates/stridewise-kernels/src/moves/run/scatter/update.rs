//! What a scatter does to its places, as loops with their types erased.

use super::entries::{Entries, EntryLoop, replace_each};
use super::totals::{Carried, once};
use crate::engine::{Address, Number, PerKind, Primitive, copy_each, per_kind};
use crate::moves::leaves::scatter::{
    Carry, CompensatedSum, FloatProduct, IntegerProduct, IntegerSum, NarrowSum,
};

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
        let carried = const { &Carried::of::<C>() };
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
