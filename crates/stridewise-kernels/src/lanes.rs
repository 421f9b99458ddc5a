//! A user's slice kernel, called on each lane along an axis.

use std::{fmt, slice};

use bytemuck::{NoUninit, Zeroable};
use stridewise_access::{AsView, AsViewMut, ViewMut};
use stridewise_index::LoopNest;
use stridewise_layout::{Axis, Layout, plumbing::Tuple};
use stridewise_output::{Output, plumbing::Sink};

use crate::{
    Input, KernelError, Machine, Result, Threads,
    arch::Isa,
    engine::Stores,
    mover::{Steps, Table},
    operand::{
        Address, Operand, check_plannable, check_planned, check_shape, check_width, planned_sink,
    },
    strips::{Emit, Gather, Packing, Results, Scatter, Strips, ordered_nest, scratch},
    tuning::{LANE_TILE_BYTES, LINE, OUTPUT_RUN_BYTES},
};

type LaneKernel<'k, T, U> = dyn Fn(&[T], &mut [U]) + Sync + 'k;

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
    input: Layout,
    output: Layout,
    width: usize,
    machine: Machine,
    /// Over the other axes: the input, then the output.
    lanes: LoopNest<2>,
    /// The length and the stride of the input's lanes, then the output's.
    lens: [usize; 2],
    steps: [isize; 2],
}

/// A layout's extent and stride along an axis; the stride is 1 where it means nothing.
pub(crate) fn lane_of(layout: &Layout, axis: usize) -> (usize, isize) {
    let extent = layout.shape()[axis];
    (extent, if extent > 1 && !layout.is_empty() { layout.strides()[axis] } else { 1 })
}

/// `shape` with another extent along `axis`.
pub(crate) fn with_extent(shape: &[usize], axis: usize, extent: usize) -> stridewise_layout::Shape {
    (0..shape.len()).map(|at| if at == axis { extent } else { shape[at] }).collect()
}

