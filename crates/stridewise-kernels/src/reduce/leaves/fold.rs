//! A reduction one value at a time, and the plain loops that follow from that.

use bytemuck::{Pod, Zeroable, cast_slice_mut};

use crate::engine::{Isa, Tile, prefetch_ahead, with_simd};

/// How values become a total.
pub(super) trait Fold: Copy + Sync {
    type Value: Pod;
    type Total: Pod;
    /// Whether a total depends on where its values are in their lane.
    const IS_INDEXED: bool = false;

    /// Whether its moving windows are common enough to pay for loops of their own, in every user's build.
    const SLIDES_IN_VECTORS: bool = false;

    /// The total of one value, which is at `index` in its lane.
    fn lift(&self, value: Self::Value, index: usize) -> Self::Total;

    /// The total of the values of both.
    fn combine(&self, a: Self::Total, b: Self::Total) -> Self::Total;

    /// The total if each index were greater by `distance`.
    #[inline(always)]
    fn later(&self, total: Self::Total, _distance: isize) -> Self::Total {
        total
    }
}

/// Where a tile's totals go.
pub(crate) struct TileTotals<'p> {
    pub isa: Isa,
    /// One for each lane of the tile.
    pub totals: &'p mut [u8],
    /// Whether the tile starts its lanes, so that the totals are to be overwritten.
    pub fresh: bool,
    /// Whether it also ends them, and the totals are joined with no others. It is false after a
    /// loader, whose finish may need all of a total.
    pub whole: bool,
    /// The index in its lane of the first value, and from one row to the next if lanes are columns.
    pub first: usize,
    pub step: usize,
    /// [`Reducer::spare_bytes`](super::Reducer::spare_bytes), from the start of a line.
    pub spare: &'p mut [u8],
}

impl<'p> TileTotals<'p> {
    /// For a tile that starts its lanes and needs no spare room.
    pub fn starting(isa: Isa, totals: &'p mut [u8]) -> Self {
        TileTotals { isa, totals, fresh: true, whole: false, first: 0, step: 1, spare: &mut [] }
    }
}

/// Totals that belong together: each block of `count × period` has `count` for each of `period`
/// results.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TotalGroups {
    pub count: usize,
    pub period: usize,
    /// What the indices of each group lack, beside those of the one before.
    pub lag: usize,
}

/// Where the values of some lanes are dealt to. Each group has a total for every lane, and a size too,
/// unless whole rows are dealt: it then has one size.
pub(crate) struct Dealt<'d> {
    /// The group of each column, and the index in its lane of the first.
    pub groups: &'d [usize],
    pub first: usize,
    pub totals: &'d mut [u8],
    /// A total whose size is 0 is to be overwritten.
    pub sizes: &'d mut [usize],
}

/// A [`Fold`] with its types erased.
pub(super) trait TileFold: Sync {
    /// Folds the first `period` columns of the tile into their totals. While there are more totals,
    /// the tile is [staggered](Tile::staggered), and their columns come every `period × rows`.
    fn across(&self, tile: &Tile<'_>, period: usize, pass: TileTotals<'_>);

    /// Folds each row of the tile into its total.
    fn along(&self, tile: &Tile<'_>, pass: TileTotals<'_>);

    /// Leaves one total for each result, at the front.
    fn join(&self, isa: Isa, totals: &mut [u8], groups: TotalGroups);

    /// Folds each value of a single row into the total of its group. It is lane `lane[0]` of `lane[1]`.
    fn deal(&self, row: &Tile<'_>, lane: [usize; 2], dealt: &mut Dealt<'_>);
}

/// Replaces a total, or adds to it.
#[inline(always)]
pub(super) fn absorb<F: Fold>(fold: &F, total: &mut F::Total, fresh: bool, more: F::Total) {
    *total = if fresh { more } else { fold.combine(*total, more) };
}

#[inline(never)]
pub(super) fn across<F: Fold>(fold: &F, tile: &Tile<'_>, period: usize, pass: TileTotals<'_>) {
    let (rows, totals) = (tile.of::<F::Value>(), cast_slice_mut::<u8, F::Total>(pass.totals));
    for (block, totals) in totals.chunks_mut(period).enumerate() {
        for row in 0..rows.count() {
            let (index, fresh) = (pass.first + row * pass.step, pass.fresh && row == 0);
            let values = &rows.row(row)[block * period * rows.count()..];
            for (total, &value) in totals.iter_mut().zip(values) {
                absorb(fold, total, fresh, fold.lift(value, index));
            }
        }
    }
}

