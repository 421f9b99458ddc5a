//! An integer result is exact, or it is an error.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use stridewise::{Result, kernels::KernelError, prelude::*};
use stridewise_testkit::{Rng, is_hurried, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

use super::refusal;
use crate::range::lanes::Traversal;

const STAMP: i64 = 1_700_000_000_000_000_000;

#[test]
fn a_sum_need_only_fit_its_output() -> Result<()> {
    let stamps = View::from(&[STAMP; 6]);
    assert_eq!(stamps.sum_into(0, &mut [0.0_f64])?, [1.02e19]);
    assert_eq!(stamps.sum_into(0, &mut [0_i128])?, [6 * i128::from(STAMP)]);
    assert_eq!(stamps.cumsum_into(0, &mut [0.0_f64; 6])?[5], 1.02e19);
    assert_eq!(stamps.cumsum_into(0, &mut [0_i128; 6])?[5], 6 * i128::from(STAMP));
    let message = "the result 10200000000000000000 at position [] does not fit i64";
    assert_eq!(refusal(stamps.sum(0)), message);
    assert_eq!(refusal(stamps.cumsum(0)), message.replace("[]", "[5]"));
    assert_eq!(View::from(&[i64::MAX, 1, -2]).sum_all()?, i64::MAX - 1);
    assert_eq!(View::from(&[i128::MAX, 1, -2]).sum_all()?, i128::MAX - 1);
    assert_eq!(View::from(&[i64::MAX, -1, 1]).cumsum(0)?[[2]], i64::MAX);
    // The second looks like -1, and so would leave a small sum.
    assert!(refusal(View::from(&[5, u64::MAX]).cumsum(0)).ends_with("[1] does not fit u64"));

    let greatest = View::from(&[u128::MAX; 2]);
    assert_eq!(greatest.sum_into(0, &mut [0.0_f64])?, [2.0_f64.powi(129)]);
    assert_eq!(greatest.cumsum_into(0, &mut [0.0_f64; 2])?[1], 2.0_f64.powi(129));
    assert_eq!(greatest.mean_into(0, &mut [0_u128])?, [u128::MAX]);
    assert!(refusal(greatest.sum(0)).ends_with("does not fit u128"));
    assert!(refusal(View::from(&[i128::MIN, -1]).cumsum(0)).ends_with("[1] does not fit i128"));
    assert_eq!(View::from(&[i64::MIN, 1]).norm1_into(0, &mut [0_u64])?, [(1 << 63) + 1]);
    Ok(())
}

#[test]
#[ignore = "it adds billions of values"]
fn billions_of_narrow_values_do_not_wrap() -> Result<()> {
    let row = vec![u32::MAX; 1 << 16];
    let vast = View::from(&row[..]).broadcast_to([(1 << 16) + 1, 1 << 16])?;
    let exact = u128::from(u32::MAX) * ((1 << 32) + (1 << 16));
    assert_eq!(vast.sum_into([0, 1], &mut [0_u128])?, [exact]);
    assert!(refusal(vast.sum_all()).ends_with("does not fit u64"));
    Ok(())
}

#[test]
fn a_product_need_only_fit_its_output() -> Result<()> {
    let twos = View::from(&[2_u8; 130]);
    let first = |count: usize| twos.slice(0, ..count);
    assert_eq!(first(64)?.product_into(0, &mut [0.0_f64])?, [2.0_f64.powi(64)]);
    assert_eq!(twos.product_into(0, &mut [0.0_f64])?, [2.0_f64.powi(130)]);
    assert_eq!(first(63)?.product(0)?[[]], 1 << 63);
    let message = "the result 18446744073709551616 at position [] does not fit u64";
    assert_eq!(refusal(first(64)?.product(0)), message);
    let running = twos.scan(ops::Product, 0, ScanMode::Inclusive);
    assert_eq!(refusal(running), message.replace("[]", "[63]"));
    assert_eq!(View::from(&[3_u8; 80]).product_into(0, &mut [0_u128])?, [3_u128.pow(80)]);
    assert_eq!(View::from(&[-2_i64; 63]).product(0)?[[]], i64::MIN);
    let mut undone = [i64::MAX; 40];
    undone[39] = 0;
    assert_eq!(View::from(&undone).product(0)?[[]], 0);
    Ok(())
}

#[test]
fn a_narrow_output_refuses_what_it_cannot_hold() -> Result<()> {
    let (ones, byte) = (View::from(&[1_u8; 300]), &mut [7_u8]);
    let message = "the result 300 at position [] does not fit u8";
    assert_eq!(refusal(ones.sum_into(0, &mut *byte)), message);
    assert_eq!(refusal(ones.count_into(0, &mut *byte)), message);
    let wide = View::from(&[300_i64, -1]);
    assert_eq!(refusal(wide.max_into(0, &mut *byte)), message);
    assert_eq!(refusal(wide.min_into(0, &mut *byte)), message.replace("300", "-1"));
    assert_eq!(refusal(wide.reduce_into(ops::Max.initial(0), 0, &mut *byte)), message);
    assert_eq!(*byte, [7]);
    assert_eq!(wide.reduce_into(ops::Min.initial(400), 0, &mut [0_i8])?, [-1]);
    let mean = &mut [0_u8];
    let pair = wide.mean_variance_into(0, 0, mean.zip(&mut *byte)?);
    assert_eq!(refusal(pair), message.replace("300", "22650.25"));
    Ok(())
}

#[test]
fn a_real_result_rounds_to_the_nearest_integer() -> Result<()> {
    let mean = |values: &[u8]| View::from(values).mean_into(0, &mut [0_u8]).map(|it| it[0]);
    assert_eq!([mean(&[1, 2, 2, 2])?, mean(&[2, 3])?, mean(&[3, 4])?], [2, 2, 4]);
    assert_eq!(refusal(mean(&[])), "the result NaN at position [] does not fit u8");
    let greatest = |value: f64| View::from(&[value]).max_into(0, &mut [9_u8]).map(|it| it[0]);
    assert_eq!([greatest(-0.5)?, greatest(255.49)?, greatest(0.51)?], [0, 255, 1]);
    for beyond in [-0.51, 255.5, f64::INFINITY, f64::NAN] {
        assert!(refusal(greatest(beyond)).ends_with("does not fit u8"));
    }
    let reals = View::from(&[0.6, 0.6, (1_u64 << 63) as f64]);
    assert_eq!(reals.cumsum_into(0, &mut [0_u64; 3])?, [1, 1, 1 << 63]);
    assert!(refusal(reals.sum_into(0, &mut [0_i64])).ends_with("does not fit i64"));
    assert_eq!(reals.median_into(0, &mut [0_u8])?, [1]);
    let scaled = |factor: f32| (View::from(&[1_u8, 3]),).map_as_f32::<u8>(move |(x,)| x * factor);
    assert_eq!(scaled(0.9)?.as_slice(), [1, 3]);
    assert_eq!(refusal(scaled(100.0)), "the result 300.0 at position [1] does not fit u8");
    assert!(refusal(reals.logsumexp_into(0, &mut [0_u8])).ends_with("does not fit u8"));
    Ok(())
}

#[test]
fn a_spread_of_integers_keeps_its_ties_and_invents_no_digits() -> Result<()> {
    for (values, even) in
        [(&[0_u8, 6, 7, 4, 3][..], 8), (&[2, 9, 2, 7, 0], 14), (&[7, 1, 9, 2, 6, 6, 3, 4, 2, 5], 6)]
    {
        assert_eq!(View::from(values).variance_into(0, 1, &mut [0_u8])?, [even]);
        assert_eq!(View::from(values).cast::<i64>()?.variance_into(0, 1, &mut [0_u8])?, [even]);
    }
    let message = "the result 1.152921504606847e18 (too large to know its last digits) at position [] does not fit i64";
    assert_eq!(refusal(View::from(&[(1_i64 << 60) + 1]).norm2_into(0, &mut [0_i64])), message);
    assert_eq!(
        refusal(View::from(&[0, (1_i64 << 61) + 2]).std_dev_into(0, 0, &mut [0_i64])),
        message
    );
    Ok(())
}

#[test]
#[cfg(not(miri))]
fn a_mean_that_is_nearly_a_tie_is_not_taken_for_one() -> Result<()> {
    // The mean is a half and 2^-24 above an even number, which an `f64` cannot show.
    let (half, even) = (1 << 22, u32::MAX - 1);
    let mut values = vec![even; 2 * half + 1];
    values[..=half].fill(even + 1);
    assert_eq!(View::from(&values[..]).mean_into(0, &mut [0_u32])?, [even + 1]);
    Ok(())
}

#[test]
fn means_and_medians_of_wide_integers_keep_every_digit() -> Result<()> {
    let (apart, close) = ([-(1_i64 << 60), (1 << 60) + 6], [(1_i64 << 60) + 1, (1 << 60) + 3]);
    let (apart, close) = (View::from(&apart), View::from(&close));
    assert_eq!(
        [apart.median(0)?[[]], apart.mean(0)?[[]], apart.mean_variance(0, 0)?.0[[]]],
        [3.0; 3]
    );
    assert_eq!(close.mean_into(0, &mut [0_i64])?, [(1 << 60) + 2]);
    assert_eq!(close.median_into(0, &mut [0_i64])?, [(1 << 60) + 2]);
    let quarters = close.quantiles_into(0, [0.0, 0.25, 0.75, 1.0], &mut [0_i64; 4])?.to_vec();
    assert_eq!(quarters, [1, 2, 2, 3].map(|it| (1 << 60) + it));
    let ends = View::from(&[i128::MIN, i128::MAX]);
    assert_eq!([ends.median(0)?[[]], ends.mean(0)?[[]]], [-0.5; 2]);
    assert_eq!(ends.quantile_into(0, 0.25, &mut [0_i128])?, [i128::MIN / 2]);
    assert_eq!(View::from(&[0, 1_i64 << 62]).quantile(0, 1e-17)?[[]], 1e-17 * 2.0_f64.powi(62));
    Ok(())
}

/// The nearest integer to a quotient, with ties to even.
fn nearest(dividend: i128, divisor: i128) -> i128 {
    let (quotient, rest) = (dividend.div_euclid(divisor), dividend.rem_euclid(divisor));
    quotient + i128::from(2 * rest + (quotient & 1) > divisor)
}

#[test]
fn every_traversal_is_exact() {
    let rng = &mut Rng::with_seed(seed());
    for traversal in Traversal::all::<i64>() {
        let lanes = traversal.each_lane(|_, len| Vec::from_iter((0..len).map(|_| rng.i64(..))));
        let input = traversal.input(rng, |lane, at| lanes[lane][at]);
        let (view, axes, shape) = (input.view(), traversal.axes, &traversal.result_shape());
        let context = &traversal.context::<i64>("the mean");
        let means = reproducible::<i64>(shape, rng, context, &|setting, output| {
            setting.on(&view).mean_into(axes, output).map(drop)
        });
        let medians = reproducible::<i64>(shape, rng, context, &|setting, output| {
            setting.on(&view).median_into(axes, output).map(drop)
        });
        let (reals, [paired, _]) =
            (traversal.reduce_once(ops::Mean, &input), traversal.mean_variance(&input, rng));
        assert_same_bits(&paired, &reals, context);
        for (number, mut lane) in lanes.into_iter().enumerate() {
            lane.sort_unstable();
            let (len, sum) = (lane.len(), lane.iter().copied().map(i128::from).sum());
            let middle = i128::from(lane[(len - 1) / 2]) + i128::from(lane[len / 2]);
            let found = [means[number], medians[number]].map(i128::from);
            assert_eq!(found, [nearest(sum, len as i128), nearest(middle, 2)], "{context}");
        }
    }
}

#[test]
fn every_mean_of_a_few_bytes_is_the_nearest() -> Result<()> {
    let counts = [2, 3, 6, 128, 129, 1, 4, 9, 49, 100, 126, 127];
    for &count in &counts[..if is_hurried() { 3 } else { counts.len() }] {
        let sums = 255 * count + 1;
        let lane = |sum: usize| (0..count).map(move |at| ((sum + at) / count) as u8);
        let values = Vec::from_iter((0..sums).flat_map(lane));
        let view = View::row_major(&values, [sums, count])?;
        let (mut bytes, mut floats) = (vec![0_u8; sums], vec![0_f32; sums]);
        view.mean_into(1, &mut bytes)?;
        view.mean_into(1, &mut floats)?;
        for (sum, &double) in view.mean(1)?.as_slice().iter().enumerate() {
            assert_eq!(double, sum as f64 / count as f64);
            assert_eq!(floats[sum], double as f32, "{sum} / {count}");
            assert_eq!(i128::from(bytes[sum]), nearest(sum as i128, count as i128));
        }
    }
    let bright = View::from(&[200_u8, 201, 255]);
    assert!(refusal(bright.mean_into(0, &mut [0_i8])).ends_with("does not fit i8"));
    assert_eq!(bright.mean_into(Groups::new(0, &[0, 0, 1], 2), &mut [0_u8; 2])?, [200, 255]);
    assert!(refusal(View::from(&[0_u8; 0]).mean_into(0, &mut [0_u8])).contains("NaN"));
    Ok(())
}

#[test]
fn a_quantile_is_the_same_in_the_type_of_its_values() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(40) {
        let (shape, axis) = random_shape_and_axis(rng, 3000);
        let input = Strided::input(&shape, rng, |rng| rng.i16(..));
        let mut view = input.view();
        if view.is_empty() {
            continue;
        }
        let mut axes = Vec::from_iter((0..shape.len()).filter(|_| rng.bool()));
        if rng.bool() {
            view = view.windows(axis, rng.usize(1..=shape[axis].min(41)), 1)?;
            axes = vec![shape.len()];
        }
        let q = [0.0, 0.25, 0.5, 1.0][rng.usize(..4)];
        let reals = view.quantile(KeepDims(&axes[..]), q)?;
        let context = &format!("the quantile {q} over {axes:?} of {}", view.layout());
        let found = reproducible::<i16>(reals.shape(), rng, context, &|setting, output| {
            setting.on(&view).quantile_into(KeepDims(&axes[..]), q, output).map(drop)
        });
        let rounded = reals.view().iter().map(|real| real.round_ties_even() as i16);
        assert_eq!(found, Vec::from_iter(rounded), "{context}");
    }
    Ok(())
}

