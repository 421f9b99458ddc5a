//! How the tiles of a [`Tiling`] reach the output.

use super::footprint::Footprint;
use super::plane::{Loops, MOST_INPUTS};
use super::tiling::Tiling;
use crate::engine::arch::LINE;
use crate::engine::machine::Machine;
use crate::engine::mover::{Grid, Mover, Spacing};
use crate::engine::tuning::{BAND_WAYS, CROWDED_PITCH, LONG_RUN_BYTES, PAGE};

/// A copy straight from the input to the output.
#[derive(Clone, Debug)]
pub(crate) struct Direct {
    pub mover: Mover,
    /// The rows that are moved together.
    pub band: usize,
}

impl Direct {
    pub fn new(tiling: &Tiling, machine: Machine) -> Direct {
        let (width, entry) = (tiling.widths[0], tiling.entry_bytes(0));
        let (from, to) = (tiling.grid(1, width), tiling.grid(0, width));
        let (from, to, rows) = (Grid::of(&from), Grid::of(&to), tiling.rows.len);
        // The mover goes down the columns, and a band's half-written lines must stay in L1. The
        // rounder their pitch, the fewer sets they share.
        let sets = PAGE >> to.rows.step.trailing_zeros().clamp(LINE.ilog2(), PAGE.ilog2());
        let band = if tiling.columns.len * entry < LINE {
            rows
        } else {
            let most = (sets * BAND_WAYS).max(LINE / entry).max(16);
            tiling.rows.whole_pixels(rows.div_ceil(rows.div_ceil(most)).next_multiple_of(16), entry)
        };
        Direct { mover: Mover::new(from, to, tiling.size(), entry, machine.simd()), band }
    }

    /// Whether a copy should go through scratch all the same: to be streamed, or because a
    /// transposed tile's rows fall on too few cache sets. Either takes contiguous rows.
    pub fn is_worse(tiling: &Tiling, streams: bool) -> bool {
        let pitch = |rows: &Loops| rows.strides[0].unsigned_abs().wrapping_mul(tiling.widths[0]);
        let is_crowded = tiling.entry_bytes(0) < LINE
            && tiling.rows.len >= 16
            && tiling
                .rows
                .loops
                .first()
                .is_some_and(|rows| pitch(rows).is_multiple_of(CROWDED_PITCH));
        let mut expected = tiling.fused as isize;
        let follows = |each: &Loops| {
            let next = each.strides[0].wrapping_mul(each.extent as isize);
            std::mem::replace(&mut expected, next) == each.strides[0]
        };
        (streams || is_crowded) && tiling.columns.loops.iter().all(follows)
    }
}

/// How one input comes to be contiguous along the rows.
#[derive(Clone, Debug)]
pub(crate) struct Feed {
    /// Brings it into scratch, unless it is read where it lies.
    pub mover: Option<Mover>,
    /// In bytes, in either place.
    pub rows: Spacing,
    pub footprint: Option<Footprint>,
}

/// Tiles whose inputs are brought into line, and whose rows go to the outlet.
#[derive(Clone, Debug)]
pub(crate) struct Staged {
    /// The output's rows and columns, in elements.
    pub output: [Spacing; 2],
    /// Whether the output is contiguous along a row.
    pub contiguous: bool,
    /// Whether rows that follow each other in the output leave as one.
    pub joined: bool,
    /// Numbers the rows so that those which follow each other in the output share a number.
    pub chains: Spacing,
    pub feeds: [Option<Feed>; MOST_INPUTS],
    /// Whether the output is prefetched too, unless it is streamed.
    pub claims: bool,
}

impl Staged {
    /// With `stages_all`, every input comes from scratch. `far` inputs are prefetched.
    pub fn new(tiling: &Tiling, stages_all: bool, far: bool, machine: Machine) -> Staged {
        let ([rows, columns], inputs) = (tiling.size(), 1..=tiling.inputs);
        // Whether a row of the grid is contiguous, and whether each row also follows the last.
        let density = |grid: &[Spacing; 2], entry: usize| {
            let along = columns == 1 || grid[1].steps().is_dense(entry);
            (along, along && rows > 1 && grid[0].steps().is_dense(columns * entry))
        };
        let output = tiling.grid(0, 1);
        let (contiguous, adjacent) = density(&output, tiling.fused);
        let mut grids = [const { None }; MOST_INPUTS];
        for (grid, at) in grids.iter_mut().zip(inputs.clone()) {
            *grid = Some((tiling.grid(at, tiling.widths[at]), tiling.entry_bytes(at)));
        }
        // Short rows that follow each other in the output are worth staging to make one long one.
        let short = inputs.clone().any(|at| columns * tiling.entry_bytes(at) <= LONG_RUN_BYTES);
        let in_stretches =
            contiguous && output[0].steps().step == (columns * tiling.fused) as isize;
        let is_free =
            |(grid, entry): &([Spacing; 2], usize)| density(grid, *entry) != (true, false);
        let joined = (adjacent || (in_stretches && short))
            && (short || stages_all || grids.iter().flatten().all(is_free));

        let mut feeds = [const { None }; MOST_INPUTS];
        for ((feed, (grid, entry)), at) in
            feeds.iter_mut().zip(grids.into_iter().flatten()).zip(inputs)
        {
            let (along, across) = density(&grid, entry);
            let staged = Grid::dense(columns, entry);
            let mover = (stages_all || !along || (joined && !across))
                .then(|| Mover::new(Grid::of(&grid), staged, tiling.size(), entry, machine.simd()));
            let [own_rows, _] = grid;
            let width = tiling.widths[at] as isize;
            let mut loops = (tiling.rows.loops.iter().chain(&tiling.columns.loops))
                .map(|each| (each.extent, each.strides[at].wrapping_mul(width)));
            *feed = Some(Feed {
                rows: if mover.is_some() { staged.rows.into() } else { own_rows },
                mover,
                footprint: far
                    .then(|| Footprint::new(&mut loops, entry, rows * columns * tiling.fused))
                    .flatten(),
            });
        }

        let (mut reach, mut count) = (columns * tiling.fused, 1);
        let number = |each: &Loops| {
            let continues = each.strides[0] == reach as isize;
            let stride = if continues { 0 } else { count as isize };
            *(if continues { &mut reach } else { &mut count }) *= each.extent;
            (each.extent, stride)
        };
        let chains = Spacing::of(&mut tiling.rows.loops.iter().map(number));
        Staged { output, contiguous, joined, chains, feeds, claims: far && tiling.turns && !joined }
    }
}
