//! What one case runs on, what times it, and the reply.

use std::{num::NonZeroUsize, time::Duration};

use anyhow::{Result, ensure};
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use serde::Serialize;
use stridewise::{Kernels, Machine, SimdLevel, Threads, View, kernels::Configured};

/// Makes our call some number of times, and returns how long that took.
pub type Calls<'a> = &'a mut dyn FnMut(u64) -> Duration;

/// What takes the times.
pub enum Timer {
    /// The contenders take `turns` samples each. The Rust peers are among them if `peers` is set.
    Race { turns: NonZeroUsize, peers: bool },
    /// A function that gets the input's size in bytes, and our call alone.
    Outside(Box<dyn FnMut(usize, Calls<'_>)>),
}

#[derive(Default, Serialize)]
pub struct Reply {
    /// The input's size.
    pub bytes: usize,
    pub plan: String,
    processor: String,
    machine: String,
    /// Each contender's median, in seconds.
    pub times: Vec<(&'static str, f64)>,
}

/// The machine and the threads that our kernels get.
pub struct Setting {
    pub machine: Machine,
    /// There is none for one thread.
    pub pool: Option<ThreadPool>,
}

impl Setting {
    #[inline(always)]
    pub fn threads(&self) -> Threads<'_> {
        self.pool.as_ref().map_or(Threads::ONE, Threads::pool)
    }

    #[inline(always)]
    pub fn apply<'s, 'v, T>(&'s self, view: &'s View<'v, T>) -> Configured<'s, &'s View<'v, T>> {
        view.with_threads(self.threads()).with_machine(self.machine)
    }

    /// Runs a limit's loop over `output`, giving each thread one piece and its start. Under a
    /// mebibyte of `bytes` one thread is quicker, so that is the limit.
    pub fn in_pieces<T: Send>(
        &self,
        bytes: usize,
        output: &mut [T],
        work: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let Some(pool) = self.pool.as_ref().filter(|_| bytes >= 1 << 20) else {
            return work(0, output);
        };
        let piece = output.len().div_ceil(pool.current_num_threads());
        pool.install(|| {
            output.par_chunks_mut(piece).enumerate().for_each(|(at, it)| work(at * piece, it))
        });
    }
}

pub struct Bench {
    pub timer: Timer,
    pub setting: Setting,
    pub reply: Reply,
}

impl Bench {
    pub fn new(level: Option<SimdLevel>, threads: usize, timer: Timer) -> Result<Self> {
        let mut machine = Machine::host();
        if let Some(level) = level {
            ensure!(SimdLevel::available().any(|it| it == level), "this processor has no {level}");
            machine = machine.with_simd(level);
        }
        let pool = (threads > 1).then(|| ThreadPoolBuilder::new().num_threads(threads).build());
        let reply =
            Reply { processor: processor(), machine: machine.to_string(), ..Reply::default() };
        Ok(Bench { timer, setting: Setting { machine, pool: pool.transpose()? }, reply })
    }

    pub fn machine(&self) -> Machine {
        self.setting.machine
    }
}

/// The processor's name and its number of threads.
fn processor() -> String {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    #[cfg(target_arch = "x86_64")]
    let name = {
        let cpu = raw_cpuid::CpuId::new();
        let ids = cpu.get_feature_info().map_or((0, 0), |it| (it.family_id(), it.model_id()));
        let brand = cpu.get_processor_brand_string().map(|brand| brand.as_str().to_owned());
        format!("{} (family {}, model {})", brand.unwrap_or_default(), ids.0, ids.1)
    };
    #[cfg(not(target_arch = "x86_64"))]
    let name = std::env::consts::ARCH;
    format!("{name}, {threads} threads")
}
