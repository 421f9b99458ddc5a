//! `cargo xtask sanitize`

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{
    target_dir,
    workspace::{SKIP_SLOW, build_quickly, lower_effort, product},
};

const WITHOUT_UNSAFE: [&str; 3] = ["stridewise-layout", "stridewise-index", "stridewise-math"];

/// Overruns of the stack are caught, and uses after a scope. Catching those after a return would move
/// every frame to the heap, which is slow both to compile and to run.
const FLAGS: &str = "-Zsanitizer=address -Cllvm-args=-asan-use-after-return=never";

#[derive(clap::Args, Default)]
pub struct Options {
    /// Arguments for `cargo test` that choose the tests [default: those of each crate with `unsafe`]
    #[arg(last = true)]
    tests: Vec<String>,
}

pub fn run(shell: &Shell, options: &Options) -> Result<()> {
    let shell = &shell.clone();
    build_quickly(shell);
    lower_effort(shell);
    let selection = match &options.tests[..] {
        [] => {
            // The pinned bits take the other tests' paths too.
            let more = [&["--tests"], SKIP_SLOW, &["--skip=keep_their_bits"]].concat();
            let more = more.into_iter().map(String::from);
            product(shell, &WITHOUT_UNSAFE)?.into_iter().chain(more).collect()
        }
        chosen => chosen.to_vec(),
    };
    // Naming the target keeps the flag away from build scripts and procedural macros.
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    // Optimising every instrumented kernel takes longer than running them as they are.
    let quick = "--config=profile.dev.package.stridewise-tests.opt-level=0";
    let test = cmd!(shell, "cargo test {quick} --target {host} {selection...}")
        .env("CARGO_TARGET_DIR", target_dir(shell)?.join("sanitize"))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("RUSTFLAGS", FLAGS)
        .env("RUSTDOCFLAGS", FLAGS)
        // Some tests ask for more memory than there is, and expect an error. Short traces of where
        // memory was allocated save time.
        .env("ASAN_OPTIONS", "allocator_may_return_null=1:malloc_context_size=5");
    Ok(test.run()?)
}
