//! Rules about the inside of the kernels crate.

use std::collections::BTreeMap;

use crate::{named, sources::Sources};

const FAMILIES: [&str; 6] = ["map", "moves", "normalize", "reduce", "scan", "sort"];

/// The stages of the engine or of a family, from the top. Each may import its own and those below.
const STAGES: [&[&str]; 4] =
    [&["api", "methods", "select_methods", "traits"], &["run"], &["plan"], &["leaves"]];

/// The module at the top of the crate that a file belongs to, and the one inside that.
fn place(file: &str) -> (&str, &str) {
    let mut names = file.split(['/', '.']);
    (names.next().unwrap(), names.next().unwrap())
}

fn stage(file: &str) -> Option<usize> {
    STAGES.iter().position(|names| names.contains(&place(file).1))
}

fn sources() -> Sources {
    Sources::of(&named("stridewise-kernels").folder)
}

/// Each import that `is_wrong`.
fn imports_where(is_wrong: impl Fn(&str, &str) -> bool) -> Vec<String> {
    let imports = sources().imports();
    for folder in FAMILIES.iter().chain(&["engine"]) {
        assert!(imports.keys().any(|file| place(file).0 == *folder), "there is no {folder}/");
    }
    let pairs = imports.iter().flat_map(|(file, used)| used.iter().map(move |used| (file, used)));
    pairs
        .filter(|(file, used)| is_wrong(file, used))
        .map(|(file, used)| format!("{file} imports {used}"))
        .collect()
}

#[test]
fn only_the_top_of_the_crate_imports_another_family() {
    let found = imports_where(|file, used| {
        let (own, other) = (place(file).0, place(used).0);
        let is_top = |name| ["lib", "kernels", "log_sum_exp", "ops"].contains(&name);
        !is_top(own) && own != other && (FAMILIES.contains(&other) || is_top(other))
    });
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn stages_import_one_way() {
    let found = imports_where(|file, used| {
        let is_foundation = ["arch", "mover", "number"].contains(&place(file).1);
        match (stage(file), stage(used)) {
            // A leaf may share one lane among threads.
            _ if used == "engine/run/threads.rs" && place(file).0 == "sort" => false,
            (Some(own), Some(other)) => other < own,
            (None, other) => is_foundation && other.is_some(),
            _ => false,
        }
    });
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn only_a_family_s_drivers_are_unsafe() {
    let sources = sources();
    let mut files = sources.files_with("unsafe");
    assert!(!files.is_empty(), "the search misses the drivers' unsafe code");
    files.retain(|file| match place(file) {
        ("engine", inner) => inner == "plan",
        (_, inner) => !["run", "vectors"].contains(&inner),
    });
    assert!(files.is_empty(), "{files:?} have unsafe code");
}

/// An `Isa` is what this processor has. A plan that asked for it would differ between processors.
#[test]
fn plans_do_not_ask_the_processor() {
    let sources = sources();
    for word in ["isa", "Isa"] {
        let mut files = sources.files_with(word);
        assert!(!files.is_empty(), "the search misses the drivers' `{word}`");
        files.retain(|file| place(file).1 == "plan");
        assert!(files.is_empty(), "{files:?} use `{word}`");
    }
}

#[test]
fn no_two_types_share_a_name() {
    let (folder, mut homes) = (named("stridewise-kernels").folder, BTreeMap::<_, Vec<_>>::new());
    for file in sources().imports().into_keys() {
        let text = std::fs::read_to_string(folder.join("src").join(&file)).unwrap();
        for line in text.lines().filter(|line| line.starts_with(char::is_alphabetic)) {
            let mut words = line.split(|it: char| !it.is_alphanumeric() && it != '_');
            if words.any(|word| ["struct", "enum", "trait", "type"].contains(&word)) {
                homes.entry(words.next().unwrap().to_owned()).or_default().push(file.clone());
            }
        }
    }
    // Each kind of processor has its own.
    assert_eq!(homes.remove("Isa").map(|files| files.len()), Some(2));
    homes.retain(|_, files| files.len() > 1);
    assert!(homes.is_empty(), "{homes:#?}");
}
