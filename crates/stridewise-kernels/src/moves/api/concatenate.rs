//! Joining views along an axis that they have, or along a new one.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::{AsView, Tensor};
use stridewise_layout::{Axis, Layout};
use stridewise_output::Output;

use crate::engine::{Given, Input, Machine, New, Threads, bytes};
use crate::error::Result;
use crate::moves::plan::concatenate::join_of;
use crate::moves::plan::planned_join::PlannedJoin;
use crate::moves::run::parts::{join, join_bytes, join_planned};

/// A [`concatenate`] or a [`stack`], planned once and run many times.
///
/// ```
/// use stridewise_kernels::{ConcatenatePlan, Layout, Threads, View};
///
/// let (left, right) = (View::row_major(&[1, 4], [2, 1])?, View::row_major(&[2, 3, 5, 6], [2, 2])?);
/// let output = Layout::row_major([2, 3])?;
/// let plan = ConcatenatePlan::new(&[left.layout(), right.layout()], 1, &output, size_of::<i32>())?;
/// let mut joined = [0; 6];
/// plan.run(&[left, right], &mut joined, Threads::ONE)?;
/// assert_eq!(joined, [1, 2, 3, 4, 5, 6]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct ConcatenatePlan(PlannedJoin);

impl ConcatenatePlan {
    /// Plans a [`concatenate`] of elements of `width` bytes for this processor.
    pub fn new(inputs: &[&Layout], axis: impl Axis, output: &Layout, width: usize) -> Result<Self> {
        Self::for_machine(inputs, axis, output, width, Machine::host())
    }

    /// Plans a [`concatenate`] for a given machine.
    pub fn for_machine(
        inputs: &[&Layout],
        axis: impl Axis,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        PlannedJoin::new(join_of(&inputs, axis, false)?, inputs, output, width, machine).map(Self)
    }

    /// Plans a [`stack`] of elements of `width` bytes for this processor.
    pub fn stack(
        inputs: &[&Layout],
        axis: impl Axis,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::stack_for_machine(inputs, axis, output, width, Machine::host())
    }

    /// Plans a [`stack`] for a given machine.
    pub fn stack_for_machine(
        inputs: &[&Layout],
        axis: impl Axis,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        PlannedJoin::new(join_of(&inputs, axis, true)?, inputs, output, width, machine).map(Self)
    }

    /// Joins `inputs` into `output`. They must have the planned shapes and strides.
    pub fn run<T, O>(
        &self,
        inputs: &[impl AsView<Element = T>],
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done>
    where
        T: NoUninit + Send + Sync,
        O: Output<T, Sink: Sync>,
    {
        join_planned(&self.0, inputs, Given(output), threads)
    }

    /// [`run`](Self::run) for elements that are known only by their width, as in
    /// [`CopyPlan::run_bytes`](crate::CopyPlan::run_bytes). Each input comes with its layout.
    pub fn run_bytes(
        &self,
        inputs: &[(&[u8], &Layout)],
        output: &mut [u8],
        to: &Layout,
        threads: Threads<'_>,
    ) -> Result<()> {
        join_bytes(&self.0, inputs, bytes::target(output, to, self.0.output())?, threads)
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ConcatenatePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The inputs one after another along `axis`. Their other extents must agree.
///
/// The first input's settings choose the threads, as in `concatenate(0, &[a.par(), b.par()])`.
///
/// ```
/// use stridewise_kernels::{View, concatenate};
///
/// let (left, right) = (View::row_major(&[1, 4], [2, 1])?, View::row_major(&[2, 3, 5, 6], [2, 2])?);
/// assert_eq!(concatenate(-1, &[left, right])?.as_slice(), [1, 2, 3, 4, 5, 6]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
pub fn concatenate<T: NoUninit + Send + Sync>(
    axis: impl Axis,
    inputs: &[impl Input<Element = T>],
) -> Result<Tensor<T>> {
    join(axis, false, inputs, New)
}

/// [`concatenate`] into an output.
pub fn concatenate_into<T: NoUninit + Send + Sync, O: Output<T, Sink: Sync>>(
    axis: impl Axis,
    inputs: &[impl Input<Element = T>],
    output: O,
) -> Result<O::Done> {
    join(axis, false, inputs, Given(output))
}

/// Inputs of one shape as the slices along a new axis, which is `axis` of the result.
///
/// The first input's settings choose the threads.
///
/// ```
/// use stridewise_kernels::{View, stack};
///
/// let pairs = stack(-1, &[View::from(&[1, 2, 3]), View::from(&[10, 20, 30])])?;
/// assert_eq!((pairs.shape(), pairs.as_slice()), (&[3, 2][..], &[1, 10, 2, 20, 3, 30][..]));
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
pub fn stack<T: NoUninit + Send + Sync>(
    axis: impl Axis,
    inputs: &[impl Input<Element = T>],
) -> Result<Tensor<T>> {
    join(axis, true, inputs, New)
}

/// [`stack`] into an output.
pub fn stack_into<T: NoUninit + Send + Sync, O: Output<T, Sink: Sync>>(
    axis: impl Axis,
    inputs: &[impl Input<Element = T>],
    output: O,
) -> Result<O::Done> {
    join(axis, true, inputs, Given(output))
}
