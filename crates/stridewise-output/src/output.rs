//! The trait that users see.

#[cfg(feature = "rayon")]
use rayon::iter::{IndexedParallelIterator, IntoParallelIterator};

use crate::{
    Result, Writer,
    adaptors::{Scatter, Transform, Update, Zip},
    fill,
    sink::{Readable, Sink},
};

pub(crate) mod sealed {
    /// It has the parameter too, or another crate could make our types outputs of its own values.
    pub trait SealedOutput<T> {}
}

/// Names what an [`Output`] holds.
pub trait Destination {
    /// The element type of memory, which may be a `MaybeUninit`, or the value an adaptor takes.
    type Slot;
}

/// Somewhere to write one `T` for each position, in logical order.
///
/// | Output | Shape | Handed back when full |
/// |---|---|---|
/// | `&mut [T]`, `&mut [T; N]`, `&mut Vec<T>` | any with that many elements | `&mut [T]` |
/// | `LaneMut<T>` | its own | `LaneMut<T>` |
/// | `ViewMut<T>`, `&mut ViewMut<T>`, `&mut Tensor<T>` | its own | `ViewMut<T>` |
/// | `AccessorMut<T, RANK>`, or a `&mut` of one | its own | `AccessorMut<T, RANK>` |
/// | any of those over `MaybeUninit<T>` | likewise | the same, over `T` |
/// | an [adaptor](crate::adaptors) | what it wraps | what it wraps |
///
/// Writing cannot fail. The trait is sealed: extend an output with closures.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an output for `{T}`",
    note = "mutable slices, lanes, views and tensors are outputs; `.transform(..)` changes the type"
)]
pub trait Output<T>: sealed::SealedOutput<T> + Destination + Sized {
    /// What is handed back once every position is written.
    type Done;

    /// The output in the form that adaptors and writers hold.
    type Sink: Sink<Value = T, Done = Self::Done>;

    #[doc(hidden)]
    fn into_sink(self) -> Self::Sink;

    /// An output that stores `transform(value)` here.
    #[inline(always)]
    fn transform<X, F: Fn(X) -> T>(self, transform: F) -> Transform<Self::Sink, F, X> {
        Transform::new(self.into_sink(), transform)
    }

    /// An output that calls `update(&mut stored, value)`: a transform that also reads. It needs
    /// initialised memory, so it comes first in a stack of adaptors.
    #[inline(always)]
    fn update<X, F: Fn(&mut T, X)>(self, update: F) -> Update<Self::Sink, F, X>
    where
        Self::Sink: Readable,
    {
        Update::new(self.into_sink(), update)
    }

    /// An output whose position `i` is position `indices[i]` of this one.
    ///
    /// The indices are checked now, and the target must be initialised. If any is repeated, writes
    /// happen in logical order, so the last wins, and the output cannot be split.
    fn scatter(self, indices: &[usize]) -> Result<Scatter<'_, Self::Sink>> {
        Scatter::new(self.into_sink(), indices)
    }

    /// An output of pairs, whose halves go here and to `other`. The shapes must agree.
    fn zip<U, O: Output<U>>(self, other: O) -> Result<Zip<Self::Sink, O::Sink>> {
        Zip::new(self.into_sink(), other.into_sink())
    }

    /// An output iterator at position 0.
    #[inline(always)]
    fn writer(self) -> Writer<Self::Sink> {
        Writer::new(self.into_sink())
    }

    /// Writes every position from `items`, which must have as many.
    ///
    /// If its size hint shows that it has not, nothing is written. Otherwise an iterator of the
    /// wrong length leaves what it gave so far.
    ///
    /// ```
    /// use stridewise_output::Output;
    ///
    /// let mut squares = Vec::with_capacity(4);
    /// let filled = squares.spare_capacity_mut()[..4].transform(|n: u32| n * n).fill_from(1..5)?;
    /// assert_eq!(filled, [1, 4, 9, 16]);
    /// # Ok::<(), stridewise_output::OutputError>(())
    /// ```
    #[inline]
    fn fill_from(self, items: impl IntoIterator<Item = T>) -> Result<Self::Done> {
        fill::serial(self.into_sink(), items.into_iter())
    }

    /// [`fill_from`](Self::fill_from) for an indexed rayon iterator, on the current pool.
    #[cfg(feature = "rayon")]
    fn par_fill_from<I>(self, items: I) -> Result<Self::Done>
    where
        I: IntoParallelIterator<Item = T, Iter: IndexedParallelIterator>,
        Self::Sink: Sync,
    {
        fill::parallel(self.into_sink(), items.into_par_iter())
    }
}

impl<S: Sink> sealed::SealedOutput<S::Value> for S {}

impl<S: Sink> Destination for S {
    type Slot = S::Value;
}

impl<S: Sink> Output<S::Value> for S {
    type Done = S::Done;
    type Sink = S;

    #[inline(always)]
    fn into_sink(self) -> S {
        self
    }
}
