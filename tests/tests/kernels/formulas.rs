//! Kernels on a formula give what they give on the tensor that `map` makes of it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use bytemuck::Pod;
use stridewise::{Result, kernels::Computed, kernels::KernelError, prelude::*};
use stridewise_testkit::{Rng, affordable, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

/// An input that broadcasts to `shape`, or has it if it is `whole`.
fn operand<T: Pod>(
    shape: &[usize],
    whole: bool,
    rng: &mut Rng,
    value: fn(&mut Rng) -> T,
) -> Strided<T> {
    let skipped = if whole { 0 } else { rng.usize(..=shape.len()) / 2 };
    let extent = |&extent: &usize| if whole || rng.u8(..3) > 0 { extent } else { 1 };
    Strided::input(&shape[skipped..].iter().map(extent).collect::<Vec<_>>(), rng, value)
}

/// Small whole numbers, and a few NaNs, so that every sum is exact in any order.
fn term((a, b, c): (f32, i16, u8)) -> f32 {
    if c == 0 { f32::NAN } else { a * f32::from(b) + f32::from(c % 4) }
}

fn check(shape: &[usize], axis: usize, rng: &mut Rng) -> Result<()> {
    let whole = rng.usize(..3);
    let a = operand(shape, whole == 0, rng, |rng| f32::from(rng.i8(-3..4)));
    let b = operand(shape, whole == 1, rng, |rng| rng.i16(-2..3));
    let c =
        operand(shape, whole == 2, rng, |rng| if rng.u16(..2000) == 0 { 0 } else { rng.u8(1..) });
    let inputs = (a.view(), b.view(), c.view());
    let (stored, formula) = (inputs.map(term)?, inputs.lazy(term)?);
    let axes: Vec<usize> = (0..shape.len()).filter(|_| rng.bool()).collect();
    let (axes, k, all) = (&axes[..], rng.usize(..=shape[axis].min(40)), settings());
    let modes = [
        ScanMode::Inclusive,
        ScanMode::Exclusive,
        ScanMode::ReverseInclusive,
        ScanMode::ReverseExclusive,
    ];
    let (mode, Setting { machine, threads }) = (modes[rng.usize(..4)], all[rng.usize(..all.len())]);
    let on = formula.with_machine(machine).with_threads(threads);
    let context = format!("{}, {} and {} over {axes:?} or {axis}", a.layout, b.layout, c.layout);
    macro_rules! same {
        ($($error:literal: $kernel:ident($($argument:expr),*) $(.$part:tt)?;)*) => {$(
            let context = format!("{} of {context}", stringify!($kernel $($argument)*));
            match (on.$kernel($($argument),*), stored.$kernel($($argument),*)) {
                (Ok(found), Ok(expected)) => assert_near(&found $(.$part)?, &expected $(.$part)?, $error, &context),
                (found, expected) => assert_eq!(found.err(), expected.err(), "{context}"),
            }
        )*};
    }
    same! {
        0.0: sum(axes);
        0.0: mean(KeepDims(SkipNan(axes)));
        0.0: max(axes);
        0.0: argmin(axes);
        0.0: argmax(SkipNan(axes));
        1e-5: variance(axes, 1);
        0.0: reduce(ops::Reduce::new(f64::from, |a, b| a + b, |sum| sum), axes);
        0.0: scan(ops::Sum, axis, mode);
        0.0: scan(ops::Accumulate::new(-99.0, f32::max), axis, mode);
        1e-5: softmax(axes);
        1e-5: logsumexp(SkipNan(axes));
        1e-5: normalize(ops::LayerNorm::new(0.1), axes);
        0.0: sort(axis, SortOrder::Descending);
        0.0: argsort(axis, SortOrder::Ascending);
        0.0: top_k(axis, k).0;
        0.0: bottom_k(axis, k).1;
        0.0: select_nth(axis, k);
        0.0: quantiles(SkipNan(axes), [0.25, 0.5]);
        0.0: map_lanes(axis, 1, |lane: &[f32], last: &mut [f32]| last[0] = *lane.last().unwrap_or(&0.0));
    }
    Ok(())
}

#[test]
fn every_family_reads_them_in_any_layout() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(400) {
        let most = affordable([300, 5_000, 60_000][rng.usize(..3)]);
        let (shape, axis) = random_shape_and_axis(rng, most);
        check(&shape, axis, rng)?;
    }
    for (shape, axis) in [(&[affordable(300_000)][..], 0), (&[affordable(90_000), 3], 0)] {
        check(shape, axis, rng)?;
    }
    Ok(())
}

