//! Which way a reduction's vectors lie.

use stridewise_index::{Loop, LoopNest};

use super::order::*;
use crate::engine::is_nearer;
use crate::reduce::leaves::SHORT_ROWS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ReduceWay {
    /// Along the reduced axis. A row of a tile is part of one lane.
    Along,
    /// Across results. A row of a tile has one value of each lane.
    Across,
    /// Across a few results that alternate in memory. A row has `copies` values of each, with a
    /// total for every one, and those are joined at the end.
    Interleaved { copies: usize },
    /// Across results and a short reduced axis of `count` among them, which has `period` results
    /// inside it. That axis is joined at the end.
    Woven { count: usize, period: usize },
    /// Across many small blocks that follow each other. Each is `rows` rows, which have `count`
    /// neighbouring values of each of its `results`. Those are joined at the end.
    Stacked { rows: usize, results: usize, count: usize },
}

impl ReduceWay {
    /// The first of these that applies:
    ///
    /// 1. Nothing is reduced, so there is only one way.
    /// 2. Results and one or two reduced axes make small dense blocks.
    /// 3. Results and a short reduced axis fill rows of memory together, and there are many rows.
    /// 4. A few results alternate along a long run. `copies` is chosen later.
    /// 5. There is one result, or the reduced axis is the nearer and is worth a vector.
    /// 6. Results are the nearer, or the tile is worth turning.
    pub(super) fn choose(reduced: &LoopNest<1>, kept: &LoopNest<1>, width: usize) -> ReduceWay {
        let (run, neighbours) = (reduced.inner(), kept.inner());
        let (run_bytes, row_bytes) =
            (run.extent.saturating_mul(width), neighbours.extent.saturating_mul(width));
        // With gaps between them, only results too few for a vector are worth staging together.
        let alternate = neighbours.strides == [1]
            && (run.strides == [neighbours.extent as isize]
                || (row_bytes < VECTOR_ROW_BYTES && kept.loops().len() == 1));
        let is_long = run_bytes >= if run.strides == [1] { DENSE_ALONG_BYTES } else { ALONG_BYTES };
        let least_interleaved =
            if row_bytes < VECTOR_ROW_BYTES { INTERLEAVED_BYTES } else { WIDE_INTERLEAVED_BYTES };
        if reduced.len() == 1 {
            ReduceWay::Across
        } else if let Some(way) = stacked(reduced, kept, width).or(woven(reduced, kept, width)) {
            way
        } else if alternate
            && kept.len() > 1
            && row_bytes <= ALONG_BYTES
            && run_bytes.saturating_mul(neighbours.extent) >= least_interleaved
        {
            ReduceWay::Interleaved { copies: 1 }
        } else if kept.len() == 1
            || (is_nearer(run.strides[0], neighbours.strides[0])
                && (is_long || kept.len() < ACROSS_RESULTS))
        {
            ReduceWay::Along
        } else {
            ReduceWay::Across
        }
    }
}

fn stacked(reduced: &LoopNest<1>, kept: &LoopNest<1>, width: usize) -> Option<ReduceWay> {
    let [.., blocks, row] = kept.loops() else { return None };
    let (down, count) = match reduced.loops() {
        [.., down, run] if run.strides == [1] => (down, run.extent),
        // More rows of the same results are better woven.
        [_, .., _] if woven(reduced, kept, width).is_some() => return None,
        [.., down] => (down, 1),
        [] => return None,
    };
    let (rows, results) = (down.extent, row.extent);
    let (breadth, block) = (count * results, count * results * rows);
    let is_stacked = [row.strides, down.strides, blocks.strides]
        == [count, breadth, block].map(|stride| [stride as isize])
        && (count == 1 || count.saturating_mul(width) < DENSE_ALONG_BYTES)
        && (count <= *SHORT_ROWS.end() || rows >= WOVEN_ROWS)
        && results < STACKED_RESULTS
        && rows <= STACKED_ROWS
        && block.saturating_mul(width) <= STACKED_BYTES / 2
        && (block * width).saturating_mul(blocks.extent) >= UNSTAGED_TILE_BYTES;
    is_stacked.then_some(ReduceWay::Stacked { rows, results, count })
}

fn woven(reduced: &LoopNest<1>, kept: &LoopNest<1>, width: usize) -> Option<ReduceWay> {
    let (Loop { extent: count, strides: [step] }, inner) = (reduced.inner(), kept.inner());
    let (period, outer) = match kept.loops() {
        [.., outer] if step == 1 => (1, outer),
        [.., outer, _] if inner.strides == [1] => (inner.extent, outer),
        _ => return None,
    };
    let block = count.saturating_mul(period);
    let most_bytes = if period == 1 { 2 * DENSE_ALONG_BYTES } else { 4 * ALONG_BYTES };
    // As in pooling. Long rows of short groups are joined in vectors, which costs much less.
    let joins_quickly = period == 1 && SHORT_ROWS.contains(&count) && outer.extent >= WOVEN_RESULTS;
    let is_woven = step == period as isize
        && outer.strides == [block as isize]
        && period < 128
        && block.saturating_mul(width) < most_bytes
        && (block * width).saturating_mul(outer.extent) >= VECTOR_ROW_BYTES
        && reduced.len() / count >= if joins_quickly { 2 } else { WOVEN_ROWS };
    is_woven.then_some(ReduceWay::Woven { count, period })
}
