//! Copying from any layout to any other.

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
        checks::{check_plannable, check_planned, check_shape},
        plane::Strided,
        traversal::CopyRoutes,
    },
    run::{address::Source, cloning::clone_into, elementwise, threads::Threads, typed::unchanged},
};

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
pub struct CopyPlan {
    from: Expected,
    to: Layout,
    routes: CopyRoutes,
}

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
        let from = Expected::new(from, width, machine)?;
        check_plannable(to, width)?;
        check_shape(to, from.layout.shape())?;
        let mut routes = CopyRoutes::default();
        routes.plan([to, &from.layout].map(|it| Strided::new(it, width)), None, machine);
        Ok(CopyPlan { from, to: to.clone(), routes })
    }

    /// Copies `input` into `output`, which must have the planned shapes and strides.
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
        let layout_room = &mut None;
        let source = self.from.admit(input.erased(layout_room), threads)?;
        // SAFETY: the source is a view of `T`, and both operands suit the plan.
        unsafe { execute(&source, planned_sink(output, &self.to)?, Some(&self.routes)) }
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
        check_planned("input", &self.from.layout, from)?;
        let outlet = &bytes::outlet(output, [to, &self.to], self.from.width)?;
        let source = &self.from.admit(bytes::source(input, from, self.from.width)?, threads)?;
        // SAFETY: the layouts are the plan's, and lie inside two distinct borrowed buffers.
        unsafe { elementwise::copy(source, outlet, Some(&self.routes)) }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for CopyPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "copy of {}-byte elements: {}", self.from.width, self.routes)
    }
}

#[inline(always)]
pub(super) fn copy<I, D>(input: &I, target: D) -> Result<Done<D, I::Element>>
where
    I: Input<Element: NoUninit + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    let layout_room = &mut None;
    let source = input.erased(layout_room);
    // SAFETY: the sink has the source's shape and type, and there is no plan to match.
    unsafe { execute(&source, target.sink(source.layout.shape())?, None) }
}

/// # Safety
/// The source holds the sink's values and has its shape. `routes` are for their layouts.
#[inline(always)]
unsafe fn execute<S: Sink<Value: NoUninit> + Sync>(
    source: &Source<'_>,
    sink: S,
    routes: Option<&CopyRoutes>,
) -> Result<S::Done> {
    // SAFETY: a shared view cannot overlap the sink, and the copy writes every position.
    unsafe {
        unchanged(&sink, |outlet| elementwise::copy(source, outlet, routes))?;
        Ok(sink.finish())
    }
}

pub(super) fn clone<I: Input<Element: Clone>, D: Target<I::Element>>(
    input: &I,
    target: D,
) -> Result<Done<D, I::Element>> {
    let layout_room = &mut None;
    let source = input.erased(layout_room);
    // SAFETY: the source is a shared view of the sink's values.
    Ok(unsafe { clone_into(&source, target.sink(source.layout.shape())?) })
}
