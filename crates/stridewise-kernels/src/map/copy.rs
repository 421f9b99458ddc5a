//! Copying from any layout to any other.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::AsView;
use stridewise_layout::Layout;
use stridewise_output::Output;

use crate::engine::{Call, CopyRoutes, Given, Input, Machine, Planned, Threads, bytes, copy};
use crate::error::Result;

/// A copy between two layouts, planned once and run many times.
///
/// It depends on shapes, strides and the element width, not on base offsets or the element type.
///
/// ```
/// use stridewise_kernels::{CopyPlan, Layout, Threads, View};
///
/// let (from, to) = (Layout::column_major([2, 3])?, Layout::row_major([2, 3])?);
/// let plan = CopyPlan::new(&from, &to, size_of::<u16>())?;
/// let mut rows = [0_u16; 6];
/// plan.run(View::new(&[1, 4, 2, 5, 3, 6], from)?, &mut rows, Threads::ONE)?;
/// assert_eq!(rows, [1, 2, 3, 4, 5, 6]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct CopyPlan(Planned<CopyRoutes>);

impl CopyPlan {
    /// Plans for this processor. The layouts must have one shape.
    pub fn new(from: &Layout, to: &Layout, width: usize) -> Result<CopyPlan> {
        CopyPlan::for_machine(from, to, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        from: &Layout,
        to: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<CopyPlan> {
        Planned::new(&(), [from, to], width, machine).map(CopyPlan)
    }

    /// Copies `input` into `output`, which must have the planned shapes and strides.
    #[inline(always)]
    pub fn run<T, O>(
        &self,
        input: impl AsView<Element = T>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done>
    where
        T: NoUninit + Sync,
        O: Output<T, Sink: Sync>,
    {
        copy(Call::planned(input.erased(&mut None), &self.0, threads)?, Given(output))
    }

    /// Copies elements whose type is known only by its width, between buffers of any alignment.
    ///
    /// `from` and `to` count in elements and must have the planned shapes and strides.
    pub fn run_bytes(
        &self,
        input: &[u8],
        from: &Layout,
        output: &mut [u8],
        to: &Layout,
        threads: Threads<'_>,
    ) -> Result<()> {
        let source = bytes::source(input, from, self.0.input().width)?;
        copy(Call::planned(source, &self.0, threads)?, bytes::target(output, to, self.0.output())?)
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for CopyPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "copy of {}-byte elements: {}", self.0.input().width, self.0.route())
    }
}
