//! Cutting a reduction into batches of results, segments and tiles.

use std::fmt;
use std::ops::Range;

use stridewise_index::plumbing::share;
use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::Tuple;
use stridewise_layout::{Axes, Layout};

use super::order::*;
use super::way::ReduceWay;
use crate::engine::tuning::STREAM_AHEAD_BYTES;
use crate::engine::{
    AxisOrder, Batches, Footprint, Grid, MOST_SEGMENTS, Machine, Mover, Packing, Placement,
    SEGMENT_BYTES, Steps, nest_over,
};
use crate::reduce::leaves::{SHORT_ROWS, TotalGroups};

/// One tile's share of each lane: `rows` runs of `len` values.
#[derive(Clone, Copy)]
pub(crate) struct Stretch {
    pub offset: isize,
    /// The first value's index in its lane.
    pub index: usize,
    pub rows: usize,
    pub len: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Tiled {
    pub way: ReduceWay,
    pub width: usize,
    pub machine: Machine,
    /// The values in each result.
    pub count: usize,
    /// Of the results.
    pub batches: Batches,
    pub placement: Placement,
    /// The reduced loops outside the run, in the lots that one tile takes.
    pub rows: Batches,
    /// The innermost reduced loop, if it lies within a tile's rows, and the pieces it is cut into.
    run: Loop<1>,
    piece: usize,
    pieces: usize,
    /// Whether the lanes of each batch are [`SHORT_ROWS`] that follow each other, in a few rows.
    pub has_short_rows: bool,
    /// Whether tiles come into scratch, and what brings them there from memory.
    is_staged: bool,
    pub mover: Option<Mover>,
    /// Whether only the places of a group's rows come there.
    pub lists_rows: bool,
    /// Whether the input is too large for the caches, so that it is prefetched.
    pub is_far: bool,
    /// What to prefetch of the next staged tile, or how far ahead of each byte of a lane.
    pub footprint: Option<Footprint>,
    pub ahead: isize,
    /// Into how many pieces each lane is cut, to be reduced apart and then joined in order. That
    /// gives threads something to share when there are few batches.
    pub segments: usize,
}

/// What an operation changes in a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Demands {
    /// Whether the reduced axes must be walked in logical order.
    pub forwards: bool,
    /// At least [`USUAL_TOTAL_BYTES`].
    pub total_bytes: usize,
    /// Whether the input is a formula or a group, so that every tile is fetched into scratch.
    pub is_fetched: bool,
    /// Whether it is a group whose rows could instead be read where they lie.
    pub has_member_rows: bool,
}

/// The bounds on a batch's results and on a tile's runs, and the longest piece of a run.
struct Sizes {
    results: [usize; 2],
    rows: [usize; 2],
    piece: usize,
    staged: bool,
}

