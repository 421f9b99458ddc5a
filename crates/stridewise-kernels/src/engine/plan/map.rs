//! A map's traversal, with the layouts that it was made for.

use std::fmt;

use stridewise_layout::{Layout, Shape};

use super::checks::{check_plannable, check_shape};
use super::plane::{MOST_INPUTS, Strided};
use super::planned::Expected;
use super::traversal::Traversal;
use crate::engine::machine::Machine;
use crate::error::{KernelError, Result};

#[derive(Clone, Debug)]
pub(crate) struct PlannedMap {
    inputs: Vec<Expected>,
    output: Layout,
    traversal: Traversal,
}

impl PlannedMap {
    pub fn new(inputs: &[(&Layout, usize)], output: &Layout, machine: Machine) -> Result<Self> {
        let widest =
            inputs.iter().map(|input| input.1).max().filter(|_| inputs.len() <= MOST_INPUTS);
        let widest = widest.ok_or(KernelError::InputCount { found: inputs.len() })?;
        check_shape(output, &Shape::common(inputs.iter().map(|input| input.0.shape()))?)?;
        check_plannable(output, widest)?;
        let mut operands = vec![Strided::new(output, widest)];
        operands.extend(inputs.iter().map(|&(layout, width)| Strided::new(layout, width)));
        let inputs = inputs.iter().map(|&(layout, width)| Expected::new(layout, width, machine));
        let inputs = inputs.collect::<Result<_>>()?;
        Ok(PlannedMap {
            inputs,
            output: output.clone(),
            traversal: Traversal::new(&operands, false, machine),
        })
    }

    /// Checks each input's layout and width.
    pub fn check_inputs(
        &self,
        inputs: &mut dyn ExactSizeIterator<Item = (&Layout, usize)>,
    ) -> Result<()> {
        let (planned, found) = (self.inputs.len(), inputs.len());
        if found != planned {
            return Err(KernelError::PlanInputs { planned, found });
        }
        self.inputs
            .iter()
            .zip(inputs)
            .try_for_each(|(expected, (layout, width))| expected.check(layout, width))
    }

    pub fn output(&self) -> &Layout {
        &self.output
    }

    pub fn traversal(&self) -> &Traversal {
        &self.traversal
    }
}

impl fmt::Display for PlannedMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "map of {} inputs: {}", self.inputs.len(), self.traversal)
    }
}
