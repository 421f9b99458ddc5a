//! The steps of moving windows, on arrays of totals. They are the same for every fold.
//!
//! Nothing is ever subtracted, so a NaN or a huge value affects only the windows that hold it.

use std::convert::identity;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};

use super::fold::{Dealt, Fold, TileTotals, TotalGroups, across};
use crate::engine::{Isa, Tile, prefetch_ahead};

/// More rows than this pay for a sweep.
pub(crate) const MOST_LAYERS: usize = 8;

/// A [`Fold`] with its types erased.
pub(crate) trait Slide: Sync {
    /// Folds the values at each place of up to [`MOST_LAYERS`] tiles of one size into a total. The pass's step is
    /// from one layer to the next.
    fn lift_all(&self, layers: &[Tile<'_>], pass: TileTotals<'_>);

    /// Folds each row into its group's row of totals, which has just one size. Only a fold that slides in vectors does.
    fn deal_rows(&self, isa: Isa, tile: &Tile<'_>, dealt: Dealt<'_>);

    /// Adds `first` to the indices of the first `period` totals, and `step` more for each further lot.
    fn shift(&self, totals: &mut [u8], period: usize, first: isize, step: isize);

    /// Fills `merged` with the combinations of the totals at the same places of both.
    fn merge(&self, isa: Isa, pair: [&[u8]; 2], merged: &mut [u8]);

    /// Fills a pair that [`merge`](Self::merge) turns into the combinations of `len` totals, `period` apart from
    /// each place. It takes two steps for each, one at a time. `len` is at least 2.
    fn halves(&self, totals: &[u8], len: usize, period: usize, pair: [&mut [u8]; 2]);
}

impl<F: Fold> Slide for F {
    fn deal_rows(&self, isa: Isa, tile: &Tile<'_>, Dealt { groups, totals, sizes, .. }: Dealt<'_>) {
        if const { !F::SLIDES_IN_VECTORS } {
            unreachable!("its groups are dealt a value at a time");
        }
        let (fold, rows) = (*self, tile.of::<F::Value>());
        isa.on_slice_narrower(
            cast_slice_mut::<u8, F::Total>(totals),
            #[inline(always)]
            move |totals| {
                for (number, &group) in groups.iter().enumerate() {
                    let (totals, values) =
                        (&mut totals[group * rows.len()..][..rows.len()], rows.row(number));
                    prefetch_ahead(values, rows.ahead());
                    sizes[group] += 1;
                    let pairs = totals.iter_mut().zip(values);
                    match sizes[group] {
                        1 => pairs.for_each(|(total, &value)| *total = fold.lift(value, 0)),
                        _ => pairs.for_each(|(total, &value)| {
                            *total = fold.combine(*total, fold.lift(value, 0))
                        }),
                    }
                }
            },
        );
    }

