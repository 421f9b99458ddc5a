//! Choosing how a reduction walks its input.

use std::fmt;

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::{Axes, Layout, Strides, plumbing::Tuple};

use crate::{
    strips::{is_nearer, ordered_loops, ordered_nest},
    tuning::LINE,
};

/// Along a shorter run, folding the vector lanes at its end costs more than turning the tile.
const ALONG_BYTES: usize = 512;

/// The same for a contiguous run, which needs no staging and shares that work with its neighbours.
const DENSE_ALONG_BYTES: usize = 128;

/// Fewer results than this cannot fill a vector.
const ACROSS_RESULTS: usize = 16;

/// Fewer rows than this do not pay for folding a [`Weave`].
const WOVEN_ROWS: usize = 16;

/// A short reduced axis that lies among the results, so that together they fill a row of memory.
/// Each element of that row can then have an accumulator, and the axis be folded last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Weave {
    /// The extent of that axis.
    pub count: usize,
    /// The neighbouring results inside it.
    pub period: usize,
}

impl Weave {
    fn of(reduced: &LoopNest<1>, kept: &LoopNest<1>, width: usize) -> Option<Weave> {
        let (Loop { extent: count, strides: [step] }, period) = (reduced.inner(), kept.inner());
        let (period, outer) = match kept.loops() {
            [.., outer] if step == 1 => (1, outer),
            [.., outer, _] if period.strides == [1] => (period.extent, outer),
            _ => return None,
        };
        let block = count.saturating_mul(period);
        let most_bytes = if period == 1 { DENSE_ALONG_BYTES } else { 4 * ALONG_BYTES };
        let is_woven = step == period as isize
            && outer.strides == [block as isize]
            && period < 128
            && block.saturating_mul(width) < most_bytes
            && (block * width).saturating_mul(outer.extent) >= LINE
            && reduced.len() / count.max(1) >= WOVEN_ROWS;
        is_woven.then_some(Weave { count, period })
    }
}

/// Which way the vectors lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Direction {
    /// Along the reduced axis, with `period` neighbouring results interleaved in it. The lanes
    /// are folded at the end.
    Along { period: usize },
    /// Across results, each with an accumulator of its own.
    Across,
    /// Across results and the short axis between them.
    Woven(Weave),
}

#[derive(Clone, Debug)]
pub(super) struct Schedule {
    pub axes: Axes,
    /// The values in each result.
    pub count: usize,
    /// The input's offsets over the kept axes, and the output's in the same order. They are merged
    /// apart, so that the output cannot influence the arithmetic.
    pub kept: LoopNest<1>,
    pub results: LoopNest<1>,
    /// The input's offsets over the reduced axes: upwards through memory, and in logical order.
    pub reduced: LoopNest<1>,
    pub forwards: LoopNest<1>,
    pub direction: Direction,
}

impl Schedule {
    /// `output` has the kept extents, with or without ones between them.
    pub fn new(input: &Layout, axes: Axes, output: &Layout, width: usize) -> Schedule {
        let (shape, kept_axes) = (input.shape(), axes.complement(input.rank()));
        let count = axes.iter().map(|axis| shape[axis]).product();
        let reduced = ordered_nest([input], axes.iter());
        let logical =
            axes.iter().map(|axis| Loop { extent: shape[axis], strides: [input.strides()[axis]] });
        let forwards = LoopNest::from_loops(logical, [0]);

        let (kept, results) = if input.is_empty() {
            (LoopNest::from(&input.canonical()), crate::engine::relative_nest([output]))
        } else {
            let mut given = output.strides().iter().copied();
            let has_stride = |axis| kept_axes.contains(axis) || output.rank() == input.rank();
            let stride = |axis| {
                given
                    .by_ref()
                    .take(usize::from(has_stride(axis)))
                    .next()
                    .filter(|_| kept_axes.contains(axis))
            };
            let strides: Strides =
                (0..input.rank()).map(stride).map(Option::unwrap_or_default).collect();
            let spread = Layout::new(shape, strides, output.offset())
                .expect("it reaches the output's offsets");
            let (loops, bases) = ordered_loops([input, &spread], kept_axes.iter());
            let side = |at: usize| {
                LoopNest::from_loops(
                    loops.iter().map(|it| Loop { extent: it.extent, strides: [it.strides[at]] }),
                    [bases[at]],
                )
            };
            (side(0), side(1))
        };

        let (run, neighbours) = (reduced.inner(), kept.inner());
        let run_bytes = run.extent.saturating_mul(width);
        // With gaps between them, only results too few for a vector are worth staging together.
        let interleaved = neighbours.strides == [1]
            && (run.strides == [neighbours.extent as isize]
                || (neighbours.extent * width < LINE && kept.loops().len() == 1));
        let direction = if count == 1 {
            Direction::Across
        } else if let Some(weave) = Weave::of(&reduced, &kept, width) {
            Direction::Woven(weave)
        } else if interleaved
            && neighbours.extent * width <= ALONG_BYTES
            && run_bytes * neighbours.extent >= 4 * ALONG_BYTES
        {
            Direction::Along { period: neighbours.extent }
        } else if kept.len() == 1
            || (is_nearer(run.strides[0], neighbours.strides[0])
                && (run_bytes >= if run.strides == [1] { DENSE_ALONG_BYTES } else { ALONG_BYTES }
                    || kept.len() < ACROSS_RESULTS))
        {
            Direction::Along { period: 1 }
        } else {
            Direction::Across
        };
        Schedule { axes, count, kept, results, reduced, forwards, direction }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (reduced, kept) = (Tuple(self.reduced.loops()), Tuple(self.kept.loops()));
        match self.direction {
            Direction::Along { period } => {
                write!(f, "along {reduced}, {period} at a time, for {kept}")
            }
            Direction::Across => write!(f, "across {kept}, over {reduced}"),
            Direction::Woven(_) => write!(f, "across {kept} and the last of {reduced}"),
        }
    }
}
