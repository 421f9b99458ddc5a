//! The groups of packages that the chores work on, and crates that use them from outside.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, de::IgnoredAny};
use xshell::{Shell, cmd};

/// The selection of the README's test command. Whatever repeats it reuses that build.
pub const TESTED: [&str; 1] = ["--all-features"];

/// Leaves out the tests that take the others' paths, on inputs that take minutes under an emulator or
/// a sanitizer. What they check, accuracy and the bytes allocated, is the same there.
pub const SKIP_SLOW: &[&str] =
    &["--", "--skip=accuracy::", "--skip=warm::", "--skip=memory::scratch", "--skip=memory::long"];

/// The five layers, which need no `std`.
pub const LAYERS: [&str; 5] = [
    "stridewise-layout",
    "stridewise-index",
    "stridewise-access",
    "stridewise-output",
    "stridewise-tad",
];

/// It needs no `std` either, and stands alone as they do.
pub const MATH: &str = "stridewise-math";

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    publish: Option<IgnoredAny>,
    pub features: BTreeMap<String, IgnoredAny>,
}

/// The crates that go to the registry.
pub fn published_packages(shell: &Shell) -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    let json = cmd!(shell, "cargo metadata --format-version 1 --no-deps").read()?;
    let Metadata { mut packages } = serde_json::from_str(&json)?;
    packages.retain(|package| package.publish.is_none());
    Ok(packages)
}

/// Their names.
pub fn published(shell: &Shell) -> Result<Vec<String>> {
    Ok(published_packages(shell)?.into_iter().map(|package| package.name).collect())
}

/// The arguments that select `packages`.
pub fn selecting(packages: &[impl AsRef<str>]) -> Vec<String> {
    packages.iter().map(|name| format!("--package={}", name.as_ref())).collect()
}

/// The arguments that select the published crates, less those `left_out`, with every feature that
/// needs no Python to run.
pub fn portable(shell: &Shell, left_out: &[&str]) -> Result<Vec<String>> {
    let (mut names, mut features) = (vec![], vec![]);
    for package in published_packages(shell)? {
        if !left_out.contains(&&*package.name) {
            let own = package.features.keys().filter(|name| !name.starts_with("pyo3"));
            features.extend(own.map(|name| format!("{}/{name}", package.name)));
            names.push(package.name);
        }
    }
    Ok([selecting(&names), vec![format!("--features={}", features.join(","))]].concat())
}

/// Those of [`portable`], and the cross-layer tests in place of the facade. That has only doctests
/// and examples, and would bring in their dependencies.
pub fn product(shell: &Shell, left_out: &[&str]) -> Result<Vec<String>> {
    let crates = portable(shell, &[left_out, &["stridewise"]].concat())?;
    Ok([selecting(&["stridewise-tests"]), crates].concat())
}

/// Leaves out of a further build of the tests what the plain test command already checks, and what
/// takes longest to compile: the standard library's debug assertions. Overflow is still checked.
pub fn build_quickly(shell: &Shell) {
    shell.set_var("CARGO_PROFILE_DEV_DEBUG_ASSERTIONS", "false");
    shell.set_var("CARGO_PROFILE_DEV_OVERFLOW_CHECKS", "true");
    shell.set_var("CARGO_PROFILE_DEV_BUILD_OVERRIDE_DEBUG_ASSERTIONS", "false");
}

/// Has the random tests take a fifth of their usual rounds, unless the user chose.
pub fn lower_effort(shell: &Shell) {
    if shell.var_os("STRIDEWISE_EFFORT").is_none() {
        shell.set_var("STRIDEWISE_EFFORT", "20");
    }
}

/// Writes a crate with one program, in a folder of its `name` where `outside` stands. Its manifest
/// ends with `dependencies`. Returns a shell in that folder.
pub fn create_user_crate(
    outside: &Shell,
    name: &str,
    dependencies: &str,
    program: &str,
) -> Result<Shell> {
    let inside = outside.clone();
    inside.change_dir(outside.create_dir(name)?);
    let package = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
    inside.write_file(
        "Cargo.toml",
        format!("{package}[workspace]\n[dependencies]\n{dependencies}"),
    )?;
    inside.write_file("src/main.rs", program)?;
    // The same versions of other crates as in the tests.
    inside.copy_file(crate::root().join("Cargo.lock"), "Cargo.lock")?;
    Ok(inside)
}
