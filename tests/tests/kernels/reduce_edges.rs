//! Reductions at the edges: no values, special values, refusals, plans and owning accumulators.

use std::sync::Arc;

use half::f16;
use stridewise::{Result, prelude::*};
use stridewise_testkit::{Rng, allocated_by, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

#[test]
fn no_values_and_no_axes() -> Result<()> {
    let none = View::<f32>::new(&[], Layout::new([2, 0], [isize::MIN, isize::MAX], 0)?)?;
    assert_eq!(none.sum(1)?.as_slice(), [0.0; 2]);
    assert_eq!(none.product(KeepDims(1))?, Tensor::full([2, 1], 1.0)?);
    assert!(none.mean(1)?[[1]].is_nan() && none.variance(1, 0)?[[0]].is_nan());
    assert_eq!(none.max(0)?.shape(), [0]);
    let refusal = none.max(1).unwrap_err().to_string();
    assert_eq!(refusal, "max needs a value, but axes [1] of shape [2, 0] hold none");
    let vast = View::<f32>::new(&[], Layout::new([0, isize::MAX as usize], [1, isize::MIN], 0)?)?;
    assert_eq!((vast.sum(1)?.shape(), vast.argmax(1)?.shape()), (&[0][..], &[0][..]));

    let scalar = View::row_major(&[2.5_f32], [])?;
    assert_eq!(scalar.sum(Axes::ALL)?, Tensor::full([], 2.5)?);
    assert!(scalar.sum(0).is_err() && scalar.argmax(Axes::ALL)?[[]] == 0);
    let row = View::from(&[1.0_f32, -2.0]);
    assert_eq!(row.sum(Axes::NONE)?.as_slice(), [1.0, -2.0]);
    Ok(())
}

#[test]
fn zeros_nans_and_ties() -> Result<()> {
    for zeros in [[0.0_f32, -0.0], [-0.0, 0.0]] {
        let zeros = View::from(&zeros);
        assert!(zeros.min(0)?[[]].is_sign_negative() && zeros.max(0)?[[]].is_sign_positive());
        assert_eq!(zeros.argmax(0)?[[]], 0);
    }
    assert!(View::from(&[-0.0_f32; 100]).sum(0)?[[]].is_sign_negative());
    for nan in [f32::NAN, -f32::NAN] {
        let values = [f32::INFINITY, f32::NEG_INFINITY, nan, -nan];
        let view = View::from(&values);
        assert!(view.min(0)?[[]].is_nan() && view.max(0)?[[]].is_nan());
        assert_eq!((view.argmax(0)?[[]], view.flip(0)?.argmax(0)?[[]]), (2, 0));
    }
    Ok(())
}

#[test]
fn types_widen() -> Result<()> {
    assert_eq!(View::from(&[255_u8; 1000]).sum(0)?[[]], 255_000_u64);
    assert_eq!(View::from(&[u32::MAX, 3]).sum(0)?[[]], (1 << 32) + 2);
    assert_eq!(View::from(&[i64::MAX; 99]).mean(0)?[[]], i64::MAX as f64);
    assert_eq!(View::from(&[i8::MIN; 9]).norm1(0)?[[]], 1152.0);
    assert_eq!(View::from(&[f16::MAX; 5000]).sum(0)?[[]], 65504.0 * 5000.0_f32);
    Ok(())
}

#[test]
fn degrees_of_freedom() -> Result<()> {
    let view = View::from(&[1.0_f32, 3.0, 8.0]);
    assert_eq!((view.variance(0, 1)?[[]], view.variance(0, 2)?[[]]), (13.0, 26.0));
    assert!(view.variance(0, 3)?[[]].is_nan() && view.variance(0, usize::MAX)?[[]].is_nan());
    let (mean, variance) = view.mean_variance(0, 1)?;
    assert_eq!((mean[[]], variance[[]]), (4.0, 13.0));
    Ok(())
}

#[test]
fn squares_that_underflow_leave_no_negative_variance() -> Result<()> {
    let values: Vec<f32> = (0..4096).map(|at| if at < 512 { 0.0 } else { 1e-30 }).collect();
    let deviations = View::row_major(&values, [8, 512])?.std_dev(0, 0)?;
    assert!(deviations.as_slice().iter().all(|deviation| (0.0..1e-30).contains(deviation)));
    Ok(())
}

#[test]
fn any_and_all() -> Result<()> {
    let mut rng = Rng::with_seed(seed());
    for _ in 0..rounds(40) {
        let (shape, axis) = random_shape_and_axis(&mut rng, 5000);
        let rare = |rng: &mut Rng| rng.usize(..=shape[axis]) == 0;
        let floats =
            Strided::input(&shape, &mut rng, |rng| if rare(rng) { f32::NAN } else { -0.0 });
        let zeros: Vec<bool> = floats.values().iter().map(|&value| value == 0.0).collect();
        let all: Vec<_> =
            groups(&shape, &[axis]).iter().map(|at| !pick(&zeros, at).contains(&false)).collect();
        for setting in settings() {
            assert_eq!(setting.on(&View::row_major(&zeros, &shape)?).all(axis)?.as_slice(), all);
            let any = setting.on(&floats.view()).any(axis)?;
            assert!(any.as_slice().iter().map(|any| !any).eq(all.iter().copied()));
        }
    }
    Ok(())
}

/// Each accumulator holds a count of `token`, so a leak or a second drop shows in its count.
fn count_owning(
    input: &Strided<u64>,
    axis: usize,
    setting: Setting,
    token: &Arc<()>,
    limit: usize,
) -> Result<Tensor<(usize, Arc<()>)>> {
    let combine = |a: (usize, Arc<()>), b: (usize, Arc<()>)| match a.0 + b.0 {
        count if count > limit => std::panic::resume_unwind(Box::new(())),
        count => (count, a.1),
    };
    let counting = ops::Reduce::new(|_: u64| (1, token.clone()), combine, |last| last);
    Ok(setting.on(&input.view()).reduce(counting, axis)?)
}

#[test]
fn accumulators_are_dropped_once() -> Result<()> {
    let (mut rng, token) = (Rng::with_seed(seed()), Arc::new(()));
    let mut cases: Vec<_> =
        (0..rounds(20)).map(|_| random_shape_and_axis(&mut rng, 3000)).collect();
    cases.retain(|(shape, axis)| shape[*axis] > 0);
    cases.extend((!cfg!(miri)).then(|| (vec![70_000, 2], 0)));
    for (shape, axis) in cases {
        let input = Strided::input(&shape, &mut rng, random_bits);
        for setting in settings() {
            let counts = count_owning(&input, axis, setting, &token, usize::MAX)?.into_vec();
            assert!(counts.iter().all(|count| count.0 == shape[axis]));
            assert_eq!(Arc::strong_count(&token), 1 + counts.len(), "{}", input.layout);
        }
    }
    Ok(())
}

#[test]
#[cfg(all(panic = "unwind", not(miri)))]
fn a_panic_in_combine_drops_nothing_twice() {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    // A static keeps it reachable, since unwinding leaks accumulators. With one lane of a few
    // values nothing else is live, so a second drop cannot hide behind a leak.
    static TOKEN: std::sync::LazyLock<Arc<()>> = std::sync::LazyLock::new(Arc::default);
    let (mut rng, _spares) = (Rng::with_seed(seed()), vec![TOKEN.clone(); 99]);
    for len in 2..80 {
        let (input, before) =
            (Strided::input(&[len], &mut rng, random_bits), Arc::strong_count(&TOKEN));
        let failing = || count_owning(&input, 0, settings()[0], &TOKEN, len - 1).is_ok();
        assert!(catch_unwind(AssertUnwindSafe(failing)).is_err());
        assert_eq!(Arc::strong_count(&TOKEN), before, "{}", input.layout);
    }
}

#[test]
fn refusals_write_nothing() -> Result<()> {
    let (data, mut indices, mut sums) = ([1.0_f32; 514], [9_u8; 2], [9.0_f32; 2]);
    let view = View::row_major(&data, [2, 257])?;
    let narrow = view.argmax_into(1, &mut indices).unwrap_err().to_string();
    assert_eq!(narrow, "an axis of extent 257 has indices that do not fit u8");
    assert!(view.argmax_into([0, 1], &mut indices[..1]).is_err());
    assert!(view.sum_into(0, &mut sums).is_err());
    assert!(view.sum_into(2, &mut sums).is_err());
    assert!(view.sum_into([1, -1], &mut sums).is_err());
    assert!(view.sum_into(KeepDims(1), ViewMut::from(&mut sums[..])).is_err());
    assert!(view.slice(1, ..0)?.max_into(1, &mut sums).is_err());

    let output = Layout::row_major([2])?;
    assert!(ReducePlan::new(view.layout(), 0, &output, 4).is_err());
    let plan = ReducePlan::new(view.layout(), 1, &output, 4)?;
    assert!(plan.run(ops::Sum, view.flip(1)?, &mut sums, Threads::ONE).is_err());
    let bytes = View::row_major(&[1_u8; 514], [2, 257])?;
    assert!(plan.run(ops::Sum, bytes, &mut sums, Threads::ONE).is_err());
    assert!(
        plan.run(ops::Sum, &view, ViewMut::from(&mut sums[..]).flip(0)?, Threads::ONE).is_err()
    );
    assert_eq!((indices, sums), ([9; 2], [9.0; 2]));
    assert_eq!(view.slice(1, 1..)?.argmax_into(1, &mut indices)?, [0; 2]);
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too large")]
fn scratch_does_not_grow_with_the_input() -> Result<()> {
    let data = vec![1.0_f32; 1 << 21];
    for shape in [[1 << 21, 1], [1 << 19, 4], [1 << 10, 1 << 11], [4, 1 << 19]] {
        let view = View::row_major(&data, shape)?.flip(1)?;
        for axis in 0..2 {
            let mut results = vec![0.0_f64; shape[1 - axis]];
            let output = ViewMut::from(&mut results[..]);
            assert!(allocated_by(|| view.variance_into(axis, 0, output).unwrap()) < 1 << 20);
        }
    }
    Ok(())
}
