//! `cargo xtask cases`

use std::{
    path::{PathBuf, absolute},
    process::{Command, exit},
};

use anyhow::Result;
use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub struct Options {
    /// Files with one JSON case a line, as described in docs/testing.md
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
}

pub fn run(shell: &Shell, files: &[PathBuf]) -> Result<()> {
    let files = files.iter().map(absolute).collect::<Result<Vec<_>, _>>()?;
    let runner =
        cmd!(shell, "cargo run --quiet --package stridewise-tests --bin cases -- {files...}");
    // The runner has said what failed, and its count must stay the last line.
    if !Command::from(runner).status()?.success() {
        exit(1);
    }
    Ok(())
}
