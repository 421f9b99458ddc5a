//! Gathering slices or elements by index.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::AsView;
use stridewise_index::{Loop, LoopNest};
use stridewise_layout::{Axis, Layout, Shape};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    indices::{Indices, Picked},
    lookup::{Lookup, check_rank, copy_each, mismatch},
    target::{self, Target},
};
use crate::{
    Input, Integer, Machine, Result, Threads, arch,
    lanes::with_extent,
    operand::{
        Address, Operand, check_plannable, check_planned, check_shape, check_width, planned_sink,
        sink_of,
    },
    tuning::{LONG_RUN_BYTES, PREFETCH_DISTANCE, SPOOL_BYTES},
};

/// What an index picks.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Take {
    /// A whole slice across the axis.
    Slices,
    /// One element of its own lane.
    Elements,
}

impl Take {
    pub fn shape(self, input: &Layout, axis: usize, indices: &Layout) -> Result<Shape> {
        let shape = input.shape();
        match self {
            Take::Slices => {
                let parts = [&shape[..axis], indices.shape(), &shape[axis + 1..]];
                Ok(parts.into_iter().flatten().copied().collect())
            }
            Take::Elements => {
                check_rank(input, axis, indices)?;
                Shape::common([&*with_extent(shape, axis, 1), indices.shape()])
                    .map_err(|_| mismatch(input, axis, indices))
            }
        }
    }

    /// The input's stride and the indices' along an axis of the output. The layouts are canonical,
    /// so broadcast axes have stride 0.
    fn strides(self, input: &Layout, axis: usize, indices: &Layout, along: usize) -> [isize; 2] {
        let (rank, input, indices) = (indices.rank(), input.strides(), indices.strides());
        match self {
            Take::Slices if along < axis => [input[along], 0],
            Take::Slices if along < axis + rank => [0, indices[along - axis]],
            Take::Slices => [input[along + 1 - rank], 0],
            Take::Elements => [if along == axis { 0 } else { input[along] }, indices[along]],
        }
    }
}

/// A [`take`](crate::Kernels::take) or a [`take_along_axis`](crate::Kernels::take_along_axis),
/// planned once and run with any indices of the planned shape and strides.
///
/// ```
/// use stridewise_kernels::{Layout, TakePlan, Threads, View};
///
/// let table = View::row_major(&[0, 1, 10, 11, 20, 21], [3, 2])?;
/// let (tokens, output) = (Layout::row_major([2])?, Layout::row_major([2, 2])?);
/// let plan = TakePlan::new(table.layout(), 0, &tokens, &output, size_of::<i32>())?;
/// let mut rows = [0; 4];
/// plan.run(table, View::from(&[-1, 0]), &mut rows, Threads::ONE)?;
/// assert_eq!(rows, [20, 21, 0, 1]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct TakePlan {
    input: Layout,
    indices: Layout,
    output: Layout,
    width: usize,
    machine: Machine,
    picked: Picked,
    lookup: Lookup,
}

impl TakePlan {
    /// Plans a `take` of elements of `width` bytes for this processor.
    pub fn new(
        input: &Layout,
        axis: impl Axis,
        indices: &Layout,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::for_machine(input, axis, indices, output, width, Machine::host())
    }

    /// Plans a `take` for a given machine.
    pub fn for_machine(
        input: &Layout,
        axis: impl Axis,
        indices: &Layout,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        Self::plan(
            Take::Slices,
            input,
            axis.resolve(input.rank())?,
            indices,
            output,
            width,
            machine,
        )
    }

    /// Plans a `take_along_axis` of elements of `width` bytes for this processor.
    pub fn along_axis(
        input: &Layout,
        axis: impl Axis,
        indices: &Layout,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::along_axis_for_machine(input, axis, indices, output, width, Machine::host())
    }

    /// Plans a `take_along_axis` for a given machine.
    pub fn along_axis_for_machine(
        input: &Layout,
        axis: impl Axis,
        indices: &Layout,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        Self::plan(
            Take::Elements,
            input,
            axis.resolve(input.rank())?,
            indices,
            output,
            width,
            machine,
        )
    }

    fn plan(
        take: Take,
        input: &Layout,
        axis: usize,
        indices: &Layout,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        check_shape(output, &take.shape(input, axis, indices)?)?;
        check_plannable(input, width)?;
        check_plannable(indices, 1)?;
        check_plannable(output, 1)?;
        let (from, by) = (input.canonical(), indices.canonical());
        let loops = (0..output.rank()).map(|along| {
            let [from, by] = take.strides(&from, axis, &by, along);
            Loop { extent: output.shape()[along], strides: [output.strides()[along], from, by] }
        });
        Ok(TakePlan {
            input: input.clone(),
            indices: indices.clone(),
            output: output.clone(),
            width,
            machine,
            picked: Picked::new(&from, axis),
            lookup: Lookup::new(&LoopNest::from_loops(loops, [0; 3]).into_memory_order()),
        })
    }

