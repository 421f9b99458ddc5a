//! The plan form of a reduction.

use std::fmt;

use stridewise_access::AsView;
use stridewise_layout::Layout;
use stridewise_output::Output;

use super::{ReduceAxes, ReductionInto, Task, result_shape, schedule::Schedule};
use crate::{
    Input, Machine, Result, Threads,
    operand::{check_plannable, check_planned, check_shape, check_width, planned_sink},
};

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
    input: Layout,
    output: Layout,
    width: usize,
    machine: Machine,
    schedule: Schedule,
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
        let (axes, shape) = result_shape(input, axes)?;
        check_plannable(input, width)?;
        check_shape(output, &shape)?;
        let schedule = Schedule::new(input, axes, output, width);
        Ok(ReducePlan { input: input.clone(), output: output.clone(), width, machine, schedule })
    }

    /// Reduces `input` into `output`, which must have the planned shapes and strides.
    pub fn run<T, V, O: Output<V, Sink: Sync>>(
        &self,
        operation: impl ReductionInto<T, V>,
        input: impl AsView<Element = T>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        let input = &input.operand().on(threads);
        check_width::<T>(self.width)?;
        check_planned("input", &self.input, input.layout)?;
        operation.run(
            Task { input, schedule: &self.schedule, machine: self.machine },
            planned_sink(output, &self.output)?,
        )
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ReducePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "reduction of {}-byte elements: {}", self.width, self.schedule)
    }
}
