//! Rules about the repository itself.
#![cfg(not(any(miri, target_family = "wasm")))]

#[path = "tidy/kernels.rs"]
mod kernels;
#[path = "tidy/sources.rs"]
mod sources;

use std::{
    collections::{BTreeSet, VecDeque},
    fs,
    path::PathBuf,
    process::Command,
};

use serde_json::Value;
use sources::{Imports, Sources};

const UP_TO_ACCESS: [&str; 3] = ["layout", "index", "access"];

/// The layers that a crate may depend on.
fn allowed(package: &str) -> Vec<&'static str> {
    match package {
        "stridewise-layout" | "stridewise-math" => vec![],
        "stridewise-index" => vec!["layout"],
        "stridewise-access" => vec!["layout", "index"],
        "stridewise-output" | "stridewise-tad" | "stridewise-interop" => UP_TO_ACCESS.into(),
        "stridewise-kernels" => [&UP_TO_ACCESS[..], &["output", "tad", "math"]].concat(),
        "stridewise" => {
            [&UP_TO_ACCESS[..], &["output", "tad", "math", "kernels", "interop"]].concat()
        }
        other => panic!("{other} has no place among the layers"),
    }
}

struct Published {
    name: String,
    folder: PathBuf,
    /// What its users must build, on any target and with any features.
    dependencies: BTreeSet<String>,
}

fn published() -> Vec<Published> {
    let arguments = ["metadata", "--format-version=1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let describe = |package: &Value| Published {
        name: text(&package["name"]),
        folder: PathBuf::from(text(&package["manifest_path"])).with_file_name(""),
        dependencies: (package["dependencies"].as_array().unwrap().iter())
            .filter(|used| used["kind"] != "dev")
            .map(|used| text(&used["name"]))
            .collect(),
    };
    let packages = metadata["packages"].as_array().unwrap().iter();
    let all: Vec<_> =
        packages.filter(|package| package["publish"].is_null()).map(describe).collect();
    assert!(all.iter().any(|package| package.name == "stridewise"));
    all
}

fn named(name: &str) -> Published {
    published().into_iter().find(|package| package.name == name).unwrap()
}

#[test]
fn crates_depend_only_on_lower_layers() {
    for Published { name, dependencies, .. } in published() {
        let allowed = allowed(&name);
        for used in dependencies.iter().filter(|used| used.starts_with("stridewise")) {
            let layer = used.trim_start_matches("stridewise-");
            assert!(allowed.contains(&layer), "{name} must not depend on {used}");
        }
    }
}

#[test]
fn only_interop_knows_foreign_array_libraries() {
    for Published { name, dependencies, .. } in published() {
        let foreign = dependencies.iter().find(|used| ["ndarray", "dlpark"].contains(&&used[..]));
        assert!(foreign.is_none() || name == "stridewise-interop", "{name} depends on {foreign:?}");
    }
}

#[test]
fn layout_needs_two_crates() {
    assert_eq!(Vec::from_iter(named("stridewise-layout").dependencies), ["smallvec", "thiserror"]);
}

#[test]
fn crates_without_memory_forbid_unsafe() {
    for name in ["stridewise-layout", "stridewise-index", "stridewise-math", "stridewise"] {
        let root = fs::read_to_string(named(name).folder.join("src/lib.rs")).unwrap();
        assert!(root.contains("#![forbid(unsafe_code)]"), "{name} allows unsafe code");
    }
}

#[test]
fn crates_carry_a_readme_and_both_licences() {
    for Published { name, folder, .. } in published() {
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            assert!(folder.join(file).is_file(), "{name} has no {file}");
        }
    }
}

/// For each file that leads back to itself, a shortest way round, starting at its least file.
fn cycles(imports: &Imports) -> BTreeSet<String> {
    let cycle_through = |start: &str| {
        let (mut trails, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
        while let Some(mut trail) = trails.pop_front() {
            let next = &imports[trail[trail.len() - 1]];
            if next.contains(start) {
                let least = (0..trail.len()).min_by_key(|&at| trail[at])?;
                trail.rotate_left(least);
                return Some(format!("{} -> {}", trail.join(" -> "), trail[0]));
            }
            let unseen = next.iter().filter(|&file| seen.insert(file));
            trails.extend(unseen.map(|file| [&trail[..], &[file]].concat()));
        }
        None
    };
    imports.keys().filter_map(|file| cycle_through(file)).collect()
}

#[test]
fn no_modules_import_each_other() {
    let of = |package: Published| {
        let cycles = cycles(&Sources::of(&package.folder).imports());
        cycles.into_iter().map(move |cycle| format!("{}: {cycle}", package.name))
    };
    let found = Vec::from_iter(published().into_iter().flat_map(of));
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn a_cycle_is_found_however_it_is_spelled() {
    let cycles_with = |code: &str| {
        let files = [
            (
                "lib.rs",
                "mod a; mod b; pub use a::{A, A as Alias}; pub use b::B;
                 pub mod all { pub use crate::b::B; } const MOST: u8 = 1;",
            ),
            ("a/mod.rs", "mod inner; pub use inner::A;"),
            ("a/inner.rs", "use crate::B; pub struct A([B; crate::MOST]);"),
            ("b.rs", code),
        ];
        let text_of = |name: &str| Some(files.iter().find(|file| file.0 == name)?.1.into());
        Vec::from_iter(cycles(&Sources::read(&text_of).imports()))
    };
    for code in [
        "use crate::{Result, a::{self, A}};",
        "use super::Alias as Other;",
        "use crate::a; fn f(_: a::A) {}",
        "pub use crate::a::inner::*;",
        "macro_rules! make { () => { $crate::A::new() } }",
        "mod sealed { impl Sealed for super::super::A {} }",
    ] {
        assert_eq!(cycles_with(code), ["a/inner.rs -> b.rs -> a/inner.rs"], "{code}");
    }
    for code in ["/// See [`crate::A`].\nstruct A;", "#[cfg(test)] mod tests { use crate::A; }"] {
        assert_eq!(cycles_with(code), [""; 0], "{code}");
    }
}
