//! The typed entry of a reduction, which pairs each operation with its leaf and an outlet.

use std::any::type_name;
use std::mem::MaybeUninit;
use std::ptr;

use bytemuck::NoUninit;
use stridewise_layout::Axes;
use stridewise_output::plumbing::Sink;

use super::{AnyReducer, ClosureFold, Operation, reduce};
use crate::engine::{
    AsNumber, AxisChoice, Call, Choice, Done, Estimate, Exact, Given, Input, Integer, Kind, Number,
    Numeric, Outcome, Outlet, Primitive, Source, Target, Truth, always_fits, check_index_type,
    extreme_of, finishing, fitting, guarded, misfit, of_kind, rounding, unchanged,
};
use crate::error::{KernelError, Result};
use crate::ops::{All, Any, ArgMax, ArgMin, Initial, Max, MeanVariance, Min, Reduce};
use crate::reduce::leaves::{BuiltIn, FEW_BYTES, NumberReduction, Reducer};
use crate::reduce::plan::ReduceRoute;

/// Reduces into a target. `A` is the type of the axes: unless that can skip NaN, the leaf for doing so is
/// not named, and so not linked.
#[inline(always)]
pub(crate) fn run<A: AxisChoice, T, V, R: RunReduction<T, V>, D: Target<V, Sink: Sync>>(
    call: Call<'_, T, ReduceRoute>,
    operation: &R,
    target: D,
) -> Result<Done<D, V>> {
    let Choice { axes, skips_nan, .. } = *call.request();
    let skipping = if const { A::MAY_SKIP_NAN } && skips_nan { R::SKIPPING } else { None };
    let task = ReduceTask { source: call.source(), axes, skips_nan, skipping, route: call.route() };
    // SAFETY: the source is of `T`s, and the sink has the shape of its results, which are all written.
    unsafe { call.write_sink(target, |sink| operation.run(&task, sink)) }
}

/// Reduces every element to one value, with no allocation.
#[inline]
pub(crate) fn reduce_all<K, I: Input<K>, V: Send, R: RunReduction<I::Element, V>>(
    input: &I,
    operation: &R,
) -> Result<V> {
    let (room, mut slot) = (&mut None, [MaybeUninit::uninit()]);
    let source = input.source(room);
    let choice = Axes::ALL.choose(source.layout.rank())?;
    run::<Axes, _, V, _, _>(Call::new(source, &choice), operation, Given(&mut slot))?;
    let [result] = slot;
    // SAFETY: a kernel that succeeds has written all of its output.
    Ok(unsafe { result.assume_init() })
}

/// Seals [`ReductionInto`](crate::ReductionInto).
pub trait RunReduction<T, V> {
    /// Its leaf that leaves out NaNs, if it is built in and `T` has those.
    const SKIPPING: Option<&'static Reducer> = None;

    /// Writes every position of the sink, or refuses.
    ///
    /// # Safety
    /// The task's source is a shared view or a formula of `T`, and the sink has the shape of its results. A route in
    /// the task is for both, and a leaf in it is [`SKIPPING`](Self::SKIPPING).
    unsafe fn run<S: Sink<Value = V> + Sync>(&self, task: &ReduceTask<'_>, sink: &S) -> Result<()>;
}

const fn skipping<T: Number, R: BuiltIn>() -> Option<&'static Reducer> {
    if T::IS_FLOAT { Some(of_kind::<T, _>(R::SKIPPING)) } else { None }
}

/// A reduction's input and axes, waiting for an operation and a sink.
#[derive(Debug)]
pub struct ReduceTask<'t> {
    source: &'t Source<'t>,
    axes: Axes,
    skips_nan: bool,
    skipping: Option<&'static Reducer>,
    route: Option<&'t ReduceRoute>,
}

impl ReduceTask<'_> {
    /// The values in each result, or `usize::MAX` if that is more.
    fn count(&self) -> usize {
        let shape = self.source.layout.shape();
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(shape[axis]))
    }

    /// # Safety
    /// The duties of [`RunReduction::run`] for the closures' values, and the outlet takes their totals.
    unsafe fn by_closures(&self, fold: &dyn ClosureFold, outlet: &Outlet<'_>) -> Result<()> {
        let operation =
            Operation { name: "reduce", indexed: false, leaf: AnyReducer::Closures(fold) };
        // SAFETY: the caller's duties are the driver's.
        unsafe { reduce(self.source, self.axes, &operation, self.route, outlet) }
    }

    fn check_keeps_nan(&self) -> Result<()> {
        if self.skips_nan { Err(KernelError::CannotSkipNan) } else { Ok(()) }
    }

    /// # Safety
    /// The duties of [`RunReduction::run`] for elements of `T`, and the outlet takes the leaf's results.
    #[inline(always)]
    unsafe fn built_in<T: Number, R: BuiltIn>(
        &self,
        operation: &R,
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        let reducer = self.skipping.unwrap_or(const { of_kind::<T, _>(R::LEAVES) });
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
    /// The duties of [`RunReduction::run`] for the leaf's values, and the outlet takes its results.
    #[inline(always)]
    unsafe fn by_leaf<R: BuiltIn>(
        &self,
        operation: &R,
        reducer: &'static Reducer,
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        let leaf = AnyReducer::BuiltIn(reducer, operation.ddof());
        let operation = Operation { name: R::NAME, indexed: R::INDEXED, leaf };
        // SAFETY: the caller's duties are the driver's.
        unsafe { reduce(self.source, self.axes, &operation, self.route, outlet) }
    }
}

impl<T: Numeric, U: Number, R: NumberReduction> RunReduction<T, U> for R {
    const SKIPPING: Option<&'static Reducer> = skipping::<T::Number, R>();