impl Tiled {
    /// `input` is not empty. `output` has the kept extents, with or without ones between them.
    pub fn new(
        input: &Layout,
        axes: Axes,
        output: &Layout,
        width: usize,
        demands: Demands,
        machine: Machine,
    ) -> Tiled {
        let order = AxisOrder::of(input, axes.complement(input.rank()));
        let missing = if output.rank() == input.rank() { Axes::NONE } else { axes };
        let (kept, lanes) = (order.nest(input, Axes::NONE), order.nest(output, missing));
        let reduced = match demands.forwards {
            true => nest_over(input, axes),
            false => AxisOrder::of(input, axes).nest(input, Axes::NONE),
        };
        let (size, count) = (width.max(1), reduced.len());
        let most = (BATCH_TOTALS_BYTES / demands.total_bytes).max(1);
        let mut way = ReduceWay::choose(&reduced, &kept, size);
        let lists_rows =
            demands.has_member_rows && kept.len().saturating_mul(size) >= LISTED_ROW_BYTES;
        // A row of a few results, or a block, cannot be cut to make room for large totals.
        way = match way {
            _ if lists_rows => ReduceWay::Across,
            ReduceWay::Woven { .. } | ReduceWay::Stacked { .. } if demands.is_fetched => {
                ReduceWay::Across
            }
            ReduceWay::Interleaved { .. } if kept.inner().extent > most => ReduceWay::Across,
            ReduceWay::Woven { count, period } if 2 * count * period > most => ReduceWay::Across,
            ReduceWay::Stacked { results, count, .. } if 2 * results * count > most => {
                ReduceWay::Across
            }
            way => way,
        };
        let sizes = match &mut way {
            _ if lists_rows => {
                let results = [1, most.min(ROW_BYTES / size).max(1)];
                Sizes { results, rows: [TILE_ROWS; 2], piece: 1, staged: false }
            }
            ReduceWay::Across if demands.is_fetched => computed_across(count, size, most),
            ReduceWay::Along if demands.is_fetched => {
                computed_along(&reduced, kept.len(), size, most)
            }
            ReduceWay::Across => across(&reduced, &kept, size, most),
            ReduceWay::Along => along(&reduced, &kept, size, most),
            ReduceWay::Interleaved { copies } => {
                interleaved(&reduced, kept.inner().extent, size, most, (copies, demands.is_fetched))
            }
            &mut ReduceWay::Stacked { rows, results, count } => {
                let most = most.min(STACKED_BYTES / (rows * size)) / count;
                Sizes { results: [results + 1, most], rows: [1, rows], piece: count, staged: false }
            }
            &mut ReduceWay::Woven { count, period } => {
                let results = (most.min(ROW_BYTES / size) / count).max(2 * period);
                let least = if period == 1 { 1 } else { period + 1 };
                Sizes {
                    results: [least, results],
                    rows: [TILE_ROWS; 2],
                    piece: count,
                    staged: false,
                }
            }
        };
        let Loop { extent: neighbours, strides: [step] } = reduced.inner();
        let has_short_rows = SHORT_ROWS.contains(&neighbours)
            && match way {
                ReduceWay::Across => {
                    !demands.is_fetched
                        && (neighbours, step, kept.loops().len()) == (count, 1, 1)
                        && kept.inner().strides == [count as isize]
                }
                ReduceWay::Woven { period: 1, .. } => count <= POOLED_ROWS * neighbours,
                _ => false,
            };
        let (run, rows) = if matches!(way, ReduceWay::Across | ReduceWay::Stacked { count: 1, .. })
        {
            (Loop::ONCE, reduced)
        } else {
            (reduced.inner(), reduced.outer())
        };
        let (batches, rows) =
            (Batches::new(kept, sizes.results, width), Batches::new(rows, sizes.rows, width));
        let piece = run.extent.div_ceil(run.extent.div_ceil(sizes.piece));
        let mut tiled = Tiled {
            way,
            width,
            machine,
            count,
            batches,
            placement: Placement { lanes, step: 0 },
            rows,
            run,
            piece,
            pieces: run.extent.div_ceil(piece),
            has_short_rows,
            mover: None,
            lists_rows,
            is_staged: sizes.staged,
            is_far: !demands.is_fetched && machine.prefetches(input.len().saturating_mul(size)),
            footprint: None,
            ahead: 0,
            segments: 1,
        };
        let (bytes, results) = (input.len().saturating_mul(size), tiled.batches.nest.len());
        tiled.segments = (bytes / SEGMENT_BYTES / tiled.batches.count)
            .min(SEGMENT_TOTALS_BYTES / results.saturating_mul(demands.total_bytes))
            .min(MOST_SEGMENTS / tiled.batches.count)
            .clamp(1, tiled.rows.count * tiled.pieces);
        if sizes.staged && !demands.is_fetched {
            tiled.stage();
        } else if tiled.is_far && way == ReduceWay::Along {
            tiled.ahead = tiled.distance_ahead();
        }
        tiled
    }

    fn stage(&mut self) {
        let (width, machine, rows) = (self.width, self.machine, self.rows.starts.steps());
        let mut along = self.rows.spanned(width);
        if self.way == ReduceWay::Across {
            let packing = Packing::Rows(self.batches.lanes);
            self.mover = Some(packing.gather(&self.batches, rows, self.rows.lanes, width, machine));
        } else {
            // Results that alternate move as one wide element.
            let entry = width * if self.way == ReduceWay::Along { 1 } else { self.batches.lanes };
            let columns = Steps::even(self.run.strides[0].wrapping_mul(width as isize));
            let (to, size) = (Grid::dense(self.piece, entry), [self.rows.lanes, self.piece]);
            self.mover = Some(Mover::new(Grid { rows, columns }, to, size, entry, machine.simd()));
            along.push((self.piece, columns.step));
        }
        self.footprint =
            self.is_far.then(|| self.batches.footprint(&along, width, width)).flatten();
    }

