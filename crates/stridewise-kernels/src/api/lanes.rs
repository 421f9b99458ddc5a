//! A user's slice kernel, called on each lane along an axis.

use std::fmt;

use bytemuck::{NoUninit, Zeroable};
use stridewise_access::{AsView, AsViewMut, ViewMut};
use stridewise_layout::{Axis, Layout};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    operand::{Configured, Expected, Input, source_of},
    target::{Done, Target, planned_sink},
};
use crate::{
    error::Result,
    machine::Machine,
    plan::{
        checks::{check_plannable, check_planned, check_shape, with_extent},
        lanes::LaneRoute,
    },
    run::{
        lanes::{Mapping, Task, Updating},
        scratch::Locker,
        threads::Threads,
        typed::unchanged,
    },
};

/// A slice kernel along an axis, planned once and run with any closure.
///
/// Strided lanes reach the closure through scratch, a tile of them at a time, so no transposed copy
/// of the tensor is made. The output's extent along the axis may differ from the input's.
///
/// ```
/// use stridewise_kernels::{LanePlan, Layout, Threads, View};
///
/// let matrix = View::row_major(&[1, 10, 4, 20, 9, 40], [3, 2])?;
/// let plan = LanePlan::new(matrix.layout(), 0, &Layout::row_major([2, 2])?, size_of::<i32>())?;
/// let differences = |column: &[i32], steps: &mut [i32]| {
///     (0..steps.len()).for_each(|at| steps[at] = column[at + 1] - column[at]);
/// };
/// let mut steps = [0; 4];
/// plan.run(matrix, &mut steps, differences, Threads::ONE)?;
/// assert_eq!(steps, [3, 10, 5, 20]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct LanePlan {
    input: Expected,
    output: Layout,
    axis: usize,
    /// For results as wide as the input's elements.
    route: LaneRoute,
    locker: Locker,
}

impl LanePlan {
    /// Plans for this processor and input elements of `width` bytes.
    pub fn new(input: &Layout, axis: impl Axis, output: &Layout, width: usize) -> Result<Self> {
        Self::for_machine(input, axis, output, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        input: &Layout,
        axis: impl Axis,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        let axis = axis.resolve(input.rank())?;
        let written = output.shape().get(axis).unwrap_or(&input.shape()[axis]);
        check_shape(output, &with_extent(input.shape(), axis, *written))?;
        let expected = Expected::new(input, width, machine)?;
        check_plannable(output, 1)?;
        let route = LaneRoute::new(input, axis, output, [width; 2], machine);
        Ok(LanePlan {
            input: expected,
            output: output.clone(),
            axis,
            route,
            locker: Locker::default(),
        })
    }

    /// Calls `kernel` with each lane of `input` and a zeroed slice, which then goes to that lane of
    /// `output`. They must have the planned shapes and strides.
    pub fn run<T, U, O>(
        &self,
        input: impl AsView<Element = T>,
        output: O,
        kernel: impl Fn(&[T], &mut [U]) + Sync,
        threads: Threads<'_>,
    ) -> Result<O::Done>
    where
        T: NoUninit + Sync,
        U: NoUninit + Zeroable + Send,
        O: Output<U, Sink: Sync>,
    {
        let layout_room = &mut None;
        let source = &self.input.admit(input.erased(layout_room), threads)?;
        let task =
            Task { source, axis: self.axis, route: Some(&self.route), locker: Some(&self.locker) };
        // SAFETY: the source is a view of `T`, and both operands suit the plan.
        unsafe { fill(&task, planned_sink(output, &self.output)?, &kernel) }
    }

    /// Calls `kernel` on each lane of `target`, which must have the shape and strides of both the
    /// planned input and the planned output.
    pub fn run_in_place<T: NoUninit + Send>(
        &self,
        mut target: impl AsViewMut<Element = T>,
        kernel: impl Fn(&mut [T]) + Sync,
        threads: Threads<'_>,
    ) -> Result<()> {
        let sink = Output::<T>::into_sink(target.as_view_mut());
        // SAFETY: the sink is a mutable view's.
        let source = &self.input.admit(unsafe { source_of(&sink) }, threads)?;
        check_planned("output", &self.output, source.layout)?;
        let task =
            Task { source, axis: self.axis, route: Some(&self.route), locker: Some(&self.locker) };
        // SAFETY: the source and the outlet are that one view of `T`, which suits the plan.
        unchanged(&sink, |outlet| unsafe { task.run(&Updating(&kernel), outlet) })
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for LanePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.route.fmt(f)
    }
}

type LaneMap<'k, T, U> = &'k (dyn Fn(&[T], &mut [U]) + Sync);

/// # Safety
/// The task's source is a shared view of `T`, and the sink has its shape but for the axis. A route
/// in the task is for both.
unsafe fn fill<T: NoUninit + Sync, S: Sink<Value: NoUninit + Zeroable + Send> + Sync>(
    task: &Task<'_>,
    sink: S,
    kernel: LaneMap<'_, T, S::Value>,
) -> Result<S::Done> {
    // SAFETY: the kernel has the operands' types, and every lane is then written.
    unsafe {
        unchanged(&sink, |outlet| task.run(&Mapping(kernel), outlet))?;
        Ok(sink.finish())
    }
}

pub(super) fn map<I, U, D>(
    input: &I,
    axis: impl Axis,
    len: usize,
    target: D,
    kernel: LaneMap<'_, I::Element, U>,
) -> Result<Done<D, U>>
where
    I: Input<Element: NoUninit + Sync>,
    U: NoUninit + Zeroable + Send,
    D: Target<U, Sink: Sync>,
{
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    let axis = axis.resolve(source.layout.rank())?;
    let sink = target.sink(&with_extent(source.layout.shape(), axis, len))?;
    // SAFETY: the source is the input's, and the sink was made to suit it.
    unsafe { fill(&Task { source, axis, route: None, locker: None }, sink, kernel) }
}

pub(super) fn update<T: NoUninit + Send>(
    target: Configured<'_, ViewMut<'_, T>>,
    axis: impl Axis,
    kernel: &(dyn Fn(&mut [T]) + Sync),
) -> Result<()> {
    let (axis, sink) = (axis.resolve(target.view.rank())?, Output::<T>::into_sink(target.view));
    // SAFETY: the source and the outlet are one mutable view of `T`.
    unsafe {
        let source = &source_of(&sink).on(target.threads, target.machine);
        unchanged(&sink, |outlet| {
            Task { source, axis, route: None, locker: None }.run(&Updating(kernel), outlet)
        })
    }
}