    #[inline(always)]
    unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &ReduceTask<'_>, sink: &S) -> Result<()> {
        if const { R::WIDE.is_some() && !T::Number::IS_FLOAT }
            && let Some(leaf) = task.wide::<T::Number, U, R>()
        {
            // SAFETY: that is a leaf for the elements, and it gives `Exact`s.
            return fitting::<Exact, _>(sink, |outlet| unsafe { task.by_leaf(self, leaf, outlet) });
        }
        if const { R::OF_FEW_BYTES.is_some() && matches!(T::Number::KIND, Kind::U8) }
            && let Some(leaf) = R::OF_FEW_BYTES.filter(|_| task.count() <= FEW_BYTES)
        {
            // SAFETY: that is a leaf for the elements, and it gives `i16`s.
            return fitting::<i16, _>(sink, |outlet| unsafe { task.by_leaf(self, leaf, outlet) });
        }
        // SAFETY: the elements have the bits of that number, and the leaf gives those results.
        let work = |outlet: &Outlet<'_>| unsafe { task.built_in::<T::Number, _>(self, outlet) };
        if const { R::ESTIMATES && !T::Number::IS_FLOAT && !U::IS_FLOAT } {
            fitting::<Estimate, _>(sink, work)
        } else {
            fitting::<R::Exact<T::Number>, _>(sink, work)
        }
    }
}

macro_rules! extremes_from_initial {
    ($($op:ty: $greatest:literal),*) => {$(



        impl<T: Number, U: Number> RunReduction<T, U> for Initial<$op, T> {
            const SKIPPING: Option<&'static Reducer> = skipping::<T, $op>();

            unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &ReduceTask<'_>, sink: &S) -> Result<()> {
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

impl<T: Number, U: Number, V: Number> RunReduction<T, (U, V)> for MeanVariance {
    const SKIPPING: Option<&'static Reducer> = skipping::<T, Self>();

    unsafe fn run<S: Sink<Value = (U, V)> + Sync>(
        &self,
        task: &ReduceTask<'_>,
        sink: &S,
    ) -> Result<()> {
        if const { !T::IS_FLOAT }
            && let Some(leaf) = task.wide::<T, U, Self>()
        {
            // SAFETY: that is a leaf for the elements, and it gives such pairs.
            return pairs::<Exact, Estimate, _, _, _>(sink, |outlet| unsafe {
                task.by_leaf(self, leaf, outlet)
            });
        }
        // SAFETY: the leaf gives such pairs.
        let work = |outlet: &Outlet<'_>| unsafe { task.built_in::<T, _>(self, outlet) };
        if const { T::IS_FLOAT } {
            pairs::<f64, f64, _, _, _>(sink, work)
        } else {
            pairs::<f64, Estimate, _, _, _>(sink, work)
        }
    }
}

/// Like [`fitting`], for an outlet that takes a mean of type `E` and then a variance of type `F`.
#[inline(always)]
fn pairs<E: Outcome, F: Outcome, U: Number, V: Number, S: Sink<Value = (U, V)> + Sync>(
    sink: &S,
    work: impl Fn(&Outlet<'_>) -> Result<()>,
) -> Result<()> {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Pair<E, F>(E, F);

    let finish = |Pair::<E, F>(mean, variance)| (mean.nearest(), variance.nearest());
    finishing(sink, finish, |outlet| {
        if const { U::IS_FLOAT && V::IS_FLOAT } {
            return work(outlet);
        }
        let fits = |Pair::<E, F>(mean, variance)| mean.fits::<U>() & variance.fits::<V>();
        let explain = |Pair::<E, F>(mean, variance)| misfit::<U>(mean).or(misfit::<V>(variance));
        guarded(outlet, fits, explain, work)
    })
}

macro_rules! positions {
    ($($op:ty),*) => {$(



        impl<T: Number, I: Integer> RunReduction<T, I> for $op {
            const SKIPPING: Option<&'static Reducer> = skipping::<T, Self>();

            #[inline(always)]
            unsafe fn run<S: Sink<Value = I> + Sync>(&self, task: &ReduceTask<'_>, sink: &S) -> Result<()> {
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



        impl<T: Truth> RunReduction<T, bool> for $op {
            const SKIPPING: Option<&'static Reducer> = skipping::<<T as AsNumber>::Bits, Self>();

            unsafe fn run<S: Sink<Value = bool> + Sync>(&self, task: &ReduceTask<'_>, sink: &S) -> Result<()> {
                // SAFETY: the elements have the bits of that number, and the leaf gives 0 or 1.
                unchanged(sink, |outlet| unsafe { task.built_in::<<T as AsNumber>::Bits, _>(self, outlet) })
            }
        }
    )*};
}

truths!(Any, All);

impl<T: NoUninit + Sync, A: Send, U: Send, L, C, F> RunReduction<T, U> for Reduce<L, C, F>
where
    L: Fn(T) -> A + Sync,
    C: Fn(A, A) -> A + Sync,
    F: Fn(A) -> U + Sync,
{
    unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &ReduceTask<'_>, sink: &S) -> Result<()> {
        task.check_keeps_nan()?;
        // SAFETY: the closures read `T`s, and their totals are what `finish` takes.
        finishing(sink, &self.finish, |outlet| unsafe { task.by_closures(&self.of::<T>(), outlet) })
    }
}

impl<T: NoUninit + Sync, A: Clone + Send + Sync, U: Send, L, C, F> RunReduction<T, U>
    for Initial<Reduce<L, C, F>, A>
where
    L: Fn(T) -> A + Sync,
    C: Fn(A, A) -> A + Sync,
    F: Fn(A) -> U + Sync,
{
    unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &ReduceTask<'_>, sink: &S) -> Result<()> {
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
