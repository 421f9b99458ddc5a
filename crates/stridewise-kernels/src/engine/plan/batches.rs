//! Kernels along an axis work on batches: neighbouring lanes, taken together.

use std::ops::Range;

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axes, Layout};

use super::footprint::Footprint;
use crate::engine::arch::LINE;
use crate::engine::mover::{Spacing, Steps};
use crate::engine::tuning::TABLE_LEN;

// These two fix the order of arithmetic, so they must not depend on the machine.

/// The input of one segment: enough to pay for a thread's turn and for joining its totals.
pub(crate) const SEGMENT_BYTES: usize = 512 << 10;

/// The batches and segments that are enough for any number of threads.
pub(crate) const MOST_SEGMENTS: usize = 256;

/// Some axes, in the order of an input's memory. Broadcast ones go outermost.
#[derive(Clone, Debug)]
pub(crate) struct AxisOrder {
    /// Slowest first, each with whether it is walked backwards.
    axes: PerAxis<(u8, bool)>,
}

impl AxisOrder {
    pub fn of(input: &Layout, axes: Axes) -> AxisOrder {
        // An empty layout's strides mean nothing.
        let stride =
            |axis: u8| if input.is_empty() { 0 } else { input.strides()[usize::from(axis)] };
        let distance = |axis: u8| stride(axis).unsigned_abs().wrapping_sub(1);
        let mut order = PerAxis::<(u8, bool)>::new();
        for axis in axes.iter().filter(|&axis| input.shape()[axis] != 1).map(|axis| axis as u8) {
            let place = order.partition_point(|outer| distance(outer.0) >= distance(axis));
            order.insert(place, (axis, stride(axis) < 0));
        }
        AxisOrder { axes: order }
    }

    /// The order of all axes but one.
    pub fn across(input: &Layout, axis: usize) -> AxisOrder {
        let along = Axes::new(axis, input.rank()).expect("the axis was resolved");
        AxisOrder::of(input, along.complement(input.rank()))
    }

    /// Slowest first.
    pub fn axes(&self) -> impl Iterator<Item = usize> {
        self.axes.iter().map(|&(axis, _)| axis.into())
    }

    /// The offsets of a layout over those axes, from its first element. It has the input's axes,
    /// less any that are `missing`.
    pub fn nest(&self, layout: &Layout, missing: Axes) -> LoopNest<1> {
        let mut base = 0_isize;
        let mut loops = PerAxis::new();
        for &(axis, backwards) in &self.axes {
            let axis =
                usize::from(axis) - missing.iter().filter(|&other| other < axis.into()).count();
            let extent = layout.shape()[axis];
            let mut stride = if layout.is_empty() { 0 } else { layout.strides()[axis] };
            if backwards {
                base = base.wrapping_add(stride.wrapping_mul(extent as isize - 1));
                stride = stride.wrapping_neg();
            }
            loops.push(Loop { extent, strides: [stride] });
        }
        LoopNest::from_loops(loops.iter().copied(), [base])
    }
}

/// The offsets of a layout over some axes, in logical order, from its first element.
pub(crate) fn nest_over(layout: &Layout, axes: Axes) -> LoopNest<1> {
    let each =
        |axis: usize| Loop { extent: layout.shape()[axis], strides: [lane_of(layout, axis).1] };
    LoopNest::from_loops(axes.iter().map(each), [0])
}

/// Whether the input's neighbours along `along` are nearer than along `across`.
pub(crate) fn is_nearer(along: isize, across: isize) -> bool {
    along.unsigned_abs().wrapping_sub(1) < across.unsigned_abs().wrapping_sub(1)
}

/// A layout's extent and stride along an axis; the stride is 1 where it means nothing.
pub(crate) fn lane_of(layout: &Layout, axis: usize) -> (usize, isize) {
    let extent = layout.shape()[axis];
    (extent, if extent > 1 && !layout.is_empty() { layout.strides()[axis] } else { 1 })
}

/// The distance between lanes in scratch: whole lines, and not so many that they share cache sets.
pub(crate) fn lane_pitch(len: usize, width: usize) -> usize {
    let per_line = (LINE / width.max(1)).max(1);
    if len < 4 * per_line { len } else { (len.div_ceil(per_line) | 1).saturating_mul(per_line) }
}

/// One batch: its positions in the nest, and the first one's offset.
pub(crate) struct Batch {
    pub lanes: Range<usize>,
    pub offset: isize,
}

/// A nest, cut into batches that share one table of offsets.
#[derive(Clone, Debug)]
pub(crate) struct Batches {
    pub nest: LoopNest<1>,
    /// How many of its loops a batch spans.
    depth: usize,
    /// The lanes in a full batch.
    pub lanes: usize,
    /// The lanes in those loops before the last was cut.
    line: usize,
    /// The batches that those make.
    per_line: usize,
    pub count: usize,
    /// From a batch's first lane to each, in bytes.
    pub starts: Spacing,
}

impl Batches {
    /// Batches of at most `most` lanes of `width`-byte elements. They span further loops while
    /// they have under `least`.
    pub fn new(nest: LoopNest<1>, [least, most]: [usize; 2], width: usize) -> Self {
        let (mut depth, mut line, mut inside, mut most) = (0, 1, 1, most.max(1));
        for each in nest.loops().iter().rev() {
            if depth > 0 {
                if line >= least.min(most).min(TABLE_LEN / 2) {
                    break;
                }
                most = most.min(TABLE_LEN);
            }
            (depth, inside, line) = (depth + 1, line, line * each.extent);
        }
        let lanes = if line > most { most / inside * inside } else { line };
        let per_line = line.div_ceil(lanes.max(1));
        let count = nest.len() / line.max(1) * per_line;
        let starts = Steps::even(width as isize).into();
        let mut batches = Batches { nest, depth, lanes, line, per_line, count, starts };
        if lanes > 1 {
            let starts = Spacing::of(&mut batches.loops(width));
            batches.starts = starts;
        }
        batches
    }

    /// The extent and the stride in bytes of each loop of a full batch, fastest first.
    fn loops(&self, width: usize) -> impl Iterator<Item = (usize, isize)> {
        let mut left = self.lanes;
        self.nest.loops().iter().rev().take(self.depth).map(move |each| {
            let extent = each.extent.min(left);
            left /= extent.max(1);
            (extent, each.strides[0].wrapping_mul(width as isize))
        })
    }

    /// Batch `number`, which is below the count.
    #[inline]
    pub fn get(&self, number: usize) -> Batch {
        let (line, skipped) = match self.per_line {
            1 => (number, 0),
            per_line => (number / per_line, number % per_line * self.lanes),
        };
        let first = line * self.line + skipped;
        let [offset] = self.nest.offsets_at(first).expect("the batch exists");
        Batch { lanes: first..first + self.lanes.min(self.line - skipped), offset }
    }

    /// Of a full batch, whose lanes each have entries of `entry` bytes over `along`.
    pub fn footprint(
        &self,
        along: &[(usize, isize)],
        width: usize,
        entry: usize,
    ) -> Option<Footprint> {
        let elements = along.iter().fold(self.lanes, |count, each| count.saturating_mul(each.0));
        Footprint::new(&mut self.loops(width).chain(along.iter().copied()), entry, elements)
    }

    /// The loops of a full batch, for [`footprint`](Self::footprint).
    pub fn spanned(&self, width: usize) -> PerAxis<(usize, isize)> {
        self.loops(width).collect()
    }
}

/// The order in which a driver counts the values of a lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LaneOrder {
    /// As the source's layout has them in memory.
    Memory,
    Forwards,
    Backwards,
}
