//! `cargo xtask package`

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{
    root, target_dir,
    workspace::{LAYERS, MATH, create_user_crate, published, published_packages, selecting},
};

/// The workspace has one version.
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(shell: &Shell) -> Result<()> {
    let (names, target) = (published(shell)?, target_dir(shell)?);
    let crates = selecting(&names);
    // The packages are built below, from their archives.
    cmd!(shell, "cargo package {crates...} --allow-dirty --no-verify").run()?;

    let scratch = shell.create_temp_dir()?;
    let outside = shell.clone();
    outside.change_dir(scratch.path());
    outside.set_var("CARGO_TARGET_DIR", target.join("consumers"));
    outside.set_var("CARGO_PROFILE_DEV_DEBUG", "false");

    let mut patches = String::from("[patch.crates-io]\n");
    for name in &names {
        let archive = target.join(format!("package/{name}-{VERSION}.crate"));
        // An archive's dates are fixed. If they were kept, cargo would reuse an earlier run's build.
        cmd!(outside, "tar -xzmf {archive}").run()?;
        patches += &format!("{name} = {{ path = \"../{name}-{VERSION}\" }}\n");
    }
    let from_package = |name: &str, features: &[String], program: &Path| {
        let dependency =
            format!("{name} = {{ version = \"={VERSION}\", features = {features:?} }}");
        run_consumer(&outside, name, program, &format!("{dependency}\n{patches}"))
    };
    for layer in LAYERS.into_iter().chain([MATH]) {
        let examples = outside.read_dir(format!("{layer}-{VERSION}/examples"))?;
        from_package(layer, &[], examples.first().context("a layer has no example")?)?;
    }
    check_layout_stands_alone(&outside)?;
    let program = root().join("xtask/consumer.rs");
    let facade =
        published_packages(shell)?.into_iter().find(|package| package.name == "stridewise");
    let mut features = Vec::from_iter(facade.context("there is no facade")?.features.into_keys());
    features.retain(|name| !name.starts_with("pyo3"));
    from_package("stridewise", &features, &program)?;
    let facade = format!("stridewise = {{ version = \"={VERSION}\", features = {features:?} }}");
    // With the same features, this reuses the build of the consumer.
    check_small_stacks(&outside, &facade, &patches, "dev")?;
    let kernels_only =
        format!("stridewise = {{ version = \"={VERSION}\", features = [\"half\"] }}");
    check_small_stacks(&outside, &kernels_only, &patches, "release")?;
    check_hints(&outside, &format!("{facade}\nndarray = \"0.17\"\n{patches}"))?;
    check_own_targets(&outside, &patches, &target)?;

    let url = commit_working_tree(&outside)?;
    let dependency = format!("stridewise = {{ git = {url:?} }}");
    let inside =
        create_user_crate(&outside, "uses-git", &dependency, &outside.read_file(program)?)?;
    // The same program has just run, so only the way to the sources is in question.
    Ok(cmd!(inside, "cargo check --quiet").run()?)
}

/// Builds and runs `program` with the crate `name` as its only dependency.
fn run_consumer(outside: &Shell, name: &str, program: &Path, dependency: &str) -> Result<()> {
    let program = outside.read_file(program)?;
    let inside = create_user_crate(outside, &format!("uses-{name}"), dependency, &program)?;
    eprintln!("A program with {}", dependency.lines().next().unwrap_or(name));
    Ok(cmd!(inside, "cargo run --quiet").run()?)
}

/// The tests are built with a little optimisation, and frames are largest with none or with all.
fn check_small_stacks(outside: &Shell, facade: &str, patches: &str, profile: &str) -> Result<()> {
    let program = outside.read_file(root().join("tests/examples/small_stack.rs"))?;
    let dependencies = format!("{facade}\nhalf = \"2\"\n{patches}");
    let inside = create_user_crate(outside, "small-stack", &dependencies, &program)?;
    Ok(cmd!(inside, "cargo run --quiet --profile {profile}").run()?)
}

/// Each line of a program of mistakes ends with what the compiler is to say of it.
fn check_hints(outside: &Shell, dependencies: &str) -> Result<()> {
    let program = outside.read_file(root().join("xtask/mistakes.rs"))?;
    let inside = create_user_crate(outside, "mistakes", dependencies, &program)?;
    let build = cmd!(inside, "cargo build --quiet --color never").ignore_status();
    let errors = build.read_stderr()?;
    for (number, line) in (1..).zip(program.lines()) {
        let Some((_, hint)) = line.split_once("; // ") else { continue };
        let place = format!("src/main.rs:{number}:");
        let says_it = |error: &str| {
            // The error quotes the line, with its comment.
            error.contains(&place) && error.replace(line.trim(), "").contains(hint)
        };
        ensure!(
            errors.split("\nerror").any(says_it),
            "no error says {hint:?} of {place}\n{errors}"
        );
    }
    Ok(())
}

/// The unit tests and examples of each package compile from the archives alone.
fn check_own_targets(outside: &Shell, patches: &str, target: &Path) -> Result<()> {
    // The workspace's profiles and lock file, so that its checks of the dependencies are reused.
    let manifest = outside.read_file(root().join("Cargo.toml"))?;
    let profiles = &manifest[manifest.find("[profile.dev]").context("there is no profile")?..];
    let members = format!("[workspace]\nresolver = \"3\"\nmembers = [\"stridewise*-{VERSION}\"]\n");
    outside.write_file("Cargo.toml", members + &patches.replace("../", "") + profiles)?;
    outside.copy_file(root().join("Cargo.lock"), "Cargo.lock")?;
    let check = cmd!(outside, "cargo check --quiet --workspace --all-targets --all-features");
    check.env("CARGO_TARGET_DIR", target).run()?;
    Ok(outside.remove_path("Cargo.toml")?)
}

/// What a user of layout links, leaving aside the macros that run at build time.
fn check_layout_stands_alone(outside: &Shell) -> Result<()> {
    let _folder = outside.push_dir("uses-stridewise-layout");
    let tree =
        cmd!(outside, "cargo tree --quiet --edges normal,no-proc-macro --prefix none").read()?;
    let linked: BTreeSet<_> =
        tree.lines().skip(1).filter_map(|line| line.split(' ').next()).collect();
    ensure!(
        linked == ["smallvec", "stridewise-layout", "thiserror"].into(),
        "layout links {linked:?}"
    );
    Ok(())
}

/// The URL of a new repository with the files of the checkout, committed or not.
fn commit_working_tree(outside: &Shell) -> Result<String> {
    let repository = outside.current_dir().join("stridewise.git");
    cmd!(outside, "git init --quiet --bare {repository}").run()?;
    let _folder = outside.push_dir(root());
    let git = |arguments: &[&str]| {
        let author = ["-c", "user.name=xtask", "-c", "user.email=xtask@invalid"];
        cmd!(outside, "git {author...} --git-dir {repository} --work-tree . {arguments...}").run()
    };
    git(&["add", "--all"])?;
    git(&["commit", "--quiet", "--no-gpg-sign", "--message", "The working tree"])?;
    Ok(format!("file://{}", repository.display()))
}
