//! Layout generators and naive oracles that every crate's tests share.

mod allocations;
mod iterators;
mod layouts;
#[cfg(feature = "proptest")]
mod strategies;

pub use allocations::{CountingAllocator, allocated_by, retained_by};
pub use fastrand::Rng;
pub use iterators::check_iterator;
pub use layouts::{arrange, buffer_len, coordinates, offsets};
#[cfg(feature = "proptest")]
pub use strategies::{any_layout, config, unique_layout};

fn variable(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("the variable is a number"))
}

/// The seed of every random test. Set `STRIDEWISE_SEED` to try another.
pub fn seed() -> u64 {
    variable("STRIDEWISE_SEED", 1)
}

/// A percentage, from `STRIDEWISE_EFFORT`.
fn effort() -> usize {
    // A program there has no environment, so it takes that of its build.
    #[cfg(target_family = "wasm")]
    if let Some(text) = option_env!("STRIDEWISE_EFFORT") {
        return text.parse().expect("the variable is a number");
    }
    variable("STRIDEWISE_EFFORT", 100) as usize
}

/// How many times to repeat a random test. `STRIDEWISE_EFFORT` is a percentage of `usual`.
pub fn rounds(usual: usize) -> usize {
    affordable((usual * effort()).div_ceil(100))
}

/// Whether `STRIDEWISE_EFFORT` asks for less than usual, as it does under an emulator.
pub fn is_hurried() -> bool {
    effort() < 100
}

/// Whether to run one case of a long list: always, unless `STRIDEWISE_EFFORT` asks for a share.
pub fn is_drawn(rng: &mut Rng) -> bool {
    !is_hurried() || rng.usize(..100) < effort()
}

/// How many of a list of cases to run: `all`, except that Miri is some thousand times slower.
pub fn affordable(all: usize) -> usize {
    if cfg!(miri) { all.div_ceil(200) } else { all }
}
