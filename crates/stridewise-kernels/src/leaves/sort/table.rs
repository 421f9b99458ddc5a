//! The sorts of one type, as the table that the driver runs.

use std::marker::PhantomData;

use bytemuck::cast_slice_mut;

use super::{
    batch::{Batch, Strategy, in_pieces},
    filter::Filter,
    quantiles::quantiles,
    ranking::Ranker,
    words::{Sortable, Stable, sort_columns, sort_lane},
};
use crate::{
    arch::{
        sort::{Columns, Wanted},
        with_simd,
    },
    mover::Tile,
    number::{Coding, Number, PerKind, per_kind},
};

/// Sorts values, which become keys on the way.
pub(crate) trait SortValues: Sync {
    /// Turns the values of a tile into keys, and puts the `wanted` positions of each lane in order.
    fn sort(&self, batch: &Batch<'_>, tile: &mut [u8], wanted: &Wanted<'_>, spare: &mut [u8]);

    /// Turns keys back into values.
    fn decode(&self, batch: &Batch<'_>, keys: &mut [u8]);
}

/// Finds where values would go.
pub(crate) trait SortIndices: Sync {
    /// Leaves in the first `keep` words of each lane the indices of the values that come first. A
    /// network's values are one row, laid out as the words are.
    fn rank(
        &self,
        batch: &Batch<'_>,
        values: &Tile<'_>,
        words: &mut [u8],
        keep: usize,
        spare: &mut [u8],
    );
}

/// See [`quantiles`].
type Quantiles = fn(&Batch<'_>, &[u8], &[f64], &mut [f64], usize);

pub(crate) struct Sorter {
    /// Ascending, and descending.
    pub codings: [Coding; 2],
    pub values: &'static dyn SortValues,
    /// With words of 4 bytes, if they can hold a rank and more, and with words of 8.
    pub narrow_indices: Option<&'static dyn SortIndices>,
    pub indices: &'static dyn SortIndices,
    pub quantiles: Quantiles,
}

pub(crate) const SORTERS: PerKind<Sorter> = per_kind!(Sorter, |T| match size_of::<T>() {
    1 => Sorter { narrow_indices: Some(&Ranks::<i8, i32>(PhantomData)), ..sorter::<T, i8>() },
    2 => Sorter { narrow_indices: Some(&Ranks::<i16, i32>(PhantomData)), ..sorter::<T, i16>() },
    4 => sorter::<T, i32>(),
    8 => sorter::<T, i64>(),
    _ => sorter::<T, i128>(),
});

const fn sorter<T: Number, K: Sortable>() -> Sorter {
    Sorter {
        codings: [Coding::sorting::<T>(false), Coding::sorting::<T>(true)],
        values: &Values::<K>(PhantomData),
        narrow_indices: None,
        indices: &Ranks::<K, i64>(PhantomData),
        quantiles: quantiles::<T, K>,
    }
}

struct Values<K>(PhantomData<K>);

impl<K: Sortable> SortValues for Values<K> {
    fn sort(&self, batch: &Batch<'_>, tile: &mut [u8], wanted: &Wanted<'_>, spare: &mut [u8]) {
        let &Batch { isa, crew, lanes, len, pitch, .. } = batch;
        let (words, keys) = (cast_slice_mut::<u8, K>(tile), batch.coding.keys::<K>());
        in_pieces(crew, words, &|_, piece| {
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
            sort_lane(isa, &mut lane[..len], wanted, crew);
        }
    }

    fn decode(&self, batch: &Batch<'_>, words: &mut [u8]) {
        let (isa, keys) = (batch.isa, batch.coding.keys::<K>());
        in_pieces(batch.crew, cast_slice_mut::<u8, K>(words), &|_, piece| {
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
        batch: &Batch<'_>,
        values: &Tile<'_>,
        words: &mut [u8],
        keep: usize,
        spare: &mut [u8],
    ) {
        let &Batch { isa, crew, lanes, len, pitch, .. } = batch;
        let (ranker, values) = (Ranker::<K, W>::new(batch), values.of::<K>());
        let words = cast_slice_mut::<u8, W>(words);
        let clear_ranks = |words: &mut [W]| {
            in_pieces(crew, words, &|_, piece| {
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
                    ranker.lane(values.row(lane), words, keep, crew);
                    clear_ranks(&mut words[..keep]);
                }
            }
            Strategy::Filter(chunk) => {
                let mut filter = Filter::new(len, keep, chunk, spare);
                for (lane, words) in words.chunks_mut(pitch).take(lanes).enumerate() {
                    filter.run(ranker, values.row(lane), &mut words[..keep], crew);
                }
            }
        }
    }
}
