//! Choosing between a fold's vector loops and its plain ones.

use super::columns::Sweeping;
use super::fold::{Dealt, TileFold, TileTotals, TotalGroups};
use super::slide::join_by_merging;
use super::vector::{STREAMS, VectorFold, along, slots};
use super::{columns, fold};
use crate::engine::{Isa, Tile, with_simd};

/// A fold with its vector code.
pub(super) struct Vectorised<F, const K: usize>(pub F);

impl<F: VectorFold<K>, const K: usize> TileFold for Vectorised<F, K> {
    fn across(&self, tile: &Tile<'_>, period: usize, pass: TileTotals<'_>) {
        if tile.len() < 2 * slots::<F::Cell>() || (F::IS_EXACT && pass.isa.is_oldest()) {
            return fold::across(&self.0, tile, period, pass);
        }
        columns::across(&Sweeping::<F, K>(self.0), tile, period, pass);
    }

    fn along(&self, tile: &Tile<'_>, pass: TileTotals<'_>) {
        // A row that is left over can be cut into streams, unless it is short.
        let vectors = match tile.len() / slots::<F::Cell>() {
            0 => 0,
            1..STREAMS => tile.rows() / STREAMS * STREAMS,
            _ => tile.rows(),
        };
        if vectors == 0 {
            return fold::along(&self.0, tile, pass);
        }
        if vectors < tile.rows() {
            let totals = &mut pass.totals[vectors * size_of::<F::Total>()..];
            let rest = tile.part(vectors..tile.rows(), 0..tile.len());
            fold::along(&self.0, &rest, TileTotals { totals, spare: &mut [], ..pass });
        }
        let (fold, tile) = (self.0, tile.part(0..vectors, 0..tile.len()));
        if const { F::IS_EXACT } {
            // The order does not matter, so rows that fill them can take wider vectors.
            let is_long = tile.len() >= 4 * STREAMS * slots::<F::Cell>();
            if is_long {
                return with_simd!(pass.isa, widest, |simd| along(simd, &fold, &tile, pass));
            }
        }
        with_simd!(pass.isa, |simd| along(simd, &fold, &tile, pass));
    }

    fn join(&self, isa: Isa, totals: &mut [u8], groups: TotalGroups) {
        if const { size_of::<F::Total>() > 16 && !F::IS_INDEXED } && groups.period > 1 {
            return join_by_merging(&self.0, size_of::<F::Total>(), isa, totals, groups);
        }
        fold::join(&self.0, isa, totals, groups);
    }

    fn deal(&self, row: &Tile<'_>, lane: [usize; 2], dealt: &mut Dealt<'_>) {
        fold::deal(&self.0, row, lane, dealt);
    }
}
