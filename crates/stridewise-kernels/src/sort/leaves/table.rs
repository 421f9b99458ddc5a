//! The sorts of one type, as tables that the drivers run. There are three, so that a program links
//! only the kinds of sort that it uses.

use std::marker::PhantomData;

use bytemuck::cast_slice_mut;

use super::batch::{SortBatch, Strategy, in_pieces};
use super::chunk::{Omitted, WindowQuantile};
use super::filter::Filter;
use super::middle::{SharedMiddle, thin};
use super::quantiles::{Fractions, Pick, between_picks, count_numbers, gives_exact, quantiles};
use super::ranking::Ranker;
use super::words::{Sortable, Stable, sort_columns, sort_lane};
use crate::engine::{Exact, Number, PerKind, Primitive, Tile, per_kind, with_simd};
use crate::sort::vectors::{Columns, Wanted};

/// Sorts values, which become keys on the way.
pub(crate) trait SortValues: Sync {
    /// Turns the values of a tile into keys, and puts the `wanted` positions of each lane in order.
    fn sort(&self, batch: &SortBatch<'_>, tile: &mut [u8], wanted: &Wanted<'_>, spare: &mut [u8]);

    /// Turns keys back into values.
    fn decode(&self, batch: &SortBatch<'_>, keys: &mut [u8]);
}

/// Finds where values would go.
pub(crate) trait SortIndices: Sync {
    /// Leaves in the first `keep` words of each lane the indices of the values that come first. A
    /// network's values are one row, laid out as the words are.
    fn rank(
        &self,
        batch: &SortBatch<'_>,
        values: &Tile<'_>,
        words: &mut [u8],
        keep: usize,
        spare: &mut [u8],
    );
}

/// See [`quantiles`].
type Interpolate = fn(&SortBatch<'_>, &[u8], Fractions<'_>, [usize; 2], &mut [u8], usize);

pub(crate) struct Quantiles {
    pub interpolate: Interpolate,
    /// See [`between_picks`].
    pub between_picks: fn(&Tile<'_>, &[Pick], &mut [u8]),
    /// Whether the value at an index of a row is a NaN.
    pub is_nan: fn(&Tile<'_>, usize) -> bool,
    /// See [`thin`].
    pub thin: fn(&SharedMiddle<'_>, &WindowQuantile, &mut [u8], &mut [u8]) -> Omitted,
    pub result_bytes: usize,
    /// See [`count_numbers`].
    pub count_numbers: fn(&SortBatch<'_>, &[u8]) -> [usize; 2],
}

pub(crate) struct Indexer {
    /// With words of 4 bytes, if they can hold a rank and more.
    pub narrow: Option<&'static dyn SortIndices>,
    /// With words of 8.
    pub wide: &'static dyn SortIndices,
}

/// `$leaf`, where `$K` is the signed integer of the size of `$T`.
macro_rules! with_key {
    ($T:ty, |$K:ident| $leaf:expr) => {
        with_key!($T, $K, $leaf; 1 i8, 2 i16, 4 i32, 8 i64, _ i128)
    };
    ($T:ty, $K:ident, $leaf:expr; $($size:tt $key:ty),*) => {
        match size_of::<$T>() {
            $($size => {
                type $K = $key;
                $leaf
            })*
        }
    };
}

pub(crate) const SORTERS: PerKind<&dyn SortValues> =
    per_kind!(&dyn SortValues, |T| with_key!(T, |K| &Values::<K>(PhantomData)));

pub(crate) const QUANTILES: PerKind<Quantiles> = per_kind!(Quantiles, |T| Quantiles {
    interpolate: with_key!(T, |K| quantiles::<T, K>),
    between_picks: between_picks::<T>,
    is_nan: |values, index| values.of::<T>().row(0)[index].is_not_a_number(),
    thin: with_key!(T, |K| thin::<K>),
    result_bytes: if gives_exact::<T>() { size_of::<Exact>() } else { size_of::<f64>() },
    count_numbers: count_numbers::<T>
});

pub(crate) const INDEXERS: PerKind<Indexer> = per_kind!(Indexer, |T| Indexer {
    narrow: match size_of::<T>() {
        1 => Some(&Ranks::<i8, i32>(PhantomData)),
        2 => Some(&Ranks::<i16, i32>(PhantomData)),
        _ => None,
    },
    wide: with_key!(T, |K| &Ranks::<K, i64>(PhantomData)),
});

struct Values<K>(PhantomData<K>);

impl<K: Sortable> SortValues for Values<K> {
    fn sort(&self, batch: &SortBatch<'_>, tile: &mut [u8], wanted: &Wanted<'_>, spare: &mut [u8]) {
        let &SortBatch { isa, threads, lanes, len, pitch, .. } = batch;
        let (words, keys) = (cast_slice_mut::<u8, K>(tile), batch.coding.keys::<K>());
        in_pieces(threads, words, &|_, piece| {
            with_simd!(isa, widest, |_simd| for word in piece {
                *word = keys.key(*word);
            });
        });
        if batch.strategy == Strategy::Network {
            return sort_columns(
                isa,
                words,
                Columns { lanes, pitch, keep: len },
                cast_slice_mut(spare),
            );
        }
        for lane in words.chunks_mut(pitch).take(lanes) {
            sort_lane(isa, &mut lane[..len], wanted, threads);
        }
    }

    fn decode(&self, batch: &SortBatch<'_>, words: &mut [u8]) {
        let (isa, keys) = (batch.isa, batch.coding.keys::<K>());
        in_pieces(batch.threads, cast_slice_mut::<u8, K>(words), &|_, piece| {
            with_simd!(isa, widest, |_simd| for word in piece {
                *word = keys.bits(*word);
            });
        });
    }
}

struct Ranks<K, W>(PhantomData<(K, W)>);

impl<K: Sortable, W: Stable> SortIndices for Ranks<K, W> {
    fn rank(
        &self,
        batch: &SortBatch<'_>,
        values: &Tile<'_>,
        words: &mut [u8],
        keep: usize,
        spare: &mut [u8],
    ) {
        let &SortBatch { isa, threads, lanes, len, pitch, .. } = batch;
        let (ranker, values) = (Ranker::<K, W>::new(batch), values.of::<K>());
        let words = cast_slice_mut::<u8, W>(words);
        let clear_ranks = |words: &mut [W]| {
            in_pieces(threads, words, &|_, piece| {
                with_simd!(isa, |_simd| for word in piece {
                    *word = ranker.index(*word).cast();
                });
            });
        };
        match batch.strategy {
            Strategy::Network => {
                ranker.columns(
                    values.row(0),
                    words,
                    Columns { lanes, pitch, keep },
                    cast_slice_mut(spare),
                );
                clear_ranks(&mut words[..keep * pitch]);
            }
            Strategy::Quick => {
                for (lane, words) in words.chunks_mut(pitch).take(lanes).enumerate() {
                    if !ranker.already_ordered(values.row(lane), &mut words[..keep]) {
                        ranker.lane(values.row(lane), words, keep, threads);
                        clear_ranks(&mut words[..keep]);
                    }
                }
            }
            Strategy::Filter(_) | Strategy::Sieve(_) => {
                let mut filter = Filter::new(batch.strategy, len, keep, spare);
                for (lane, words) in words.chunks_mut(pitch).take(lanes).enumerate() {
                    filter.run(ranker, values.row(lane), &mut words[..keep], threads);
                }
            }
        }
    }
}
