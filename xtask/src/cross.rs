//! `cargo xtask cross`

use std::{env, path::PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use xshell::{Shell, cmd};

use crate::{
    root, target_dir,
    workspace::{
        LAYERS, MATH, SKIP_SLOW, build_quickly, lower_effort, portable, product, selecting,
    },
};

#[derive(clap::Args, Default)]
pub struct Options {
    /// [default: all]
    targets: Vec<Target>,
    /// Arguments for `cargo test` that choose the tests [default: every crate's on wasm32, and the
    /// kernels' on aarch64]
    #[arg(last = true)]
    tests: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// Build the five layers and the maths for a target that has no std
    NoStd,
    /// Build the example kernel for NVIDIA GPUs
    Ptx,
    /// Check the code for wasm32 without SIMD
    Wasm,
    /// Run the tests on wasm32 with simd128, under Node
    WasmSimd,
    /// Run the tests on aarch64, under qemu
    Aarch64,
}

const BARE_GPU: [&str; 2] = ["-Zbuild-std=core,alloc", "--target=nvptx64-nvidia-cuda"];
const WASM: &str = "--target=wasm32-unknown-unknown";
const SNAPSHOTS: &str = "--package=stridewise-replay";

/// Only the kernels have code for one processor or another.
const KERNEL_TESTS: &[&str] = &["--package=stridewise-tests", "--test=kernels", "--test=bits"];

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let product = product(shell, &[])?;
    let tests = |usual: &[String], more: &[&str]| match &options.tests[..] {
        [] => usual.iter().cloned().chain(more.iter().map(ToString::to_string)).collect(),
        chosen => chosen.to_vec(),
    };
    let crates = &portable(shell, &[])?;
    let shell = &cross_shell(shell)?;
    let targets = match &options.targets[..] {
        [] => Target::value_variants(),
        chosen => chosen,
    };
    targets.iter().try_for_each(|target| match target {
        Target::NoStd => no_std(shell),
        Target::Ptx => ptx(shell),
        Target::Wasm => Ok(cmd!(shell, "cargo check {WASM} {crates...}").run()?),
        Target::WasmSimd => wasm_simd(shell, &tests(&product, &[SNAPSHOTS, "--tests"])),
        Target::Aarch64 => aarch64(shell, &tests(&[], &[KERNEL_TESTS, SKIP_SLOW].concat())),
    })
}

/// A shell whose `cargo` is that of `$CROSS_TOOLCHAIN`, if it is set.
fn cross_shell(shell: &Shell) -> Result<Shell> {
    let cross = shell.clone();
    cross.set_var("CARGO_TARGET_DIR", target_dir(shell)?.join("cross"));
    cross.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
    build_quickly(&cross);
    // Emulation is some ten times slower.
    lower_effort(&cross);
    if let Some(toolchain) = env::var_os("CROSS_TOOLCHAIN") {
        let mut folders = vec![PathBuf::from(toolchain).join("bin")];
        folders.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        cross.set_var("PATH", env::join_paths(folders)?);
    }
    Ok(cross)
}

/// Only `core` and `alloc` exist for this target, so a dependency that wants `std` fails too.
fn no_std(shell: &Shell) -> Result<()> {
    let layers = selecting(&[&LAYERS[..], &[MATH]].concat());
    // The GPU example's profile, so that the two share their build of `core`.
    let build =
        cmd!(shell, "cargo build {BARE_GPU...} --profile=ptx --no-default-features {layers...}");
    Ok(build.env("RUSTC_BOOTSTRAP", "1").run()?)
}

fn ptx(shell: &Shell) -> Result<()> {
    let kernel = ["--package=stridewise-gpu-kernel", "--profile=ptx", "--crate-type=cdylib"];
    cmd!(shell, "cargo rustc {BARE_GPU...} {kernel...}").env("RUSTC_BOOTSTRAP", "1").run()?;
    let built = target_dir(shell)?.join("nvptx64-nvidia-cuda/ptx/stridewise_gpu_kernel.ptx");
    let code = shell.read_file(&built)?;
    ensure!(!code.contains("malloc"), "{} uses the heap", built.display());
    // The driver may fuse a product that has no `.rn`.
    for inexact in ["fma.", "mul.f32", ".approx", "div.full", ".ftz"] {
        ensure!(!code.contains(inexact), "{} has `{inexact}`, unlike the CPU", built.display());
    }
    Ok(())
}

fn wasm_simd(shell: &Shell, tests: &[String]) -> Result<()> {
    // proptest links getrandom, which seeded tests never call.
    let flags = r#"-Ctarget-feature=+simd128 --cfg getrandom_backend="unsupported""#;
    let runner = root().join("xtask/wasm-runner.mjs");
    let runner = format!("target.wasm32-unknown-unknown.runner=['node',{runner:?}]");
    let test = cmd!(shell, "cargo test --config {runner} {WASM} {tests...}");
    Ok(test.env("RUSTFLAGS", flags).run()?)
}

fn aarch64(shell: &Shell, tests: &[String]) -> Result<()> {
    // A processor with NEON and nothing later, so that no test passes by a newer instruction.
    let qemu = "qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu";
    let test = cmd!(shell, "cargo test --target aarch64-unknown-linux-gnu {tests...}")
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc")
        .env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", qemu);
    Ok(test.run()?)
}
