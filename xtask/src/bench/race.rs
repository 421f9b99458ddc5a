//! The race: the kernels in turns with their limits and their peers.

use std::{fs, num::NonZeroUsize, path::PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use super::{
    costs, report, sweep,
    table::{self, Row, SMALL},
    worker::Worker,
};
use crate::root;

/// Any of these chooses the race.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "The race, in place of criterion")]
pub struct Race {
    /// Time the kernels in turns with their limits and their peers. The flags below imply it
    #[arg(long = "race", id = "in_turns")]
    _asked: bool,
    /// A case list [default: suite.json, tads.json and small.json of benches/cases]
    #[arg(long, value_name = "FILE")]
    suite: Vec<PathBuf>,
    /// The number of threads [default: 1, then all]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Also write every median to this file
    #[arg(long, value_name = "OUT")]
    json: Option<PathBuf>,
    /// Force an instruction set: portable, neon, avx2 or avx512
    #[arg(long, value_name = "LEVEL")]
    simd: Option<String>,
    /// Add strided-rs and rten, and NumPy, PyTorch, SciPy and bottleneck if $PYTHON has them
    #[arg(long)]
    peers: bool,
    /// Take fewer turns, and skip the peers unless asked
    #[arg(long)]
    quick: bool,
    /// Measure a random sample of problems, and show the distribution and the worst
    #[arg(long, conflicts_with = "suite")]
    sweep: bool,
    /// The sweep's seed [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The sweep's number of problems [default: 300]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// Measure every list beside every peer, and the costs, and rewrite docs/figures.md and the chart
    #[arg(long, conflicts_with_all = ["name", "suite", "threads", "json", "quick", "sweep"])]
    report: bool,
    /// Measure only what a user's program pays in build time, size and debug speed
    #[arg(long, exclusive = true)]
    costs: bool,
}

impl Race {
    /// The sweep's seed and its number of problems.
    pub fn sample(&self) -> (u64, usize) {
        (self.seed.unwrap_or(1), self.count.unwrap_or(300))
    }

    fn all_peers(&self) -> bool {
        self.peers || self.report
    }
}

/// How a list is timed.
#[derive(Clone, Copy)]
pub struct Timing {
    /// How many samples each contender gets.
    turns: usize,
    peers: bool,
}

impl Timing {
    pub const FULL: Timing = Timing { turns: 11, peers: true };
    pub const SURVEY: Timing = Timing { turns: 5, peers: true };
    pub const QUICK: Timing = Timing { turns: 5, peers: false };
}

/// The workers, and what they are told each time.
pub struct Session<'o> {
    pub options: &'o Race,
    rust: Worker,
    pub python: Option<Worker>,
    pub processor: String,
    pub machine: String,
}

impl<'o> Session<'o> {
    fn start(shell: &Shell, options: &'o Race) -> Result<Self> {
        let features = options.all_peers().then_some("--features=peers");
        cmd!(shell, "cargo build --release --package stridewise-benches {features...}").run()?;
        let scratch = crate::target_dir(shell)?.join("bench");
        fs::create_dir_all(&scratch)?;
        let rust =
            cmd!(shell, "cargo run --quiet --release --package stridewise-benches {features...}");
        let python = crate::python();
        let has_numpy =
            || cmd!(shell, "{python} -c 'import numpy'").quiet().ignore_stderr().run().is_ok();
        let python = if options.all_peers() && has_numpy() {
            Some(Worker::start(
                cmd!(shell, "{python} benches/peers.py"),
                scratch.join("python.log"),
            )?)
        } else {
            if options.all_peers() {
                eprintln!("{python} has no NumPy, so the Python peers are left out");
            }
            None
        };
        let rust = Worker::start(rust, scratch.join("rust.log"))?;
        Ok(Session { options, rust, python, processor: String::new(), machine: String::new() })
    }

