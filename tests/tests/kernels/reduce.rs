//! The table of reductions, against naive oracles.

use std::{any::type_name_of_val, cell::Cell, fmt::Debug};

use bytemuck::Pod;
use half::{bf16, f16};
use stridewise::{
    kernels::{KernelError, Number, ReductionInto},
    prelude::*,
};
use stridewise_testkit::{Rng, affordable, is_hurried, rounds, seed};
use stridewise_tests::{buffer::*, settings::*};

type Kernel<'k, T, U> =
    &'k dyn Fn(Setting, &View<'_, T>, Axes, bool, ViewMut<'_, U>) -> Result<(), KernelError>;

/// Which axes an operation accepts.
#[derive(Clone, Copy, PartialEq)]
enum Over {
    Anything,
    SomeValues,
}

/// How much of the driver a row exercises. Even the briefest takes every loop of its leaf.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Brief,
    Usual,
    Large,
}

/// One operation on one type.
struct Row<'r, T, U> {
    name: &'static str,
    kernel: Kernel<'r, T, U>,
    over: Over,
    value: fn(&mut Rng) -> T,
    /// Whether a result is right for these values.
    judge: &'r dyn Fn(&[T], U) -> bool,
}

impl<T: Pod, U: Pod + Debug> Row<'_, T, U> {
    fn check(&self, input: &Strided<T>, axes: &[usize], rng: &mut Rng) {
        let (view, keep) = (input.view(), rng.bool());
        let context = format!("{} over {axes:?} of {}", self.name, input.layout);
        let set = Axes::new(axes, view.rank()).unwrap();
        let extent =
            |(at, &extent)| if set.contains(at) { keep.then_some(1) } else { Some(extent) };
        let shape: Vec<usize> = view.shape().iter().enumerate().filter_map(extent).collect();
        let kernel = |setting, output: ViewMut<U>| (self.kernel)(setting, &view, set, keep, output);
        if self.over != Over::Anything && axes.iter().any(|&axis| view.shape()[axis] == 0) {
            let refusal = kernel(settings()[0], Strided::output(&shape, rng).view_mut());
            return assert!(
                matches!(refusal, Err(KernelError::EmptyReduction { .. })),
                "{context}"
            );
        }
        let (found, values) = (reproducible(&shape, rng, &context, &kernel), input.values());
        for (at, group) in groups(view.shape(), axes).iter().enumerate() {
            let result = found[at];
            assert!((self.judge)(&pick(&values, group), result), "{result:?} at {at}: {context}");
        }
    }

    fn check_shape(&self, shape: &[usize], axes: &[usize], dense: bool, rng: &mut Rng) {
        let mut input = Strided::with_layout(&Layout::row_major(shape).unwrap(), rng);
        match dense {
            true => input.fill(|| (self.value)(rng)),
            false => input = Strided::input(shape, rng, self.value),
        }
        if dense && rng.u8(..4) == 0 {
            input.layout = input.layout.flip(axes[0]).unwrap();
        }
        self.check(&input, axes, rng);
    }

    /// Row-major but for `step` and a gap after each axis, so that no two axes merge.
    fn check_gapped(&self, shape: [usize; 3], step: usize, axes: &[usize], rng: &mut Rng) {
        let pitch = shape[2] * step + 1;
        let layout = Layout::padded(shape, [shape[1] * pitch + 1, pitch, step]).unwrap();
        let mut input = Strided::with_layout(&layout, rng);
        input.fill(|| (self.value)(rng));
        self.check(&input, axes, rng);
    }

    /// Random layouts, then a shape for each way of feeding the accumulators.
    fn check_all(&self, reach: Reach) {
        let rng = &mut Rng::with_seed(seed() + self.name.bytes().map(u64::from).sum::<u64>());
        for _ in 0..rounds(if reach == Reach::Brief { 4 } else { 24 }) {
            let most = [200, 3000, 20_000][rng.usize(..3)] / size_of::<T>().isqrt();
            let (shape, _) = random_shape_and_axis(rng, most);
            let axes: Vec<usize> = (0..shape.len()).filter(|_| rng.bool()).collect();
            self.check_shape(&shape, &axes, false, rng);
        }
        let (long, period) = (rng.usize(1100..1400), rng.usize(2..9));
        let packed = [2, 3, 4].map(|count| [70, count]);
        let mut cases: Vec<(&[usize], &[usize])> = vec![(&[3, 0], &[1]), (&[0, 3], &[1])];
        cases.extend(packed.iter().map(|shape| (&shape[..], &[1][..])));
        let (runs, interleaved, rows) = ([3, long], [2, long, period], [period, 3, 70]);
        cases.extend([(&runs[..], &[1][..]), (&interleaved, &[1]), (&rows, &[0])]);
        let (grouped, repeated) = ([rng.usize(4..40), long / 5], [3, 5, rng.usize(128..200)]);
        cases.extend([(&grouped[..], &[1][..]), (&repeated, &[0, 2])]);
        let woven = [[19, rng.usize(40..600), 3, 1], [17, rng.usize(2..99), period, 5]];
        cases.extend(woven.iter().map(|shape| (&shape[..], &[0, 2][..])));
        let pooled = [2, rng.usize(2..4), rng.usize(130..200), rng.usize(2..5)];
        cases.push((&pooled, &[1, 3]));
        let pools = [2, 3, 4].map(|count| [2, rng.usize(2..6), rng.usize(256..300), count]);
        cases.extend(pools.iter().map(|shape| (&shape[..], &[1, 3][..])));
        cases.push((&[2, 2, 2, 270, 2], &[0, 2, 4]));
        // Small blocks in stacks: narrower than a vector, wider, deep, pooled, and many times over.
        let (narrow, wide) = ([rng.usize(520..600), 2, period / 2 + 1], [5, 7, rng.usize(65..140)]);
        let deep = [rng.usize(8..12), rng.usize(130..257), period];
        let (pooled, twice) = ([40, 2 + period % 2 * 7, 9, period], [2, 45, 5, 11]);
        cases.extend([&narrow, &wide, &deep].map(|shape| (&shape[..], &[1][..])));
        cases.extend([(&pooled[..], &[1, 3][..]), (&twice, &[0, 2])]);
        let count = affordable(cases.len());
        for (shape, axes) in cases.into_iter().take(count) {
            self.check_shape(shape, axes, true, rng);
        }
        if reach == Reach::Large && !cfg!(miri) {
            // Staging stops where a loop ends: after many short runs, and inside a long one.
            self.check_gapped([2, 1700, 5], 1, &[0, 1, 2], rng);
            self.check_gapped([900, 3, 2], 2, &[0, 1, 2], rng);
            self.check_gapped([3, 70, 20], 2, &[0, 1], rng);
            // A few results side by side, with a gap after each lot.
            self.check_gapped([2, 900, 3], 1, &[0, 1], rng);
            // A block too large for a loader's room, and a last stack of one block.
            self.check_shape(&[3, 50, 41], &[1], true, rng);
            self.check_shape(&[2 * 170 + 1, 4, 3], &[1], true, rng);
            // Bytes make four times as many values for the oracle, and take the same paths.
            if size_of::<T>() > 1 || !is_hurried() {
                self.check_segments(rng);
            }
        }
    }

    /// Over 1 MiB with few results, so that each result's values are cut into segments.
    fn check_segments(&self, rng: &mut Rng) {
        let len = (1600 << 10) / size_of::<T>() + rng.usize(..999);
        for dense in [true, false] {
            self.check_shape(&[len], &[0], dense, rng);
            self.check_shape(&[len / 3, 3], &[0], dense, rng);
            self.check_shape(&[len / 42, 7, 3, 2], &[0, 2], dense, rng);
            self.check_shape(&[9, len / 9], &[1], dense, rng);
            self.check_shape(&[len / 200, 200], &[0], dense, rng);
            self.check_shape(&[len / 602, 2, 301], &[0, 2], dense, rng);
            self.check_shape(&[len / 755, 5, 151], &[0, 2], dense, rng);
        }
        // The three segments start inside runs, too short to start every accumulator.
        self.check_gapped([len / 30 * 3 + 1, 2, 5], 1, &[0, 2], rng);
        self.check_gapped([len / 6, 3, 2], 1, &[0, 1, 2], rng);
        self.check_gapped([len / 140, 7, 20], 1, &[0, 1], rng);
    }
}

