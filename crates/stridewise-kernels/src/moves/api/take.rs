//! Gathering slices or elements by index.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::{AsView, View, ViewOrList};
use stridewise_layout::{Axis, Layout};
use stridewise_output::Output;

use crate::engine::{
    Call, Done, Given, InMemory, Input, Integer, Machine, Planned, Target, Threads, bytes,
};
use crate::error::Result;
use crate::moves::plan::take::{Take, TakeRequest, TakeRoute};
use crate::moves::run;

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
pub struct TakePlan(Planned<TakeRoute>);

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
        Planned::new(
            &TakeRequest { take, axis, indices: indices.clone() },
            [input, output],
            width,
            machine,
        )
        .map(TakePlan)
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
        run::take::take(
            Call::planned(input.erased(&mut None), &self.0, threads)?,
            &indices.listed(),
            Given(output),
        )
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
        let source = bytes::source(input, from, self.0.input().width)?;
        let call = Call::planned(source, &self.0, threads)?;
        run::take::take(call, &indices.listed(), bytes::target(output, to, self.0.output())?)
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for TakePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.route().fmt(f)
    }
}

#[inline(always)]
pub(crate) fn take<K: InMemory, I, D>(
    take: Take,
    input: &I,
    axis: impl Axis,
    indices: &View<'_, impl Integer>,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<K, Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let room = &mut None;
    let source = input.erased(room);
    let request = TakeRequest {
        take,
        axis: axis.resolve(source.layout.rank())?,
        indices: indices.layout().clone(),
    };
    run::take::take(Call::new(source, &request), indices, target)
}
