//! The constants that are chosen for speed, each with its reason. None of them changes a result.

/// The scratch that each thread of a permutation in place may have, beside a share of the buffer.
pub(crate) const IN_PLACE_BYTES: usize = 768 << 10;

/// What passes through scratch at a time, if there is a choice: with its place, it stays in L2.
pub(crate) const PANEL_BYTES: usize = 256 << 10;

/// A piece that is moved along a cycle has at least this size, to pay for its cache misses.
pub(crate) const CYCLE_BYTES: usize = 512;

/// The entries of a mask that are counted together, and that a thread takes at a time.
pub(crate) const MASK_BLOCK: usize = 8192;

/// The indices that become offsets at a time. More would ask memory for too many lines at once.
pub(crate) const LOOKUP_LEN: usize = 256;

/// The longest lane that is fetched whole before indices pick from it.
pub(crate) const PICKED_LANE_BYTES: usize = 128 << 10;

/// The values of a scatter that are carried together, if their lanes are short. Their totals stay in L1.
pub(crate) const SCATTER_BATCH_LEN: usize = 2048;

/// A table of totals may have this many bytes for each entry of a scatter, which is about what sorting the
/// entries would take.
pub(crate) const TABLE_BYTES_PER_ENTRY: usize = 48;

/// Or this many in all, which stay in L2, if each place gets several values.
pub(crate) const CACHED_TABLE_BYTES: usize = 512 << 10;

/// The bits of a place that one pass sorts by. More would write to too many lines in turn.
pub(crate) const PLACE_DIGIT_BITS: u32 = 11;

/// The piece of a row whose totals are on the stack while its entries are added.
pub(crate) const CARRIED_ROW_LEN: usize = 256;

/// How far ahead a scatter fetches its rows. The hardware fetches the rest of a longer one.
pub(crate) const ROW_AHEAD_BYTES: usize = 1024;
