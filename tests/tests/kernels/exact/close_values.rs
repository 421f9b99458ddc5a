//! Floats that lie close together, or far below the greatest.

use stridewise::{Number, Result, kernels::Float, prelude::*};
use stridewise_testkit::{Rng, is_hurried, seed};
use stridewise_tests::settings::*;

use crate::range::lanes::Traversal;

#[track_caller]
fn assert_near(found: impl Number, expected: f64, tolerance: f64) {
    let found = found.cast::<f64>();
    assert!((found - expected).abs() <= tolerance * expected.abs(), "{found:e}, not {expected:e}");
}

/// The population variance of some integers.
fn variance(steps: &[i64]) -> f64 {
    let (len, sum) = (steps.len() as i64, steps.iter().sum::<i64>());
    let squares: i128 = steps.iter().map(|&step| i128::from(step * step)).sum();
    (i128::from(len) * squares - i128::from(sum).pow(2)) as f64 / (len * len) as f64
}

/// Levels, and the distance from one float to the next there.
const LEVELS: [(f64, f64); 4] =
    [(1e15, 0.125), (-1.7e9, 1.0 / 4_194_304.0), (1.5, f64::EPSILON), (0.0, 1.0)];

#[test]
fn a_variance_does_not_depend_on_the_level() -> Result<()> {
    assert_near(
        View::from(&[1e15 + 3.0, 1e15 + 0.125, 1e15]).variance(0, 0)?[[]],
        553.0 / 288.0,
        1e-15,
    );
    let rng = &mut Rng::with_seed(seed());
    for traversal in Traversal::all::<f64>() {
        let steps = traversal.each_lane(|_, len| Vec::from_iter((0..len).map(|_| rng.i64(0..9))));
        let value = |lane: usize, at: usize| {
            LEVELS[lane % 4].0 + LEVELS[lane % 4].1 * steps[lane][at] as f64
        };
        let input = traversal.input(rng, value);
        let found = traversal.reduce(ops::Variance::new(0), &input, rng);
        let skipping = input.view().variance(SkipNan(traversal.axes), 0)?;
        for (lane, steps) in steps.iter().enumerate() {
            let expected = variance(steps) * LEVELS[lane % 4].1.powi(2);
            assert_near(found[lane], expected, 1e-11);
            assert_near(skipping.as_slice()[lane], expected, 1e-11);
        }
    }
    Ok(())
}

#[test]
fn nor_does_a_moving_one() -> Result<()> {
    let (rng, (level, unit)) = (&mut Rng::with_seed(seed()), LEVELS[1]);
    for (len, lanes, window) in [(3000, 1, 1000), (200, 1, 5), (150, 40, 70)] {
        let steps = Vec::from_iter((0..len).map(|at| 4 * at + rng.i64(0..3)));
        let (floats, integers): (Vec<f64>, Vec<i64>) = (0..len as usize * lanes)
            .map(|at| (level + unit * steps[at / lanes] as f64, i64::MAX - steps[at / lanes]))
            .unzip();
        let shape = [len as usize, lanes];
        let floats = View::row_major(&floats, shape)?.windows(0, window, 1)?;
        let integers = View::row_major(&integers, shape)?.windows(0, window, 1)?;
        let (plain, skipping) = (floats.variance(-1, 0)?, floats.variance(SkipNan(-1), 0)?);
        let whole = integers.variance(-1, 0)?;
        for (start, steps) in steps.windows(window).enumerate() {
            assert_near(plain[[start, lanes - 1]], variance(steps) * unit * unit, 1e-11);
            assert_near(skipping[[start, 0]], variance(steps) * unit * unit, 1e-11);
            assert_near(whole[[start, 0]], variance(steps), 1e-11);
        }
    }
    Ok(())
}

#[test]
fn an_outlier_does_not_blur_the_mean_beside_a_variance() -> Result<()> {
    let mut values = vec![0.1; 100_000];
    values[0] = 1e20;
    assert_near(View::from(&values[..]).mean_variance(0, 0)?.0[[]], 1e15 + 0.1, 1e-14);
    Ok(())
}

#[test]
fn the_median_of_two_floats_is_rounded_once() -> Result<()> {
    for [low, high, middle] in [[-3.4, 1.5, -0.95], [f64::MAX / 2.0, f64::MAX, f64::MAX * 0.75]] {
        assert_eq!(View::from(&[low, high]).median(0)?[[]], middle);
    }
    Ok(())
}

/// Checks lanes of one value, and lanes whose first is the next float, along vectors and across them.
fn check_flat_lanes<T: Float>(level: T, next: T, len: usize, lanes: usize) -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    let value = |at: usize| if at == len { next } else { level };
    let rows = Tensor::from_vec(Vec::from_iter((0..len * lanes).map(value)), [lanes, len])?;
    let columns = rows.view().transpose().to_tensor()?;
    for view in [rows.view(), columns.view().transpose()] {
        let found = reproducible::<T>(&[lanes, len], rng, "a norm", &|setting, output| {
            setting.on(&view).normalize_into(ops::LayerNorm::new(1e-5), 1, output).map(drop)
        });
        assert!(found[..len].iter().all(|&it| it == T::zeroed()), "{:?} of {level:?}", found[0]);
        let (gap, count) = (next.cast::<f64>() - level.cast::<f64>(), len as f64);
        let deviation = ((count - 1.0) / (count * count) + 1e-5 / gap / gap).sqrt() * gap.signum();
        assert_near(found[len], (count - 1.0) / count / deviation, 1e-6);
        assert_near(found[len + 1], -1.0 / count / deviation, 1e-6);
        assert!(view.normalize(ops::LayerNorm::new(0.0), 1)?[[0, 0]].cast::<f64>().is_nan());
    }
    Ok(())
}

