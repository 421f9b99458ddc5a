//! A shortcut for sums and means of a few rows of `f32`s.
//!
//! A sweep adds those as `f32`s in any case. If `f32`s are wanted, the totals need not be widened and
//! narrowed again, and the results have the same bits.

use super::leaf::AnyReducer;
use crate::engine::{Isa, LINE, Outlet, Prefetch, Region, Tile};
use crate::reduce::leaves::{Divisor, MOST_LAYERS, NarrowReducer, TileTotals};

pub(super) struct FewRows<'o> {
    narrow: &'static NarrowReducer,
    /// Takes the `f32`s.
    pub outlet: Outlet<'o>,
}

impl<'o> FewRows<'o> {
    /// Fewer lanes are not swept, and are added as `f64`s.
    pub const LEAST_LANES: usize = LINE / size_of::<f32>();

    #[inline]
    pub fn of(leaf: AnyReducer<'_>, rows: usize, outlet: &Outlet<'o>) -> Option<Self> {
        let AnyReducer::BuiltIn(reducer, _) = leaf else { return None };
        Some(FewRows {
            narrow: reducer.narrow.filter(|_| rows <= MOST_LAYERS)?,
            outlet: outlet.of_f32s()?,
        })
    }

    /// Leaves the result of each column in the second region, and says whether all are sure.
    ///
    /// # Safety
    /// The regions are this thread's, and hold the leaf's totals and its results.
    pub unsafe fn add(&self, isa: Isa, mut tile: Tile<'_>, [totals, results]: [Region; 2]) -> bool {
        if let Prefetch::Onwards(next) = tile.prefetch {
            tile.prefetch = Prefetch::Ahead(next);
        }
        let (NarrowReducer { reducer, finish }, count, lanes) =
            (self.narrow, tile.rows(), tile.len());
        let row = |row: usize| tile.part(row..row + 1, 0..lanes);
        let layers: [_; MOST_LAYERS] = std::array::from_fn(|at| row(at.min(count - 1)));
        // SAFETY: the caller's duty.
        let [totals, results] = unsafe {
            [totals.front(lanes * reducer.total_bytes).bytes(), results.front(4 * lanes).bytes()]
        };
        reducer.lift(&layers[..count], TileTotals::starting(isa, totals));
        finish(isa, totals, results, Divisor { count, ddof: 0 })
    }
}
