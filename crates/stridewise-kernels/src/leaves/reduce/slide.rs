//! The steps of moving windows, on arrays of totals. They are the same for every fold.
//!
//! Nothing is ever subtracted, so a NaN or a huge value affects only the windows that hold it.

use bytemuck::{cast_slice, cast_slice_mut};

use super::fold::Fold;
use crate::{
    arch::{Isa, LINE, prefetch_ahead},
    mover::Tile,
};

/// A [`Fold`] with its types erased.
pub(crate) trait Slide: Sync {
    /// Makes a total of each value of a single row.
    fn lift_all(&self, isa: Isa, row: &Tile<'_>, totals: &mut [u8]);

    /// Fills `merged` with the combinations of the totals at the same places of both.
    fn merge(&self, isa: Isa, pair: [&[u8]; 2], merged: &mut [u8]);

    /// Fills `windows` with the combinations of `len` totals, `period` apart from the same place.
    /// It takes three steps for each, one at a time.
    fn windows(&self, totals: &[u8], len: usize, period: usize, windows: &mut [u8]);
}

impl<F: Fold> Slide for F {
    fn lift_all(&self, isa: Isa, row: &Tile<'_>, totals: &mut [u8]) {
        /// The values that are lifted between prefetches.
        const PIECE: usize = LINE;
        assert!(const { !F::IS_INDEXED });
        let (fold, rows) = (*self, row.of::<F::Value>());
        isa.on_slice_narrower(
            cast_slice_mut::<u8, F::Total>(totals),
            #[inline(always)]
            move |totals| {
                for (totals, values) in totals.chunks_mut(PIECE).zip(rows.row(0).chunks(PIECE)) {
                    prefetch_ahead(values, rows.ahead());
                    for (total, &value) in totals.iter_mut().zip(values) {
                        *total = fold.lift(value, 0);
                    }
                }
            },
        );
    }

    fn merge(&self, isa: Isa, [a, b]: [&[u8]; 2], merged: &mut [u8]) {
        assert!(const { !F::IS_INDEXED });
        let (fold, a, b) = (*self, cast_slice(&a[..merged.len()]), cast_slice(&b[..merged.len()]));
        isa.on_slice(
            cast_slice_mut::<u8, F::Total>(merged),
            #[inline(always)]
            move |merged| {
                for (total, (&a, &b)) in merged.iter_mut().zip(a.iter().zip(b)) {
                    *total = fold.combine(a, b);
                }
            },
        );
    }

    /// A window is the end of one block of `len` and the start of the next (van Herk, 1992).
    fn windows(&self, totals: &[u8], len: usize, period: usize, windows: &mut [u8]) {
        assert!(const { !F::IS_INDEXED });
        let (totals, windows) = (cast_slice::<u8, F::Total>(totals), cast_slice_mut(windows));
        let block = len * period;
        for (number, windows) in windows.chunks_mut(block).enumerate() {
            let (own, next) = totals[number * block..].split_at(block);
            for lane in 0..period.min(windows.len()) {
                let mut suffix = own[block - period + lane];
                for at in (0..len).rev().map(|index| index * period + lane) {
                    if at < block - period {
                        suffix = self.combine(own[at], suffix);
                    }
                    if let Some(window) = windows.get_mut(at) {
                        *window = suffix;
                    }
                }
                let mut prefix = None;
                for at in (period + lane..windows.len()).step_by(period) {
                    let last = next[at - period];
                    let longer = prefix.map_or(last, |prefix| self.combine(prefix, last));
                    (windows[at], prefix) = (self.combine(windows[at], longer), Some(longer));
                }
            }
        }
    }
}
