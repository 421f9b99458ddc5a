//! The constants that are chosen for speed, each with its reason. None of them changes a result.

/// The carries of one batch of a scan: they stay in L1 while the input streams past.
pub(crate) const CARRY_BYTES: usize = 16 << 10;

/// The elements of a contiguous lane that are scanned before they are written.
pub(crate) const SCAN_TILE_LEN: usize = 1024;

/// A smaller block does not pay for a call of a scan's vector loop.
pub(crate) const VECTOR_BLOCK_LEN: usize = 128;
