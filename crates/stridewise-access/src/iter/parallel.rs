//! The bridge to rayon.

use rayon::iter::{
    IndexedParallelIterator, IntoParallelIterator, ParallelIterator,
    plumbing::{Consumer, Producer, ProducerCallback, UnindexedConsumer, bridge},
};

use stridewise_index::plumbing::{AnyRank, FixedRank, Wheels};

use super::{Elements, Items, Iter};
use crate::{AccessorOf, ElementRef, LaneOf, ViewOf};

/// The indexed parallel form of an [`Iter`].
///
/// ```
/// use rayon::prelude::*;
/// use stridewise_access::ViewMut;
///
/// let mut data = [3, 1, 2, 6, 5, 4];
/// let mut view = ViewMut::row_major(&mut data, [2, 3])?;
/// view.lanes_mut(0)?.into_par_iter().for_each(|mut column| column[0] += column[1]);
/// assert_eq!(data, [9, 6, 6, 6, 5, 4]);
/// # Ok::<(), stridewise_access::AccessError>(())
/// ```
#[derive(Debug)]
#[must_use = "iterators are lazy"]
pub struct ParIter<K, const N: usize = 1, W: Wheels<N> = AnyRank<N>>(Iter<K, N, W>);

impl<K: Items<N, Item: Send> + Send, const N: usize, W: Wheels<N>> IntoParallelIterator
    for Iter<K, N, W>
{
    type Item = K::Item;
    type Iter = ParIter<K, N, W>;

    fn into_par_iter(self) -> ParIter<K, N, W> {
        ParIter(self)
    }
}

impl<R: ElementRef + Send> IntoParallelIterator for ViewOf<R> {
    type Item = R;
    type Iter = ParIter<Elements<R>>;

    fn into_par_iter(self) -> Self::Iter {
        ParIter(self.into_iter())
    }
}

impl<R: ElementRef + Send, const RANK: usize> IntoParallelIterator for AccessorOf<R, RANK> {
    type Item = R;
    type Iter = ParIter<Elements<R>, 1, FixedRank<RANK>>;

    fn into_par_iter(self) -> Self::Iter {
        ParIter(self.into_iter())
    }
}

impl<R: ElementRef + Send> IntoParallelIterator for LaneOf<R> {
    type Item = R;
    type Iter = ParIter<Elements<R>>;

    fn into_par_iter(self) -> Self::Iter {
        ViewOf::from(self).into_par_iter()
    }
}

impl<K: Items<N, Item: Send> + Send, const N: usize, W: Wheels<N>> ParallelIterator
    for ParIter<K, N, W>
{
    type Item = K::Item;

    fn drive_unindexed<C: UnindexedConsumer<K::Item>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn opt_len(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

impl<K: Items<N, Item: Send> + Send, const N: usize, W: Wheels<N>> IndexedParallelIterator
    for ParIter<K, N, W>
{
    fn len(&self) -> usize {
        self.0.len()
    }

    fn drive<C: Consumer<K::Item>>(self, consumer: C) -> C::Result {
        bridge(self, consumer)
    }

    fn with_producer<CB: ProducerCallback<K::Item>>(self, callback: CB) -> CB::Output {
        callback.callback(Splitter(self.0))
    }
}

/// Keeps rayon's `Producer` out of the public API.
struct Splitter<K, const N: usize, W>(Iter<K, N, W>);

impl<K: Items<N, Item: Send> + Send, const N: usize, W: Wheels<N>> Producer for Splitter<K, N, W> {
    type Item = K::Item;
    type IntoIter = Iter<K, N, W>;

    fn into_iter(self) -> Iter<K, N, W> {
        self.0
    }

    fn split_at(self, mid: usize) -> (Self, Self) {
        let (first, second) = self.0.split_at(mid);
        (Splitter(first), Splitter(second))
    }
}
