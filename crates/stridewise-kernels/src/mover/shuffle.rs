//! Thin tiles as byte shuffles: interleaving, deinterleaving, and reordering inside pixels.
//!
//! A few columns of a thin tile fill `K` blocks exactly, on both sides. Each target block is then
//! the OR of one shuffle of each source block, with the same indices for every such group. One
//! loop serves all widths and directions, where unpack sequences would need one each.

use super::{piece::Piece, scalar, steps::Grid};
use crate::arch::{Blocks, Isa, Job, PORTABLE_SHUFFLES, SimdLevel, Vectors};

/// The work grows with the square of this, and beyond it scalar moves are as fast.
const MOST_BLOCKS: usize = 8;

/// Where one side's blocks lie for a group of columns, from its first column.
#[derive(Clone, Copy, Debug)]
struct Side {
    blocks: [isize; MOST_BLOCKS],
    step: isize,
    /// Whether each row has blocks of its own, or all rows are packed into the same ones.
    planar: bool,
}

impl Side {
    /// `None` unless the group's elements fill whole blocks with no gap.
    fn new(grid: &Grid<'_>, rows: usize, group: usize, width: usize) -> Option<Side> {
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
        Some(Side { blocks, step, planar })
    }

    /// Where the first column of `row` starts, in bytes through the blocks.
    fn start_of(&self, grid: &Grid<'_>, row: usize, blocks_per_row: usize) -> isize {
        let block = if self.planar { row * blocks_per_row } else { 0 };
        block as isize * 16 + grid.rows.at(row) - self.blocks[block]
    }
}

#[derive(Clone, Debug)]
pub(super) struct Shuffle {
    from: Side,
    to: Side,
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
        if blocks > MOST_BLOCKS || stretch < 4 * group {
            return None;
        }
        let (source, target) =
            (Side::new(from, rows, group, width)?, Side::new(to, rows, group, width)?);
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
    pub unsafe fn run(&self, isa: Isa, piece: &Piece<'_>) {
        let (from, to, mut start) = (piece.from.columns, piece.to.columns, piece.columns.start);
        while start < piece.columns.end {
            let end = piece.columns.end.min(from.stretch_end(start)).min(to.stretch_end(start));
            let stretch = Piece { columns: start..end, ..piece.clone() };
            // SAFETY: the caller's duty; the pattern is used only for all rows and two whole groups.
            unsafe {
                if piece.rows.len() < self.rows || end - start < 2 * self.group {
                    scalar::elements(isa, &stretch);
                } else {
                    isa.run_narrower((self, &stretch));
                }
            }
            start = end;
        }
    }

    /// # Safety
    /// As for [`run`](Self::run). The piece has every row, and a vector's worth of groups that are
    /// evenly spaced on both sides.
    #[inline(always)]
    unsafe fn groups<B: Blocks, const K: usize>(&self, blocks: B, piece: &Piece<'_>) {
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
        let (from, to, group) = (self.from, self.to, self.group);
        let source = piece.source.wrapping_offset(piece.from.columns.at(piece.columns.start));
        let target = piece.target.wrapping_offset(piece.to.columns.at(piece.columns.start));
        let (mut column, last) = (0, piece.columns.len() - group * B::BLOCKS);
        loop {
            let source = source.wrapping_offset(from.step * column as isize);
            let target = target.wrapping_offset(to.step * column as isize);
            let place = |side: &Side, block: usize, half: usize| {
                side.blocks[block] + side.step * (half * group) as isize
            };
            let mut read = [zero; K];
            for (block, vector) in read.iter_mut().enumerate() {
                // SAFETY: a group's blocks hold its elements and nothing else.
                *vector = unsafe {
                    blocks.gather(|half| source.wrapping_offset(place(&from, block, half)))
                };
            }
            for (block, indices) in indices.iter().enumerate() {
                let mut vector = zero;
                for (&read, &indices) in read.iter().zip(indices) {
                    vector = blocks.pick(vector, read, indices);
                }
                // SAFETY: as above.
                unsafe {
                    blocks.scatter(|half| target.wrapping_offset(place(&to, block, half)), vector)
                };
            }
            if column == last {
                return;
            }
            // The last groups overlap their neighbours, which leaves no edge.
            column = last.min(column + group * B::BLOCKS);
        }
    }
}

impl Job for (&Shuffle, &Piece<'_>) {
    type Output = ();

    /// # Safety
    /// As for [`Shuffle::groups`].
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        let (shuffle, piece) = self;
        // SAFETY: the caller's duty.
        unsafe {
            match shuffle.blocks {
                _ if !S::SHUFFLES => scalar::edge(Isa::new(SimdLevel::Portable), piece),
                1 => shuffle.groups::<_, 1>(simd.wide(), piece),
                2 => shuffle.groups::<_, 2>(simd.wide(), piece),
                3 => shuffle.groups::<_, 3>(simd.wide(), piece),
                4 => shuffle.groups::<_, 4>(simd.wide(), piece),
                5 => shuffle.groups::<_, 5>(simd.wide(), piece),
                6 => shuffle.groups::<_, 6>(simd.wide(), piece),
                7 => shuffle.groups::<_, 7>(simd.wide(), piece),
                _ => shuffle.groups::<_, 8>(simd.wide(), piece),
            }
        }
    }
}
