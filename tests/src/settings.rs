//! The machines, threads and shapes that kernel tests range over.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};
use stridewise::{Machine, SimdLevel, Threads};
use stridewise_testkit::Rng;

/// How one run of a kernel is configured.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The machine to plan for.
    pub machine: Machine,
    /// The threads to run on.
    pub threads: Threads<'static>,
}

fn threads(count: usize) -> Threads<'static> {
    static POOL: LazyLock<ThreadPool> =
        LazyLock::new(|| ThreadPoolBuilder::new().num_threads(7).build().unwrap());
    if cfg!(target_family = "wasm") {
        // No thread can start, but the work is still cut into as many parts.
        return Threads::own(count, &|_, _| {});
    }
    Threads::pool(&POOL).at_most(count)
}

/// Every SIMD level of this processor, with 1, 2, 3 and 7 threads. The caches are real, or so
/// small that a test-sized tensor is prefetched, or also streamed and shared among threads.
pub fn settings() -> Vec<Setting> {
    let mut all = vec![];
    for level in SimdLevel::available() {
        let real = Machine::host().with_simd(level);
        let (near, far) = (real.with_caches(64, 1 << 30), real.with_caches(0, 0));
        let runs = [(real, 1), (near, 2), (far, 1), (far, 3), (far, 7)];
        all.extend(runs.map(|(machine, count)| Setting { machine, threads: threads(count) }));
    }
    all
}

/// A shape of at most `most` elements, with extents on both sides of the kernels' thresholds.
pub fn random_shape(rng: &mut Rng, most: usize) -> Vec<usize> {
    let most = if cfg!(miri) { most.min(300) } else { most };
    let rank = [0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 6, 9, 13][rng.usize(..18)];
    let mut room = most;
    let mut extent = |_| {
        let extent = match rng.u8(..10) {
            _ if rank > 6 => rng.usize(1..4),
            0..4 => rng.usize(1..6),
            4 | 5 => rng.usize(5..40),
            6..9 => (1 << rng.u32(3..12)) + rng.usize(..3) - 1,
            _ => rng.usize(..=room),
        };
        let extent = if rng.u8(..150) == 0 { 0 } else { extent.min(room) };
        room /= extent.max(1);
        extent
    };
    let mut shape: Vec<usize> = (0..rank).map(&mut extent).collect();
    rng.shuffle(&mut shape);
    shape
}
