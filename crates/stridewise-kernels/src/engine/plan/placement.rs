//! How a tile of lanes lies in scratch, and how it gets there and out again.

use stridewise_index::LoopNest;

use super::batches::Batches;
use crate::engine::arch::LINE;
use crate::engine::machine::Machine;
use crate::engine::mover::{Grid, Mover, Steps};
use crate::engine::tuning::BATCH_BYTES;

/// How a tile lies in scratch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Packing {
    /// Each lane is contiguous, and they are this many elements apart.
    Lanes(usize),
    /// The lanes' elements at each index are contiguous, and this many elements from the next.
    Rows(usize),
}

impl Packing {
    pub fn pitch(self) -> usize {
        let (Packing::Lanes(pitch) | Packing::Rows(pitch)) = self;
        pitch
    }

    /// The elements from lane to lane, and along one.
    #[inline]
    pub fn steps(self) -> [usize; 2] {
        match self {
            Packing::Lanes(pitch) => [pitch, 1],
            Packing::Rows(pitch) => [1, pitch],
        }
    }

    /// The bytes of `size[0]` lanes of `size[1]` elements.
    #[inline]
    pub fn bytes(self, size: [usize; 2], width: usize) -> usize {
        let rows = size[usize::from(matches!(self, Packing::Rows(_)))];
        rows.saturating_mul(self.pitch()).saturating_mul(width)
    }

    /// Copies into this packing the batches' lanes of `len` elements, whose steps are in bytes.
    pub fn gather(
        self,
        batches: &Batches,
        along: Steps<'_>,
        len: usize,
        width: usize,
        machine: Machine,
    ) -> Mover {
        let [rows, columns] =
            self.steps().map(|step| Steps::even(step.wrapping_mul(width) as isize));
        let from = Grid { rows: batches.starts.steps(), columns: along };
        Mover::new(from, Grid { rows, columns }, [batches.lanes, len], width, machine.simd())
    }
}

/// Where an output's lanes are. Their nest is merged apart from the input's, so that the output
/// cannot influence the batches, and through them the arithmetic.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    pub lanes: LoopNest<1>,
    pub step: isize,
}

/// Sends tiles from scratch to an output, in runs along whichever direction is nearer in it.
#[derive(Clone, Debug)]
pub(crate) struct Exit<'p> {
    pub placement: &'p Placement,
    /// The size of a value.
    pub width: usize,
    pub along_lanes: bool,
    /// The distance in scratch, in elements, between the starts of runs and inside one.
    pub pitches: [usize; 2],
    /// Repacks blocks of this many rows and columns, if scratch lies the other way.
    pub turn: Option<(Mover, [usize; 2])>,
}

impl<'p> Exit<'p> {
    /// For tiles of up to `size[0]` lanes of `size[1]` values of `width` bytes.
    pub fn new(
        placement: &'p Placement,
        size: [usize; 2],
        packing: Packing,
        width: usize,
        machine: Machine,
    ) -> Self {
        let neighbours = placement.lanes.inner();
        let (across, step) = (neighbours.strides[0], placement.step);
        let (in_run, len) = (size[0].min(neighbours.extent), size[1]);
        // Runs are worth their call if they are long, or follow each other.
        let joins = |step: isize, pitch: isize, len: usize| step == 1 && pitch == len as isize;
        let along_lanes = match (
            len >= 8 || joins(step, across, len),
            in_run >= 8 || joins(across, step, in_run),
        ) {
            _ if size.contains(&1) => size[0] == 1,
            (true, true) => step.unsigned_abs() <= across.unsigned_abs(),
            (false, false) => len >= in_run,
            (along, _) => along,
        };
        let [lane_pitch, value_pitch] = packing.steps();
        let (pitches, [rows, columns], joinable) = match along_lanes {
            true => ([lane_pitch, value_pitch], size, joins(step, across, len)),
            false => ([value_pitch, lane_pitch], [len, size[0]], joins(across, step, size[0])),
        };
        let packs = joinable
            && columns.saturating_mul(width) < 4 * LINE
            && rows > 1
            && pitches[0] != columns;
        let turn = (pitches[1] != 1 || packs).then(|| {
            let room = (BATCH_BYTES / width.max(1)).max(1);
            let columns = columns.min((room / rows.min(16)).max(1));
            let block = [rows.min(room / columns), columns];
            let [down, along] =
                pitches.map(|pitch| Steps::even(pitch.wrapping_mul(width) as isize));
            let from = Grid { rows: down, columns: along };
            (Mover::new(from, Grid::dense(columns, width), block, width, machine.simd()), block)
        });
        Exit { placement, width, along_lanes, pitches, turn }
    }

    /// The room that it repacks in.
    pub fn spare_bytes(&self) -> usize {
        self.turn.as_ref().map_or(0, |(_, [rows, columns])| rows * columns * self.width)
    }
}

/// How a batch of whole lanes comes into scratch.
#[derive(Clone, Debug)]
pub(crate) struct Gather {
    pub mover: Mover,
    pub packing: Packing,
    /// The length of a lane, and its stride if it is one run.
    pub lane: (usize, isize),
    /// The pieces that it is moved in, if it has several axes.
    pub pieces: Option<Batches>,
}

impl Gather {
    pub fn new(
        batches: &Batches,
        lane: (usize, isize),
        packing: Packing,
        width: usize,
        machine: Machine,
    ) -> Self {
        let along = Steps::even(lane.1.wrapping_mul(width as isize));
        Gather {
            mover: packing.gather(batches, along, lane.0, width, machine),
            packing,
            lane,
            pieces: None,
        }
    }

    pub fn in_pieces(
        batches: &Batches,
        pieces: Batches,
        packing: Packing,
        width: usize,
        machine: Machine,
    ) -> Self {
        let mover = packing.gather(batches, pieces.starts.steps(), pieces.lanes, width, machine);
        Gather { mover, packing, lane: (pieces.nest.len(), 0), pieces: Some(pieces) }
    }
}
