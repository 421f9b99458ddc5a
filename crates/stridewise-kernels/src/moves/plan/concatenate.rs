//! Where the inputs of a concatenation or a stack go.

use std::fmt;

use smallvec::SmallVec;
use stridewise_access::AccessError;
use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::{PerAxis, element_count, per_axis, zeros};
use stridewise_layout::{Axis, Layout};

use super::lookup::memory_order;
use crate::engine::{CopyRoutes, Machine, Strided};
use crate::error::{KernelError, Result};

/// The inputs' layouts, by number. There may be millions, so they are not collected.
pub(crate) trait Layouts {
    fn count(&self) -> usize;
    fn layout(&self, input: usize) -> &Layout;
}

/// How inputs are joined.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Join {
    /// As the output numbers it.
    pub axis: usize,
    /// Whether the axis is a new one.
    pub stacks: bool,
}

impl Join {
    /// The output's shape. There is at least one input.
    #[inline]
    pub fn shape(self, inputs: &dyn Layouts) -> Result<PerAxis<usize>> {
        let (Join { axis, stacks }, first) = (self, inputs.layout(0).shape());
        let mut total = if stacks { 1 } else { first[axis] };
        for input in 1..inputs.count() {
            let shape = inputs.layout(input).shape();
            let agrees = |at: usize| shape[at] == first[at] || (at == axis && !stacks);
            if shape.len() != first.len() || !(0..first.len()).all(agrees) {
                let (found, first) = (shape.to_vec(), first.to_vec());
                return Err(match stacks {
                    false => KernelError::CannotConcatenate { input, found, first, axis },
                    true => KernelError::CannotStack { input, found, first },
                });
            }
            total = total.saturating_add(if stacks { 1 } else { shape[axis] });
        }
        let mut shape = zeros(first.len() + usize::from(stacks));
        for (at, extent) in shape.iter_mut().enumerate() {
            *extent = if at == axis { total } else { first[self.input_axis(at)] };
        }
        element_count(&shape)?;
        Ok(shape)
    }

    /// The inputs' number for an axis of the output that they have.
    #[inline]
    fn input_axis(self, axis: usize) -> usize {
        axis - usize::from(self.stacks && axis > self.axis)
    }

    /// An input's extent along the axis.
    #[inline]
    pub fn extent(self, input: &Layout) -> usize {
        if self.stacks { 1 } else { input.shape()[self.axis] }
    }

    /// The output's strides along the inputs' axes.
    #[inline]
    pub fn block_strides(self, output: &Layout) -> PerAxis<isize> {
        let skipped = |at: usize| usize::from(self.stacks && at >= self.axis);
        per_axis(output.rank() - usize::from(self.stacks), |at| output.strides()[at + skipped(at)])
    }

    /// An input's offsets over some axes of the output.
    fn nest(self, input: &Layout, axes: &[usize]) -> LoopNest<1> {
        let each = |&axis: &usize| match self.input_axis(axis) {
            _ if self.stacks && axis == self.axis => Loop::ONCE,
            own => Loop { extent: input.shape()[own], strides: [input.strides()[own]] },
        };
        LoopNest::from_loops(axes.iter().map(each), [0])
    }
}

/// What one input gives to each row of the output.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PartRun {
    pub input: usize,
    /// The column after its last.
    pub end: usize,
    /// The input's stride from one row to the next, within a stretch.
    pub pitch: isize,
}

/// An output whose rows are each one contiguous run of every input.
#[derive(Clone, Debug)]
pub(crate) struct JoinedRows {
    /// The axes outside a row, slowest first.
    outer: PerAxis<usize>,
    pub output: LoopNest<1>,
    pub len: usize,
    /// For the inputs that are not empty.
    pub runs: SmallVec<[PartRun; 16]>,
    /// This many rows at a time are evenly spaced in every operand.
    pub stretch: usize,
}

