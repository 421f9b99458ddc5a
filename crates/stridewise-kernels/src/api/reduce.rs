//! Reducing over any set of axes.

use std::fmt;

use stridewise_access::AsView;
use stridewise_layout::{Layout, plumbing::PerAxis};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    axes::{Choice, ReduceAxes},
    operand::{Expected, Input},
    reductions::{ReductionInto, Task},
    target::{Done, Target, planned_sink},
};
use crate::{
    error::Result,
    machine::Machine,
    plan::checks::check_shape,
    run::{reduce::Route, threads::Threads},
};

#[inline(always)]
pub(super) fn reduce<I: Input, V, D: Target<V, Sink: Sync>>(
    input: &I,
    operation: &impl ReductionInto<I::Element, V>,
    axes: impl ReduceAxes,
    target: D,
) -> Result<Done<D, V>> {
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    let choice @ Choice { axes, skips_nan, .. } = axes.choose(source.layout.rank())?;
    let room = &mut PerAxis::new();
    let sink = target.sink(choice.result_shape(source.layout.shape(), room))?;
    // SAFETY: the source is the input's, and the sink has the shape of its results, all of which are
    // then written.
    unsafe {
        operation.run(&Task { source, axes, skips_nan, route: None }, &sink)?;
        Ok(sink.finish())
    }
}

/// A reduction over some axes, planned once and run with any operation of [`ops`](crate::ops).
///
/// ```
/// use stridewise_kernels::{Layout, ReducePlan, Threads, View, ops};
///
/// let rows = View::row_major(&[1_u8, 5, 3, 9, 4, 2], [2, 3])?;
/// let plan = ReducePlan::new(rows.layout(), 1, &Layout::row_major([2])?, 1)?;
/// let (mut means, mut best) = ([0.0_f32; 2], [0_u8; 2]);
/// plan.run(ops::Mean, &rows, &mut means, Threads::ONE)?;
/// plan.run(ops::ArgMax, &rows, &mut best, Threads::ONE)?;
/// assert_eq!((means, best), ([3.0, 5.0], [1, 0]));
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct ReducePlan {
    input: Expected,
    output: Layout,
    choice: Choice,
    route: Route,
}

impl ReducePlan {
    /// Plans for this processor and input elements of `width` bytes.
    pub fn new(
        input: &Layout,
        axes: impl ReduceAxes,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::for_machine(input, axes, output, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        input: &Layout,
        axes: impl ReduceAxes,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        let choice = axes.choose(input.rank())?;
        let expected = Expected::new(input, width, machine)?;
        check_shape(output, choice.result_shape(input.shape(), &mut PerAxis::new()))?;
        let route = Route::new(input, choice.axes, output, width, machine);
        Ok(ReducePlan { input: expected, output: output.clone(), choice, route })
    }

    /// Reduces `input` into `output`, which must have the planned shapes and strides.
    pub fn run<T, V, O: Output<V, Sink: Sync>>(
        &self,
        operation: impl ReductionInto<T, V>,
        input: impl AsView<Element = T>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        let layout_room = &mut None;
        let source = &self.input.admit(input.erased(layout_room), threads)?;
        let sink = planned_sink(output, &self.output)?;
        let Choice { axes, skips_nan, .. } = self.choice;
        // SAFETY: both operands suit the plan, and every result is then written.
        unsafe {
            operation.run(&Task { source, axes, skips_nan, route: Some(&self.route) }, &sink)?;
            Ok(sink.finish())
        }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ReducePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "reduction of {}-byte elements: {}", self.input.width, self.route)
    }
}
