//! Each kernel gives every kind of output, and its plan, the same bits.

use std::{
    mem::MaybeUninit,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use stridewise::{Result, prelude::*};
use stridewise_testkit::{Rng, arrange, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

/// Compares `$into` on each kind of `$output`, and `$planned`, with the tensor of `$allocating`.
macro_rules! every_kind {
    ($test:ident: |$input:ident, $axis:ident, $output:ident| $allocating:expr, $into:expr, |$view:ident, $setting:ident| $planned:expr) => {
        #[test]
        fn $test() -> Result<()> {
            let rng = &mut Rng::with_seed(seed());
            for _ in 0..rounds(25) {
                let (shape, $axis) = random_shape_and_axis(rng, 6000);
                let input = Strided::<f32>::input(&shape, rng, moderate);
                let ($view, $input) = (input.view(), input.view());
                let expected: Tensor<f32> = $allocating?;
                let (shape, expected) = (expected.shape(), expected.as_slice());
                let mut memory = Strided::<f32>::with_layout(&arrange(shape, rng), rng);
                let folded: Vec<usize> = (0..expected.len()).map(|position| position % 5).collect();
                let mut expected_last = [0.0; 5];
                folded.iter().zip(expected).for_each(|(&at, &x)| expected_last[at] = x);

                for $setting in settings() {
                    let ($input, context) = ($setting.on(&$view), &input.layout);
                    let $output = memory.view_mut();
                    $planned?;
                    assert_same_bits(&memory.take(), expected, context);

                    let (mut fresh, calls) =
                        (vec![MaybeUninit::<f32>::uninit(); expected.len()], AtomicUsize::new(0));
                    let adding = memory.view_mut().update(|stored: &mut f32, x: f32| {
                        calls.fetch_add(1, Relaxed);
                        *stored = if stored.is_nan() { x } else { f32::NAN };
                    });
                    let $output = adding.zip::<f32, _>(&mut fresh)?.transform(|x: f32| (x, x));
                    let (_, fresh) = $into?;
                    assert_same_bits(fresh, expected, context);
                    assert_same_bits(&memory.take(), expected, context);
                    assert_eq!(calls.into_inner(), expected.len(), "{context}");

                    let mut last = [0.0_f32; 5];
                    let $output = (&mut last).scatter(&folded)?;
                    $into?;
                    assert_same_bits(&last, &expected_last, context);
                }
            }
            Ok(())
        }
    };
}

fn half(x: f32) -> f32 {
    x / 2.0
}

fn reversed(lane: &[f32], results: &mut [f32]) {
    results.copy_from_slice(lane);
    results.reverse();
}

every_kind! {
    map: |input, _axis, output| input.map(half), input.map_into(output, half),
    |view, setting| MapPlan::for_machine(&[(view.layout(), 4)], output.layout(), setting.machine)?
        .run((&view,), output, |(x,)| half(x), setting.threads)
}

every_kind! {
    lanes: |input, axis, output| input.map_lanes(axis, view.shape()[axis], reversed),
    input.map_lanes_into(axis, view.shape()[axis], output, reversed),
    |view, setting| LanePlan::for_machine(view.layout(), axis, output.layout(), 4, setting.machine)?
        .run(&view, output, reversed, setting.threads)
}

every_kind! {
    reduce: |input, axis, output| input.sum(axis), input.sum_into(axis, output),
    |view, setting| ReducePlan::for_machine(view.layout(), axis, output.layout(), 4, setting.machine)?
        .run(ops::Sum, &view, output, setting.threads)
}

every_kind! {
    scan: |input, axis, output| input.cumsum(axis), input.cumsum_into(axis, output),
    |view, setting| ScanPlan::for_machine(view.layout(), axis, ScanMode::Inclusive, output.layout(), 4, setting.machine)?
        .run(ops::Sum, &view, output, setting.threads)
}

#[test]
#[cfg_attr(miri, ignore = "too large")]
fn a_transform_never_sees_a_partial_result() -> Result<()> {
    let (ones, calls) = (Tensor::full([150_000, 3], 1.0_f32)?, AtomicUsize::new(0));
    for setting in settings() {
        let mut means = [0.0; 3];
        let dividing = (&mut means).transform(|sum: f32| {
            calls.fetch_add(1, Relaxed);
            sum / 150_000.0
        });
        setting.on(&ones.view()).sum_into(0, dividing)?;
        assert_eq!((means, calls.swap(0, Relaxed)), ([1.0; 3], 3));
    }
    Ok(())
}

#[test]
#[cfg(not(target_family = "wasm"))]
fn a_pool_may_start_more_workers_than_it_was_asked_for_or_none() -> Result<()> {
    let tensor = Tensor::full([40, 9, 8], 1.0_f32)?;
    for workers in [0, 9] {
        let spread = |_: usize, work: &(dyn Fn() + Sync)| {
            std::thread::scope(|scope| (0..workers).for_each(|_| drop(scope.spawn(work))));
        };
        let machine = Machine::host().with_caches(0, 0);
        let sums = tensor.with_threads(Threads::own(2, &spread)).with_machine(machine).sum(1)?;
        assert_eq!(sums, Tensor::full([40, 8], 9.0)?);
    }
    Ok(())
}

#[test]
fn elements_of_no_size() -> Result<()> {
    let nothing = Tensor::full([30, 40], ())?;
    for (view, axis) in [(nothing.view(), 0), (nothing.view(), 1), (nothing.view().flip(1)?, 1)] {
        let (extent, calls) = (view.shape()[axis], AtomicUsize::new(0));
        let count = |(), ()| _ = calls.fetch_add(1, Relaxed);
        let expected = 1200 - 1200 / extent;
        view.reduce(ops::Reduce::new(|()| (), count, |()| ()), axis)?;
        assert_eq!(calls.swap(0, Relaxed), expected);
        view.scan(ops::Accumulate::new((), count), axis, ScanMode::Inclusive)?;
        assert_eq!(calls.swap(0, Relaxed), expected);
        view.map_lanes(axis, 2, |lane, _: &mut [()]| _ = calls.fetch_add(lane.len(), Relaxed))?;
        assert_eq!(calls.swap(0, Relaxed), 1200);
    }
    Ok(())
}

#[test]
fn elements_of_no_size_that_are_aligned_beyond_a_line() -> Result<()> {
    type Nothing = [stridewise_tests::buffer::Aligned; 0];
    // Opaque, or the compiler would take a reference's alignment on trust.
    let check = |lane: &[Nothing]| assert!(std::hint::black_box(lane.as_ptr()).is_aligned());
    for len in 2..20 {
        let nothing = Tensor::<Nothing>::full([len, 300], [])?;
        let view = nothing.view().flip(1)?;
        for axis in 0..2 {
            view.map_lanes(axis, len, |lane, results| [lane, results].into_iter().for_each(check))?;
            View::from(&[0_u8; 200][..10 * len]).map_lanes(0, 1, |_, results| check(results))?;
            nothing.clone().map_lanes_in_place(axis, |lane| check(lane))?;
            view.reduce(ops::Reduce::new(|_| 1, |a, b| a + b, |count: usize| count), axis)?;
            view.scan(ops::Accumulate::new([], |a, _| a), axis, ScanMode::Inclusive)?;
        }
    }
    Ok(())
}