/// The distance between lanes in scratch: whole lines, and not so many that they share cache sets.
pub(crate) fn lane_pitch(len: usize, width: usize) -> usize {
    let per_line = (LINE / width.max(1)).max(1);
    if len < 4 * per_line { len } else { (len.div_ceil(per_line) | 1).saturating_mul(per_line) }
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
        let written = output.shape().get(axis).unwrap_or(&input.shape()[axis]);
        check_shape(output, &with_extent(input.shape(), axis, *written))?;
        check_plannable(input, width)?;
        check_plannable(output, 1)?;
        let lanes = ordered_nest([input, output], (0..input.rank()).filter(|&other| other != axis));
        let (from, to) = (lane_of(input, axis), lane_of(output, axis));
        Ok(LanePlan {
            input: input.clone(),
            output: output.clone(),
            width,
            machine,
            lanes,
            lens: [from.0, to.0],
            steps: [from.1, to.1],
        })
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
        self.map(&input.operand().on(threads), planned_sink(output, &self.output)?, &kernel)
    }

    /// Calls `kernel` on each lane of `target`, which must have the shape and strides of both the
    /// planned input and the planned output.
    pub fn run_in_place<T: NoUninit + Send>(
        &self,
        mut target: impl AsViewMut<Element = T>,
        kernel: impl Fn(&mut [T]) + Sync,
        threads: Threads<'_>,
    ) -> Result<()> {
        self.update(target.as_view_mut(), &kernel, threads)
    }

    pub(crate) fn map<T, S>(
        &self,
        input: &Operand<'_, T>,
        sink: S,
        kernel: &LaneKernel<'_, T, S::Value>,
    ) -> Result<S::Done>
    where
        T: NoUninit + Sync,
        S: Sink<Value: NoUninit + Zeroable + Send> + Sync,
    {
        check_width::<T>(self.width)?;
        check_planned("input", &self.input, input.layout)?;
        check_planned("output", &self.output, sink.layout())?;
        let (results, [read, written]) = (Results::new(sink)?, self.lens);
        // SAFETY: the layouts are the plan's. `walk` gives a readable lane and room for a result,
        // which zeroes initialise, and emits each lane once.
        unsafe {
            let call = |from: *mut T, to: *mut S::Value| {
                to.write_bytes(0, written);
                kernel(slice::from_raw_parts(from, read), slice::from_raw_parts_mut(to, written));
            };
            self.walk(
                input.first(),
                false,
                &call,
                Some((&results.emitter(|value| value), results.bytes())),
                input.threads,
            )?;
            Ok(results.finish())
        }
    }

    pub(crate) fn update<T: NoUninit + Send>(
        &self,
        mut target: ViewMut<'_, T>,
        kernel: &(dyn Fn(&mut [T]) + Sync),
        threads: Threads<'_>,
    ) -> Result<()> {
        check_width::<T>(self.width)?;
        check_planned("input", &self.input, target.layout())?;
        check_planned("output", &self.output, target.layout())?;
        let first = Address::of(target.as_mut_ptr().wrapping_offset(target.layout().offset()));
        let results = Results::new(Output::<T>::into_sink(target))?;
        // SAFETY: the layout is the plan's, and the view's pointer serves both to read and to
        // write. Each lane is one thread's, and is read before it is written.
        unsafe {
            let call =
                |lane: *mut T, _: *mut T| kernel(slice::from_raw_parts_mut(lane, self.lens[0]));
            let emit = results.emitter(|value| value);
            self.walk(first, true, &call, (self.steps[0] != 1).then_some((&emit, 0)), threads)
        }
    }

    fn strips(&self, result_width: usize) -> Strips<'_, 2> {
        let lane_bytes = self.lens[0]
            .saturating_mul(self.width)
            .max(self.lens[1].saturating_mul(result_width))
            .max(1);
        // Strided lanes come a few lines' worth at a time, and short ones by the batch.
        let wanted = if self.steps == [1, 1] { 1 } else { OUTPUT_RUN_BYTES / self.width.max(1) };
        let least = if self.steps == [1, 1] {
            1
        } else {
            (LINE / self.width.max(1)).min(8 * LANE_TILE_BYTES / lane_bytes)
        };
        let lanes = wanted
            .min(LANE_TILE_BYTES / lane_bytes)
            .max(least)
            .max(LANE_TILE_BYTES / 16 / lane_bytes);
        Strips::new(&self.lanes, least, lanes)
    }

    /// Calls `call` with each lane, made contiguous, and with room for its results, then emits
    /// those. `in_place` makes the two the same.
    ///
    /// # Safety
    /// `first` is the planned input's first element, and `call` initialises the results. The
    /// duties of `emit` hold for the planned output, of which it also has the size in bytes.
    unsafe fn walk<T, U>(
        &self,
        first: Address,
        in_place: bool,
        call: &(dyn Fn(*mut T, *mut U) + Sync),
        emit: Option<(&Emit<'_, U>, usize)>,
        threads: Threads<'_>,
    ) -> Result<(), KernelError> {
        let (strips, isa, width) =
            (self.strips(size_of::<U>()), Isa::new(self.machine.simd()), self.width);
        let pitches = [lane_pitch(self.lens[0], width), lane_pitch(self.lens[1], size_of::<U>())];
        let (stages, output_bytes) = (self.steps[0] != 1, emit.map_or(0, |emit| emit.1));
        let room = || {
            let tile =
                |used: bool, pitch: usize| strips.width.saturating_mul(pitch) * usize::from(used);
            Ok((
                scratch::<T>(tile(stages, pitches[0]))?,
                scratch::<U>(tile(!in_place, pitches[1]))?,
                scratch::<U>(Scatter::room::<U>())?,
            ))
        };
        // A slice kernel does more for each byte than a copy does.
        let threads = threads.at_most(self.machine.useful_threads(
            self.input.len().max(self.output.len()).saturating_mul(8 * width.max(1)),
        ));
        threads.divide_with(strips.count, room, &|(staged, made, spare), numbers| {
            let [from, to] = &mut [const { Table::new() }; 2];
            let (lane_steps, along) =
                (strips.steps(0, width, from), Steps::even(self.steps[0] * width as isize));
            let gather = stages.then(|| {
                Gather::new(
                    lane_steps,
                    along,
                    [strips.width, self.lens[0]],
                    Packing::Lanes(pitches[0]),
                    width,
                    isa,
                )
            });
            let size = [strips.width, self.lens[1].max(1)];
            let scatter = Scatter::new::<U>(
                strips.steps(1, 1, to),
                self.steps[1],
                size,
                Packing::Lanes(pitches[1]),
                isa,
            );
            let results = if in_place { staged.pointer().cast() } else { made.pointer() };
            Stores::scope(isa, self.machine.streams(output_bytes), &mut |mut stores| {
                for strip in numbers.clone().map(|number| strips.get(number)) {
                    let (source, lanes) = (first.at::<T>(strip.offsets[0]), strip.lanes.len());
                    // SAFETY: the caller's duty; the scratch holds a tile.
                    unsafe {
                        if let Some(gather) = &gather {
                            gather.run(source, staged.pointer(), lanes, self.lens[0]);
                        }
                        for lane in 0..lanes {
                            let from = if stages || self.lens[0] == 0 {
                                staged.pointer().add(lane * pitches[0])
                            } else {
                                source.byte_offset(lane_steps.at(lane))
                            };
                            call(from, results.wrapping_add(lane * pitches[1]));
                        }
                        if let Some((emit, _)) = emit.filter(|_| self.lens[1] > 0) {
                            scatter.run(
                                &mut stores,
                                emit,
                                strip.offsets[1],
                                results,
                                [lanes, self.lens[1]],
                                spare.pointer(),
                            );
                        }
                    }
                }
            });
        })
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for LanePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (how, lanes) = (
            if self.steps[0] == 1 { "where they lie" } else { "staged" },
            Tuple(self.lanes.loops()),
        );
        write!(
            f,
            "lanes of {} x {} bytes, {how}, {} at a time, for {lanes}",
            self.lens[0],
            self.width,
            self.strips(self.width).width
        )
    }
}
