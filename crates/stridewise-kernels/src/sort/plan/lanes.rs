//! Choosing how lanes are sorted, and how many together.

use std::fmt;

use stridewise_index::LoopNest;
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axes, Layout};

use crate::engine::tuning::*;
use crate::engine::{
    AxisOrder, Batches, Gather, LINE, Machine, Packing, Placement, SimdLevel, lane_of, lane_pitch,
};
use crate::sort::leaves::Strategy;
use crate::sort::tuning::{FEW_CHUNKS, FILTER_CHUNKS, SIEVE_SLOTS};
use crate::sort::vectors::BLOCK;

/// How much of each lane must come out in order.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Goal {
    All,
    /// A few positions.
    Select,
    /// This many at the front, with their indices.
    First(usize),
}

/// What every sort of an input along an axis shares.
#[derive(Clone, Debug)]
pub(crate) struct SortLanes {
    /// The axes of a lane, and the first of them.
    pub axes: Axes,
    pub axis: usize,
    rank: usize,
    order: AxisOrder,
    nest: LoopNest<1>,
    /// The length and the stride of a lane.
    pub len: usize,
    pub step: isize,
    /// The pieces of a lane that is not along one axis. Its values then come in any order.
    pub pieces: Option<Batches>,
    pub width: usize,
    pub machine: Machine,
}

/// What one sort adds to that.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    pub goal: Goal,
    /// The size of the words that are sorted.
    pub word_bytes: usize,
    /// The length and the element size of the largest other lane that waits in scratch.
    pub payload: (usize, usize),
    /// Whether a whole lane goes to an output with gaps.
    pub scatters: bool,
    pub threads: usize,
}

pub(crate) struct SortRoute {
    pub strategy: Strategy,
    pub batches: Batches,
    /// The distance between a network's rows.
    pitch: usize,
    /// The threads worth using, and whether they share each lane rather than the batches.
    pub threads: usize,
    pub shares_lanes: bool,
}

impl SortLanes {
    pub fn new(input: &Layout, axis: usize, width: usize, machine: Machine) -> Self {
        let (axes, (len, step)) =
            (Axes::new(axis, input.rank()).expect("it was resolved"), lane_of(input, axis));
        let (order, rank) = (AxisOrder::across(input, axis), input.rank());
        SortLanes {
            axes,
            axis,
            rank,
            nest: order.nest(input, Axes::NONE),
            order,
            len,
            step,
            pieces: None,
            width,
            machine,
        }
    }

    pub fn over(input: &Layout, axes: Axes, width: usize, machine: Machine) -> Self {
        let (axis, rank) = (axes.iter().next().unwrap_or(0), input.rank());
        if axes.len() == 1 {
            return SortLanes::new(input, axis, width, machine);
        }
        let (order, lane) = (
            AxisOrder::of(input, axes.complement(rank)),
            AxisOrder::of(input, axes).nest(input, Axes::NONE),
        );
        // Only a lane that is one run counts as contiguous.
        let (len, step) = (lane.len(), if let [only] = lane.loops() { only.strides[0] } else { 0 });
        let pieces =
            (len > 0).then(|| Batches::new(lane, [TABLE_LEN, LANE_TILE_BYTES / width], width));
        SortLanes {
            axes,
            axis,
            rank,
            nest: order.nest(input, Axes::NONE),
            order,
            len,
            step,
            pieces,
            width,
            machine,
        }
    }

    /// For an operand with the input's shape, but for the axes. It may lack them, or all but the
    /// first if it `has_axis`.
    pub fn placement(&self, layout: &Layout, has_axis: bool) -> Placement {
        let missing = match layout.rank() == self.rank {
            true => Axes::NONE,
            false => {
                let axes: PerAxis<usize> = self.axes.iter().skip(has_axis.into()).collect();
                Axes::new(&axes[..], self.rank).expect("the input has them")
            }
        };
        let step = if has_axis { lane_of(layout, self.axis).1 } else { 1 };
        Placement { lanes: self.order.nest(layout, missing), step }
    }

