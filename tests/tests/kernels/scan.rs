use std::{any::type_name_of_val, fmt::Debug};

use bytemuck::Pod;
use half::{bf16, f16};
use stridewise::{
    Result,
    kernels::{KernelError, Number, ScanInto},
    prelude::*,
};
use stridewise_testkit::{Rng, allocated_by, is_hurried, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

const MODES: [ScanMode; 4] = [
    ScanMode::Inclusive,
    ScanMode::Exclusive,
    ScanMode::ReverseInclusive,
    ScanMode::ReverseExclusive,
];

type Kernel<'k, T, U> =
    &'k dyn Fn(Setting, &View<'_, T>, usize, ScanMode, ViewMut<'_, U>) -> Result<(), KernelError>;

/// Whether results are right for some values: the identity if it is given, then the inclusive scan.
type Judge<'j, T, U> = &'j dyn Fn(&[T], Option<U>, &[U]) -> bool;

fn check<T: Pod + Sync, U: Pod + Debug + Send>(
    operation: impl ScanInto<T, U> + Copy,
    value: fn(&mut Rng) -> T,
    judge: Judge<'_, T, U>,
    large: bool,
) {
    let kernel = |setting: Setting, view: &View<T>, axis, mode, output: ViewMut<U>| {
        setting.on(view).scan_into(operation, axis, mode, output).map(drop)
    };
    check_kernel(type_name_of_val(&kernel), &kernel, value, judge, large);
}

fn check_kernel<T: Pod, U: Pod + Debug>(
    name: &str,
    kernel: Kernel<'_, T, U>,
    value: fn(&mut Rng) -> T,
    judge: Judge<'_, T, U>,
    large: bool,
) {
    let rng = &mut Rng::with_seed(seed() + name.bytes().map(u64::from).sum::<u64>());
    let most = |round: usize| [200, 2000, 15_000][round % 3] / size_of::<T>().isqrt();
    let mut cases: Vec<_> =
        (0..rounds(32)).map(|at| random_shape_and_axis(rng, most(at))).collect();
    let arranged = cases.len();
    cases.extend([(vec![1, 70], 0), (vec![3, 0], 1), (vec![5, 300], 0), (vec![2, 1100], 1)]);
    if large && !cfg!(miri) {
        // Over 1 MiB in few lanes, so that the axis is cut into segments.
        let len = (1540 << 10) / size_of::<T>();
        cases.extend([vec![len], vec![len / 3, 3], vec![len / 20, 20]].map(|shape| (shape, 0)));
        cases.extend([(vec![len / 70, 70], 0), (vec![3, len / 3], 1)]);
    }
    let first_mode = rng.usize(..4);
    for (number, (shape, axis)) in cases.into_iter().enumerate() {
        let (mode, mut input) = ((first_mode + number) % 4, Strided::input(&shape, rng, value));
        if number >= arranged {
            input = Strided::with_layout(&Layout::row_major(&shape).unwrap(), rng);
            input.fill(|| value(rng));
        }
        let (exclusive, reverse, mode) = (mode % 2 == 1, mode >= 2, MODES[mode]);
        let context = format!("{name}, {mode:?} along {axis} of {}", input.layout);
        let found = reproducible(&shape, rng, &context, &|setting, output| {
            kernel(setting, &input.view(), axis, mode, output)
        });
        let values = input.values();
        for mut lane in groups(&shape, &[axis]).into_iter().filter(|lane| !lane.is_empty()) {
            if reverse {
                lane.reverse();
            }
            let (skip, results) = (usize::from(exclusive), pick(&found, &lane));
            let values = pick(&values, &lane[..lane.len() - skip]);
            let right = judge(&values, exclusive.then_some(results[0]), &results[skip..]);
            assert!(right, "the lane from {}: {context}", lane[0]);
        }
    }
}

/// Judges by running `step` from `identity`, which `agree` compares with each result.
fn running<T: Copy, A: Copy, U: Copy>(
    identity: A,
    step: impl Fn(A, T) -> A,
    agree: impl Fn(A, U) -> bool,
) -> impl Fn(&[T], Option<U>, &[U]) -> bool {
    move |values, first, results| {
        let mut state = identity;
        first.is_none_or(|first| agree(identity, first))
            && values.iter().zip(results).all(|(&value, &result)| {
                state = step(state, value);
                agree(state, result)
            })
    }
}

fn sums<T: Number>() -> impl Fn(&[T], Option<f64>, &[f64]) -> bool {
    let add = |(sum, scale), x: T| (sum + x.cast::<f64>(), scale + x.cast::<f64>().abs());
    running((0.0, 0.0), add, |(sum, scale), found: f64| (found - sum).abs() <= 1e-10 * scale)
}

fn exact_sums<T: Number>() -> impl Fn(&[T], Option<i128>, &[i128]) -> bool {
    running(0, |sum, x: T| sum + x.cast::<i128>(), |sum, found| found == sum)
}

fn extremes<T: Number>(greatest: bool) -> impl Fn(&[T], Option<f64>, &[f64]) -> bool {
    let bound: T = if greatest { f64::NEG_INFINITY } else { f64::INFINITY }.cast();
    running(bound.cast(), move |best, x: T| extreme(greatest, best, x.cast()), is_same_float)
}

fn products<T: Number>() -> impl Fn(&[T], Option<f64>, &[f64]) -> bool {
    let agree = |product: f64, found: f64| (found - product).abs() <= 1e-10 * product.abs();
    running(1.0, |product, x: T| product * x.cast::<f64>(), agree)
}

fn check_extremes<T: Number>(value: fn(&mut Rng) -> T) {
    check(ops::Min, value, &extremes(false), false);
    check(ops::Max, value, &extremes(true), false);
}

/// Each type has a leaf of its own for each scan, or a loader to a shared one.
fn check_float_leaves<T: Number>() {
    check(ops::Sum, moderate::<T>, &sums(), size_of::<T>() == 8);
    check(ops::Product, about_one::<T>, &products(), false);
    check_extremes(awkward::<T>);
}

fn check_integer_leaves<T: Number>() {
    check(ops::Sum, summable::<T>, &exact_sums(), size_of::<T>() == 8 && !is_hurried());
    if size_of::<T>() == 8 {
        // These stay within the leaf that adds in 64 bits.
        check(ops::Sum, factor::<T>, &exact_sums(), false);
    }
    check(ops::Product, factor::<T>, &running((Some(1), 1.0), times, is_product), false);
    check_extremes(random_bits::<T>);
}

#[test]
fn every_leaf_of_floats() {
    check_float_leaves::<f16>();
    check_float_leaves::<bf16>();
    check_float_leaves::<f32>();
    check_float_leaves::<f64>();
}

#[test]
fn every_leaf_of_unsigned_integers() {
    check_integer_leaves::<u8>();
    check_integer_leaves::<u16>();
    check_integer_leaves::<u32>();
    check_integer_leaves::<u64>();
    check_integer_leaves::<u128>();
}

#[test]
fn every_leaf_of_signed_integers() {
    check_integer_leaves::<i8>();
    check_integer_leaves::<i16>();
    check_integer_leaves::<i32>();
    check_integer_leaves::<i64>();
    check_integer_leaves::<i128>();
}

/// Composes the maps `x -> a x + b`, which do not commute.
fn compose([a, b]: [u64; 2], [c, d]: [u64; 2]) -> [u64; 2] {
    [a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d)]
}

