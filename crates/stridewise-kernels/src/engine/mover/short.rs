//! Transposing narrow elements when one side of the tile is shorter than a block, as with 12 channels of bytes.
//!
//! If the short lines follow each other in memory, a block may run on into the next. A load then brings
//! elements that are dropped, and a store leaves some that the next line's store overwrites.

use super::piece::MovedPiece;
use super::scalar;
use super::steps::{Grid, Steps};
use super::transpose::transposed;
use crate::engine::arch::{Blocks, Isa, Job, Narrow, Vectors};

#[derive(Clone, Copy, Debug)]
pub(super) struct ShortLines {
    /// Whether they are the source's columns, or else the target's rows.
    are_read: bool,
    /// The elements of each.
    len: usize,
    /// So many lines at the end have too few after them, and move one element at a time.
    tail: usize,
}

impl ShortLines {
    pub fn new(
        from: &Grid<'_>,
        to: &Grid<'_>,
        [rows, columns]: [usize; 2],
        width: usize,
    ) -> Option<Self> {
        let are_read = rows < columns;
        let (len, count, lines) =
            if are_read { (rows, columns, from.columns) } else { (columns, rows, to.rows) };
        let suits = matches!(width, 1 | 2) && len > 2 && len * width < 16 && count * width >= 64;
        if !suits || !from.rows.is_dense(width) || !to.columns.is_dense(width) {
            return None;
        }
        let tail = lag(lines, count, len * width)? * (16_usize.div_ceil(len * width) - 1);
        Some(ShortLines { are_read, len, tail })
    }

    /// # Safety
    /// The duties of [`Mover::run`](super::Mover::run), with the grids given to `new`.
    pub unsafe fn run(self, isa: Isa, piece: &MovedPiece<'_>) {
        let (mut blocks, mut rest) = (piece.clone(), piece.clone());
        let (short, long, left) = match self.are_read {
            true => (&piece.rows, &mut blocks.columns, &mut rest.columns),
            false => (&piece.columns, &mut blocks.rows, &mut rest.rows),
        };
        // SAFETY: the caller's duty, for two parts of the piece. The first has whole lines and stops a tail
        // early, and the second then overwrites what it left in those.
        unsafe {
            if short.len() == self.len && long.len() >= self.tail + 16 {
                long.end -= self.tail;
                left.start = long.end;
                isa.run_narrower((self, &blocks));
            }
            scalar::edge(isa, &rest);
        }
    }

    /// # Safety
    /// The piece has whole lines, at least `SIDE`, and a block from the start of each may be used as its
    /// elements may.
    #[inline(always)]
    unsafe fn squares<B: Blocks, const WIDTH: usize, const SIDE: usize>(
        self,
        blocks: B,
        piece: &MovedPiece<'_>,
    ) {
        let MovedPiece { source, from: &from, target, to: &to, rows, columns, .. } = piece.clone();
        let (long, planes) = if self.are_read { (columns, to.rows) } else { (rows, from.columns) };
        let planes: [isize; SIDE] = std::array::from_fn(|at| planes.at(at.min(self.len - 1)));
        for first in long.clone().step_by(SIDE).map(|first| first.min(long.end - SIDE)) {
            let plane = |at: usize| planes[at] + (first * WIDTH) as isize;
            let mut vectors = [blocks.splat([0; 16]); SIDE];
            // SAFETY: the caller's duty for the lines, and the other side is dense from `first`.
            unsafe {
                for (at, vector) in vectors.iter_mut().enumerate() {
                    let offset =
                        if self.are_read { from.columns.at(first + at) } else { plane(at) };
                    *vector = blocks.gather(|_| source.wrapping_offset(offset));
                }
                let vectors = transposed::<B, WIDTH, SIDE>(blocks, vectors);
                #[allow(
                    clippy::needless_range_loop,
                    reason = "an array iterator keeps the vectors in memory"
                )]
                for at in 0..SIDE {
                    if !self.are_read {
                        blocks.store(target.wrapping_offset(to.rows.at(first + at)), vectors[at]);
                    } else if at < self.len {
                        blocks.store(target.wrapping_offset(plane(at)), vectors[at]);
                    }
                }
            }
        }
    }
}

/// How many lines after each of `count` is the one that starts `bytes` further, if that is the same for all.
fn lag(lines: Steps<'_>, count: usize, bytes: usize) -> Option<usize> {
    if lines.table().is_none() {
        return lines.is_dense(bytes).then_some(1);
    }
    let follows = |at: usize, lag: usize| lines.at(at + lag) - lines.at(at) == bytes as isize;
    let lag = (1..count / 8).find(|&lag| follows(0, lag))?;
    (0..count - lag).all(|at| follows(at, lag)).then_some(lag)
}

impl Job for (ShortLines, &MovedPiece<'_>) {
    type Output = ();

    /// # Safety
    /// As for [`ShortLines::squares`].
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        let (lines, piece) = self;
        // SAFETY: the caller's duty.
        unsafe {
            match piece.width {
                1 => lines.squares::<_, 1, 16>(Narrow(simd), piece),
                _ => lines.squares::<_, 2, 8>(Narrow(simd), piece),
            }
        }
    }
}
