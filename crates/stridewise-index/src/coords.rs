//! The coordinates of one element.

use core::{fmt, ops::Deref};

use stridewise_layout::plumbing::{PerAxis, Tuple};

/// A position along each axis. It dereferences to `[usize]` and needs no heap up to rank 8.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Coords(pub(crate) PerAxis<usize>);

impl Deref for Coords {
    type Target = [usize];
    #[inline]
    fn deref(&self) -> &[usize] {
        &self.0
    }
}

impl AsRef<[usize]> for Coords {
    #[inline]
    fn as_ref(&self) -> &[usize] {
        self
    }
}

impl<const RANK: usize> PartialEq<[usize; RANK]> for Coords {
    fn eq(&self, other: &[usize; RANK]) -> bool {
        **self == *other
    }
}

impl fmt::Debug for Coords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl fmt::Display for Coords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Tuple(self).fmt(f)
    }
}
