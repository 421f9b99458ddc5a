#![doc = include_str!("../README.md")]

mod arch;
mod copy;
mod engine;
mod error;
mod ext;
mod lanes;
mod machine;
mod map;
mod mover;
mod moves;
mod number;
mod operand;
pub mod ops;
mod reduce;
mod scan;
mod sort;
mod strips;
mod threads;
mod tuning;

#[doc(no_inline)]
pub use bytemuck::NoUninit;
pub use copy::CopyPlan;
pub use error::KernelError;
pub use ext::Kernels;
pub use lanes::LanePlan;
pub use machine::{Machine, SimdLevel};
pub use map::{Inputs, MapPlan};
pub use moves::{
    concatenate::{ConcatenatePlan, concatenate, concatenate_into, stack, stack_into},
    pad::{PadMode, PadPlan},
    scatter::ScatterPlan,
    take::TakePlan,
};
pub use number::{Integer, Number, NumberOutput, Truth};
pub use operand::{Configured, Input, InputMut};
pub use reduce::{KeepDims, ReduceAxes, ReducePlan, Reduction, ReductionInto};
pub use scan::{Scan, ScanInto, ScanMode, ScanPlan};
pub use sort::{SortOrder, SortPlan};
#[doc(no_inline)]
pub use stridewise_access::{Layout, Tensor, View, ViewMut};
#[doc(no_inline)]
pub use stridewise_output::Output;
pub use threads::Threads;

type Result<T, E = KernelError> = std::result::Result<T, E>;
