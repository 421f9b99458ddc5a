//! A scatter's sums and products are as right as any others.

use half::{bf16, f16};
use stridewise::{
    Number, Result,
    kernels::{Combine, KernelError},
    prelude::*,
};
use stridewise_testkit::{Rng, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

use super::refusal;

/// What `values` make of one place that holds `old`. A lane of 1 gets a table of totals and a long one
/// gets chains, and both must agree.
fn combined<T: Number>(
    old: T,
    values: &[T],
    combine: impl Combine<T> + Copy,
) -> Result<T, KernelError> {
    let [first, second] = [1, 10 * values.len()].map(|len| {
        let mut target = Tensor::full([len], old)?;
        let places = View::from(&[0_u8]).broadcast_to([values.len()])?;
        let result = target.scatter_along_axis_with(0, places, View::from(values), combine);
        assert_same_bits(
            &target.as_slice()[usize::from(result.is_ok())..],
            &vec![old; len - usize::from(result.is_ok())],
            "the rest",
        );
        result.map(|()| target[[0]])
    });
    assert_eq!(first, second);
    first
}

#[test]
#[cfg(not(miri))]
fn floats_do_not_drift() -> Result<()> {
    assert_eq!(combined(0.0, &vec![0.1_f32; 100_000], ops::Sum)?, 10_000.0);
    assert_eq!(combined(0.0, &vec![0.1_f64; 100_000], ops::Sum)?, 10_000.0);
    assert_eq!(combined(16_777_216.0, &[1.0_f32; 100], ops::Sum)?, 16_777_316.0);
    assert_eq!(combined(f16::ZERO, &[f16::ONE; 4000], ops::Sum)?, f16::from_f32(4000.0));
    let product = combined(bf16::ONE, &[bf16::from_f32(255.0 / 256.0); 1000], ops::Product)?;
    assert_eq!(product, bf16::from_f64((255.0_f64 / 256.0).powi(1000)));
    Ok(())
}

#[test]
fn only_the_result_need_be_in_range() -> Result<()> {
    let factors = [512.0, 256.0, 0.125].map(f16::from_f32);
    assert_eq!(combined(f16::ONE, &factors, ops::Product)?, f16::from_f32(16384.0));
    let huge = 2.0_f64.powi(1000);
    assert_eq!(combined(3.0, &[huge, huge, 1.0 / huge, 1.0 / huge], ops::Product)?, 3.0);
    assert_eq!(combined(f32::MAX, &[f32::MAX, f32::MIN], ops::Sum)?, f32::MAX);
    assert_eq!(combined(1.0, &[f64::MAX, f64::MAX, f64::MIN], ops::Sum)?, f64::MAX);
    assert_eq!(combined(1.0, &[f64::NEG_INFINITY, 1.0], ops::Sum)?, f64::NEG_INFINITY);
    assert!(combined(-0.0_f64, &[-0.0; 2], ops::Sum)?.is_sign_negative());
    assert_eq!(combined(100_i8, &[100, -100, 27], ops::Sum)?, 127);
    assert_eq!(combined(100_i8, &[100, 100, 0], ops::Product)?, 0);
    Ok(())
}

#[test]
fn an_integer_that_does_not_fit_leaves_the_target_as_it_was() {
    let message = "the result 300 at position [0] does not fit u8";
    assert_eq!(refusal(combined(0_u8, &[1; 300], ops::Sum)), message);
    assert_eq!(refusal(combined(200_u8, &[100], ops::Sum)), message);
    assert_eq!(refusal(combined(3_u8, &[10, 10], ops::Product)), message);
    assert!(refusal(combined(i128::MIN, &[-1], ops::Sum)).ends_with("does not fit i128"));
}

#[test]
fn places_that_nothing_reaches_keep_their_bits() -> Result<()> {
    let odd = f32::from_bits(0xFFA0_0001);
    let mut target = Tensor::from_vec(vec![odd, 1.0, -0.0], [3])?;
    target.scatter_add_along_axis(0, [1, 1], [2.0, 3.0])?;
    assert_same_bits(target.as_slice(), &[odd, 6.0, -0.0], "the target");
    Ok(())
}

/// Rows or single elements into a tall table or a short one, against sums in `f64`.
fn check_random<T: Number>(rng: &mut Rng, value: fn(&mut Rng) -> T) {
    let mut pick = |choices: &[usize]| choices[rng.usize(..choices.len())];
    let (outer, len, places) = (pick(&[1, 3, 50]), pick(&[1, 2, 40]), pick(&[1, 5, 300]));
    let (row, shares) =
        (if outer == 1 { pick(&[1, 3, 70, 1100]) } else { pick(&[1, 3]) }, pick(&[0, 1, 2]));
    let places = places.min(50_000 / row);
    let by = [if shares == 2 { 1 } else { outer }, len, if shares > 0 { 1 } else { row }];
    let indices = Strided::input(&by, rng, |rng| rng.usize(..places.min(1 + len)) as u16);
    let (values, mut target) = (
        Strided::input(&[outer, len, row], rng, value),
        Strided::output(&[outer, places, row], rng),
    );
    let before = Vec::from_iter((0..outer * places * row).map(|_| value(rng)));
    let mut sums = Vec::from_iter(before.iter().map(|it| it.cast::<f64>()));
    let meant = indices.view().broadcast_to([outer, len, row]).unwrap();
    for (at, (&index, value)) in meant.iter().zip(values.values()).enumerate() {
        sums[(at / (len * row) * places + usize::from(index)) * row + at % row] +=
            value.cast::<f64>();
    }
    let is_float = 0.5.cast::<T>() != T::zeroed();
    let fits = is_float || sums.iter().all(|&sum| sum.cast::<T>().cast::<f64>() == sum);
    let expected = if fits { sums.iter().map(|sum| sum.cast()).collect() } else { before.clone() };
    for Setting { machine, threads } in settings() {
        let (by, from) = (&indices.layout, &values.layout);
        let plan =
            ScatterPlan::for_machine(&target.layout, 1, by, from, size_of::<T>(), machine).unwrap();
        let mut old = before.iter();
        target.fill(|| *old.next().unwrap());
        let result = plan.run_add(target.view_mut(), indices.view(), values.view(), threads);
        assert_eq!(result.is_ok(), fits, "{result:?}: {plan:?}");
        assert_same_bits(&target.take(), &expected, format!("{plan:?}"));
    }
}

#[test]
fn any_layout_rounds_once_or_refuses() {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(100) {
        // With such different magnitudes, any rounding on the way would show.
        check_random(rng, |rng| (rng.f32() - 0.5) * (1 << rng.u32(..20)) as f32);
        check_random(rng, |rng| if rng.u16(..100) == 0 { rng.i8(..) } else { rng.i8(-9..9) });
    }
}

#[test]
fn points_are_carried_too() -> Result<()> {
    for height in [2, 2000] {
        let mut target = Tensor::full([height, 3, 2], 16_777_216.0_f32)?;
        let points = View::from(&[1, 2]).broadcast_to([10, 2])?;
        target.view_mut().flip(1)?.scatter_points(&points, [1.0, 3.0], ops::Sum)?;
        assert_eq!(target.as_slice()[5..9], [0.0, 10.0, 30.0, 0.0].map(|it| it + 16_777_216.0));
        let mut counts = Tensor::full([height, 3], 250_u8)?;
        let message = "the result 260 at position [1, 2] does not fit u8";
        assert_eq!(refusal(counts.scatter_points(&points, [1], ops::Sum)), message);
        assert!(counts.as_slice().iter().all(|&count| count == 250));
    }
    Ok(())
}