/// Each row is an operation, its element type and values, its axes, and a judge of its results.
macro_rules! table {
    ($($test:ident { $($operation:expr, $value:expr, $over:ident, $judge:expr $(, $large:ident)?;)* })*) => {$(
        #[test]
        fn $test() {$(
            let reach = if stringify!($($large)?) == "large" { Reach::Large } else { Reach::Usual };
            check($operation, $value, Over::$over, &$judge, reach);
        )*}
    )*};
}

fn check<T: Pod, U: Pod + Debug + Send>(
    operation: impl ReductionInto<T, U> + Copy,
    value: fn(&mut Rng) -> T,
    over: Over,
    judge: &dyn Fn(&[T], U) -> bool,
    reach: Reach,
) {
    let kernel = |setting: Setting, view: &View<T>, axes, keep, output: ViewMut<U>| {
        setting.on(view).reduce_into(operation, KeepDims::when(keep, axes), output).map(drop)
    };
    Row { name: type_name_of_val(&kernel), kernel: &kernel, over, value, judge }.check_all(reach);
}

fn floats<T: Number>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.cast()).collect()
}

/// Judges by an oracle that gives the result and the scale of its rounding errors.
fn near<T: Number>(oracle: fn(&[f64]) -> (f64, f64)) -> impl Fn(&[T], f64) -> bool {
    let tolerance = if size_of::<T::Real>() == 4 { 2e-6 } else { 1e-10 };
    move |values, found| {
        let (expected, scale) = oracle(&floats(values));
        is_same_float(found, expected) || (found - expected).abs() <= tolerance * scale
    }
}

