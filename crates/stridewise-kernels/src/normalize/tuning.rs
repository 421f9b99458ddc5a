//! The constants that are chosen for speed, each with its reason. None of them changes a result.

/// The lanes that a softmax or a norm takes together. Each pass over them hides the latency of one
/// lane behind the next, and they stay in L1 with their input.
pub(crate) const SHEET_BYTES: usize = 8 << 10;

/// The same where lanes are columns, and the bytes of a row that are worth a visit to its page.
/// Shorter rows cost more than it does to outgrow L2.
pub(crate) const TALL_SHEET_BYTES: usize = 2 << 20;
pub(crate) const SHEET_ROW_BYTES: usize = 1024;
