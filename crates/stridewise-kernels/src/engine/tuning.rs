//! Every constant that is chosen for speed, with its reason. None of them changes a result: those
//! that do are beside their plan or their leaf.

/// Addresses this far apart share an L1 set.
pub(crate) const PAGE: usize = 4096;

/// The ways of each L1 set that a band of output rows may fill. The rest are for the input.
pub(crate) const BAND_WAYS: usize = 4;

/// The streams of addresses that hardware prefetchers follow at once.
pub(crate) const FOLLOWED_STREAMS: usize = 16;

/// Up to this many elements, plain loops finish before a tiling could be planned.
pub(crate) const TINY_LEN: usize = 128;

/// The same, where the lines of that many elements stay in the cache.
pub(crate) const SMALL_LEN: usize = 512;

/// Up to this size, rows that are long enough for vectors need no plan either.
pub(crate) const CACHED_BYTES: usize = 128 << 10;

/// What plain loops gather of all their inputs at a time, on the stack.
pub(crate) const GATHER_BYTES: usize = 8 << 10;

/// The rows that they gather together, which are enough for a transpose in vectors.
pub(crate) const GATHERED_ROWS: usize = 16;

/// Shorter rows are worth gathering to make one long one.
pub(crate) const LONG_ROW_LEN: usize = 16;

/// So few short rows cost less one by one than gathered into a run.
pub(crate) const UNJOINED_ROWS: usize = 4;

/// The length that a broadcast row is repeated to. It is made once, so it pays for longer rows too.
pub(crate) const JOINED_LEN: usize = 512;

/// The scratch that a thread keeps for its next kernel. All but long lanes need less.
pub(crate) const KEPT_SCRATCH_BYTES: usize = 4 << 20;

/// The staged inputs of one batch: with its source lines, that fits the smallest L1 cache in use.
pub(crate) const BATCH_BYTES: usize = 16 << 10;

/// The room for a batch. The slack lets a side take a whole axis that is a little too long.
pub(crate) const SCRATCH_BYTES: usize = 2 * BATCH_BYTES;

/// The output bytes in one row of a tile. Single lines leave DRAM pages too soon; much longer
/// rows only make the tile outgrow L2.
pub(crate) const OUTPUT_RUN_BYTES: usize = 256;

/// The bytes in a row and in a column, where several inputs are read. Most operands then lie along
/// the rows.
pub(crate) const MAP_RUN_BYTES: usize = 512;

/// Each side of a tile that is copied in strips: half a page, so that few lines pay for a TLB miss.
pub(crate) const STRIP_TILE_BYTES: usize = 2048;

/// Lines that are streamed a multiple of this apart take twice as long on Zen 3, as if they shared a channel.
pub(crate) const CHANNEL_BYTES: usize = 256;

/// The lines of each output row that a wide strip makes, which avoids that.
pub(crate) const WIDE_STRIP_LINES: usize = CHANNEL_BYTES / 64;

/// Rows that follow each other in the output are better joined than cut into strips, up to this size.
pub(crate) const JOINED_ROW_BYTES: usize = 256;

/// The input that a strip has asked for and not yet used, for each of its lines.
pub(crate) const STRIP_AHEAD_BYTES: usize = 8192;

/// A run that all operands share is one wide element up to this size. Beyond it, order no longer
/// matters to memory.
pub(crate) const WIDE_ELEMENT_BYTES: usize = 2048;

/// From this size a run pays for a call of its own, and is not worth staging to join it up.
pub(crate) const LONG_RUN_BYTES: usize = 256;

/// From this size a run of stores gains more from starting on a line than its first few cost.
pub(crate) const ALIGNED_RUN_BYTES: usize = 8192;

/// From this size `memcpy` beats a loop over lines, because it aligns its stores.
pub(crate) const MEMCPY_BYTES: usize = 1024;

/// At a multiple of this pitch, sixteen rows need more ways than an L1 set has.
pub(crate) const CROWDED_PITCH: usize = 2048;

/// A transposed block of up to this many elements is moved as a pattern, many blocks at a time.
pub(crate) const SMALL_BLOCK_LEN: usize = 15;

/// The gapped columns that are packed together: a vector of the narrowest elements.
pub(crate) const PACKED_COLUMNS: usize = 32;

/// The bytes of each. They then take a quarter of the smallest L1 cache in use.
pub(crate) const PACKED_COLUMN_BYTES: usize = 256;

/// The entries of an offset table, and so the length of a tile side that spans several axes.
pub(crate) const TABLE_LEN: usize = 512;

/// Values are streamed out in pieces of this size, so that reads and writes stay interleaved.
pub(crate) const STREAM_PIECE_BYTES: usize = 2048;

/// Short pieces leave together once they make this much: enough to pay for the call, and little
/// enough that the next ones' prefetches are still under way.
pub(crate) const FLUSH_BYTES: usize = 2048;

/// Short rows are joined at least this much at a time, to pay for a call for each of their pieces.
pub(crate) const BAND_BYTES: usize = 8192;

/// Values converted by one call of a hardware routine.
#[cfg(feature = "half")]
pub(crate) const BULK_LEN: usize = 256;

/// How far ahead a loop that works hard on each line asks for its input.
pub(crate) const PREFETCH_DISTANCE: usize = 8192;

/// The same for an input that is in L2, from which lines come soon.
pub(crate) const CACHED_AHEAD_BYTES: isize = 256;

/// The same for the scattered rows of a group.
pub(crate) const MEMBERS_AHEAD_BYTES: usize = 4096;

/// How far ahead each of several streams is asked for. Further, they crowd each other out of L1.
pub(crate) const STREAM_AHEAD_BYTES: usize = 2048;

/// A tile of whole lanes: half of a small L2, since it is read and written.
pub(crate) const LANE_TILE_BYTES: usize = 128 << 10;

/// A sort's tile of strided lanes: rows of a few lines, in half of a common L2.
pub(crate) const SORT_TILE_BYTES: usize = 512 << 10;

/// Sorting a byte takes about as long as copying this many.
pub(crate) const SORT_WORK: usize = 16;

/// Up to this length a network across contiguous lanes beats a quicksort of each, although they
/// must be transposed twice.
pub(crate) const NETWORK_LEN: usize = 2048;

/// The same for strided lanes, where it is the quicksort that needs them transposed.
pub(crate) const STRIDED_NETWORK_LEN: usize = 4096;

/// The least values for each slot. With fewer, too much of the lane passes.
pub(crate) const SIEVE_DEPTH: usize = 4;

/// The longest lane for a sieve. Beyond it, reading twice costs more than a filter's ordering.
pub(crate) const SIEVE_BYTES: usize = 4096;

/// Parts for each thread: enough to even out a slow core, few enough to keep runs long.
pub(crate) const PARTS_PER_THREAD: usize = 4;
