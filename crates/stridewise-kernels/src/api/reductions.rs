//! Which reductions apply to which elements, and what they can write.

use std::{any::type_name, mem::MaybeUninit, ptr};

use bytemuck::NoUninit;
use stridewise_layout::Axes;
use stridewise_output::plumbing::Sink;

use crate::{
    error::{KernelError, Result},
    leaves::reduce::{BuiltIn, NumberReduction, Reducer},
    number::{
        AsNumber, Exact, Integer, Number, Numeric, Outcome, Primitive, Truth, always_fits,
        extreme_of, of_kind,
    },
    ops::{All, Any, ArgMax, ArgMin, Initial, Max, MeanVariance, Min, Reduce},
    run::{
        address::Source,
        fitting::{fitting, guarded, misfit},
        outlet::Outlet,
        reduce::{ClosureFold, Leaf, Operation, Route, reduce},
        typed::{finishing, rounding, unchanged},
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
        // SAFETY: that is the leaf for the source's elements.
        unsafe { self.by_leaf(operation, reducer, outlet) }
    }

    /// The operation's wide leaf, if lanes of `T` need that for results of type `U`.
    #[inline(always)]
    fn wide<T: Number, U: Number, R: BuiltIn>(&self) -> Option<&'static Reducer> {
        let leaf = const {
            match R::WIDE {
                Some(leaves) if !T::IS_FLOAT => Some(of_kind::<T, _>(leaves)),
                _ => None,
            }
        };
        let from = R::wide_from::<T, U>();
        leaf.filter(|_| from < u64::MAX && self.count() as u64 >= from)
    }

    /// # Safety
    /// The duties of [`Run::run`] for the leaf's values, and the outlet takes its results.
    #[inline(always)]
    unsafe fn by_leaf<R: BuiltIn>(
        &self,
        operation: &R,
        reducer: &'static Reducer,
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        let leaf = Leaf::BuiltIn(reducer, operation.ddof());
        let operation = Operation { name: R::NAME, indexed: R::INDEXED, leaf };
        // SAFETY: the caller's duties are the driver's.
        unsafe { reduce(self.source, self.axes, &operation, self.route, outlet) }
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
        if const { R::WIDE.is_some() && !T::Number::IS_FLOAT }
            && let Some(leaf) = task.wide::<T::Number, U, R>()
        {
            // SAFETY: that is a leaf for the elements, and it gives `Exact`s.
            return fitting::<Exact, _>(sink, |outlet| unsafe { task.by_leaf(self, leaf, outlet) });
        }
        // SAFETY: the elements have the bits of that number, and the leaf gives those results.
        fitting::<R::Exact<T::Number>, _>(sink, |outlet| unsafe {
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
                let best = move |found: T| extreme_of(found, initial, $greatest, skips_nan);
                // SAFETY: both ways give `T`s.
                let work = |outlet: &Outlet<'_>| unsafe {
                    if task.count() > 0 {
                        return task.built_in::<T, _>(&self.operation, outlet);
                    }
                    outlet.fill(task.source.machine().isa(), ptr::from_ref(&initial).cast());
                    Ok(())
                };
                finishing(sink, move |found| best(found).nearest(), |outlet| {
                    if const { always_fits::<T, U>() } {
                        return work(outlet);
                    }
                    guarded(outlet, |it| best(it).fits::<U>(), |it| misfit::<U>(best(it)), work)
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
        if const { !T::IS_FLOAT }
            && let Some(leaf) = task.wide::<T, U, Self>()
        {
            // SAFETY: that is a leaf for the elements, and it gives such pairs.
            return pairs::<Exact, _, _, _>(sink, |outlet| unsafe {
                task.by_leaf(self, leaf, outlet)
            });
        }
        // SAFETY: the leaf gives such pairs.
        pairs::<f64, _, _, _>(sink, |outlet| unsafe { task.built_in::<T, _>(self, outlet) })
    }
}

/// Like [`fitting`], for an outlet that takes a mean of type `E` and then an `f64`.
#[inline(always)]
fn pairs<E: Outcome, U: Number, V: Number, S: Sink<Value = (U, V)> + Sync>(
    sink: &S,
    work: impl Fn(&Outlet<'_>) -> Result<()>,
) -> Result<()> {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Pair<E>(E, f64);

    let finish = |Pair::<E>(mean, variance)| (mean.nearest(), variance.nearest());
    finishing(sink, finish, |outlet| {
        if const { U::IS_FLOAT && V::IS_FLOAT } {
            return work(outlet);
        }
        let fits = |Pair::<E>(mean, variance)| mean.fits::<U>() & variance.fits::<V>();
        let explain = |Pair::<E>(mean, variance)| misfit::<U>(mean).or(misfit::<V>(variance));
        guarded(outlet, fits, explain, work)
    })
}

/// Checks that `I` can hold every index of an axis.
#[inline]
pub(super) fn check_index_type<I: Integer>(extent: usize) -> Result<()> {
    match I::try_from(extent.saturating_sub(1)) {
        Ok(_) => Ok(()),
        Err(_) => Err(KernelError::IndexTooNarrow { extent, index_type: type_name::<I>() }),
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
                let len = task.count();
                check_index_type::<I>(len)?;
                if T::IS_FLOAT && task.skips_nan && I::try_from(len).is_err() {
                    return Err(KernelError::LengthTooLarge { len, index_type: type_name::<I>() });
                }
                // SAFETY: the leaf gives `usize`s.
                rounding::<usize, _, _>(sink, |outlet| unsafe { task.built_in::<T, _>(self, outlet) })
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
