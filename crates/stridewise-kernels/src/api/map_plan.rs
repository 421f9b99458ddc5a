//! The plan form of a map.

use std::fmt;

use stridewise_layout::{Layout, Shape};
use stridewise_output::Output;

use super::{
    map::{Inputs, apply},
    operand::Expected,
    target::planned_sink,
};
use crate::{
    error::{KernelError, Result},
    machine::Machine,
    plan::{
        checks::{check_plannable, check_shape},
        plane::{MOST_INPUTS, Strided},
        traversal::Traversal,
    },
    run::threads::Threads,
};

/// A map or a cast, planned once for some layouts and element widths and run with any closure.
///
/// ```
/// use stridewise_kernels::{Layout, MapPlan, Threads, View};
///
/// let (a, b) = (View::row_major(&[1, 2, 3, 4], [2, 2])?, View::from(&[10_u8, 20]));
/// let plan = MapPlan::new(&[(a.layout(), 4), (b.layout(), 1)], &Layout::row_major([2, 2])?)?;
/// let mut sums = [0; 4];
/// plan.run((a, b), &mut sums, |(a, b)| a + i32::from(b), Threads::ONE)?;
/// assert_eq!(sums, [11, 22, 13, 24]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct MapPlan {
    inputs: Vec<Expected>,
    output: Layout,
    traversal: Traversal,
}

impl MapPlan {
    /// Plans for this processor, given each input's layout and element width.
    pub fn new(inputs: &[(&Layout, usize)], output: &Layout) -> Result<MapPlan> {
        MapPlan::for_machine(inputs, output, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        inputs: &[(&Layout, usize)],
        output: &Layout,
        machine: Machine,
    ) -> Result<MapPlan> {
        let widest =
            inputs.iter().map(|input| input.1).max().filter(|_| inputs.len() <= MOST_INPUTS);
        let widest = widest.ok_or(KernelError::InputCount { found: inputs.len() })?;
        check_shape(output, &Shape::common(inputs.iter().map(|input| input.0.shape()))?)?;
        check_plannable(output, widest)?;
        let mut operands = vec![Strided::new(output, widest)];
        operands.extend(inputs.iter().map(|&(layout, width)| Strided::new(layout, width)));
        let inputs = inputs.iter().map(|&(layout, width)| Expected::new(layout, width, machine));
        let inputs = inputs.collect::<Result<_>>()?;
        Ok(MapPlan {
            inputs,
            output: output.clone(),
            traversal: Traversal::new(&operands, false, machine),
        })
    }

    /// Maps `inputs` into `output`, which must have the planned shapes and strides.
    pub fn run<I: Inputs, U, O: Output<U, Sink: Sync>>(
        &self,
        inputs: I,
        output: O,
        closure: impl Fn(I::Values) -> U + Sync,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        let rooms = &mut Default::default();
        let sources = inputs.sources(rooms);
        let (planned, found) = (self.inputs.len(), sources.as_ref().len());
        if found != planned {
            return Err(KernelError::PlanInputs { planned, found });
        }
        for (expected, &source) in self.inputs.iter().zip(sources.as_ref()) {
            expected.admit(source, threads)?;
        }
        let sink = planned_sink(output, &self.output)?;
        // SAFETY: everything was just checked against the plan, and the formula is the sources'.
        unsafe {
            apply(
                sources.as_ref(),
                sink,
                I::formula(closure),
                Some(&self.traversal),
                (None, threads),
            )
        }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for MapPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "map of {} inputs: {}", self.inputs.len(), self.traversal)
    }
}
