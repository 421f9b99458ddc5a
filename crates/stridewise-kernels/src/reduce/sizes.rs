//! The sizes of a reduction's walk. They depend on no type but through its size.

use std::ops::Range;

use stridewise_index::{Loop, LoopNest, plumbing::share};

use super::{
    accumulators::{ROWS, group_len},
    schedule::Direction,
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

/// Runs under this size are too short to pay for their own calls, so several results share them.
const SHARED_RUN_BYTES: usize = 4 << 10;

/// One result's runs are joined up in scratch if they are shorter than this.
const UNSTAGED_RUN_BYTES: usize = 256;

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

pub(super) struct Sizes<'s> {
    pub reduced: &'s LoopNest<1>,
    pub strips: Strips<'s, 1>,
    pub direction: Direction,
    pub feed: Feed,
    /// The accumulators in a row, if the vectors lie along the reduced axis.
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
        };
        let mut sizes = Sizes { reduced, strips, direction, feed, lanes, segments: 1, ahead: 0 };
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
                let mut loops = loops
                    .zip([len, runs])
                    .map(|((_, stride), extent)| (extent, stride * width as isize));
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
        if self.feed == Feed::Grouped { self.reduced.inner().extent } else { 1 }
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
            (Feed::Grouped, _) if count == run => leap(kept, strip.max(distance / count)),
            (Feed::Grouped, _) => leap(reduced, run.max(distance / strip)),
            (Feed::Direct, Direction::Along { period }) => {
                let least = distance.max(if period == 1 { 0 } else { ROWS * self.lanes });
                if count == run { least as isize } else { leap(reduced, least / period) }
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
    let is_short = run_bytes < SHARED_RUN_BYTES;
    if period == 1
        && is_dense
        && is_short
        && run.extent >= group
        && kept.inner().extent >= SHARING_RESULTS
    {
        let results = (PREFETCH_DISTANCE / run_bytes).max(SHARING_RESULTS).min(most / group);
        let strips = Strips::new(kept, 1, results);
        let lanes = strips.width * group;
        return (Feed::Grouped, strips, lanes);
    }
    let (feed, len) =
        if is_dense && (run_bytes * period >= UNSTAGED_RUN_BYTES || reduced.loops().len() == 1) {
            (Feed::Direct, run.extent)
        } else {
            let most = (STAGED_BYTES / (period * width)).max(1);
            let runs = reduced.loops().iter().rev().nth(1).map_or(1, |outer| outer.extent);
            let size = [runs.min(most / run.extent).max(1), run.extent.min(most)];
            (Feed::Staged(size), size[0] * size[1])
        };
    if period == 1 {
        let results = (STRIP_INPUT_BYTES / reduced.len().saturating_mul(width)).min(most).min(256);
        let lanes = (len / (ROWS * group)).clamp(1, STRETCHES) * group;
        return (feed, Strips::new(kept, 1, results), lanes);
    }
    // Whole groups, and few enough that a pass has all its rows.
    let repeats = ((len / ROWS).min(4 * group / period)).max(1);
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
    let is_long = neighbours.extent * width >= LINE || kept.loops().len() <= 1;
    if is_long && (packed || neighbours.strides == [1]) {
        let most = if most < 64 { most } else { most / 32 * 32 };
        return (if packed { Feed::Packed } else { Feed::Direct }, Strips::new(kept, 1, most), 0);
    }
    let rows = if count <= STAGED_ROWS { count } else { run.extent.min(STAGED_ROWS) };
    let most = most.min((BATCH_BYTES / (rows * width)).next_multiple_of(group_len(width)).max(1));
    let strips = Strips::new(kept, 4 * group_len(width), most);
    (Feed::Staged([strips.width, rows]), strips, 0)
}
