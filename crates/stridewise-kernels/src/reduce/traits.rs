//! Which reductions apply to which elements, and what they can write.

#![forbid(unsafe_code)]

use bytemuck::NoUninit;

use super::leaves::NumberReduction;
use super::run::entry::RunReduction;
use crate::engine::{Integer, Number, Numeric, Truth};
use crate::ops::{All, Any, ArgMax, ArgMin, Initial, Max, MeanVariance, Min, Reduce};

/// Seals [`Reduction`].
pub trait SealedReduction<T> {}

/// A reduction of [`ops`](crate::ops) that applies to elements of `T`.
pub trait Reduction<T>: SealedReduction<T> {
    /// The element type of the tensor that it allocates.
    type Result: Send;
}

/// A reduction that can write results of type `V`. Those of numbers can write any number.
pub trait ReductionInto<T, V>: RunReduction<T, V> {}

/// The one bound that [`reduce`](crate::Kernels::reduce) needs, for a function that takes or returns
/// an operation.
///
/// ```
/// use stridewise_kernels::{Kernels, ReduceOp, View, ops};
///
/// fn spread() -> impl ReduceOp<f32, Result = f32> {
///     ops::StdDev::new(0)
/// }
/// assert_eq!(View::from(&[1.0_f32, 5.0]).reduce(spread(), 0)?[[]], 2.0);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
pub trait ReduceOp<T>: Reduction<T> + ReductionInto<T, <Self as Reduction<T>>::Result> {}

impl<T, R: Reduction<T> + ReductionInto<T, R::Result>> ReduceOp<T> for R {}

impl<T: Numeric, R: NumberReduction> SealedReduction<T> for R {}

impl<T: Numeric, R: NumberReduction> Reduction<T> for R {
    type Result = R::Result<T::Number>;
}

impl<T: Numeric, U: Number, R: NumberReduction> ReductionInto<T, U> for R {}

/// Lists operations on elements with some bound: what they allocate, and what else they can write.
macro_rules! applies {
    ($($op:ty: $bound:ident => $result:ty, into $(<$any:ident: $kind:ident>)? $written:ident;)*) => {$(
        impl<T: $bound> SealedReduction<T> for $op {}

        impl<T: $bound> Reduction<T> for $op {
            type Result = $result;
        }

        impl<T: $bound $(, $any: $kind)?> ReductionInto<T, $written> for $op {}
    )*};
}

applies! {
    Initial<Min, T>: Number => T, into <U: Number> U;
    Initial<Max, T>: Number => T, into <U: Number> U;
    ArgMin: Number => usize, into <I: Integer> I;
    ArgMax: Number => usize, into <I: Integer> I;
    Any: Truth => bool, into bool;
    All: Truth => bool, into bool;
}

impl<T: Number> SealedReduction<T> for MeanVariance {}

impl<T: Number> Reduction<T> for MeanVariance {
    type Result = (T::Real, T::Real);
}

impl<T: Number, U: Number, V: Number> ReductionInto<T, (U, V)> for MeanVariance {}

impl<T, A, L: Fn(T) -> A, C, F> SealedReduction<T> for Reduce<L, C, F> {}

impl<T, A, U: Send, L: Fn(T) -> A, C, F: Fn(A) -> U> Reduction<T> for Reduce<L, C, F> {
    type Result = U;
}

impl<T: NoUninit + Sync, A: Send, U: Send, L, C, F> ReductionInto<T, U> for Reduce<L, C, F>
where
    L: Fn(T) -> A + Sync,
    C: Fn(A, A) -> A + Sync,
    F: Fn(A) -> U + Sync,
{
}

impl<T, A, L: Fn(T) -> A, C, F> SealedReduction<T> for Initial<Reduce<L, C, F>, A> {}

impl<T, A, U: Send, L: Fn(T) -> A, C, F: Fn(A) -> U> Reduction<T> for Initial<Reduce<L, C, F>, A> {
    type Result = U;
}

impl<T: NoUninit + Sync, A: Clone + Send + Sync, U: Send, L, C, F> ReductionInto<T, U>
    for Initial<Reduce<L, C, F>, A>
where
    L: Fn(T) -> A + Sync,
    C: Fn(A, A) -> A + Sync,
    F: Fn(A) -> U + Sync,
{
}
