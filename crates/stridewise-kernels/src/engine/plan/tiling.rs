//! Cutting a loop nest into tiles that are long in memory for the output and for an input.
//!
//! A tile's columns are the output's fastest axes, and its rows the fastest axes of the input that
//! disagrees. Several short axes can make up one side. Only a side's last axis is ever cut, so all
//! tiles share their offset tables, and a ragged tile uses the start of them.

use stridewise_index::plumbing::stepped;
use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::PerAxis;

use super::plane::{Loops, OPERANDS};
use crate::engine::arch::LINE;
use crate::engine::machine::Machine;
use crate::engine::mover::Spacing;
use crate::engine::tuning::*;

/// The rows or the columns of a tile.
#[derive(Clone, Debug)]
pub(crate) struct Side {
    /// Fastest first. The last one's extent is that inside a tile.
    pub loops: PerAxis<Loops>,
    /// The length of a full tile.
    pub len: usize,
    /// The length before the cut.
    whole: usize,
}

impl Side {
    fn new() -> Self {
        Side { loops: PerAxis::new(), len: 1, whole: 1 }
    }

    fn push(&mut self, each: Loops) {
        self.loops.push(each);
        self.whole *= each.extent;
    }

    /// Takes the first of the `free` loops that passes `test`, if the side is below `target`.
    fn grow_by(
        &mut self,
        free: &mut PerAxis<Loops>,
        target: usize,
        test: impl Fn(&Loops) -> bool,
    ) -> bool {
        let has_room = self.whole < target && self.whole <= TABLE_LEN / 2;
        let found = if has_room { free.iter().position(test) } else { None };
        found.map(|at| self.push(free.remove(at))).is_some()
    }

    /// Takes the loop that carries on where the side ends in the memory of `operand`.
    fn grow(&mut self, free: &mut PerAxis<Loops>, target: usize, operand: usize) -> bool {
        let Some(first) = self.loops.first() else { return false };
        let next = first.strides[operand].unsigned_abs().wrapping_mul(self.whole);
        self.grow_by(free, target, |each| each.strides[operand].unsigned_abs() == next)
    }

    /// Cuts the last loop so that the side is about `target` long, and at most `most`. Returns the
    /// loop over the pieces.
    fn cut(&mut self, target: usize, most: usize) -> Option<Loops> {
        let most = if self.loops.len() > 1 { most.min(TABLE_LEN) } else { most };
        let target = target.min(most);
        self.len = self.whole;
        if self.whole <= most.min(target + target / 2) {
            return None;
        }
        let last = self.loops.last_mut()?;
        let (extent, inside) = (last.extent, self.whole / last.extent);
        // Equal pieces leave no sliver, and whole vectors no overlap.
        let mut piece = extent.div_ceil(extent.div_ceil((target / inside).max(1)));
        if piece > 32 {
            piece = piece.next_multiple_of(if piece > 128 { 32 } else { 16 });
        }
        last.extent = piece.min(most / inside).clamp(1, extent);
        self.len = inside * last.extent;
        Some(Loop {
            extent: extent.div_ceil(last.extent),
            strides: stepped([0; OPERANDS], last.strides, last.extent),
        })
    }

    /// Turns round the loops that go down through the memory of `operand`.
    fn turn_upwards(&mut self, bases: &mut [isize; OPERANDS], operand: usize) {
        for each in self.loops.iter_mut().filter(|each| each.strides[operand] < 0) {
            *bases = stepped(*bases, each.strides, each.extent - 1);
            each.strides = each.strides.map(isize::wrapping_neg);
        }
    }

    /// Rounds `count` entries of `width` bytes down to whole lots of the first loop, if that is
    /// narrower than a vector. The mover shuffles each lot as one.
    pub fn whole_pixels(&self, count: usize, width: usize) -> usize {
        match self.loops.first() {
            Some(first) if first.extent <= count && first.extent * width < 16 => {
                count - count % first.extent
            }
            _ => count,
        }
    }

    /// The length of piece `index`.
    #[inline]
    fn len_of(&self, index: usize) -> usize {
        self.len.min(self.whole - index * self.len)
    }
}

/// Which side, if either, an outer loop steps through the pieces of.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cut {
    Neither,
    Rows,
    Columns,
}

/// Where a tile starts, and its size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Corner {
    pub offsets: [isize; OPERANDS],
    pub rows: usize,
    pub columns: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Tiling {
    /// Each entry of a tile is this many neighbouring elements, in every operand.
    pub fused: usize,
    pub widths: [usize; OPERANDS],
    pub inputs: usize,
    /// Each input's share of the scratch, a whole number of lines.
    pub share: usize,
    pub rows: Side,
    pub columns: Side,
    /// The rows that are staged together. For each input they fit its share of the scratch.
    pub batch_rows: usize,
    /// Whether the rows are an input's fastest axes, so that no operand is walked in its order.
    pub turns: bool,
    /// The number of tiles.
    pub count: usize,
    /// Fastest first, in the output's order.
    outer: PerAxis<(Loops, Cut)>,
    bases: [isize; OPERANDS],
}

