//! The typed entry of a reduction, which pairs each operation with its leaf and an outlet.

use std::any::type_name;
use std::mem::MaybeUninit;

use bytemuck::NoUninit;
use stridewise_layout::Axes;
use stridewise_output::plumbing::Sink;

use super::{AnyReducer, ClosureFold, Operation, reduce, reduce_groups};
use crate::engine::{
    Address, AsNumber, AxisChoice, Call, Choice, Done, Estimate, Exact, Given, Grouping, Input,
    Integer, KeptScratch, Kind, Number, Numeric, Outcome, Outlet, Primitive, Source, Target, Truth,
    always_fits, check_index_type, extreme_of, finishing, fitting, guarded, misfit, of_kind,
    rounding, unchanged,
};
use crate::error::{KernelError, Result};
use crate::ops::{All, Any, ArgMax, ArgMin, Initial, Max, MeanVariance, Min, Reduce};
use crate::reduce::leaves::{BuiltIn, FEW_BYTES, NumberReduction, Reducer};
use crate::reduce::plan::ReduceRoute;

/// What only some reductions have.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extras<'e> {
    /// They have the shape of the call's axes. Their driver comes with them, so that only their users link it.
    groups: Option<(&'e Grouping<'e>, GroupDriver)>,
    /// A plan's.
    kept: Option<&'e KeptScratch>,
}

/// See [`reduce_groups`].
type GroupDriver = unsafe fn(
    &Source<'_>,
    &Grouping<'_>,
    &Operation<'_>,
    Option<Address>,
    &Outlet<'_>,
) -> Result<()>;

impl<'e> Extras<'e> {
    #[inline(always)]
    pub fn new(groups: Option<&'e Grouping<'e>>, kept: Option<&'e KeptScratch>) -> Self {
        Extras { groups: groups.map(|it| (it, reduce_groups as GroupDriver)), kept }
    }
}

/// Reduces into a target. `A` is the type of the axes: unless that can skip NaN, the leaf for doing so is
/// not named, and so not linked.
#[inline(always)]
pub(crate) fn run<A: AxisChoice, T, V, R: RunReduction<T, V>, D: Target<V, Sink: Sync>>(
    call: &Call<'_, T, ReduceRoute>,
    extras: Extras<'_>,
    operation: &R,
    target: D,
) -> Result<Done<D, V>> {
    let Choice { axes, skips_nan, .. } = *call.request();
    let skipping = if const { A::MAY_SKIP_NAN } && skips_nan { R::SKIPPING } else { None };
    let task = ReduceTask {
        source: call.source(),
        axes,
        skips_nan,
        skipping,
        route: call.route(),
        extras,
    };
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
    let (choice, ()) = Axes::ALL.choose(source.layout.rank())?;
    run::<Axes, _, V, _, _>(
        &Call::new(source, &choice),
        Extras::default(),
        operation,
        Given(&mut slot),
    )?;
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
    extras: Extras<'t>,
}

