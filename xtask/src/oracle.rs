//! `cargo xtask oracle`

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::{cases, python, target_dir};

#[derive(clap::Args)]
pub struct Options {
    /// The same seed gives the same cases
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// How many cases; the operations take turns
    #[arg(long, value_name = "N", default_value_t = Options::default().count)]
    count: usize,
}

impl Default for Options {
    fn default() -> Options {
        Options { seed: 1, count: 4880 }
    }
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let (python, seed, count) = (python(), options.seed.to_string(), options.count.to_string());
    let text = cmd!(shell, "{python} xtask/oracle/generate.py --seed {seed} --count {count}")
        .read()
        .context(
            "the oracle needs einops and NumPy 2.1 or later; $PYTHON chooses the interpreter",
        )?;
    let file = target_dir(shell)?.join(format!("oracle/seed-{seed}.jsonl"));
    shell.write_file(&file, text)?;
    cases::run(shell, &[file])
}
