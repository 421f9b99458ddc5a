//! A run of a scatter's entries, and the loop over one.

use std::slice;

use crate::engine::{Address, Isa, prefetch_ahead};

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

/// Replaces each place by what `update` makes of it and its value, and says whether that ever gave true.
/// Without `VECTORS`, no loop is compiled for each instruction set.
///
/// # Safety
/// See [`EntryLoop`], for places of type `A`.
#[inline(always)]
pub(super) unsafe fn replace_each<const VECTORS: bool, T: Copy, A: Copy>(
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