#[test]
fn your_own_that_does_not_commute() {
    let judge = running([1, 0], compose, |expected, found| expected == found);
    check(
        ops::Accumulate::new([1, 0], compose),
        |rng| [rng.u64(..) | 1, rng.u64(..)],
        &judge,
        true,
    );

    let join = |a: Aligned, b: Aligned| Aligned([a.0[0] ^ b.0[0]; 16]);
    let judge = running(Aligned([0; 16]), join, |expected, found| expected == found);
    let operation = ops::Accumulate::new(Aligned([0; 16]), join);
    check(operation, |rng| Aligned([rng.u64(..); 16]), &judge, false);
}

/// Only row-major outputs are written this way, and any other must get the same bits.
#[test]
fn small_blocks_in_pieces() -> Result<()> {
    let rng = &mut Rng::with_seed(seed());
    for shape in [[700, 3, 2], [300, 2, 19], [90, 11, 7], [40, 9, 17], [5, 300, 6], [3, 4, 5]] {
        let len = shape.iter().product();
        // In some blocks a sum overflows on the way, so that their piece is redone.
        let huge = |at: usize| if at % 5000 < 40 { f64::MAX } else { 1.0 };
        let floats: Vec<f64> = (0..len).map(|at| (2.0 * rng.f64() - 1.0) * huge(at)).collect();
        let small: Vec<i16> = (0..len).map(|_| rng.i16(..)).collect();
        let (floats, small) = (View::row_major(&floats, shape)?, View::row_major(&small, shape)?);
        let mut by_columns = vec![0.0; len];
        let expected = floats.cumsum_into(1, ViewMut::column_major(&mut by_columns, shape)?)?;
        for setting in settings() {
            assert_eq!(setting.on(&floats).cumsum(1)?, expected.to_tensor()?, "{shape:?}");
            let sums = setting.on(&small).cumsum(1)?;
            let latest = ops::Accumulate::new(0, |a: i16, b| a.wrapping_mul(3).wrapping_add(b));
            let hashes = setting.on(&small).scan(latest, 1, ScanMode::Inclusive)?;
            for lane in groups(&shape, &[1]) {
                let (mut sum, mut hash) = (0, 0_i16);
                for at in lane {
                    let value = small.as_slice().expect("it is row-major")[at];
                    (sum, hash) =
                        (sum + i64::from(value), hash.wrapping_mul(3).wrapping_add(value));
                    assert_eq!(
                        (sums.as_slice()[at], hashes.as_slice()[at]),
                        (sum, hash),
                        "{shape:?}"
                    );
                }
            }
        }
    }
    Ok(())
}

