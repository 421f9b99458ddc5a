//! Dividing a scan into batches of lanes, segments of the axis and tiles.

#![forbid(unsafe_code)]

use std::fmt;

use stridewise_index::Loop;
use stridewise_index::plumbing::stepped;
use stridewise_layout::plumbing::{PerAxis, Tuple};
use stridewise_layout::{Axes, Layout};

use super::tuning::{CARRY_BYTES, SCAN_TILE_LEN};
use crate::engine::tuning::BATCH_BYTES;
use crate::engine::{
    AxisOrder, Batches, Footprint, LINE, LaneOrder, MOST_SEGMENTS, Machine, Mover, Packing,
    Placement, Route, SEGMENT_BYTES, Steps, is_nearer,
};
use crate::error::Result;

// These three fix the order of arithmetic, so they must not depend on the machine.

/// A strided lane under this length is scanned across its neighbours.
const SCAN_ALONG_LEN: usize = 32;

/// The least of a lane that is scanned apart.
const SCAN_SEGMENT_LEN: usize = 256;

/// A scan's tiles are a multiple of this long, so that their size cannot move the blocks in which
/// floats are added.
const SCAN_BLOCK: usize = 8;

/// Which elements each result of a scan covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ScanMode {
    /// Its own and those before it.
    #[default]
    Inclusive,
    /// Those before it. The first result is the operation's identity.
    Exclusive,
    /// Its own and those after it.
    ReverseInclusive,
    /// Those after it. The last result is the operation's identity.
    ReverseExclusive,
}

/// What a plan has decided for a scan.
#[derive(Clone, Debug)]
pub(crate) enum ScanRoute {
    Nothing,
    Blocks(DenseBlocks),
    Tiled(Box<TiledScan>),
}

impl Route for ScanRoute {
    type Request = (usize, ScanMode);

    #[inline(always)]
    fn shape<'s>(
        _: &Self::Request,
        input: &'s Layout,
        _: &'s mut PerAxis<usize>,
    ) -> Result<&'s [usize]> {
        Ok(input.shape())
    }

    fn plan(
        &(axis, mode): &Self::Request,
        [input, output]: [&Layout; 2],
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        if input.is_empty() {
            return Ok(ScanRoute::Nothing);
        }
        Ok(match DenseBlocks::of(input, axis, mode, output, width) {
            Some(blocks) => ScanRoute::Blocks(blocks),
            None => ScanRoute::Tiled(Box::new(TiledScan::new(
                input,
                (axis, mode),
                output,
                width,
                (machine, false),
            ))),
        })
    }
}

impl fmt::Display for ScanRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ScanRoute::Nothing => f.write_str("nothing"),
            ScanRoute::Blocks(DenseBlocks { count, size: [len, lanes], per_piece }) => {
                write!(f, "{count} dense blocks of {lanes} lanes of {len}, {per_piece} at a time")
            }
            ScanRoute::Tiled(tiled) => tiled.fmt(f),
        }
    }
}

/// Any scan of an input that is not empty.
#[derive(Clone, Debug)]
pub(crate) struct TiledScan {
    pub width: usize,
    pub machine: Machine,
    pub batches: Batches,
    pub lane: (Axes, LaneOrder),
    pub placement: Placement,
    /// The elements that are scanned, from `start`: the input's, and then the output's. An
    /// exclusive scan leaves out the last, and writes each result one place on.
    pub axis: Loop<2>,
    pub start: [isize; 2],
    pub exclusive: bool,
    /// A tile's length along the axis, and how it lies. A lane is scanned on its own if it is a
    /// row, and otherwise with one lane in each slot of a vector.
    pub tile_len: usize,
    pub packing: Packing,
    /// Brings tiles into scratch, unless they are read where they lie or are computed.
    pub mover: Option<Mover>,
    pub footprint: Option<Footprint>,
    /// Pieces of the axis that are scanned apart and then offset, so that threads have something
    /// to share when there are few lanes.
    pub segments: usize,
}

/// A scan of row-major operands that needs no tiles: it is small, or each position of the axes before
/// the scanned one has a small block. The arithmetic is the same as that of tiles.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DenseBlocks {
    pub count: usize,
    /// The extent of the axis, and the lanes in a block.
    pub size: [usize; 2],
    /// The blocks that are scanned before they are written.
    pub per_piece: usize,
}

impl DenseBlocks {
    /// The input is not empty.
    #[inline]
    pub fn of(
        input: &Layout,
        axis: usize,
        mode: ScanMode,
        output: &Layout,
        width: usize,
    ) -> Option<DenseBlocks> {
        let (shape, carry) = (input.shape(), width.max(size_of::<f64>()));
        let [count, lanes] = [&shape[..axis], &shape[axis + 1..]].map(|part| part.iter().product());
        let (size, block_bytes) = ([shape[axis], lanes], carry.saturating_mul(shape[axis] * lanes));
        if mode != ScanMode::Inclusive || !input.is_row_major() || !output.is_row_major() {
            None
        } else if block_bytes.saturating_mul(count) <= 2 * BATCH_BYTES {
            Some(DenseBlocks { count, size, per_piece: count })
        } else {
            // A longer axis might be cut into segments, and a contiguous one is in large tiles anyway.
            (block_bytes <= BATCH_BYTES && lanes > 1 && size[0] < 2 * SCAN_SEGMENT_LEN)
                .then(|| DenseBlocks { count, size, per_piece: BATCH_BYTES / block_bytes })
        }
    }
}

