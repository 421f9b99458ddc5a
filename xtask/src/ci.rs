//! `cargo xtask ci`

use std::time::Instant;

use anyhow::{Context, Result};
use clap::ValueEnum;
use xshell::{Shell, cmd};

use crate::{
    cross, oracle, package, python, sanitize,
    workspace::{TESTED, published, selecting},
};

#[derive(clap::Args)]
pub struct Options {
    /// [default: all]
    steps: Vec<Step>,
    /// Leave a step out
    #[arg(long, value_name = "STEP")]
    skip: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Step {
    /// The README's test command
    Test,
    /// rustfmt
    Format,
    /// clippy on all targets, with warnings denied
    Clippy,
    /// rustdoc, with warnings denied
    Doc,
    /// Each crate alone, with and without its default features, and each family of kernels alone
    Features,
    /// `cargo xtask oracle`
    Oracle,
    /// ruff and mypy on the Python helpers
    Python,
    /// The Python module against NumPy, PyTorch and JAX, and the examples on real files
    Dlpack,
    /// `cargo xtask cross`
    Cross,
    /// `cargo xtask package`
    Package,
    /// `cargo xtask sanitize`
    Sanitize,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let steps = match &options.steps[..] {
        [] => Step::value_variants(),
        chosen => chosen,
    };
    for &step in steps.iter().filter(|step| !options.skip.contains(step)) {
        let (name, start) = (format!("{step:?}").to_lowercase(), Instant::now());
        run_step(shell, step).with_context(|| format!("`cargo xtask ci {name}` failed"))?;
        println!("== {name}: {} s", start.elapsed().as_secs());
    }
    Ok(())
}

fn run_step(shell: &Shell, step: Step) -> Result<()> {
    let python = python();
    match step {
        Step::Test => cmd!(shell, "cargo test {TESTED...}").run()?,
        Step::Format => {
            cmd!(shell, "cargo fmt --all --check").run()?;
            cmd!(shell, "cargo fmt --manifest-path fuzz/Cargo.toml --check").run()?;
        }
        Step::Clippy => {
            cmd!(shell, "cargo clippy {TESTED...} --all-targets -- -D warnings").run()?;
            // Without the peers, which are slow to compile.
            cmd!(shell, "cargo clippy --package stridewise-benches --all-targets -- -D warnings")
                .run()?;
        }
        Step::Doc => {
            let crates = selecting(&published(shell)?);
            let doc = cmd!(shell, "cargo doc {crates...} --all-features --no-deps");
            doc.env("RUSTDOCFLAGS", "-D warnings").run()?;
        }
        Step::Features => {
            for name in published(shell)? {
                for features in [None, Some("--no-default-features")] {
                    cmd!(shell, "cargo clippy --package {name} {features...} -- -D warnings")
                        .run()?;
                }
            }
            let kernels = ["--package", "stridewise-kernels", "--no-default-features"];
            for family in ["moves", "normalize", "reduce", "scan", "sort"] {
                cmd!(shell, "cargo clippy {kernels...} --features {family} -- -D warnings")
                    .run()?;
            }
        }
        Step::Oracle => oracle::run(shell, &oracle::Options::default())?,
        Step::Python => {
            cmd!(shell, "{python} -m ruff check").run()?;
            cmd!(shell, "{python} -m ruff format --check").run()?;
            cmd!(shell, "{python} -m mypy").run()?;
        }
        Step::Dlpack => {
            // The test command's targets too, so that its build of the dependencies is reused.
            cmd!(shell, "cargo build {TESTED...} --lib --examples").run()?;
            cmd!(shell, "{python} -m pytest tests/python").run()?;
        }
        Step::Cross => cross::run(shell, &cross::Options::default())?,
        Step::Sanitize => sanitize::run(shell, &sanitize::Options::default())?,
        Step::Package => package::run(shell)?,
    }
    Ok(())
}