    fn measure(
        &mut self,
        case: &Value,
        threads: usize,
        Timing { turns, peers }: Timing,
    ) -> Result<Row> {
        let request = json!({"case": case, "threads": threads, "simd": self.options.simd, "turns": turns, "peers": peers});
        let mut reply = self.rust.ask(&request)?;
        if let Some(python) = self.python.as_mut().filter(|_| peers) {
            reply.times.extend(python.ask(&request)?.times);
        }
        (self.processor, self.machine) = (reply.processor, reply.machine);
        Ok(Row {
            case: case.clone(),
            threads,
            bytes: reply.bytes,
            plan: reply.plan,
            times: reply.times,
        })
    }

    /// Measures each case on each thread count, printing the rows as they come.
    pub fn tabulate(
        &mut self,
        cases: &[Value],
        thread_counts: &[usize],
        timing: Timing,
    ) -> Result<Vec<Row>> {
        let peers = self.options.all_peers();
        println!(
            "Medians. GB/s counts the input; ratios are our time over theirs.\n{}",
            Row::header(peers)
        );
        let mut rows = vec![];
        for case in cases {
            let is_serial = case["family"] == SMALL;
            for &threads in if is_serial { &thread_counts[..1] } else { thread_counts } {
                // The report compares with the peers only on one thread.
                let wanted = timing.peers && (threads == 1 || !self.options.report);
                let row = self.measure(case, threads, Timing { peers: wanted, ..timing })?;
                println!("{}", row.line(peers));
                rows.push(row);
            }
        }
        println!("\n{}{}; {}", table::summary(&rows), self.processor, self.machine);
        Ok(rows)
    }
}

pub fn load(path: PathBuf) -> Result<Vec<Value>> {
    let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&fs::read(&path)?)?);
    read().with_context(|| format!("reading the case list {}", path.display()))
}

pub fn own_list(name: &str) -> PathBuf {
    root().join("benches/cases").join(name).with_extension("json")
}

fn selected_cases(options: &Race, filter: Option<&str>) -> Result<Vec<Value>> {
    let lists = if options.suite.is_empty() {
        ["suite", "tads", "small"].map(own_list).into()
    } else {
        options.suite.clone()
    };
    let mut cases = if options.sweep {
        let (seed, count) = options.sample();
        sweep::cases(seed, count)
    } else {
        lists.into_iter().map(load).collect::<Result<Vec<_>>>()?.concat()
    };
    if let Some(filter) = filter {
        let named = |case: &Value| case["name"].as_str().is_some_and(|name| name.contains(filter));
        cases.retain(|case| named(case) || case["family"] == filter);
        ensure!(!cases.is_empty(), "no case of the race matches {filter:?}");
    }
    Ok(cases)
}

fn thread_counts(options: &Race) -> Result<Vec<usize>> {
    let mut counts = match options.threads {
        Some(count) => vec![count.get()],
        None if options.sweep => vec![1],
        None => vec![1, std::thread::available_parallelism()?.get()],
    };
    counts.dedup();
    Ok(counts)
}

pub fn run(shell: &Shell, options: &Race, filter: Option<&str>) -> Result<()> {
    if options.costs {
        print!("{}", costs::measure(shell)?);
        return Ok(());
    }
    let cases = selected_cases(options, filter)?;
    let (mut session, thread_counts) = (Session::start(shell, options)?, thread_counts(options)?);
    if options.report {
        return report::write(shell, session, &thread_counts);
    }
    let timing = match options {
        Race { quick: true, peers: false, .. } => Timing::QUICK,
        Race { quick: true, .. } | Race { sweep: true, .. } => Timing::SURVEY,
        _ => Timing::FULL,
    };
    let rows = session.tabulate(&cases, &thread_counts, timing)?;
    if options.sweep {
        println!("\n{}{}", sweep::distribution(&rows), sweep::worst(&rows));
    }
    if let Some(path) = &options.json {
        let entries = rows.iter().flat_map(|row| {
            let entry = |(who, seconds): &(String, f64)| json!({"case": row.case["name"], "impl": who, "threads": row.threads, "seconds": seconds});
            row.times.iter().map(entry)
        });
        let text = serde_json::to_string_pretty(&entries.collect::<Vec<_>>())?;
        fs::write(path, text + "\n").with_context(|| format!("writing {}", path.display()))?;
    }
    Ok(())
}
