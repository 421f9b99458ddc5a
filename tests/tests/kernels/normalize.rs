//! Softmax and the norms, against plain arithmetic in `f64`.

use half::{bf16, f16};
use stridewise::{Float, Number, Result, kernels::KernelError, prelude::*};
use stridewise_testkit::{Rng, affordable, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

const EPSILON: f64 = 1e-5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Softmax,
    LogSoftmax,
    LayerNorm,
    RmsNorm,
}

fn log_sum_exp(lane: &[f64]) -> (f64, f64) {
    let greatest = lane.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    (greatest, lane.iter().map(|x| (x - greatest).exp()).sum::<f64>().ln())
}

fn oracle(kind: Kind, lane: &[f64], [gain, bias]: [Option<&[f64]>; 2]) -> Vec<f64> {
    let ((greatest, log), count) = (log_sum_exp(lane), lane.len() as f64);
    let mean = if kind == Kind::LayerNorm { lane.iter().sum::<f64>() / count } else { 0.0 };
    let root = (lane.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / count + EPSILON).sqrt();
    let result = |(at, &x): (usize, &f64)| match kind {
        Kind::Softmax => (x - greatest - log).exp(),
        Kind::LogSoftmax => x - greatest - log,
        _ => (x - mean) / root * gain.map_or(1.0, |it| it[at]) + bias.map_or(0.0, |it| it[at]),
    };
    lane.iter().enumerate().map(result).collect()
}

fn wide<T: Number>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.cast()).collect()
}

/// Evaluates `$call` with the operation of a kind.
macro_rules! with_operation {
    ($kind:expr, $affine:expr, |$operation:ident| $call:expr) => {{
        macro_rules! norm {
            ($norm:ident) => {{
                let norm = ops::$norm::new(EPSILON);
                let norm = $affine[0].map_or(norm, |gain| norm.with_gain(gain));
                let $operation = $affine[1].map_or(norm, |bias| norm.with_bias(bias));
                $call
            }};
        }
        match $kind {
            Kind::Softmax => {
                let $operation = ops::Softmax;
                $call
            }
            Kind::LogSoftmax => {
                let $operation = ops::LogSoftmax;
                $call
            }
            Kind::LayerNorm => norm!(LayerNorm),
            Kind::RmsNorm => norm!(RmsNorm),
        }
    }};
}

fn check<T: Float>(kind: Kind, mut input: Strided<T>, axes: &[usize], rng: &mut Rng) {
    let (view, values, lanes) =
        (input.view(), wide(&input.values()), groups(input.layout.shape(), axes));
    let len: usize = axes.iter().map(|&axis| view.shape()[axis]).product();
    let tables =
        [(); 2].map(|()| rng.bool().then(|| (0..len).map(|_| moderate(rng)).collect::<Vec<T>>()));
    let (affine, context) = (
        tables.each_ref().map(Option::as_deref),
        format!("{kind:?} over {axes:?} of {}", input.layout),
    );
    let found = reproducible(view.shape(), rng, &context, &|setting, output| {
        with_operation!(kind, affine, |operation| setting
            .on(&view)
            .normalize_into(operation, axes, output)
            .map(drop))
    });
    let tolerance = [1e-2, 2e-6, 1e-10][size_of::<T>() / 4];
    let (results, tables) = (wide(&found), affine.map(|table| table.map(wide)));
    for lane in &lanes {
        for (right, found) in
            oracle(kind, &pick(&values, lane), tables.each_ref().map(Option::as_deref))
                .into_iter()
                .zip(pick(&results, lane))
        {
            let floor = if kind == Kind::Softmax { 1e-5 } else { 3.0 };
            assert!(
                (found - right).abs() <= tolerance * right.abs().max(floor),
                "{found}, not {right}: {context}"
            );
        }
    }
    if kind == Kind::LogSoftmax && len > 0 {
        let kept: Vec<usize> = (0..view.rank())
            .filter(|axis| !axes.contains(axis))
            .map(|axis| view.shape()[axis])
            .collect();
        let logs = reproducible(&kept, rng, &context, &|setting, output: ViewMut<f64>| {
            setting.on(&view).logsumexp_into(axes, output).map(drop)
        });
        for (lane, found) in lanes.iter().zip(logs) {
            let (greatest, log) = log_sum_exp(&pick(&values, lane));
            assert!((found - greatest - log).abs() <= 1e-5, "{found}: {context}");
        }
    }
    if input.layout.self_overlap() == Overlap::No {
        let mut target = input.view_mut();
        with_operation!(kind, affine, |operation| target.normalize_in_place(operation, axes))
            .unwrap();
        // An empty broadcast leaves its stored values in the gaps.
        let changed = if found.is_empty() { input.values() } else { input.take() };
        assert_same_bits(&changed, &found, format!("in place: {context}"));
    }
}

fn check_type<T: Float>(usual: usize) {
    let rng = &mut Rng::with_seed(seed());
    let dense: [(&[usize], &[usize]); 7] = [
        (&[3, 64], &[1]),
        (&[37, 203], &[1]),
        (&[700, 10], &[1]),
        (&[2, 300, 70], &[1]),
        (&[1, 7], &[1]),
        (&[5, 4, 33], &[0, 2]),
        (&[2, 2100], &[1]),
    ];
    for kind in [Kind::Softmax, Kind::LogSoftmax, Kind::LayerNorm, Kind::RmsNorm] {
        for (shape, axes) in dense.into_iter().take(affordable(dense.len())) {
            let mut input = Strided::with_layout(&Layout::row_major(shape).unwrap(), rng);
            input.fill(|| moderate::<T>(rng));
            check(kind, input, axes, rng);
        }
        for _ in 0..rounds(usual) {
            let shape = random_shape(rng, 4000);
            let axes: Vec<usize> = (0..shape.len()).filter(|_| rng.bool()).collect();
            check(kind, Strided::input(&shape, rng, moderate::<T>), &axes, rng);
        }
    }
}

