//! A join's route, with the layouts that it was made for.

use std::fmt;

use stridewise_access::plumbing::reserve;
use stridewise_layout::Layout;

use super::concatenate::{Join, JoinRoute, Layouts, is_alike};
use crate::engine::{Machine, check_plannable, check_planned, check_shape, check_width};
use crate::error::{KernelError, Result};

#[derive(Clone, Debug)]
pub(crate) struct PlannedJoin {
    /// Each layout, with how many inputs in a row have it.
    inputs: Vec<(Layout, usize)>,
    output: Layout,
    width: usize,
    machine: Machine,
    join: Join,
    route: JoinRoute,
}

impl PlannedJoin {
    pub fn new(
        join: Join,
        inputs: &[&Layout],
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        check_shape(output, &join.shape(&inputs)?)?;
        check_plannable(output, 1)?;
        let lots = || inputs.chunk_by(|a, b| is_alike(a, b));
        lots().try_for_each(|lot| check_plannable(lot[0], width))?;
        let mut kept = reserve(lots().count())?;
        kept.extend(lots().map(|lot| (lot[0].clone(), lot.len())));
        let route = JoinRoute::new(join, &inputs, output, width, None, machine)?;
        Ok(PlannedJoin { inputs: kept, output: output.clone(), width, machine, join, route })
    }

    pub fn check(&self, inputs: &dyn Layouts, width: usize) -> Result<()> {
        check_width(self.width, width)?;
        let (planned, found) = (self.inputs.iter().map(|lot| lot.1).sum(), inputs.count());
        if found != planned {
            return Err(KernelError::PlanInputs { planned, found });
        }
        let layouts =
            self.inputs.iter().flat_map(|(layout, count)| std::iter::repeat_n(layout, *count));
        layouts
            .enumerate()
            .try_for_each(|(input, planned)| check_planned("input", planned, inputs.layout(input)))
    }

    pub fn output(&self) -> &Layout {
        &self.output
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn decisions(&self) -> (Join, &JoinRoute, Machine) {
        (self.join, &self.route, self.machine)
    }
}

impl fmt::Display for PlannedJoin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "join of {}-byte elements: {}", self.width, self.route)?;
        let streams = self.machine.streams(self.output.len().saturating_mul(self.width));
        f.write_str(if streams && matches!(self.route, JoinRoute::Rows(_)) {
            ", streamed"
        } else {
            ""
        })
    }
}
