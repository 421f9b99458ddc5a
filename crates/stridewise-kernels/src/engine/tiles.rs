//! Walking a tiling: staging the inputs, and handing rows to whatever writes the output.

use std::{array, fmt, mem::MaybeUninit, ops::Range};

use stridewise_index::Loop;

use super::{
    Stores,
    prefetch::Prefetcher,
    tiling::{Tile, Tiling},
};
use crate::{
    SimdLevel,
    arch::Isa,
    mover::{Grid, Mover, Steps, Table},
    operand::Address,
    tuning::{BAND_WAYS, CROWDED_PITCH, LINE, LONG_RUN_BYTES, PAGE, SCRATCH_BYTES},
};

/// Staged rows, with a line on each side that the combiner may read.
#[repr(C, align(64))]
struct Scratch([MaybeUninit<u8>; LINE + SCRATCH_BYTES + LINE]);

/// Rows in which every input is contiguous and the output evenly spaced.
pub(super) struct Batch<'b, const N: usize> {
    rows: Range<usize>,
    /// How many of them are joined into one.
    joined: usize,
    /// The elements in each.
    pub len: usize,
    /// The output's stride along a row.
    pub step: isize,
    /// The output's offset at row 0.
    first: isize,
    /// Each input's address at row 0, which need not exist.
    inputs: [*const u8; N],
    /// In elements for the output, and in bytes for the inputs.
    row_steps: &'b [Steps<'b>; N],
    chains: Steps<'b>,
}

impl<const N: usize> Batch<'_, N> {
    #[inline(always)]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = usize> + use<N> {
        let (first, joined) = (self.rows.start, self.joined);
        let count = if joined == 1 { self.rows.len() } else { self.rows.len() / joined };
        (0..count).map(move |index| first + index * joined)
    }

    /// The output's offset and the inputs' addresses at the start of a row. Address 0 is unused.
    #[inline(always)]
    pub fn row(&self, row: usize) -> (isize, [*const u8; N]) {
        let input =
            |operand: usize| self.inputs[operand].wrapping_offset(self.row_steps[operand].at(row));
        (self.first + self.row_steps[0].at(row), array::from_fn(input))
    }

    /// A number that a row shares with those that it continues in the output.
    #[inline(always)]
    pub fn chain(&self, row: usize) -> usize {
        self.chains.at(row) as usize
    }
}

