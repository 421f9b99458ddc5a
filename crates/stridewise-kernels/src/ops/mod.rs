//! The operations that kernels take.
//!
//! [`normalize`](crate::Kernels::normalize) takes [`Softmax`], [`LogSoftmax`], [`LayerNorm`] and
//! [`RmsNorm`]. A scatter takes [`Replace`], [`Sum`], [`Product`], [`Min`], [`Max`] or a closure.
//! [`reduce`](crate::Kernels::reduce), [`scan`](crate::Kernels::scan) and their plans take these:
//!
//! | Operation | Result when allocating | With no values | Scans |
//! |---|---|---|---|
//! | [`Sum`], [`Product`] | [`Number::Sum`](crate::Number::Sum) | 0, 1 | yes |
//! | [`Mean`], [`Variance`], [`StdDev`] | [`Number::Real`](crate::Number::Real) | NaN | |
//! | [`MeanVariance`] | a pair of those | NaN | |
//! | [`Norm1`], [`Norm2`] | [`Number::Real`](crate::Number::Real) | 0 | |
//! | [`Min`], [`Max`] | the input's type | an error | yes |
//! | [`ArgMin`], [`ArgMax`] | `usize` | an error | |
//! | [`Any`], [`All`] | `bool` | `false`, `true` | |
//! | [`Count`], [`CountNonzero`] | `usize` | 0 | |
//! | [`Reduce`] | yours | an error | |
//! | [`Initial`] | that of its operation | the initial value | |
//! | [`Accumulate`] | the input's type | | only |

mod normalizations;

pub use normalizations::{LayerNorm, LogSoftmax, RmsNorm, Softmax};

pub use crate::leaves::reduce::{
    count::{Count, CountNonzero},
    extreme::{Max, Min},
    norm::{Norm1, Norm2},
    position::{ArgMax, ArgMin},
    product::Product,
    sum::{Mean, Sum},
    truth::{All, Any},
    variance::{MeanVariance, StdDev, Variance},
};

/// A reduction of your own, with the same traversal and threads as the built-in ones.
#[derive(Clone, Copy, Debug)]
pub struct Reduce<L, C, F> {
    pub(crate) load: L,
    pub(crate) combine: C,
    pub(crate) finish: F,
}

impl<L, C, F> Reduce<L, C, F> {
    /// `load` makes an accumulator of each element, `combine` joins two, and `finish` makes each
    /// result of the last.
    ///
    /// `combine` should be associative and commutative. The order in which it is applied depends
    /// only on the input's layout and the types.
    ///
    /// ```
    /// use stridewise_kernels::{Kernels, View, ops::Reduce};
    ///
    /// let spread = Reduce::new(
    ///     |x: i32| (x, x),
    ///     |a, b| (a.0.min(b.0), a.1.max(b.1)),
    ///     |(least, greatest)| greatest - least,
    /// );
    /// let rows = View::row_major(&[3, 9, 4, 7, 7, 8], [2, 3])?;
    /// assert_eq!(rows.reduce(spread, 1)?.as_slice(), [6, 1]);
    /// # Ok::<(), stridewise_kernels::KernelError>(())
    /// ```
    pub fn new<T, A, U>(load: L, combine: C, finish: F) -> Self
    where
        L: Fn(T) -> A,
        C: Fn(A, A) -> A,
        F: Fn(A) -> U,
    {
        Reduce { load, combine, finish }
    }
}

/// A reduction that starts from a value, and so has a result for no values too.
///
/// ```
/// use stridewise_kernels::{Kernels, View, ops::Max};
///
/// let nothing = View::<f32>::row_major(&[], [2, 0])?;
/// assert_eq!(nothing.reduce(Max.initial(0.0), 1)?.as_slice(), [0.0, 0.0]);
/// assert_eq!(View::from(&[3, 9]).reduce(Max.initial(10), 0)?.as_slice(), [10]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Initial<R, A> {
    pub(crate) operation: R,
    pub(crate) value: A,
}

impl Min {
    /// Counts `value` among those of every lane.
    pub const fn initial<T>(self, value: T) -> Initial<Min, T> {
        Initial { operation: self, value }
    }
}

impl Max {
    /// Counts `value` among those of every lane.
    pub const fn initial<T>(self, value: T) -> Initial<Max, T> {
        Initial { operation: self, value }
    }
}

impl<L, C, F> Reduce<L, C, F> {
    /// Combines `accumulator`, once, with that of every lane.
    pub fn initial<A>(self, accumulator: A) -> Initial<Self, A>
    where
        C: Fn(A, A) -> A,
    {
        Initial { operation: self, value: accumulator }
    }
}

/// A scan of your own.
#[derive(Clone, Copy, Debug)]
pub struct Accumulate<T, C> {
    pub(crate) identity: T,
    pub(crate) combine: C,
}

impl<T, C: Fn(T, T) -> T> Accumulate<T, C> {
    /// `combine(earlier, later)` should be associative; it need not commute. `identity` is only
    /// ever written, as the first result of an exclusive scan.
    pub fn new(identity: T, combine: C) -> Self {
        Accumulate { identity, combine }
    }
}

/// Makes a scatter overwrite. Of values for the same place, the last stays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Replace;
