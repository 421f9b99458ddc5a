//! What every kernel runs on. It is always built, and knows no family.

// Each family uses a different part of it.
#![cfg_attr(
    not(all(
        feature = "moves",
        feature = "normalize",
        feature = "reduce",
        feature = "scan",
        feature = "sort"
    )),
    allow(dead_code, unused_imports, unused_macros)
)]

pub(crate) mod arch;
pub(crate) mod axes;
pub(crate) mod load;
pub(crate) mod machine;
pub(crate) mod mover;
pub(crate) mod names;
pub(crate) mod number;
pub(crate) mod operand;
pub(crate) mod plan;
pub(crate) mod run;
pub(crate) mod target;
pub(crate) mod tuning;
