//! The reductions that are made of closures, or that start from a value.

use crate::engine::{Max, Min};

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