    fn strategy(&self, goal: Goal, word_bytes: usize, has_room: bool) -> Strategy {
        let vector_bytes = match self.machine.simd() {
            SimdLevel::Avx512 => 64,
            SimdLevel::Avx2 => 32,
            SimdLevel::Neon | SimdLevel::Portable => 16,
        };
        let (len, lanes, strided) = (self.len, self.nest.len(), self.step != 1);
        let longest = if strided { STRIDED_NETWORK_LEN } else { NETWORK_LEN };
        // A selection is linear by quicksort, which overtakes the network sooner.
        let longest = match goal {
            Goal::All => longest,
            Goal::First(k) if k <= BLOCK && strided => longest,
            Goal::First(_) | Goal::Select => longest / 8,
        };
        // The network pays for whole vectors of lanes.
        let filled = 4 * lanes.min(vector_bytes) * word_bytes.min(8) >= 3 * vector_bytes;
        // Twice as many slots as are kept let few others pass.
        if let Goal::First(k @ 1..) = goal
            && let slots = k.saturating_mul(2).div_ceil(SIEVE_SLOTS).saturating_mul(SIEVE_SLOTS)
            && len / SIEVE_DEPTH >= slots
            && len.saturating_mul(self.width) <= SIEVE_BYTES
        {
            return Strategy::Sieve(slots);
        }
        match goal {
            _ if has_room && word_bytes <= 8 && (len <= BLOCK || (len <= longest && filled)) => {
                Strategy::Network
            }
            Goal::First(k) => strategy_for_first(k, len),
            _ => Strategy::Quick,
        }
    }

    /// For an input that is not empty.
    pub fn route(
        &self,
        Demand { goal, word_bytes, payload, scatters, threads }: Demand,
    ) -> SortRoute {
        let (width, lanes, line) = (self.width.max(1), self.nest.len(), LINE / word_bytes);
        let payload_bytes = payload.0.saturating_mul(payload.1);
        // A network takes a line's worth of lanes, however wide what goes with them is.
        let strategy =
            self.strategy(goal, word_bytes, payload_bytes.saturating_mul(line) <= SORT_TILE_BYTES);
        let lane_bytes = self.len.saturating_mul(word_bytes).max(payload_bytes).max(1);
        let work = if strategy.skims() { 1 } else { SORT_WORK };
        let useful = |bytes: usize| self.machine.useful_threads(bytes.saturating_mul(work));
        let threads = threads.min(useful((lanes * self.len).saturating_mul(width))).max(1);
        // A few long lanes cannot be dealt out evenly.
        let shares_lanes = strategy != Strategy::Network
            && (lanes == 1 || lanes / 4 < threads - 1)
            && useful(self.len.saturating_mul(word_bytes) / 4) > 1;

        // Strided lanes come a few lines' worth at a time, and short ones by the batch.
        let strided = self.step != 1 || scatters;
        let least = match strategy {
            Strategy::Network => line,
            _ if strided && !shares_lanes => {
                (LINE / width.max(payload.1)).min(16 * SORT_TILE_BYTES / lane_bytes)
            }
            _ => 1,
        };
        let wanted = if strided { OUTPUT_RUN_BYTES / width } else { 1 };
        let most = wanted.min(SORT_TILE_BYTES / lane_bytes).max(BATCH_BYTES / lane_bytes);
        let most = most.min(lanes.div_ceil(threads));
        let most = match strategy {
            Strategy::Network => (most - most % line).max(line),
            _ if shares_lanes => 1,
            _ => most.max(least),
        };
        let batches = Batches::new(self.nest.clone(), [least, most], self.width);
        let pitch = lane_pitch(batches.lanes.next_multiple_of(line.max(8)), word_bytes);
        SortRoute { strategy, batches, pitch, threads, shares_lanes }
    }

    /// Brings the input's batches into scratch.
    pub fn gather(&self, route: &SortRoute, packing: Packing) -> Gather {
        let SortLanes { len, step, width, machine, .. } = *self;
        match self.pieces.clone() {
            Some(pieces) => Gather::in_pieces(&route.batches, pieces, packing, width, machine),
            None => Gather::new(&route.batches, (len, step), packing, width, machine),
        }
    }
}

/// How the first `k` of one lane of at least `len` are found.
pub(crate) fn strategy_for_first(k: usize, len: usize) -> Strategy {
    // A few chunks are quick to search even if they are much of the lane.
    let most = |chunk: usize| (len / chunk / chunk * 8).max((len / chunk / 4).min(FEW_CHUNKS));
    let chunk = FILTER_CHUNKS.into_iter().rfind(|&chunk| most(chunk) >= k);
    chunk.map_or(Strategy::Quick, Strategy::Filter)
}

impl SortRoute {
    /// How a batch's lanes of `len` elements of `width` bytes lie in scratch.
    pub fn packing(&self, len: usize, width: usize) -> Packing {
        match self.strategy {
            Strategy::Network => Packing::Rows(self.pitch),
            _ => Packing::Lanes(lane_pitch(len, width)),
        }
    }
}

impl fmt::Display for SortLanes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SortLanes { len, width, step, .. } = *self;
        write!(f, "{} lanes of {len} x {width} bytes, step {step}", self.nest.len())?;
        let goals = [
            (": sort", Goal::All, width),
            (", select", Goal::Select, width),
            (", top 8", Goal::First(8), 8),
        ];
        for (name, goal, word_bytes) in goals {
            write!(f, "{name} by {}", self.strategy(goal, word_bytes, true))?;
        }
        Ok(())
    }
}
