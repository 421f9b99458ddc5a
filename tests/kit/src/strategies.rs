//! What the layers' property tests share.

use fastrand::Rng;
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use stridewise_layout::Layout;

use crate::{arrange, layouts::from_zero, rounds, seed};

/// A seeded configuration for `proptest!`.
pub fn config(cases: usize) -> Config {
    let (cases, rng_seed) = (rounds(cases) as u32, RngSeed::Fixed(seed()));
    Config { cases, rng_seed, failure_persistence: None, ..Config::default() }
}

fn small_shape() -> impl Strategy<Value = Vec<usize>> {
    let extent = prop_oneof![1 => Just(0), 5 => Just(1), 20 => 2..5_usize];
    prop_oneof![9 => vec(extent, 0..5), 1 => vec(1..3_usize, 8..11)]
}

/// Small layouts that a mutable view accepts.
pub fn unique_layout() -> impl Strategy<Value = Layout> {
    (small_shape(), any::<u64>())
        .prop_map(|(shape, seed)| arrange(&shape, &mut Rng::with_seed(seed)))
}

/// Small layouts of every kind, overlapping ones too, whose lowest offset is 0.
pub fn any_layout() -> impl Strategy<Value = Layout> {
    let arbitrary = (small_shape(), vec(-12..13_isize, 10));
    let arbitrary =
        arbitrary.prop_map(|(shape, strides)| from_zero(&shape, &strides[..shape.len()]));
    prop_oneof![unique_layout(), arbitrary]
}
