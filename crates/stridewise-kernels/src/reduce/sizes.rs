//! The sizes of a reduction's walk. They depend on no type but through its size.

use std::ops::Range;

use stridewise_index::{Loop, LoopNest, plumbing::share};

use super::{
    accumulators::{ROWS, group_len},
    schedule::{Direction, Weave},
};
use crate::{
    engine::Prefetcher,
    mover::Table,
    strips::Strips,
    tuning::{BATCH_BYTES, LINE, PREFETCH_DISTANCE, STRIP_BYTES, STRIP_INPUT_BYTES},
};

/// The rows that are staged together when the vectors lie across results.
const STAGED_ROWS: usize = 8 * ROWS;

/// The bytes that are staged together when the vectors lie along the reduced axis.
const STAGED_BYTES: usize = 8 << 10;

/// The groups of accumulators that one long run is dealt to.
pub(super) const STRETCHES: usize = 8;

/// From this size a run is a stream of its own to the hardware's prefetcher. Several at once come
/// from memory faster than one.
const STREAM_BYTES: usize = 4 << 10;

/// The results whose streams are read side by side.
const STREAMS: usize = 8;

/// How far ahead each of them is prefetched: together, as far as one stream would be.
const STREAM_AHEAD_BYTES: usize = PREFETCH_DISTANCE / STREAMS;

/// One result's runs are joined up in scratch if they are shorter than this.
const UNSTAGED_RUN_BYTES: usize = 256;

/// Neighbouring results with less input than this are staged with the next ones.
const UNSTAGED_STRIP_BYTES: usize = 512;

/// Loops are staged as one run until it has this many elements.
const STAGED_RUN_LEN: usize = 32;

/// Eight rows of this many indices fit the `u16` in which a part counts them.
const MOST_REPEATS: usize = 4096;

/// The fewest results that are worth taking together.
const SHARING_RESULTS: usize = 4;

/// How the input reaches the accumulators.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Feed {
    /// Its rows or runs are contiguous where they lie.
    Direct,
    /// Each result's two to four values are neighbours, and the results follow each other.
    Packed,
    /// Each of a strip's results takes its runs into a group of accumulators of its own.
    Grouped,
    /// Through scratch, this many rows or runs of this many elements at a time.
    Staged([usize; 2]),
}

/// The innermost reduced loops, which are taken together.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub loops: usize,
    pub len: usize,
    /// The loop around them.
    pub outer: Loop<1>,
}

impl Run {
    /// One loop, unless it and the next are too short to be worth staging, and more fit.
    fn of(reduced: &LoopNest<1>, period: usize, width: usize) -> Run {
        let at = |depth| reduced.loops().iter().rev().nth(depth).copied().unwrap_or(Loop::ONCE);
        let mut run = Run { loops: 1, len: at(0).extent, outer: at(1) };
        while run.loops + 1 < reduced.loops().len()
            && run.len * run.outer.extent
                < STAGED_RUN_LEN.min(UNSTAGED_RUN_BYTES / (period * width))
        {
            let loops = run.loops + 1;
            run = Run { loops, len: run.len * run.outer.extent, outer: at(loops) };
        }
        run
    }
}

pub(super) struct Sizes<'s> {
    pub reduced: &'s LoopNest<1>,
    pub run: Run,
    pub strips: Strips<'s, 1>,
    pub direction: Direction,
    pub feed: Feed,
    /// The accumulators in a row, if those are not just the results.
    pub lanes: usize,
    /// Into how many pieces each result's values are cut, to be reduced apart and then joined in
    /// order. That gives threads something to share when there are few results.
    pub segments: usize,
    /// From an element to one that will be read soon after, in bytes.
    pub ahead: isize,
}

impl<'s> Sizes<'s> {
    /// `width` and `accumulator` are sizes in bytes, and not 0.
    pub fn new(
        reduced: &'s LoopNest<1>,
        kept: &'s LoopNest<1>,
        direction: Direction,
        width: usize,
        accumulator: usize,
    ) -> Self {
        // Longer rows suit memory, but one pass should leave its results in L1.
        let room = if reduced.len() > ROWS { 2 * STRIP_BYTES } else { STRIP_BYTES / 2 };
        let most = (room / accumulator).max(1);
        let (feed, strips, lanes) = match direction {
            Direction::Along { period } => along(reduced, kept, period, width, most),
            Direction::Across => across(reduced, kept, width, most),
            Direction::Woven(Weave { count, period }) => {
                let least = if period == 1 { 1 } else { period + 1 };
                let strips = Strips::new(kept, least, (most / count).max(2 * period));
                let lanes = strips.width * count;
                (Feed::Direct, strips, lanes)
            }
        };
        let run = match (feed, direction) {
            (Feed::Staged(_), Direction::Along { period }) => Run::of(reduced, period, width),
            _ => Run { loops: 1, len: reduced.inner().extent, outer: Loop::ONCE },
        };
        let mut sizes =
            Sizes { reduced, run, strips, direction, feed, lanes, segments: 1, ahead: 0 };
        sizes.segments = sizes.segments(kept.len(), width, accumulator);
        if (kept.len() * reduced.len()).saturating_mul(width) > PREFETCH_DISTANCE {
            sizes.ahead = sizes.ahead(kept, width).wrapping_mul(width as isize);
        }
        sizes
    }

