//! Text that people read, held still. `cargo xtask snapshot --accept` updates it.
//!
//! It is the same on every processor and pointer width.

/// Compares lines with `expected/NAME.snap`.
#[cfg(not(target_family = "wasm"))]
macro_rules! snapshot {
    ($name:literal, $lines:expr) => {
        insta::with_settings!(
            { snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true },
            { insta::assert_snapshot!($name, $lines.join("\n")) }
        )
    };
}

/// Bare WebAssembly has no files, so the snapshot is compiled in.
#[cfg(target_family = "wasm")]
macro_rules! snapshot {
    ($name:literal, $lines:expr) => {
        let file = include_str!(concat!("expected/", $name, ".snap"));
        let (_header, expected) = file.split_once("\n---\n").unwrap();
        assert_eq!($lines.join("\n").trim_end(), expected.trim_end())
    };
}

/// Each expression beside its value.
macro_rules! table {
    ($($value:expr),* $(,)?) => {
        [$(format!("{}\n    {}", $crate::compact(stringify!($value)), $value)),*]
    };
}

mod errors;
mod layers;
mod plans;

/// Source text without its white space, which differs between compilers.
fn compact(source: &str) -> String {
    source.replace("mut ", "mut\0").split_whitespace().collect::<String>().replace('\0', " ")
}

fn layout(text: &str) -> stridewise::Layout {
    text.parse().unwrap()
}
