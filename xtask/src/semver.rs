//! `cargo xtask semver`

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::workspace::{published, selecting};

#[derive(clap::Args)]
pub struct Options {
    /// The git revision whose users must not break
    #[arg(value_name = "REV")]
    revision: String,
}

pub fn run(shell: &Shell, Options { revision }: &Options) -> Result<()> {
    cmd!(shell, "cargo semver-checks --version")
        .read()
        .context("install it with `cargo install --locked cargo-semver-checks`")?;
    // A crate that is newer than the revision has no users to break.
    let (old, mut crates) =
        (cmd!(shell, "git ls-tree --name-only {revision}:crates").read()?, published(shell)?);
    crates.retain(|name| old.lines().any(|folder| folder == name));
    let crates = selecting(&crates);
    Ok(cmd!(shell, "cargo semver-checks {crates...} --all-features --baseline-rev {revision}")
        .run()?)
}
