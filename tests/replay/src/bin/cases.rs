//! Runs the case files that its arguments name. `cargo xtask cases` starts it.

use std::{env, fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use stridewise_replay::cases::Report;

fn main() -> Result<ExitCode> {
    let files: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    ensure!(!files.is_empty(), "usage: cases FILE...");
    let mut report = Report::default();
    for file in files {
        let name = file.display().to_string();
        let text = fs::read_to_string(&file).with_context(|| format!("cannot read {name}"))?;
        report.run(&name, &text);
    }
    report.failures.iter().for_each(|failure| println!("FAILED {failure}"));
    println!("{} passed, {} failed", report.passed, report.failures.len());
    Ok(if report.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
