//! Folding tiles with the loops that every fold has.

use super::fold::{Dealt, Fold, TileFold, TileTotals, TotalGroups, across, along, deal, join};
use super::slide::Slide;
use crate::engine::{Isa, Tile};

/// A fold with no vector code, but any that it slides with.
pub(super) struct Plain<F>(pub F);

impl<F: Fold> TileFold for Plain<F> {
    fn across(&self, tile: &Tile<'_>, period: usize, pass: TileTotals<'_>) {
        if const { !F::SLIDES_IN_VECTORS } || period < tile.len() {
            return across(&self.0, tile, period, pass);
        }
        for row in 0..tile.rows() {
            let (totals, fresh) = (&mut *pass.totals, pass.fresh && row == 0);
            let pass = TileTotals { totals, fresh, spare: &mut [], ..pass };
            self.0.lift_all(&[tile.part(row..row + 1, 0..period)], pass);
        }
    }

    fn along(&self, tile: &Tile<'_>, pass: TileTotals<'_>) {
        along(&self.0, tile, pass);
    }

    fn join(&self, isa: Isa, totals: &mut [u8], groups: TotalGroups) {
        join(&self.0, isa, totals, groups);
    }

    fn deal(&self, row: &Tile<'_>, lane: [usize; 2], dealt: &mut Dealt<'_>) {
        deal(&self.0, row, lane, dealt);
    }
}
