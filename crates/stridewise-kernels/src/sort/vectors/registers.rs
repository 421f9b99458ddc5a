//! Sorting networks over registers. Each vector lane is sorted on its own, so a comparator is one
//! minimum and one maximum.

use bytemuck::Pod;
use fearless_simd::{Simd, SimdBase};

use crate::engine::Vectors;

/// # Safety
/// A whole vector is readable at `from`.
#[inline(always)]
pub(super) unsafe fn load<S: Vectors, V: SimdBase<S, Element: Pod>>(
    simd: S,
    from: *const V::Element,
) -> V {
    // SAFETY: the caller's duty.
    simd.load(unsafe { std::slice::from_raw_parts(from, V::LEN) })
}

/// # Safety
/// A whole vector is writable at `to`.
#[inline(always)]
pub(super) unsafe fn store<S: Simd, V: SimdBase<S>>(to: *mut V::Element, vector: V) {
    // SAFETY: the caller's duty; the array is aligned as its elements are.
    unsafe { to.cast::<V::Array>().write(vector.to_array()) }
}

/// Orders rows `distance` apart inside each `span`, from those whose `distance` bit is `set`.
#[inline(always)]
fn stage<S: Simd, V: SimdBase<S>, const N: usize>(
    rows: &mut [V; N],
    span: usize,
    distance: usize,
    set: bool,
) {
    for low in 0..N {
        let high = low + distance;
        if high < N && low / span == high / span && (low & distance != 0) == set {
            (rows[low], rows[high]) = (rows[low].min(rows[high]), rows[low].max(rows[high]));
        }
    }
}

/// Sorts up to 16 rows, by Batcher's odd-even merges.
#[inline(always)]
pub(super) fn sort_rows<S: Simd, V: SimdBase<S>, const N: usize>(rows: &mut [V; N]) {
    macro_rules! merges {
        ($($half:literal: $($distance:literal)*;)*) => {$(
            if const { N > $half } {
                stage(rows, 2 * $half, $half, false);
                $(stage(rows, 2 * $half, $distance, true);)*
            }
        )*};
    }
    merges!(1:; 2: 1; 4: 2 1; 8: 4 2 1;);
}

/// The same network for any number of rows in memory, each with `lanes` words and `pitch` apart.
/// It is slower, but takes little code.
pub(super) fn sort_in_memory<W: Ord + Copy>(tile: &mut [W], pitch: usize, lanes: usize) {
    let len = tile.len() / pitch;
    for half in (0..len.next_power_of_two().ilog2()).map(|bit| 1 << bit) {
        for distance in (0..=usize::ilog2(half)).rev().map(|bit| 1 << bit) {
            for (low, high) in (0..).zip(distance..len) {
                if low ^ high < 2 * half && (low & distance != 0) == (distance < half) {
                    let (lower, upper) = tile.split_at_mut(high * pitch);
                    for (a, b) in lower[low * pitch..].iter_mut().zip(&mut upper[..lanes]) {
                        (*a, *b) = (W::min(*a, *b), W::max(*a, *b));
                    }
                }
            }
        }
    }
}

/// Sorts 2, 4, 8 or 16 rows that rise and then fall, or a rotation of such.
#[inline(always)]
pub(super) fn merge_rows<S: Simd, V: SimdBase<S>, const N: usize>(rows: &mut [V; N]) {
    macro_rules! halvings {
        ($($distance:literal)*) => {$(
            if const { N > $distance } {
                stage(rows, N, $distance, false);
            }
        )*};
    }
    halvings!(8 4 2 1);
}
