//! The constants that are chosen for speed, each with its reason. None of them changes a result.

/// The rows that one sweep of a reduction reads side by side. More would spare loads and stores of
/// the parts, but each is a stream for memory to serve.
pub(crate) const SWEEP_ROWS: usize = 8;

/// The same for rows of up to [`SHORT_ROW_BYTES`], which are too close to count as streams, and for
/// somewhat longer ones that are in the cache.
pub(crate) const SHORT_SWEEP_ROWS: usize = 32;

pub(crate) const SHORT_ROW_BYTES: usize = 512;

/// The same for the rows of a sweep. They are more, and often share the sets of an eight-way L1.
pub(crate) const SWEEP_AHEAD_BYTES: usize = 768;

/// Lanes of a few neighbours are folded in pieces, which have this much for each neighbour.
pub(crate) const SHORT_ROWS_BYTES: usize = 256;
