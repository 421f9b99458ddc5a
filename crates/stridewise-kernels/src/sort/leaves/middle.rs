//! Leaving out most of the *middle* that all the windows of a chunk share, when it is too long for scratch.
//!
//! Each window has a few more values, from the chunk's two edges. Those move a quantile by at most as many places
//! among the middle's values, so only that many are kept. They are found by counting the digits of keys.

use bytemuck::{cast_slice, cast_slice_mut};

use super::chunk::{Omitted, WindowQuantile};
use super::quantiles::place;
use crate::engine::{Coding, Key};

/// A digit has at most this many bits.
const DIGIT_BITS: usize = 14;

/// The room for counting.
pub(crate) const DIGIT_COUNTS_BYTES: usize = 2 * (size_of::<u32>() << DIGIT_BITS);

/// At most this many values are kept beyond those of an edge.
pub(crate) const SPARE_VALUES: usize = 5;

/// Calls its argument with pieces that have each of the middle's values once.
type ForEachPiece<'p> = &'p dyn Fn(&mut dyn FnMut(&[u8]));

pub(crate) struct SharedMiddle<'m> {
    pub pieces: ForEachPiece<'m>,
    pub len: usize,
    /// The values that each window has beside these.
    pub edge: usize,
    pub coding: Coding,
}

/// Fills the front of `kept` with all the middle's values but the omitted ones, which have the size of a `K`.
pub(super) fn thin<K: Key>(
    &SharedMiddle { pieces, len, edge, coding }: &SharedMiddle<'_>,
    quantile: &WindowQuantile,
    room: &mut [u8],
    kept: &mut [u8],
) -> Omitted {
    let (keys, kept, bits) =
        (coding.keys::<K>(), cast_slice_mut::<u8, K>(kept), 8 * size_of::<K>());
    let (mut numbers, mut greatest) = (0, K::MIN);
    pieces(&mut |piece| {
        let values = cast_slice::<u8, K>(piece).iter();
        numbers += values.clone().filter(|&&value| !keys.is_nan(value)).count();
        greatest = values.fold(greatest, |key, &value| key.max(keys.key(value)));
    });
    // The margins allow for the rounding of a place.
    let ([low, high], _) = place(quantile.fraction, (numbers + edge).max(1));
    let last = (high + 1).min(len - 1);
    let first = low.saturating_sub(edge + 1).min(last);

    // The keys at those two places, a digit at a time, and how many are less than each.
    let (mut bounds, mut less) = ([K::MIN; 2], [0; 2]);
    let counts = &mut cast_slice_mut::<u8, u32>(room).as_chunks_mut::<{ 1 << DIGIT_BITS }>().0[..2];
    let digit_bits = bits.div_ceil(bits.div_ceil(DIGIT_BITS));
    for shift in (0..bits).step_by(digit_bits).rev() {
        counts.as_flattened_mut().fill(0);
        let digits = 1_u64 << digit_bits.min(bits - shift);
        let known = if shift + digit_bits < bits {
            K::from_i64(-1) << (shift + digit_bits)
        } else {
            K::zeroed()
        };
        pieces(&mut |piece| {
            for key in cast_slice::<u8, K>(piece).iter().map(|&value| keys.key(value)) {
                let digit = (((key ^ K::MIN) >> shift).cast::<u64>() & (digits - 1)) as usize;
                for (counts, bound) in counts.iter_mut().zip(bounds) {
                    if (key ^ bound) & known == K::zeroed() {
                        counts[digit] += 1;
                    }
                }
            }
        });
        for (side, place) in [first, last].into_iter().enumerate() {
            let mut digit = 0;
            while less[side] + counts[side][digit] as usize <= place {
                (less[side], digit) = (less[side] + counts[side][digit] as usize, digit + 1);
            }
            bounds[side] = bounds[side] ^ K::from_u64(digit as u64) << shift;
        }
    }

    // What does not lie between the bounds is a copy of one of them.
    let (mut between, wanted) = (0, last + 1 - first);
    pieces(&mut |piece| {
        for &value in cast_slice::<u8, K>(piece) {
            kept[between] = value;
            between += usize::from((bounds[0] < keys.key(value)) & (keys.key(value) < bounds[1]));
        }
    });
    let highs = last + 1 - less[1].max(first);
    kept[between..wanted - highs].fill(keys.bits(bounds[0]));
    kept[wanted - highs..wanted].fill(keys.bits(bounds[1]));
    // If there is a NaN, the windows need one for their results.
    let count = wanted + usize::from(last + 1 < len);
    kept[wanted..count].fill(keys.bits(greatest));
    let kept_numbers = kept[..count].iter().filter(|&&value| !keys.is_nan(value)).count();
    Omitted { len: len - count, numbers: numbers - kept_numbers, below: first }
}
