//! Products whose factors leave the range of `f64`, and bring it back.

use half::{bf16, f16};
use stridewise::{Number, prelude::*};
use stridewise_testkit::{Rng, seed};
use stridewise_tests::buffer::*;

use super::lanes::*;

/// A number near 1 or -1, and the power of two that it is multiplied by.
type Factor = (f64, i64);

fn is_ordinary(number: usize) -> bool {
    matches!(number % LEAST_LANES, 0 | 5)
}

fn lane<T: Number>(number: usize, len: usize, rng: &mut Rng) -> Vec<Factor> {
    let far = greatest_exponent::<T>() - 2;
    // As many large factors as small ones, and with an odd length one that is neither.
    let halves = |at: usize| (len as i64 - 1 - 2 * at as i64).signum();
    let turns = |at: usize| if at < len / 2 * 2 { 1 - at as i64 % 2 * 2 } else { 0 };
    let factor = |at: usize| {
        let near_one = (rng.f64() - 0.5) / 50.0 + if rng.bool() { 1.0 } else { -1.0 };
        let near_one = near_one.cast::<T>().cast();
        match number % LEAST_LANES {
            _ if is_ordinary(number) => (near_one, 0),
            1 => (near_one, far * halves(at)),
            2 => (near_one, -far * halves(at)),
            3 => (near_one, far * turns(at)),
            4 if at == 0 => (0.0, 0),
            6 if at == len - 1 => (0.0, 0),
            7 if at == len / 2 => (f64::INFINITY, 0),
            8 if at == len / 2 => (f64::NAN, 0),
            4 | 6 | 9 => (near_one, far),
            _ => (near_one, -far),
        }
    };
    (0..len).map(factor).collect()
}

/// Each running product, as a factor.
fn running(lane: &[Factor]) -> impl Iterator<Item = Factor> {
    lane.iter().scan((1.0, 0), |product, &(value, exponent)| {
        *product = (product.0 * value, product.1 + exponent);
        Some(*product)
    })
}

fn is_right(found: f64, (value, exponent): Factor) -> bool {
    // Scaling cannot tell a zero from what underflows.
    if value == 0.0 { found == 0.0 } else { is_near(found, value, 1e-10 * value.abs(), exponent) }
}

fn lanes_and_inputs<T: Number>(
    traversal: &Traversal,
    rng: &mut Rng,
) -> (Vec<Vec<Factor>>, [Strided<T>; 2]) {
    let lanes = traversal.each_lane(|number, len| lane::<T>(number, len, rng));
    let value = |lane: usize, at: usize| scaled(lanes[lane][at].0, lanes[lane][at].1).cast();
    let calm = |lane: usize, at: usize| value(if is_ordinary(lane) { lane } else { 0 }, at);
    let inputs = [traversal.input(rng, value), traversal.input(rng, calm)];
    (lanes, inputs)
}

fn check_products<T: Number>() {
    let rng = &mut Rng::with_seed(seed());
    for traversal in Traversal::all::<T>() {
        let (lanes, [mixed, calm]) = lanes_and_inputs::<T>(&traversal, rng);
        let found = traversal.reduce(ops::Product, &mixed, rng);
        let alone = traversal.reduce_once(ops::Product, &calm);
        for (number, (&found, lane)) in found.iter().zip(&lanes).enumerate() {
            let context = traversal.context::<T>(&format!("lane {number} of the product"));
            let expected = running(lane).last().unwrap();
            assert!(is_right(found, expected), "{found:e}, not {expected:?}: {context}");
            assert!(!is_ordinary(number) || found == alone[number], "other bits: {context}");
        }
    }
}

fn check_running_products<T: Number>() {
    let rng = &mut Rng::with_seed(seed());
    for traversal in Traversal::of_one_axis::<T>() {
        let (lanes, [mixed, calm]) = lanes_and_inputs::<T>(&traversal, rng);
        let found = traversal.scan(ops::Product, ScanMode::Inclusive, &mixed, rng);
        let alone = traversal.scan_once(ops::Product, &calm);
        for (number, (found, lane)) in found.iter().zip(&lanes).enumerate() {
            let context = traversal.context::<T>(&format!("lane {number} of the running product"));
            for (at, (&found, expected)) in found.iter().zip(running(lane)).enumerate() {
                assert!(
                    is_right(found, expected),
                    "{found:e} at {at}, not {expected:?}: {context}"
                );
            }
            if is_ordinary(number) {
                assert_same_bits(found, &alone[number], context);
            }
        }
    }
}

#[test]
fn products() {
    check_products::<f16>();
    check_products::<bf16>();
    check_products::<f32>();
    check_products::<f64>();
}

#[test]
fn running_products() {
    check_running_products::<f16>();
    check_running_products::<bf16>();
    check_running_products::<f32>();
    check_running_products::<f64>();
}

/// A third of each lane is the least subnormal, which is 2^`least`. Every step is exact.
fn check_subnormal_factors<T: Number>(least: i64) {
    let (rng, far) = (&mut Rng::with_seed(seed()), greatest_exponent::<T>() - 1);
    for traversal in Traversal::all::<T>() {
        let lanes = traversal.each_lane(|number, len| {
            // Just enough large factors follow to bring the product back to 2^number.
            let small = len / 3;
            let mut owed = (number % LEAST_LANES) as i64 - least * small as i64;
            let exponent = |at: usize| {
                let paid = if at < small { 0 } else { owed.min(far) };
                owed -= paid;
                if at < small { least } else { paid }
            };
            (0..len).map(exponent).collect::<Vec<i64>>()
        });
        let input = traversal.input::<T>(rng, |lane, at| scaled(1.0, lanes[lane][at]).cast());
        for (number, found) in traversal.reduce(ops::Product, &input, rng).into_iter().enumerate() {
            let expected = scaled(1.0, (number % LEAST_LANES) as i64);
            assert_eq!(found, expected, "{}", traversal.context::<T>("a product"));
        }
    }
}

#[test]
fn products_of_subnormal_factors() {
    check_subnormal_factors::<f32>(-149);
    check_subnormal_factors::<f64>(-1074);
}
