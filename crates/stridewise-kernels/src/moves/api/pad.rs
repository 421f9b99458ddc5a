//! Surrounding a view with a constant or with its own elements.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::AsView;
use stridewise_layout::Layout;
use stridewise_output::Output;

use crate::engine::{Call, Done, Given, InMemory, Input, Machine, Planned, Target, Threads, bytes};
use crate::error::Result;
use crate::moves::plan::pad::{PadMode, PadRoute};
use crate::moves::run;

/// A [`pad`](crate::Kernels::pad), planned once and run in any mode.
///
/// ```
/// use stridewise_kernels::{Layout, PadMode, PadPlan, Threads, View};
///
/// let signal = View::from(&[1, 2, 3]);
/// let plan = PadPlan::new(signal.layout(), [(2, 1)], &Layout::row_major([6])?, size_of::<i32>())?;
/// let mut padded = [0; 6];
/// plan.run(signal, PadMode::Reflect, &mut padded, Threads::ONE)?;
/// assert_eq!(padded, [3, 2, 1, 2, 3, 2]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PadPlan(Planned<PadRoute>);

impl PadPlan {
    /// Plans for this processor and elements of `width` bytes. `widths` has, for each axis, how
    /// many elements to add before it and after it.
    pub fn new(
        input: &Layout,
        widths: impl AsRef<[(usize, usize)]>,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::for_machine(input, widths, output, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        input: &Layout,
        widths: impl AsRef<[(usize, usize)]>,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        Planned::new(&widths.as_ref().into(), [input, output], width, machine).map(PadPlan)
    }

    /// Pads `input` into `output`, which must have the planned shapes and strides.
    pub fn run<T, O>(
        &self,
        input: impl AsView<Element = T>,
        mode: PadMode<T>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done>
    where
        T: NoUninit + Send + Sync,
        O: Output<T, Sink: Sync>,
    {
        run::pad::pad(
            Call::planned(input.erased(&mut None), &self.0, threads)?,
            &mode,
            Given(output),
        )
    }

    /// [`run`](Self::run) for elements that are known only by their width, as in
    /// [`CopyPlan::run_bytes`](crate::CopyPlan::run_bytes). A constant is the bytes of one element.
    pub fn run_bytes(
        &self,
        input: &[u8],
        from: &Layout,
        mode: PadMode<&[u8]>,
        output: &mut [u8],
        to: &Layout,
        threads: Threads<'_>,
    ) -> Result<()> {
        let source = bytes::source(input, from, self.0.input().width)?;
        let call = Call::planned(source, &self.0, threads)?;
        run::pad::pad_bytes(call, mode, bytes::target(output, to, self.0.output())?)
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for PadPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.route().fmt(f)
    }
}

pub(crate) fn pad<K: InMemory, I, D>(
    input: &I,
    widths: &[(usize, usize)],
    mode: PadMode<I::Element>,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<K, Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    run::pad::pad(Call::new(input.erased(&mut None), &widths.into()), &mode, target)
}
