//! The typed entries of the element-wise driver: copies, maps and casts.

use std::marker::PhantomData;

use bytemuck::NoUninit;
use stridewise_access::ViewMut;
use stridewise_layout::{Layout, LayoutError, Shape};
use stridewise_output::Output;
use stridewise_output::plumbing::Sink;

use super::call::{Call, Receiver};
use super::elementwise;
#[cfg(feature = "half")]
use super::fitting::FirstMisfit;
use super::indexed::Indexed;
use super::outlet::{Outlet, RowLoop, Way};
use super::source::Source;
use super::threads::Threads;
use super::tuples::Tuple;
#[cfg(feature = "half")]
use super::tuples::{Floats, Numbers};
use super::typed::{Closure, Rule, Typed, outlet};
use crate::engine::machine::Machine;
use crate::engine::number::{Number, Numeric};
use crate::engine::operand::{Configured, InMemory, Input};
use crate::engine::plan::checks::check_planned;
use crate::engine::plan::map::PlannedMap;
use crate::engine::plan::plane::common_shape;
use crate::engine::plan::traversal::{CopyRoutes, Traversal};
#[cfg(feature = "half")]
use crate::engine::run::through_f32::{ThroughF32, UpdateThroughF32, Widener, widen};
use crate::engine::target::{Done, Target};
use crate::error::Result;

/// Copies the input.
#[inline(always)]
pub(crate) fn copy<T: NoUninit + Sync, D: Receiver<T>>(
    call: Call<'_, T, CopyRoutes>,
    target: D,
) -> Result<D::Done> {
    // SAFETY: the outlet has the source's shape and type, and the copy writes every position.
    unsafe { call.write(target, |outlet| elementwise::copy(call.source(), outlet, call.route())) }
}

#[inline(always)]
pub(crate) fn map_all<I: Tuple + ?Sized, U, D: Target<U, Sink: Sync>>(
    inputs: &I,
    target: D,
    closure: impl Fn(I::Values) -> U + Sync,
) -> Result<Done<D, U>> {
    // SAFETY: the rule is that of these sources.
    unsafe { map(inputs.sources(&mut Default::default()).as_ref(), target, I::rule(closure)) }
}

#[cfg(feature = "half")]
#[inline(always)]
pub(crate) fn map_as_f32<
    I: Tuple<Values: Numbers> + ?Sized,
    U: Number,
    D: Target<U, Sink: Sync>,
>(
    inputs: &I,
    target: D,
    closure: impl Fn(Floats<I>) -> f32 + Sync,
) -> Result<Done<D, U>> {
    let (wideners, rule) = (I::Values::WIDENERS, I::Values::rule(closure));
    // SAFETY: the wideners and the rule are those of these sources.
    unsafe {
        map_floats::<false, _, _>(
            inputs.sources(&mut Default::default()).as_ref(),
            target,
            wideners,
            rule,
        )
    }
}

/// A map by a plan, if the operands suit that.
pub(crate) fn map_planned<I: Tuple, U, D: Target<U, Sink: Sync>>(
    plan: &PlannedMap,
    inputs: &I,
    target: D,
    closure: impl Fn(I::Values) -> U + Sync,
    threads: Threads<'_>,
) -> Result<Done<D, U>> {
    let rooms = &mut Default::default();
    let sources = inputs.sources(rooms);
    plan.check_inputs(&mut sources.as_ref().iter().map(|source| (source.layout, source.width)))?;
    let sink = target.sink(plan.output().shape())?;
    check_planned("output", plan.output(), sink.layout())?;
    // SAFETY: everything was just checked against the plan, and the rule is the sources'.
    unsafe {
        apply(sources.as_ref(), sink, I::rule(closure), Some(plan.traversal()), (None, threads))
    }
}

fn shape_of<'s>(sources: &[Source<'s>], room: &'s mut Option<Shape>) -> Result<&'s [usize]> {
    common_shape(sources.iter().map(|source| source.layout.shape()), room)
}