impl JoinedRows {
    fn new(join: Join, inputs: &dyn Layouts, output: &Layout) -> Result<Option<JoinedRows>> {
        let (order, extent) = (memory_order(&output.canonical()), output.shape()[join.axis]);
        // An axis of extent 1 has no place in the order, and is best put first.
        let cut = order.iter().position(|&it| it == join.axis).filter(|_| extent > 1);
        let (outer, inner) = order.split_at(cut.unwrap_or(0));
        let is_run = |nest: &LoopNest<1>| nest.loops().len() <= 1 && nest.inner().strides == [1];
        let own = Join { stacks: false, ..join };
        let (row, rows) = (own.nest(output, inner), own.nest(output, outer));
        if output.is_empty() || !is_run(&row) {
            return Ok(None);
        }
        let (mut runs, mut stretch, mut end) = (SmallVec::new(), rows.inner().extent, 0);
        let failure =
            AccessError::AllocationFailed { len: inputs.count(), width: size_of::<PartRun>() };
        runs.try_reserve_exact(inputs.count()).map_err(|_| failure)?;
        let mut last: Option<(&Layout, usize, isize)> = None;
        for input in 0..inputs.count() {
            let layout = inputs.layout(input);
            if layout.is_empty() {
                continue;
            }
            let (_, len, pitch) = *match &mut last {
                Some(same) if is_alike(same.0, layout) => same,
                last => {
                    let (row, rows) = (join.nest(layout, inner), join.nest(layout, outer).inner());
                    if !is_run(&row) {
                        return Ok(None);
                    }
                    // Each is a product of the last few extents, so the least divides the others.
                    stretch = stretch.min(rows.extent);
                    last.insert((layout, row.len(), rows.strides[0]))
                }
            };
            end += len;
            runs.push(PartRun { input, end, pitch });
        }
        Ok(Some(JoinedRows { outer: outer.into(), output: rows, len: row.len(), runs, stretch }))
    }

    /// The offset of a row in an input.
    #[inline]
    pub fn start_of(&self, join: Join, input: &Layout, mut row: usize) -> isize {
        let mut offset = 0_isize;
        for &axis in self.outer.iter().rev() {
            if row == 0 {
                break;
            }
            let own = join.input_axis(axis);
            let extent = input.shape()[own];
            offset =
                offset.wrapping_add(input.strides()[own].wrapping_mul((row % extent) as isize));
            row /= extent;
        }
        offset
    }
}

/// Whether one plan serves both.
#[inline]
pub(crate) fn is_alike(a: &Layout, b: &Layout) -> bool {
    a.shape().iter().eq(b.shape()) && a.strides().iter().eq(b.strides())
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "small joins go by rows, and a box would slow them")]
pub(crate) enum JoinRoute {
    Rows(JoinedRows),
    /// Each input is copied to its block. The copy is planned ahead for the first that is not
    /// empty, and those like it. A plan for each would take kilobytes.
    Blocks(Option<(usize, Box<CopyRoutes>)>),
}

impl JoinRoute {
    /// `output` has the [`shape`](Join::shape) of the result. `copies` is as for [`CopyRoutes::plan`].
    pub fn new(
        join: Join,
        inputs: &dyn Layouts,
        output: &Layout,
        width: usize,
        copies: Option<bool>,
        machine: Machine,
    ) -> Result<Self> {
        if let Some(rows) = JoinedRows::new(join, inputs, output)? {
            return Ok(JoinRoute::Rows(rows));
        }
        let Some(first) = (0..inputs.count()).find(|&input| !inputs.layout(input).is_empty())
        else {
            return Ok(JoinRoute::Blocks(None));
        };
        let (input, strides) =
            (Strided::new(inputs.layout(first), width), join.block_strides(output));
        let operands = [Strided { strides: &strides, ..input }, input];
        Ok(JoinRoute::Blocks(Some((first, CopyRoutes::boxed(operands, copies, machine)))))
    }
}

impl fmt::Display for JoinRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            JoinRoute::Rows(rows) => write!(
                f,
                "{} rows of {} from {} runs",
                rows.output.len(),
                rows.len,
                rows.runs.len()
            ),
            JoinRoute::Blocks(Some((_, first))) => write!(f, "blocks, first {first}"),
            JoinRoute::Blocks(None) => f.write_str("nothing"),
        }
    }
}

impl Layouts for &[&Layout] {
    fn count(&self) -> usize {
        self.len()
    }

    fn layout(&self, input: usize) -> &Layout {
        self[input]
    }
}

pub(crate) fn join_of(inputs: &dyn Layouts, axis: impl Axis, stacks: bool) -> Result<Join> {
    if inputs.count() == 0 {
        return Err(KernelError::NothingToJoin);
    }
    Ok(Join { axis: axis.resolve(inputs.layout(0).rank() + usize::from(stacks))?, stacks })
}
