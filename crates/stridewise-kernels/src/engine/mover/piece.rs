//! One call's share of a move.

use std::ops::Range;

use super::steps::Grid;

/// A rectangle to move, in the orientation that a mover's method works in.
#[derive(Clone)]
pub(super) struct MovedPiece<'m> {
    pub source: *const u8,
    pub from: &'m Grid<'m>,
    pub target: *mut u8,
    pub to: &'m Grid<'m>,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    pub width: usize,
    /// The columns that make one element of `width` bytes.
    pub unit: usize,
}

impl MovedPiece<'_> {
    #[inline(always)]
    pub fn source_at(&self, row: usize, column: usize) -> *const u8 {
        self.source
            .wrapping_offset(self.from.rows.at(row))
            .wrapping_offset(self.from.columns.at(column))
    }

    #[inline(always)]
    pub fn target_at(&self, row: usize, column: usize) -> *mut u8 {
        self.target
            .wrapping_offset(self.to.rows.at(row))
            .wrapping_offset(self.to.columns.at(column))
    }
}