/// Maps at least one source, with the first one's settings.
///
/// # Safety
/// As for [`apply`].
#[inline(always)]
unsafe fn map<F: Rule, D: Target<F::Value, Sink: Sync>>(
    sources: &[Source<'_>],
    target: D,
    rule: F,
) -> Result<Done<D, F::Value>> {
    let mut room = None;
    let sink = target.sink(shape_of(sources, &mut room)?)?;
    // SAFETY: there is no plan to match.
    unsafe { apply(sources, sink, rule, None, (sources[0].machine, sources[0].threads)) }
}

/// # Safety
/// The sources hold what the rule reads, which is `NoUninit` and `Sync`. `planned` is for them
/// and the sink.
#[inline(always)]
unsafe fn apply<S: Sink + Sync>(
    sources: &[Source<'_>],
    sink: S,
    rule: impl Rule<Value = S::Value>,
    planned: Option<&Traversal>,
    settings: (Option<Machine>, Threads<'_>),
) -> Result<S::Done> {
    // SAFETY: the loop is that rule's, and writes every position of that sink.
    unsafe {
        through(sources, &sink, &Typed { sink: &sink, rule }, planned, settings)?;
        Ok(sink.finish())
    }
}

/// # Safety
/// As for [`apply`], with a loop that writes the sink.
#[inline(always)]
unsafe fn through<S: Sink>(
    sources: &[Source<'_>],
    sink: &S,
    row_loop: &dyn RowLoop,
    planned: Option<&Traversal>,
    (machine, threads): (Option<Machine>, Threads<'_>),
) -> Result<()> {
    // SAFETY: shared views cannot overlap the sink.
    unsafe {
        elementwise::map(sources, &outlet(sink, Way::Loop(row_loop), 0), planned, machine, threads)
    }
}

#[inline(always)]
pub(crate) fn map_one<
    K: InMemory,
    I: Input<K, Element: NoUninit + Sync>,
    U,
    D: Target<U, Sink: Sync>,
>(
    input: &I,
    target: D,
    closure: impl Fn(I::Element) -> U + Sync,
) -> Result<Done<D, U>> {
    let rule = Closure::<_, (I::Element,)>::new(move |(value,): (I::Element,)| closure(value));
    // SAFETY: the rule reads the input's elements.
    unsafe { map(&[*input.erased(&mut None)], target, rule) }
}

pub(crate) fn map_indexed<
    K: InMemory,
    I: Input<K, Element: NoUninit + Sync>,
    U,
    D: Target<U, Sink: Sync>,
    const N: usize,
>(
    input: &I,
    target: D,
    closure: impl Fn([usize; N], I::Element) -> U + Sync,
) -> Result<Done<D, U>> {
    let layout_room = &mut None;
    let source = input.erased(layout_room);
    let (shape, rank) = (source.layout.shape(), source.layout.rank());
    if rank != N {
        return Err(LayoutError::RankMismatch { what: "coordinates", found: N, rank }.into());
    }
    let (sink, layout) = (target.sink(shape)?, &Layout::row_major(shape)?);
    let row_loop = Indexed { sink: &sink, closure, element: PhantomData };
    let outlet = Outlet { layout, ..outlet(&sink, Way::Loop(&row_loop), 0) };
    // SAFETY: the loop reads the input's elements, and writes each row-major position to the sink.
    unsafe {
        elementwise::map(&[*source], &outlet, None, source.machine, source.threads)?;
        Ok(sink.finish())
    }
}

/// Maps sources whose numbers are computed as `f32`s.
///
/// # Safety
/// Each widener reads its source's elements, and the rule reads an `f32` of each.
#[cfg(feature = "half")]
unsafe fn map_floats<const CASTS: bool, U: Number, D: Target<U, Sink: Sync>>(
    sources: &[Source<'_>],
    target: D,
    wideners: &[Widener],
    rule: impl Rule<Value = f32>,
) -> Result<Done<D, U>> {
    let mut room = None;
    let sink = target.sink(shape_of(sources, &mut room)?)?;
    let misfits = FirstMisfit::new();
    let row_loop = ThroughF32::<_, _, CASTS> { sink: &sink, wideners, rule, misfits: &misfits };
    // SAFETY: the loop reads those sources, and writes every position of the sink or notes a misfit.
    unsafe {
        through(sources, &sink, &row_loop, None, (sources[0].machine, sources[0].threads))?;
        misfits.into_result(sink.layout())?;
        Ok(sink.finish())
    }
}

/// Maps the numbers that the input's elements are.
#[inline(always)]
pub(crate) fn map_numbers<K: InMemory, T: Numeric, U, D: Target<U, Sink: Sync>>(
    input: &impl Input<K, Element = T>,
    target: D,
    closure: impl Fn(T::Number) -> U + Sync,
) -> Result<Done<D, U>> {
    let rule = Closure::<_, (T::Number,)>::new(move |(number,): (T::Number,)| closure(number));
    // SAFETY: the elements have the bits of that number.
    unsafe { map(&[*input.erased(&mut None)], target, rule) }
}

pub(crate) fn cast<K: InMemory, T: Numeric, U: Number, D: Target<U, Sink: Sync>>(
    input: &impl Input<K, Element = T>,
    target: D,
) -> Result<Done<D, U>> {
    #[cfg(feature = "half")]
    if const { <T::Number as crate::engine::number::Primitive>::IS_F16 != U::IS_F16 } {
        let wideners: &[Widener] = match U::IS_F16 {
            true => &[widen::<T::Number, true>],
            false => &[widen::<T::Number, false>],
        };
        let rule = Closure::<_, (f32,)>::new(|(value,): (f32,)| value);
        // SAFETY: the widener reads the numbers that the input's elements are.
        return unsafe {
            map_floats::<true, _, _>(&[*input.erased(&mut None)], target, wideners, rule)
        };
    }
    map_numbers(input, target, Number::cast)
}

/// Writes `make()` to every position.
pub(crate) fn generate<S: Sink + Sync>(
    sink: S,
    make: impl Fn() -> S::Value + Sync,
    settings: (Option<Machine>, Threads<'_>),
) {
    // SAFETY: there is no input and no plan.
    let done = unsafe { apply(&[], sink, Closure::<_, ()>::new(move |()| make()), None, settings) };
    // As when a `Box` cannot be made: the size is small, and does not depend on the data.
    assert!(done.is_ok(), "there is no memory for a few kilobytes of scratch");
}

/// Calls `update` on each element of the target with the inputs' elements at that position.
pub(crate) fn update_from<T: Send, I: Tuple>(
    target: Configured<'_, ViewMut<'_, T>>,
    inputs: &I,
    update: impl Fn(&mut T, I::Values) + Sync,
) -> Result<()> {
    let (sink, settings) = (target.view.update(update), (target.machine, target.threads));
    // SAFETY: the rule is that of these sources, and there is no plan.
    unsafe {
        apply(
            inputs.sources(&mut Default::default()).as_ref(),
            sink,
            I::rule(|values| values),
            None,
            settings,
        )
    }
    .map(drop)
}

/// The same with every number as an `f32`.
#[cfg(feature = "half")]
pub(crate) fn update_as_f32<T: Number, I: Tuple<Values: Numbers>>(
    target: Configured<'_, ViewMut<'_, T>>,
    inputs: &I,
    update: impl Fn(&mut f32, Floats<I>) + Sync,
) -> Result<()> {
    let (sink, misfits) = (&Output::<T>::into_sink(target.view), FirstMisfit::new());
    let (wideners, rule) = (I::Values::WIDENERS, I::Values::rule(|floats| floats));
    let row_loop = UpdateThroughF32 {
        through: ThroughF32 { misfits: &misfits, sink, wideners, rule },
        update,
    };
    let rooms = &mut Default::default();
    // What is read as well as written is never streamed.
    let outlet = Outlet { stored_bytes: 0, ..outlet(sink, Way::Loop(&row_loop), 0) };
    // SAFETY: the wideners and the rule are those of these sources, which cannot overlap the sink. That is a
    // view of numbers, so it lends initialised memory.
    unsafe {
        elementwise::map(
            inputs.sources(rooms).as_ref(),
            &outlet,
            None,
            target.machine,
            target.threads,
        )?
    };
    misfits.into_result(sink.layout())
}
