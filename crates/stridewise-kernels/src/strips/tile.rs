//! Moving a tile of lanes between an operand and scratch.

use std::{mem::MaybeUninit, ops::Range};

use stridewise_access::plumbing::reserve;

use super::Emit;
use crate::{
    Result,
    arch::Isa,
    engine::Stores,
    mover::{Grid, Mover, Steps},
    tuning::{BATCH_BYTES, LINE},
};

/// Uninitialised room for values, starting on a cache line where their size allows.
pub(crate) struct Scratch<T> {
    _memory: Vec<MaybeUninit<T>>,
    first: *mut T,
}

// SAFETY: it owns its memory, and holds `T`s only while one thread works on them.
unsafe impl<T> Send for Scratch<T> {}

impl<T> Scratch<T> {
    #[inline(always)]
    pub fn pointer(&self) -> *mut T {
        self.first
    }
}

/// Room for `len` values, or an error if there is none.
pub(crate) fn scratch<T>(len: usize) -> Result<Scratch<T>> {
    let slack = if len == 0 { 0 } else { LINE / size_of::<T>().max(1) };
    let mut memory = reserve::<MaybeUninit<T>>(len.saturating_add(slack))?;
    let start = memory.as_mut_ptr().cast::<T>();
    let first = start
        .wrapping_add(Some(start.align_offset(LINE)).filter(|&skip| skip <= slack).unwrap_or(0));
    Ok(Scratch { _memory: memory, first })
}

/// How a tile lies in scratch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Packing {
    /// Each lane is contiguous, and they are this many elements apart.
    Lanes(usize),
    /// The lanes' elements at each index are contiguous, and this many elements from the next.
    Rows(usize),
}

impl Packing {
    /// A grid whose rows are the lanes.
    fn grid(self, width: usize) -> Grid<'static> {
        match self {
            Packing::Lanes(pitch) => Grid::dense(pitch, width),
            Packing::Rows(pitch) => Grid::dense(pitch, width).transposed(),
        }
    }
}

/// Copies tiles of an input into scratch.
pub(crate) struct Gather<'t> {
    mover: Mover<'t>,
    isa: Isa,
}

impl<'t> Gather<'t> {
    /// For tiles of up to `size[0]` lanes of `size[1]` elements of `width` bytes. The steps are in bytes.
    pub fn new(
        lanes: Steps<'t>,
        along: Steps<'t>,
        size: [usize; 2],
        packing: Packing,
        width: usize,
        isa: Isa,
    ) -> Self {
        let from = Grid { rows: lanes, columns: along };
        Gather { mover: Mover::new(from, packing.grid(width), size, width, isa.level()), isa }
    }

    /// # Safety
    /// The tile at `source` is readable, has no uninitialised byte and is within the size given to
    /// [`new`](Self::new). `target` has room for it.
    #[inline]
    pub unsafe fn run<T>(&self, source: *const T, target: *mut T, lanes: usize, len: usize) {
        // SAFETY: the caller's duty.
        unsafe { self.mover.run(self.isa, source.cast(), target.cast(), 0..lanes, len) }
    }
}

/// Sends tiles from scratch to an output, in runs along whichever direction is nearer in it.
pub(crate) struct Scatter<'t> {
    /// The output's offsets, in elements. Runs go along the columns.
    grid: Grid<'t>,
    along_lanes: bool,
    /// The distance in scratch, in elements, between the starts of runs and inside one.
    pitches: [usize; 2],
    /// Repacks blocks of this many rows and columns, if scratch lies the other way.
    turn: Option<(Mover<'static>, [usize; 2])>,
    isa: Isa,
}

impl<'t> Scatter<'t> {
    /// The elements of `T` that [`run`](Self::run) needs to repack in.
    pub const fn room<T>() -> usize {
        if size_of::<T>() == 0 || size_of::<T>() > BATCH_BYTES {
            1
        } else {
            BATCH_BYTES / size_of::<T>()
        }
    }

