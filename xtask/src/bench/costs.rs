//! What stridewise costs a user's program: build time, size, speed when debugging, and page faults.
//!
//! The programs are those of benches/examples. Each is built as a crate outside the checkout, so
//! that the workspace's profiles, features and earlier builds play no part.

use std::{env::consts::EXE_SUFFIX, fs, path::PathBuf};

use anyhow::{Context, Result, bail};
use xshell::{Cmd, Shell, cmd};

use super::table::{duration, geometric_mean, ratio};
use crate::{
    root,
    workspace::{LAYERS, create_user_crate},
};

const STRIPPED: &str = "[profile.release]\nstrip = true\n";
const OPTIMISED_DEPENDENCIES: &str = "[profile.dev.package.\"*\"]\nopt-level = 3\n";

/// The processor time, in seconds, of all the child processes that have ended.
#[cfg(unix)]
fn children_seconds() -> Result<f64> {
    use nix::sys::{
        resource::{UsageWho, getrusage},
        time::TimeValLike,
    };
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

#[cfg(not(unix))]
fn children_seconds() -> Result<f64> {
    bail!("measuring the processor time of a build needs Unix")
}

/// Unlike the time on the clock, this does not depend on the number of cores.
fn processor_seconds(command: Cmd<'_>) -> Result<f64> {
    let before = children_seconds()?;
    command.run()?;
    Ok(children_seconds()? - before)
}

/// A shell in a user's crate, which starts with nothing built.
struct UserCrate(Shell);

impl UserCrate {
    fn new(folder: &Shell, dependencies: &str) -> Result<Self> {
        let manifest = format!("{dependencies}\n{STRIPPED}{OPTIMISED_DEPENDENCIES}");
        let shell = create_user_crate(folder, "user", &manifest, "fn main() {}")?;
        // Downloads are no part of a build's time.
        cmd!(shell, "cargo fetch --quiet").run()?;
        Ok(UserCrate(shell))
    }

    /// Makes an example the crate's program, and builds it. Returns the processor seconds.
    fn build(&self, example: &str, profile: &str) -> Result<f64> {
        let shell = &self.0;
        let program = shell.read_file(root().join(format!("benches/examples/{example}.rs")))?;
        shell.write_file("src/main.rs", program)?;
        self.compile(profile)
    }

    fn compile(&self, profile: &str) -> Result<f64> {
        processor_seconds(cmd!(
            self.0,
            "cargo build --quiet --target-dir target --profile {profile}"
        ))
    }

    fn binary(&self, profile: &str) -> PathBuf {
        let folder = if profile == "dev" { "debug" } else { profile };
        self.0.current_dir().join(format!("target/{folder}/user{EXE_SUFFIX}"))
    }

    fn release_megabytes(&self) -> Result<f64> {
        Ok(fs::metadata(self.binary("release"))?.len() as f64 / 1e6)
    }

    /// Runs the program. Each line of its output is some words and then a time in seconds.
    fn timings(&self, profile: &str) -> Result<Vec<(String, f64)>> {
        let timing = |line: &str| {
            let (label, seconds) = line.rsplit_once(' ').context("a line has no time")?;
            Ok((label.to_owned(), seconds.parse()?))
        };
        self.0.cmd(self.binary(profile)).read()?.lines().map(timing).collect()
    }
}

/// Builds and runs the programs, and returns a Markdown table.
pub fn measure(shell: &Shell) -> Result<String> {
    let (folders, outside) = ([shell.create_temp_dir()?, shell.create_temp_dir()?], shell.clone());
    outside.change_dir(folders[0].path());
    let unit = UserCrate::new(&outside, "ndarray = \"0.17\"")?.compile("release")?;
    let build_time = |seconds: f64| format!("{seconds:.1} s, {:.2} units", seconds / unit);

    let mut layers = String::new();
    for layer in LAYERS.into_iter().chain(["stridewise-math", "stridewise-kernels"]) {
        let (folder, path) = (shell.create_temp_dir()?, root().join("crates").join(layer));
        outside.change_dir(folder.path());
        let user = UserCrate::new(&outside, &format!("{layer} = {{ path = {path:?} }}"))?;
        let time = build_time(user.compile("release")?);
        layers += &format!("| A clean release build of `{layer}` | {time} |\n");
    }

    outside.change_dir(folders[1].path());
    let facade = root().join("crates/stridewise");
    let stridewise = format!("stridewise = {{ path = {facade:?}, features = [\"half\"] }}");
    let user = UserCrate::new(&outside, &format!("half = \"2\"\n{stridewise}"))?;
    let clean = user.build("six_kernels", "release")?;
    let rebuild = user.build("six_kernels", "release")?;
    let megabytes = user.release_megabytes()?;
    user.build("six_kernels", "dev")?;
    let (debug, release) = (user.timings("dev")?, user.timings("release")?);
    let slowdown = |prefix: &str| {
        let pairs = debug.iter().zip(&release).filter(|(debug, _)| debug.0.starts_with(prefix));
        ratio(geometric_mean(pairs.map(|(debug, release)| debug.1 / release.1)))
    };

    let size_of = |example| user.build(example, "release").and_then(|_| user.release_megabytes());
    let maps = size_of("twenty_maps")? - size_of("no_maps")?;

    user.build("huge_pages", "release")?;
    let [(_, advised), (_, plain)] = user.timings("release")?[..] else {
        bail!("the huge_pages program did not print two times");
    };

    let rows = [
        ("A clean release build of a program with six kernels on six types", build_time(clean)),
        ("Rebuilding that program's own crate", build_time(rebuild)),
        ("Its stripped size", format!("{megabytes:.2} MB")),
        ("Its debug build with optimised dependencies, time over release: `f32`", slowdown("f32")),
        ("The same, over all six types", slowdown("")),
        ("What twenty two-input `f32` maps add to a program", format!("{maps:.2} MB")),
        ("Transposing 64 MiB by `to_tensor`, which advises huge pages", duration(advised)),
        ("The same into fresh memory without that advice", duration(plain)),
    ];
    let rows: String = rows.iter().map(|(what, it)| format!("| {what} | {it} |\n")).collect();
    let rustc = cmd!(user.0, "rustc --version").read()?;
    Ok(format!(
        "| What | Figure |\n|---|--:|\n{layers}{rows}\n\
         Build times are processor time, with {rustc}. A unit is a clean release build of ndarray: \
         {unit:.1} s. Transparent huge pages: {}.\n",
        huge_page_mode().unwrap_or("none".into())
    ))
}

/// Linux lists the modes with the chosen one in brackets.
fn huge_page_mode() -> Option<String> {
    let modes = fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled").ok()?;
    Some(format!("`{}`", modes.split(['[', ']']).nth(1)?))
}
