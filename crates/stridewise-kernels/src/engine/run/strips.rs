//! Copying tiles in [strips](crate::plan::strips).

use std::ops::Range;

use super::line_buffer::LineBuffer;
use super::plain::Operands;
use super::stores::Stores;
use crate::engine::arch::{Job, LINE, Vectors, prefetch_near};
use crate::engine::mover::{copy_each, square_of_lines};
use crate::engine::plan::strips::Strips;
use crate::engine::plan::tiling::Tiling;
use crate::engine::tuning::STRIP_AHEAD_BYTES;

/// # Safety
/// The operands are a copy to plain memory, which was planned so. No other thread has these tiles,
/// and the stores stream.
pub(crate) unsafe fn copy(
    operands: &Operands<'_>,
    tiling: &Tiling,
    strips: &Strips,
    numbers: Range<usize>,
    stores: &mut Stores<'_>,
) {
    let output = operands.outlet.memory().expect("strips are planned only for memory");
    let (isa, entry) = (stores.isa, tiling.entry_bytes(0));
    let buffer = stores.line_buffer().expect("strips are streamed");
    let [rows, columns] =
        [&strips.rows, &strips.columns].map(|it| it.steps().table().expect("they are listed"));
    let mut tiles = numbers.map(|number| tiling.tile(number)).peekable();
    while let Some(tile) = tiles.next() {
        let job = StripTile {
            source: operands.input(0, &tile.offsets),
            next: operands.input(0, &tiles.peek().unwrap_or(&tile).offsets),
            target: output.bytes(operands.base + tile.offsets[0], tiling.widths[0]),
            rows: &rows[..tile.rows],
            columns: &columns[..tile.columns],
            strips,
            buffer,
        };
        // The oldest instruction set comes here only with a plan for a newer processor.
        let is_turned = tile.rows.min(tile.columns) * entry >= LINE && !isa.is_oldest();
        // SAFETY: these are the tile's entries on both sides, which the caller vouches for. Only a
        // tile with a line each way is turned.
        unsafe {
            match entry {
                _ if !is_turned => job.entry_by_entry(entry),
                1 => isa.run_narrower(Turning::<1, 16>(job)),
                2 => isa.run_narrower(Turning::<2, 8>(job)),
                4 => isa.run_narrower(Turning::<4, 4>(job)),
                _ => isa.run_narrower(Turning::<8, 2>(job)),
            }
        }
    }
}

struct StripTile<'t, 'b> {
    source: *const u8,
    /// The source of the tile after it, only for prefetching.
    next: *const u8,
    target: *mut u8,
    /// The bytes from `target` to each row, and from `source` to each column.
    rows: &'t [isize],
    columns: &'t [isize],
    strips: &'t Strips,
    buffer: &'t mut LineBuffer<'b>,
}

impl StripTile<'_, '_> {
    /// Copies a tile without vectors, such as a ragged one that is too thin for a square.
    ///
    /// # Safety
    /// Every column is readable and every row is writable, with entries of `entry` bytes.
    unsafe fn entry_by_entry(&self, entry: usize) {
        for (column, &from) in self.columns.iter().enumerate() {
            let top = self.source.wrapping_offset(from);
            let left = self.target.wrapping_add(column * entry);
            let pair = |(row, &to): (usize, &isize)| {
                (top.wrapping_add(row * entry), left.wrapping_offset(to))
            };
            // SAFETY: the caller's duty.
            unsafe { copy_each(entry, self.rows.iter().enumerate().map(pair)) }
        }
    }
}

/// How a tile's columns are dealt into strips.
#[derive(Clone, Copy)]
struct Cuts {
    columns: usize,
    /// The columns of a whole strip, and how many the first strip lacks.
    side: usize,
    skew: usize,
    count: usize,
    /// Whether the last strip goes first. Its unfinished lines then wait for the first strip of
    /// the rows that continue them.
    ends_first: bool,
}

impl Cuts {
    /// The columns that are copied at `turn`.
    #[inline(always)]
    fn strip(self, turn: usize) -> Range<usize> {
        let Cuts { columns, side, skew, count, ends_first } = self;
        let number = if ends_first { turn.checked_sub(1).unwrap_or(count - 1) } else { turn };
        (number * side).saturating_sub(skew)..columns.min((number + 1) * side - skew)
    }

