//! The batches of a user's slice kernel.

use std::fmt;

use stridewise_layout::plumbing::{PerAxis, Tuple};
use stridewise_layout::{Axes, Layout};

use super::batches::{AxisOrder, Batches, lane_of, lane_pitch};
use super::placement::{Gather, Packing, Placement};
use super::planned::Route;
use crate::engine::arch::LINE;
use crate::engine::machine::Machine;
use crate::engine::tuning::{LANE_TILE_BYTES, OUTPUT_RUN_BYTES};
use crate::error::Result;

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
    /// Brings the lanes into scratch, unless they are contiguous in memory.
    pub gather: Option<Gather>,
}

impl LaneRoute {
    pub fn new(
        input: &Layout,
        axis: usize,
        output: &Layout,
        widths: [usize; 2],
        (machine, is_fetched): (Machine, bool),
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

        LaneRoute {
            gather: (from != 1 || is_fetched)
                .then(|| Gather::new(&batches, (read, from), packings[0], widths[0], machine)),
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
        self.gather.as_ref().map_or(Ok(()), |it| write!(f, "staged {}", it.mover))?;
        f.write_str(if self.gather.is_none() { "where they lie" } else { "" })?;
        write!(f, ", {} at a time, for {}", self.batches.lanes, Tuple(self.batches.nest.loops()))
    }
}

/// The axis, and the length of the results along it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaneRequest {
    pub axis: usize,
    pub len: usize,
}

impl Route for LaneRoute {
    type Request = LaneRequest;

    fn shape<'s>(
        request: &LaneRequest,
        input: &'s Layout,
        room: &'s mut PerAxis<usize>,
    ) -> Result<&'s [usize]> {
        room.extend_from_slice(input.shape());
        room[request.axis] = request.len;
        Ok(room)
    }

    fn plan(
        request: &LaneRequest,
        [input, output]: [&Layout; 2],
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        Ok(LaneRoute::new(input, request.axis, output, [width; 2], (machine, false)))
    }
}