fn sum(values: &[f64]) -> (f64, f64) {
    (values.iter().sum(), values.iter().map(|value| value.abs()).sum())
}

fn product(values: &[f64]) -> (f64, f64) {
    relative(values.iter().product())
}

fn mean(values: &[f64]) -> (f64, f64) {
    let (total, scale) = sum(values);
    (total / values.len() as f64, scale / values.len() as f64)
}

fn variance<const DDOF: usize>(values: &[f64]) -> (f64, f64) {
    // From the first value, or the rounding of a large mean would give equal values a variance.
    let values: Vec<f64> = values.iter().map(|value| value - values[0]).collect();
    let (mean, _) = mean(&values);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    relative(if values.len() > DDOF { squares / (values.len() - DDOF) as f64 } else { f64::NAN })
}

fn std_dev(values: &[f64]) -> (f64, f64) {
    relative(variance::<0>(values).0.sqrt())
}

fn norm1(values: &[f64]) -> (f64, f64) {
    relative(sum(values).1)
}

fn norm2(values: &[f64]) -> (f64, f64) {
    relative(values.iter().map(|value| value * value).sum::<f64>().sqrt())
}

fn relative(result: f64) -> (f64, f64) {
    (result, result.abs())
}

fn is_exact_sum<T: Number>(values: &[T], found: i128) -> bool {
    found == values.iter().map(|value| value.cast::<i128>()).sum::<i128>()
}

fn is_whole_product<T: Number>(values: &[T], found: f64) -> bool {
    is_product(values.iter().copied().fold((Some(1), 1.0), times), found)
}

fn is_extreme<T: Number, const GREATEST: bool>(values: &[T], found: f64) -> bool {
    is_same_float(found, floats(values).into_iter().reduce(|a, b| extreme(GREATEST, a, b)).unwrap())
}

