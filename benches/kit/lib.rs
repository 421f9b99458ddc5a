//! What the criterion benchmarks share.
//!
//! A benchmark is a group named `layer/case`. Ours runs first, and then its rival.

use std::{fmt::Debug, hint::black_box, time::Duration};

use criterion::Criterion;

const OURS: &str = "stridewise";

/// Settings under which a crate's benchmarks take less than a minute. Criterion's flags override
/// them.
pub fn brisk() -> Criterion {
    Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(800))
        .sample_size(20)
        .nresamples(5000)
        .without_plots()
}

/// Runs `benchmarks` as criterion's arguments ask.
pub fn run(benchmarks: &[fn(&mut Criterion)]) {
    let mut criterion = brisk().configure_from_args();
    benchmarks.iter().for_each(|benchmark| benchmark(&mut criterion));
    criterion.final_summary();
}

/// Times two ways to a value, after checking that they agree.
pub fn compare<T: Debug + PartialEq>(
    criterion: &mut Criterion,
    name: &str,
    ours: impl Fn() -> T,
    (rival, theirs): (&str, impl Fn() -> T),
) {
    assert_eq!(ours(), theirs(), "{name} differs from {rival}");
    let mut group = criterion.benchmark_group(name);
    group.bench_function(OURS, |bencher| bencher.iter(&ours));
    group.bench_function(rival, |bencher| bencher.iter(&theirs));
}

/// The same for two ways to write `len` results. Both get the same buffer, and so one alignment.
pub fn compare_writing<T: Clone + Default + PartialEq>(
    criterion: &mut Criterion,
    name: &str,
    len: usize,
    ours: impl Fn(&mut [T]),
    (rival, theirs): (&str, impl Fn(&mut [T])),
) {
    let (mut results, mut expected) = (vec![T::default(); len], vec![T::default(); len]);
    ours(&mut results);
    theirs(&mut expected);
    assert!(results == expected, "{name} differs from {rival}");
    let mut group = criterion.benchmark_group(name);
    group.bench_function(OURS, |bencher| bencher.iter(|| ours(black_box(&mut results))));
    group.bench_function(rival, |bencher| bencher.iter(|| theirs(black_box(&mut results))));
}

/// `len` numbers below `bound`, the same in every run.
pub fn noise(len: usize, bound: u32) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..len).map(|_| rng.u32(..bound)).collect()
}

/// `len` whole numbers below 256, as floats.
pub fn floats(len: usize) -> Vec<f32> {
    noise(len, 256).into_iter().map(|value| value as f32).collect()
}

/// One step of a sum, which can be vectorised.
#[inline(always)]
pub fn add(sum: u32, value: &u32) -> u32 {
    sum.wrapping_add(*value)
}

/// One step of a checksum that depends on the order, so that no loop over it is vectorised.
#[inline(always)]
pub fn mix(sum: u32, value: u32) -> u32 {
    sum.rotate_left(1) ^ value
}
