//! When a reduction by groups deals each value to its total, and in what pieces.

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::{Axes, Layout};

use super::order::{
    ACROSS_RESULTS, DEALT_GROUP_LEN, DEALT_LANES, DEALT_ROW_BYTES, DEALT_RUN_LEN,
    SEGMENT_TOTALS_BYTES, USUAL_TOTAL_BYTES,
};
use crate::engine::{AxisOrder, MOST_SEGMENTS, SEGMENT_BYTES, is_nearer, nest_over};

pub(crate) struct Dealing {
    axes: Axes,
    rank: usize,
    order: AxisOrder,
    /// The lanes in all, and those that are dealt together.
    pub lanes: usize,
    pub batch: usize,
    /// The pieces of the lanes that are dealt apart and then joined.
    pub segments: usize,
    /// Whether a batch is all the lanes, which are neighbours, and is dealt a row at a time.
    pub by_rows: bool,
}

impl Dealing {
    /// For labels that name `count` groups in runs of about `run_len`. `None` if the groups are better taken in turn.
    pub fn new(
        input: &Layout,
        axes: Axes,
        [count, run_len]: [usize; 2],
        width: usize,
        has_vector_rows: bool,
    ) -> Option<Dealing> {
        if input.is_empty() || count == 0 {
            return None;
        }
        let order = AxisOrder::of(input, axes.complement(input.rank()));
        let (kept, lane) = (order.nest(input, Axes::NONE), nest_over(input, axes));
        let (neighbours, lanes) = (kept.inner(), kept.len());
        let has_rows = lanes > 1 && is_nearer(neighbours.strides[0], lane.inner().strides[0]);
        let is_scattered = run_len < DEALT_RUN_LEN * DEALT_LANES / lanes.min(DEALT_LANES)
            && !(has_rows && neighbours.extent >= ACROSS_RESULTS);
        let by_rows = has_vector_rows
            && (neighbours.extent, neighbours.strides) == (lanes, [1])
            && lanes >= ACROSS_RESULTS
            && lanes.saturating_mul(run_len).saturating_mul(width) <= DEALT_ROW_BYTES;
        if !is_scattered && !by_rows && input.len() / count >= DEALT_GROUP_LEN {
            return None;
        }
        let batch = if by_rows {
            lanes
        } else {
            lanes.min(if has_rows { 4 * DEALT_LANES } else { DEALT_LANES })
        };
        // A few are allowed beyond the usual room, while each has many values for every total.
        let fitting = SEGMENT_TOTALS_BYTES / count.saturating_mul(batch * USUAL_TOTAL_BYTES);
        let segments = (input.len().saturating_mul(width) / SEGMENT_BYTES)
            .min(MOST_SEGMENTS / lanes.div_ceil(batch))
            .min(fitting.max((lane.len() / count / 64).min(8)))
            .clamp(1, lane.len());
        Some(Dealing { axes, rank: input.rank(), order, lanes, batch, segments, by_rows })
    }

    /// The offsets in an output of the first group's lanes, and the distance to the next group's.
    pub fn placement(&self, output: &Layout) -> (LoopNest<1>, isize) {
        let (first, keeps_dims) =
            (self.axes.iter().next().unwrap_or(0), output.rank() == self.rank);
        let each = |axis: usize| {
            let lost = if keeps_dims {
                0
            } else {
                self.axes.iter().skip(1).filter(|&it| it < axis).count()
            };
            Loop { extent: output.shape()[axis - lost], strides: [output.strides()[axis - lost]] }
        };
        (LoopNest::from_loops(self.order.axes().map(each), [0]), output.strides()[first])
    }
}
