//! Writing an output in order from pieces of any size: the driver of take, concatenate and pad.
//!
//! Memory that stays in the cache is written where it lies. Otherwise short pieces are joined in a
//! stage, so that the line buffer, or an adaptor, sees long runs.

use std::ops::Range;
use std::ptr;

use stridewise_index::LoopNest;

use super::outlet::Outlet;
use super::prefetch::Prefetcher;
use super::scratch::Needs;
use super::stores::Stores;
use super::threads::Threads;
use super::workers::{Work, Worker};
use crate::engine::arch;
use crate::engine::arch::LINE;
use crate::engine::machine::Machine;
use crate::engine::mover::copy_run;
use crate::engine::mover::{Grid, Mover, Steps};
use crate::engine::plan::plane::MOST_INPUTS;
use crate::engine::tuning::{
    BAND_BYTES, BATCH_BYTES, FLUSH_BYTES, LONG_RUN_BYTES, PREFETCH_DISTANCE, STREAM_PIECE_BYTES,
};
use crate::error::Result;

/// Where a move writes, and with what.
pub(crate) struct Destination<'d> {
    pub outlet: &'d Outlet<'d>,
    pub machine: Machine,
    pub threads: Threads<'d>,
}

impl Destination<'_> {
    /// Has `fill` write the outlet. It is called only if there are bytes to move.
    ///
    /// # Safety
    /// Unless it fails, `fill` writes each position once, with the bytes of a valid value.
    pub unsafe fn write(&self, fill: &dyn Fn(&Destination<'_>) -> Result<()>) -> Result<()> {
        let (isa, layout) = (self.machine.isa(), self.outlet.layout);
        let traffic = layout
            .len()
            .saturating_mul(self.outlet.value_bytes)
            .saturating_add(self.outlet.bytes());
        let threads = self.threads.at_most(self.machine.useful_threads(traffic));
        if layout.is_empty() {
            return Ok(());
        }
        if self.outlet.value_bytes > 0 {
            // SAFETY: the caller vouches for `fill`.
            return unsafe {
                self.outlet.in_any_order(isa, &mut |outlet| {
                    fill(&Destination { outlet, threads, ..*self })
                })
            };
        }
        // Values of no size have no bytes to move, but an adaptor must still see each of them.
        if self.outlet.memory().is_some() {
            return Ok(());
        }
        let (nest, mut stores) = (LoopNest::from(layout), Stores::plain(isa));
        // SAFETY: any address holds such values, and the runs cover the positions in order.
        nest.offsets().for_each_run(|run| unsafe {
            let (first, step) =
                (run.offsets[0].wrapping_sub(layout.offset()), nest.inner().strides[0]);
            self.outlet.put(&mut stores, first, step, run.len, &[ptr::dangling(); _]);
        });
        Ok(())
    }

    /// Shares `0..len` among the threads, giving each a writer for runs with the given step.
    pub fn divide(
        &self,
        len: usize,
        step: isize,
        work: &(dyn Fn(&mut SequentialWriter<'_, '_>, Range<usize>) + Sync),
    ) -> Result<()> {
        // Decided by the whole output, however small its pieces.
        let (outlet, streams) = (self.outlet, self.machine.streams(self.outlet.bytes()));
        let (needs, isa) = (Needs::of(&[BATCH_BYTES]), self.machine.isa());
        let footprints = &[None; MOST_INPUTS][..if streams { MOST_INPUTS } else { 0 }];
        let shared = Work { items: len, threads: self.threads, isa, streams, needs, footprints };
        shared.run(&|Worker { stores, regions }, range| {
            let [stage] = regions.take();
            let mut writer = SequentialWriter {
                outlet,
                stores,
                step,
                stores_bytes: outlet.memory().is_some() && step == 1,
                stage: stage.start(),
                staged: 0,
                offset: 0,
                end: None,
                wanted: 0..0,
            };
            work(&mut writer, range);
            // SAFETY: `work` has filled all the room that it took.
            unsafe { writer.flush() };
        })
    }
}

