//! Joining views along an axis that they have, or along a new one.

use std::{fmt, ops::Range};

use bytemuck::NoUninit;
use stridewise_access::{AsView, Tensor};
use stridewise_index::{Loop, LoopNest};
use stridewise_layout::{Axis, Layout, Shape, plumbing::element_count};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    memory_order,
    spool::{Band, Piece, for_each_band},
    target::{self, Target},
};
use crate::{
    Input, KernelError, Machine, Result, Threads,
    engine::Traversal,
    lanes::with_extent,
    operand::{
        Address, allocate, check_plannable, check_planned, check_shape, check_width, planned_sink,
        sink_of,
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Join {
    Concatenate,
    Stack,
}

impl Join {
    /// The axis, as the output numbers it, and the output's shape.
    fn shape(self, axis: impl Axis, inputs: &[&Layout]) -> Result<(usize, Shape)> {
        let first = inputs.first().ok_or(KernelError::NothingToJoin)?;
        let axis = axis.resolve(first.rank() + usize::from(self == Join::Stack))?;
        Ok((axis, self.shape_along(axis, inputs)?))
    }

    fn shape_along(self, axis: usize, inputs: &[&Layout]) -> Result<Shape> {
        let (first, stacks) = (inputs[0].shape(), self == Join::Stack);
        let mut total = 0_usize;
        for (input, shape) in inputs.iter().map(|input| input.shape()).enumerate() {
            let agrees = |at: usize| shape[at] == first[at] || (at == axis && !stacks);
            if shape.len() != first.len() || !(0..first.len()).all(agrees) {
                let (found, first) = (shape.to_vec(), first.to_vec());
                return Err(match self {
                    Join::Concatenate => {
                        KernelError::CannotConcatenate { input, found, first, axis }
                    }
                    Join::Stack => KernelError::CannotStack { input, found, first },
                });
            }
            total = total.saturating_add(if stacks { 1 } else { shape[axis] });
        }
        let after = &first[axis + usize::from(!stacks)..];
        let shape: Shape =
            [&first[..axis], &[total], after].into_iter().flatten().copied().collect();
        element_count(&shape)?;
        Ok(shape)
    }
}

/// An input that is not empty, and its block of the output.
struct Part {
    input: usize,
    /// Of the output's rank.
    layout: Layout,
    /// Where it starts along the axis.
    start: usize,
}

/// What one input gives to each row of the output.
#[derive(Clone, Debug)]
struct Run {
    input: usize,
    columns: Range<usize>,
    rows: LoopNest<1>,
}

/// An output whose rows are each one contiguous run of every input.
#[derive(Clone, Debug)]
struct Rows {
    output: LoopNest<1>,
    len: usize,
    runs: Vec<Run>,
    /// This many rows at a time are evenly spaced in every operand.
    stretch: usize,
}

impl Rows {
    /// `output` is canonical.
    fn new(output: &Layout, axis: usize, parts: &[Part]) -> Option<Rows> {
        let order = memory_order(output);
        // An axis of extent 1 has no place in the order, and is best put first.
        let cut = order.iter().position(|&it| it == axis).filter(|_| output.shape()[axis] > 1);
        let (outer, inner) = order.split_at(cut.unwrap_or(0));
        let nest = |layout: &Layout, axes: &[usize]| {
            let each =
                |&at: &usize| Loop { extent: layout.shape()[at], strides: [layout.strides()[at]] };
            LoopNest::from_loops(axes.iter().map(each), [0])
        };
        let run_len = |layout: &Layout| {
            let run = nest(layout, inner);
            (run.loops().len() <= 1 && run.inner().strides == [1]).then_some(run.len())
        };
        let (len, mut runs) = (run_len(output)?, Vec::with_capacity(parts.len()));
        for Part { input, layout, start } in parts {
            let start = start * (len / output.shape()[axis]);
            let columns = start..start + run_len(layout)?;
            runs.push(Run { input: *input, columns, rows: nest(layout, outer) });
        }
        let output = nest(output, outer);
        // Each is a product of the last few extents, so the least divides the others.
        let stretch = runs.iter().map(|run| run.rows.inner().extent).min()?;
        Some(Rows { stretch: stretch.min(output.inner().extent), output, len, runs })
    }

    /// # Safety
    /// `firsts` are the first elements of the planned inputs, and `target` is the planned output.
    unsafe fn write(&self, firsts: &[Address], target: &Target<'_>) {
        let width = target.width;
        let start_of = |rows: &LoopNest<1>, row| rows.offsets_at(row).expect("the row exists")[0];
        target.divide(self.output.len() * self.len, 1, &|spool, positions| {
            for_each_band(positions, self.len, |row, most, columns| {
                let runs =
                    &self.runs[self.runs.partition_point(|it| it.columns.end <= columns.start)
                        ..self.runs.partition_point(|it| it.columns.start < columns.end)];
                let pieces = runs.iter().map(|run| {
                    let start = run.columns.start.max(columns.start);
                    let first = start_of(&run.rows, row) + (start - run.columns.start) as isize;
                    let row_step = run.rows.inner().strides[0] * width as isize;
                    let bytes = (run.columns.end.min(columns.end) - start) * width;
                    Piece::run(firsts[run.input].bytes(first, width), row_step, bytes)
                });
                let band = Band {
                    first: start_of(&self.output, row) + columns.start as isize,
                    pitch: self.output.inner().strides[0],
                    rows: most.min(self.stretch - row % self.stretch),
                    len: columns.len(),
                    pieces: runs.len(),
                };
                // SAFETY: the caller's duty. The runs cover each row, and each thread has its own
                // positions.
                unsafe { spool.band(band, pieces) };
                band.rows
            });
        });
    }
}

/// An input's tiled copy to the block of the output at `offset`.
#[derive(Clone, Debug)]
struct Block {
    input: usize,
    offset: isize,
    traversal: Traversal<2>,
}

#[derive(Clone, Debug)]
enum Route {
    Rows(Box<Rows>),
    Blocks(Vec<Block>),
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
    inputs: Vec<Layout>,
    output: Layout,
    width: usize,
    machine: Machine,
    route: Route,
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
        Self::checked(Join::Concatenate, axis, inputs, output, width, machine)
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
        Self::checked(Join::Stack, axis, inputs, output, width, machine)
    }

    fn checked(
        join: Join,
        axis: impl Axis,
        inputs: &[&Layout],
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        let (axis, shape) = join.shape(axis, inputs)?;
        check_shape(output, &shape)?;
        check_plannable(output, 1)?;
        inputs.iter().try_for_each(|input| check_plannable(input, width))?;
        let inputs = inputs.iter().copied().cloned().collect();
        Ok(Self::plan(join, axis, inputs, output.clone(), width, machine))
    }

    /// The shapes have been checked.
    fn plan(
        join: Join,
        axis: usize,
        inputs: Vec<Layout>,
        output: Layout,
        width: usize,
        machine: Machine,
    ) -> Self {
        let (mut parts, mut start) = (Vec::with_capacity(inputs.len()), 0);
        for (input, layout) in inputs.iter().enumerate().filter(|input| !input.1.is_empty()) {
            let layout = match join {
                Join::Concatenate => layout.clone(),
                Join::Stack => layout.insert_axis(axis).expect("the output has that axis"),
            };
            let extent = layout.shape()[axis];
            parts.push(Part { input, layout, start });
            start += extent;
        }
        let whole = output.canonical();
        let block = |part: &Part| {
            let shape = with_extent(whole.shape(), axis, part.layout.shape()[axis]);
            let block = Layout::new(shape, whole.strides(), 0).expect("it is part of the output");
            let traversal = Traversal::new([&block, &part.layout], [width; 2], machine);
            let offset = part.start as isize * whole.strides()[axis];
            Block { input: part.input, offset, traversal }
        };
        let route = match Rows::new(&whole, axis, &parts) {
            Some(rows) => Route::Rows(Box::new(rows)),
            None => Route::Blocks(parts.iter().map(block).collect()),
        };
        ConcatenatePlan { inputs, output, width, machine, route }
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
        check_width::<T>(self.width)?;
        if inputs.len() != self.inputs.len() {
            return Err(KernelError::PlanInputs {
                planned: self.inputs.len(),
                found: inputs.len(),
            });
        }
        for (planned, input) in self.inputs.iter().zip(inputs) {
            check_planned("input", planned, input.operand().layout)?;
        }
        // SAFETY: the plan's layouts and width were just checked.
        unsafe { self.execute(inputs, planned_sink(output, &self.output)?, threads) }
    }

    /// # Safety
    /// The operands have the planned layouts and width.
    unsafe fn execute<T: NoUninit + Send + Sync, S: Sink<Value = T> + Sync>(
        &self,
        inputs: &[impl Input<Element = T>],
        sink: S,
        threads: Threads<'_>,
    ) -> Result<S::Done> {
        let firsts: smallvec::SmallVec<[Address; 16]> =
            inputs.iter().map(|input| input.operand().first()).collect();
        // SAFETY: the caller's duty; either route writes each position once.
        unsafe {
            target::write(sink, self.machine, threads, &|target| match &self.route {
                Route::Rows(rows) => rows.write(&firsts, target),
                Route::Blocks(blocks) => blocks.iter().for_each(|block| {
                    target.copy_block(&block.traversal, firsts[block.input], block.offset)
                }),
            })
        }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ConcatenatePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "join of {}-byte elements: ", self.width)?;
        match &self.route {
            Route::Rows(rows) => {
                let (count, len, runs) = (rows.output.len(), rows.len, rows.runs.len());
                let streamed = self.machine.streams(self.output.len().saturating_mul(self.width));
                write!(f, "{count} rows of {len} from {runs} runs")?;
                f.write_str(if streamed { ", streamed" } else { "" })
            }
            Route::Blocks(blocks) => {
                write!(f, "{} blocks", blocks.len())?;
                blocks.first().map_or(Ok(()), |first| write!(f, ", first {}", first.traversal))
            }
        }
    }
}

