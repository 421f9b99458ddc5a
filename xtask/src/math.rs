//! `cargo xtask math`

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::target_dir;

pub fn run(shell: &Shell) -> Result<()> {
    let tests = "--package=stridewise-math";
    let test =
        cmd!(shell, "cargo test --release {tests} --tests -- --include-ignored --show-output");
    // The widest vectors make it several times faster. Their build would evict the usual one.
    let test = test.env("RUSTFLAGS", "-Ctarget-cpu=native");
    let test = test.env("CARGO_TARGET_DIR", target_dir(shell)?.join("math"));
    let effort = shell.var("STRIDEWISE_EFFORT").unwrap_or_else(|_| "20000".into());
    Ok(test.env("STRIDEWISE_EFFORT", effort).run()?)
}