/// A part of each row of a [`Band`]: `count` entries of `size` bytes. Steps are in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    /// The first entry of the first row.
    pub source: *const u8,
    pub row_step: isize,
    pub step: isize,
    pub size: usize,
    pub count: usize,
}

impl Piece {
    /// `bytes` neighbouring bytes of each row.
    #[inline(always)]
    pub fn run(source: *const u8, row_step: isize, bytes: usize) -> Piece {
        Piece { source, row_step, step: bytes as isize, size: bytes, count: 1 }
    }

    #[inline(always)]
    fn row(&self, row: usize) -> *const u8 {
        self.source.wrapping_offset(self.row_step.wrapping_mul(row as isize))
    }
}

/// Evenly spaced rows of the output that are made of the same pieces.
#[derive(Clone, Copy)]
pub(crate) struct Band {
    /// The offset of the first row, and from each to the next.
    pub first: isize,
    pub pitch: isize,
    pub rows: usize,
    /// The elements in each row.
    pub len: usize,
    /// About how many pieces each row has.
    pub pieces: usize,
}

/// Covers `positions` of rows of `row_len`. `band` gets a row, how many it may take from there and
/// their columns, and returns how many it took.
#[inline(always)]
pub(crate) fn for_each_band(
    mut positions: Range<usize>,
    row_len: usize,
    mut band: impl FnMut(usize, usize, Range<usize>) -> usize,
) {
    let (mut row, mut column) = (positions.start / row_len, positions.start % row_len);
    let last_row = positions.end / row_len;
    while !positions.is_empty() {
        let columns = column..row_len.min(column + positions.len());
        let most = if columns.len() == row_len { last_row - row } else { 1 };
        let rows = band(row, most, columns.clone());
        positions.start += rows * columns.len();
        (row, column) = (row + rows, 0);
    }
}

/// One thread's writer. [`seek`](Self::seek) names a run of the output, and the calls after it
/// supply exactly its bytes, in order.
pub(crate) struct SequentialWriter<'w, 's> {
    outlet: &'w Outlet<'w>,
    stores: &'w mut Stores<'s>,
    /// The output's stride along a run.
    step: isize,
    /// Whether runs are contiguous memory.
    stores_bytes: bool,
    /// Scratch of [`BATCH_BYTES`], and how much of it is waiting.
    stage: *mut u8,
    staged: usize,
    /// Where the next bytes to leave go: in bytes if it stores them, and otherwise as an offset.
    offset: isize,
    /// The offset that would carry on the last run.
    end: Option<isize>,
    /// The stores' prefetchers that have something left to fetch.
    wanted: Range<usize>,
}

impl SequentialWriter<'_, '_> {
    #[inline(always)]
    fn is_direct(&self) -> bool {
        self.stores_bytes && !self.stores.streams()
    }

    /// Has something fetched while the next bytes leave.
    fn want(&mut self, prefetcher: Prefetcher<'static>) {
        if self.wanted.end == self.stores.prefetchers.len() {
            self.fetch(usize::MAX);
        }
        self.stores.prefetchers[self.wanted.end] = prefetcher;
        self.wanted.end += 1;
    }

    fn fetch(&mut self, mut lines: usize) {
        while lines > 0 && !self.wanted.is_empty() {
            lines = self.stores.prefetchers[self.wanted.start].fetch_lines(lines);
            self.wanted.start += usize::from(lines > 0);
        }
        if self.wanted.is_empty() {
            self.wanted = 0..0;
        }
    }

