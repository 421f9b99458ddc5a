//! Reading the lines of moving windows into totals, from memory or from a formula.

use std::ops::Range;

use stridewise_index::LoopNest;
use stridewise_index::plumbing::stepped;

use crate::engine::tuning::PREFETCH_DISTANCE;
use crate::engine::{Isa, Loops, OPERANDS, Plane, Prefetch, Region, Source, Steps, Tile, Window};
use crate::reduce::leaves::{MOST_LAYERS, Reducer, TileTotals};
use crate::reduce::plan::{Sliding, TILE_ROWS};

/// The values that are fetched at a time, unless a line has more.
const FETCHED_LEN: usize = 4096;

/// A longer slab is read in pieces, whose totals stay in the cache while the folded axes pass.
pub(super) const READ_LEN: usize = 8192;

/// A sweep multiplies the index's step in 32 bits.
const SWEPT_STEP: usize = 1 << 20;

/// Some positions, and some lanes of each.
#[derive(Clone, Copy)]
pub(super) struct WindowLine {
    /// Operand 0 is the index that all its values get.
    pub offsets: [isize; OPERANDS],
    pub positions: Loops,
    pub lanes: Loops,
}

impl WindowLine {
    pub fn len(&self) -> usize {
        self.positions.extent * self.lanes.extent
    }

    /// The one that is `count` steps further.
    #[inline]
    pub fn after(&self, each: &Loops, count: usize) -> WindowLine {
        WindowLine { offsets: stepped(self.offsets, each.strides, count), ..*self }
    }
}

/// What a column of bands has at position 0 of the window down.
pub(super) struct Slab<'s> {
    pub column: usize,
    /// Its first line.
    pub top: WindowLine,
    /// Over all its values, unless they are that line and at most [`READ_LEN`].
    pub nest: Option<&'s LoopNest<OPERANDS>>,
    pub len: usize,
}

/// Each method that is `unsafe` has these duties: the source is the plan's and holds the reducer's values, every
/// line is of those, and the regions are this thread's and are large enough.
#[derive(Clone, Copy)]
pub(super) struct LineReader<'r> {
    pub plan: &'r Sliding,
    pub source: &'r Source<'r>,
    pub isa: Isa,
    /// For [`READ_LEN`] values, and [`Reducer::spare_bytes`] of those of a band or as many.
    pub staged: Region,
    pub spare: Region,
}