    /// In bytes. A long lane is a stream of its own, and so are lanes that follow each other.
    /// Otherwise it is the same place in a later lane.
    fn distance_ahead(&self) -> isize {
        let (width, step) = (self.width.max(1), self.batches.nest.inner().strides[0]);
        let row_bytes = width * self.piece;
        if row_bytes >= STREAM_AHEAD_BYTES || step == self.piece as isize {
            return STREAM_AHEAD_BYTES as isize;
        }
        step.wrapping_mul((STREAM_AHEAD_BYTES.div_ceil(row_bytes) * width) as isize)
    }

    /// Whether each batch is one tile, whose rows have a value of every lane.
    pub fn has_whole_columns(&self) -> bool {
        self.way == ReduceWay::Across && self.rows.count == 1 && !self.has_short_rows
    }

    /// How a batch's totals belong together.
    pub fn groups(&self) -> TotalGroups {
        match self.way {
            ReduceWay::Along | ReduceWay::Across => TotalGroups { count: 1, period: 1, lag: 0 },
            ReduceWay::Stacked { count, .. } => TotalGroups { count, period: 1, lag: 1 },
            ReduceWay::Interleaved { copies } => {
                TotalGroups { count: copies, period: self.batches.lanes, lag: 1 }
            }
            ReduceWay::Woven { count, period } => TotalGroups { count, period, lag: 1 },
        }
    }

    /// The totals of a full batch, before they are joined.
    pub fn totals(&self) -> usize {
        self.batches.lanes * self.groups().count
    }

    /// The scratch that a tile comes into.
    pub fn staged_bytes(&self) -> usize {
        if self.is_staged {
            self.batches.lanes * self.rows.lanes * self.piece * self.width
        } else if self.lists_rows {
            self.rows.lanes * size_of::<isize>()
        } else {
            0
        }
    }

    /// The numbers of a segment's stretches.
    pub fn stretches(&self, segment: usize) -> Range<usize> {
        share(self.rows.count * self.pieces, segment, self.segments)
    }

    #[inline]
    pub fn stretch(&self, number: usize) -> Stretch {
        let (lot, piece) = if self.pieces == 1 {
            (number, 0)
        } else {
            (number / self.pieces, number % self.pieces)
        };
        let (rows, skipped) = (self.rows.get(lot), piece * self.piece);
        Stretch {
            offset: rows.offset.wrapping_add(self.run.strides[0].wrapping_mul(skipped as isize)),
            index: rows.lanes.start * self.run.extent + skipped,
            rows: rows.lanes.len(),
            len: self.piece.min(self.run.extent - skipped),
        }
    }
}

fn across(reduced: &LoopNest<1>, kept: &LoopNest<1>, width: usize, most: usize) -> Sizes {
    let (neighbours, count) = (kept.inner(), reduced.len());
    let row_bytes = neighbours.extent.saturating_mul(width);
    let is_long = kept.loops().len() <= 1
        || (row_bytes >= VECTOR_ROW_BYTES
            && row_bytes.saturating_mul(count) >= UNSTAGED_TILE_BYTES);
    let most = most.min(ROW_BYTES / width);
    if is_long && neighbours.strides == [1] {
        return Sizes { results: [1, most], rows: [TILE_ROWS; 2], piece: 1, staged: false };
    }
    let (rows, group) = (count.min(STAGED_ROWS), (VECTOR_ROW_BYTES / width).max(1));
    let most = most.min((STAGED_BYTES / rows.saturating_mul(width)).max(1).next_multiple_of(group));
    Sizes {
        results: [most.min((4 * group).max(most / 4)), most],
        rows: [rows; 2],
        piece: 1,
        staged: true,
    }
}

/// The runs and the piece that make at most `bytes` of staged entries.
fn staged_runs(run: Loop<1>, entry: usize, bytes: usize) -> ([usize; 2], usize) {
    let piece = (bytes / entry).clamp(1, run.extent);
    ([bytes / entry / run.extent; 2], piece)
}

