//! `cargo xtask sanitize`

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{
    target_dir,
    workspace::{build_quickly, product},
};

#[derive(clap::Args, Default)]
pub struct Options {
    /// Arguments for `cargo test` that choose the tests [default: every crate's]
    #[arg(last = true)]
    tests: Vec<String>,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let shell = &shell.clone();
    build_quickly(shell);
    // Naming the target keeps the flag away from build scripts and procedural macros.
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    let test = |selection: &[String], kind: Option<&str>| -> Result<()> {
        let test = cmd!(shell, "cargo test --target {host} {selection...} {kind...}")
            .env("CARGO_TARGET_DIR", target_dir(shell)?.join("sanitize"))
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUSTFLAGS", "-Zsanitizer=address")
            .env("RUSTDOCFLAGS", "-Zsanitizer=address")
            // Some tests ask for more memory than there is, and expect an error.
            .env("ASAN_OPTIONS", "allocator_may_return_null=1");
        Ok(test.run()?)
    };
    if !options.tests.is_empty() {
        return test(&options.tests, None);
    }
    // One kind at a time, or cargo would build the examples too.
    let product = product(shell)?;
    test(&product, Some("--tests"))?;
    test(&product, Some("--doc"))
}
