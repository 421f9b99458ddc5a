//! The inputs of a join, and the entries of its driver.

use bytemuck::NoUninit;
use stridewise_access::plumbing::reserve;
use stridewise_layout::{Axis, Layout};

use super::concatenate::{Parts, concatenate};
use crate::engine::{ByteTarget, Input, Receiver, Source, Threads, bytes, check_planned};
use crate::error::Result;
use crate::moves::plan::concatenate::{Layouts, join_of};
use crate::moves::plan::planned_join::PlannedJoin;

/// Inputs that lend their layouts.
struct Views<'v, I>(&'v [I]);

// SAFETY: every input is a view or a tensor, perhaps with settings that threads already share. Only
// its address and layout are read through this.
unsafe impl<I: Input<Element: Sync>> Sync for Views<'_, I> {}

impl<I: Input<Element: Sync>> Layouts for Views<'_, I> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn layout(&self, input: usize) -> &Layout {
        self.source(input).layout
    }
}

impl<I: Input<Element: Sync>> Parts for Views<'_, I> {
    fn source(&self, input: usize) -> Source<'_> {
        *self.0[input].lent().expect("inputs of one type all lend a layout, or none does")
    }
}

/// Inputs that are known only by their width. Each is checked to hold its layout before it is read.
struct Buffers<'b> {
    inputs: &'b [(&'b [u8], &'b Layout)],
    width: usize,
}

impl Layouts for Buffers<'_> {
    fn count(&self) -> usize {
        self.inputs.len()
    }

    fn layout(&self, input: usize) -> &Layout {
        self.inputs[input].1
    }
}

impl Parts for Buffers<'_> {
    fn source(&self, input: usize) -> Source<'_> {
        let (bytes, layout) = self.inputs[input];
        // SAFETY: `join_bytes` has checked the layout against the bytes.
        unsafe { Source::of_bytes(bytes.as_ptr(), layout, self.width) }
    }
}

/// Inputs that were erased beforehand.
struct Sources<'s>(Vec<Source<'s>>);

impl Layouts for Sources<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn layout(&self, input: usize) -> &Layout {
        self.0[input].layout
    }
}

impl Parts for Sources<'_> {
    fn source(&self, input: usize) -> Source<'_> {
        self.0[input]
    }
}

/// Calls `work` with the inputs. Only accessors need a list, for their layouts.
#[inline(always)]
fn with_parts<I: Input<Element: Sync>, R>(
    inputs: &[I],
    work: impl FnOnce(&dyn Parts) -> Result<R>,
) -> Result<R> {
    if inputs.first().is_none_or(|input| input.lent().is_some()) {
        return work(&Views(inputs));
    }
    let (mut rooms, mut sources) = (reserve(inputs.len())?, reserve(inputs.len())?);
    rooms.resize(inputs.len(), None);
    sources.extend(inputs.iter().zip(&mut rooms).map(|(input, room)| *input.erased(room)));
    work(&Sources(sources))
}

#[inline(always)]
pub(crate) fn join<T: NoUninit + Send + Sync, D: Receiver<T>>(
    axis: impl Axis,
    stacks: bool,
    inputs: &[impl Input<Element = T>],
    target: D,
) -> Result<D::Done> {
    with_parts(inputs, |parts| {
        let (join, first) = (join_of(parts, axis, stacks)?, parts.source(0));
        // SAFETY: the outlet has the join's shape and type, and every position is then written.
        unsafe {
            target.receive(&join.shape(parts)?, first.width, |outlet| {
                concatenate(join, parts, None, outlet, first.machine(), first.threads)
            })
        }
    })
}

pub(crate) fn join_planned<T: NoUninit + Send + Sync, D: Receiver<T>>(
    plan: &PlannedJoin,
    inputs: &[impl Input<Element = T>],
    target: D,
    threads: Threads<'_>,
) -> Result<D::Done> {
    // SAFETY: the parts are views of `T`.
    with_parts(inputs, |parts| unsafe { by_plan(plan, (parts, size_of::<T>()), target, threads) })
}

pub(crate) fn join_bytes(
    plan: &PlannedJoin,
    inputs: &[(&[u8], &Layout)],
    target: ByteTarget<'_>,
    threads: Threads<'_>,
) -> Result<()> {
    let width = plan.width();
    inputs.iter().try_for_each(|(input, from)| bytes::source(input, from, width).map(drop))?;
    // SAFETY: each layout was just checked against its bytes.
    unsafe { by_plan(plan, (&Buffers { inputs, width }, width), target, threads) }
}

/// # Safety
/// The parts are views of `T`, which has that width and no uninitialised byte.
unsafe fn by_plan<T, D: Receiver<T>>(
    plan: &PlannedJoin,
    (parts, width): (&dyn Parts, usize),
    target: D,
    threads: Threads<'_>,
) -> Result<D::Done> {
    plan.check(parts, width)?;
    let (join, route, machine) = plan.decisions();
    // SAFETY: all the operands are checked against the plan, and every position is then written.
    unsafe {
        target.receive(plan.output().shape(), width, |outlet| {
            check_planned("output", plan.output(), outlet.layout)?;
            concatenate(join, parts, Some(route), outlet, machine, threads)
        })
    }
}