impl<const N: usize> Tiling<N> {
    /// One operand's grid, with its strides counted in units of `width`.
    #[inline]
    fn grid<'t>(
        &self,
        operand: usize,
        width: usize,
        [rows, columns]: &'t mut [Table; 2],
    ) -> Grid<'t> {
        Grid {
            rows: Steps::over(&self.rows.loops, operand, width, rows),
            columns: Steps::over(&self.columns.loops, operand, width, columns),
        }
    }

    fn size(&self) -> [usize; 2] {
        [self.rows.len, self.columns.len]
    }

    /// Whether a row of the grid is contiguous, and whether each row also follows the last.
    fn density(&self, grid: &Grid<'_>, entry: usize) -> (bool, bool) {
        let along = self.columns.len == 1 || grid.columns.is_dense(entry);
        (along, along && self.rows.len > 1 && grid.rows.is_dense(self.columns.len * entry))
    }

    /// Numbers the rows so that those which follow each other in the output share a number.
    fn chains<'t>(&self, table: &'t mut Table) -> Steps<'t> {
        let (mut reach, mut count) = (self.columns.len * self.fused, 1);
        let number = move |each: &Loop<N>| {
            let continues = each.strides[0] == reach as isize;
            let stride = if continues { 0 } else { count as isize };
            *(if continues { &mut reach } else { &mut count }) *= each.extent;
            (each.extent, stride)
        };
        Steps::of(self.rows.loops.iter().map(number), table)
    }

    /// The tiles of a range, each with the one after it.
    fn with_next(&self, numbers: Range<usize>) -> impl Iterator<Item = (Tile<N>, Option<Tile<N>>)> {
        let mut tiles = numbers.map(|number| self.tile(number)).peekable();
        std::iter::from_fn(move || Some((tiles.next()?, tiles.peek().copied())))
    }

    /// Calls `consume` on batches that cover the given tiles once.
    ///
    /// With `stage_all`, every input comes from scratch, and a line on each side of each row is
    /// readable and initialised.
    ///
    /// # Safety
    /// `firsts[1..]` are the first elements of readable inputs that have the planned layouts and
    /// widths, and no uninitialised byte.
    #[inline(never)]
    pub(super) unsafe fn stage(
        &self,
        firsts: [Address; N],
        numbers: Range<usize>,
        stage_all: bool,
        prefetches: bool,
        stores: Stores<'_>,
        consume: &dyn Fn(&Batch<'_, N>, &mut Stores<'_>),
    ) {
        let isa = stores.isa();
        let mut scratch = Scratch([const { MaybeUninit::uninit() }; _]);
        if stage_all {
            scratch.0.fill(MaybeUninit::new(0));
        }
        let scratch = scratch.0.as_mut_ptr().cast::<u8>();
        let share = |operand: usize| scratch.wrapping_add(LINE + (operand - 1) * Self::SHARE);

        let mut tables = [const { [const { Table::new() }; 2] }; N];
        let mut tables = tables.iter_mut().enumerate();
        let grids: [Grid<'_>; N] = array::from_fn(|_| {
            let (operand, tables) = tables.next().expect("there are N of them");
            self.grid(operand, if operand == 0 { 1 } else { self.widths[operand] }, tables)
        });
        let (contiguous, adjacent) = self.density(&grids[0], self.fused);
        let density: [_; N] = array::from_fn(|at| self.density(&grids[at], self.entry_bytes(at)));
        // Short rows that follow each other in the output are worth staging to make one long one.
        let short = (1..N).any(|at| self.columns.len * self.entry_bytes(at) <= LONG_RUN_BYTES);
        let in_stretches =
            contiguous && grids[0].rows.step == (self.columns.len * self.fused) as isize;
        let joined = (adjacent || (in_stretches && short))
            && (short || stage_all || density[1..].iter().all(|&(along, across)| across || !along));

        let mut row_steps = grids.map(|grid| grid.rows);
        let mut movers = [const { None }; N];
        for operand in 1..N {
            let ((along, across), entry) = (density[operand], self.entry_bytes(operand));
            if stage_all || !along || (joined && !across) {
                let staged = Grid::dense(self.columns.len, entry);
                movers[operand] =
                    Some(Mover::new(grids[operand], staged, self.size(), entry, isa.level()));
                row_steps[operand] = staged.rows;
            }
        }

        let mut chain_table = Table::new();
        let chains = self.chains(&mut chain_table);
        let mut prefetch_tables = [const { Table::new() }; N];
        let mut prefetchers = [const { Prefetcher::IDLE }; N];
        if prefetches {
            for (operand, table) in prefetch_tables.iter_mut().enumerate().skip(1) {
                prefetchers[operand] = Prefetcher::of_tiles(self, operand, table);
            }
        }
        let mut stores = stores.with_prefetchers(&mut prefetchers[1..]);
        if prefetches && self.turns && !joined {
            stores.claim_ahead();
        }

        // What each share holds. A broadcast input is the same from one batch to the next.
        let mut held = [const { (std::ptr::null(), 0..0, 0) }; N];
        for (tile, next) in self.with_next(numbers) {
            let start = |tile: &Tile<N>, at: usize| {
                firsts[at].bytes(tile.offsets[at], self.widths[at]).cast_const()
            };
            if let Some(next) = next.filter(|_| prefetches) {
                stores.aim(|input| start(&next, input + 1));
            }
            for row in (0..tile.rows).step_by(self.batch_rows) {
                let rows = row..tile.rows.min(row + self.batch_rows);
                let mut inputs = array::from_fn(|operand| start(&tile, operand));
                for (operand, mover) in movers.iter().enumerate() {
                    let Some(mover) = mover else { continue };
                    let target = share(operand).wrapping_offset(-row_steps[operand].at(row));
                    let wanted = (inputs[operand], rows.clone(), tile.columns);
                    if held[operand] != wanted {
                        // SAFETY: the caller's duty for the source; a batch fits its share.
                        unsafe {
                            mover.run(isa, inputs[operand], target, rows.clone(), tile.columns)
                        };
                        held[operand] = wanted;
                    }
                    inputs[operand] = target;
                }
                let (first, len) = (tile.offsets[0], tile.columns * self.fused);
                let whole = Batch {
                    rows,
                    joined: 1,
                    len,
                    step: 1,
                    first,
                    inputs,
                    row_steps: &row_steps,
                    chains,
                };
                if joined && tile.columns == self.columns.len {
                    consume_joined(&whole, &grids[0].rows, &mut stores, consume);
                } else if contiguous {
                    consume(&whole, &mut stores);
                } else {
                    self.consume_gapped(&whole, &grids[0].columns, &mut stores, consume);
                }
            }
        }
    }

    /// Hands over a batch whose output is not contiguous along a row, in evenly spaced pieces.
    fn consume_gapped(
        &self,
        whole: &Batch<'_, N>,
        columns: &Steps<'_>,
        stores: &mut Stores<'_>,
        consume: &dyn Fn(&Batch<'_, N>, &mut Stores<'_>),
    ) {
        let (piece, step) =
            if self.fused > 1 { (self.fused, 1) } else { (columns.stretch, columns.step) };
        for start in (0..whole.len).step_by(piece) {
            let inputs =
                array::from_fn(|at| whole.inputs[at].wrapping_add(start * self.widths[at]));
            let (first, len) =
                (whole.first + columns.at(start / self.fused), piece.min(whole.len - start));
            consume(
                &Batch { rows: whole.rows.clone(), len, step, first, inputs, ..*whole },
                stores,
            );
        }
    }

    /// Whether the output's rows are contiguous, so that they can be streamed.
    pub(super) fn has_contiguous_rows(&self) -> bool {
        let mut expected = self.fused as isize;
        self.columns.loops.iter().all(|each| {
            std::mem::replace(&mut expected, each.strides[0].wrapping_mul(each.extent as isize))
                == each.strides[0]
        })
    }
}