#[test]
fn of_any_layout_and_type() {
    check_type::<f32>(30);
    check_type::<f64>(10);
    check_type::<f16>(5);
    check_type::<bf16>(2);
}

/// Beside a 0, a value below -17 changes no bit of the sum, so its softmax is the bare exponential.
/// The others reach the same reduced arguments.
#[test]
#[cfg(not(miri))]
fn the_exponential_is_within_two_ulp() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    let singles =
        Tensor::from_fn([rounds(200_000), 2], |at| at[1] as f32 * (-17.5 - 90.0 * rng.f32()))?;
    for (&x, &found) in singles.as_slice().iter().zip(singles.softmax(1)?.as_slice()) {
        assert!(found.to_bits().abs_diff((f64::from(x).exp() as f32).to_bits()) <= 1, "{x}");
    }
    let doubles =
        Tensor::from_fn([rounds(200_000), 2], |at| at[1] as f64 * (-38.0 - 712.0 * rng.f64()))?;
    for (&x, &found) in doubles.as_slice().iter().zip(doubles.softmax(1)?.as_slice()) {
        assert!(found.to_bits().abs_diff(x.exp().to_bits()) <= 2, "{x}");
    }
    Ok(())
}

/// Each lane alone, as a long row, and as one of many columns.
fn in_each_way<T: Float>(
    lane: [T; 2],
    kernel: impl Fn(View<T>, usize) -> Result<Tensor<T>, KernelError>,
) -> Result<[[f64; 2]; 3]> {
    let ends = |results: Tensor<T>| {
        [results.as_slice()[0], results.as_slice()[results.len() - 1]].map(T::cast)
    };
    let columns = View::row_major(&lane, [2, 1])?.broadcast_to([2, 20])?.to_tensor()?;
    Ok([
        ends(kernel(View::from(&lane), 0)?),
        ends(kernel(View::from(&lane.repeat(35)), 0)?),
        ends(kernel(columns.view(), 0)?),
    ])
}

#[test]
fn masks_and_values_that_are_not_finite() -> Result<()> {
    const INF: f32 = f32::INFINITY;
    let softmax = |lane| in_each_way(lane, |view, axis| view.softmax(axis));
    for mask in [-INF, f32::MIN] {
        assert!(softmax([1e4, mask])?.iter().all(|ends| ends[0] > 0.02 && ends[1] == 0.0));
    }
    for lane in [[-INF, -INF], [INF, 0.0], [f32::NAN, 1.0], [1.0, f32::NAN]] {
        assert!(softmax(lane)?.as_flattened().iter().all(|it| it.is_nan()), "{lane:?}");
        let normed = in_each_way(lane, |view, axis| view.normalize(ops::RmsNorm::new(1e-5), axis))?;
        assert!(normed.as_flattened().iter().all(|it| it.is_nan()), "{lane:?}");
    }
    for (lane, right) in
        [([-INF, -INF], -INF), ([INF, 0.0], INF), ([INF, f32::NAN], f32::NAN), ([3e38, 3e38], 3e38)]
    {
        let found = in_each_way(lane, |view, axis| view.logsumexp(axis))?;
        assert!(found.as_flattened().iter().all(|&it| is_same_float(it, right.into())), "{lane:?}");
    }
    assert_eq!(View::from(&[1e8_f32, 1e8]).log_softmax(0)?[[0]], -std::f32::consts::LN_2);
    assert_eq!(View::<f32>::row_major(&[], [2, 0])?.logsumexp(1)?.as_slice(), [-INF; 2]);
    Ok(())
}

#[test]
fn norms_hold_at_any_scale() -> Result<()> {
    fn check<T: Float>(lane: [T; 2], epsilon: f64, right: f64) -> Result<()> {
        let found =
            in_each_way(lane, |view, axis| view.normalize(ops::LayerNorm::new(epsilon), axis))?;
        assert!(
            found
                .iter()
                .all(|ends| (ends[0] + right).abs() < 1e-5 && (ends[1] - right).abs() < 1e-5),
            "{lane:?}: {found:?}"
        );
        Ok(())
    }
    check([1e38_f32, 3e38], 1e-5, 1.0)?;
    check([1e-44_f32, 3e-44], 0.0, 1.0)?;
    check([1e7_f32, 1e7 + 1.0], 0.0, 1.0)?;
    check([3e38_f32; 2], 1e-5, 0.0)?;
    check([0.1_f32; 2], 1e-300, 0.0)?;
    check([-1e308, 1.7e308], 1e-5, 1.0)?;
    check([1e-320, 3e-320], 0.0, 1.0)?;
    check([1.7e308; 2], 1e-5, 0.0)
}

#[test]
fn bad_arguments_write_nothing() -> Result<()> {
    let mut rows = Tensor::full([2, 3], 7.0)?;
    for norm in [
        ops::LayerNorm::new(-1.0),
        ops::LayerNorm::new(f64::NAN),
        ops::LayerNorm::new(0.1).with_bias(&[0.0; 2]),
    ] {
        assert!(rows.normalize_in_place(norm, 1).is_err());
    }
    assert!(rows.normalize_in_place(ops::Softmax, 2).is_err());
    assert_eq!(rows.as_slice(), [7.0; 6]);
    Ok(())
}
