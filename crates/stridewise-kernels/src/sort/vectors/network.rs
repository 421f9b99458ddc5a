//! A bitonic network over one vector's worth of lanes at a time.
//!
//! Its work does not depend on the data. Each pass over memory runs up to four stages in registers,
//! and the passes go depth first, so that most of them stay in L1. Rows past the end count as the
//! greatest word; no comparator would move those, so they need not exist.

use fearless_simd::SimdBase;

use super::registers::{load, merge_rows, sort_in_memory, sort_rows, store};
use super::word::Word;
use crate::engine::{Isa, Job, LINE, Vectors};

/// The rows that are sorted in registers.
pub(crate) const BLOCK: usize = 16;
/// A spare row after each block keeps rows a power of two apart out of each other's cache sets.
const BLOCK_PITCH: usize = BLOCK + 1;

/// The words of `width` bytes in the panel for lanes of `len`.
pub(crate) fn panel_len(len: usize, width: usize) -> usize {
    len.div_ceil(BLOCK) * BLOCK_PITCH * (LINE / width)
}

/// The lanes of a tile whose rows each hold one word of every lane.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Columns {
    pub lanes: usize,
    /// The words from one row to the next: whole lines.
    pub pitch: usize,
    /// Only this many rows need come out right.
    pub keep: usize,
}

/// Sorts the columns of a tile. `panel` has [`panel_len`] words.
#[inline(never)]
pub(crate) fn sort_columns<W: Word>(
    isa: Isa,
    tile: &mut [W],
    Columns { lanes, pitch, keep }: Columns,
    panel: &mut [W],
) {
    let len = tile.len() / pitch;
    assert!(lanes <= pitch && keep <= len && (pitch * size_of::<W>()).is_multiple_of(LINE));
    assert!(panel.len() >= panel_len(len, size_of::<W>()));
    let (tile, panel) = (tile.as_mut_ptr(), panel.as_mut_ptr());
    // SAFETY: the assertions are the job's duties, and both slices are borrowed throughout.
    unsafe { isa.run(Network { tile, len, lanes, pitch, keep, panel }) }
}

#[derive(Clone, Copy)]
struct Network<W> {
    tile: *mut W,
    len: usize,
    lanes: usize,
    pitch: usize,
    keep: usize,
    panel: *mut W,
}

impl<W: Word> Job for Network<W> {
    type Output = ();

    /// # Safety
    /// The tile has `len` rows of `pitch` words, which are whole lines and at least `lanes`, and `keep`
    /// is at most `len`. The panel has [`panel_len`] words. Nothing else uses either.
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        // SAFETY: the caller's duty.
        unsafe {
            if const { S::IS_OLDEST } {
                let tile = std::slice::from_raw_parts_mut(self.tile, self.len * self.pitch);
                return sort_in_memory(tile, self.pitch, self.lanes);
            }
            match self.len {
                0..=4 => self.short::<S, 4>(simd),
                5..=8 => self.short::<S, 8>(simd),
                9..=12 => self.short::<S, 12>(simd),
                13..=BLOCK => self.short::<S, BLOCK>(simd),
                _ => {
                    for lane in (0..self.lanes).step_by(W::Vector::<S>::LEN) {
                        let column =
                            PanelRows { first: self.tile.add(lane), step: self.pitch as isize };
                        if self.keep <= BLOCK {
                            self.least(simd, column);
                        } else {
                            self.long(simd, column);
                        }
                    }
                }
            }
        }
    }
}

/// Each method is a function of its own, through `vectorize`, which keeps the stack frames of
/// unoptimised builds small.
impl<W: Word> Network<W> {
    /// # Safety
    /// The job's duties, with at most `N` rows.
    #[inline(always)]
    unsafe fn short<S: Vectors, const N: usize>(self, simd: S) {
        simd.vectorize(
            #[inline(always)]
            move || {
                for lane in (0..self.lanes).step_by(W::Vector::<S>::LEN) {
                    // SAFETY: the pitch is whole vectors, so the column is inside the tile.
                    unsafe {
                        let column =
                            PanelRows { first: self.tile.add(lane), step: self.pitch as isize };
                        column.write(&column.sorted::<S, N>(simd, self.len), self.len);
                    }
                }
            },
        );
    }

