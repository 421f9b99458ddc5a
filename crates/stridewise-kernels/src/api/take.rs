//! Gathering slices or elements by index.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::{AsView, View, ViewOrList};
use stridewise_layout::{Axis, Layout};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    bytes,
    operand::{Expected, Input, erased},
    target::{Done, Target, planned_sink},
};
use crate::{
    error::Result,
    leaves::indices::INDEX_LEAVES,
    machine::Machine,
    number::{Integer, of_kind},
    plan::{
        checks::{check_plannable, check_planned, check_shape},
        take::{Take, TakeRoute},
    },
    run::{self, indices::IndexSource, threads::Threads, typed::unchanged},
};

#[inline(always)]
pub(super) fn index_source<'s, I: Integer>(indices: &'s View<'_, I>) -> IndexSource<'s> {
    IndexSource { source: erased(indices), leaf: const { of_kind::<I, _>(INDEX_LEAVES) } }
}

/// A [`take`](crate::Kernels::take) or a [`take_along_axis`](crate::Kernels::take_along_axis),
/// planned once and run with any indices of the planned shape and strides.
///
/// ```
/// use stridewise_kernels::{Layout, TakePlan, Threads, View};
///
/// let table = View::row_major(&[0, 1, 10, 11, 20, 21], [3, 2])?;
/// let (tokens, output) = (Layout::row_major([2])?, Layout::row_major([2, 2])?);
/// let plan = TakePlan::new(table.layout(), 0, &tokens, &output, size_of::<i32>())?;
/// let mut rows = [0; 4];
/// plan.run(table, View::from(&[-1, 0]), &mut rows, Threads::ONE)?;
/// assert_eq!(rows, [20, 21, 0, 1]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct TakePlan {
    take: Take,
    input: Expected,
    indices: Layout,
    output: Layout,
    route: TakeRoute,
}

impl TakePlan {
    /// Plans a `take` of elements of `width` bytes for this processor.
    pub fn new(
        input: &Layout,
        axis: impl Axis,
        indices: &Layout,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::for_machine(input, axis, indices, output, width, Machine::host())
    }

    /// Plans a `take` for a given machine.
    pub fn for_machine(
        input: &Layout,
        axis: impl Axis,
        indices: &Layout,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        Self::plan(
            Take::Slices,
            input,
            axis.resolve(input.rank())?,
            indices,
            output,
            width,
            machine,
        )
    }

    /// Plans a `take_along_axis` of elements of `width` bytes for this processor.
    pub fn along_axis(
        input: &Layout,
        axis: impl Axis,
        indices: &Layout,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::along_axis_for_machine(input, axis, indices, output, width, Machine::host())
    }

    /// Plans a `take_along_axis` for a given machine.
    pub fn along_axis_for_machine(
        input: &Layout,
        axis: impl Axis,
        indices: &Layout,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        Self::plan(
            Take::Elements,
            input,
            axis.resolve(input.rank())?,
            indices,
            output,
            width,
            machine,
        )
    }

    fn plan(
        take: Take,
        input: &Layout,
        axis: usize,
        indices: &Layout,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        check_shape(output, &take.shape(input, axis, indices)?)?;
        let expected = Expected::new(input, width, machine)?;
        check_plannable(indices, 1)?;
        check_plannable(output, 1)?;
        let route = TakeRoute::new(take, [input, indices, output], axis, width, machine);
        Ok(TakePlan {
            take,
            input: expected,
            indices: indices.clone(),
            output: output.clone(),
            route,
        })
    }

    /// Checks the indices, then gathers from `input` into `output`. All three must have the planned
    /// shapes and strides.
    pub fn run<T, O>(
        &self,
        input: impl AsView<Element = T>,
        indices: impl ViewOrList<Element: Integer>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done>
    where
        T: NoUninit + Send + Sync,
        O: Output<T, Sink: Sync>,
    {
        let indices = indices.listed();
        let layout_room = &mut None;
        let (source, indices) =
            (self.input.admit(input.erased(layout_room), threads)?, index_source(&indices));
        check_planned("index operand", &self.indices, indices.source.layout)?;
        let (sink, axis) = (planned_sink(output, &self.output)?, self.route.picked.axis);
        // SAFETY: all three operands suit the plan, and every position is then written.
        unsafe {
            unchanged(&sink, |outlet| {
                run::take::take(
                    self.take,
                    &source,
                    axis,
                    &indices,
                    Some(&self.route),
                    (outlet, false),
                )
            })?;
            Ok(sink.finish())
        }
    }

    /// [`run`](Self::run) for elements that are known only by their width, as in
    /// [`CopyPlan::run_bytes`](crate::CopyPlan::run_bytes).
    pub fn run_bytes(
        &self,
        input: &[u8],
        from: &Layout,
        indices: impl ViewOrList<Element: Integer>,
        output: &mut [u8],
        to: &Layout,
        threads: Threads<'_>,
    ) -> Result<()> {
        let indices = indices.listed();
        let (width, indices) = (self.input.width, index_source(&indices));
        let source = self.input.admit(bytes::source(input, from, width)?, threads)?;
        check_planned("index operand", &self.indices, indices.source.layout)?;
        let (outlet, axis) =
            (&bytes::outlet(output, [to, &self.output], width)?, self.route.picked.axis);
        // SAFETY: all three operands suit the plan.
        unsafe {
            run::take::take(self.take, &source, axis, &indices, Some(&self.route), (outlet, false))
        }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for TakePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.route.fmt(f)
    }
}

#[inline(always)]
pub(super) fn take<I, D>(
    take: Take,
    input: &I,
    axis: impl Axis,
    indices: &View<'_, impl Integer>,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let layout_room = &mut None;
    let (source, indices) = (input.erased(layout_room), index_source(indices));
    let axis = axis.resolve(source.layout.rank())?;
    let sink = target.sink(&take.shape(source.layout, axis, indices.source.layout)?)?;
    // SAFETY: the sink has the result's shape and type, and every position is then written.
    unsafe {
        unchanged(&sink, |outlet| {
            run::take::take(take, &source, axis, &indices, None, (outlet, D::IS_PRIVATE))
        })?;
        Ok(sink.finish())
    }
}