/// Hands over a batch in which the rows of each stretch follow each other, as long rows.
#[inline]
fn consume_joined<const N: usize>(
    whole: &Batch<'_, N>,
    steps: &Steps<'_>,
    stores: &mut Stores<'_>,
    consume: &dyn Fn(&Batch<'_, N>, &mut Stores<'_>),
) {
    let (mut row, end) = (whole.rows.start, whole.rows.end);
    while row < end {
        let joined = steps.stretch_end(row).min(end) - row;
        let count = if joined == steps.stretch { (end - row) / joined * joined } else { joined };
        consume(
            &Batch { rows: row..row + count, joined, len: joined * whole.len, ..*whole },
            stores,
        );
        row += count;
    }
}

impl Tiling<2> {
    /// Whether a transposed tile's rows fall on so few cache sets that it must be staged.
    pub(super) fn is_crowded(&self) -> bool {
        let pitch = |rows: &Loop<2>| rows.strides[0].unsigned_abs() * self.widths[0];
        self.entry_bytes(0) < LINE
            && self.rows.len >= 16
            && self.rows.loops.first().is_some_and(|rows| pitch(rows).is_multiple_of(CROWDED_PITCH))
    }

    /// Copies tiles straight from input to output.
    ///
    /// # Safety
    /// As for [`stage`](Self::stage); `firsts[0]` is likewise a writable output, and no other
    /// thread has these tiles.
    #[inline(never)]
    pub(super) unsafe fn copy(&self, isa: Isa, firsts: [Address; 2], numbers: Range<usize>) {
        let (width, [to, from]) = (self.widths[0], &mut [const { [const { Table::new() }; 2] }; 2]);
        let (from, to) = (self.grid(1, width, from), self.grid(0, width, to));
        let mover = Mover::new(from, to, self.size(), self.entry_bytes(0), isa.level());
        // The mover goes down the columns, and a band's half-written lines must stay in L1. The
        // rounder their pitch, the fewer sets they share.
        let sets = PAGE >> to.rows.step.trailing_zeros().clamp(LINE.ilog2(), PAGE.ilog2());
        let batch = if self.columns.len * self.entry_bytes(0) < LINE {
            self.rows.len
        } else {
            let most = (sets * BAND_WAYS).max(LINE / self.entry_bytes(0)).max(16);
            self.rows.len.div_ceil(self.rows.len.div_ceil(most)).next_multiple_of(16)
        };
        for tile in numbers.map(|number| self.tile(number)) {
            let [target, source] = [0, 1].map(|at| firsts[at].bytes(tile.offsets[at], width));
            for row in (0..tile.rows).step_by(batch) {
                // SAFETY: the caller's duty; these are the tile's elements on both sides.
                unsafe {
                    mover.run(isa, source, target, row..tile.rows.min(row + batch), tile.columns)
                };
            }
        }
    }
}

/// The tile's size and how each input is brought into line.
pub(super) fn describe<const N: usize>(
    tiling: &Tiling<N>,
    level: SimdLevel,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    let [rows, columns] = tiling.size();
    let axes = (tiling.rows.loops.len(), tiling.columns.loops.len());
    write!(
        f,
        "{} tiles of {rows} x {columns} x {} over {} + {} axes",
        tiling.count, tiling.fused, axes.0, axes.1
    )?;
    for operand in 1..N {
        let (mut tables, entry) = ([const { Table::new() }; 2], tiling.entry_bytes(operand));
        let from = tiling.grid(operand, tiling.widths[operand], &mut tables);
        write!(
            f,
            ", {}",
            Mover::new(from, Grid::dense(columns, entry), [rows, columns], entry, level)
        )?;
    }
    Ok(())
}