/// The first input whose fastest loop is not the output's, and that loop's place.
fn disagreement(loops: &[Loops]) -> Option<(usize, usize)> {
    (1..OPERANDS).find_map(|operand| {
        let distance = |at: &usize| loops[*at].strides[operand].unsigned_abs();
        let fastest = (0..loops.len()).filter(|at| distance(at) != 0).min_by_key(distance)?;
        (fastest != 0 && distance(&0) != 0).then_some((operand, fastest))
    })
}

impl Tiling {
    /// `nest` is in memory order and has a loop. The widest element has 1 to
    /// [`WIDE_ELEMENT_BYTES`] bytes.
    pub fn new(
        nest: &LoopNest<OPERANDS>,
        widths: [usize; OPERANDS],
        inputs: usize,
        machine: Machine,
    ) -> Self {
        let mut free: PerAxis<_> = nest.loops().iter().rev().copied().collect();
        let mut bases = nest.bases();
        let widest = widths.into_iter().max().unwrap_or(1);

        let run_bytes = free[0].extent.saturating_mul(widest);
        let fuses = free.len() > 1
            && free[0].strides == [1; OPERANDS]
            && (run_bytes < LONG_RUN_BYTES
                || (run_bytes <= WIDE_ELEMENT_BYTES && disagreement(&free[1..]).is_some()));
        let fused = if fuses { free.remove(0).extent } else { 1 };
        let width = widest * fused;
        let share = SCRATCH_BYTES / inputs.max(1) / LINE * LINE;
        let (batch, room) = (share / 2 / width, share / width);
        let [output_run, input_run] = if inputs > 1 {
            [MAP_RUN_BYTES; 2]
        } else {
            [OUTPUT_RUN_BYTES, machine.input_run_bytes()]
        };
        // Wide elements make long runs anyway, so they get a square that fills the scratch.
        let mut column_target = (output_run / width).min(TABLE_LEN / 2).max(batch.isqrt());
        let mut row_target = (input_run / width).max(2 * batch.isqrt()).min(TABLE_LEN);

        let (mut rows, mut columns) = (Side::new(), Side::new());
        let mut lead = disagreement(&free).map(|(operand, fastest)| (operand, fastest - 1));
        columns.push(free.remove(0));
        let is_block = matches!(lead, Some((_, 0)))
            && columns.whole * free[0].extent <= SMALL_BLOCK_LEN.min(room);
        if is_block {
            // The block is one pattern, but the axes outside it may disagree too.
            columns.push(free.remove(0));
            lead = disagreement(&free);
        }
        match lead {
            None if is_block => {}
            Some((operand, fastest)) => {
                rows.push(free.remove(fastest));
                // First what the mover needs of each side, and then rows that pay for their call.
                let (block, run) = (16_usize.div_ceil(width), 2 * LINE / width);
                while columns.grow(&mut free, block, 0) {}
                while rows.grow(&mut free, block, operand) {}
                while columns.grow(&mut free, run, 0) {}
                // In turns, so that neither side takes an axis that the other needs more.
                while columns.grow(&mut free, column_target.min(rows.whole + 1), 0)
                    || rows.grow(&mut free, row_target.min(columns.whole + 1), operand)
                    || columns.grow(&mut free, column_target, 0)
                    || rows.grow(&mut free, row_target, operand)
                {}
                // Where the columns took the input's next axis, the one after it lengthens its runs.
                while let Some(nearest) = free
                    .iter()
                    .map(|each| each.strides[operand].unsigned_abs())
                    .filter(|&it| it > 0)
                    .min()
                    && nearest
                        <= rows.whole.saturating_mul(columns.whole.min(column_target) * fused)
                    && rows.grow_by(&mut free, row_target, |each| {
                        each.strides[operand].unsigned_abs() == nearest
                    })
                {}
                // A thin side leaves room for the other to be longer.
                column_target = column_target.max(batch / rows.whole);
                while columns.grow(&mut free, column_target.min(TABLE_LEN / 8), 0) {}
                while rows.grow(&mut free, (batch / columns.whole).min(TABLE_LEN / 8), operand) {}
                // Reading upwards makes longer stretches, and the output minds the order of its
                // rows only if they follow each other.
                if rows.loops[0].strides[0] != (columns.whole * fused) as isize {
                    rows.turn_upwards(&mut bases, operand);
                }
            }
            None => (column_target, row_target) = (batch, 1),
        }
        let turns = !rows.loops.is_empty();
        let column_pieces = columns.cut(column_target, room);
        // Any other axes will do to bring a small tile up to a size worth a call.
        let filling = (batch / columns.len).max(1);
        while rows.grow_by(&mut free, filling.div_ceil(4), |_| true) {}
        let row_pieces = rows.cut(row_target.max(filling), usize::MAX);

        let (outer, count) = outer_loops(free, [row_pieces, column_pieces]);
        let batch_rows =
            rows.whole_pixels(batch_rows(rows.len, filling, room / columns.len), width);
        Tiling {
            fused,
            widths,
            inputs,
            share,
            rows,
            columns,
            batch_rows,
            turns,
            count,
            outer,
            bases,
        }
    }