fn is_first_extreme<T: Number, const GREATEST: bool>(values: &[T], found: i128) -> bool {
    let beats = |a: T, b: T| if GREATEST { a > b } else { a < b };
    let best = (0..values.len())
        .fold(0, |best, at| if beats(values[at], values[best]) { at } else { best });
    found as usize == floats(values).iter().position(|value| value.is_nan()).unwrap_or(best)
}

fn far_from_zero(rng: &mut Rng) -> f32 {
    1e6 + rng.f32() * 9.0
}

fn xor(a: u64, b: u64) -> u64 {
    a ^ b
}

table! {
    integer_sums_and_products {
        ops::Sum, random_bits::<u8>, Anything, is_exact_sum, large;
        ops::Sum, random_bits::<i8>, Anything, is_exact_sum;
        ops::Sum, random_bits::<u16>, Anything, is_exact_sum;
        ops::Sum, random_bits::<i32>, Anything, is_exact_sum;
        ops::Sum, random_bits::<u64>, Anything, is_exact_sum;
        ops::Product, factor::<i16>, Anything, is_whole_product;
    }
    float_sums_and_products {
        ops::Sum, moderate::<f32>, Anything, near(sum), large;
        ops::Sum, moderate::<f64>, Anything, near(sum);
        ops::Sum, moderate::<f16>, Anything, near(sum);
        ops::Product, about_one::<f32>, Anything, near(product);
        ops::Norm1, random_bits::<i8>, Anything, near(norm1);
        ops::Norm2, moderate::<f32>, Anything, near(norm2);
    }
    means_and_variances {
        ops::Mean, moderate::<f32>, Anything, near(mean);
        ops::Mean, moderate::<bf16>, Anything, near(mean);
        ops::Mean, random_bits::<u32>, Anything, near(mean);
        ops::Mean, random_bits::<i64>, Anything, near(mean);
        ops::Variance::new(1), far_from_zero, Anything, near(variance::<1>), large;
        ops::StdDev::new(0), random_bits::<u8>, Anything, near(std_dev);
    }
    extremes {
        ops::Min, awkward::<f32>, SomeValues, is_extreme::<_, false>;
        ops::Max, awkward::<f32>, SomeValues, is_extreme::<_, true>;
        ops::Min, random_bits::<i16>, SomeValues, is_extreme::<_, false>;
        ops::Max, awkward::<f16>, SomeValues, is_extreme::<_, true>;
        ops::ArgMax, awkward::<f32>, SomeValues, is_first_extreme::<_, true>;
        ops::ArgMax, moderate::<f32>, SomeValues, is_first_extreme::<_, true>, large;
        ops::ArgMax, random_bits::<u8>, SomeValues, is_first_extreme::<_, true>;
        ops::ArgMin, awkward::<f64>, SomeValues, is_first_extreme::<_, false>, large;
    }
    your_own_on_unusual_widths {
        ops::Reduce::new(|x: [u8; 3]| u64::from(x[0] ^ x[2]), xor, i128::from),
            random_bits::<[u8; 3]>, SomeValues,
            |values, found| found == i128::from(values.iter().fold(0, |all, x| all ^ x[0] ^ x[2]));
        ops::Reduce::new(|x: Aligned| x, |a, b| Aligned([a.0[15] ^ b.0[15]; 16]), |x| i128::from(x.0[15])),
            random_bits::<Aligned>, SomeValues,
            |values, found| found == i128::from(values.iter().map(|x| x.0[15]).fold(0, xor)), large;
    }
}

