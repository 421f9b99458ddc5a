//! The constants that fix the order of arithmetic, with those beside each leaf. Changing one
//! changes results in their last bits, so none may depend on the machine, the threads or the output.

/// A row of this many bytes fills a few vectors.
pub(crate) const VECTOR_ROW_BYTES: usize = 64;

/// Any reduction of this many elements is gathered and done as one tile.
pub(crate) const TINY_REDUCTION_LEN: usize = 256;

/// So is one of this many that is a tile where it lies, however short its rows.
pub(crate) const NARROW_REDUCTION_LEN: usize = 768;

/// With longer rows it may have this size, if it has at most that many results.
pub(crate) const SMALL_REDUCTION_BYTES: usize = 128 << 10;
pub(crate) const SMALL_REDUCTION_RESULTS: usize = 1024;

/// Along a shorter run, adding up a vector's slots at its end costs more than turning the tile.
pub(crate) const ALONG_BYTES: usize = 512;

/// The same for a contiguous run, which needs no staging.
pub(crate) const DENSE_ALONG_BYTES: usize = 64;

/// Fewer results than this cannot fill a vector.
pub(crate) const ACROSS_RESULTS: usize = 16;

/// A shorter run of alternating results does not pay for joining their copies.
pub(crate) const INTERLEAVED_BYTES: usize = 2048;

/// The same where the results fill vectors without copies.
pub(crate) const WIDE_INTERLEAVED_BYTES: usize = 32 << 10;

/// Fewer rows than this do not pay for joining the totals of a woven axis.
pub(crate) const WOVEN_ROWS: usize = 8;

/// Unless they have this many results, which are joined in vectors.
pub(crate) const WOVEN_RESULTS: usize = 64;

/// A pool of at most this many short rows is folded with no joining.
pub(crate) const POOLED_ROWS: usize = 4;

/// Blocks are stacked if each has fewer results than this, and at most that many rows. Beyond
/// either, one block pays for a batch of its own.
pub(crate) const STACKED_RESULTS: usize = 256;
pub(crate) const STACKED_ROWS: usize = 512;

/// The input of a stack: enough to pay for a batch, and no more than L1 holds.
pub(crate) const STACKED_BYTES: usize = 32 << 10;

/// A batch's share of a row: long enough to be a stream to the hardware's prefetcher, and short
/// enough that its parts stay in L1.
pub(crate) const ROW_BYTES: usize = 8 << 10;

/// The rows of a tile: whole parts of every leaf.
pub(crate) const TILE_ROWS: usize = 384;

/// The rows that are staged together, and the bytes.
pub(crate) const STAGED_ROWS: usize = 96;
pub(crate) const STAGED_BYTES: usize = 16 << 10;

/// The same for a formula or a group. Its inputs pass through L1 too, and each row of those is a stream.
pub(crate) const COMPUTED_ROWS: usize = 16;
pub(crate) const COMPUTED_BYTES: usize = 16 << 10;

/// From this size the rows of a group are streams of their own, and are read where they lie.
pub(crate) const LISTED_ROW_BYTES: usize = 2048;

/// Less contiguous input than this does not pay for a call of a leaf, and is staged with the next.
pub(crate) const UNSTAGED_BYTES: usize = 256;

/// The same for the rows of a whole batch, which also pays for finishing and writing its results.
pub(crate) const UNSTAGED_TILE_BYTES: usize = 2048;

/// The least input of a tile whose rows are runs of lanes, so that each quarter is a stream.
pub(crate) const ALONG_TILE_BYTES: usize = 128 << 10;

/// The room for a batch's totals, and what a plan allows for each. It is made again for a larger one.
pub(crate) const BATCH_TOTALS_BYTES: usize = 128 << 10;
pub(crate) const USUAL_TOTAL_BYTES: usize = 32;

/// The room for all segments' totals.
pub(crate) const SEGMENT_TOTALS_BYTES: usize = 512 << 10;

/// Values are dealt to their groups one by one if their runs are shorter than this, or their groups smaller. With
/// fewer lanes than are dealt together, to share the cost of fetching a run, it may be as much longer.
pub(crate) const DEALT_RUN_LEN: usize = 32;
pub(crate) const DEALT_GROUP_LEN: usize = 2048;

/// Whole rows are dealt if they are this short, and the runs of a group have no more bytes. Fetching those from all
/// over a large input would wait on memory.
pub(crate) const DEALT_ROW_BYTES: usize = 1024;

/// The lanes that share one reading of the labels.
pub(crate) const DEALT_LANES: usize = 4;

/// Each window is read whole while a value is in at most this many.
pub(crate) const DIRECT_WINDOW: usize = 8;

/// The same for a third window, whose band must be a slab of many lines.
pub(crate) const FOLDED_WINDOW: usize = 8;

/// The same if they are at least this far apart, so that reading one is all vectors.
pub(crate) const DIRECT_STEP: usize = 16;

/// A window that has at most this many values may slide although few results share them.
pub(crate) const SHORT_WINDOW: usize = 64;

/// The arg forms, whose totals are slow to merge, read each window whole while it has at most this many values.
pub(crate) const DIRECT_INDEXED_LEN: usize = 96;

/// The most roundings on the way from a value to an `f32` result that keep it within 2e-6.
pub(crate) const NARROW_ROUNDINGS: usize = 32;

/// Elements this wide gain from sliding even the shortest window, if it moves by one.
pub(crate) const ALWAYS_SLID_BYTES: usize = 4;

/// A short window goes down lines of this many lanes. With fewer, a step for each line costs too much.
pub(crate) const LONG_LINE_LANES: usize = 256;

/// Contiguous lanes are not cut, and so need no gathering, while a line of them has at most so many.
pub(crate) const WHOLE_LINE_LEN: usize = 6 << 10;

/// With this many lanes nearer in memory than any window, vectors lie across those.
pub(crate) const WINDOW_LANES: usize = 32;

/// The input of one line of moving windows: a stream to memory, and its totals stay in L1.
pub(crate) const LINE_BYTES: usize = 4096;

/// Pieces of a line overlap by a window, so each has at least this many.
pub(crate) const LINE_WINDOWS: usize = 6;

/// Unless that would be more positions than a whole line has, or than this with a window down. Then it has two.
pub(crate) const LINE_POSITIONS: usize = 2048;

/// A window along a line has at most this many values of all its lanes. A longer one goes down.
pub(crate) const ALONG_WINDOW_LEN: usize = 1536;

/// The input of an edge that is spliced. Wider elements have as many as `f32`s.
pub(crate) const SPLICED_BYTES: usize = 4096;

/// A window down lines of fewer totals than this is spliced too, since a step for each line would cost more.
pub(crate) const SPLICED_LINE_LEN: usize = 64;

/// A step over this many values pays for a piece of its own.
pub(crate) const PIECE_LEN: usize = 256;

/// A line that only goes down has up to this many values, since each costs several calls.
pub(crate) const DOWN_LINE_LEN: usize = 4096;

/// Along each axis of a slab lie two windows, or up to four while that is at most this many positions.
pub(crate) const SLAB_POSITIONS: usize = 128;

/// The room for the lines of totals that a window down keeps.
pub(crate) const RING_BYTES: usize = 2560 << 10;

/// The room for the totals of several windows, or twice the input if that is more.
pub(crate) const BAND_BYTES: usize = 3 << 20;

/// Windows are doubled in vectors while the passes times the size of a total are at most this.
/// Beyond it, two steps for each total in turn cost less.
pub(crate) const DOUBLED_BYTES: usize = 96;

/// However small the totals, so that time stops growing with the window.
pub(crate) const MOST_DOUBLINGS: usize = 16;