#[test]
fn a_norm_of_nearly_equal_values() -> Result<()> {
    for (level, len) in [(7e30, 123), (-1e34, 479), (1e300, 123), (0.1, 7), (f64::MIN, 30)] {
        check_flat_lanes(level, level.next_up(), len, 7)?;
    }
    for (level, len) in [(7.7e9, 1001), (3e38, 123), (-1e20_f32, 47), (1e9, 40_001)] {
        check_flat_lanes(level, level.next_up(), len, 7)?;
    }
    if !is_hurried() && !cfg!(miri) {
        let mut long = Tensor::full([4_000_000], 1e9_f32)?;
        long[[0]] += 64.0;
        assert_near(long.normalize(ops::LayerNorm::new(1e-5), 0)?[[0]], 1990.305, 1e-6);
        let flat =
            Tensor::full([17_000_001], 7.7e9_f32)?.normalize(ops::LayerNorm::new(1e-5), 0)?;
        assert!(flat.as_slice().iter().all(|&it| it == 0.0));
    }
    Ok(())
}

#[test]
fn a_norm_is_right_although_a_step_leaves_the_range() -> Result<()> {
    let (root, rms) = (2.0_f64.sqrt(), ops::RmsNorm::new(0.0));
    assert_near(View::from(&[1e20_f32, 1e-17]).normalize(rms, 0)?[[1]], root * 1e-37, 2e-7);
    let steep = View::from(&[1e15_f32, 1e-30]).normalize(rms.with_gain(&[1.0, 1e30]), 0)?;
    assert_near(steep[[1]], root * 1e-15, 2e-7);
    let steep = View::from(&[1e30_f32, 1e-30]).normalize(rms.with_gain(&[1.0, 1e38]), 0)?;
    assert_near(steep[[1]], root * 1e-22, 2e-7);
    let values = [f32::from_bits(7), 0.0, 0.0];
    let (least, layer) = (View::from(&values), ops::LayerNorm::new(1e-24));
    let expected = 7.0 * 2.0_f64.powi(-149) * 2.0 / 3.0 * 1e12;
    assert_near(least.normalize(layer, 0)?[[0]], expected, 2e-7);
    assert_near(least.normalize(layer.with_gain(&[1e30; 3]), 0)?[[0]], expected * 1e30, 2e-7);
    let lifted = rms.with_gain(&[f32::MAX; 2]).with_bias(&[f32::MIN; 2]);
    let found = View::from(&[1.0_f32, 0.0]).normalize(lifted, 0)?;
    assert_near(found[[0]], (root - 1.0) * f64::from(f32::MAX), 1e-6);

    let rms = ops::RmsNorm::new(0.0);
    assert_near(View::from(&[1e160, 1e-140]).normalize(rms, 0)?[[1]], root * 1e-300, 1e-15);
    let lifted = rms.with_gain(&[f64::MAX; 2]).with_bias(&[f64::MIN; 2]);
    let found = View::from(&[1.0, 0.0]).normalize(lifted, 0)?;
    assert_near(found[[0]], (root - 1.0) * f64::MAX, 1e-14);
    assert_eq!(found[[1]], f64::MIN);
    let steep = View::from(&[1e300, 1e-300]).normalize(rms.with_gain(&[1.0, 1e308]), 0)?;
    assert_near(steep[[1]], root * 1e-292, 1e-15);
    let layer = ops::LayerNorm::new(1e-5).with_gain(&[1e9; 3]).with_bias(&[2.0; 3]);
    for level in [0.0, 1e-310, 0.1, 7e30, f64::MAX] {
        assert_eq!(View::from(&[level; 3]).normalize(layer, 0)?.as_slice(), [2.0; 3]);
    }
    let found = View::from(&[1.0, 2.0, 3.0]).normalize(layer, 0)?;
    assert_near(found[[2]], 1e9 / (2.0 / 3.0 + 1e-5_f64).sqrt() + 2.0, 1e-15);
    assert!(View::from(&[1.0, f64::INFINITY, 3.0]).normalize(layer, 0)?[[0]].is_nan());
    Ok(())
}

#[test]
fn a_confident_prediction_keeps_its_loss() -> Result<()> {
    assert_near(View::from(&[0.0, -45.0]).logsumexp(0)?[[]], (-45.0_f64).exp(), 1e-15);
    assert_near(View::from(&[0.0, 0.0, -45.0]).logsumexp(0)?[[]], 2.0_f64.ln(), 1e-15);
    let rng = &mut Rng::with_seed(seed());
    for (lanes, len) in [(1, 3), (20, 3), (3, 1000)] {
        let logit = |at: usize| if at % len == at / len % len { 5.0 } else { -25.0_f32 };
        let logits = Tensor::from_vec(Vec::from_iter((0..lanes * len).map(logit)), [lanes, len])?;
        let found = reproducible::<f32>(&[lanes, len], rng, "log_softmax", &|setting, output| {
            setting.on(&logits.view()).log_softmax_into(1, output).map(drop)
        });
        let loss = ((len - 1) as f64 * (-30.0_f64).exp()).ln_1p();
        (0..lanes).for_each(|lane| assert_near(found[lane * len + lane % len], -loss, 1e-6));
    }
    Ok(())
}
