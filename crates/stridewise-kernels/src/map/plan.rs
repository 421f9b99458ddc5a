//! The plan form of a map.

use std::{any::Any, array, fmt};

use stridewise_layout::{Layout, Shape};
use stridewise_output::Output;

use super::{Inputs, Route};
use crate::{
    KernelError, Machine, Result, Threads,
    engine::Traversal,
    operand::{check_plannable, check_planned, check_shape, planned_sink},
};

#[derive(Clone, Debug)]
enum Traversals {
    One(Box<Traversal<2>>),
    Two(Box<Traversal<3>>),
    Three(Box<Traversal<4>>),
    Four(Box<Traversal<5>>),
}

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
    inputs: Vec<(Layout, usize)>,
    output: Layout,
    traversal: Traversals,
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
        fn plan<const N: usize>(
            operands: &[(Layout, usize)],
            machine: Machine,
        ) -> Box<Traversal<N>> {
            Box::new(Traversal::new(
                array::from_fn(|at| &operands[at].0),
                array::from_fn(|at| operands[at].1),
                machine,
            ))
        }
        let widest = inputs.iter().map(|input| input.1).max().filter(|_| inputs.len() <= 4);
        let widest = widest.ok_or(KernelError::InputCount { found: inputs.len() })?;
        check_shape(output, &Shape::common(inputs.iter().map(|input| input.0.shape()))?)?;
        let mut operands = vec![(output.clone(), widest)];
        for &(layout, width) in inputs {
            operands.push((layout.broadcast_to(output.shape())?, width));
        }
        operands.iter().try_for_each(|(layout, width)| check_plannable(layout, *width))?;
        let traversal = match inputs.len() {
            1 => Traversals::One(plan(&operands, machine)),
            2 => Traversals::Two(plan(&operands, machine)),
            3 => Traversals::Three(plan(&operands, machine)),
            _ => Traversals::Four(plan(&operands, machine)),
        };
        let inputs = inputs.iter().map(|&(layout, width)| (layout.clone(), width)).collect();
        Ok(MapPlan { inputs, output: output.clone(), traversal })
    }

    /// Maps `inputs` into `output`, which must have the planned shapes and strides.
    pub fn run<I: Inputs, U, O: Output<U, Sink: Sync>>(
        &self,
        inputs: I,
        output: O,
        closure: impl Fn(I::Values) -> U + Sync,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        let sources = inputs.sources();
        let (planned, found) = (self.inputs.len(), sources.as_ref().len());
        if found != planned {
            return Err(KernelError::PlanInputs { planned, found });
        }
        for ((layout, width), source) in self.inputs.iter().zip(sources.as_ref()) {
            check_planned("input", layout, source.layout)?;
            if source.width != *width {
                return Err(KernelError::PlanWidth { planned: *width, found: source.width });
            }
        }
        // SAFETY: everything was just checked against the plan.
        unsafe {
            inputs.apply(
                planned_sink(output, &self.output)?,
                closure,
                Route::Planned(self),
                threads,
            )
        }
    }

    /// The plan must have `N - 1` inputs.
    pub(super) fn traversal<const N: usize>(&self) -> &Traversal<N> {
        let traversal: &dyn Any = match &self.traversal {
            Traversals::One(traversal) => &**traversal,
            Traversals::Two(traversal) => &**traversal,
            Traversals::Three(traversal) => &**traversal,
            Traversals::Four(traversal) => &**traversal,
        };
        traversal.downcast_ref().expect("the number of inputs was checked")
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for MapPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let traversal: &dyn fmt::Display = match &self.traversal {
            Traversals::One(traversal) => traversal,
            Traversals::Two(traversal) => traversal,
            Traversals::Three(traversal) => traversal,
            Traversals::Four(traversal) => traversal,
        };
        write!(f, "map of {} inputs: {traversal}", self.inputs.len())
    }
}
