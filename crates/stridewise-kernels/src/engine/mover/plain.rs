//! Copies that are too small to choose a method for.

use std::ptr;

use super::scalar::copy_run;

/// A loop of a copy. Its steps are in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Stride {
    pub count: usize,
    pub from: isize,
    pub to: isize,
}

/// Copies `rows` of `columns` elements of `width` bytes.
///
/// # Safety
/// The elements from `source` are readable. Those from `target` are writable, and apart from them.
pub(crate) unsafe fn copy_plane(
    source: *const u8,
    target: *mut u8,
    [mut rows, mut columns]: [Stride; 2],
    mut width: usize,
) {
    if [columns.from, columns.to] == [width as isize; 2] {
        (width, columns, rows.count) = (width * columns.count, rows, 1);
    } else if columns.count < 4 && rows.count > columns.count {
        (rows, columns) = (columns, rows);
    }
    let place = |start: (*const u8, *mut u8), along: Stride, index: usize| {
        let offset = |step: isize| step.wrapping_mul(index as isize);
        (start.0.wrapping_offset(offset(along.from)), start.1.wrapping_offset(offset(along.to)))
    };
    let row = |row| {
        let start = place((source, target), rows, row);
        (0..columns.count).map(move |column| place(start, columns, column))
    };
    // SAFETY: these are the plane's elements, which the caller vouches for.
    unsafe { copy_each(width, (0..rows.count).flat_map(row)) };
}

/// Copies `size` bytes from the first of each pair to the second, in order, in a loop that is made
/// for that size.
///
/// # Safety
/// Each first is readable and each second writable for `size` bytes, and a pair does not overlap.
#[inline(always)]
pub(crate) unsafe fn copy_each(size: usize, pairs: impl Iterator<Item = (*const u8, *mut u8)>) {
    /// Copies the first and the last `HALF` bytes, which may be the same ones.
    ///
    /// # Safety
    /// As for [`copy_each`], and `size` is from `HALF` to twice that.
    #[inline(always)]
    unsafe fn ends<const HALF: usize>(
        size: usize,
        pairs: impl Iterator<Item = (*const u8, *mut u8)>,
    ) {
        // SAFETY: both ends lie within the `size` bytes.
        pairs.for_each(|(from, to)| unsafe {
            ptr::copy_nonoverlapping(from, to, HALF);
            if size > HALF {
                ptr::copy_nonoverlapping(from.add(size - HALF), to.add(size - HALF), HALF);
            }
        });
    }
    // SAFETY: each arm copies exactly `size` bytes.
    unsafe {
        match size {
            1 => ends::<1>(1, pairs),
            2 => ends::<2>(2, pairs),
            3 => ends::<2>(3, pairs),
            4 => ends::<4>(4, pairs),
            5..8 => ends::<4>(size, pairs),
            8 => ends::<8>(8, pairs),
            9..=16 => ends::<8>(size, pairs),
            17..=32 => ends::<16>(size, pairs),
            33..=64 => ends::<32>(size, pairs),
            65..=128 => ends::<64>(size, pairs),
            _ => pairs.for_each(|(from, to)| copy_run(from, to, size)),
        }
    }
}
