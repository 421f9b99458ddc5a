#![doc = include_str!("../README.md")]

mod engine;
mod error;
mod kernels;
#[cfg(all(feature = "normalize", feature = "reduce"))]
mod log_sum_exp;
mod map;
#[cfg(feature = "moves")]
mod moves;
#[cfg(feature = "normalize")]
mod normalize;
pub mod ops;
#[cfg(feature = "reduce")]
mod reduce;
#[cfg(feature = "scan")]
mod scan;
#[cfg(feature = "sort")]
mod sort;

#[doc(no_inline)]
pub use bytemuck::NoUninit;
pub use engine::arch::{SimdLevel, set_huge_page_advice};
pub use engine::axes::{Groups, KeepDims, ReduceAxes, SkipNan};
pub use engine::machine::Machine;
pub use engine::number::{Integer, Number, NumberOutput, Truth};
pub use engine::operand::{Computed, Configured, Input, InputMut, Stored};
pub use engine::run::lazy::Lazy;
pub use engine::run::threads::Threads;
pub use engine::target::KernelOutput;
pub use error::KernelError;
pub use kernels::Kernels;
pub use map::copy::CopyPlan;
pub use map::inputs::Inputs;
pub use map::lanes::LanePlan;
pub use map::map_plan::MapPlan;
#[cfg(feature = "moves")]
pub use moves::{
    Combine, ConcatenatePlan, PadMode, PadPlan, ScatterPlan, TakePlan, concatenate,
    concatenate_into, permute_in_place, stack, stack_into,
};
#[cfg(feature = "normalize")]
pub use normalize::{Float, Normalization, Weights};
#[cfg(feature = "reduce")]
pub use reduce::{ReduceOp, ReducePlan, Reduction, ReductionInto};
#[cfg(feature = "scan")]
pub use scan::{Scan, ScanInto, ScanMode, ScanOp, ScanPlan};
#[cfg(feature = "sort")]
pub use sort::{SortOrder, SortPlan};
#[doc(no_inline)]
pub use stridewise_access::{Layout, Tensor, View, ViewMut};
#[doc(no_inline)]
pub use stridewise_output::Output;

/// Plumbing for the sibling crates, outside the API promise.
#[doc(hidden)]
pub mod plumbing {
    pub use crate::map::too_many::TooManyInputs;
}
