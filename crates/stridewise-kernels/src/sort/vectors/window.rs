//! Sorting a few vectors of one lane, all in registers.
//!
//! The words count down the columns, so that most comparators are between whole registers. Only
//! the merging of columns and the final transposition need shuffles.

use fearless_simd::{Select, SimdBase, SimdMask};

use super::registers::{merge_rows, sort_rows};
use super::word::Word;
use crate::engine::{LINE, Vectors, in_own_frame};

/// The vectors in the largest window.
pub(super) const WINDOW_ROWS: usize = 16;

/// Sorts `start..end` of `words`, which is at most [`WINDOW_ROWS`] vectors.
///
/// It sorts a whole window round them rather than pad. Quicksort has left nothing on the wrong
/// side of any boundary, so the neighbours' words stay inside their own ranges.
#[inline(always)]
pub(super) fn sort<S: Vectors, W: Word>(simd: S, words: &mut [W], start: usize, end: usize) {
    match (end - start).div_ceil(W::Vector::<S>::LEN) {
        0..=2 => window::<S, W, 2>(simd, words, start),
        3..=8 => window::<S, W, 8>(simd, words, start),
        _ => window::<S, W, WINDOW_ROWS>(simd, words, start),
    }
}

#[inline(always)]
fn window<S: Vectors, W: Word, const N: usize>(simd: S, words: &mut [W], start: usize) {
    let len = N * W::Vector::<S>::LEN;
    let mut padded;
    let (window, short) = match words.len().checked_sub(len) {
        Some(last) => (&mut words[start.min(last)..], None),
        None => {
            padded = [W::Vector::<S>::splat(simd, W::GREATEST).to_array(); N];
            // SAFETY: a vector's array is just its words.
            let padded = unsafe { std::slice::from_raw_parts_mut(padded.as_mut_ptr().cast(), len) };
            padded[..words.len()].copy_from_slice(words);
            (padded, Some(words))
        }
    };
    simd.vectorize(
        #[inline(always)]
        || sort_window::<S, W, N>(simd, &mut window[..len]),
    );
    if let Some(words) = short {
        words.copy_from_slice(&window[..words.len()]);
    }
}

#[inline(always)]
fn sort_window<S: Vectors, W: Word, const N: usize>(simd: S, window: &mut [W]) {
    let width = W::Vector::<S>::LEN;
    let mut rows = [W::Vector::splat(simd, W::GREATEST); N];
    for (at, row) in rows.iter_mut().enumerate() {
        *row = simd.load(&window[at * width..][..width]);
    }
    sort_rows(&mut rows);
    macro_rules! merge_columns {
        ($($half:literal: $($distance:literal)*;)*) => {$(
            if const { W::Vector::<S>::LEN > $half } {
                in_own_frame!(simd, {
                    mirror::<S, W, N, $half, { 2 * $half - 1 }>(simd, &mut rows);
                    $(across::<S, W, N, $distance>(simd, &mut rows);)*
                    merge_rows(&mut rows);
                });
            }
        )*};
    }
    merge_columns!(1:; 2: 1; 4: 2 1; 8: 4 2 1; 16: 8 4 2 1; 32: 16 8 4 2 1;);
    for _ in 0..N.ilog2() {
        let before = rows;
        for at in 0..N / 2 {
            (rows[2 * at], rows[2 * at + 1]) = before[at].interleave(before[at + N / 2]);
        }
    }
    for (at, row) in rows.iter().enumerate() {
        row.store_slice(&mut window[at * width..][..width]);
    }
}

/// Orders each word with its mirror image in a group of `2 × HALF` columns.
#[inline(always)]
fn mirror<S: Vectors, W: Word, const N: usize, const HALF: usize, const LAST: usize>(
    simd: S,
    rows: &mut [W::Vector<S>; N],
) {
    let upper = columns_with::<S, W, HALF>(simd);
    for at in 0..N / 2 {
        let (a, b) = (rows[at], swapped::<S, W, LAST>(simd, rows[N - 1 - at]));
        let (low, high) = (a.min(b), a.max(b));
        rows[at] = upper.select(high, low);
        rows[N - 1 - at] = swapped::<S, W, LAST>(simd, upper.select(low, high));
    }
}

/// Orders columns that are `DISTANCE` apart.
#[inline(always)]
fn across<S: Vectors, W: Word, const N: usize, const DISTANCE: usize>(
    simd: S,
    rows: &mut [W::Vector<S>; N],
) {
    let upper = columns_with::<S, W, DISTANCE>(simd);
    for row in rows {
        let other = swapped::<S, W, DISTANCE>(simd, *row);
        *row = upper.select(row.max(other), row.min(other));
    }
}

/// The columns whose number has `BIT`.
#[inline(always)]
fn columns_with<S: Vectors, W: Word, const BIT: usize>(
    simd: S,
) -> <W::Vector<S> as SimdBase<S>>::Mask {
    SimdMask::from_bitmask(simd, const { (u64::MAX / ((1 << BIT) + 1)) << BIT })
}

/// Exchanges each column with the one whose number differs in the bits of `FLIP`.
#[inline(always)]
fn swapped<S: Vectors, W: Word, const FLIP: usize>(simd: S, row: W::Vector<S>) -> W::Vector<S> {
    const fn order(flip: usize) -> [u8; LINE] {
        let (mut order, mut byte) = ([0; LINE], 0);
        while byte < LINE {
            order[byte] = (if flip < 16 { byte % 16 } else { byte } ^ flip) as u8;
            byte += 1;
        }
        order
    }
    let order = S::u8s::from_slice(simd, &const { order(FLIP * size_of::<W>()) }[..S::u8s::LEN]);
    if const { FLIP * size_of::<W>() < 16 } {
        row.swizzle_dyn_within_blocks(order)
    } else {
        row.swizzle_dyn(order)
    }
}
