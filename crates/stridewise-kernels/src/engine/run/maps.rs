//! The typed entries of the element-wise driver: copies, maps and casts.

use std::marker::PhantomData;

use bytemuck::NoUninit;
use stridewise_access::ViewMut;
use stridewise_layout::{Layout, LayoutError, Shape};
use stridewise_output::Output;
use stridewise_output::plumbing::Sink;

use super::address::Source;
use super::call::{Call, Receiver};
use super::elementwise;
#[cfg(feature = "half")]
use super::fitting::FirstMisfit;
use super::indexed::Indexed;
use super::outlet::{Outlet, RowLoop, Way};
use super::threads::Threads;
#[cfg(feature = "half")]
use super::tuples::Floats;
#[cfg(feature = "half")]
use super::tuples::Numbers;
use super::tuples::Tuple;
use super::typed::{Closure, Formula, Typed, outlet};
use crate::engine::machine::Machine;
use crate::engine::number::{Number, Numeric};
use crate::engine::operand::{Configured, Input};
use crate::engine::plan::checks::check_planned;
use crate::engine::plan::map::PlannedMap;
use crate::engine::plan::plane::broadcasts;
use crate::engine::plan::traversal::{CopyRoutes, Traversal};
#[cfg(feature = "half")]
use crate::engine::run::through_f32::ThroughF32;
#[cfg(feature = "half")]
use crate::engine::run::through_f32::Widener;
#[cfg(feature = "half")]
use crate::engine::run::through_f32::widen;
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
    // SAFETY: the formula is that of these sources.
    unsafe { map(inputs.sources(&mut Default::default()).as_ref(), target, I::formula(closure)) }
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
    let (wideners, formula) = (I::Values::WIDENERS, I::Values::formula(closure));
    // SAFETY: the wideners and the formula are those of these sources.
    unsafe {
        map_floats::<false, _, _>(
            inputs.sources(&mut Default::default()).as_ref(),
            target,
            wideners,
            formula,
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
    // SAFETY: everything was just checked against the plan, and the formula is the sources'.
    unsafe {
        apply(sources.as_ref(), sink, I::formula(closure), Some(plan.traversal()), (None, threads))
    }
}

/// The shape that the sources broadcast to. It is usually one of theirs, and is otherwise left in
/// `room`.
fn common_shape<'s>(sources: &[Source<'s>], room: &'s mut Option<Shape>) -> Result<&'s [usize]> {
    let shapes = || sources.iter().map(|source| source.layout.shape());
    match shapes().find(|whole| shapes().all(|shape| broadcasts(shape, whole))) {
        Some(whole) => Ok(whole),
        None => Ok(room.insert(Shape::common(shapes())?)),
    }
}

/// Maps at least one source, with the first one's settings.
///
/// # Safety
/// As for [`apply`].
#[inline(always)]
unsafe fn map<F: Formula, D: Target<F::Value, Sink: Sync>>(
    sources: &[Source<'_>],
    target: D,
    formula: F,
) -> Result<Done<D, F::Value>> {
    let mut room = None;
    let sink = target.sink(common_shape(sources, &mut room)?)?;
    // SAFETY: there is no plan to match.
    unsafe { apply(sources, sink, formula, None, (sources[0].machine, sources[0].threads)) }
}

/// # Safety
/// The sources hold what the formula reads, which is `NoUninit` and `Sync`. `planned` is for them
/// and the sink.
#[inline(always)]
unsafe fn apply<S: Sink + Sync>(
    sources: &[Source<'_>],
    sink: S,
    formula: impl Formula<Value = S::Value>,
    planned: Option<&Traversal>,
    settings: (Option<Machine>, Threads<'_>),
) -> Result<S::Done> {
    // SAFETY: the loop is that formula's, and writes every position of that sink.
    unsafe {
        through(sources, &sink, &Typed { sink: &sink, formula }, planned, settings)?;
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
pub(crate) fn map_one<I: Input<Element: NoUninit + Sync>, U, D: Target<U, Sink: Sync>>(
    input: &I,
    target: D,
    closure: impl Fn(I::Element) -> U + Sync,
) -> Result<Done<D, U>> {
    let formula = Closure::<_, (I::Element,)>::new(move |(value,): (I::Element,)| closure(value));
    // SAFETY: the formula reads the input's elements.
    unsafe { map(&[*input.erased(&mut None)], target, formula) }
}

pub(crate) fn map_indexed<
    I: Input<Element: NoUninit + Sync>,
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
/// Each widener reads its source's elements, and the formula reads an `f32` of each.
#[cfg(feature = "half")]
unsafe fn map_floats<const CASTS: bool, U: Number, D: Target<U, Sink: Sync>>(
    sources: &[Source<'_>],
    target: D,
    wideners: &[Widener],
    formula: impl Formula<Value = f32>,
) -> Result<Done<D, U>> {
    let mut room = None;
    let sink = target.sink(common_shape(sources, &mut room)?)?;
    let misfits = FirstMisfit::new();
    let row_loop = ThroughF32::<_, _, CASTS> { sink: &sink, wideners, formula, misfits: &misfits };
    // SAFETY: the loop reads those sources, and writes every position of the sink or notes a misfit.
    unsafe {
        through(sources, &sink, &row_loop, None, (sources[0].machine, sources[0].threads))?;
        misfits.into_result(sink.layout())?;
        Ok(sink.finish())
    }
}

/// Maps the numbers that the input's elements are.
#[inline(always)]
pub(crate) fn map_numbers<T: Numeric, U, D: Target<U, Sink: Sync>>(
    input: &impl Input<Element = T>,
    target: D,
    closure: impl Fn(T::Number) -> U + Sync,
) -> Result<Done<D, U>> {
    let formula = Closure::<_, (T::Number,)>::new(move |(number,): (T::Number,)| closure(number));
    // SAFETY: the elements have the bits of that number.
    unsafe { map(&[*input.erased(&mut None)], target, formula) }
}

pub(crate) fn cast<T: Numeric, U: Number, D: Target<U, Sink: Sync>>(
    input: &impl Input<Element = T>,
    target: D,
) -> Result<Done<D, U>> {
    #[cfg(feature = "half")]
    if const { <T::Number as crate::engine::number::Primitive>::IS_F16 != U::IS_F16 } {
        let wideners: &[Widener] = match U::IS_F16 {
            true => &[widen::<T::Number, true>],
            false => &[widen::<T::Number, false>],
        };
        let formula = Closure::<_, (f32,)>::new(|(value,): (f32,)| value);
        // SAFETY: the widener reads the numbers that the input's elements are.
        return unsafe {
            map_floats::<true, _, _>(&[*input.erased(&mut None)], target, wideners, formula)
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
    // SAFETY: the formula is that of these sources, and there is no plan.
    unsafe {
        apply(
            inputs.sources(&mut Default::default()).as_ref(),
            sink,
            I::formula(|values| values),
            None,
            settings,
        )
    }
    .map(drop)
}
