//! Sorting and selecting a tile of lanes.
//!
//! Numbers become signed words of their own size, which `arch::sort` orders. So the code is
//! compiled once for each width, whatever the numbers are.

#![forbid(unsafe_code)]

mod batch;
mod filter;
mod moving;
mod parallel;
mod quantiles;
mod ranking;
mod runs;
mod table;
mod words;

pub(crate) use batch::{SortBatch, Strategy, index_bits};
pub(crate) use moving::{PICKS_LEN, RankedChunk, rank_set_bytes};
pub(crate) use quantiles::{Fractions, gives_exact};
pub(crate) use table::{INDEXERS, Indexer, QUANTILES, Quantiles, SORTERS, SortIndices, SortValues};
