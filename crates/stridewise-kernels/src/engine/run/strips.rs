//! Copying tiles in [strips](crate::engine::plan::strips).

use std::ops::Range;

use super::line_buffer::LineBuffer;
use super::plain::Operands;
use super::workers::Worker;
use crate::engine::arch::{Job, LINE, Vectors, prefetch_near};
use crate::engine::mover::{copy_each, square_of_lines};
use crate::engine::plan::strips::Strips;
use crate::engine::plan::tiling::Tiling;
use crate::engine::tuning::{STRIP_AHEAD_BYTES, WIDE_STRIP_LINES};

/// The room for the squares of a strip, with the lines at the ends that [`LineBuffer::write`] may read.
pub(crate) const TURNED_BYTES: usize = (LINE * (WIDE_STRIP_LINES + 1) + 3) * LINE;

/// # Safety
/// The operands are a copy to plain memory, which was planned so. No other thread has these tiles,
/// the stores stream, and the worker has [`TURNED_BYTES`].
pub(crate) unsafe fn copy(
    operands: &Operands<'_>,
    tiling: &Tiling,
    strips: &Strips,
    numbers: Range<usize>,
    Worker { stores, regions }: &mut Worker<'_>,
) {
    let output = operands.outlet.memory().expect("strips are planned only for memory");
    let (isa, entry) = (stores.isa, tiling.entry_bytes(0));
    let buffer = stores.line_buffer().expect("strips are streamed");
    let [rows, columns] =
        [&strips.rows, &strips.columns].map(|it| it.steps().table().expect("they are listed"));
    let [room] = regions.take();
    let mut tiles = numbers.map(|number| tiling.tile(number)).peekable();
    while let Some(tile) = tiles.next() {
        let job = StripTile {
            source: operands.input(0, &tile.offsets),
            next: operands.input(0, &tiles.peek().unwrap_or(&tile).offsets),
            target: output.bytes(operands.base + tile.offsets[0], tiling.widths[0]),
            rows: &rows[..tile.rows],
            columns: &columns[..tile.columns],
            strips,
            turned: room.start().wrapping_add(2 * LINE),
            buffer,
        };
        // The oldest instruction set comes here only with a plan for a newer processor.
        let is_turned = tile.rows.min(tile.columns) * entry >= LINE && !isa.is_oldest();
        // SAFETY: these are the tile's entries on both sides, which the caller vouches for. Only a
        // tile with a line each way is turned.
        unsafe {
            match (entry, strips.are_wide) {
                _ if !is_turned => job.entry_by_entry(entry),
                (1, false) => isa.run_narrower(Turning::<1, 16, 1>(job)),
                (2, false) => isa.run_narrower(Turning::<2, 8, 1>(job)),
                (4, false) => isa.run_narrower(Turning::<4, 4, 1>(job)),
                (_, false) => isa.run_narrower(Turning::<8, 2, 1>(job)),
                (1, true) => isa.run_narrower(Turning::<1, 16, WIDE_STRIP_LINES>(job)),
                (2, true) => isa.run_narrower(Turning::<2, 8, WIDE_STRIP_LINES>(job)),
                (4, true) => isa.run_narrower(Turning::<4, 4, WIDE_STRIP_LINES>(job)),
                (_, true) => isa.run_narrower(Turning::<8, 2, WIDE_STRIP_LINES>(job)),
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
    /// Where the squares of a strip are transposed to, side by side.
    turned: *mut u8,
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
}

/// How far down which strip a square is.
#[derive(Clone, Copy)]
struct SquarePlace {
    turn: usize,
    square: usize,
}

impl SquarePlace {
    #[inline(always)]
    fn next(self, squares: usize) -> Self {
        match self.square + 1 {
            square if square < squares => SquarePlace { square, ..self },
            _ => SquarePlace { turn: self.turn + 1, square: 0 },
        }
    }
}

/// Copies a tile of `WIDTH`-byte entries, of which `SIDE` make 16 bytes, in strips of `LINES`. Its duties
/// are those of [`StripTile::entry_by_entry`]; each side is at least a line long; `turned` is two lines into
/// [`TURNED_BYTES`] of this thread's scratch; and nothing else touches the rows while the buffer lives.
struct Turning<'t, 'b, const WIDTH: usize, const SIDE: usize, const LINES: usize>(
    StripTile<'t, 'b>,
);

impl<const WIDTH: usize, const SIDE: usize, const LINES: usize> Job
    for Turning<'_, '_, WIDTH, SIDE, LINES>
{
    type Output = ();

    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        if const { S::IS_OLDEST } {
            unreachable!("its tiles are copied entry by entry");
        }
        let StripTile { source, next, target, rows, columns, strips, turned, buffer } = self.0;
        // A square that starts early reaches into the spare line of a row.
        let (side, pitch) = (LINE / WIDTH, if LINES > 1 { LINES + 1 } else { 1 } * LINE);
        let is_aligned = strips.are_in_step && target.addr().is_multiple_of(WIDTH);
        let skew = if is_aligned { target.addr() % LINE / WIDTH } else { 0 };
        let count = (skew + columns.len()).div_ceil(side * LINES);
        let ends_first = skew > 0 && strips.lag > 0;
        let cuts = Cuts { columns: columns.len(), side: side * LINES, skew, count, ends_first };
        let square_at = |column: usize| column.min(columns.len() - side);

        let (squares, ahead) = (rows.len().div_ceil(side), STRIP_AHEAD_BYTES / (side * LINE));
        let (mut later, mut phase) =
            (SquarePlace { turn: ahead / squares, square: ahead % squares }, 0);
        for turn in 0..count {
            let strip = cuts.strip(turn);
            let lag = if ends_first && strip.start == 0 { strips.lag } else { 0 };
            let left = target.wrapping_add(strip.start * WIDTH);
            for row in (0..rows.len()).step_by(side) {
                // The last square overlaps the one before it, whose rows are not written again.
                let top = row.min(rows.len() - side);
                let starts = &rows[top..][..side];
                // A strip's squares take turns to prefetch, so that each asks for neighbouring lines.
                let (mut asked, mut place) = ([(source, starts); LINES], later);
                for asked in &mut asked {
                    let (tile, turn) = match place.turn.checked_sub(count) {
                        None => (source, place.turn),
                        Some(turn) => (next, turn.min(count - 1)),
                    };
                    let first = square_at(cuts.strip(turn).start + phase * side);
                    *asked = (tile.wrapping_add(place.square * LINE), &columns[first..][..side]);
                    place = place.next(squares);
                }
                (later, phase) = (later.next(squares), (phase + 1) % LINES);
                // One hint for each store keeps reads and writes evenly mixed.
                let ask = |line: usize, at: usize| {
                    prefetch_near(asked[line].0.wrapping_offset(asked[line].1[at]))
                };
                // SAFETY: the squares lie inside the tile, and start less than a line before the strip, so
                // there is room for them. Each store is the strip's part of one row, and a whole strip of
                // aligned rows is aligned lines.
                unsafe {
                    for first in strip.clone().step_by(side).take(LINES).map(square_at) {
                        let from = source.wrapping_add(top * WIDTH);
                        let to =
                            turned.wrapping_add(first * WIDTH).wrapping_sub(strip.start * WIDTH);
                        square_of_lines::<_, WIDTH, SIDE>(
                            simd.wide(),
                            from,
                            &columns[first..],
                            (to, pitch),
                        );
                    }
                    // Opaque, or the compiler would try to keep all of it in registers.
                    std::hint::black_box(turned);
                    let ends =
                        |at: usize| (turned.add(at * pitch), left.wrapping_offset(starts[at]));
                    if is_aligned && strip.len() == cuts.side {
                        for at in 0..side {
                            let (from, to) = ends(at);
                            for line in 0..LINES {
                                ask(line, at);
                                if top + at >= row {
                                    simd.stream(to.add(line * LINE), *from.add(line * LINE).cast());
                                }
                            }
                        }
                    } else {
                        for at in 0..side {
                            (0..LINES).for_each(|line| ask(line, at));
                            let ((from, to), chain) = (ends(at), (top + at).wrapping_sub(lag));
                            if top + at >= row {
                                buffer.write(simd, chain, from, to, strip.len() * WIDTH, || ());
                            }
                        }
                    }
                }
            }
        }
    }
}
