//! Iterators over views.
//!
//! There is one iterator, [`Iter`]. Its parameter says what it yields:
//!
//! | Parameter | Item | Made by |
//! |---|---|---|
//! | [`Elements`] | `&T` | `iter`, `iter_mut`, `into_iter` |
//! | [`Indexed`] | `(Coords, &T)` | `indexed`, `indexed_mut` |
//! | [`Runs`] | `&[T]` | `runs`, `runs_mut` |
//! | [`Lanes`] | `Lane<T>` | `lanes`, `lanes_mut` |
//! | [`Chunks`] | `View<T>` | `chunks`, `chunks_mut` |
//! | [`SubAccessors`] | `Accessor<T, M>` | an accessor's `tads`, `tads_mut` |
//! | [`Lockstep`] | `(&A, &mut B, ..)` | [`lockstep`](crate::lockstep), [`lockstep_unordered`](crate::lockstep_unordered) |

mod elements;
pub(crate) mod lockstep;
#[cfg(feature = "rayon")]
mod parallel;
mod pieces;

use core::{fmt, iter::FusedIterator};

pub use elements::{Elements, Indexed};
pub use lockstep::{Lockstep, Operands};
#[cfg(feature = "rayon")]
pub use parallel::ParIter;
pub use pieces::{Chunks, Lanes, Runs, SubAccessors};
use stridewise_index::{
    Offsets,
    plumbing::{AnyRank, FixedRank, Wheels},
};

pub use crate::lane::LaneIter;

/// Turns the offsets of one position into an item.
///
/// # Safety
/// - A [`duplicate`](Self::duplicate) makes the same items as the original.
/// - An item reaches only what belongs to its own position.
/// - If the item is `Clone`, it is sound to have several for one position.
#[doc(hidden)]
pub unsafe trait Items<const N: usize>: Sized {
    type Item;

    /// Whether a loop over the items may be vectorised, and so is worth a copy for unit strides.
    const VECTORISES: bool = false;

    /// Another value that makes the same items.
    fn duplicate(&self) -> Self;

    /// # Safety
    /// `offsets` come from the walk that this value was paired with in [`Iter::new`]. Unless the
    /// item is `Clone`, no position is given twice, to this value or a duplicate.
    unsafe fn item(&mut self, offsets: [isize; N]) -> Self::Item;
}

/// A walk over views, in logical order unless it comes from
/// [`lockstep_unordered`](crate::lockstep_unordered). It is double-ended and exact-size, and seeks
/// (`nth`, `skip`) in O(rank).
///
/// `fold` and `for_each` are plain nested loops, in which the compiler can vectorise each contiguous
/// run. It can vectorise a `for` loop only if all of the walk is contiguous.
///
/// With the feature `rayon`, `into_par_iter` makes it an indexed parallel iterator.
#[must_use = "iterators are lazy"]
pub struct Iter<K, const N: usize = 1, W = AnyRank<N>> {
    walk: Offsets<N, W>,
    items: K,
}

/// The [`Iter`] of an accessor. It needs no heap, at any rank.
pub type AccessorIter<K, const RANK: usize> = Iter<K, 1, FixedRank<RANK>>;

impl<K: Items<N>, const N: usize, W: Wheels<N>> Iter<K, N, W> {
    /// # Safety
    /// `items` may be asked once for each position of `walk`, and the results used side by side.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn new(walk: Offsets<N, W>, items: K) -> Self {
        Iter { walk, items }
    }

    /// Cuts the iterator after `mid` items, or at its end: for a thread pool of your own.
    pub fn split_at(self, mid: usize) -> (Self, Self) {
        let (first, second) = self.walk.split_at(mid);
        (
            Iter { walk: first, items: self.items.duplicate() },
            Iter { walk: second, items: self.items },
        )
    }

    /// # Safety
    /// `offsets` were just taken out of the walk.
    #[inline(always)]
    unsafe fn item_at(&mut self, offsets: Option<[isize; N]>) -> Option<K::Item> {
        // SAFETY: they come from the walk, which yields each position once.
        Some(unsafe { self.items.item(offsets?) })
    }
}

impl<K: Items<N>, const N: usize, W: Wheels<N>> Iterator for Iter<K, N, W> {
    type Item = K::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<K::Item> {
        let offsets = self.walk.next();
        // SAFETY: they were just taken out of the walk.
        unsafe { self.item_at(offsets) }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.walk.size_hint()
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<K::Item> {
        let offsets = self.walk.nth(n);
        // SAFETY: they were just taken out of the walk.
        unsafe { self.item_at(offsets) }
    }

    fn count(self) -> usize {
        self.len()
    }

    fn last(mut self) -> Option<K::Item> {
        self.next_back()
    }

    #[inline(always)]
    fn fold<B, F: FnMut(B, K::Item) -> B>(self, state: B, mut step: F) -> B {
        let mut items = self.items;
        // SAFETY: the walk yields each position once.
        let step = move |state, offsets| step(state, unsafe { items.item(offsets) });
        if K::VECTORISES {
            self.walk.fold(state, step)
        } else {
            self.walk.fold_in_one_loop(state, step)
        }
    }
}

impl<K: Items<N>, const N: usize, W: Wheels<N>> DoubleEndedIterator for Iter<K, N, W> {
    #[inline]
    fn next_back(&mut self) -> Option<K::Item> {
        let offsets = self.walk.next_back();
        // SAFETY: they were just taken out of the walk.
        unsafe { self.item_at(offsets) }
    }

    #[inline]
    fn nth_back(&mut self, n: usize) -> Option<K::Item> {
        let offsets = self.walk.nth_back(n);
        // SAFETY: they were just taken out of the walk.
        unsafe { self.item_at(offsets) }
    }
}

impl<K: Items<N>, const N: usize, W: Wheels<N>> ExactSizeIterator for Iter<K, N, W> {}

impl<K: Items<N>, const N: usize, W: Wheels<N>> FusedIterator for Iter<K, N, W> {}

/// Only shared borrows are `Clone`, so this cannot duplicate a mutable one.
impl<K: Items<N, Item: Clone>, const N: usize, W: Wheels<N>> Clone for Iter<K, N, W> {
    fn clone(&self) -> Self {
        Iter { walk: self.walk.clone(), items: self.items.duplicate() }
    }
}

impl<K, const N: usize, W: Wheels<N>> fmt::Debug for Iter<K, N, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iter").field("len", &self.walk.len()).finish_non_exhaustive()
    }
}