#[test]
fn both_means_of_narrow_integers_are_equal() {
    let rng = &mut Rng::with_seed(seed());
    for traversal in Traversal::all::<i32>() {
        let lanes = traversal.each_lane(|_, len| Vec::from_iter((0..len).map(|_| rng.i32(..))));
        let input = traversal.input(rng, |lane, at| lanes[lane][at]);
        let (view, context) = (input.view(), traversal.context::<i32>("mean_variance"));
        let paired = view.mean_variance(traversal.axes, 0).unwrap().0;
        assert_same_bits(paired.as_slice(), view.mean(traversal.axes).unwrap().as_slice(), context);
    }
}

#[test]
fn an_error_names_its_position_in_any_layout() {
    let rng = &mut Rng::with_seed(seed());
    let position_in = |error| match error {
        KernelError::ResultOutOfRange { position, result_type: "i64", .. } => position,
        other => panic!("{other}"),
    };
    for traversal in Traversal::of_one_axis::<i64>() {
        let (axis, lens) = (traversal.axes[0], traversal.each_lane(|_, len| len));
        let (faulty, last) = (rng.usize(..lens.len()), lens[0] - 1);
        let value = |lane, at| if lane == faulty && at + 1 >= last { i64::MAX } else { 0 };
        let input = traversal.input(rng, value);
        let (view, mut expected) = (input.view(), vec![faulty]);
        expected.insert(axis, last);
        for setting in settings() {
            let mut sums = Strided::<i64>::output(&traversal.result_shape(), rng);
            let error = setting.on(&view).sum_into(axis, sums.view_mut()).unwrap_err();
            assert_eq!(position_in(error), [faulty]);
            let mut running = Strided::<i64>::output(view.shape(), rng);
            let error = setting.on(&view).cumsum_into(axis, running.view_mut()).unwrap_err();
            assert_eq!(position_in(error), expected);
        }
    }
}