    /// The scratch for staging, in elements.
    pub fn staged(&self) -> usize {
        match (self.feed, self.direction) {
            (Feed::Staged([runs, len]), Direction::Along { period }) => runs * len * period,
            (Feed::Staged([lanes, rows]), Direction::Across) => lanes * rows,
            _ => 0,
        }
    }

    /// Fetches what is staged together.
    pub fn prefetcher<'t>(&self, width: usize, table: &'t mut Table) -> Prefetcher<'t> {
        let mut loops =
            self.reduced.loops().iter().rev().map(|each| (each.extent, each.strides[0]));
        match (self.feed, self.direction) {
            (Feed::Staged([runs, len]), Direction::Along { period }) => {
                let inner =
                    loops.take(self.run.loops).map(|(extent, step)| (extent.min(len), step));
                let mut loops = inner
                    .chain([(runs, self.run.outer.strides[0])])
                    .map(|(extent, stride)| (extent, stride * width as isize));
                Prefetcher::new(&mut loops, period * width, runs * len, table)
            }
            (Feed::Staged([_, rows]), _) if rows < self.reduced.len() => self.strips.prefetcher(
                loops.next().map(|(_, stride)| (rows, stride)).into_iter(),
                width,
                table,
            ),
            _ => self.strips.prefetcher(loops, width, table),
        }
    }

    /// The reduced positions of a segment.
    pub fn positions(&self, segment: usize) -> Range<usize> {
        if self.segments == 1 {
            return 0..self.reduced.len();
        }
        let whole = self.uncut();
        let pieces = share(self.reduced.len() / whole, segment, self.segments);
        pieces.start * whole..pieces.end * whole
    }

    /// The positions that a segment takes together.
    fn uncut(&self) -> usize {
        let by_runs = self.feed == Feed::Grouped
            || self.run.loops > 1
            || matches!(self.direction, Direction::Woven(_));
        if by_runs && self.reduced.loops().len() > 1 { self.run.len } else { 1 }
    }

    fn segments(&self, results: usize, width: usize, accumulator: usize) -> usize {
        const SEGMENT_BYTES: usize = 512 << 10;
        const PARTIAL_BYTES: usize = 256 << 10;
        const LEAST_RUN_BYTES: usize = 64 << 10;
        let count = self.reduced.len();
        let wanted = (results * count).saturating_mul(width) / SEGMENT_BYTES;
        if wanted < 2 {
            return 1;
        }
        let least = match self.direction {
            Direction::Along { period } => LEAST_RUN_BYTES / (period * width),
            Direction::Across => 0,
            Direction::Woven(weave) => weave.count * 256,
        };
        let affordable = PARTIAL_BYTES / results.saturating_mul(accumulator);
        wanted.min(affordable).min(count / least.max(self.uncut()).max(256)).clamp(1, 256)
    }

    /// In elements.
    fn ahead(&self, kept: &LoopNest<1>, width: usize) -> isize {
        let (reduced, distance) = (self.reduced, (PREFETCH_DISTANCE / width).max(1));
        let (count, run, strip) = (reduced.len(), reduced.inner().extent, self.strips.width);
        match (self.feed, self.direction) {
            (Feed::Staged([_, rows]), Direction::Across) if rows == count => leap(kept, strip),
            (Feed::Staged([_, rows]), Direction::Across) => leap(reduced, rows),
            (Feed::Staged([runs, len]), _) if runs * len == count => leap(kept, 1),
            (Feed::Staged([runs, len]), _) => leap(reduced, runs * len),
            (Feed::Packed, _) => distance as isize,
            (Feed::Grouped, _) if run.saturating_mul(width) >= STREAM_BYTES => {
                (STREAM_AHEAD_BYTES / width) as isize
            }
            (Feed::Grouped, _) if count == run => leap(kept, strip.max(distance / count)),
            (Feed::Grouped, _) => leap(reduced, run.max(distance / strip)),
            (Feed::Direct, Direction::Along { period }) => {
                let least = distance.max(if period == 1 { 0 } else { ROWS * self.lanes });
                if count == run { least as isize } else { leap(reduced, least / period) }
            }
            (Feed::Direct, Direction::Woven(_)) if self.lanes * ROWS > 2 * distance => {
                (distance / ROWS) as isize
            }
            (Feed::Direct, Direction::Woven(_)) => {
                leap(reduced, run * ROWS.max(distance / self.lanes))
            }
            (Feed::Direct, Direction::Across) if strip * ROWS > 2 * distance => {
                (distance / count.min(ROWS)) as isize
            }
            (Feed::Direct, Direction::Across) if count * strip <= 2 * distance => {
                leap(kept, strip.max(distance / count))
            }
            (Feed::Direct, Direction::Across) => leap(reduced, ROWS.max(distance / strip)),
        }
    }
}

