//! The constants that are chosen for speed, each with its reason. None of them changes a result.

/// The lengths of top-k's chunks. Long ones make fewer to rank, and more to read again.
pub(crate) const FILTER_CHUNKS: [usize; 2] = [16, 128];

/// So many of them cost less to read again than shorter ones do to find and rank.
pub(crate) const FEW_CHUNKS: usize = 64;

/// Top-k's sieve has a multiple of this many slots: a few vectors.
pub(crate) const SIEVE_SLOTS: usize = 32;

/// The piece of a formula's lane that a top-k computes at a time, or up to twice this. It stays in L2.
pub(crate) const ROUND_BYTES: usize = 128 << 10;

/// While a value is in at most this many windows, sorting each in vectors costs less than moving one.
pub(crate) const MOVING_OVERLAP: f64 = 40.0;

/// The same for windows on two axes, times the size of a value, up to 4 bytes.
pub(crate) const PLANAR_OVERLAP: f64 = 240.0;

/// A chunk's windows start over this many times their length, so that most of it is not ranked twice.
pub(crate) const CHUNK_WINDOWS: usize = 3;

/// That shrinks to half their length as a chunk passes this many values, to spare the cache and scratch.
pub(crate) const CHUNK_LEN: usize = 128 << 10;

/// Along each side of a plane it is at least this many positions. Beyond twice that, it shrinks to one window.
pub(crate) const PLANE_SIDE: usize = 64;

/// The scratch that a chunk may take, or twice the input if that is more.
pub(crate) const CHUNK_BYTES: usize = 3840 << 10;