/// Each type has a leaf of its own for each reduction, or a loader to a shared one.
fn check_leaves<T: Number>(moderate: fn(&mut Rng) -> T, tying: fn(&mut Rng) -> T) {
    use {Over::*, Reach::Brief};
    check(ops::Mean, moderate, Anything, &near(mean), Brief);
    check(ops::Norm1, moderate, Anything, &near(norm1), Brief);
    check(ops::Norm2, moderate, Anything, &near(norm2), Brief);
    check(ops::Variance::new(1), moderate, Anything, &near(variance::<1>), Brief);
    check(ops::StdDev::new(0), moderate, Anything, &near(std_dev), Brief);
    check(ops::Min, tying, SomeValues, &is_extreme::<_, false>, Brief);
    check(ops::Max, tying, SomeValues, &is_extreme::<_, true>, Brief);
    check(ops::ArgMin, tying, SomeValues, &is_first_extreme::<_, false>, Brief);
    check(ops::ArgMax, tying, SomeValues, &is_first_extreme::<_, true>, Brief);

    let pairs = |setting: Setting, view: &View<T>, axes, output: ViewMut<[f64; 2]>| {
        setting.on(view).mean_variance_into(axes, 0, output.transform(|(a, b)| [a, b])).map(drop)
    };
    let judge =
        |values: &[T], [a, b]: [f64; 2]| near(mean)(values, a) && near(variance::<0>)(values, b);
    check_adapted(&pairs, moderate, &judge);

    let any = |setting: Setting, view: &View<T>, axes, output: ViewMut<u8>| {
        setting.on(view).any_into(axes, output.transform(|any: bool| any.into())).map(drop)
    };
    let all = |setting: Setting, view: &View<T>, axes, output: ViewMut<u8>| {
        setting.on(view).all_into(axes, output.transform(|all: bool| all.into())).map(drop)
    };
    let trues = |values: &[T]| values.iter().filter(|&&value| value != T::zeroed()).count();
    check_adapted(&any, one_bit_in::<T, 1>, &|values, any| any == u8::from(trues(values) > 0));
    check_adapted(&all, one_bit_in::<T, 199>, &|values, all| {
        all == u8::from(trues(values) == values.len())
    });
}

/// Zero, or `SHARE` times in 200 a number with one bit set, which a narrowing cast would lose.
fn one_bit_in<T: Number, const SHARE: u8>(rng: &mut Rng) -> T {
    let mut value = T::zeroed();
    if rng.u8(..200) < SHARE {
        bytemuck::bytes_of_mut(&mut value)[rng.usize(..size_of::<T>())] = 1 << rng.u8(..7);
    }
    value
}

type Adapted<'a, T, U> =
    &'a dyn Fn(Setting, &View<'_, T>, Axes, ViewMut<'_, U>) -> Result<(), KernelError>;

/// For a reduction whose results are not plain data until a transform has made them so.
fn check_adapted<T: Pod, U: Pod + Debug>(
    adapted: Adapted<'_, T, U>,
    value: fn(&mut Rng) -> T,
    judge: &dyn Fn(&[T], U) -> bool,
) {
    let kernel = |setting, view: &View<T>, axes: Axes, keep, mut output: ViewMut<U>| {
        if keep {
            output = axes.iter().rev().try_fold(output, |kept, axis| kept.remove_axis(axis))?;
        }
        adapted(setting, view, axes, output)
    };
    let name = type_name_of_val(&kernel);
    Row { name, kernel: &kernel, over: Over::Anything, value, judge }.check_all(Reach::Brief);
}

fn check_integer_leaves<T: Number>() {
    let (over, reach) = (Over::Anything, Reach::Brief);
    check(ops::Sum, summable::<T>, over, &is_exact_sum, reach);
    check(ops::Product, factor::<T>, over, &is_whole_product, reach);
    check_leaves(random_bits::<T>, random_bits);
}

fn check_float_leaves<T: Number>() {
    check(ops::Sum, moderate::<T>, Over::Anything, &near(sum), Reach::Brief);
    check(ops::Product, about_one::<T>, Over::Anything, &near(product), Reach::Brief);
    check_leaves(moderate::<T>, awkward);
}

