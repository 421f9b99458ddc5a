//! Sums, means, norms and variances of floats at both ends of their range.
//!
//! A lane is moderate numbers times a power of two. So the oracle works on the moderate ones, where
//! nothing overflows, and scales its result.

use half::{bf16, f16};
use stridewise::{Number, kernels::ReductionInto, prelude::*};
use stridewise_testkit::{Rng, seed};
use stridewise_tests::buffer::*;

use super::lanes::*;

struct ScaledLane {
    /// Each is exactly a `T`, before scaling and after.
    values: Vec<f64>,
    exponent: i64,
}

/// Whether the fast arithmetic is enough for a lane.
fn is_ordinary(number: usize) -> bool {
    matches!(number % LEAST_LANES, 0 | 5)
}

fn lane<T: Number>(number: usize, len: usize, rng: &mut Rng) -> ScaledLane {
    let mut values: Vec<f64> =
        (0..len).map(|_| (1.0 + 0.9 * rng.f64()).cast::<T>().cast()).collect();
    let (top, place) = (greatest_exponent::<T>(), rng.usize(..len));
    let exponent = match number % LEAST_LANES {
        _ if is_ordinary(number) => 0,
        // Sums overflow, or only sums of squares do; and then squares underflow.
        1 => top,
        2 => top / 2,
        3 => 1 - top,
        4 => -top / 2 + 5,
        // The second half cancels the first.
        6 => {
            (0..len / 2).for_each(|at| values[len - 1 - at] = -values[at]);
            top
        }
        7 => {
            values.fill(0.0);
            0
        }
        kind => {
            values[place] = if kind == 8 { f64::INFINITY } else { f64::NAN };
            top
        }
    };
    ScaledLane { values, exponent }
}

/// The same lanes, and then with ordinary values in every one.
fn inputs<T: Number>(
    traversal: &Traversal,
    lanes: &[ScaledLane],
    rng: &mut Rng,
) -> [Strided<T>; 2] {
    let value =
        |lane: usize, at: usize| scaled(lanes[lane].values[at], lanes[lane].exponent).cast();
    let calm = |lane: usize, at: usize| value(if is_ordinary(lane) { lane } else { 0 }, at);
    [traversal.input(rng, value), traversal.input(rng, calm)]
}

fn tolerance<T: Number>() -> f64 {
    if size_of::<T>() < 8 { 2e-6 } else { 1e-10 }
}

/// Gives a result, what its error is relative to, and the power of the values' scale that it has.
type Oracle = fn(&[f64]) -> (f64, f64, i64);

fn sum(values: &[f64]) -> (f64, f64, i64) {
    (values.iter().sum(), values.iter().map(|value| value.abs()).sum(), 1)
}

fn mean(values: &[f64]) -> (f64, f64, i64) {
    let (sum, magnitudes, _) = sum(values);
    (sum / values.len() as f64, magnitudes / values.len() as f64, 1)
}

fn norm1(values: &[f64]) -> (f64, f64, i64) {
    (sum(values).1, sum(values).1, 1)
}

fn norm2(values: &[f64]) -> (f64, f64, i64) {
    let norm = values.iter().map(|value| value * value).sum::<f64>().sqrt();
    (norm, norm, 1)
}

fn variance(values: &[f64]) -> (f64, f64, i64) {
    let mean = mean(values).0;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (squares / values.len() as f64, squares / values.len() as f64, 2)
}

fn std_dev(values: &[f64]) -> (f64, f64, i64) {
    let deviation = variance(values).0.sqrt();
    (deviation, deviation, 1)
}

fn judge<T: Number>(found: &[f64], lanes: &[ScaledLane], oracle: Oracle, context: &str) {
    for (number, (&found, lane)) in found.iter().zip(lanes).enumerate() {
        let (expected, scale, degree) = oracle(&lane.values);
        let exponent = degree * lane.exponent;
        assert!(
            is_near(found, expected, tolerance::<T>() * scale, exponent),
            "lane {number} gives {found:e}, not {expected} x 2^{exponent}: {context}"
        );
    }
}

fn check_reductions<T: Number>() {
    fn check<T: Number>(
        operation: impl ReductionInto<T, f64> + Copy,
        oracle: Oracle,
        (traversal, lanes, [mixed, calm]): (&Traversal, &[ScaledLane], &[Strided<T>; 2]),
        rng: &mut Rng,
    ) {
        let context = traversal.context::<T>(std::any::type_name_of_val(&operation));
        let (found, alone) =
            (traversal.reduce(operation, mixed, rng), traversal.reduce_once(operation, calm));
        judge::<T>(&found, lanes, oracle, &context);
        let ordinary: Vec<_> = (0..lanes.len()).filter(|&number| is_ordinary(number)).collect();
        assert_same_bits(&pick(&found, &ordinary), &pick(&alone, &ordinary), context);
    }
    let rng = &mut Rng::with_seed(seed());
    for traversal in &Traversal::all::<T>() {
        let lanes = &traversal.each_lane(|number, len| lane::<T>(number, len, rng))[..];
        let inputs = &inputs::<T>(traversal, lanes, rng);
        let case = (traversal, lanes, inputs);
        check(ops::Sum, sum, case, rng);
        check(ops::Mean, mean, case, rng);
        check(ops::Norm1, norm1, case, rng);
        check(ops::Norm2, norm2, case, rng);
        check(ops::Variance::new(0), variance, case, rng);
        check(ops::StdDev::new(0), std_dev, case, rng);
        let [means, variances] = traversal.mean_variance(&inputs[0], rng);
        judge::<T>(&means, lanes, mean, &traversal.context::<T>("mean_variance's mean"));
        judge::<T>(&variances, lanes, variance, &traversal.context::<T>("mean_variance"));
    }
}

fn check_running_sums<T: Number>() {
    let rng = &mut Rng::with_seed(seed());
    for traversal in Traversal::of_one_axis::<T>() {
        let lanes = traversal.each_lane(|number, len| lane::<T>(number, len, rng));
        let [mixed, calm] = inputs::<T>(&traversal, &lanes, rng);
        let found = traversal.scan(ops::Sum, ScanMode::Inclusive, &mixed, rng);
        let alone = traversal.scan_once(ops::Sum, &calm);
        for (number, (found, lane)) in found.iter().zip(&lanes).enumerate() {
            let context = traversal.context::<T>(&format!("lane {number} of the running sum"));
            let (mut sum, mut magnitudes) = (0.0, 0.0);
            for (at, (&found, value)) in found.iter().zip(&lane.values).enumerate() {
                (sum, magnitudes) = (sum + value, magnitudes + value.abs());
                let is_right = is_near(found, sum, 1e-10 * magnitudes, lane.exponent);
                assert!(is_right, "{found:e} at {at}, not {sum} x 2^{}: {context}", lane.exponent);
            }
            if is_ordinary(number) {
                assert_same_bits(found, &alone[number], context);
            }
        }
    }
}

#[test]
fn reductions_of_halves() {
    check_reductions::<f16>();
    check_reductions::<bf16>();
}

#[test]
fn reductions_of_f32() {
    check_reductions::<f32>();
}

#[test]
fn reductions_of_f64() {
    check_reductions::<f64>();
}

#[test]
fn running_sums() {
    check_running_sums::<f16>();
    check_running_sums::<bf16>();
    check_running_sums::<f32>();
    check_running_sums::<f64>();
}
