//! The race, as `cargo xtask bench` drives it.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::{
    bench::{Bench, Timer},
    case::Case,
    ops,
};

#[derive(Deserialize)]
struct Request {
    case: Case,
    threads: usize,
    simd: Option<String>,
    turns: NonZeroUsize,
    peers: bool,
}

/// Reads one request a line, and answers each with a line that starts with `@`.
pub fn serve() -> Result<()> {
    for line in std::io::stdin().lines() {
        let Request { case, threads, simd, turns, peers } = serde_json::from_str(&line?)?;
        let level = simd.map(|name| name.parse()).transpose()?;
        let mut bench = Bench::new(level, threads, Timer::Race { turns, peers })?;
        ops::run(&case, &mut bench).with_context(|| format!("case {}", case.name))?;
        println!("@{}", serde_json::to_string(&bench.reply)?);
    }
    Ok(())
}
