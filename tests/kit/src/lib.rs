//! Layout generators and naive oracles that every crate's tests share.

mod allocations;
mod iterators;
mod layouts;

pub use allocations::{CountingAllocator, allocated_by};
pub use fastrand::Rng;
pub use iterators::check_iterator;
pub use layouts::{any_layout, arrange, buffer_len, coordinates, offsets, unique_layout};
use proptest::test_runner::{Config, RngSeed};

/// The seed of every random test. Set `STRIDEWISE_SEED` to try another.
pub fn seed() -> u64 {
    std::env::var("STRIDEWISE_SEED").map_or(1, |seed| seed.parse().expect("a seed is a number"))
}

/// How many times to repeat a random test. Miri is some thousand times slower.
pub fn rounds(native: usize) -> usize {
    if cfg!(miri) { native.div_ceil(200) } else { native }
}

/// A seeded configuration for `proptest!`.
pub fn config(cases: usize) -> Config {
    let (cases, rng_seed) = (rounds(cases) as u32, RngSeed::Fixed(seed()));
    Config { cases, rng_seed, failure_persistence: None, ..Config::default() }
}
