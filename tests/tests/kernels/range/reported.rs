//! Inputs that have gone wrong in array libraries, through the plainest calls.

use half::{bf16, f16};
use stridewise::{Number, Result, prelude::*};
use stridewise_tests::settings::settings;

#[track_caller]
fn assert_near(found: impl Number, expected: f64) {
    let found: f64 = found.cast();
    assert!((found - expected).abs() <= 1e-6 * expected.abs(), "{found:e}, not {expected:e}");
}

#[test]
fn sums_and_means_of_the_largest_floats() -> Result<()> {
    for len in 1..=130 {
        assert_eq!(Tensor::full([len], f32::MIN)?.mean(0)?[[]], f32::MIN);
        assert_near(Tensor::full([len], f64::MIN)?.mean(0)?[[]], f64::MIN);
    }
    assert_near(View::from(&[1e38_f32; 64]).sum_into(0, &mut [0.0_f64])?[0], 6.4e39);
    Ok(())
}

#[test]
fn squares_out_of_range() -> Result<()> {
    for unit in [1e20_f32, 1e-25] {
        let columns = Tensor::from_vec([[unit; 64], [3.0 * unit; 64]].concat(), [2, 64])?;
        columns.std_dev(0, 0)?.into_iter().for_each(|found| assert_near(found, unit.into()));
    }
    for unit in [1e200, 1e-200] {
        assert_near(View::from(&[3.0 * unit, 4.0 * unit]).norm2(0)?[[]], 5.0 * unit);
    }
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too large")]
fn products_out_of_range() -> Result<()> {
    let counting: Vec<f64> = (0..200_000).map(f64::from).collect();
    assert_eq!(View::from(&counting[..302]).product(0)?[[]], 0.0);
    assert_near(View::from(&[10.0, 0.1].repeat(1000)[..]).product(0)?[[]], 1.0);
    let running = View::from(&counting[..]).scan(ops::Product, 0, ScanMode::Inclusive)?;
    assert!(running.into_iter().all(|product| product == 0.0));
    Ok(())
}

#[test]
fn the_mean_beside_a_variance_that_is_not_finite() -> Result<()> {
    assert_eq!(View::from(&[1.0, f64::INFINITY]).mean_variance(0, 0)?.0[[]], f64::INFINITY);
    assert_eq!(View::from(&[-1e308, 1e308]).mean_variance(0, 0)?.0[[]], 0.0);
    Ok(())
}

#[test]
fn the_variance_of_timestamps() -> Result<()> {
    for pairs in [1, 2, 50, 1000] {
        let times = [0, 100].map(|offset| 1_700_000_000_000_000_000_i64 + offset).repeat(pairs);
        assert_near(View::from(&times[..]).variance(0, 0)?[[]], 2500.0);
    }
    Ok(())
}

#[test]
fn zeros_after_a_running_sum() -> Result<()> {
    let mut values = [0.0; 128];
    values[..3].copy_from_slice(&[0.1, 0.2, 0.3]);
    let sums = View::from(&values).cumsum(0)?.into_vec();
    assert_near(sums[2], 0.6);
    assert_eq!(sums[2..], [sums[2]; 126]);
    Ok(())
}

#[test]
fn halves_are_scattered_through_wider_sums() -> Result<()> {
    // Sums in the type itself would stop growing at 256 and at 2048.
    fn check<T: Number>(count: usize) -> Result<()> {
        let one = [1.cast::<T>()];
        // One index for each lane, and one for whole rows; and a target that lies backwards.
        for (lanes, shared, flipped) in [(1, 1, false), (5, 5, true), (40, 1, false), (40, 1, true)]
        {
            let indices = Tensor::full([count, shared], 1_u8)?;
            for setting in settings() {
                let mut cells = Tensor::full([3, lanes], 0.cast::<T>())?;
                let mut target = if flipped { cells.view_mut().flip(0)? } else { cells.view_mut() };
                let mut target =
                    target.with_threads_mut(setting.threads).with_machine(setting.machine);
                target.scatter_add_along_axis(0, &indices, View::from(&one))?;
                let expected = [0, count, 0].map(|sum| vec![sum.cast::<T>(); lanes]).concat();
                assert_eq!(cells.as_slice(), expected);
            }
        }
        Ok(())
    }
    check::<bf16>(1000)?;
    check::<f16>(8000)
}