    /// Brings a block of the least words to the top, and leaves the rest as it was.
    ///
    /// # Safety
    /// The job's duties, with more than a block of rows. `column` is one of the tile's.
    #[inline(always)]
    unsafe fn least<S: Vectors>(self, simd: S, column: PanelRows<W>) {
        simd.vectorize(
            #[inline(always)]
            // SAFETY: only rows below `len` are read, and there is a block of them to write.
            move || unsafe {
                let mut least = [W::Vector::splat(simd, W::GREATEST); BLOCK];
                for row in (0..self.len).step_by(BLOCK) {
                    let next = column.skip(row).sorted::<S, BLOCK>(simd, self.len - row);
                    for at in 0..BLOCK {
                        least[at] = least[at].min(next[BLOCK - 1 - at]);
                    }
                    merge_rows(&mut least);
                }
                column.write(&least, BLOCK);
            },
        );
    }

    /// # Safety
    /// The job's duties. `column` is one of the tile's.
    #[inline(always)]
    unsafe fn long<S: Vectors>(self, simd: S, column: PanelRows<W>) {
        let blocks = self.len.div_ceil(BLOCK);
        for block in 0..blocks {
            let (row, in_panel) = (block * BLOCK, self.rows::<S>(block, 0));
            simd.vectorize(
                #[inline(always)]
                // SAFETY: only rows below `len` are read, and the panel has whole blocks.
                move || unsafe {
                    let sorted = column.skip(row).sorted::<S, BLOCK>(simd, self.len - row);
                    in_panel.write(&sorted, BLOCK);
                },
            );
            // Every merge whose blocks are now all there.
            let (end, mut span) = (block + 1, 2);
            while span < 2 * blocks && (end % span == 0 || end == blocks) {
                let start = block - block % span;
                if start + span / 2 < end {
                    // SAFETY: the blocks before `end` are in the panel.
                    unsafe { self.merge(simd, start, span, end) };
                }
                span *= 2;
            }
        }
        for row in 0..self.keep {
            let from = self.rows::<S>(row / BLOCK, row % BLOCK).first;
            // SAFETY: the row is in the panel and in the tile.
            unsafe { store(column.skip(row).first, load::<S, W::Vector<S>>(simd, from)) };
        }
    }

    /// The panel from a row of a block on.
    #[inline(always)]
    fn rows<S: Vectors>(self, block: usize, row: usize) -> PanelRows<W> {
        let step = W::Vector::<S>::LEN as isize;
        PanelRows { first: self.panel, step }.skip(block * BLOCK_PITCH + row)
    }

    /// Merges the sorted halves of the `span` blocks from `start`, of which those before `end` exist.
    ///
    /// # Safety
    /// The blocks before `end` are in the panel, and include the lower half.
    #[inline(always)]
    unsafe fn merge<S: Vectors>(self, simd: S, start: usize, span: usize, end: usize) {
        for block in start..end {
            let mut group = span;
            while group > 1 {
                // Five or six stages go in two even passes, rather than a full and a poor one.
                let radix = if group <= 16 { group } else { 8 };
                if block & (group - 1) == 0 && block + group / radix < end {
                    let pass =
                        MergePass { network: self, block, group, end, mirrored: group == span };
                    // SAFETY: the caller's duty.
                    unsafe {
                        match radix {
                            2 => pass.run::<S, 2>(simd),
                            4 => pass.run::<S, 4>(simd),
                            8 => pass.run::<S, 8>(simd),
                            _ => pass.run::<S, 16>(simd),
                        }
                    }
                }
                group /= radix;
            }
            let in_panel = self.rows::<S>(block, 0);
            simd.vectorize(
                #[inline(always)]
                // SAFETY: the block is in the panel.
                move || unsafe {
                    let mut rows = in_panel.read::<S, BLOCK>(simd, BLOCK);
                    merge_rows(&mut rows);
                    in_panel.write(&rows, BLOCK);
                },
            );
        }
    }
}

/// The first stages of a merge of the `group` blocks from `block`.
#[derive(Clone, Copy)]
struct MergePass<W> {
    network: Network<W>,
    block: usize,
    group: usize,
    end: usize,
    /// Whether both halves rise, so that the upper one is read backwards.
    mirrored: bool,
}

