//! Which reductions apply to which elements, and what they can write.

use bytemuck::NoUninit;
use stridewise_layout::Axes;
use stridewise_output::plumbing::Sink;

use crate::{
    error::{KernelError, Result},
    leaves::reduce::{BuiltIn, NumberReduction},
    number::{AsNumber, Integer, Number, Truth, of_kind},
    ops::{All, Any, ArgMax, ArgMin, MeanVariance, Reduce},
    run::{
        address::Source,
        outlet::Outlet,
        reduce::{Leaf, Operation, Route, reduce},
        typed::{casting, finishing, unchanged},
    },
};

/// A reduction's input and axes, waiting for an operation and a sink.
#[derive(Debug)]
pub struct Task<'t> {
    pub(super) source: &'t Source<'t>,
    pub(super) axes: Axes,
    pub(super) route: Option<&'t Route>,
}

impl Task<'_> {
    /// # Safety
    /// The duties of [`Run::run`] for elements of `T`, and the outlet takes the leaf's results.
    #[inline(always)]
    unsafe fn built_in<T: Number, R: BuiltIn>(
        &self,
        operation: &R,
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        let leaf = Leaf::BuiltIn(const { of_kind::<T, _>(R::LEAVES) }, operation.ddof());
        // SAFETY: that is the leaf for the source's elements.
        unsafe {
            reduce(
                self.source,
                self.axes,
                &Operation { name: R::NAME, indexed: R::INDEXED, leaf },
                self.route,
                outlet,
            )
        }
    }
}

pub(super) mod sealed {
    use super::*;

    pub trait Sealed<T> {}

    pub trait Run<T, V> {
        /// Writes every position of the sink, or refuses.
        ///
        /// # Safety
        /// The task's source is a shared view of `T`, and the sink has the shape of its results. A
        /// route in the task is for both.
        unsafe fn run<S: Sink<Value = V> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()>;
    }
}

use sealed::{Run, Sealed};

/// A reduction of [`ops`](crate::ops) that applies to elements of `T`.
pub trait Reduction<T>: Sealed<T> {
    /// The element type of the tensor that it allocates.
    type Result: Send;
}

/// A reduction that can write results of type `V`. Those of numbers can write any number.
pub trait ReductionInto<T, V>: Run<T, V> {}

impl<T: Number, R: NumberReduction> Sealed<T> for R {}

impl<T: Number, R: NumberReduction> Reduction<T> for R {
    type Result = R::Result<T>;
}

impl<T: Number, U: Number, R: NumberReduction> ReductionInto<T, U> for R {}

impl<T: Number, U: Number, R: NumberReduction> Run<T, U> for R {
    #[inline(always)]
    unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
        // SAFETY: the leaf gives exact results.
        casting::<R::Exact<T>, _, _>(sink, |outlet| unsafe { task.built_in::<T, _>(self, outlet) })
    }
}

impl<T: Number> Sealed<T> for MeanVariance {}

impl<T: Number> Reduction<T> for MeanVariance {
    type Result = (T::Real, T::Real);
}

impl<T: Number, U: Number, V: Number> ReductionInto<T, (U, V)> for MeanVariance {}

impl<T: Number, U: Number, V: Number> Run<T, (U, V)> for MeanVariance {
    unsafe fn run<S: Sink<Value = (U, V)> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
        let finish = |[mean, variance]: [f64; 2]| (mean.cast(), variance.cast());
        // SAFETY: the leaf gives such pairs.
        finishing(sink, finish, |outlet| unsafe { task.built_in::<T, _>(self, outlet) })
    }
}

/// Checks that `I` can hold every index of an axis.
#[inline]
pub(super) fn check_index_type<I: Integer>(extent: usize) -> Result<()> {
    match I::try_from(extent.saturating_sub(1)) {
        Ok(_) => Ok(()),
        Err(_) => {
            Err(KernelError::IndexTooNarrow { extent, index_type: std::any::type_name::<I>() })
        }
    }
}

macro_rules! positions {
    ($($op:ty),*) => {$(
        impl<T: Number> Sealed<T> for $op {}

        impl<T: Number> Reduction<T> for $op {
            type Result = usize;
        }

        impl<T: Number, I: Integer> ReductionInto<T, I> for $op {}

        impl<T: Number, I: Integer> Run<T, I> for $op {
            #[inline(always)]
            unsafe fn run<S: Sink<Value = I> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
                if let (1, Some(axis)) = (task.axes.len(), task.axes.iter().next_back()) {
                    check_index_type::<I>(task.source.layout.shape()[axis])?;
                }
                // SAFETY: the leaf gives `usize`s.
                casting::<usize, _, _>(sink, |outlet| unsafe { task.built_in::<T, _>(self, outlet) })
            }
        }
    )*};
}

positions!(ArgMin, ArgMax);

macro_rules! truths {
    ($($op:ty),*) => {$(
        impl<T: Truth> Sealed<T> for $op {}

        impl<T: Truth> Reduction<T> for $op {
            type Result = bool;
        }

        impl<T: Truth> ReductionInto<T, bool> for $op {}

        impl<T: Truth> Run<T, bool> for $op {
            unsafe fn run<S: Sink<Value = bool> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
                // SAFETY: the elements have the bits of that number, and the leaf gives 0 or 1.
                unchanged(sink, |outlet| unsafe { task.built_in::<<T as AsNumber>::Bits, _>(self, outlet) })
            }
        }
    )*};
}

truths!(Any, All);

impl<T, A, L: Fn(T) -> A, C, F> Sealed<T> for Reduce<L, C, F> {}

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

impl<T: NoUninit + Sync, A: Send, U: Send, L, C, F> Run<T, U> for Reduce<L, C, F>
where
    L: Fn(T) -> A + Sync,
    C: Fn(A, A) -> A + Sync,
    F: Fn(A) -> U + Sync,
{
    unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
        let operation =
            Operation { name: "reduce", indexed: false, leaf: Leaf::Closures(&self.of::<T>()) };
        // SAFETY: the closures read `T`s, and their totals are what `finish` takes.
        finishing(sink, &self.finish, |outlet| unsafe {
            reduce(task.source, task.axes, &operation, task.route, outlet)
        })
    }
}
