//! Surrounding a view with a constant or with its own elements.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::AsView;
use stridewise_layout::Layout;
use stridewise_output::{Output, plumbing::Sink};

use super::{
    bytes,
    operand::{Expected, Input},
    target::{Done, Target, planned_sink},
};
use crate::{
    error::Result,
    machine::Machine,
    plan::{
        checks::{check_plannable, check_shape, check_width},
        pad::{PadMode, PadRoute, padded_shape},
    },
    run::{
        self,
        address::{Address, Source},
        threads::Threads,
        typed::unchanged,
    },
};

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
pub struct PadPlan {
    input: Expected,
    output: Layout,
    route: PadRoute,
}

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
        let widths = widths.as_ref();
        check_shape(output, &padded_shape(input, widths)?)?;
        let expected = Expected::new(input, width, machine)?;
        check_plannable(output, 1)?;
        let route = PadRoute::new(input, widths, output, width, None, machine);
        Ok(PadPlan { input: expected, output: output.clone(), route })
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
        let layout_room = &mut None;
        let source = self.input.admit(input.erased(layout_room), threads)?;
        // SAFETY: the source is a view of `T`, and both operands suit the plan.
        unsafe { execute(&source, &self.route, &mode, planned_sink(output, &self.output)?) }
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
        let width = self.input.width;
        if let PadMode::Constant(value) = mode {
            check_width(width, value.len())?;
        }
        let source = self.input.admit(bytes::source(input, from, width)?, threads)?;
        let outlet = &bytes::outlet(output, [to, &self.output], width)?;
        // SAFETY: both operands suit the plan, and a constant is an element that stays borrowed.
        unsafe {
            run::pad::pad(
                &source,
                &self.route,
                mode.map(|value| Address::of(value.as_ptr())),
                outlet,
            )
        }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for PadPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.route.fmt(f)
    }
}

/// # Safety
/// The source holds the sink's values, and the route is for both.
unsafe fn execute<S: Sink<Value: NoUninit + Send + Sync> + Sync>(
    source: &Source<'_>,
    route: &PadRoute,
    mode: &PadMode<S::Value>,
    sink: S,
) -> Result<S::Done> {
    // SAFETY: a constant stays borrowed, and every position is then written.
    unsafe {
        unchanged(&sink, |outlet| {
            run::pad::pad(source, route, mode.map(|value| Address::of(value)), outlet)
        })?;
        Ok(sink.finish())
    }
}

pub(super) fn pad<I, D>(
    input: &I,
    widths: &[(usize, usize)],
    mode: PadMode<I::Element>,
    target: D,
) -> Result<Done<D, I::Element>>
where
    I: Input<Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let layout_room = &mut None;
    let source = input.erased(layout_room);
    let sink = target.sink(&padded_shape(source.layout, widths)?)?;
    let route = PadRoute::new(
        source.layout,
        widths,
        sink.layout(),
        source.width,
        Some(D::Sink::LENDS),
        source.machine(),
    );
    // SAFETY: the route was just made for these operands.
    unsafe { execute(&source, &route, &mode, sink) }
}
