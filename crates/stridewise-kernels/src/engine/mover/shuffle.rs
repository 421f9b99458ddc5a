//! Thin tiles as byte shuffles: interleaving, deinterleaving, and reordering inside pixels.
//!
//! A few columns of a thin tile fill `K` blocks exactly, on both sides. Each target block is then
//! the OR of one shuffle of each source block, with the same indices for every such group. One
//! loop serves all widths and directions, where unpack sequences would need one each. A taller tile
//! may be several thin ones, as in a batch of small images.

use std::ops::Range;

use super::piece::MovedPiece;
use super::scalar;
use super::steps::Grid;
use crate::engine::arch::{Blocks, Isa, Job, PORTABLE_SHUFFLES, SimdLevel, Vectors};

/// The work grows with the square of this, and beyond it scalar moves are as fast.
const MOST_BLOCKS: usize = 8;

/// Where one side's blocks lie for a group of columns, from its first column.
#[derive(Clone, Copy, Debug)]
struct ShuffleSide {
    blocks: [isize; MOST_BLOCKS],
    step: isize,
    /// Whether each row has blocks of its own, or all rows are packed into the same ones.
    planar: bool,
}

impl ShuffleSide {
    /// `None` unless the group's elements fill whole blocks with no gap.
    fn new(grid: &Grid<'_>, rows: usize, group: usize, width: usize) -> Option<ShuffleSide> {
        let step = grid.columns.step;
        let planar = step.unsigned_abs() == width;
        let lowest_column = (step * (group as isize - 1)).min(0);
        let mut blocks = [0; MOST_BLOCKS];
        let count = rows * group * width / 16;
        if planar {
            let per_row = (group * width).is_multiple_of(16).then_some(group * width / 16)?;
            for (index, block) in blocks[..count].iter_mut().enumerate() {
                *block =
                    grid.rows.at(index / per_row) + lowest_column + (index % per_row * 16) as isize;
            }
        } else {
            let lowest_row = (0..rows).map(|row| grid.rows.at(row)).min()?;
            let slot = |row| grid.rows.at(row).abs_diff(lowest_row);
            let seen = (0..rows).map(slot).filter(|slot| slot % width == 0 && slot / width < rows);
            let seen = seen.fold(0_u128, |seen, slot| seen | 1 << (slot / width));
            if step.unsigned_abs() != rows * width || seen.count_ones() as usize != rows {
                return None;
            }
            for (index, block) in blocks[..count].iter_mut().enumerate() {
                *block = lowest_row + lowest_column + index as isize * 16;
            }
        }
        Some(ShuffleSide { blocks, step, planar })
    }

    /// Where the first column of `row` starts, in bytes through the blocks.
    fn start_of(&self, grid: &Grid<'_>, row: usize, blocks_per_row: usize) -> isize {
        let block = if self.planar { row * blocks_per_row } else { 0 };
        block as isize * 16 + grid.rows.at(row) - self.blocks[block]
    }
}

#[derive(Clone, Debug)]
pub(super) struct Shuffle {
    from: ShuffleSide,
    to: ShuffleSide,
    /// The rows of the pattern. If the tile has more, it repeats.
    rows: usize,
    /// The columns in a group.
    group: usize,
    blocks: usize,
    /// For each byte of the target blocks, its place in the source blocks.
    indices: [u8; 16 * MOST_BLOCKS],
}

impl Shuffle {
    pub fn new(
        from: &Grid<'_>,
        to: &Grid<'_>,
        size @ [rows, columns]: [usize; 2],
        width: usize,
        level: SimdLevel,
    ) -> Option<Shuffle> {
        Shuffle::of_rows(from, to, size, width, level).or_else(|| {
            let stretch = from.rows.common_stretch(&to.rows).filter(|&stretch| stretch < rows)?;
            Shuffle::of_rows(from, to, [stretch, columns], width, level)
        })
    }

    fn of_rows(
        from: &Grid<'_>,
        to: &Grid<'_>,
        [rows, columns]: [usize; 2],
        width: usize,
        level: SimdLevel,
    ) -> Option<Shuffle> {
        if (level == SimdLevel::Portable && !PORTABLE_SHUFFLES)
            || !(1..=12).contains(&width)
            || rows * width > 16 * MOST_BLOCKS
        {
            return None;
        }
        let planar = [from, to].map(|grid| grid.columns.step.unsigned_abs() == width);
        // A line of simple elements already has a vector loop.
        if planar == [true; 2] && (width.is_power_of_two() || rows > 1) {
            return None;
        }
        let unit = if planar == [false; 2] { rows * width } else { width };
        let group = 16 >> unit.trailing_zeros().min(4);
        let blocks = rows * group * width / 16;
        let stretch = columns.min(from.columns.stretch).min(to.columns.stretch);
        // A single group fills only half of a vector, which a large pattern cannot afford.
        let least = if blocks <= MOST_BLOCKS / 2 { group } else { 2 * group };
        if blocks > MOST_BLOCKS || stretch < least || columns < 4 * group {
            return None;
        }
        let (source, target) = (
            ShuffleSide::new(from, rows, group, width)?,
            ShuffleSide::new(to, rows, group, width)?,
        );
        let mut indices = [0; 16 * MOST_BLOCKS];
        for row in 0..rows {
            let read = source.start_of(from, row, blocks / rows);
            let written = target.start_of(to, row, blocks / rows);
            for column in 0..group as isize {
                for byte in 0..width as isize {
                    indices[(written + column * target.step + byte) as usize] =
                        (read + column * source.step + byte) as u8;
                }
            }
        }
        Some(Shuffle { from: source, to: target, rows, group, blocks, indices })
    }

