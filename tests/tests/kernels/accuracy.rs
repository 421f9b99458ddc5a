//! Sums too long for an `f32` accumulator, which would stop growing at 2^24.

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
