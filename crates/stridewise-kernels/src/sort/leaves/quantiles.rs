//! Quantiles of lanes that are in order where it matters.

use std::hint::select_unpredictable;
use std::ops::Range;

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};

use super::batch::{SortBatch, Strategy};
use crate::engine::{Big, Exact, Key, Number, Tile, with_simd};

/// The positions on each side of a quantile in a lane of `len`, and the second one's weight.
#[inline(always)]
pub(super) fn place(fraction: f64, len: usize) -> ([usize; 2], f64) {
    let place = fraction * (len - 1) as f64;
    let low = (len - 1).min(place as usize);
    let weight = place - low as f64;
    ([low, (len - 1).min(low + usize::from(weight > 0.0))], weight)
}

/// The quantiles to find.
#[derive(Clone, Copy)]
pub(crate) struct Fractions<'f> {
    pub fractions: &'f [f64],
    pub skips_nan: bool,
}

impl Fractions<'_> {
    /// The position of the first in a lane of `len`, unless it lies between two.
    pub fn position(&self, len: usize) -> Option<usize> {
        let ([low, high], _) = place(self.fractions[0], len);
        (low == high).then_some(low)
    }

    /// Whether a range holds a position that is needed, in lanes that have from `least` to `most`
    /// values that count. In `floats` those around the last are, since NaNs are sorted there.
    pub fn touch(&self, [least, most]: [usize; 2], floats: bool, range: Range<usize>) -> bool {
        // With more, looking costs more than sorting.
        const FEW: usize = 32;
        let meets = |first: usize, last: usize| range.start <= last && first < range.end;
        let touches = |&fraction: &f64| {
            meets(place(fraction, least.max(1)).0[0], place(fraction, most.max(1)).0[1])
        };
        self.fractions.len() > FEW
            || (floats && meets(least.saturating_sub(1), most))
            || self.fractions.iter().any(touches)
    }
}

/// Bounds on how many values of each lane are not NaN.
pub(super) fn count_numbers<T: Number>(batch: &SortBatch<'_>, values: &[u8]) -> [usize; 2] {
    if !T::IS_FLOAT || batch.strategy == Strategy::Network {
        // Counting across lanes would cost more than the network saves.
        return [0, batch.len];
    }
    let lanes = cast_slice::<u8, T>(values).chunks(batch.pitch).take(batch.lanes);
    let len = batch.len;
    with_simd!(batch.isa, |_simd| {
        let mut bounds = [len, 0];
        for lane in lanes {
            let count = lane[..len].iter().filter(|value| !value.is_not_a_number()).count();
            bounds = [bounds[0].min(count), bounds[1].max(count)];
        }
        bounds
    })
}

/// Fills `results`, whose rows are `pitch` apart and lie as those of `keys` do. `counts` bound the
/// values that count in each lane.
pub(super) fn quantiles<T: Number, K: Key>(
    batch: &SortBatch<'_>,
    keys: &[u8],
    wanted: Fractions<'_>,
    counts: [usize; 2],
    results: &mut [u8],
    pitch: usize,
) {
    if const { gives_exact::<T>() } {
        fill::<T, K, _>(
            batch,
            keys,
            wanted,
            counts,
            (cast_slice_mut(results), pitch),
            between_integers,
        );
    } else {
        let between = |pair: [T; 2], weight| between_floats(pair.map(T::cast), weight);
        fill::<T, K, _>(batch, keys, wanted, counts, (cast_slice_mut(results), pitch), between);
    }
}

/// The indices of the values on each side of a quantile, and the second one's weight.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pick {
    pub(super) pair: [u32; 2],
    pub(super) weight: f64,
}

/// Fills `results` with the quantile that each pick makes of a row of values.
pub(super) fn between_picks<T: Number>(values: &Tile<'_>, picks: &[Pick], results: &mut [u8]) {
    let values = values.of::<T>().row(0);
    for (at, &Pick { pair, weight }) in picks.iter().enumerate() {
        let pair = pair.map(|index| values[index as usize]);
        if const { gives_exact::<T>() } {
            cast_slice_mut(results)[at] = between_integers(pair, weight);
        } else {
            cast_slice_mut(results)[at] = between_floats(pair.map(T::cast), weight);
        }
    }
}

