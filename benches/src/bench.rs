//! Timing the contenders of one case.

use std::{
    hint::black_box,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use criterion::{Criterion, SamplingMode};
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};
use serde::{Deserialize, Serialize};
use stridewise::{Kernels, Machine, SimdLevel, Threads, View, kernels::Configured};

use crate::case::Case;

#[derive(Deserialize)]
pub struct Request {
    pub case: Case,
    threads: usize,
    simd: Option<String>,
    /// Where criterion keeps its samples. Without it, a few plain timings do.
    criterion: Option<PathBuf>,
    /// Whether to time the Rust peers.
    peers: bool,
}

#[derive(Default, Serialize)]
pub struct Reply {
    /// The input's size.
    pub bytes: usize,
    pub plan: String,
    processor: String,
    machine: String,
    /// Each contender's median, in seconds.
    times: Vec<(String, f64)>,
}

/// The machine and the threads that our kernels get.
pub struct Setting {
    pub machine: Machine,
    pool: Option<ThreadPool>,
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

pub struct Bench<'r> {
    request: &'r Request,
    setting: Setting,
    pub reply: Reply,
}

impl<'r> Bench<'r> {
    pub fn new(request: &'r Request) -> Result<Self> {
        let mut machine = Machine::host();
        if let Some(name) = &request.simd {
            let level: SimdLevel = name.parse()?;
            ensure!(SimdLevel::available().any(|it| it == level), "this processor has no {level}");
            machine = machine.with_simd(level);
        }
        let pool = (request.threads > 1)
            .then(|| ThreadPoolBuilder::new().num_threads(request.threads).build());
        let reply =
            Reply { processor: processor(), machine: machine.to_string(), ..Reply::default() };
        Ok(Bench { request, setting: Setting { machine, pool: pool.transpose()? }, reply })
    }

    pub fn machine(&self) -> Machine {
        self.setting.machine
    }

    /// The Rust peers run on one thread, so they are timed only beside one.
    pub fn wants_peers(&self) -> bool {
        self.request.peers && self.request.threads == 1
    }

    /// Runs `work` on `state` once, has `check` accept the result, then times it.
    pub fn checked<S: ?Sized>(
        &mut self,
        who: &str,
        state: &mut S,
        mut work: impl FnMut(&Setting, &mut S) -> Result<()>,
        check: impl FnOnce(&mut S) -> bool,
    ) -> Result<()> {
        work(&self.setting, state).with_context(|| who.to_owned())?;
        ensure!(check(state), "{who} gave a wrong result");
        self.time(who, |setting| work(setting, state).expect("it succeeded before"))
    }

    pub fn time<R>(&mut self, who: &str, mut work: impl FnMut(&Setting) -> R) -> Result<()> {
        let setting = &self.setting;
        let mut repeat = |count: u64| {
            let start = Instant::now();
            (0..count).for_each(|_| drop(black_box(work(setting))));
            start.elapsed()
        };
        let seconds = match &self.request.criterion {
            Some(_) => self.by_criterion(who, &mut repeat)?,
            None => quick_median(&mut repeat),
        };
        self.reply.times.push((who.into(), seconds));
        Ok(())
    }

    fn by_criterion(&self, who: &str, repeat: &mut dyn FnMut(u64) -> Duration) -> Result<f64> {
        let Request { case, threads, criterion: Some(directory), .. } = self.request else {
            unreachable!()
        };
        let directory = directory.join(case.name.replace(|c: char| !c.is_alphanumeric(), "_"));
        let mut criterion = Criterion::default().output_directory(&directory).without_plots();
        let name = format!("threads_{threads}");
        let mut group = criterion.benchmark_group(&name);
        group.sampling_mode(SamplingMode::Flat).sample_size(10).nresamples(2000);
        group.warm_up_time(Duration::from_millis(60)).measurement_time(Duration::from_millis(250));
        group.bench_function(who, |bencher| bencher.iter_custom(&mut *repeat));
        group.finish();
        let estimates = std::fs::read(directory.join(name).join(who).join("new/estimates.json"))?;
        let estimates: serde_json::Value = serde_json::from_slice(&estimates)?;
        Ok(estimates["median"]["point_estimate"].as_f64().context("criterion gave no median")?
            / 1e9)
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

/// The median of seven samples of at least two milliseconds, or of three long ones.
fn quick_median(repeat: &mut dyn FnMut(u64) -> Duration) -> f64 {
    let mut count = 1;
    let once = loop {
        match repeat(count) {
            elapsed if elapsed < Duration::from_millis(2) => count *= 2,
            elapsed => break elapsed,
        }
    };
    let samples = if once > Duration::from_millis(60) { 3 } else { 7 };
    let mut times: Vec<Duration> = (0..samples).map(|_| repeat(count)).collect();
    times.sort_unstable();
    times[samples / 2].as_secs_f64() / count as f64
}
