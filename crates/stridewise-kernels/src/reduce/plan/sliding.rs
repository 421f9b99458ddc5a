//! Reductions over overlapping windows, whose cost must not grow with the window.
//!
//! The input is read as *lines*. One window axis may lie *along* a line, and each of its positions
//! then has a few neighbouring lanes. Another may run *down* from line to line. Any other reduced
//! axes are folded as a line is read.

use std::fmt;
use std::ops::Range;

use stridewise_index::LoopNest;
use stridewise_index::plumbing::stepped;
use stridewise_layout::plumbing::{PerAxis, Tuple};

use super::order::{
    DIRECT_INDEXED_LEN, DOWN_LINE_LEN, LINE_BYTES, LINE_POSITIONS, LINE_WINDOWS, NARROW_ROUNDINGS,
    RING_BYTES, SPLICED_LINE_LEN, USUAL_SLOT_BYTES, WHOLE_LINE_LEN, WINDOW_LANES,
};
use super::window_blocks::WindowBlocks;
use super::window_roles::{WindowRoles, doublings};
use crate::engine::{
    Batches, Loops, Machine, OPERANDS, Window, WindowedAxes, distance, input_nest, of_inputs,
    of_operand,
};

/// A few lines, which are reduced and written together.
pub(crate) struct WindowBand {
    /// The inputs' offsets at the start of the first line, or at position 0 of a window down.
    pub offsets: [isize; OPERANDS],
    /// The same for all bands with those offsets.
    pub column: usize,
    /// Its lines, counted over the whole output. With a window down, these are its results.
    pub lines: Range<usize>,
    /// Its results along each line, and the lanes of each.
    pub results: Range<usize>,
    pub lanes: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Sliding {
    pub machine: Machine,
    /// The values in each result.
    pub count: usize,
    pub roles: WindowRoles,
    pub blocks: WindowBlocks,
    /// The kept loop inside a line.
    pub lanes: Loops,
    /// The other kept loops. Without a window down, a batch of them is a band.
    pub outer: LoopNest<OPERANDS>,
    pub batches: Batches,
    /// The other reduced loops. Operand 0 is the index among a result's values.
    pub folded: LoopNest<OPERANDS>,
    /// The most lines of a band, results along a line, and lanes.
    pub size: [usize; 3],
    /// Into how many bands the results down, those along and the lanes are cut.
    cuts: [usize; 3],
    /// Over the output: the outer loops, the results down, those along, and the lanes.
    pub output: LoopNest<1>,
}

impl Sliding {
    /// For one [part](WindowedAxes::part). The others are worth sliding if the first [is](WindowRoles::slides).
    /// `slot_bytes` is the size of a total with those of its retries.
    pub fn new(
        axes: &mut WindowedAxes,
        [width, slot_bytes]: [usize; 2],
        machine: Machine,
    ) -> Sliding {
        let count = axes
            .folded
            .iter()
            .map(|it| it.extent)
            .chain(axes.windows.iter().map(Window::len))
            .product();
        let roles @ WindowRoles { along, down, .. } = WindowRoles::take(axes, count, width);
        let lanes = Some(input_nest(&axes.kept, axes.bases).inner())
            .filter(|lanes| along.len() == 1 || distance(lanes) < distance(&along.values))
            .map_or(Window::NONE.results, of_inputs);
        let (mut inside, mut len) = (0, 1);
        while len < lanes.extent {
            (inside, len) = (inside + 1, len * axes.kept[inside].extent);
        }
        let (inside, outside) = axes.kept.split_at(inside);

        let least = least_positions(&roles);
        let are_spliced = down.len() > 1 && along.len() == 1 && lanes.extent < SPLICED_LINE_LEN;
        let shortest = if are_spliced { lanes.extent } else { least.max(WINDOW_LANES) };
        let spent = doublings(along.len(), size_of::<f32>(), 1).unwrap_or(0);
        let ring = RING_BYTES / slot_bytes.max(USUAL_SLOT_BYTES);
        let blocks = WindowBlocks::new(
            &down,
            are_spliced,
            [shortest, ring, width],
            NARROW_ROUNDINGS - 2 - spent,
        );
        let most = ring / blocks.slots().iter().sum::<usize>();
        let [lines, results, breadth] = band_size(&roles, (lanes, are_spliced), most, width);

        let outer = input_nest(outside, axes.bases);
        let first_input =
            LoopNest::from_loops(outer.loops().iter().map(|it| of_operand(it, 1)), [0]);
        let batches = Batches::new(first_input, [if down.len() > 1 { 1 } else { lines }; 2], width);
        let lines = match down.len() {
            1 => batches.lanes,
            _ if are_spliced => blocks.results,
            _ => lines.min(down.results.extent),
        };
        let written =
            outside.iter().rev().chain([&down.results, &along.results]).chain(inside.iter().rev());
        Sliding {
            machine,
            count,
            roles,
            blocks,
            lanes,
            outer,
            batches,
            folded: LoopNest::from_loops(axes.folded.iter().rev().copied(), [0; OPERANDS]),
            size: [lines, results, breadth],
            cuts: [
                down.results.extent.div_ceil(lines),
                along.results.extent.div_ceil(results),
                lanes.extent.div_ceil(breadth),
            ],
            output: LoopNest::from_loops(written.map(|it| of_operand(it, 0)), [axes.bases[0]]),
        }
    }

    /// Whether the arg forms should slide. Twins give one position several indices.
    pub fn suits_indices(&self) -> bool {
        self.count > DIRECT_INDEXED_LEN && self.roles.twin.len == 1
    }

