//! The sheets of lanes that a softmax or a norm works on.

#![forbid(unsafe_code)]

use stridewise_index::LoopNest;
use stridewise_layout::{Axes, Layout};

use super::leaves::Outline;
use super::tuning::{SHEET_BYTES, SHEET_ROW_BYTES, TALL_SHEET_BYTES};
use crate::engine::{
    AxisOrder, Batches, Gather, LINE, Machine, Packing, Placement, is_nearer, nest_over,
};

// These fix the order of arithmetic, so they must not depend on the machine.

/// A softmax or a norm takes a lane along its vectors only if it has this many bytes.
const NORMALIZED_ALONG_BYTES: usize = 128;

/// Or if there are fewer lanes than this, which do not pay for being turned.
const NORMALIZED_TURNED_LANES: usize = 24;

/// Even lanes that are not the nearer in memory lie along vectors if there are fewer than this.
const NORMALIZED_ACROSS_LANES: usize = 6;

/// Whether contiguous lanes of `len` numbers of `width` bytes lie along vectors.
#[inline]
pub(crate) fn is_along(lanes: usize, len: usize, width: usize) -> bool {
    lanes < NORMALIZED_TURNED_LANES || len >= NORMALIZED_ALONG_BYTES / width
}

pub(crate) struct NormalizeRoute {
    pub batches: Batches,
    /// Of a full batch.
    pub outline: Outline,
    pub packing: Packing,
    /// Over one lane of the input, and of the output. Each of their runs is moved by itself.
    pub lane: [LoopNest<1>; 2],
    pub placement: Placement,
    pub gather: Gather,
}

impl NormalizeRoute {
    /// The input is not empty. `widths` are of its elements, and of the numbers that they become.
    /// The output has its shape, unless the kernel `reduces`. Lanes that have gains or biases of their own
    /// lie along rows.
    pub fn new(
        input: &Layout,
        (axes, has_own_weights): (Axes, bool),
        (output, reduces): (&Layout, bool),
        widths: [usize; 2],
        machine: Machine,
    ) -> Self {
        let order = AxisOrder::of(input, axes.complement(input.rank()));
        let (kept, lane) = (order.nest(input, Axes::NONE), nest_over(input, axes));
        let (len, run, slots) = (lane.len(), lane.inner(), LINE / widths[1]);
        let is_nearest = is_nearer(run.strides[0], kept.inner().strides[0])
            || kept.len() < NORMALIZED_ACROSS_LANES;
        let along = has_own_weights || (is_nearest && is_along(kept.len(), len, widths[1]));
        let lane_bytes = len.saturating_mul(widths[1]);
        let most = (SHEET_BYTES / lane_bytes).max(1);
        let bounds = match along {
            // Strided lanes come a line's worth at a time.
            true if !is_nearest => [most.max(slots.min(TALL_SHEET_BYTES / lane_bytes)); 2],
            true => [most; 2],
            false if is_nearest => [most.next_multiple_of(slots); 2],
            false => {
                let most =
                    most.max((TALL_SHEET_BYTES / lane_bytes).min(SHEET_ROW_BYTES / widths[1]));
                [slots, (most - most % slots).max(slots)]
            }
        };
        let batches = Batches::new(kept, bounds, widths[0]);
        // An odd number of lines spreads a column over the sets of the cache.
        let pitch = if along {
            len.next_multiple_of(slots)
        } else {
            (batches.lanes.div_ceil(slots) | 1) * slots
        };
        let packing = if along { Packing::Lanes(pitch) } else { Packing::Rows(pitch) };
        let gather = match lane.loops() {
            [] | [_] => Gather::new(&batches, (len, run.strides[0]), packing, widths[0], machine),
            _ => Gather::in_pieces(
                &batches,
                Batches::new(lane.clone(), [1, usize::MAX], widths[0]),
                packing,
                widths[0],
                machine,
            ),
        };
        let written = nest_over(output, if reduces { Axes::NONE } else { axes });
        let missing = if output.rank() == input.rank() { Axes::NONE } else { axes };
        NormalizeRoute {
            outline: Outline { lanes: batches.lanes, len, along, pitch },
            gather,
            placement: Placement {
                lanes: order.nest(output, missing),
                step: written.inner().strides[0],
            },
            lane: [lane, written],
            batches,
            packing,
        }
    }
}