    /// # Safety
    /// The duties of [`Mover::run`](super::Mover::run), with the grids given to `new`.
    pub unsafe fn run(&self, isa: Isa, piece: &MovedPiece<'_>) {
        let Range { start, end } = piece.rows;
        let top = start.next_multiple_of(self.rows).min(end);
        let bottom = end - (end - top) % self.rows;
        // SAFETY: the caller's duty, for three parts of the piece. The middle one is whole patterns.
        unsafe {
            for rows in [start..top, bottom..end].into_iter().filter(|rows| !rows.is_empty()) {
                scalar::elements(isa, &MovedPiece { rows, ..piece.clone() });
            }
            if top < bottom {
                isa.run_narrower((self, isa, &MovedPiece { rows: top..bottom, ..piece.clone() }));
            }
        }
    }

    /// # Safety
    /// As for [`run`](Self::run), and the piece's rows are whole patterns.
    #[inline(always)]
    unsafe fn patterns<B: Blocks, const K: usize>(
        &self,
        isa: Isa,
        blocks: B,
        piece: &MovedPiece<'_>,
    ) {
        let zero = blocks.splat([0; 16]);
        let mut indices = [[zero; K]; K];
        for (indices, wanted) in indices.iter_mut().zip(self.indices.as_chunks::<16>().0) {
            for (block, indices) in (0..).zip(indices) {
                let mut within = *wanted;
                within
                    .iter_mut()
                    .for_each(|at| *at = if *at >> 4 == block { *at & 15 } else { 255 });
                *indices = blocks.splat(within);
            }
        }
        // A copy stays in registers.
        let this = self.clone();
        let (from, to, mut start) = (piece.from.columns, piece.to.columns, piece.columns.start);
        while start < piece.columns.end {
            let end = piece.columns.end.min(from.stretch_end(start)).min(to.stretch_end(start));
            // SAFETY: these columns are evenly spaced on both sides, and each pattern is like the first.
            unsafe {
                if end - start < self.group {
                    scalar::elements(isa, &MovedPiece { columns: start..end, ..piece.clone() });
                } else {
                    let mut top = piece.rows.start;
                    while top < piece.rows.end {
                        let corners = (piece.source_at(top, start), piece.target_at(top, start));
                        this.groups(blocks, &indices, corners, end - start);
                        top += self.rows;
                    }
                }
            }
            start = end;
        }
    }

    /// # Safety
    /// A pattern's rows have `columns` from both corners, evenly spaced. That is at least a group.
    #[inline(always)]
    unsafe fn groups<B: Blocks, const K: usize>(
        &self,
        blocks: B,
        indices: &[[B::Vector; K]; K],
        (source, target): (*const u8, *mut u8),
        columns: usize,
    ) {
        const { assert!(B::BLOCKS <= 2) };
        let (from, to, zero) = (&self.from, &self.to, blocks.splat([0; 16]));
        // The groups of one vector overlap if there is no room for both.
        let apart = self.group.min(columns - self.group);
        let span = self.group + apart * (B::BLOCKS - 1);
        let (mut column, last) = (0, columns - span);
        loop {
            let source = source.wrapping_offset(from.step * column as isize);
            let target = target.wrapping_offset(to.step * column as isize);
            let place = |side: &ShuffleSide, block: usize, half: usize| {
                side.blocks[block] + side.step * (half * apart) as isize
            };
            let mut read = [zero; K];
            for (block, vector) in read.iter_mut().enumerate() {
                // SAFETY: a group's blocks hold its elements and nothing else.
                *vector = unsafe {
                    blocks.gather(|half| source.wrapping_offset(place(from, block, half)))
                };
            }
            for (block, indices) in indices.iter().enumerate() {
                let mut vector = zero;
                for (&read, &indices) in read.iter().zip(indices) {
                    vector = blocks.pick(vector, read, indices);
                }
                // SAFETY: as above.
                unsafe {
                    blocks.scatter(|half| target.wrapping_offset(place(to, block, half)), vector)
                };
            }
            if column == last {
                return;
            }
            // The last groups overlap their neighbours, which leaves no edge.
            column = last.min(column + span);
        }
    }
}

impl Job for (&Shuffle, Isa, &MovedPiece<'_>) {
    type Output = ();

    /// # Safety
    /// As for [`Shuffle::patterns`].
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        let (shuffle, isa, piece) = self;
        // SAFETY: the caller's duty.
        unsafe {
            match shuffle.blocks {
                _ if !S::SHUFFLES => scalar::edge(Isa::new(SimdLevel::Portable), piece),
                1 => shuffle.patterns::<_, 1>(isa, simd.wide(), piece),
                2 => shuffle.patterns::<_, 2>(isa, simd.wide(), piece),
                3 => shuffle.patterns::<_, 3>(isa, simd.wide(), piece),
                4 => shuffle.patterns::<_, 4>(isa, simd.wide(), piece),
                5 => shuffle.patterns::<_, 5>(isa, simd.wide(), piece),
                6 => shuffle.patterns::<_, 6>(isa, simd.wide(), piece),
                7 => shuffle.patterns::<_, 7>(isa, simd.wide(), piece),
                _ => shuffle.patterns::<_, 8>(isa, simd.wide(), piece),
            }
        }
    }
}
