//! Fetching what will be read next, a little at a time, while something else is written.
//!
//! A tile's columns are too many streams for the hardware to follow. Fetched in one burst, they
//! would make the reads and the writes take turns on the memory bus.

use std::ptr;

use crate::engine::arch;
use crate::engine::arch::LINE;
use crate::engine::mover::Steps;
use crate::engine::plan::footprint::{Footprint, ONE_LINE};

/// Walks `runs` runs of `run_bytes`, which need not exist.
#[derive(Clone, Copy)]
pub(crate) struct Prefetcher<'p> {
    starts: Steps<'p>,
    runs: usize,
    run_bytes: usize,
    lowest: isize,
    /// What one element earns, and the balance.
    rate: usize,
    credit: usize,
    first: *const u8,
    next_run: usize,
    line: *const u8,
    run_end: *const u8,
}

impl<'p> Prefetcher<'p> {
    pub const IDLE: Prefetcher<'static> = Prefetcher {
        starts: Steps::even(0),
        runs: 0,
        run_bytes: 0,
        lowest: 0,
        rate: 0,
        credit: 0,
        first: ptr::null(),
        next_run: 0,
        line: ptr::null(),
        run_end: ptr::null(),
    };

    /// For tiles with this footprint. It waits to be [aimed](Self::aim).
    pub fn new(footprint: Option<&'p Footprint>) -> Self {
        let Some(&Footprint { ref starts, runs, run_bytes, lowest, rate }) = footprint else {
            return Prefetcher::IDLE;
        };
        Prefetcher {
            starts: starts.steps(),
            runs,
            run_bytes,
            lowest,
            rate,
            next_run: runs,
            ..Prefetcher::IDLE
        }
    }

    /// Starts on `runs` runs of `run_bytes`, which are `pitch` apart. Neither count is 0.
    #[inline]
    pub fn of_runs(first: *const u8, pitch: isize, runs: usize, run_bytes: usize) -> Self {
        let (runs, run_bytes) = match usize::try_from(pitch) {
            Ok(pitch) if pitch <= run_bytes + LINE => (1, (runs - 1) * pitch + run_bytes),
            _ => (runs, run_bytes),
        };
        Prefetcher { starts: Steps::even(pitch), runs, run_bytes, first, ..Prefetcher::IDLE }
    }

    /// Starts on the tile whose first element is at `first`, unless that was the last one too.
    pub fn aim(&mut self, first: *const u8) {
        let first = first.wrapping_offset(self.lowest);
        if first != self.first {
            (self.first, self.next_run, self.line) = (first, 0, self.run_end);
        }
    }

    /// Whether it earns its lines, rather than being told how many to fetch.
    pub fn is_paced(&self) -> bool {
        self.rate > 0
    }

    /// The lines to fetch for work on `elements`.
    #[inline(always)]
    pub fn earn(&mut self, elements: usize) -> usize {
        let credit = self.credit.saturating_add(elements.saturating_mul(self.rate));
        self.credit = credit % ONE_LINE;
        credit / ONE_LINE
    }

    /// Fetches the next line, and says whether there was one.
    #[inline(always)]
    pub fn fetch(&mut self) -> bool {
        if self.line >= self.run_end {
            if self.next_run == self.runs {
                return false;
            }
            let start = self.first.wrapping_offset(self.starts.at(self.next_run));
            self.next_run += 1;
            (self.line, self.run_end) =
                (start.map_addr(|at| at & !(LINE - 1)), start.wrapping_add(self.run_bytes));
        }
        arch::prefetch(self.line);
        self.line = self.line.wrapping_add(LINE);
        true
    }

    /// Fetches up to `lines`, and returns how many it was short of that.
    #[inline]
    pub fn fetch_lines(&mut self, mut lines: usize) -> usize {
        // A copy stays in registers.
        let mut this = *self;
        while lines > 0 && this.fetch() {
            lines -= 1;
        }
        (self.next_run, self.line, self.run_end) = (this.next_run, this.line, this.run_end);
        lines
    }

    /// Fetches the share of the tile that goes with `elements`.
    #[inline]
    pub fn advance(&mut self, elements: usize) {
        let lines = self.earn(elements);
        self.fetch_lines(lines);
    }
}
