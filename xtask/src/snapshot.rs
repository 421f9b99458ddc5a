//! `cargo xtask snapshot`

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::workspace::TESTED;

#[derive(clap::Args)]
pub struct Options {
    /// Overwrite the snapshots with today's output
    #[arg(long)]
    accept: bool,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let test = cmd!(shell, "cargo test {TESTED...} --test snapshots --test bits");
    Ok(test.env("INSTA_UPDATE", if options.accept { "always" } else { "no" }).run()?)
}