impl ReduceTask<'_> {
    /// The values in each lane, or `usize::MAX` if that is more.
    fn count(&self) -> usize {
        let shape = self.source.layout.shape();
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(shape[axis]))
    }

    /// # Safety
    /// The duties of [`RunReduction::run`] for the closures' values, and the outlet takes their totals.
    unsafe fn by_closures(&self, fold: &dyn ClosureFold, outlet: &Outlet<'_>) -> Result<()> {
        let leaf = AnyReducer::Closures(fold);
        let operation = Operation { name: "reduce", indexed: false, leaf, of_nothing: None };
        // SAFETY: the caller's duties are the driver's.
        unsafe { self.drive(&operation, None, outlet) }
    }

    /// # Safety
    /// The duties of [`reduce`] and of [`reduce_groups`].
    #[inline(always)]
    unsafe fn drive(
        &self,
        operation: &Operation<'_>,
        nan: Option<Address>,
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's duties.
        unsafe {
            match self.extras.groups {
                None => reduce(
                    self.source,
                    self.axes,
                    operation,
                    (self.route, self.extras.kept),
                    outlet,
                ),
                Some((grouping, driver)) => driver(self.source, grouping, operation, nan, outlet),
            }
        }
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
        // SAFETY: the caller's duties.
        unsafe { self.built_in_or::<T, R>(operation, None, outlet) }
    }

    /// # Safety
    /// The same, and any result `of_nothing` is one that the outlet takes.
    #[inline(always)]
    unsafe fn built_in_or<T: Number, R: BuiltIn>(
        &self,
        operation: &R,
        of_nothing: Option<Address>,
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        let reducer = self.skipping.unwrap_or(const { of_kind::<T, _>(R::LEAVES) });
        let (leaf, nan) = (AnyReducer::BuiltIn(reducer, operation.ddof()), f32::NAN.cast::<T>());
        let operation = Operation { name: R::NAME, indexed: R::INDEXED, leaf, of_nothing };
        // SAFETY: that is the leaf for the source's elements, and only floats have one that skips.
        unsafe {
            self.drive(&operation, self.skipping.map(|_| Address::of(&raw const nan)), outlet)
        }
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
        let operation = Operation { name: R::NAME, indexed: R::INDEXED, leaf, of_nothing: None };
        // SAFETY: the caller's duties are the driver's.
        unsafe { self.drive(&operation, None, outlet) }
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
            let work = |outlet: &Outlet<'_>| unsafe { task.by_leaf(self, leaf, outlet) };
            if const { !R::IS_MEAN && size_of::<U>() == 1 } {
                return fitting::<i16, _>(sink, work);
            } else if const { !R::IS_MEAN } {
                // None is negative, so any wider type holds them.
                return rounding::<i16, _, _>(sink, work);
            } else if const { matches!(U::KIND, Kind::U8 | Kind::F32 | Kind::F64) }
                && task.count() > 0
                && task.extras.groups.is_none()
            {
                let count = task.count() as f32;
                return finishing(sink, move |sum| mean_of_bytes(sum, count), work);
            }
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

/// For a `u8`, an `f32` or an `f64`. An `f32` quotient of such small numbers is what an `f64` one would round to, and
/// is a tie only if the exact one is.
#[inline(always)]
fn mean_of_bytes<U: Number>(sum: i16, count: f32) -> U {
    /// Floats from here on are whole, so adding it rounds and leaves the integer in the lowest bits.
    const WHOLE: f32 = (1 << 23) as f32;
    match U::KIND {
        Kind::F64 => (f64::from(sum) / f64::from(count)).cast(),
        Kind::F32 => (f32::from(sum) / count).cast(),
        _ => ((f32::from(sum) / count + WHOLE).to_bits() as u8).cast(),
    }
}

macro_rules! extremes_from_initial {
    ($($op:ty: $greatest:literal),*) => {$(
        impl<T: Number, U: Number> RunReduction<T, U> for Initial<$op, T> {
            const SKIPPING: Option<&'static Reducer> = skipping::<T, $op>();

            unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &ReduceTask<'_>, sink: &S) -> Result<()> {
                let (initial, skips_nan) = (self.value, task.skips_nan);
                let best = move |found: T| extreme_of(found, initial, $greatest, skips_nan);
                // SAFETY: the leaf gives `T`s, as the initial value is.
                let work = |outlet: &Outlet<'_>| unsafe {
                    task.built_in_or::<T, _>(&self.operation, Some(Address::of(&raw const initial)), outlet)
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
                let may_lack = task.skips_nan && (T::IS_FLOAT || task.extras.groups.is_some());
                if may_lack && I::try_from(len).is_err() {
                    return Err(KernelError::LengthTooLarge { len, index_type: type_name::<I>() });
                }
                let none = Some(Address::of(&raw const len)).filter(|_| may_lack && task.extras.groups.is_some());
                // SAFETY: the leaf gives `usize`s, as the length is.
                rounding::<usize, _, _>(sink, |outlet| unsafe { task.built_in_or::<T, _>(self, none, outlet) })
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
        finishing(sink, &self.finish, |outlet| unsafe {
            task.by_closures(&self.of::<T, fn() -> A>(None), outlet)
        })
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
        let Initial { operation, value } = self;
        let fold = operation.of::<T, _>(Some(|| value.clone()));
        // SAFETY: the closures read `T`s, and their totals are what `finish` takes.
        finishing(sink, &operation.finish, |outlet| unsafe { task.by_closures(&fold, outlet) })
    }
}
