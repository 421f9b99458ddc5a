//! Joining views along an axis that they have, or along a new one.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::{AsView, Tensor, plumbing::reserve};
use stridewise_layout::{Axis, Layout};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    bytes,
    operand::Input,
    target::{Done, Given, New, Target, planned_sink},
};
use crate::{
    error::{KernelError, Result},
    machine::Machine,
    plan::{
        checks::{check_plannable, check_planned, check_shape, check_width},
        concatenate::{Join, JoinRoute, Layouts, is_alike},
    },
    run::{self, address::Source, concatenate::Parts, threads::Threads, typed::unchanged},
};

impl Layouts for &[&Layout] {
    fn count(&self) -> usize {
        self.len()
    }

    fn layout(&self, input: usize) -> &Layout {
        self[input]
    }
}

/// Inputs that lend their layouts.
struct Views<'v, I>(&'v [I]);

// SAFETY: every input is a view or a tensor, perhaps with settings that threads already share. Only
// its address and layout are read through this.
unsafe impl<I: Input<Element: Sync>> Sync for Views<'_, I> {}

impl<I: Input<Element: Sync>> Layouts for Views<'_, I> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn layout(&self, input: usize) -> &Layout {
        self.source(input).layout
    }
}

impl<I: Input<Element: Sync>> Parts for Views<'_, I> {
    fn source(&self, input: usize) -> Source<'_> {
        self.0[input].lent().expect("inputs of one type all lend a layout, or none does")
    }
}

/// Inputs that are known only by their width. Each is checked to hold its layout before it is read.
struct Buffers<'b> {
    inputs: &'b [(&'b [u8], &'b Layout)],
    width: usize,
}

impl Layouts for Buffers<'_> {
    fn count(&self) -> usize {
        self.inputs.len()
    }

    fn layout(&self, input: usize) -> &Layout {
        self.inputs[input].1
    }
}

impl Parts for Buffers<'_> {
    fn source(&self, input: usize) -> Source<'_> {
        let (bytes, layout) = self.inputs[input];
        // SAFETY: the plan has checked the layout against the bytes before it asks for this.
        unsafe { Source::of_bytes(bytes.as_ptr(), layout, self.width) }
    }
}

/// Inputs that were erased beforehand.
struct Sources<'s>(Vec<Source<'s>>);

impl Layouts for Sources<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn layout(&self, input: usize) -> &Layout {
        self.0[input].layout
    }
}

impl Parts for Sources<'_> {
    fn source(&self, input: usize) -> Source<'_> {
        self.0[input]
    }
}

/// Calls `work` with the inputs. Only accessors need a list, for their layouts.
#[inline(always)]
fn with_parts<I: Input<Element: Sync>, R>(
    inputs: &[I],
    work: impl FnOnce(&dyn Parts) -> Result<R>,
) -> Result<R> {
    if inputs.first().is_none_or(|input| input.lent().is_some()) {
        return work(&Views(inputs));
    }
    let (mut rooms, mut sources) = (reserve(inputs.len())?, reserve(inputs.len())?);
    rooms.resize(inputs.len(), None);
    sources.extend(inputs.iter().zip(&mut rooms).map(|(input, room)| input.erased(room)));
    work(&Sources(sources))
}

#[inline(always)]
fn join_of(inputs: &dyn Layouts, axis: impl Axis, stacks: bool) -> Result<Join> {
    if inputs.count() == 0 {
        return Err(KernelError::NothingToJoin);
    }
    Ok(Join { axis: axis.resolve(inputs.layout(0).rank() + usize::from(stacks))?, stacks })
}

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
pub struct ConcatenatePlan {
    /// Each layout, with how many inputs in a row have it.
    inputs: Vec<(Layout, usize)>,
    output: Layout,
    width: usize,
    machine: Machine,
    join: Join,
    route: JoinRoute,
}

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
        Self::plan(join_of(&inputs, axis, false)?, inputs, output, width, machine)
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
        Self::plan(join_of(&inputs, axis, true)?, inputs, output, width, machine)
    }

    fn plan(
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
        Ok(ConcatenatePlan { inputs: kept, output: output.clone(), width, machine, join, route })
    }

    fn check(&self, inputs: &dyn Layouts, width: usize) -> Result<()> {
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
        with_parts(inputs, |parts| {
            self.check(parts, size_of::<T>())?;
            let (sink, route) = (planned_sink(output, &self.output)?, Some(&self.route));
            // SAFETY: all the operands suit the plan, and every position is then written.
            unsafe {
                unchanged(&sink, |outlet| {
                    run::concatenate::concatenate(
                        self.join,
                        parts,
                        route,
                        outlet,
                        self.machine,
                        threads,
                    )
                })?;
                Ok(sink.finish())
            }
        })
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
        let parts = &Buffers { inputs, width: self.width };
        self.check(parts, self.width)?;
        inputs
            .iter()
            .try_for_each(|(input, from)| bytes::source(input, from, self.width).map(drop))?;
        let outlet = &bytes::outlet(output, [to, &self.output], self.width)?;
        // SAFETY: all the operands suit the plan.
        unsafe {
            run::concatenate::concatenate(
                self.join,
                parts,
                Some(&self.route),
                outlet,
                self.machine,
                threads,
            )
        }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ConcatenatePlan {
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

#[inline(always)]
fn join<I, D>(axis: impl Axis, stacks: bool, inputs: &[I], target: D) -> Result<Done<D, I::Element>>
where
    I: Input<Element: NoUninit + Send + Sync>,
    D: Target<I::Element, Sink: Sync>,
{
    with_parts(inputs, |parts| {
        let join = join_of(parts, axis, stacks)?;
        let (sink, first) = (target.sink(&join.shape(parts)?)?, parts.source(0));
        // SAFETY: the sink has the join's shape and type, and every position is then written.
        unsafe {
            unchanged(&sink, |outlet| {
                run::concatenate::concatenate(
                    join,
                    parts,
                    None,
                    outlet,
                    first.machine(),
                    first.threads,
                )
            })?;
            Ok(sink.finish())
        }
    })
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