#[test]
fn a_transform_sees_each_large_running_sum_once_and_no_misfit() -> Result<()> {
    let (calls, mut sums) = (AtomicUsize::new(0), [0_i64; 6]);
    let counted = |sum: i64| {
        calls.fetch_add(1, Relaxed);
        assert!(sum > 0);
        sum
    };
    let stamps = View::from(&[STAMP; 6]);
    stamps.slice(0, ..5)?.cumsum_into(0, (&mut sums[..5]).transform(&counted))?;
    assert_eq!((sums[4], calls.load(Relaxed)), (5 * STAMP, 5));
    assert!(stamps.cumsum_into(0, (&mut sums[..]).transform(&counted)).is_err());
    Ok(())
}

#[test]
fn a_lane_of_nans_has_no_position() -> Result<()> {
    let mut values = [f32::NAN; 2 * 256];
    values[300] = f32::NEG_INFINITY;
    let lanes = View::row_major(&values, [2, 256])?;
    let found = lanes.argmax(KeepDims(SkipNan(1)))?;
    assert_eq!(found.as_slice(), [256, 44]);
    assert!(refusal(lanes.take_along_axis(1, &found)).starts_with("index 256"));
    let message = "a lane of only NaNs has its length, 256, for an index, which does not fit u8";
    assert_eq!(refusal(lanes.argmin_into(SkipNan(1), &mut [0_u8; 2])), message);
    Ok(())
}