    /// Starts on the run of `len` elements at `first`.
    ///
    /// # Safety
    /// Those are positions of the output that no other run has, and the run before is complete.
    #[inline(always)]
    pub unsafe fn seek(&mut self, first: isize, len: usize) {
        if self.end != Some(first) {
            // SAFETY: the run before is complete.
            unsafe { self.flush() };
            self.offset = if self.stores_bytes {
                first.wrapping_mul(self.outlet.value_bytes as isize)
            } else {
                first
            };
        }
        self.end = first.checked_add(self.step.wrapping_mul(len as isize));
    }

    /// Sends on whatever is staged.
    ///
    /// # Safety
    /// All the [`room`](Self::room) that was taken has been filled.
    #[inline]
    unsafe fn flush(&mut self) {
        let bytes = std::mem::take(&mut self.staged);
        if bytes > 0 {
            // SAFETY: the stage is scratch, so it has its margins.
            unsafe { self.send(self.stage, bytes) }
        }
    }

    /// Streams or hands on the run's next bytes, and fetches what is wanted next.
    ///
    /// # Safety
    /// Nothing is staged, and the writer is not direct. `source` is readable for `bytes`: whole
    /// values to hand on, or with an initialised line on each side to stream.
    #[inline(never)]
    unsafe fn send(&mut self, source: *const u8, bytes: usize) {
        if self.stores_bytes {
            let bytewise = Outlet { value_bytes: 1, ..*self.outlet };
            for done in (0..bytes).step_by(STREAM_PIECE_BYTES) {
                let len = STREAM_PIECE_BYTES.min(bytes - done);
                self.fetch(len.div_ceil(LINE));
                // SAFETY: these bytes come next in the run that `seek` was given.
                unsafe { bytewise.put_staged(self.stores, self.offset, 1, len, source.add(done)) };
                self.offset += len as isize;
            }
        } else {
            let len = bytes / self.outlet.value_bytes;
            // SAFETY: these values come next in the run that `seek` was given.
            unsafe { self.outlet.put(self.stores, self.offset, self.step, len, &[source; _]) };
            self.offset = self.offset.wrapping_add(self.step.wrapping_mul(len as isize));
        }
        self.fetch(usize::MAX);
    }

    /// Room for the run's next bytes.
    ///
    /// # Safety
    /// They are at most [`BATCH_BYTES`], whole values unless they are streamed, and are written
    /// before the writer is used again.
    #[inline(always)]
    pub unsafe fn room(&mut self, bytes: usize) -> *mut u8 {
        if let Some(output) = self.outlet.memory().filter(|_| self.is_direct()) {
            self.offset += bytes as isize;
            return output.at(self.offset - bytes as isize);
        }
        if self.staged >= FLUSH_BYTES || self.staged + bytes > BATCH_BYTES {
            // SAFETY: earlier room was filled before this call.
            unsafe { self.flush() };
        }
        self.staged += bytes;
        self.stage.wrapping_add(self.staged - bytes)
    }

    /// Appends neighbouring values. `later`, if any, is where as many will be wanted in a while.
    ///
    /// # Safety
    /// `source` is readable for `bytes`, which are whole values that the run has room for.
    #[inline(always)]
    pub unsafe fn copy(&mut self, source: *const u8, bytes: usize, later: Option<*const u8>) {
        // SAFETY: each room is filled at once. A long piece's first and last line are the margins of the rest.
        unsafe {
            if self.is_direct() || bytes <= FLUSH_BYTES {
                if let Some(later) = later {
                    arch::prefetch_bytes(later, bytes.min(FLUSH_BYTES));
                }
                copy_run(source, self.room(bytes), bytes);
            } else if self.stores_bytes {
                ptr::copy_nonoverlapping(source, self.room(LINE), LINE);
                self.flush();
                if let Some(later) = later {
                    let lead = PREFETCH_DISTANCE.min(bytes - 1);
                    self.want(Prefetcher::of_runs(source.add(lead), 0, 1, bytes - lead));
                    self.want(Prefetcher::of_runs(later, 0, 1, lead));
                }
                self.send(source.add(LINE), bytes - 2 * LINE);
                ptr::copy_nonoverlapping(source.add(bytes - LINE), self.room(LINE), LINE);
            } else {
                self.flush();
                self.send(source, bytes);
            }
        }
    }