fn along(reduced: &LoopNest<1>, kept: &LoopNest<1>, width: usize, most: usize) -> Sizes {
    let run = reduced.inner();
    let (run_bytes, lane_bytes) =
        (run.extent.saturating_mul(width), reduced.len().saturating_mul(width));
    let tile_bytes =
        run_bytes.saturating_mul(if run_bytes < VECTOR_ROW_BYTES { 1 } else { kept.len() });
    if run.strides == [1] && (tile_bytes >= UNSTAGED_BYTES || reduced.loops().len() <= 1) {
        // Whole quarters, and enough of the input that each is a long stream. A tile has one run of
        // each lane, so short runs need more lanes.
        let results = (SEGMENT_BYTES / lane_bytes).max(ALONG_TILE_BYTES / run_bytes);
        let results = (results / 4 * 4).clamp(4, 1024).min(most);
        let piece = (SEGMENT_BYTES / width / kept.len().min(4)).max(1);
        return Sizes { results: [results.min(64), results], rows: [1; 2], piece, staged: false };
    }
    let (rows, piece) = staged_runs(run, width, STAGED_BYTES / 2);
    let results = (STAGED_BYTES / 2 / lane_bytes).min(most);
    Sizes { results: [results; 2], rows, piece, staged: true }
}

fn computed_across(count: usize, width: usize, most: usize) -> Sizes {
    let (rows, group) = (count.min(COMPUTED_ROWS), (VECTOR_ROW_BYTES / width).max(1));
    let most = most.min((COMPUTED_BYTES / rows.saturating_mul(width) / group).max(1) * group);
    Sizes { results: [most.min(4 * group), most], rows: [rows; 2], piece: 1, staged: true }
}

fn computed_along(reduced: &LoopNest<1>, lanes: usize, width: usize, most: usize) -> Sizes {
    // A leaf folds four lanes at once.
    let (rows, piece) =
        staged_runs(reduced.inner(), width, (COMPUTED_BYTES / lanes.min(4)).max(width));
    let results = (COMPUTED_BYTES / reduced.len().saturating_mul(width) / 4 * 4).max(4).min(most);
    Sizes { results: [results; 2], rows, piece, staged: true }
}

fn interleaved(
    reduced: &LoopNest<1>,
    period: usize,
    width: usize,
    most: usize,
    (copies, is_fetched): (&mut usize, bool),
) -> Sizes {
    let (run, entry) = (reduced.inner(), period * width);
    let staged = is_fetched || run.strides != [period as isize];
    let (rows, piece) = match staged {
        true => staged_runs(run, entry, STAGED_BYTES / 2),
        false => ([1; 2], (SEGMENT_BYTES / entry).max(1)),
    };
    // A few vectors in a row; more, and so streams, if the lanes are long enough to pay for joining.
    let len = run.extent.min(piece).saturating_mul(rows[1].max(1));
    let wanted = (4 * VECTOR_ROW_BYTES / entry)
        .max((reduced.len() / 48).min(ROW_BYTES / 4 / entry))
        .max((reduced.len() / 512).min(ROW_BYTES / entry));
    *copies = wanted.min(len / 4).min(most / period).max(1);
    // Whole vectors need no overlapping one at the end of each row.
    let whole = VECTOR_ROW_BYTES >> entry.trailing_zeros().min(6);
    *copies -= if *copies > whole { *copies % whole } else { 0 };
    Sizes { results: [1, period], rows, piece, staged }
}

impl fmt::Display for Tiled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kept, rows) = (Tuple(self.batches.nest.loops()), Tuple(self.rows.nest.loops()));
        match self.way {
            ReduceWay::Along => write!(f, "along {} of {rows}, for {kept}", self.run)?,
            ReduceWay::Across => write!(f, "across {kept}, over {rows}")?,
            ReduceWay::Interleaved { copies } => {
                write!(f, "across {copies} copies of {kept}, over {} of {rows}", self.run)?
            }
            ReduceWay::Stacked { .. } => {
                write!(f, "across stacks of {kept} and {}, over {rows}", self.run)?
            }
            ReduceWay::Woven { .. } => write!(f, "across {kept} and {}, over {rows}", self.run)?,
        }
        let (lanes, len) = (self.batches.lanes, self.rows.lanes * self.piece);
        write!(f, "; tiles of {lanes} lanes of {len}, {} segments", self.segments)?;
        self.mover.as_ref().map_or(Ok(()), |mover| write!(f, ", staged {mover}"))?;
        f.write_str(if self.is_far { ", prefetched" } else { "" })
    }
}
