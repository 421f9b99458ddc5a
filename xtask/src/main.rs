//! The project's chores. Run `cargo xtask --help`.

mod bench;
mod cases;
mod ci;
mod cross;
mod math;
mod oracle;
mod package;
mod sanitize;
mod semver;
mod snapshot;
mod workspace;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Parser;
use xshell::{Shell, cmd};

/// The project's chores.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Time the layers and the kernels on criterion, or race the kernels against limits and peers
    Bench(bench::Options),
    /// Check the snapshots of layouts, index tables, TAD packs, plans, error messages and float bits
    Snapshot(snapshot::Options),
    /// Run case files through the public API
    Cases(cases::Options),
    /// Have NumPy write random cases, and run them
    Oracle(oracle::Options),
    /// Measure the errors of the maths functions, on every f32 and on many f64s
    Math,
    /// Test on aarch64 and wasm32, and build without std and for a GPU
    Cross(cross::Options),
    /// Run the tests under AddressSanitizer
    Sanitize(sanitize::Options),
    /// Package the crates, and use them from programs outside the checkout
    Package,
    /// Check that the public API is compatible with that of a git revision
    Semver(semver::Options),
    /// Run what CI runs
    Ci(ci::Options),
}

/// The workspace's folder.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

/// Where cargo builds.
fn target_dir(shell: &Shell) -> Result<PathBuf> {
    let metadata = cmd!(shell, "cargo metadata --format-version 1 --no-deps").read()?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    Ok(metadata["target_directory"].as_str().context("cargo named no target folder")?.into())
}

/// The interpreter for the Python helpers.
fn python() -> String {
    std::env::var("PYTHON").unwrap_or_else(|_| "python3".into())
}

fn main() -> Result<()> {
    let task = Task::parse();
    let shell = Shell::new()?;
    shell.change_dir(root());
    match task {
        Task::Bench(options) => bench::run(&shell, &options),
        Task::Snapshot(options) => snapshot::run(&shell, &options),
        Task::Cases(options) => cases::run(&shell, &options.files),
        Task::Oracle(options) => oracle::run(&shell, &options),
        Task::Math => math::run(&shell),
        Task::Cross(options) => cross::run(&shell, &options),
        Task::Sanitize(options) => sanitize::run(&shell, &options),
        Task::Package => package::run(&shell),
        Task::Semver(options) => semver::run(&shell, &options),
        Task::Ci(options) => ci::run(&shell, &options),
    }
}