#[test]
fn the_identity_is_only_written() -> Result<()> {
    let (view, adding) = (View::from(&[1_u8, 2, 4]), ops::Accumulate::new(99, u8::wrapping_add));
    let expected = [[1, 3, 7], [99, 1, 3], [7, 6, 4], [6, 4, 99]];
    for (mode, expected) in MODES.into_iter().zip(expected) {
        assert_eq!(view.scan(adding, -1, mode)?.as_slice(), expected);
    }
    let zeros = View::from(&[-0.0_f32; 20]).cumsum(0)?;
    assert!(zeros.as_slice().iter().all(|zero| zero.is_sign_negative()));
    Ok(())
}

#[test]
fn refusals_write_nothing() -> Result<()> {
    let (view, mut sums) = (View::row_major(&[1.0_f32; 6], [2, 3])?, [9.0_f32; 6]);
    assert!(view.cumsum_into(2, &mut sums).is_err());
    assert!(view.cumsum_into(0, &mut sums[..5]).is_err());
    assert!(View::row_major(&[1.0_f32], [])?.cumsum_into(0, &mut sums[..1]).is_err());
    let plan = |output: &Layout, width| ScanPlan::new(view.layout(), 0, MODES[0], output, width);
    assert!(plan(&view.layout().transpose(), 4).is_err());
    assert!(plan(view.layout(), 8)?.run(ops::Sum, &view, &mut sums, Threads::ONE).is_err());
    assert!(plan(view.layout(), 4)?.run(ops::Sum, view.flip(0)?, &mut sums, Threads::ONE).is_err());
    assert_eq!(sums, [9.0; 6]);
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too large")]
fn scratch_does_not_grow_with_the_input() -> Result<()> {
    let (data, mut sums) = (vec![1.0_f32; 1 << 20], vec![0.0_f32; 1 << 20]);
    for shape in [[1 << 20, 1], [1 << 18, 4], [1 << 10, 1 << 10], [4, 1 << 18]] {
        let view = View::row_major(&data, shape)?;
        for axis in 0..2 {
            assert!(
                allocated_by(|| view.cumsum_into(axis, &mut sums[..]).unwrap().len()) < 1 << 20
            );
        }
    }
    Ok(())
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn generic_code_may_share_a_scan_among_threads() {
    fn elsewhere<S: ScanInto<u8, u8> + Copy>(scan: &S) -> [u8; 3] {
        let (values, mut results) = (View::from(&[1_u8, 2, 3]), [0; 3]);
        let run = || values.scan_into(*scan, 0, ScanMode::Inclusive, &mut results).map(drop);
        std::thread::scope(|scope| scope.spawn(run).join()).unwrap().unwrap();
        results
    }
    assert_eq!(elsewhere(&ops::Sum), [1, 3, 6]);
}