    /// Tiles for [strips](super::strips), if a vector can transpose the entries, the input is dense
    /// down every column and the output is dense along every row.
    pub fn dense_both_ways(nest: &LoopNest<OPERANDS>, width: usize) -> Option<Self> {
        let mut free: PerAxis<_> = nest.loops().iter().rev().copied().collect();
        let fused = if free[0].strides == [1; OPERANDS] { free.remove(0).extent } else { 1 };
        let entry = fused.checked_mul(width).filter(|entry| matches!(entry, 1 | 2 | 4 | 8))?;
        let (mut sides, mut bases) = ([Side::new(), Side::new()], nest.bases());
        for (side, operand) in sides.iter_mut().zip([1, 0]) {
            let is_fastest = |each: &Loops| each.strides[operand].unsigned_abs() == fused;
            side.push(free.remove(free.iter().position(is_fastest)?));
        }
        let [mut rows, mut columns] = sides;
        let column_target = STRIP_TILE_BYTES / entry;
        let row_target = column_target.min(TABLE_LEN);
        // In turns, so that neither side takes an axis that the other needs more.
        while columns.grow(&mut free, column_target.min(rows.whole + 1), 0)
            || rows.grow(&mut free, row_target.min(columns.whole + 1), 1)
            || columns.grow(&mut free, column_target, 0)
            || rows.grow(&mut free, row_target, 1)
        {}
        rows.turn_upwards(&mut bases, 1);
        let pieces = [rows.cut(row_target, TABLE_LEN), columns.cut(column_target, usize::MAX)];
        let (outer, count) = outer_loops(free, pieces);
        Some(Tiling {
            fused,
            widths: [width; OPERANDS],
            inputs: 1,
            share: 0,
            batch_rows: rows.len,
            rows,
            columns,
            turns: true,
            count,
            outer,
            bases,
        })
    }

    /// The bytes of one entry of a tile.
    #[inline]
    pub fn entry_bytes(&self, operand: usize) -> usize {
        self.fused * self.widths[operand]
    }

    /// Where an operand's rows and columns lie, with its strides counted in units of `width`.
    pub fn grid(&self, operand: usize, width: usize) -> [Spacing; 2] {
        [&self.rows, &self.columns].map(|side| {
            let axis =
                |each: &Loops| (each.extent, each.strides[operand].wrapping_mul(width as isize));
            Spacing::of(&mut side.loops.iter().map(axis))
        })
    }

    pub fn size(&self) -> [usize; 2] {
        [self.rows.len, self.columns.len]
    }

    /// Tile `number`, which is below the count.
    #[inline]
    pub fn tile(&self, mut number: usize) -> Corner {
        let mut tile =
            Corner { offsets: self.bases, rows: self.rows.len, columns: self.columns.len };
        for &(each, cut) in &self.outer {
            let index = number % each.extent;
            number /= each.extent;
            tile.offsets = stepped(tile.offsets, each.strides, index);
            match cut {
                Cut::Neither => {}
                Cut::Rows => tile.rows = self.rows.len_of(index),
                Cut::Columns => tile.columns = self.columns.len_of(index),
            }
        }
        tile
    }
}

/// The loops from tile to tile, in the output's order, and the number of tiles.
fn outer_loops(
    free: PerAxis<Loops>,
    [rows, columns]: [Option<Loops>; 2],
) -> (PerAxis<(Loops, Cut)>, usize) {
    let mut outer: PerAxis<_> = free.into_iter().map(|each| (each, Cut::Neither)).collect();
    outer.extend(rows.map(|each| (each, Cut::Rows)));
    outer.extend(columns.map(|each| (each, Cut::Columns)));
    outer.sort_unstable_by_key(|(each, _)| each.strides[0].unsigned_abs());
    let count = outer.iter().map(|(each, _)| each.extent).product();
    (outer, count)
}

/// All the rows if they fit; otherwise about `target`, in whole squares of the mover.
fn batch_rows(rows: usize, target: usize, most: usize) -> usize {
    if rows <= most {
        return rows;
    }
    rows.div_ceil(rows.div_ceil(target))
        .next_multiple_of(if target >= 8 { 16 } else { 1 })
        .min(most)
}
