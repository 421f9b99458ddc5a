//! Sums that plain `f32` arithmetic would blur. A single accumulator stops growing at 2^24.

use stridewise::{Result, prelude::*};
use stridewise_testkit::{Rng, seed};

const LEN: usize = 1 << 25;
const TOLERANCE: f64 = 2e-6;

fn assert_near(found: f32, exact: f64, what: &str, shape: [usize; 2]) {
    let error = (f64::from(found) - exact).abs();
    assert!(error <= TOLERANCE * exact, "the {what} of {shape:?} is {found}, not {exact}");
}

#[test]
fn long_sums_along_fast_and_slow_axes() -> Result<()> {
    // From 1 to 2, with every bit in use. An `f64` holds any sum of these exactly.
    let mut rng = Rng::with_seed(seed());
    let data: Vec<f32> =
        (0..2 * LEN).map(|_| f32::from_bits(0x3F80_0000 | rng.u32(..) >> 9)).collect();
    let mut running = vec![0.0_f32; 2 * LEN];
    for shape @ [rows, columns] in [[LEN, 1], [LEN, 2], [LEN >> 8, 1 << 8]] {
        let view = View::row_major(&data[..rows * columns], shape)?;
        let running = view.cumsum_into(0, &mut running[..view.len()])?;
        let (sums, means, variances) = (view.sum(0)?, view.mean(0)?, view.variance(0, 0)?);
        for column in [0, columns - 1].into_iter().take(columns) {
            let (mut sum, mut squares) = (0.0, 0.0);
            for at in (column..view.len()).step_by(columns) {
                let value = f64::from(data[at]);
                (sum, squares) = (sum + value, squares + (value - 1.5) * (value - 1.5));
                assert_near(running[at], sum, "running sum", shape);
            }
            let mean = sum / rows as f64;
            assert_near(sums[[column]], sum, "sum", shape);
            assert_near(means[[column]], mean, "mean", shape);
            let variance = squares / rows as f64 - (mean - 1.5).powi(2);
            assert_near(variances[[column]], variance, "variance", shape);
        }
    }
    Ok(())
}

#[test]
fn a_variance_that_skips_nan_is_not_blurred_by_a_first_value_far_from_the_rest() -> Result<()> {
    const LANES: usize = 2000;
    let mut rng = Rng::with_seed(seed());
    for (missing, present) in [(0, 8), (0, 16), (5, 27), (2, 70)] {
        let shape = [missing + present, LANES];
        let level = |row| if row < missing { f32::NAN } else { f32::from(row == missing) * 30.0 };
        let data = Vec::from_iter((0..shape[0] * LANES).map(|at| level(at / LANES) + rng.f32()));
        let variances = View::row_major(&data, shape)?.variance(SkipNan(0), 0)?;
        for lane in 0..LANES {
            let values = || (missing..shape[0]).map(|row| f64::from(data[row * LANES + lane]));
            let mean = values().sum::<f64>() / present as f64;
            let squares: f64 = values().map(|value| (value - mean).powi(2)).sum();
            assert_near(variances[[lane]], squares / present as f64, "variance", shape);
        }
    }
    Ok(())
}
