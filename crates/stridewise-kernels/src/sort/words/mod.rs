//! Sorting machine words. Every sort of numbers is reduced to this.
//!
//! Words are signed, because x86 before AVX-512 compares only signed 64-bit integers.

mod leaf;
mod network;
mod parallel;
mod partition;
mod quick;
mod registers;

use std::ops::Range;

use bytemuck::{Pod, cast_slice_mut};
use fearless_simd::{Simd, SimdInt, SimdIntElement};
pub(super) use network::{BLOCK, panel_len};

use crate::{Integer, Threads, arch::Isa};

/// A signed integer that fits a vector lane.
pub(super) trait Word: Integer + Ord + SimdIntElement {
    type Vector<S: Simd>: SimdInt<S, Element = Self, ByteVector = S::u8s>;
    const LEAST: Self;
    const GREATEST: Self;
}

macro_rules! words {
    ($($word:ty: $vector:ident),*) => {$(
        impl Word for $word {
            type Vector<S: Simd> = S::$vector;
            const LEAST: Self = <$word>::MIN;
            const GREATEST: Self = <$word>::MAX;
        }
    )*};
}

words!(i8: i8s, i16: i16s, i32: i32s, i64: i64s);

/// Whether any position of a range must hold its sorted word.
pub(super) type Wanted<'w> = dyn Fn(Range<usize>) -> bool + Sync + 'w;

/// Runs `$vectors` with `$W` as the word of `$K`'s size, or `$wider` if there is none.
macro_rules! as_word {
    ($K:ty, $W:ident => $vectors:expr, $wider:expr) => {
        as_word!($K, $W => $vectors, $wider, i8 i16 i32 i64)
    };
    ($K:ty, $W:ident => $vectors:expr, $wider:expr, $($word:ty)*) => {
        $(if const { size_of::<$K>() == size_of::<$word>() } {
            type $W = $word;
            $vectors
        } else)* {
            $wider
        }
    };
}

/// Puts the `wanted` positions of a lane in order, reading `K` as a signed integer. No word ends
/// up on the wrong side of a wanted one.
pub(super) fn sort_lane<K: Pod>(
    isa: Isa,
    lane: &mut [K],
    wanted: &Wanted<'_>,
    threads: Threads<'_>,
) {
    as_word!(
        K,
        W => parallel::sort::<W>(isa, cast_slice_mut(lane), wanted, threads),
        cast_slice_mut::<K, i128>(lane).sort_unstable()
    );
}

/// Sorts the first `lanes` columns of a tile with rows of `pitch` words, a multiple of the widest
/// vector. Only the first `keep` rows need come out right. `panel` has [`panel_len`] words.
pub(super) fn sort_columns<K: Pod>(
    isa: Isa,
    tile: &mut [K],
    [lanes, pitch, keep]: [usize; 3],
    panel: &mut [K],
) {
    as_word!(
        K,
        W => network::sort::<W>(isa, cast_slice_mut(tile), [lanes, pitch, keep], cast_slice_mut(panel)),
        unreachable!("no network is planned for words wider than a vector lane")
    );
}
