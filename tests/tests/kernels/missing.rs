//! Skipping NaN, initial values, `bool`s as numbers, and quantiles over several axes. The table in
//! `reduce.rs` has the leaves.

use stridewise::{Number, Result, kernels::KernelError, prelude::*};
use stridewise_testkit::{Rng, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

const NAN: f32 = f32::NAN;

#[test]
fn a_lane_of_nans_has_the_stated_results() -> Result<()> {
    let (lanes, axis) = (View::row_major(&[NAN, NAN, 0.0, NAN], [2, 2])?, SkipNan(1));
    assert_eq!(lanes.any(axis)?.as_slice(), [false, false]);
    assert_eq!(lanes.all(axis)?.as_slice(), [true, false]);
    assert_eq!(lanes.count(1)?.as_slice(), [0, 1]);
    assert_eq!(lanes.count_nonzero(1)?.as_slice(), [2, 1]);
    assert_eq!(lanes.argmax(axis)?.as_slice(), [2, 0]);
    let (means, variances) = lanes.mean_variance(axis, 0)?;
    for found in
        [means, variances, lanes.std_dev(axis, 0)?, lanes.median(axis)?, lanes.logsumexp(axis)?]
    {
        assert!(found[[0]].is_nan() && found[[1]] == 0.0, "{found}");
    }
    assert!(lanes.sum(SkipNan::when(false, 1))?.as_slice().iter().all(|sum| sum.is_nan()));
    Ok(())
}

#[test]
fn skipping_keeps_the_range_and_the_infinities() -> Result<()> {
    let lane = |values: [f64; 3]| Tensor::from_vec(values.repeat(40), [120]);
    let (huge, tiny) = (lane([1e308, f64::NAN, 1.5e308])?, lane([3e-200, f64::NAN, 4e-200])?);
    let near = |found: Tensor<f64>, right: f64| {
        assert!((found[[]] / right - 1.0).abs() < 1e-12, "{found}")
    };
    near(huge.mean(SkipNan(0))?, 1.25e308);
    near(huge.std_dev(SkipNan(0), 0)?, 0.25e308);
    near(tiny.std_dev(SkipNan(0), 0)?, 0.5e-200);
    near(tiny.norm2(SkipNan(0))?, 5e-200 * 40_f64.sqrt());
    near(View::from(&[1e300, f64::NAN, 1e300, 1e-300]).product(SkipNan(0))?, 1e300);
    assert_eq!(View::from(&[3e38, NAN, 3e38].repeat(40)).mean(SkipNan(0))?[[]], 3e38);
    assert_eq!(View::from(&[0.1, NAN].repeat(99)).variance(SkipNan(0), 0)?[[]], 0.0);
    let (mean, variance) = lane([f64::INFINITY, f64::NAN, 1.0])?.mean_variance(SkipNan(0), 0)?;
    assert!(mean[[]] == f64::INFINITY && variance[[]].is_nan());
    Ok(())
}

#[test]
fn a_plan_keeps_the_switch() -> Result<()> {
    let lane = View::from(&[1.0, NAN, 2.0]);
    let plan = ReducePlan::new(lane.layout(), SkipNan(0), &Layout::row_major([])?, 4)?;
    let mut sum = [0.0_f32];
    plan.run(ops::Sum, &lane, &mut sum, Threads::ONE)?;
    assert_eq!(sum, [3.0]);
    let own = ops::Reduce::new(|x: f32| x, f32::max, |x| x);
    assert_eq!(
        plan.run(own, &lane, &mut sum, Threads::ONE).err(),
        Some(KernelError::CannotSkipNan)
    );
    Ok(())
}

#[test]
fn an_initial_value_counts_once_and_reduces_nothing() -> Result<()> {
    let (rows, nothing) =
        (View::row_major(&[1.0, 5.0, NAN, NAN], [2, 2])?, View::<f32>::row_major(&[], [2, 0])?);
    assert_eq!(rows.reduce(ops::Max.initial(3.0), SkipNan(1))?.as_slice(), [5.0, 3.0]);
    assert_eq!(rows.reduce(ops::Min.initial(3.0), SkipNan(0))?.as_slice(), [1.0, 3.0]);
    assert!(rows.reduce(ops::Min.initial(3.0), 1)?[[1]].is_nan());
    assert!(View::from(&[0.0_f64]).reduce(ops::Min.initial(-0.0), 0)?[[]].is_sign_negative());
    assert_eq!(nothing.reduce(ops::Min.initial(3.0), KeepDims(1))?.as_slice(), [3.0; 2]);
    assert_eq!(nothing.reduce(ops::Min.initial(3.0), 0)?.shape(), [0]);

    let lists = ops::Reduce::new(|x: f32| vec![x], |a, b| [a, b].concat(), |all| all.len())
        .initial(vec![0.0; 7]);
    assert_eq!(nothing.reduce(lists.clone(), 1)?.as_slice(), [7, 7]);
    assert_eq!(rows.broadcast_to([150, 2, 2])?.reduce(lists, [0, 2])?.as_slice(), [307, 307]);
    Ok(())
}

#[test]
fn bools_are_zeros_and_ones() -> Result<()> {
    let mask = Tensor::from_fn([3, 700], |at| at[1] % (at[0] + 1) == 0)?;
    assert_eq!(mask.sum(1)?.as_slice(), [700_u64, 350, 234]);
    assert_eq!(mask.count_nonzero(1)?.as_slice(), [700, 350, 234]);
    assert_eq!(mask.mean(1)?[[1]], 0.5);
    assert_eq!(mask.cast::<half::f16>()?.cast::<bool>()?.as_slice(), mask.as_slice());
    assert_eq!(View::from(&[-0.0, NAN, 1e-40]).cast::<bool>()?.as_slice(), [false, true, true]);
    assert_eq!(View::from(&[256_u16]).cast::<bool>()?.as_slice(), [true]);
    Ok(())
}

fn quantile(mut values: Vec<f64>, q: f64, skips: bool) -> f64 {
    let len = values.len();
    values.retain(|value| !value.is_nan());
    if values.is_empty() || (!skips && values.len() < len) {
        return f64::NAN;
    }
    values.sort_by(f64::total_cmp);
    let place = q * (values.len() - 1) as f64;
    values[place as usize]
        + (values[place.ceil() as usize] - values[place as usize]) * place.fract()
}

fn check_quantiles<T: Number>(shape: &[usize], axes: &[usize], rng: &mut Rng) {
    let (gaps, skips, keeps, qs) =
        ([0, 1, 30, 97][rng.usize(..4)], rng.u8(..4) > 0, rng.bool(), [0.5, rng.f64()]);
    let value =
        |rng: &mut Rng| if rng.u8(..100) < gaps { f64::NAN } else { rng.f64() * 200.0 }.cast::<T>();
    let input = Strided::input(shape, rng, value);
    let (view, values) = (input.view(), input.values());
    let context = format!("quantiles over {axes:?} of {}, skipping {skips}", input.layout);
    let extent = |(axis, &extent): (usize, &usize)| match axes.iter().position(|&it| it == axis) {
        None => Some(extent),
        Some(0) => Some(qs.len()),
        Some(_) => keeps.then_some(1),
    };
    let written: Vec<usize> = shape.iter().enumerate().filter_map(extent).collect();
    let found = reproducible(&written, rng, &context, &|setting, output: ViewMut<f64>| {
        setting
            .on(&view)
            .quantiles_into(SkipNan::when(skips, KeepDims::when(keeps, axes)), qs, output)
            .map(drop)
    });
    for (lane, results) in groups(shape, axes).iter().zip(groups(&written, &axes[..1])) {
        let lane: Vec<f64> = pick(&values, lane).into_iter().map(T::cast).collect();
        for (q, found) in qs.into_iter().zip(pick(&found, &results)) {
            let right = quantile(lane.clone(), q, skips);
            assert!(
                is_same_float(found, right) || (found - right).abs() < 1e-9,
                "{found}, not {right}: {context}"
            );
        }
    }
}

#[test]
fn quantiles_over_any_axes_with_any_gaps() {
    let rng = &mut Rng::with_seed(seed());
    for round in 0..rounds(90) {
        let (shape, axis) = random_shape_and_axis(rng, 6000);
        let axes: Vec<usize> =
            (0..shape.len()).filter(|&other| other == axis || rng.bool()).collect();
        if !shape.contains(&0) {
            [check_quantiles::<f32>, check_quantiles::<f64>, check_quantiles::<u8>][round % 3](
                &shape, &axes, rng,
            );
        }
    }
    if !cfg!(miri) {
        // Long enough for a quicksort, which threads share.
        check_quantiles::<f32>(&[70, 301], &[0, 1], rng);
        check_quantiles::<f32>(&[9, 3, 400], &[0, 2], rng);
    }
}

#[test]
fn a_median_of_no_axes_is_each_value() -> Result<()> {
    let table = View::row_major(&[1, 2, 3, 4], [2, 2])?;
    assert_eq!(table.median(Axes::NONE)?.as_slice(), [1.0, 2.0, 3.0, 4.0]);
    assert_eq!(table.median(KeepDims(Axes::ALL))?.shape(), [1, 1]);
    assert!(matches!(table.slice(1, ..0)?.median([0, 1]), Err(KernelError::EmptyReduction { .. })));
    Ok(())
}