#[test]
fn their_bits_are_the_same_on_any_threads_and_processor() {
    let rng = &mut Rng::with_seed(seed());
    for _ in 0..rounds(30) {
        let (shape, axis) = random_shape_and_axis(rng, affordable(300_000));
        let [a, b] = [true, false].map(|whole| operand::<f32>(&shape, whole, rng, moderate));
        let formula = (a.view(), b.view()).lazy(|(a, b)| a * b).unwrap();
        let (context, mut kept) =
            (format!("{} and {} along {axis}", a.layout, b.layout), shape.clone());
        kept.remove(axis);
        reproducible::<f32>(&kept, rng, &context, &|Setting { machine, threads }, output| {
            formula.with_machine(machine).with_threads(threads).sum_into(axis, output).map(drop)
        });
        reproducible::<f32>(&shape, rng, &context, &|Setting { machine, threads }, output| {
            formula.with_machine(machine).with_threads(threads).cumsum_into(axis, output).map(drop)
        });
    }
}

#[test]
fn the_first_few_of_long_lanes_keep_their_ties_in_order() -> Result<()> {
    let (rng, len) = (&mut Rng::with_seed(seed()), affordable(400_000));
    for (levels, k) in [(3, 1), (1000, 7), (60_000, 500), (9, len / 9)] {
        let input = Strided::<u16>::input(&[2, len], rng, |rng| rng.u16(..levels));
        let (view, all) = (input.view(), settings());
        let on = all[rng.usize(..all.len())].on(&view);
        assert_eq!(on.lazy(f64::from)?.top_k(1, k)?, view.map(f64::from)?.top_k(1, k)?);
        assert_eq!(on.lazy(|x| x as u8)?.bottom_k(1, k)?, view.map(|x| x as u8)?.bottom_k(1, k)?);
    }
    Ok(())
}

#[test]
fn results_are_in_range_or_refused() -> Result<()> {
    let ones = Tensor::full([1000], 1_u8)?;
    assert_eq!(ones.lazy(|x| f32::from(x) * f32::MAX)?.mean(0)?[[]], f32::MAX);
    let stamps = ones.lazy(|x| i64::from(x) << 60)?;
    assert_eq!(stamps.sum_into(0, &mut [0_i128])?, [1000 << 60]);
    assert!(matches!(stamps.cumsum(0), Err(KernelError::ResultOutOfRange { .. })));
    let refusal = (&ones, View::from(&[1, 2])).lazy(|(a, _)| a).unwrap_err().to_string();
    assert!(refusal.contains("1000") && refusal.contains('2'), "{refusal}");
    Ok(())
}

#[test]
fn a_function_can_return_one_that_owns_an_input() -> Result<()> {
    fn scaled(x: View<'_, f32>) -> Result<impl Kernels<Computed, Element = f32>> {
        Ok((x, Tensor::from(vec![2.0_f32, 3.0])).lazy(|(x, scale)| x * scale)?)
    }
    let moved = Box::new(scaled(View::from(&[1.0, 10.0]))?);
    assert_eq!(moved.sum_all()?, 32.0);
    assert_eq!(View::from(&[(); 5]).lazy(|()| 2_u8)?.sum_all()?, 10);
    let count = ops::Reduce::new(|()| 1, |a, b| a + b, |count: u32| count);
    assert_eq!(View::from(&[1, 2, 3]).lazy(drop)?.reduce_all(count)?, 3);
    Ok(())
}

/// A scan of `f64`s through an adaptor is rehearsed, and the second reading overflows.
#[test]
fn a_closure_that_changes_its_answer_still_has_every_result_written() -> Result<()> {
    const LEN: u32 = 5000;
    let (calls, input) = (AtomicU32::new(0), Tensor::full([LEN as usize], 1.0)?);
    let fickle = input.lazy(|x| if calls.fetch_add(1, Relaxed) < LEN { x } else { f64::MAX })?;
    let mut written = vec![false; LEN as usize];
    fickle.cumsum_into(0, (&mut written).transform(|_: f64| true))?;
    assert!(calls.load(Relaxed) > LEN && written.iter().all(|&it| it));

    let changing =
        input.lazy(|_| f32::from_bits(calls.fetch_add(1, Relaxed).wrapping_mul(0x9E37_79B9)))?;
    assert!(changing.argmax(0)?[[]] < LEN as usize);
    assert!(changing.top_k(0, 9)?.1.as_slice().iter().all(|&index| index < LEN as usize));
    Ok(())
}
