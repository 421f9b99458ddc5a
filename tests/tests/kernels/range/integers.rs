//! Variances of integers that lie closer together than `f64` can tell apart.

use stridewise::{Integer, prelude::*};
use stridewise_testkit::{Rng, seed};

use super::lanes::*;

/// Each lane is one of `bases`, plus offsets below 200. The first base is 0, and so ordinary.
fn check<T: Integer>(bases: [i128; 5]) {
    let rng = &mut Rng::with_seed(seed());
    for traversal in Traversal::all::<T>() {
        let offsets = traversal.each_lane(|number, len| {
            // The last of each ten is constant.
            let spread = if number % LEAST_LANES == 9 { 1 } else { 200 };
            Vec::from_iter((0..len).map(|_| rng.i128(0..spread)))
        });
        let base = |lane: usize| bases[lane % bases.len()];
        let cast = <i128 as stridewise::Number>::cast::<T>;
        let input = traversal.input(rng, |lane, at| cast(base(lane) + offsets[lane][at]));
        let calm = traversal.input(rng, |lane, at| cast(offsets[lane][at]));
        let variances = traversal.reduce(ops::Variance::new(0), &input, rng);
        let deviations = traversal.reduce(ops::StdDev::new(0), &input, rng);
        let [means, paired] = traversal.mean_variance(&input, rng);
        let alone = traversal.reduce_once(ops::Variance::new(0), &calm);
        for (lane, offsets) in offsets.iter().enumerate() {
            let (len, sum) = (offsets.len() as i128, offsets.iter().sum::<i128>());
            let squares: i128 = offsets.iter().map(|offset| offset * offset).sum();
            let variance = (len * squares - sum * sum) as f64 / (len * len) as f64;
            let mean = cast(base(lane)).cast::<f64>() + sum as f64 / len as f64;
            let context = traversal.context::<T>(&format!("lane {lane}"));
            for (found, expected) in [
                (variances[lane], variance),
                (paired[lane], variance),
                (deviations[lane], variance.sqrt()),
                (means[lane], mean),
            ] {
                let is_right = is_near(found, expected, 1e-10 * expected.abs(), 0);
                assert!(is_right, "{found:e}, not {expected:e}: {context}");
            }
            assert!(variances[lane] == alone[lane], "other bits: {context}");
        }
    }
}

const NANOSECONDS: i128 = 1_700_000_000_000_000_000;

#[test]
fn of_64_bits() {
    check::<i64>([0, NANOSECONDS, i64::MIN.into(), i128::from(i64::MAX) - 200, 1 << 45]);
    // The third lies on both sides of the sign bit.
    check::<u64>([0, NANOSECONDS, (1 << 63) - 100, i128::from(u64::MAX) - 200, 1 << 45]);
}

#[test]
fn of_128_bits() {
    check::<i128>([0, NANOSECONDS, i128::MIN, i128::MAX - 200, (1 << 64) - 100]);
    // The casts wrap, so negative bases are the largest.
    check::<u128>([0, NANOSECONDS, i128::MIN, -200, (1 << 64) - 100]);
}
