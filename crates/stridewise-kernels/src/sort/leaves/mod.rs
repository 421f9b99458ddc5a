//! Sorting and selecting a tile of lanes.
//!
//! Numbers become signed words of their own size, which `arch::sort` orders. So the code is
//! compiled once for each width, whatever the numbers are.

#![forbid(unsafe_code)]

mod batch;
mod chunk;
mod filter;
mod middle;
mod moving;
mod parallel;
mod planar;
mod quantiles;
mod ranking;
mod runs;
mod table;
mod words;

pub(crate) use batch::{SortBatch, Strategy, index_bits};
pub(crate) use chunk::{ChunkSide, Omitted, PICKS_LEN, RankedChunk, TakePicks, WindowQuantile};
pub(crate) use middle::{DIGIT_COUNTS_BYTES, SPARE_VALUES, SharedMiddle};
pub(crate) use moving::{pick_along, rank_set_bytes};
pub(crate) use planar::{MOST_SIDE, pick_in_plane, planar_bytes};
pub(crate) use quantiles::{Fractions, Pick, gives_exact};
pub(crate) use table::{INDEXERS, Indexer, QUANTILES, Quantiles, SORTERS, SortIndices, SortValues};