fn layouts_of(inputs: &[impl Input]) -> Vec<&Layout> {
    inputs.iter().map(|input| input.operand().layout).collect()
}

fn join_into<T, O>(
    join: Join,
    axis: impl Axis,
    inputs: &[impl Input<Element = T>],
    output: O,
) -> Result<O::Done>
where
    T: NoUninit + Send + Sync,
    O: Output<T, Sink: Sync>,
{
    let layouts = layouts_of(inputs);
    let (axis, shape) = join.shape(axis, &layouts)?;
    let (sink, first) = (sink_of(output, &shape)?, inputs[0].operand());
    let (layouts, output) = (layouts.into_iter().cloned().collect(), sink.layout().clone());
    let plan = ConcatenatePlan::plan(join, axis, layouts, output, size_of::<T>(), first.machine());
    // SAFETY: the plan is for these operands.
    unsafe { plan.execute(inputs, sink, first.threads) }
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
    let (axis, shape) = Join::Concatenate.shape(axis, &layouts_of(inputs))?;
    allocate(&shape, |output| concatenate_into(axis, inputs, output))
}

/// [`concatenate`] into an output.
pub fn concatenate_into<T: NoUninit + Send + Sync, O: Output<T, Sink: Sync>>(
    axis: impl Axis,
    inputs: &[impl Input<Element = T>],
    output: O,
) -> Result<O::Done> {
    join_into(Join::Concatenate, axis, inputs, output)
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
    let (axis, shape) = Join::Stack.shape(axis, &layouts_of(inputs))?;
    allocate(&shape, |output| stack_into(axis, inputs, output))
}

/// [`stack`] into an output.
pub fn stack_into<T: NoUninit + Send + Sync, O: Output<T, Sink: Sync>>(
    axis: impl Axis,
    inputs: &[impl Input<Element = T>],
    output: O,
) -> Result<O::Done> {
    join_into(Join::Stack, axis, inputs, output)
}