    /// Checks the indices, then gathers from `input` into `output`. All three must have the planned
    /// shapes and strides.
    pub fn run<T, O>(
        &self,
        input: impl AsView<Element = T>,
        indices: impl AsView<Element: Integer>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done>
    where
        T: NoUninit + Send + Sync,
        O: Output<T, Sink: Sync>,
    {
        let (input, indices) = (input.operand().on(threads), indices.operand());
        check_width::<T>(self.width)?;
        check_planned("input", &self.input, input.layout)?;
        check_planned("index operand", &self.indices, indices.layout)?;
        // SAFETY: the plan's layouts and width were just checked.
        unsafe { self.execute(&input, &indices, planned_sink(output, &self.output)?) }
    }

    /// # Safety
    /// The operands have the planned layouts and width.
    unsafe fn execute<T: NoUninit + Send + Sync, S: Sink<Value = T> + Sync>(
        &self,
        input: &Operand<'_, T>,
        indices: &Operand<'_, impl Integer>,
        sink: S,
    ) -> Result<S::Done> {
        let indices = Indices::check(indices, self.picked, self.machine, input.threads)?;
        // SAFETY: the caller's duty; `gather` writes each position once.
        unsafe {
            let fill = |target: &Target<'_>| self.gather(input.first(), &indices, target);
            target::write(sink, self.machine, input.threads, &fill)
        }
    }

    fn is_far(&self) -> bool {
        self.machine.prefetches(self.input.len().saturating_mul(self.width))
    }

    /// # Safety
    /// `first` is the planned input's first element, and the other operands are the planned ones.
    unsafe fn gather(&self, first: Address, indices: &Indices, target: &Target<'_>) {
        let (width, block, step) = (self.width, self.lookup.block, self.lookup.step());
        let (size, far) = (block * width, self.is_far());
        // Whether the entries of a run are one run of the output too.
        let joined = block == 1 || step == block as isize;
        let (batch, ahead) = ((SPOOL_BYTES / size).max(1), PREFETCH_DISTANCE.div_ceil(size));
        let source = |&offset: &isize| first.bytes(offset, width).cast_const();
        target.divide(self.lookup.len(), if block == 1 { step } else { 1 }, &|spool, entries| {
            // SAFETY: the caller's duty. The indices were checked, so each offset starts an entry
            // of the input, and each thread has its own entries of the output.
            let mut visit = |start: isize, offsets: &[isize], len: usize| unsafe {
                if !joined || size >= LONG_RUN_BYTES {
                    for (entry, offset) in offsets[..len].iter().enumerate() {
                        let later = offsets.get(entry + ahead).filter(|_| far).map(source);
                        spool.seek(start + entry as isize * step, block);
                        spool.copy(source(offset), size, later);
                    }
                    return;
                }
                spool.seek(start, len * block);
                for (number, now) in offsets[..len].chunks(batch).enumerate() {
                    // Out-of-order execution overlaps the misses of single elements by itself.
                    if far && block > 1 {
                        let later = offsets.iter().skip((number + 1) * batch).take(now.len());
                        later.for_each(|offset| arch::prefetch_bytes(source(offset), size));
                    }
                    let room = spool.room(now.len() * size);
                    let places = (0..now.len()).map(|entry| room.add(entry * size));
                    copy_each(size, now.iter().map(source).zip(places));
                }
            };
            // SAFETY: the caller's duty.
            unsafe { self.lookup.for_each_run(indices, entries, &mut visit) }
        });
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for TakePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let streamed = self.machine.streams(self.output.len().saturating_mul(self.width));
        write!(
            f,
            "take of {}-byte elements: {}{}{}",
            self.width,
            self.lookup,
            if self.is_far() && self.lookup.block > 1 { ", prefetched" } else { "" },
            if streamed { ", streamed" } else { "" }
        )
    }
}

/// The `_into` form.
pub(crate) fn take_into<T, O>(
    take: Take,
    input: &Operand<'_, T>,
    axis: impl Axis,
    indices: &Operand<'_, impl Integer>,
    output: O,
) -> Result<O::Done>
where
    T: NoUninit + Send + Sync,
    O: Output<T, Sink: Sync>,
{
    let axis = axis.resolve(input.layout.rank())?;
    let sink = sink_of(output, &take.shape(input.layout, axis, indices.layout)?)?;
    let (width, machine) = (size_of::<T>(), input.machine());
    let plan =
        TakePlan::plan(take, input.layout, axis, indices.layout, sink.layout(), width, machine)?;
    // SAFETY: the plan is for these operands.
    unsafe { plan.execute(input, indices, sink) }
}
