//! `cargo xtask cases`

use std::{
    path::{PathBuf, absolute},
    process::{Command, exit},
};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{target_dir, workspace::TESTED};

#[derive(clap::Args)]
pub struct Options {
    /// Files with one JSON case a line, as described in docs/testing.md
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
}

pub fn run(shell: &Shell, files: &[PathBuf]) -> Result<()> {
    let files = files.iter().map(absolute).collect::<Result<Vec<_>, _>>()?;
    // `cargo run` would resolve other features than the tests do, and compile every kernel again.
    cmd!(shell, "cargo test --quiet {TESTED...} --test case_files --no-run").quiet().run()?;
    let runner = target_dir(shell)?.join("debug/cases");
    let runner = cmd!(shell, "{runner} {files...}");
    // The runner has said what failed, and its count must stay the last line.
    if !Command::from(runner).status()?.success() {
        exit(1);
    }
    Ok(())
}