#[inline(never)]
pub(super) fn along<F: Fold>(fold: &F, tile: &Tile<'_>, pass: TileTotals<'_>) {
    let (rows, totals) = (tile.of::<F::Value>(), cast_slice_mut::<u8, F::Total>(pass.totals));
    for (row, total) in totals.iter_mut().enumerate() {
        let values = rows.row(row);
        let mut sum = fold.lift(values[0], pass.first);
        for (&value, index) in values[1..].iter().zip(pass.first + 1..) {
            sum = fold.combine(sum, fold.lift(value, index));
        }
        absorb(fold, total, pass.fresh, sum);
    }
}

#[inline(always)]
pub(super) fn deal<F: Fold>(
    fold: &F,
    row: &Tile<'_>,
    [lane, lanes]: [usize; 2],
    dealt: &mut Dealt<'_>,
) {
    let (totals, values) =
        (&mut cast_slice_mut::<u8, F::Total>(dealt.totals)[lane..], row.of::<F::Value>());
    let sizes = &mut dealt.sizes[lane..][..totals.len()];
    let pieces = values.row(0).chunks(16).zip(dealt.groups.chunks(16));
    for ((piece, groups), first) in pieces.zip((dealt.first..).step_by(16)) {
        prefetch_ahead(&piece[..1], values.ahead());
        for ((&value, &group), index) in piece.iter().zip(groups).zip(first..) {
            let (more, slot) = (fold.lift(value, index), group.wrapping_mul(lanes));
            if sizes[slot] == 0 {
                totals[slot] = more;
            } else {
                totals[slot] = fold.combine(totals[slot], more);
            }
            sizes[slot] += 1;
        }
    }
}

/// Joins the first groups of `COUNT` neighbours, and says how many. With that as a constant, the
/// compiler parts them with shuffles.
#[inline(always)]
fn join_short<F: Fold, const COUNT: usize, const PIECE: usize>(
    fold: &F,
    totals: &mut [F::Total],
    lag: usize,
) -> usize {
    let (pieces, mut joined) = (totals.len() / (COUNT * PIECE), [Zeroable::zeroed(); PIECE]);
    for first in (0..pieces).map(|piece| piece * PIECE) {
        let groups = totals[first * COUNT..][..PIECE * COUNT].as_chunks::<COUNT>().0;
        for (sum, group) in joined.iter_mut().zip(groups) {
            *sum = (1..COUNT).fold(group[0], |sum, at| {
                fold.combine(sum, fold.later(group[at], (at * lag) as isize))
            });
        }
        totals[first..][..PIECE].copy_from_slice(&joined);
    }
    pieces * PIECE
}

pub(super) fn join<F: Fold>(
    fold: &F,
    isa: Isa,
    totals: &mut [u8],
    TotalGroups { count, period, lag }: TotalGroups,
) {
    let totals = cast_slice_mut::<u8, F::Total>(totals);
    // Each fold has a copy for each count, and a longer piece of wide totals would be unrolled into kilobytes.
    let done = match count {
        _ if const { size_of::<F::Total>() > 8 } || period > 1 => 0,
        2 if const { size_of::<F::Total>() <= 2 } => {
            let totals = &mut *totals;
            with_simd!(isa, |_simd| join_short::<F, 2, 32>(fold, totals, lag))
        }
        2 => join_short::<F, 2, 4>(fold, totals, lag),
        3 => join_short::<F, 3, 4>(fold, totals, lag),
        4 => join_short::<F, 4, 4>(fold, totals, lag),
        _ => 0,
    };
    for block in done..totals.len() / (count * period) {
        let lanes = block * count * period..(block * count + 1) * period;
        let add =
            |sum, more, group: usize| fold.combine(sum, fold.later(more, (group * lag) as isize));
        for (at, place) in lanes.zip(block * period..) {
            totals[place] = (1..count)
                .fold(totals[at], |sum, group| add(sum, totals[at + group * period], group));
        }
    }
}