    /// The first column of a whole square that covers that strip.
    #[inline(always)]
    fn square(self, turn: usize) -> usize {
        self.strip(turn).start.min(self.columns - self.side)
    }
}

/// Copies a tile of `WIDTH`-byte entries, of which `SIDE` make 16 bytes. Its duties are those of
/// [`StripTile::entry_by_entry`]; each side is at least a line long; and nothing else touches the
/// rows while the buffer lives.
struct Turning<'t, 'b, const WIDTH: usize, const SIDE: usize>(StripTile<'t, 'b>);

/// A transposed square, with the spare line at each end that [`LineBuffer::write`] may read.
#[repr(align(64))]
struct Square([[u8; LINE]; LINE + 2]);

impl<const WIDTH: usize, const SIDE: usize> Job for Turning<'_, '_, WIDTH, SIDE> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        if const { S::IS_OLDEST } {
            unreachable!("its tiles are copied entry by entry");
        }
        let StripTile { source, next, target, rows, columns, strips, buffer } = self.0;
        let (side, mut square) = (LINE / WIDTH, Square([[0; LINE]; _]));
        let square = square.0.as_mut_ptr().cast::<u8>().wrapping_add(LINE);
        let is_aligned = strips.are_in_step && target.addr().is_multiple_of(WIDTH);
        let skew = if is_aligned { target.addr() % LINE / WIDTH } else { 0 };
        let count = (skew + columns.len()).div_ceil(side);
        let ends_first = skew > 0 && strips.lag > 0;
        let cuts = Cuts { columns: columns.len(), side, skew, count, ends_first };

        let (squares, ahead) = (rows.len().div_ceil(side), STRIP_AHEAD_BYTES / (side * LINE));
        let (mut later_turn, mut later_row) = (ahead / squares, ahead % squares * side);
        for turn in 0..count {
            let (strip, first) = (cuts.strip(turn), cuts.square(turn));
            let lag = if ends_first && strip.start == 0 { strips.lag } else { 0 };
            let left = target.wrapping_add(strip.start * WIDTH);
            let lines = square.wrapping_add((strip.start - first) * WIDTH);
            for row in (0..rows.len()).step_by(side) {
                // The last square overlaps the one before it, whose rows are not written again.
                let top = row.min(rows.len() - side);
                let starts = &rows[top..][..side];
                let (later, later_first) = match later_turn.checked_sub(count) {
                    None => (source, cuts.square(later_turn)),
                    Some(turn) => (next, cuts.square(turn.min(count - 1))),
                };
                let later = later.wrapping_add(later_row * WIDTH);
                let later_columns = &columns[later_first..][..side];
                // One hint for each store keeps reads and writes evenly mixed.
                let ask = |at: usize| prefetch_near(later.wrapping_offset(later_columns[at]));
                // SAFETY: the square lies inside the tile, and `Square` has room for it. Each
                // store is the strip's part of one row, and a whole strip of aligned rows is an
                // aligned line.
                unsafe {
                    let (from, columns) = (source.wrapping_add(top * WIDTH), &columns[first..]);
                    square_of_lines::<_, WIDTH, SIDE>(simd.wide(), from, columns, square);
                    // Opaque, or the compiler would try to keep all of it in registers.
                    std::hint::black_box(square);
                    let target = |at: usize| left.wrapping_offset(starts[at]);
                    if is_aligned && strip.len() == side {
                        for at in 0..side {
                            ask(at);
                            if top + at >= row {
                                simd.stream(target(at), *lines.add(at * LINE).cast());
                            }
                        }
                    } else {
                        for at in 0..side {
                            ask(at);
                            let (chain, len) = ((top + at).wrapping_sub(lag), strip.len() * WIDTH);
                            if top + at >= row {
                                let line = lines.add(at * LINE);
                                buffer.write(simd, chain, line, target(at), len, || ());
                            }
                        }
                    }
                }
                later_row += side;
                if later_row >= rows.len() {
                    (later_turn, later_row) = (later_turn + 1, 0);
                }
            }
        }
    }
}
