#![doc = include_str!("../README.md")]

mod api;
mod arch;
mod error;
mod leaves;
mod machine;
mod mover;
mod number;
pub mod ops;
mod plan;
mod run;
mod tuning;

pub use api::{
    axes::{KeepDims, ReduceAxes, SkipNan},
    concatenate::{ConcatenatePlan, concatenate, concatenate_into, stack, stack_into},
    copy::CopyPlan,
    in_place::permute_in_place,
    kernels::Kernels,
    lanes::LanePlan,
    map::Inputs,
    map_plan::MapPlan,
    normalize::{Float, Normalization},
    operand::{Configured, Input, InputMut},
    pad::PadPlan,
    reduce::ReducePlan,
    reductions::{ReduceOp, Reduction, ReductionInto},
    scan::{Scan, ScanInto, ScanOp, ScanPlan},
    scatter::{Combine, ScatterPlan},
    sort::SortPlan,
    sorting::SortOrder,
    take::TakePlan,
    target::KernelOutput,
};
pub use arch::{SimdLevel, set_huge_page_advice};
#[doc(no_inline)]
pub use bytemuck::NoUninit;
pub use error::KernelError;
pub use machine::Machine;
pub use number::{Integer, Number, NumberOutput, Truth};
pub use plan::{pad::PadMode, scan::ScanMode};
pub use run::threads::Threads;
#[doc(no_inline)]
pub use stridewise_access::{Layout, Tensor, View, ViewMut};
#[doc(no_inline)]
pub use stridewise_output::Output;

/// Plumbing for the sibling crates, outside the API promise.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::api::too_many::TooManyInputs;
}