/// Whether the quantiles of `T`s are [`Exact`]s, because an `f64` cannot hold every value.
pub(crate) const fn gives_exact<T: Number>() -> bool {
    !T::IS_FLOAT && size_of::<T>() >= 8
}

#[inline(always)]
fn fill<T: Number, K: Key, R: Pod>(
    batch: &SortBatch<'_>,
    keys: &[u8],
    wanted: Fractions<'_>,
    counts: [usize; 2],
    (results, pitch): (&mut [R], usize),
    between: impl Fn([T; 2], f64) -> R,
) {
    let (words, keys) = (cast_slice::<u8, K>(keys), batch.coding.keys::<K>());
    let steps = |pitch| if batch.strategy == Strategy::Network { [1, pitch] } else { [pitch, 1] };
    let (from, to) = (steps(batch.pitch), steps(pitch));
    let value =
        |lane: usize, at: usize| cast::<K, T>(keys.bits(words[lane * from[0] + at * from[1]]));
    let quantile = |lane: usize, (pair, weight): ([usize; 2], f64)| {
        between(pair.map(|at| value(lane, at)), weight)
    };
    if T::IS_FLOAT && wanted.skips_nan {
        for lane in 0..batch.lanes {
            let [mut count, mut most] = counts;
            while count < most {
                let middle = count.midpoint(most);
                (count, most) = select_unpredictable(
                    value(lane, middle).is_not_a_number(),
                    (count, middle),
                    (middle + 1, most),
                );
            }
            for (number, &fraction) in wanted.fractions.iter().enumerate() {
                // With nothing else, the first is a NaN.
                results[lane * to[0] + number * to[1]] =
                    quantile(lane, place(fraction, count.max(1)));
            }
        }
        return;
    }
    for (number, &fraction) in wanted.fractions.iter().enumerate() {
        let place = place(fraction, batch.len);
        // As for the median of an odd window. A row is then only decoded, which vectors can do.
        if const { !gives_exact::<T>() && size_of::<T>() <= 4 }
            && batch.strategy == Strategy::Network
            && place.1 == 0.0
        {
            let row = |at: usize| &words[at * batch.pitch..][..batch.lanes];
            let (chosen, last) = (row(place.0[0]), row(batch.len - 1));
            let results = cast_slice_mut::<R, f64>(&mut results[number * pitch..][..batch.lanes]);
            with_simd!(batch.isa, |_simd| for (result, (&chosen, &last)) in
                results.iter_mut().zip(chosen.iter().zip(last))
            {
                let [chosen, last] = [cast::<K, T>(keys.bits(chosen)), cast(keys.bits(last))];
                *result = if last.is_not_a_number() { last } else { chosen }.cast();
            });
            continue;
        }
        for lane in 0..batch.lanes {
            results[lane * to[0] + number * to[1]] = match value(lane, batch.len - 1) {
                nan if nan.is_not_a_number() => between([nan; 2], 0.0),
                _ => quantile(lane, place),
            };
        }
    }
}

/// From the nearer end, so that the result is monotonic and exact at both. The middle is rounded once.
#[inline]
fn between_floats([low, high]: [f64; 2], weight: f64) -> f64 {
    let middle = low.midpoint(high);
    match high - low {
        _ if low == high => low,
        _ if weight == 0.5 => middle,
        gap if !gap.is_finite() => low * (1.0 - weight) + high * weight,
        gap if weight < 0.5 => (low + gap * weight).min(middle),
        gap => (high - gap * (1.0 - weight)).max(middle),
    }
}

fn between_integers<T: Number>(pair: [T; 2], weight: f64) -> Exact {
    /// The weight is counted in parts of this.
    const WHOLE: u64 = 1 << 63;
    let [low, high] = pair.map(Big::of);
    let floats = [low.to_f64(), high.to_f64()];
    // As for narrower integers.
    if floats[0].abs().max(floats[1].abs()) <= f64::from(u32::MAX) {
        return Exact::small(between_floats(floats, weight));
    }
    let (gap, parts) = (high.minus(low), weight * WHOLE as f64);
    // Only a tiny weight has a fraction of a part.
    let rest = Big::of((gap.to_f64() * parts.fract()) as u128);
    Exact::ratio(low.times(WHOLE).plus(gap.times(parts as u64)).plus(rest), WHOLE)
}