impl LineReader<'_> {
    /// Folds into `totals` the line at each of some `rows`, and at each position of the folded axes.
    ///
    /// # Safety
    /// See the type.
    #[inline]
    pub unsafe fn fold(
        &self,
        reducer: &Reducer,
        line: &WindowLine,
        rows: Loops,
        ahead: isize,
        (totals, mut fresh): (Region, bool),
    ) {
        let folded = &self.plan.folded;
        // SAFETY: both ways take each of those lines once.
        unsafe {
            if folded.len() == 1 {
                return self.fold_rows(reducer, line, rows, ahead, (totals, fresh));
            }
            let inner = folded.inner();
            for line in (0..rows.extent).map(|row| line.after(&rows, row)) {
                for first in (0..folded.len() / inner.extent).map(|run| run * inner.extent) {
                    let strides = folded.offsets_at(first).expect("the position is the nest's");
                    self.fold_rows(
                        reducer,
                        &line.after(&Loops { extent: 1, strides }, 1),
                        inner,
                        ahead,
                        (totals, fresh),
                    );
                    fresh = false;
                }
            }
        }
    }

    /// Like [`fold`](Self::fold), for a slab at some positions of the window down.
    ///
    /// # Safety
    /// See the type.
    #[inline(always)]
    pub unsafe fn fold_down(
        &self,
        reducer: &Reducer,
        Slab { top, nest, .. }: &Slab<'_>,
        positions: Range<usize>,
        ahead: isize,
        (totals, fresh): (Region, bool),
    ) {
        let down = &self.plan.roles.down.values;
        // SAFETY: each way takes those lines. The second is most of all calls, so it spares the last one's loops.
        unsafe {
            if let Some(nest) = nest {
                return self.fold_pieces(reducer, nest, positions, ahead, (totals, fresh));
            }
            if positions.len() == 1 && self.plan.folded.len() == 1 && self.lies_in_place(top) {
                let [first, offset] =
                    [0, 1].map(|it| top.offsets[it] + positions.start as isize * down.strides[it]);
                let mut tile = Tile::new(
                    self.source.at(offset),
                    Steps::even(0),
                    [1, top.len()],
                    self.source.width,
                );
                tile.prefetch = Prefetch::Ahead(ahead);
                let (first, spare) = (first as usize, self.spare.bytes());
                return reducer.lift(
                    &[tile],
                    TileTotals {
                        fresh,
                        first,
                        spare,
                        ..TileTotals::starting(self.isa, totals.bytes())
                    },
                );
            }
            let rows = Loops { extent: positions.len(), ..*down };
            self.fold(reducer, &top.after(down, positions.start), rows, ahead, (totals, fresh));
        }
    }

    /// # Safety
    /// As for [`fold_down`](Self::fold_down).
    #[inline(never)]
    unsafe fn fold_pieces(
        &self,
        reducer: &Reducer,
        slab: &LoopNest<OPERANDS>,
        positions: Range<usize>,
        ahead: isize,
        (totals, fresh): (Region, bool),
    ) {
        let (down, bytes) = (&self.plan.roles.down.values, reducer.total_bytes);
        let rows = Loops { extent: positions.len(), ..*down };
        for first in (0..slab.len()).step_by(READ_LEN) {
            Plane::for_each_in(
                slab,
                first..slab.len().min(first + READ_LEN),
                |plane, at, offsets| {
                    let line = WindowLine { offsets, positions: plane.rows, lanes: plane.columns };
                    let totals = totals.after(at * bytes).front(line.len() * bytes);
                    // SAFETY: these are some of the slab's values, and their totals.
                    unsafe {
                        self.fold(
                            reducer,
                            &line.after(down, positions.start),
                            rows,
                            ahead,
                            (totals, fresh),
                        )
                    };
                },
            );
        }
    }

    /// Fills `totals` from some of the plan's outer `lines`, each by itself. They are a batch, and `first` starts it.
    ///
    /// # Safety
    /// See the type.
    pub unsafe fn lift_batch(
        &self,
        reducer: &Reducer,
        first: &WindowLine,
        lines: Range<usize>,
        totals: Region,
    ) {
        let (plan, width, len, count) = (self.plan, self.source.width, first.len(), lines.len());
        let (starts, inner, in_place) =
            (plan.batches.starts.steps(), plan.folded.inner(), self.lies_in_place(first));
        let is_dense = in_place && starts.is_dense(len * width);
        let ahead = if count == 1 || is_dense {
            PREFETCH_DISTANCE as isize
        } else {
            starts.step.wrapping_mul(count as isize)
        };
        let at = |offsets| WindowLine {
            offsets: stepped(offsets, self.shift_of(first, lines.start), 1),
            ..*first
        };
        // SAFETY: every way takes each of the batch's lines once, in order, at each position of the folded axes.
        unsafe {
            let layered = inner.extent == plan.folded.len()
                && inner.extent <= MOST_LAYERS
                && reducer.has_no_loader();
            if is_dense && count > 1 {
                let (positions, mut lanes) = (Window::NONE.values, Window::NONE.values);
                (lanes.extent, lanes.strides[1]) = (count * len, 1);
                self.fold(
                    reducer,
                    &WindowLine { positions, lanes, ..*first },
                    positions,
                    ahead,
                    (totals, true),
                );
            } else if in_place && layered {
                let layer = |number: usize| {
                    let offset =
                        first.offsets[1] + number.min(inner.extent - 1) as isize * inner.strides[1];
                    let mut tile = Tile::new(self.source.at(offset), starts, [count, len], width);
                    tile.prefetch = Prefetch::Ahead(ahead);
                    tile
                };
                let layers: [_; MOST_LAYERS] = std::array::from_fn(layer);
                let pass = TileTotals {
                    step: inner.strides[0] as usize,
                    ..TileTotals::starting(self.isa, totals.bytes())
                };
                reducer.lift(&layers[..inner.extent], pass);
            } else if !in_place && plan.folded.len() == 1 {
                Plane::for_each_in(
                    &plan.outer,
                    lines.clone(),
                    |Plane { rows, columns, .. }, line, offsets| {
                        for row in 0..rows.extent {
                            let done = line - lines.start + row * columns.extent;
                            self.fetch(&at(offsets).after(&rows, row), columns, done * len);
                        }
                    },
                );
                let tile = Tile::packed(self.staged.bytes(), [1, count * len], width);
                reducer.lift(
                    &[tile],
                    TileTotals {
                        spare: self.spare.bytes(),
                        ..TileTotals::starting(self.isa, totals.bytes())
                    },
                );
            } else {
                for (number, line) in lines.clone().enumerate() {
                    let (line, bytes) = (
                        at(plan.outer.offsets_at(line).expect("the line exists")),
                        totals.len / count,
                    );
                    self.fold(
                        reducer,
                        &line,
                        Window::NONE.values,
                        ahead,
                        (totals.after(number * bytes).front(bytes), true),
                    );
                }
            }
        }
    }

    /// The bytes from a slab to one far enough down to prefetch.
    #[inline]
    pub fn ahead_down(&self, slab: &Slab<'_>) -> isize {
        let (width, stride) = (self.source.width, self.plan.roles.down.values.strides[1]);
        stride.wrapping_mul((width * PREFETCH_DISTANCE.div_ceil(slab.len * width)) as isize)
    }

    /// The offsets of a line from the start of the outer one that it is in.
    fn shift_of(&self, line: &WindowLine, outer: usize) -> [isize; OPERANDS] {
        let start = self.plan.outer.offsets_at(outer).expect("the line exists");
        std::array::from_fn(|operand| line.offsets[operand] - start[operand])
    }

    #[inline]
    fn lies_in_place(&self, WindowLine { positions, lanes, .. }: &WindowLine) -> bool {
        let follows =
            |each: &Loops, stride: usize| each.extent == 1 || each.strides[1] == stride as isize;
        !self.source.must_be_fetched() && follows(lanes, 1) && follows(positions, lanes.extent)
    }

    /// Packs the line at each of some `rows` into the staged region, after `skipped` values.
    ///
    /// # Safety
    /// See the type.
    unsafe fn fetch(&self, line: &WindowLine, rows: Loops, skipped: usize) {
        assert!((skipped + rows.extent * line.len()) * self.source.width <= self.staged.len);
        let mut loops = [rows, line.positions, line.lanes];
        for (each, pitch) in loops.iter_mut().zip([line.len(), line.lanes.extent, 1]) {
            each.strides[0] = pitch as isize;
        }
        loops.sort_by_key(|each| each.extent > 1);
        let ([outer, rows, columns], mut offsets) = (loops, line.offsets);
        offsets[0] = skipped as isize;
        for offsets in (0..outer.extent).map(|number| stepped(offsets, outer.strides, number)) {
            // SAFETY: these are some of those values, and their places. A loop that runs once has gone outermost.
            unsafe {
                self.source.fetch(
                    self.isa,
                    &Plane { rows, columns, axes: 0 },
                    offsets,
                    self.staged.first,
                )
            };
        }
    }

    /// Like [`fold`](Self::fold), at one position of the folded axes.
    ///
    /// # Safety
    /// See the type.
    unsafe fn fold_rows(
        &self,
        reducer: &Reducer,
        line: &WindowLine,
        rows: Loops,
        ahead: isize,
        (totals, fresh): (Region, bool),
    ) {
        let (width, len, step) = (self.source.width, line.len(), rows.strides[0] as usize);
        // The rows of a single value are quickest as one row of a tile.
        let is_run = len == 1 && rows.extent > MOST_LAYERS && step == 1;
        let in_place = self.lies_in_place(line) && (!is_run || rows.strides[1] == 1);
        let most = match in_place {
            _ if step > SWEPT_STEP => 1,
            true => {
                if is_run {
                    FETCHED_LEN
                } else {
                    TILE_ROWS
                }
            }
            false => (FETCHED_LEN / len).clamp(1, if is_run { FETCHED_LEN } else { TILE_ROWS }),
        };
        let mut done = 0;
        while done < rows.extent {
            let (line, count) = (line.after(&rows, done), most.min(rows.extent - done));
            let size = if is_run { [1, count] } else { [count, len] };
            // SAFETY: the tile is some of those lines, where they lie or as fetched.
            unsafe {
                let tile = if in_place {
                    let pitch = Steps::even(rows.strides[1].wrapping_mul(width as isize));
                    let mut tile = Tile::new(self.source.at(line.offsets[1]), pitch, size, width);
                    tile.prefetch = Prefetch::Ahead(ahead);
                    tile
                } else {
                    self.fetch(&line, Loops { extent: count, ..rows }, 0);
                    Tile::packed(self.staged.bytes(), size, width)
                };
                let (fresh, first, spare) =
                    (fresh && done == 0, line.offsets[0] as usize, self.spare.bytes());
                let pass = TileTotals {
                    fresh,
                    first,
                    step,
                    spare,
                    ..TileTotals::starting(self.isa, totals.bytes())
                };
                if count == 1 {
                    reducer.lift(&[tile], pass);
                } else if !is_run && count <= MOST_LAYERS && reducer.has_no_loader() {
                    let layers: [_; MOST_LAYERS] = std::array::from_fn(|at| at.min(count - 1))
                        .map(|row| tile.part(row..row + 1, 0..len));
                    reducer.lift(&layers[..count], pass);
                } else {
                    reducer.absorb(&tile, !is_run, pass);
                }
            }
            done += count;
        }
    }
}

/// Fills `merged` with the combinations of the totals at the same places of a pair.
///
/// # Safety
/// The regions are this thread's, and `merged` is apart from the others.
pub(super) unsafe fn merge(reducer: &Reducer, isa: Isa, pair: [Region; 2], merged: Region) {
    // SAFETY: scratch is initialised, and the two that may overlap are only read.
    unsafe {
        let pair = pair.map(|it| std::slice::from_raw_parts(it.start().cast_const(), it.len));
        reducer.slide.merge(isa, pair, merged.bytes());
    }
}

/// # Safety
/// As for [`merge`].
pub(super) unsafe fn copy_totals(from: Region, to: Region) {
    // SAFETY: the caller's duties, and both are that long.
    unsafe { from.front(to.len).start().copy_to_nonoverlapping(to.start(), to.len) }
}
