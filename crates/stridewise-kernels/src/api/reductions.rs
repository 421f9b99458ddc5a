//! Which reductions apply to which elements, and what they can write.

use std::{mem::MaybeUninit, ptr};

use bytemuck::NoUninit;
use stridewise_layout::Axes;
use stridewise_output::plumbing::Sink;

use crate::{
    error::{KernelError, Result},
    leaves::reduce::{BuiltIn, NumberReduction},
    number::{AsNumber, Integer, Number, Numeric, Truth, extreme_of, of_kind},
    ops::{All, Any, ArgMax, ArgMin, Initial, Max, MeanVariance, Min, Reduce},
    run::{
        address::Source,
        outlet::Outlet,
        reduce::{ClosureFold, Leaf, Operation, Route, reduce},
        typed::{casting, finishing, unchanged},
    },
};

/// A reduction's input and axes, waiting for an operation and a sink.
#[derive(Debug)]
pub struct Task<'t> {
    pub(super) source: &'t Source<'t>,
    pub(super) axes: Axes,
    pub(super) skips_nan: bool,
    pub(super) route: Option<&'t Route>,
}

impl Task<'_> {
    /// The values in each result, or `usize::MAX` if that is more.
    fn count(&self) -> usize {
        let shape = self.source.layout.shape();
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(shape[axis]))
    }

    /// # Safety
    /// The duties of [`Run::run`] for the closures' values, and the outlet takes their totals.
    unsafe fn by_closures(&self, fold: &dyn ClosureFold, outlet: &Outlet<'_>) -> Result<()> {
        let operation = Operation { name: "reduce", indexed: false, leaf: Leaf::Closures(fold) };
        // SAFETY: the caller's duties are the driver's.
        unsafe { reduce(self.source, self.axes, &operation, self.route, outlet) }
    }

    fn check_keeps_nan(&self) -> Result<()> {
        if self.skips_nan { Err(KernelError::CannotSkipNan) } else { Ok(()) }
    }

    /// # Safety
    /// The duties of [`Run::run`] for elements of `T`, and the outlet takes the leaf's results.
    #[inline(always)]
    unsafe fn built_in<T: Number, R: BuiltIn>(
        &self,
        operation: &R,
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        let reducer = match T::IS_FLOAT && self.skips_nan {
            true => const { of_kind::<T, _>(R::SKIPPING) },
            false => const { of_kind::<T, _>(R::LEAVES) },
        };
        let leaf = Leaf::BuiltIn(reducer, operation.ddof());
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

impl<T: Numeric, R: NumberReduction> Sealed<T> for R {}

impl<T: Numeric, R: NumberReduction> Reduction<T> for R {
    type Result = R::Result<T::Number>;
}

impl<T: Numeric, U: Number, R: NumberReduction> ReductionInto<T, U> for R {}

impl<T: Numeric, U: Number, R: NumberReduction> Run<T, U> for R {
    #[inline(always)]
    unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
        // SAFETY: the elements have the bits of that number, and the leaf gives exact results.
        casting::<R::Exact<T::Number>, _, _>(sink, |outlet| unsafe {
            task.built_in::<T::Number, _>(self, outlet)
        })
    }
}

macro_rules! extremes_from_initial {
    ($($op:ty: $greatest:literal),*) => {$(
        impl<T: Number> Sealed<T> for Initial<$op, T> {}

        impl<T: Number> Reduction<T> for Initial<$op, T> {
            type Result = T;
        }

        impl<T: Number, U: Number> ReductionInto<T, U> for Initial<$op, T> {}

        impl<T: Number, U: Number> Run<T, U> for Initial<$op, T> {
            unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
                let (initial, skips_nan) = (self.value, task.skips_nan);
                let finish = move |found: T| extreme_of(found, initial, $greatest, skips_nan).cast();
                // SAFETY: both ways give `T`s.
                finishing(sink, finish, |outlet| unsafe {
                    if task.count() > 0 {
                        return task.built_in::<T, _>(&self.operation, outlet);
                    }
                    outlet.fill(task.source.machine().isa(), ptr::from_ref(&initial).cast());
                    Ok(())
                })
            }
        }
    )*};
}

extremes_from_initial!(Min: false, Max: true);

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
                check_index_type::<I>(task.count())?;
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
        task.check_keeps_nan()?;
        // SAFETY: the closures read `T`s, and their totals are what `finish` takes.
        finishing(sink, &self.finish, |outlet| unsafe { task.by_closures(&self.of::<T>(), outlet) })
    }
}

impl<T, A, L: Fn(T) -> A, C, F> Sealed<T> for Initial<Reduce<L, C, F>, A> {}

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

impl<T: NoUninit + Sync, A: Clone + Send + Sync, U: Send, L, C, F> Run<T, U>
    for Initial<Reduce<L, C, F>, A>
where
    L: Fn(T) -> A + Sync,
    C: Fn(A, A) -> A + Sync,
    F: Fn(A) -> U + Sync,
{
    unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
        task.check_keeps_nan()?;
        let (Initial { operation, value }, has_values) = (self, task.count() > 0);
        let finish = |total: MaybeUninit<A>| {
            (operation.finish)(match has_values {
                // SAFETY: the total then comes from the closures.
                true => (operation.combine)(value.clone(), unsafe { total.assume_init() }),
                false => value.clone(),
            })
        };
        // SAFETY: the closures read `T`s. With no values, `finish` ignores what it is given.
        finishing(sink, finish, |outlet| unsafe {
            if has_values {
                return task.by_closures(&operation.of::<T>(), outlet);
            }
            outlet.fill(task.source.machine().isa(), MaybeUninit::<A>::uninit().as_ptr().cast());
            Ok(())
        })
    }
}