    /// Whether totals of `f32`s, of `total_bytes` in all, are rounded few enough times.
    pub fn suits_narrow(&self, total_bytes: usize) -> bool {
        let (WindowRoles { along, twin, down }, blocks) = (self.roles, self.blocks);
        let merges = |len: usize| doublings(len, total_bytes, 1).unwrap_or(len);
        let [lines, more] = match blocks {
            WindowBlocks { are_spliced: true, edge, .. } => [1, 1 + merges(edge + 1)],
            WindowBlocks { pieces: 1.., pitch, edge, .. } => [pitch + edge, 2],
            _ => [down.len(), 0],
        };
        [more, merges(along.len()), merges(twin.len)]
            .into_iter()
            .fold(self.folded.len().saturating_mul(lines), usize::saturating_add)
            <= NARROW_ROUNDINGS
    }

    /// The totals of a full line.
    pub fn line_len(&self) -> usize {
        self.roles.positions(self.size[1]) * self.size[2]
    }

    /// The totals of a full band, before its windows along are made.
    pub fn band_len(&self) -> usize {
        self.line_len()
            * if self.blocks.are_spliced { 2 * self.blocks.edge + 1 } else { self.size[0] }
    }

    /// The values of the input, each counted once.
    pub fn input_len(&self) -> usize {
        let WindowRoles { along, down, .. } = self.roles;
        let positions =
            [self.roles.positions(along.results.extent), down.positions(down.results.extent)];
        [self.outer.len(), self.lanes.extent, self.folded.len()]
            .into_iter()
            .chain(positions)
            .fold(1, usize::saturating_mul)
    }

    pub fn bands(&self) -> usize {
        self.batches.count * self.cuts.iter().product::<usize>()
    }

    /// Bands that follow each other down the lines have consecutive numbers.
    pub fn band(&self, number: usize) -> WindowBand {
        let ([downs, alongs, acrosses], WindowRoles { along, down, .. }) = (self.cuts, &self.roles);
        let piece = |side: usize, at: usize, whole: usize| {
            at * self.size[side]..whole.min((at + 1) * self.size[side])
        };
        let (lines, column) = (piece(0, number % downs, down.results.extent), number / downs);
        let (results, rest) = (piece(1, column % alongs, along.results.extent), column / alongs);
        let (lanes, batch) =
            (piece(2, rest % acrosses, self.lanes.extent), self.batches.get(rest / acrosses).lanes);
        let (first, offsets) = (
            batch.start * down.results.extent,
            self.outer.offsets_at(batch.start).expect("the batch exists"),
        );
        WindowBand {
            offsets: stepped(
                stepped(offsets, of_inputs(along.results).strides, results.start),
                self.lanes.strides,
                lanes.start,
            ),
            column,
            lines: if down.len() > 1 { first + lines.start..first + lines.end } else { batch },
            results,
            lanes,
        }
    }
}

/// The fewest positions of a line, so that little of it is also in the next.
fn least_positions(roles: &WindowRoles) -> usize {
    let (window, all) = (roles.positions(1), roles.positions(roles.along.results.extent));
    let usual = if roles.down.len() > 1 { LINE_POSITIONS } else { WHOLE_LINE_LEN };
    ((window - 1).saturating_mul(LINE_WINDOWS) + 1)
        .min(window.saturating_mul(2).max(usual))
        .min(all)
}

/// The most lines of a band, results along each, and lanes. A line should have at most `most` totals.
fn band_size(
    roles: &WindowRoles,
    (lanes, are_spliced): (Loops, bool),
    most: usize,
    width: usize,
) -> [usize; 3] {
    let (along, least, band) = (&roles.along, least_positions(roles), LINE_BYTES / width.max(1));
    let line = if along.len() == 1 { DOWN_LINE_LEN } else { band }.min(most).max(WINDOW_LANES);
    let is_dense = along.len() > 1
        && (lanes.strides[1], along.values.strides[1]) == (1, lanes.extent as isize);
    let fewest = (WHOLE_LINE_LEN / least).clamp(1, WINDOW_LANES);
    let breadth =
        match are_spliced || (is_dense && lanes.extent <= WHOLE_LINE_LEN.min(most) / least) {
            true => lanes.extent,
            false => evenly(lanes.extent, (line / least).max(fewest), fewest.div_ceil(2)),
        };
    let fitting = ((line / breadth).max(least) - roles.positions(1)) / along.step + 1;
    let results = evenly(along.results.extent, fitting, 1);
    let is_whole = results == along.results.extent && breadth == lanes.extent;
    let lines = if is_whole { line.min(band) / (roles.positions(results) * breadth) } else { 1 };
    [lines.max(1), results, breadth]
}

/// The size of pieces of `whole` that are about even, and are about `most` at most.
fn evenly(whole: usize, most: usize, multiple: usize) -> usize {
    whole.div_ceil(whole.div_ceil(most)).next_multiple_of(multiple).min(whole)
}

impl fmt::Display for Sliding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([lines, results, lanes], WindowRoles { along, twin, down }) = (self.size, self.roles);
        write!(f, "windows of {} down", down.len())?;
        if down.len() > 1 {
            let WindowBlocks { results, pieces, are_spliced, .. } = self.blocks;
            write!(
                f,
                " ({results} {} {pieces} pieces)",
                if are_spliced { "spliced around" } else { "around" }
            )?;
        }
        write!(f, " and {} along", along.len())?;
        if twin.len > 1 {
            write!(f, ", then {}", twin.len)?;
        }
        let folded: PerAxis<_> = self.folded.loops().iter().map(|it| of_operand(it, 1)).collect();
        write!(f, ", over {}, for {}", Tuple(&folded[..]), Tuple(self.batches.nest.loops()))?;
        write!(f, "; bands of {lines} lines of {results} x {lanes}")
    }
}
