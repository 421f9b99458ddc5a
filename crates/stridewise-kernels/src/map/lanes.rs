//! A user's slice kernel, called on each lane along an axis.

use std::fmt;

use bytemuck::{NoUninit, Zeroable};
use stridewise_access::{AsView, AsViewMut};
use stridewise_layout::{Axis, Layout};
use stridewise_output::Output;

use crate::engine::{
    Call, Given, Input, KeptScratch, LaneRequest, LaneRoute, Machine, Planned, Threads, map_lanes,
    update_lanes_by,
};
use crate::error::Result;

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
    planned: Planned<LaneRoute>,
    kept: KeptScratch,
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
        let len = *output.shape().get(axis).unwrap_or(&input.shape()[axis]);
        let planned = Planned::new(&LaneRequest { axis, len }, [input, output], width, machine)?;
        Ok(LanePlan { planned, kept: KeptScratch::default() })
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
        let room = &mut None;
        let call = Call::planned(input.erased(room), &self.planned, threads)?;
        map_lanes(call, Some(&self.kept), Given(output), &kernel)
    }

    /// Calls `kernel` on each lane of `target`, which must have the shape and strides of both the
    /// planned input and the planned output.
    pub fn run_in_place<T: NoUninit + Send>(
        &self,
        mut target: impl AsViewMut<Element = T>,
        kernel: impl Fn(&mut [T]) + Sync,
        threads: Threads<'_>,
    ) -> Result<()> {
        update_lanes_by(&self.planned, &self.kept, target.as_view_mut(), &kernel, threads)
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for LanePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.planned.route().fmt(f)
    }
}
