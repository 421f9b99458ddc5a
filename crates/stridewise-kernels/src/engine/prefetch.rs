//! Fetching the next tile of an input, in its own memory order, while this one is written.
//!
//! A tile's columns are too many streams for the hardware to follow, and without this the reads
//! and the writes would take turns on the memory bus.

use smallvec::SmallVec;

use super::tiling::Tiling;
use crate::{
    arch,
    mover::{Steps, Table},
    tuning::{LINE, TABLE_LEN},
};

/// Lines are owed in these fractions, since one output element is worth less than a line.
const ONE_LINE: usize = 1 << 12;

#[derive(Clone, Copy)]
pub(crate) struct Prefetcher<'t> {
    /// A tile's footprint is `runs` runs of `run_bytes`, from `lowest` bytes off its first element.
    starts: Steps<'t>,
    runs: usize,
    run_bytes: usize,
    lowest: isize,
    /// What one output element earns, and the balance.
    rate: usize,
    credit: usize,
    tile: *const u8,
    next_run: usize,
    line: *const u8,
    run_end: *const u8,
}

impl<'t> Prefetcher<'t> {
    pub const IDLE: Prefetcher<'static> = Prefetcher {
        starts: Steps::even(0),
        runs: 0,
        run_bytes: 0,
        lowest: 0,
        rate: 0,
        credit: 0,
        tile: std::ptr::null(),
        next_run: 0,
        line: std::ptr::null(),
        run_end: std::ptr::null(),
    };

    /// For one operand's part of the tiles.
    pub(super) fn of_tiles<const N: usize>(
        tiling: &Tiling<N>,
        operand: usize,
        table: &'t mut Table,
    ) -> Self {
        let width = tiling.widths[operand] as isize;
        let loops = tiling.rows.loops.iter().chain(&tiling.columns.loops);
        let mut loops = loops.map(|each| (each.extent, each.strides[operand].wrapping_mul(width)));
        let elements = tiling.rows.len * tiling.columns.len * tiling.fused;
        Self::new(&mut loops, tiling.entry_bytes(operand), elements, table)
    }

    /// For tiles whose entries of `bytes` lie over `loops`, each an extent and a stride in bytes.
    /// A tile is fetched while `elements` are worked on.
    pub fn new(
        loops: &mut dyn Iterator<Item = (usize, isize)>,
        bytes: usize,
        elements: usize,
        table: &'t mut Table,
    ) -> Self {
        // A side has at most `log2(TABLE_LEN) + 1` loops, so this stays off the heap.
        let mut axes = SmallVec::<[(usize, isize); 24]>::new();
        let mut lowest = 0;
        for (extent, stride) in loops.filter(|&(extent, _)| extent > 1) {
            lowest += stride.min(0) * (extent as isize - 1);
            axes.push((extent, stride.abs()));
        }
        axes.sort_unstable_by_key(|axis| axis.1);
        let (mut run_bytes, mut rest) = (bytes, &axes[..]);
        while let Some((&(extent, stride), further)) = rest.split_first()
            && stride as usize <= run_bytes + LINE
        {
            (run_bytes, rest) = (run_bytes + (extent - 1) * stride as usize, further);
        }
        let runs: usize = rest.iter().map(|axis| axis.0).product();
        if rest.len() > 1 && runs > TABLE_LEN {
            return Prefetcher::IDLE;
        }
        let rate =
            (runs * (run_bytes.div_ceil(LINE) + 1)).saturating_mul(ONE_LINE).div_ceil(elements);
        let starts = Steps::of(rest.iter().copied(), table);
        Prefetcher { starts, runs, run_bytes, lowest, rate, next_run: runs, ..Prefetcher::IDLE }
    }

    /// Starts on the tile whose first element is at `first`, unless that was the last one too.
    pub fn aim(&mut self, first: *const u8) {
        let tile = first.wrapping_offset(self.lowest);
        if tile != self.tile {
            (self.tile, self.next_run, self.line) = (tile, 0, self.run_end);
        }
    }

    /// The lines to fetch for `elements` of output.
    #[inline(always)]
    pub fn earn(&mut self, elements: usize) -> usize {
        let credit = self.credit + elements * self.rate;
        self.credit = credit % ONE_LINE;
        credit / ONE_LINE
    }

    /// Fetches the next line of the tile, if there is one.
    #[inline(always)]
    pub fn fetch(&mut self) {
        if self.line >= self.run_end {
            if self.next_run == self.runs {
                return;
            }
            let start = self.tile.wrapping_offset(self.starts.at(self.next_run));
            self.next_run += 1;
            (self.line, self.run_end) =
                (start.map_addr(|at| at & !(LINE - 1)), start.wrapping_add(self.run_bytes));
        }
        arch::prefetch(self.line);
        self.line = self.line.wrapping_add(LINE);
    }

    /// Fetches the share of the tile that goes with `elements` of output.
    #[inline(always)]
    pub fn advance(&mut self, elements: usize) {
        // A copy stays in registers.
        let mut this = *self;
        (0..this.earn(elements)).for_each(|_| this.fetch());
        (self.credit, self.next_run, self.line, self.run_end) =
            (this.credit, this.next_run, this.line, this.run_end);
    }
}
