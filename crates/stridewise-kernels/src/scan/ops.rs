//! A user's own scan.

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