impl<W: Word> MergePass<W> {
    /// # Safety
    /// The blocks before `end` are in the panel. If `mirrored`, the lower half is among them.
    #[inline(always)]
    unsafe fn run<S: Vectors, const N: usize>(self, simd: S) {
        simd.vectorize(
            #[inline(always)]
            move || {
                let apart = self.group / N;
                for skip in 0..apart {
                    let upper_skip = if self.mirrored { apart - 1 - skip } else { skip };
                    let exist = |skip: usize| {
                        (self.end - self.block).saturating_sub(skip).div_ceil(apart).min(N)
                    };
                    let live = exist(skip).min(N / 2) + exist(upper_skip).saturating_sub(N / 2);
                    // SAFETY: the caller's duty; `live` counts the registers whose blocks exist.
                    unsafe {
                        if live == N {
                            self.blocks::<S, N>(simd, [skip, upper_skip], N);
                        } else {
                            self.blocks::<S, N>(simd, [skip, upper_skip], live);
                        }
                    }
                }
            },
        );
    }

    /// # Safety
    /// The blocks of the first `live` registers are in the panel.
    #[inline(always)]
    unsafe fn blocks<S: Vectors, const N: usize>(self, simd: S, skips: [usize; 2], live: usize) {
        let step = (self.group / N * BLOCK_PITCH * W::Vector::<S>::LEN) as isize;
        for row in 0..BLOCK {
            let upper_row = if self.mirrored { BLOCK - 1 - row } else { row };
            let lower = PanelRows { step, ..self.network.rows::<S>(self.block + skips[0], row) };
            let upper =
                PanelRows { step, ..self.network.rows::<S>(self.block + skips[1], upper_row) };
            let backwards = PanelRows { step: -step, ..upper.skip(N / 2 + N - 1) };
            let read = if self.mirrored { backwards } else { upper };
            let mut rows = [W::Vector::splat(simd, W::GREATEST); N];
            // SAFETY: the caller's duty.
            unsafe {
                for (at, row) in rows.iter_mut().enumerate() {
                    let place = if self.mirrored && at >= N / 2 { N / 2 + N - 1 - at } else { at };
                    if place < live {
                        *row = load(simd, if at < N / 2 { lower } else { read }.skip(at).first);
                    }
                }
                merge_rows(&mut rows);
                for (at, &row) in rows.iter().enumerate() {
                    if at < live {
                        store(if at < N / 2 { lower } else { upper }.skip(at).first, row);
                    }
                }
            }
        }
    }
}

/// Vectors that are `step` words apart.
#[derive(Clone, Copy)]
struct PanelRows<W> {
    first: *mut W,
    step: isize,
}

impl<W: Word> PanelRows<W> {
    #[inline(always)]
    fn skip(self, rows: usize) -> Self {
        PanelRows {
            first: self.first.wrapping_offset((rows as isize).wrapping_mul(self.step)),
            ..self
        }
    }

    /// # Safety
    /// The first `live` rows, or `N` if that is fewer, are readable.
    #[inline(always)]
    unsafe fn read<S: Vectors, const N: usize>(self, simd: S, live: usize) -> [W::Vector<S>; N] {
        let mut rows = [W::Vector::splat(simd, W::GREATEST); N];
        for (at, row) in rows.iter_mut().enumerate() {
            if at < live {
                // SAFETY: the caller's duty.
                *row = unsafe { load(simd, self.skip(at).first) };
            }
        }
        rows
    }

    /// # Safety
    /// As for [`read`](Self::read).
    #[inline(always)]
    unsafe fn sorted<S: Vectors, const N: usize>(self, simd: S, live: usize) -> [W::Vector<S>; N] {
        // SAFETY: the caller's duty.
        let mut rows = unsafe { self.read(simd, live) };
        sort_rows(&mut rows);
        rows
    }

    /// # Safety
    /// The first `live` rows, or `N` if that is fewer, are writable.
    #[inline(always)]
    unsafe fn write<S: Vectors, const N: usize>(self, rows: &[W::Vector<S>; N], live: usize) {
        for (at, &row) in rows.iter().enumerate() {
            if at < live {
                // SAFETY: the caller's duty.
                unsafe { store(self.skip(at).first, row) };
            }
        }
    }
}
