//! Quantiles of lanes that are in order where it matters.

use std::ops::Range;

use bytemuck::{cast, cast_slice};

use super::batch::{Batch, Strategy};
use crate::number::{Key, Number};

/// The positions on each side of a quantile in a lane of `len`, and the second one's weight.
#[inline(always)]
fn place(fraction: f64, len: usize) -> ([usize; 2], f64) {
    let place = fraction * (len - 1) as f64;
    let low = (len - 1).min(place as usize);
    let weight = place - low as f64;
    ([low, (len - 1).min(low + usize::from(weight > 0.0))], weight)
}

/// Whether a range of a lane of `len` holds a position that the quantiles need. The last is one if
/// there may be a NaN, which spoils the lane and is sorted there.
pub(crate) fn wants_any(fractions: &[f64], len: usize, floats: bool, range: Range<usize>) -> bool {
    // With more, looking costs more than sorting.
    const FEW: usize = 32;
    let touches = |&fraction: &f64| place(fraction, len).0.iter().any(|at| range.contains(at));
    fractions.len() > FEW || (floats && range.end == len) || fractions.iter().any(touches)
}

/// Fills `results`, whose rows are `pitch` apart and lie as those of `keys` do.
pub(super) fn quantiles<T: Number, K: Key>(
    batch: &Batch<'_>,
    keys: &[u8],
    fractions: &[f64],
    results: &mut [f64],
    pitch: usize,
) {
    let (words, keys) = (cast_slice::<u8, K>(keys), batch.coding.keys::<K>());
    let steps = |pitch| if batch.strategy == Strategy::Network { [1, pitch] } else { [pitch, 1] };
    let (from, to) = (steps(batch.pitch), steps(pitch));
    for (number, &fraction) in fractions.iter().enumerate() {
        let (pair, weight) = place(fraction, batch.len);
        for lane in 0..batch.lanes {
            let value =
                |at| cast::<K, T>(keys.bits(words[lane * from[0] + at * from[1]])).cast::<f64>();
            results[lane * to[0] + number * to[1]] = match value(batch.len - 1) {
                nan if nan.is_nan() => nan,
                _ => interpolate(pair.map(value), weight),
            };
        }
    }
}

/// From the nearer end, so that the result is monotonic and exact at both.
#[inline]
fn interpolate([low, high]: [f64; 2], weight: f64) -> f64 {
    match high - low {
        _ if low == high => low,
        gap if gap.is_infinite() => low * (1.0 - weight) + high * weight,
        gap if weight < 0.5 => low + gap * weight,
        gap => high - gap * (1.0 - weight),
    }
}
