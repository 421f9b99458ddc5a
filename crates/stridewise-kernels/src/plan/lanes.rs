//! The batches of a user's slice kernel.

use std::fmt;

use stridewise_layout::{Axes, Layout, plumbing::Tuple};

use super::{
    batches::{AxisOrder, Batches, lane_of, lane_pitch},
    placement::{Packing, Placement},
};
use crate::{
    arch::LINE,
    machine::Machine,
    mover::{Mover, Steps},
    tuning::{LANE_TILE_BYTES, OUTPUT_RUN_BYTES},
};

#[derive(Clone, Debug)]
pub(crate) struct LaneRoute {
    /// The size of the input's elements, and then of the results.
    pub widths: [usize; 2],
    pub machine: Machine,
    pub batches: Batches,
    pub placement: Placement,
    /// The length of the input's lanes, and then of the output's.
    pub lens: [usize; 2],
    pub packings: [Packing; 2],
    /// Brings the lanes into scratch, unless they are contiguous.
    pub mover: Option<Mover>,
}

impl LaneRoute {
    pub fn new(
        input: &Layout,
        axis: usize,
        output: &Layout,
        widths: [usize; 2],
        machine: Machine,
    ) -> Self {
        let order = AxisOrder::across(input, axis);
        let ((read, from), (written, to)) = (lane_of(input, axis), lane_of(output, axis));
        let lane_bytes =
            read.saturating_mul(widths[0]).max(written.saturating_mul(widths[1])).max(1);
        // Strided lanes come a few lines' worth at a time, and short ones by the batch.
        let (strided, size) = (usize::from([from, to] != [1, 1]), widths[0].max(1));
        let least = (strided * LINE / size).min(8 * LANE_TILE_BYTES / lane_bytes).max(1);
        let most = (strided * OUTPUT_RUN_BYTES / size)
            .min(LANE_TILE_BYTES / lane_bytes)
            .max(least)
            .max(LANE_TILE_BYTES / 16 / lane_bytes);
        let batches = Batches::new(order.nest(input, Axes::NONE), [least, most], widths[0]);
        let packings =
            [lane_pitch(read, widths[0]), lane_pitch(written, widths[1])].map(Packing::Lanes);
        let along = Steps::even(from.wrapping_mul(widths[0] as isize));
        LaneRoute {
            mover: (from != 1)
                .then(|| packings[0].gather(&batches, along, read, widths[0], machine)),
            placement: Placement { lanes: order.nest(output, Axes::NONE), step: to },
            lens: [read, written],
            widths,
            machine,
            batches,
            packings,
        }
    }
}

impl fmt::Display for LaneRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lanes of {} x {} bytes, ", self.lens[0], self.widths[0])?;
        self.mover.as_ref().map_or(Ok(()), |mover| write!(f, "staged {mover}"))?;
        f.write_str(if self.mover.is_none() { "where they lie" } else { "" })?;
        write!(f, ", {} at a time, for {}", self.batches.lanes, Tuple(self.batches.nest.loops()))
    }
}