/// How far `nest` usually moves in about `positions`.
fn leap(nest: &LoopNest<1>, positions: usize) -> isize {
    let (mut rest, mut offset) = (positions, 0);
    for each in nest.loops().iter().rev() {
        offset = each.strides[0].wrapping_mul(rest as isize);
        if 2 * rest <= each.extent {
            break;
        }
        rest = rest.div_ceil(each.extent);
    }
    offset
}

/// The feed, the strips of at most `most` accumulators, and the lanes.
fn along<'s>(
    reduced: &LoopNest<1>,
    kept: &'s LoopNest<1>,
    period: usize,
    width: usize,
    most: usize,
) -> (Feed, Strips<'s, 1>, usize) {
    let (run, group) = (reduced.inner(), group_len(width));
    let (run_bytes, is_dense) =
        (run.extent.saturating_mul(width), run.strides == [period as isize]);
    if period == 1 && is_dense && run.extent >= group && kept.inner().extent >= SHARING_RESULTS {
        let least = if run_bytes < STREAM_BYTES { SHARING_RESULTS } else { STREAMS };
        let results = (PREFETCH_DISTANCE / run_bytes).max(least).min(most / group);
        let strips = Strips::new(kept, 1, results);
        let lanes = strips.width * group;
        return (Feed::Grouped, strips, lanes);
    }
    let (feed, len) =
        if is_dense && (run_bytes * period >= UNSTAGED_RUN_BYTES || reduced.loops().len() == 1) {
            (Feed::Direct, run.extent)
        } else {
            let most = (STAGED_BYTES / (period * width)).max(1);
            let Run { len, outer, .. } = Run::of(reduced, period, width);
            let size = [outer.extent.min(most / len).max(1), len.min(most)];
            (Feed::Staged(size), size[0] * size[1])
        };
    if period == 1 {
        let results = (STRIP_INPUT_BYTES / reduced.len().saturating_mul(width)).min(most).min(256);
        let lanes = (len / (ROWS * group)).clamp(1, STRETCHES) * group;
        return (feed, Strips::new(kept, 1, results), lanes);
    }
    // Whole groups, and few enough that a pass has all its rows. If the run is long enough to pay
    // for folding them, each row is a stream.
    let streaming = (len / (8 * ROWS)).min((2 * STREAM_BYTES / width).min(2 * most) / period);
    let repeats = (len / ROWS).min(4 * group / period).max(streaming.min(MOST_REPEATS)).max(1);
    let repeats = repeats.next_multiple_of((group >> period.trailing_zeros().min(8)).max(1));
    (feed, Strips::new(kept, 1, period), repeats.min(len) * period)
}

/// The feed, the strips of at most `most` accumulators, and no further lanes.
fn across<'s>(
    reduced: &LoopNest<1>,
    kept: &'s LoopNest<1>,
    width: usize,
    most: usize,
) -> (Feed, Strips<'s, 1>, usize) {
    let (run, neighbours, count) = (reduced.inner(), kept.inner(), reduced.len());
    let packed = (2..=4).contains(&count)
        && run == Loop { extent: count, strides: [1] }
        && neighbours.strides == [count as isize];
    let row_bytes = neighbours.extent.saturating_mul(width);
    let is_long = kept.loops().len() <= 1
        || (row_bytes >= LINE && row_bytes.saturating_mul(count) >= UNSTAGED_STRIP_BYTES);
    if is_long && (packed || neighbours.strides == [1]) {
        let most = if most < 64 { most } else { most / 32 * 32 };
        return (if packed { Feed::Packed } else { Feed::Direct }, Strips::new(kept, 1, most), 0);
    }
    let rows = if count <= STAGED_ROWS { count } else { run.extent.min(STAGED_ROWS) };
    let most = most.min((BATCH_BYTES / (rows * width)).next_multiple_of(group_len(width)).max(1));
    let strips =
        Strips::new(kept, (4 * group_len(width)).max(BATCH_BYTES / 4 / (rows * width)), most);
    (Feed::Staged([strips.width, rows]), strips, 0)
}
