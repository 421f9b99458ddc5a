#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod error;

pub use error::{Error, Result};
#[doc(no_inline)]
pub use prelude::*;
#[doc(inline)]
pub use {
    stridewise_access as access, stridewise_index as index, stridewise_interop as interop,
    stridewise_kernels as kernels, stridewise_layout as layout, stridewise_math as math,
    stridewise_output as output, stridewise_tad as tad,
};
#[doc(no_inline)]
pub use {
    stridewise_access::{AsView, AsViewMut, ViewOrList},
    stridewise_index::Index,
    stridewise_kernels::{Float, Integer, KernelOutput, Number, ReduceAxes, ReduceOp, ScanOp},
    stridewise_layout::{Axis, AxisIndex, IntoAxes},
};

/// The everyday types and every extension trait.
///
/// It leaves out [`Index`], [`Error`] and [`Result`], which would collide with `std`'s, and the
/// traits that only a generic function names, such as [`Axis`] and [`Number`].
pub mod prelude {
    #[doc(hidden)]
    pub use stridewise_kernels::plumbing::TooManyInputs as _;
    #[doc(no_inline)]
    pub use {
        stridewise_access::{Lane, LaneMut, Tensor, View, ViewMut, lockstep, lockstep_unordered},
        stridewise_kernels::{
            ConcatenatePlan, CopyPlan, Groups, Inputs, KeepDims, Kernels, LanePlan, Machine,
            MapPlan, PadMode, PadPlan, ReducePlan, ScanMode, ScanPlan, ScatterPlan, SimdLevel,
            SkipNan, SortOrder, SortPlan, TakePlan, Threads, concatenate, concatenate_into, ops,
            permute_in_place, stack, stack_into,
        },
        stridewise_layout::{Axes, Layout, Overlap, Shape},
        stridewise_output::{Output, discard},
        stridewise_tad::{TadDescriptor, TadExt, TadPack},
    };
}
