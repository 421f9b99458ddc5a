//! The suite on criterion: our kernels alone, by SIMD level and by thread count.

use std::{cell::RefCell, env, rc::Rc, thread::available_parallelism};

use anyhow::{Context, Result};
use criterion::{Criterion, SamplingMode, Throughput};
use regex::Regex;
use stridewise::{Machine, SimdLevel};

use crate::{
    bench::{Bench, Timer},
    case::Case,
    ops,
};

const LISTS: [&str; 2] = [include_str!("../cases/suite.json"), include_str!("../cases/tads.json")];

/// The best level on one thread and on all, and then every other level on one.
fn settings() -> Result<Vec<(SimdLevel, usize)>> {
    let best = Machine::host().simd();
    let mut settings = vec![(best, 1), (best, available_parallelism()?.get())];
    settings.dedup();
    settings.extend(SimdLevel::available().filter(|&level| level != best).map(|level| (level, 1)));
    Ok(settings)
}

/// Hands criterion one benchmark, whose calls each read some bytes.
fn timer(criterion: Rc<RefCell<Criterion>>, group: String, name: String) -> Timer {
    Timer::Outside(Box::new(move |bytes, repeat| {
        (criterion.borrow_mut().benchmark_group(&group))
            .sampling_mode(SamplingMode::Flat)
            .throughput(Throughput::Bytes(bytes as u64))
            .bench_function(&name, |bencher| bencher.iter_custom(&mut *repeat));
    }))
}

/// Times each case as `kernels/FAMILY/CASE/LEVEL_xTHREADS`. It takes criterion's arguments.
pub fn time_suite() -> Result<()> {
    let criterion = stridewise_benchkit::brisk().sample_size(10).configure_from_args();
    let criterion = Rc::new(RefCell::new(criterion));
    // Criterion does not tell what its filter leaves out, and a case takes long to set up. A first
    // argument that is no flag can only be that filter.
    let filter = env::args().nth(1).filter(|first| !first.starts_with('-'));
    let filter = Regex::new(&filter.unwrap_or_default())?;
    for list in LISTS {
        for case in serde_json::from_str::<Vec<Case>>(list)? {
            for (level, threads) in settings()? {
                let group = format!("kernels/{}/{}", case.family, case.name);
                let name = format!("{level}_x{threads}");
                if filter.is_match(&format!("{group}/{name}")) {
                    let timer = timer(criterion.clone(), group, name);
                    let mut bench = Bench::new(Some(level), threads, timer)?;
                    ops::run(&case, &mut bench).with_context(|| format!("case {}", case.name))?;
                }
            }
        }
    }
    criterion.borrow().final_summary();
    Ok(())
}
