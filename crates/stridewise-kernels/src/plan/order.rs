//! The constants that fix the order of arithmetic, with those beside each leaf. Changing one
//! changes results in their last bits, so none may depend on the machine, the threads or the output.

/// A row of this many bytes fills a few vectors.
pub(super) const VECTOR_ROW_BYTES: usize = 64;

/// Any reduction of this many elements is gathered and done as one tile.
pub(super) const TINY_REDUCTION_LEN: usize = 256;

/// So is one of this many that is a tile where it lies, however short its rows.
pub(super) const NARROW_REDUCTION_LEN: usize = 768;

/// With longer rows it may have this size, if it has at most that many results.
pub(super) const SMALL_REDUCTION_BYTES: usize = 128 << 10;
pub(super) const SMALL_REDUCTION_RESULTS: usize = 1024;

/// Along a shorter run, adding up a vector's slots at its end costs more than turning the tile.
pub(super) const ALONG_BYTES: usize = 512;

/// The same for a contiguous run, which needs no staging.
pub(super) const DENSE_ALONG_BYTES: usize = 64;

/// Fewer results than this cannot fill a vector.
pub(super) const ACROSS_RESULTS: usize = 16;

/// A shorter run of alternating results does not pay for joining their copies.
pub(super) const INTERLEAVED_BYTES: usize = 2048;

/// The same where the results fill vectors without copies.
pub(super) const WIDE_INTERLEAVED_BYTES: usize = 32 << 10;

/// Fewer rows than this do not pay for joining the totals of a woven axis.
pub(super) const WOVEN_ROWS: usize = 8;

/// Unless they have this many results, which are joined in vectors.
pub(super) const WOVEN_RESULTS: usize = 64;

/// Blocks are stacked if each has fewer results than this, and at most that many rows. Beyond
/// either, one block pays for a batch of its own.
pub(super) const STACKED_RESULTS: usize = 256;
pub(super) const STACKED_ROWS: usize = 512;

/// The input of a stack: enough to pay for a batch, and no more than L1 holds.
pub(super) const STACKED_BYTES: usize = 32 << 10;

/// A batch's share of a row: long enough to be a stream to the hardware's prefetcher, and short
/// enough that its parts stay in L1.
pub(super) const ROW_BYTES: usize = 8 << 10;

/// The rows of a tile: whole parts of every leaf.
pub(super) const TILE_ROWS: usize = 384;

/// The rows that are staged together, and the bytes.
pub(super) const STAGED_ROWS: usize = 96;
pub(super) const STAGED_BYTES: usize = 16 << 10;

/// Less contiguous input than this does not pay for a call of a leaf, and is staged with the next.
pub(super) const UNSTAGED_BYTES: usize = 256;

/// The same for the rows of a whole batch, which also pays for finishing and writing its results.
pub(super) const UNSTAGED_TILE_BYTES: usize = 2048;

/// The least input of a tile whose rows are runs of lanes, so that each quarter is a stream.
pub(super) const ALONG_TILE_BYTES: usize = 128 << 10;

/// The room for a batch's totals, and what a plan allows for each. It is made again for a larger one.
pub(super) const BATCH_TOTALS_BYTES: usize = 128 << 10;
pub(crate) const USUAL_TOTAL_BYTES: usize = 32;

/// The input of one segment: enough to pay for a thread's turn and for joining its totals.
pub(super) const SEGMENT_BYTES: usize = 512 << 10;

/// The room for all segments' totals.
pub(super) const SEGMENT_TOTALS_BYTES: usize = 512 << 10;

/// The batches and segments that are enough for any number of threads.
pub(super) const MOST_SEGMENTS: usize = 256;

/// A window is read whole, for each result, while it has at most this many values for each step.
pub(super) const DIRECT_WINDOW: usize = 8;

/// Elements this wide gain from sliding even the shortest window, if it moves by one.
pub(super) const ALWAYS_SLID_BYTES: usize = 4;

/// A short window goes down lines of this many lanes. With fewer, a step for each line costs too much.
pub(super) const LONG_LINE_LANES: usize = 256;

/// Contiguous lanes are not cut, and so need no gathering, while a line of them has at most so many.
pub(super) const WHOLE_LINE_LEN: usize = 6 << 10;

/// With this many lanes nearer in memory than any window, vectors lie across those.
pub(super) const WINDOW_LANES: usize = 32;

/// The input of one line of moving windows: a stream to memory, and its totals stay in L1.
pub(super) const LINE_BYTES: usize = 4096;

/// Pieces of a line overlap by a window, so each has at least this many.
pub(super) const LINE_WINDOWS: usize = 6;

/// The totals of all the lines of a window, so that they stay in L2.
pub(super) const RING_LEN: usize = 32 << 10;

/// Windows are doubled in vectors while the passes times the size of a total are at most this.
/// Beyond it, three steps for each total in turn cost less.
pub(super) const DOUBLED_BYTES: usize = 96;

/// However small the totals, so that time stops growing with the window.
pub(super) const MOST_DOUBLINGS: usize = 16;

/// A softmax or a norm takes a lane along its vectors only if it has this many bytes.
pub(super) const NORMALIZED_ALONG_BYTES: usize = 128;

/// Or if there are fewer lanes than this.
pub(super) const NORMALIZED_ACROSS_LANES: usize = 6;

/// A strided lane under this length is scanned across its neighbours.
pub(super) const SCAN_ALONG_LEN: usize = 32;

/// The least of a lane that is scanned apart.
pub(super) const SCAN_SEGMENT_LEN: usize = 256;

/// A scan's tiles are a multiple of this long, so that their size cannot move the blocks in which
/// floats are added.
pub(super) const SCAN_BLOCK: usize = 8;