impl TiledScan {
    pub fn new(
        input: &Layout,
        (axis, mode): (usize, ScanMode),
        output: &Layout,
        width: usize,
        (machine, is_fetched): (Machine, bool),
    ) -> TiledScan {
        let is_reversed = matches!(mode, ScanMode::ReverseInclusive | ScanMode::ReverseExclusive);
        let order = if is_reversed { LaneOrder::Backwards } else { LaneOrder::Forwards };
        let lane = (Axes::new(axis, input.rank()).expect("it was resolved"), order);
        let extent = input.shape()[axis];
        let is_used = extent > 1;
        let mut strides =
            [input, output].map(|layout| if is_used { layout.strides()[axis] } else { 0 });
        let mut start = [0; 2];
        if is_reversed {
            (start, strides) = (
                stepped(start, strides, extent.saturating_sub(1)),
                strides.map(isize::wrapping_neg),
            );
        }
        let exclusive = matches!(mode, ScanMode::Exclusive | ScanMode::ReverseExclusive);
        start[1] += strides[1] * isize::from(exclusive);
        let order = AxisOrder::across(input, axis);
        let (lanes, placed) = (order.nest(input, Axes::NONE), order.nest(output, Axes::NONE));
        let axis = Loop { extent: extent - usize::from(exclusive), strides };

        // These two fix the order of arithmetic, so they look at the input alone.
        let neighbours = lanes.inner();
        let along = lanes.len() == 1
            || ((extent >= SCAN_ALONG_LEN || strides[0] == 1)
                && is_nearer(strides[0], neighbours.strides[0]));
        let has_few_lanes = if along { lanes.len() < 16 } else { lanes.len() <= 1024 };
        let segments = (input.len().saturating_mul(width) / SEGMENT_BYTES)
            .min(extent / SCAN_SEGMENT_LEN)
            .min((16 << 10) / lanes.len().max(1));
        let segments = if has_few_lanes { segments.clamp(1, MOST_SEGMENTS) } else { 1 };

        let (size, len) = (width.max(1), axis.extent.max(1));
        let carry = size.max(size_of::<f64>());
        let (room, row_bytes) =
            ((BATCH_BYTES / carry).max(1), neighbours.extent.saturating_mul(size));
        let agree = [neighbours.strides, placed.inner().strides] == [[1]; 2];
        let (bounds, direct) = if along {
            let most = if strides == [1, 1] { room / len } else { (LINE / size).max(room / len) };
            ([1, most], strides[0] == 1)
        } else if agree && neighbours.extent.saturating_mul(carry) > CARRY_BYTES {
            ([1, CARRY_BYTES / carry], true)
        } else {
            // A few lanes that alternate in the output leave as one run.
            let alternate = placed.inner().strides == [1]
                && strides[1] == placed.inner().extent as isize
                && row_bytes.saturating_mul(len) >= 4 * LINE;
            let direct = agree && (alternate || row_bytes >= 4 * LINE);
            let least = if alternate || direct { 1 } else { 4 * LINE / size };
            ([least, if direct { room } else { room / len.min(16) }], direct)
        };
        let batches = Batches::new(lanes, bounds, width);
        let fitting = (room / batches.lanes.max(1)).max(1);
        let tile_len = len.min(match along {
            true if strides == [1, 1] => SCAN_TILE_LEN.min(room).next_multiple_of(SCAN_BLOCK),
            true => (fitting / SCAN_BLOCK).max(1) * SCAN_BLOCK,
            false => fitting,
        });
        let tile_len = if along && len <= fitting { len } else { tile_len };
        let packing = if along { Packing::Lanes(tile_len) } else { Packing::Rows(batches.lanes) };
        let step = strides[0].wrapping_mul(width as isize);
        let is_far =
            !is_fetched && machine.prefetches(input.len().saturating_mul(2).saturating_mul(size));
        TiledScan {
            lane,
            mover: (!direct && !is_fetched)
                .then(|| packing.gather(&batches, Steps::even(step), tile_len, width, machine)),
            footprint: is_far
                .then(|| batches.footprint(&[(tile_len, step)], width, width))
                .flatten(),
            placement: Placement { lanes: placed, step: strides[1] },
            width,
            machine,
            batches,
            axis,
            start,
            exclusive,
            tile_len,
            packing,
            segments,
        }
    }
}

impl fmt::Display for TiledScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let way = if matches!(self.packing, Packing::Lanes(_)) { "each of" } else { "across" };
        let (axis, lanes) = (self.axis, Tuple(self.batches.nest.loops()));
        write!(f, "over {axis} in {} segments, {way} {lanes}", self.segments)?;
        write!(f, "; tiles of {} lanes of {}", self.batches.lanes, self.tile_len)?;
        self.mover.as_ref().map_or(Ok(()), |mover| write!(f, ", staged {mover}"))?;
        f.write_str(if self.footprint.is_some() { ", prefetched" } else { "" })
    }
}
