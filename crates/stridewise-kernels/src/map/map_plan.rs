//! The plan form of a map.

use std::fmt;

use stridewise_layout::Layout;
use stridewise_output::Output;

use super::inputs::Inputs;
use crate::engine::{Given, Machine, PlannedMap, Threads, map_planned};
use crate::error::Result;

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
pub struct MapPlan(PlannedMap);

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
        PlannedMap::new(inputs, output, machine).map(MapPlan)
    }

    /// Maps `inputs` into `output`, which must have the planned shapes and strides.
    pub fn run<I: Inputs, U, O: Output<U, Sink: Sync>>(
        &self,
        inputs: I,
        output: O,
        closure: impl Fn(I::Values) -> U + Sync,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        map_planned(&self.0, &inputs, Given(output), closure, threads)
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for MapPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