/// A value or a NaN. The share of NaNs changes now and then, so that some lanes have nothing else.
fn gapped<T: Number>(rng: &mut Rng, value: fn(&mut Rng) -> T) -> T {
    thread_local!(static SHARE: Cell<u8> = const { Cell::new(2) });
    if rng.u16(..700) == 0 {
        SHARE.set([0, 2, 10, 19, 20][rng.usize(..5)]);
    }
    if rng.u8(..20) < SHARE.get() { f32::NAN.cast() } else { value(rng) }
}

/// Checks with `SkipNan` that the judge accepts each result for the other values. With none, the
/// result must be `of_nothing`.
fn check_skipping<T: Number>(
    operation: impl ReductionInto<T, f64> + Copy,
    (value, over): (fn(&mut Rng) -> T, Over),
    of_nothing: f64,
    judge: &dyn Fn(&[T], f64) -> bool,
) {
    let kernel = |setting: Setting, view: &View<T>, axes, keep, output: ViewMut<f64>| {
        setting
            .on(view)
            .reduce_into(operation, SkipNan(KeepDims::when(keep, axes)), output)
            .map(drop)
    };
    let judge = |values: &[T], found: f64| {
        let numbers: Vec<T> =
            values.iter().copied().filter(|value| !value.cast::<f64>().is_nan()).collect();
        if numbers.is_empty() && !values.is_empty() {
            is_same_float(found, of_nothing)
        } else {
            judge(&numbers, found)
        }
    };
    Row { name: type_name_of_val(&kernel), kernel: &kernel, over, value, judge: &judge }
        .check_all(Reach::Brief);
}

fn check_skipping_leaves<T: Number>() {
    let moderate: (fn(&mut Rng) -> T, _) = (|rng| gapped(rng, moderate), Over::Anything);
    let tying: (fn(&mut Rng) -> T, _) = (|rng| gapped(rng, awkward), Over::SomeValues);
    check_skipping(ops::Sum, moderate, 0.0, &near(sum));
    check_skipping(
        ops::Product,
        (|rng| gapped::<T>(rng, about_one), Over::Anything),
        1.0,
        &near(product),
    );
    check_skipping(ops::Mean, moderate, f64::NAN, &near(mean));
    check_skipping(ops::Norm1, moderate, f64::NAN, &near(norm1));
    check_skipping(ops::Norm2, moderate, f64::NAN, &near(norm2));
    check_skipping(ops::Variance::new(1), moderate, f64::NAN, &near(variance::<1>));
    check_skipping(ops::Min, tying, f64::NAN, &is_extreme::<_, false>);
    check_skipping(ops::Max, tying, f64::NAN, &is_extreme::<_, true>);
    check_skipping(ops::Count, moderate, 0.0, &|values, found| found == values.len() as f64);
    check_skipping(ops::CountNonzero, (tying.0, Over::Anything), 0.0, &|values, found| {
        found == values.iter().filter(|&&value| value != T::zeroed()).count() as f64
    });

    let best = |setting: Setting, view: &View<T>, axes, keep, output: ViewMut<u32>| {
        setting.on(view).argmin_into(KeepDims::when(keep, SkipNan(axes)), output).map(drop)
    };
    let judge = |values: &[T], found: u32| {
        let least = floats(values).into_iter().fold(f64::NAN, f64::min);
        found as usize
            == floats(values).iter().position(|&value| value == least).unwrap_or(values.len())
    };
    Row { name: "argmin, skipping", kernel: &best, over: tying.1, value: tying.0, judge: &judge }
        .check_all(Reach::Brief);
}

#[test]
fn every_leaf_that_skips_nan() {
    check_skipping_leaves::<f16>();
    check_skipping_leaves::<f32>();
    check_skipping_leaves::<f64>();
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

#[test]
fn every_leaf_of_floats() {
    check_float_leaves::<f16>();
    check_float_leaves::<bf16>();
    check_float_leaves::<f32>();
    check_float_leaves::<f64>();
}