    fn lift_all(&self, layers: &[Tile<'_>], pass: TileTotals<'_>) {
        if const { !F::SLIDES_IN_VECTORS } {
            return for_each_row(layers, pass, &|row, pass| across(self, row, row.len(), pass));
        }
        let TileTotals { isa, totals, fresh, .. } = pass;
        let fold = *self;
        isa.on_slice(
            cast_slice_mut::<u8, F::Total>(totals),
            #[inline(always)]
            move |totals| {
                let (mut rows, ahead) =
                    ([&[][..]; MOST_LAYERS], layers[0].of::<F::Value>().ahead());
                let (rows, len) = (&mut rows[..layers.len()], layers[0].len());
                for number in 0..layers[0].rows() {
                    let totals = &mut totals[number * len..][..len];
                    rows.iter_mut()
                        .zip(layers)
                        .for_each(|(row, layer)| *row = layer.of().row(number));
                    let piece = const { if size_of::<F::Total>() <= 2 { 32 } else { 16 } };
                    let done = match size_of::<F::Total>() {
                        _ if totals.len() < piece => 0,
                        1 | 2 => lift::<F, 32>(&fold, rows, (ahead, fresh), totals, 0),
                        _ => lift::<F, 16>(&fold, rows, (ahead, fresh), totals, 0),
                    };
                    lift::<F, 1>(&fold, rows, (0, fresh), totals, done);
                }
            },
        );
    }

    fn shift(&self, totals: &mut [u8], period: usize, first: isize, step: isize) {
        assert!(const { F::IS_INDEXED });
        let (mut distance, mut left) = (first, period);
        for total in cast_slice_mut::<u8, F::Total>(totals) {
            *total = self.later(*total, distance);
            (distance, left) =
                if left == 1 { (distance + step, period) } else { (distance, left - 1) };
        }
    }

    fn merge(&self, isa: Isa, [a, b]: [&[u8]; 2], merged: &mut [u8]) {
        let (fold, a, b) = (*self, cast_slice(&a[..merged.len()]), cast_slice(&b[..merged.len()]));
        let merged = cast_slice_mut::<u8, F::Total>(merged);
        let work = identity(
            #[inline(always)]
            move |merged: &mut [F::Total]| {
                for (total, (&a, &b)) in merged.iter_mut().zip(a.iter().zip(b)) {
                    *total = fold.combine(a, b);
                }
            },
        );
        if const { F::SLIDES_IN_VECTORS } {
            isa.on_slice(merged, work)
        } else {
            isa.on_slice_narrower(merged, work)
        }
    }

    /// A window is the end of one block of `len` and the start of the next (van Herk, 1992).
    fn halves(&self, totals: &[u8], len: usize, period: usize, pair: [&mut [u8]; 2]) {
        let (totals, [ends, starts]) =
            (cast_slice::<u8, F::Total>(totals), pair.map(cast_slice_mut));
        let block = len * period;
        for first in (0..totals.len() - (block - period)).step_by(block) {
            let (own, next) = totals[first..].split_at(block.min(totals.len() - first));
            let (ends, starts, last) =
                (&mut ends[first..][..own.len()], &mut starts[first..], own.len() - period);
            let seeded = period.min(next.len());
            ends[last..].copy_from_slice(&own[last..]);
            starts[..period].copy_from_slice(&own[..period]);
            starts[period..][..seeded].copy_from_slice(&next[..seeded]);
            // The two take turns, so that neither waits for its last step.
            for (back, on) in (period..last).rev().zip(period..) {
                ends[back] = self.combine(own[back], ends[back + period]);
                if let Some(&more) = next.get(on) {
                    starts[on + period] = self.combine(starts[on], more);
                }
            }
            // The first window is the whole block, and has its first place for a start.
            ends.copy_within(period..own.len().min(2 * period), 0);
        }
    }
}

/// [`TileFold::join`](super::fold::TileFold::join) for totals of `width` bytes that are slow to combine, such as
/// moments. Neighbouring results then share vectors.
pub(super) fn join_by_merging(
    fold: &dyn Slide,
    width: usize,
    isa: Isa,
    totals: &mut [u8],
    groups: TotalGroups,
) {
    #[repr(align(16))]
    struct Sums([u8; 1024]);
    let (row, Sums(sums)) = (groups.period * width, &mut Sums([0; _]));
    let piece = sums.len() / width * width;
    for block in 0..totals.len() / (groups.count * row) {
        for first in (0..row).step_by(piece) {
            let (sums, own) =
                (&mut sums[..piece.min(row - first)], block * groups.count * row + first);
            let place = block * row + first;
            for group in 1..groups.count {
                let so_far = if group == 1 { own } else { place };
                fold.merge(isa, [&totals[so_far..], &totals[own + group * row..]], sums);
                totals[place..][..sums.len()].copy_from_slice(sums);
            }
        }
    }
}

/// Calls `fold` with each row of each layer, and that row's totals.
fn for_each_row(
    layers: &[Tile<'_>],
    pass: TileTotals<'_>,
    fold: &dyn Fn(&Tile<'_>, TileTotals<'_>),
) {
    let row_bytes = pass.totals.len() / layers[0].rows();
    for (row, totals) in pass.totals.chunks_exact_mut(row_bytes).enumerate() {
        for (number, layer) in layers.iter().enumerate() {
            let (fresh, first) = (pass.fresh && number == 0, pass.first + number * pass.step);
            fold(
                &layer.part(row..row + 1, 0..layer.len()),
                TileTotals { totals, fresh, first, spare: &mut [], ..pass },
            );
        }
    }
}

/// Takes `PIECE` columns at a time from `first`, and says where it stopped. If the totals are `fresh`, a last
/// piece that overlaps its neighbour finishes them.
#[inline(always)]
fn lift<F: Fold, const PIECE: usize>(
    fold: &F,
    rows: &[&[F::Value]],
    (ahead, fresh): (isize, bool),
    totals: &mut [F::Total],
    first: usize,
) -> usize {
    let end = if fresh { totals.len() } else { totals.len() / PIECE * PIECE };
    for start in (first / PIECE..end.div_ceil(PIECE)).map(|piece| (end - PIECE).min(piece * PIECE))
    {
        let (totals, mut piece) = (&mut totals[start..][..PIECE], [Zeroable::zeroed(); PIECE]);
        if fresh {
            let values = &rows[0][start..][..PIECE];
            prefetch_ahead(values, ahead);
            for (total, &value) in piece.iter_mut().zip(values) {
                *total = fold.lift(value, 0);
            }
        } else {
            piece.copy_from_slice(totals);
        }
        for row in &rows[usize::from(fresh)..] {
            let values = &row[start..][..PIECE];
            prefetch_ahead(values, ahead);
            for (total, &value) in piece.iter_mut().zip(values) {
                *total = fold.combine(*total, fold.lift(value, 0));
            }
        }
        totals.copy_from_slice(&piece);
    }
    end
}
