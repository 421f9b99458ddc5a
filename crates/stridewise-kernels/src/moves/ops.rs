//! The operation that only a scatter takes.

/// Makes a scatter overwrite. Of values for the same place, the last stays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Replace;
