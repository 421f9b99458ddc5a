//! Writing an output in order from pieces of any size.
//!
//! Memory that stays in the cache is written where it lies. Otherwise short pieces are joined in a
//! stage, so that the combiner, or an adaptor, sees long runs.

use std::{iter, mem::MaybeUninit, ops::Range, ptr};

use super::{ahead::Ahead, target::Target};
use crate::{
    arch::{self, Job, Vectors},
    engine::Stores,
    mover::{Grid, Mover, Steps},
    tuning::{
        BAND_BYTES, BATCH_BYTES, LINE, LONG_RUN_BYTES, PREFETCH_DISTANCE, SPOOL_BYTES,
        STREAM_PIECE_BYTES,
    },
};

/// Pieces on their way out, with a line on each side that the combiner may read.
#[repr(C, align(64))]
pub(super) struct Stage(MaybeUninit<[u8; LINE + BATCH_BYTES + LINE]>);

impl Stage {
    #[inline(always)]
    pub fn uninit() -> Stage {
        Stage(MaybeUninit::uninit())
    }
}

/// A part of each row of a [`Band`]: `count` entries of `size` bytes. Steps are in bytes.
#[derive(Clone, Copy)]
pub(super) struct Piece {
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
pub(super) struct Band {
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
pub(super) fn for_each_band(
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
pub(super) struct Spool<'s, 't> {
    target: &'s Target<'s>,
    stores: &'s mut Stores<'t>,
    /// The output's stride along a run.
    step: isize,
    /// Whether runs are contiguous memory.
    stores_bytes: bool,
    stage: *mut u8,
    staged: usize,
    /// Where the next bytes to leave go: in memory, or else as an offset.
    cursor: *mut u8,
    offset: isize,
    /// The offset that would carry on the last run.
    end: Option<isize>,
    ahead: Ahead,
}

impl<'s, 't> Spool<'s, 't> {
    pub fn new(
        target: &'s Target<'s>,
        step: isize,
        stores: &'s mut Stores<'t>,
        stage: &'s mut Stage,
    ) -> Self {
        let stores_bytes = target.lent.is_some() && step == 1;
        if stores_bytes && target.streams {
            stage.0 = MaybeUninit::zeroed();
        }
        let (stage, cursor) =
            (stage.0.as_mut_ptr().cast::<u8>().wrapping_add(LINE), ptr::null_mut());
        Spool {
            target,
            stores,
            step,
            stores_bytes,
            stage,
            staged: 0,
            cursor,
            offset: 0,
            end: None,
            ahead: Ahead::new(),
        }
    }

    #[inline(always)]
    fn is_direct(&self) -> bool {
        self.stores_bytes && !self.target.streams
    }

    /// Starts on the run of `len` elements at `first`.
    ///
    /// # Safety
    /// Those are positions of the output that no other run has, and the run before is complete.
    #[inline(always)]
    pub unsafe fn seek(&mut self, first: isize, len: usize) {
        if self.end != Some(first) {
            self.flush();
            self.offset = first;
            if let Some(memory) = self.target.lent {
                self.cursor = memory.bytes(first, self.target.width);
            }
        }
        self.end = first.checked_add(self.step.wrapping_mul(len as isize));
    }

    /// Sends on whatever is staged.
    #[inline]
    pub fn flush(&mut self) {
        let bytes = std::mem::take(&mut self.staged);
        if bytes > 0 {
            // SAFETY: whoever took the room has filled it, and a streamed stage is all initialised.
            unsafe { self.send(self.stage, bytes) }
        }
    }

    /// Streams or emits the run's next bytes, and fetches what is wanted next.
    ///
    /// # Safety
    /// Nothing is staged, and the spool is not direct. `source` is readable for `bytes`: whole
    /// values to emit, or with an initialised line on each side to stream.
    #[inline(never)]
    unsafe fn send(&mut self, source: *const u8, bytes: usize) {
        if self.stores_bytes {
            let (isa, target, ahead) = (self.stores.isa(), self.cursor, &mut self.ahead);
            // SAFETY: the caller's duty, and that of `seek`.
            unsafe { isa.run(Stream { stores: self.stores, source, target, bytes, ahead }) };
            self.cursor = target.wrapping_add(bytes);
        } else {
            let len = bytes / self.target.width;
            (self.target.emit)(self.stores, self.offset, self.step, len, source);
            self.offset = self.offset.wrapping_add(self.step.wrapping_mul(len as isize));
        }
        self.ahead.finish();
    }

    /// Room for the run's next bytes.
    ///
    /// # Safety
    /// They are at most [`BATCH_BYTES`], whole values unless they are streamed, and are written
    /// before the spool is used again.
    #[inline(always)]
    pub unsafe fn room(&mut self, bytes: usize) -> *mut u8 {
        if self.is_direct() {
            let after = self.cursor.wrapping_add(bytes);
            return std::mem::replace(&mut self.cursor, after);
        }
        if self.staged >= SPOOL_BYTES || self.staged + bytes > BATCH_BYTES {
            self.flush();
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
        // SAFETY: the caller's duty. A long piece's first and last line are the margins of the rest.
        unsafe {
            if self.is_direct() || bytes <= SPOOL_BYTES {
                if let Some(later) = later {
                    arch::prefetch_bytes(later, bytes.min(SPOOL_BYTES));
                }
                ptr::copy_nonoverlapping(source, self.room(bytes), bytes);
            } else if self.stores_bytes {
                ptr::copy_nonoverlapping(source, self.room(LINE), LINE);
                self.flush();
                if let Some(later) = later {
                    let lead = PREFETCH_DISTANCE.min(bytes - 1);
                    self.ahead.want(source.add(lead), 0, 1, bytes - lead);
                    self.ahead.want(later, 0, 1, lead);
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
        let row_bytes = band.len.saturating_mul(self.target.width);
        let ahead = self.target.streams.then(|| PREFETCH_DISTANCE.div_ceil(row_bytes));
        // Short rows go a few at a time, piece by piece, so that a piece's loop knows its width.
        let wanted =
            band.pieces.saturating_mul(STREAM_PIECE_BYTES).max(row_bytes.saturating_mul(4));
        let batch = wanted.clamp(BAND_BYTES, BATCH_BYTES) / row_bytes;
        // SAFETY: the caller's duty; a batch fits the stage, and its pieces fill it.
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
                    if self.target.streams && piece.count == 1 {
                        self.ahead.want(piece.row(row + batch), piece.row_step, rows, piece.size);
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
        // SAFETY: the caller's duty; each room is small enough, and is filled.
        unsafe {
            if piece.count == 1 {
                self.copy(piece.source, piece.size, later);
            } else if piece.size >= LONG_RUN_BYTES {
                (0..piece.count).for_each(|index| self.copy(entry(index), piece.size, None));
            } else {
                let batch = SPOOL_BYTES / piece.size;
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
        // SAFETY: the caller's duty.
        unsafe { mover.run(self.stores.isa(), piece.source, place, 0..rows, piece.count) }
    }
}

struct Stream<'s, 't> {
    stores: &'s mut Stores<'t>,
    source: *const u8,
    target: *mut u8,
    bytes: usize,
    ahead: &'s mut Ahead,
}

impl Job for Stream<'_, '_> {
    type Output = ();

    /// # Safety
    /// The duties of [`Stores::copy`].
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        let Stream { stores, source, target, bytes, ahead } = self;
        for done in (0..bytes).step_by(STREAM_PIECE_BYTES) {
            let len = STREAM_PIECE_BYTES.min(bytes - done);
            ahead.fetch(len);
            // SAFETY: the caller's duty.
            unsafe {
                let row = (0, source.add(done), target.add(done));
                stores.copy(simd, iter::once(row), len, 1);
            }
        }
    }
}
