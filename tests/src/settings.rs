//! The machines, threads and shapes that kernel tests range over.

use std::{fmt::Debug, sync::LazyLock};

use bytemuck::Pod;
use rayon::{ThreadPool, ThreadPoolBuilder};
use stridewise::{
    Kernels, Machine, SimdLevel, Threads, View, ViewMut,
    kernels::{Configured, KernelError},
};
use stridewise_testkit::{Rng, is_hurried};

use crate::buffer::{Strided, assert_same_bits};

/// How one run of a kernel is configured.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The machine to plan for.
    pub machine: Machine,
    /// The threads to run on.
    pub threads: Threads<'static>,
}

impl Setting {
    /// `view` with this machine and these threads.
    pub fn on<'v, 'a, T>(self, view: &'v View<'a, T>) -> Configured<'static, &'v View<'a, T>> {
        view.with_machine(self.machine).with_threads(self.threads)
    }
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
/// One more asks for a level that the processor lacks, since any plan must run on any processor.
/// A [hurried](is_hurried) run has only the first two settings of each of its own levels.
pub fn settings() -> Vec<Setting> {
    let mut all = vec![];
    for level in SimdLevel::available() {
        let real = Machine::host().with_simd(level);
        let (near, far) = (real.with_caches(64, 1 << 30), real.with_caches(0, 0));
        let runs = [(real, 1), (far, 3), (near, 2), (far, 1), (far, 7)];
        let runs = runs.into_iter().take(if is_hurried() { 2 } else { runs.len() });
        all.extend(runs.map(|(machine, count)| Setting { machine, threads: threads(count) }));
    }
    if !is_hurried() {
        let has_widest = SimdLevel::available().any(|level| level == SimdLevel::Avx512);
        let lacking = if has_widest { SimdLevel::Neon } else { SimdLevel::Avx512 };
        let machine = Machine::host().with_simd(lacking).with_caches(0, 0);
        all.push(Setting { machine, threads: threads(1) });
    }
    all
}

/// A kernel that lacks only its setting and its output.
pub type Pending<'p, U> = &'p dyn Fn(Setting, ViewMut<'_, U>) -> Result<(), KernelError>;

/// Runs `kernel` under every setting, each time into another arrangement of `shape`, and returns
/// the results. They must have the same bits every time, and no gap may be written.
#[track_caller]
pub fn reproducible<U: Pod + Debug>(
    shape: &[usize],
    rng: &mut Rng,
    context: &str,
    kernel: Pending<'_, U>,
) -> Vec<U> {
    let mut first = None;
    for setting in settings() {
        let mut output = Strided::output(shape, rng);
        let context = format!("{context} into {} with {setting:?}", output.layout);
        kernel(setting, output.view_mut()).expect(&context);
        let found = output.take();
        assert_same_bits(&found, first.get_or_insert_with(|| found.clone()), &context);
    }
    first.expect("there is a setting")
}

/// A [`random_shape`] and one of its axes.
pub fn random_shape_and_axis(rng: &mut Rng, most: usize) -> (Vec<usize>, usize) {
    let mut shapes = std::iter::repeat_with(|| random_shape(rng, most));
    let shape = shapes.find(|shape| !shape.is_empty()).expect("the shapes never end");
    let axis = rng.usize(..shape.len());
    (shape, axis)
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