    /// For tiles of up to `size[0]` lanes of `size[1]` elements of `T`. The steps are in elements.
    pub fn new<T>(
        lanes: Steps<'t>,
        step: isize,
        size: [usize; 2],
        packing: Packing,
        isa: Isa,
    ) -> Self {
        let by_lane = Grid { rows: lanes, columns: Steps::even(step) };
        let worth_runs = |grid: Grid<'_>, len: usize| {
            len >= 8 || (grid.columns.is_dense(1) && grid.rows.is_dense(len))
        };
        let along_lanes =
            match (worth_runs(by_lane, size[1]), worth_runs(by_lane.transposed(), size[0])) {
                _ if size.contains(&1) => size[0] == 1,
                (true, true) => step.unsigned_abs() <= lanes.step.unsigned_abs(),
                (false, false) => size[1] >= size[0],
                (along, _) => along,
            };
        let (scratch, width) = (packing.grid(1), size_of::<T>());
        let (grid, scratch, [rows, columns]) = match along_lanes {
            true => (by_lane, scratch, size),
            false => (by_lane.transposed(), scratch.transposed(), [size[1], size[0]]),
        };
        let pitches = [scratch.rows.step as usize, scratch.columns.step as usize];
        let joinable =
            grid.columns.is_dense(1) && grid.rows.is_dense(columns) && columns * width < 4 * LINE;
        let turn =
            (pitches[1] != 1 || (joinable && rows > 1 && pitches[0] != columns)).then(|| {
                let columns = columns.min((Self::room::<T>() / rows.min(16)).max(1));
                let block = [rows.min(Self::room::<T>() / columns), columns];
                let from = Grid {
                    rows: Steps::even((pitches[0] * width) as isize),
                    columns: Steps::even((pitches[1] * width) as isize),
                };
                (Mover::new(from, Grid::dense(columns, width), block, width, isa.level()), block)
            });
        Scatter { grid, along_lanes, pitches, turn, isa }
    }

    /// Emits a tile of `size[0]` lanes of `size[1]` elements whose first is at offset `first`.
    ///
    /// # Safety
    /// `tile` holds that many elements with no uninitialised byte, packed as given to
    /// [`new`](Self::new). `spare` has [`room`](Self::room). The duties of `emit` hold for the tile.
    #[inline]
    pub unsafe fn run<T>(
        &self,
        stores: &mut Stores<'_>,
        emit: &Emit<'_, T>,
        first: isize,
        tile: *const T,
        size: [usize; 2],
        spare: *mut T,
    ) {
        let [rows, columns] = if self.along_lanes { size } else { [size[1], size[0]] };
        let Some((mover, [block_rows, block_columns])) = &self.turn else {
            let whole = [0..rows, 0..columns];
            // SAFETY: the caller's duty.
            return unsafe { self.emit_block(stores, emit, first, tile, self.pitches[0], whole) };
        };
        for row in (0..rows).step_by(*block_rows) {
            for column in (0..columns).step_by(*block_columns) {
                let block =
                    [row..rows.min(row + block_rows), column..columns.min(column + block_columns)];
                let corner = tile.wrapping_add(row * self.pitches[0] + column * self.pitches[1]);
                // SAFETY: the caller's duty; a block fits `spare`.
                unsafe {
                    mover.run(
                        self.isa,
                        corner.cast(),
                        spare.cast(),
                        0..block[0].len(),
                        block[1].len(),
                    );
                    self.emit_block(stores, emit, first, spare, *block_columns, block);
                }
            }
        }
    }

    /// # Safety
    /// The block's rows are `pitch` apart from `corner`, and the duties of `emit` hold for it.
    unsafe fn emit_block<T>(
        &self,
        stores: &mut Stores<'_>,
        emit: &Emit<'_, T>,
        first: isize,
        corner: *const T,
        pitch: usize,
        [rows, columns]: [Range<usize>; 2],
    ) {
        let Grid { rows: down, columns: along } = self.grid;
        if pitch == columns.len() && along.is_dense(1) && down.is_dense(pitch) {
            stores.chain = 0;
            return emit(
                stores,
                first + down.at(rows.start) + columns.start as isize,
                1,
                rows.len() * pitch,
                corner,
            );
        }
        for (index, row) in rows.enumerate() {
            stores.chain = row;
            let mut column = columns.start;
            while column < columns.end {
                let len = along.stretch_end(column).min(columns.end) - column;
                let values = corner.wrapping_add(index * pitch + column - columns.start);
                emit(stores, first + down.at(row) + along.at(column), along.step, len, values);
                column += len;
            }
        }
    }
}
