//! The operations that kernels take.
//!
//! [`normalize`](crate::Kernels::normalize) takes [`Softmax`], [`LogSoftmax`], [`LayerNorm`] and
//! [`RmsNorm`]. A scatter takes [`Replace`], [`Sum`], [`Product`], [`Min`], [`Max`] or a closure.
//! [`reduce`](crate::Kernels::reduce), [`scan`](crate::Kernels::scan) and their plans take these:
//!
//! | Operation | Result when allocating | With no values | Scans |
//! |---|---|---|---|
//! | [`Sum`], [`Product`] | [`Number::Sum`](crate::Number::Sum) | 0, 1 | yes |
//! | [`Mean`], [`Variance`], [`StdDev`] | [`Number::Real`](crate::Number::Real) | NaN | |
//! | [`MeanVariance`] | a pair of those | NaN | |
//! | [`Norm1`], [`Norm2`] | [`Number::Real`](crate::Number::Real) | 0 | |
//! | [`Min`], [`Max`] | the input's type | an error | yes |
//! | [`ArgMin`], [`ArgMax`] | `usize` | an error | |
//! | [`Any`], [`All`] | `bool` | `false`, `true` | |
//! | [`Count`], [`CountNonzero`] | `usize` | 0 | |
//! | [`Reduce`] | yours | an error | |
//! | [`Initial`] | that of its operation | the initial value | |
//! | [`Accumulate`] | the input's type | | only |

#[cfg(any(feature = "moves", feature = "reduce", feature = "scan"))]
pub use crate::engine::names::{Max, Min, Product, Sum};
#[cfg(feature = "moves")]
pub use crate::moves::ops::Replace;
#[cfg(feature = "normalize")]
pub use crate::normalize::ops::{LayerNorm, LogSoftmax, RmsNorm, Softmax};
#[cfg(feature = "reduce")]
pub use crate::reduce::{
    leaves::{
        count::{Count, CountNonzero},
        norm::{Norm1, Norm2},
        position::{ArgMax, ArgMin},
        sum::Mean,
        truth::{All, Any},
        variance::{MeanVariance, StdDev, Variance},
    },
    ops::{Initial, Reduce},
};
#[cfg(feature = "scan")]
pub use crate::scan::ops::Accumulate;