    /// Writes a band, given the pieces of its rows from left to right.
    ///
    /// # Safety
    /// The duties of [`seek`](Self::seek) for each row. The pieces are readable in each row, are
    /// whole values, are not empty, and add up to the row.
    #[inline(always)]
    pub unsafe fn band(&mut self, band: Band, pieces: impl Iterator<Item = Piece> + Clone) {
        let row_bytes = band.len.saturating_mul(self.outlet.value_bytes);
        let ahead = self.stores.streams().then(|| PREFETCH_DISTANCE.div_ceil(row_bytes));
        // Short rows go a few at a time, piece by piece, so that a piece's loop knows its width.
        let wanted =
            band.pieces.saturating_mul(STREAM_PIECE_BYTES).max(row_bytes.saturating_mul(4));
        let batch = wanted.clamp(BAND_BYTES, BATCH_BYTES) / row_bytes;
        // SAFETY: the rows are the caller's; a batch fits the stage, and its pieces fill it.
        unsafe {
            if batch < 4
                || band.rows == 1
                || band.pitch != self.step.wrapping_mul(band.len as isize)
            {
                for row in 0..band.rows {
                    self.seek(band.first + row as isize * band.pitch, band.len);
                    for piece in pieces.clone() {
                        let later = ahead.map(|rows| piece.row(row + rows));
                        self.append(&Piece { source: piece.row(row), ..piece }, later);
                    }
                }
                return;
            }
            self.seek(band.first, band.rows * band.len);
            for row in (0..band.rows).step_by(batch) {
                let rows = batch.min(band.rows - row);
                let mut place = self.room(rows * row_bytes);
                for piece in pieces.clone() {
                    if self.stores.streams() && piece.count == 1 {
                        self.want(Prefetcher::of_runs(
                            piece.row(row + batch),
                            piece.row_step,
                            rows,
                            piece.size,
                        ));
                    }
                    self.place(&Piece { source: piece.row(row), ..piece }, rows, place, row_bytes);
                    place = place.add(piece.size * piece.count);
                }
            }
        }
    }

    /// Appends the first row of a piece.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy), for each entry.
    unsafe fn append(&mut self, piece: &Piece, later: Option<*const u8>) {
        let entry = |index: usize| piece.source.wrapping_offset(index as isize * piece.step);
        // SAFETY: the entries are readable; each room is small enough, and is filled.
        unsafe {
            if piece.count == 1 {
                self.copy(piece.source, piece.size, later);
            } else if piece.size >= LONG_RUN_BYTES {
                (0..piece.count).for_each(|index| self.copy(entry(index), piece.size, None));
            } else {
                let batch = FLUSH_BYTES / piece.size;
                for done in (0..piece.count).step_by(batch) {
                    let count = batch.min(piece.count - done);
                    let place = self.room(count * piece.size);
                    self.place(&Piece { source: entry(done), count, ..*piece }, 1, place, 0);
                }
            }
        }
    }

    /// Moves the first `rows` of a piece to rows that are `pitch` bytes apart.
    ///
    /// # Safety
    /// Those are readable, and writable.
    #[inline(never)]
    unsafe fn place(&self, piece: &Piece, rows: usize, place: *mut u8, pitch: usize) {
        let grid = |rows, columns| Grid { rows: Steps::even(rows), columns: Steps::even(columns) };
        let (from, to) =
            (grid(piece.row_step, piece.step), grid(pitch as isize, piece.size as isize));
        let mover = Mover::scalar(from, to, [rows, piece.count], piece.size);
        // SAFETY: the grids are the piece's rows and their places.
        unsafe { mover.run(self.stores.isa, piece.source, place, 0..rows, piece.count) }
    }
}
