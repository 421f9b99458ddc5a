//! The totals of a band of moving windows, for one reducer on one thread.

use std::mem::swap;

use super::leaf::{AnyReducer, ReduceStep};
use crate::engine::tuning::PREFETCH_DISTANCE;
use crate::engine::{Address, Grid, Isa, LINE, Mover, Prefetch, Region, Steps, Tile};
use crate::reduce::leaves::{MOST_LAYERS, Reducer, Slide};
use crate::reduce::plan::{Sliding, WindowBand};

/// What the sliders of one thread share.
#[derive(Clone, Copy)]
pub(super) struct SliderRegions {
    /// Each holds the totals of a band's lines.
    pub bands: [Region; 3],
    /// A line of the input, and [`Reducer::spare_bytes`] of one.
    pub staged: Region,
    pub spare: Region,
}

/// How far the window down has come.
///
/// Its lines are cut into blocks of the window's length. A window is the end of one block and the
/// start of the next, so it costs three merges however long it is (van Herk, 1992).
#[derive(Clone, Copy)]
struct Progress {
    /// The band's offset, and the totals in a line.
    column: (isize, usize),
    /// Slot `i + 1` of the ring has the total of this block's lines from `i` on.
    block: usize,
    /// So many lines of the next block have taken the first slots, and are in the running total.
    read: usize,
}

/// Each method that is `unsafe` has these duties: the input is the plan's and holds the reducer's
/// values, any band or line is the plan's, and the regions are this thread's and are large enough.
pub(super) struct Slider<'s> {
    plan: &'s Sliding,
    reducer: &'static Reducer,
    slide: &'static dyn Slide,
    isa: Isa,
    input: Address,
    rooms: SliderRegions,
    /// [`ring_bytes`](Self::ring_bytes): the slots, and then two for the running total.
    ring: Region,
    progress: Option<Progress>,
    /// Picks the results from among the windows at all positions, for lines of this many totals.
    picker: Option<(Mover, [usize; 2])>,
}

impl<'s> Slider<'s> {
    pub fn new(
        plan: &'s Sliding,
        reducer: &'static Reducer,
        input: Address,
        rooms: SliderRegions,
        ring: Region,
    ) -> Self {
        let (slide, isa) = (reducer.slide.expect("the fold slides"), plan.machine.isa());
        Slider { plan, reducer, slide, isa, input, rooms, ring, progress: None, picker: None }
    }

    /// Whole lines, so that a ring of wider totals can follow this one and be aligned.
    pub fn ring_bytes(plan: &Sliding, reducer: &Reducer) -> usize {
        let slots = if plan.down.len > 1 { plan.down.len + 3 } else { 0 };
        let bytes = slots.saturating_mul(plan.line_len()).saturating_mul(reducer.total_bytes);
        bytes.div_ceil(LINE).saturating_mul(LINE)
    }

    pub fn is_of(&self, reducer: &Reducer) -> bool {
        std::ptr::eq(self.reducer, reducer)
    }

    /// Returns where a total for each of the band's results is, in the order of the output's nest.
    ///
    /// # Safety
    /// See the type.
    pub unsafe fn reduce(&mut self, band: &WindowBand) -> Region {
        let (plan, lines) = (self.plan, band.lines.len());
        let positions = plan.along.positions(band.results.len());
        // A gathered line keeps the pitch of a full one.
        let period =
            if plan.mover.is_some() && positions > 1 { plan.size[2] } else { band.lanes.len() };
        let (len, totals) = (positions * period, self.rooms.bands[0]);
        let (bytes, starts) = (len * self.reducer.total_bytes, plan.outer.starts.steps());
        let (first, size) =
            (self.input.bytes(band.offset, plan.width), [positions, band.lanes.len()]);
        // SAFETY: these are the band's lines, and each has its place in the first room.
        unsafe {
            if plan.down.len > 1 {
                let result = band.lines.start % plan.down.results;
                for line in 0..lines {
                    let position = (result + line) * plan.down.step;
                    self.window_down(
                        (band.offset, len),
                        size,
                        position,
                        totals.after(line * bytes).front(bytes),
                    );
                }
            } else if plan.mover.is_none() && starts.is_dense(len * plan.width) {
                self.read(
                    first,
                    [1, lines * len],
                    PREFETCH_DISTANCE as isize,
                    totals.front(lines * bytes),
                );
            } else {
                let ahead = if lines > 1 {
                    starts.step.wrapping_mul(lines as isize)
                } else {
                    PREFETCH_DISTANCE as isize
                };
                if !self.lift_layers(
                    first,
                    starts,
                    [lines, len],
                    ahead,
                    totals.front(lines * bytes),
                ) {
                    for line in 0..lines {
                        self.read(
                            first.wrapping_offset(starts.at(line)),
                            size,
                            ahead,
                            totals.after(line * bytes).front(bytes),
                        );
                    }
                }
            }
            if plan.along.len == 1 {
                return totals;
            }
            let [windows, free] = self.windows_along(lines * bytes, period);
            if lines == 1 && plan.along.step == 1 && period == band.lanes.len() {
                return windows;
            }
            self.pick(band, [len, period], windows, free);
            free
        }
    }

    /// Fills `totals` from `size[0]` lines of `size[1]` values in one call, if that can be done.
    ///
    /// # Safety
    /// See the type. The lines are at `starts` from `first`.
    #[inline]
    unsafe fn lift_layers(
        &self,
        first: *const u8,
        starts: Steps<'_>,
        size: [usize; 2],
        ahead: isize,
        totals: Region,
    ) -> bool {
        let (plan, folded) = (self.plan, &self.plan.folded);
        if plan.mover.is_some() || folded.nest.len() > MOST_LAYERS || !self.reducer.lifts_layers() {
            return false;
        }
        let (top, rows) = (
            first.wrapping_offset(folded.nest.bases()[0] * plan.width as isize),
            folded.starts.steps(),
        );
        // SAFETY: each layer is those lines, at one position of the other reduced axes.
        unsafe {
            let layer = |number: usize| {
                let mut tile =
                    Tile::new(top.wrapping_offset(rows.at(number)), starts, size, plan.width);
                tile.prefetch = Prefetch::Ahead(ahead);
                tile
            };
            if folded.lanes == 1 {
                self.reducer.lift(self.isa, &[layer(0)], totals.bytes(), &mut []);
            } else {
                let layers: [_; MOST_LAYERS] =
                    std::array::from_fn(|number| layer(number.min(folded.lanes - 1)));
                self.reducer.lift(self.isa, &layers[..folded.lanes], totals.bytes(), &mut []);
            }
        }
        true
    }

    /// Fills `totals` from the line at `first`, which has `size[0]` positions of `size[1]` lanes.
    ///
    /// # Safety
    /// See the type.
    unsafe fn read(&self, first: *const u8, size: [usize; 2], ahead: isize, totals: Region) {
        let Slider { plan, reducer, isa, rooms: SliderRegions { staged, spare, .. }, .. } = *self;
        let (len, rows) = (totals.len / reducer.total_bytes, plan.folded.starts.steps());
        // SAFETY: each tile is lines of the input, where they lie or as gathered.
        unsafe {
            if self.lift_layers(first, Steps::even(0), [1, len], ahead, totals) {
                return;
            }
            let absorb = |tile: &Tile<'_>, fresh: bool| {
                if plan.folded.nest.len() == 1 {
                    return reducer.lift(isa, &[*tile], totals.bytes(), spare.bytes());
                }
                let step = ReduceStep {
                    isa,
                    across: true,
                    totals,
                    fresh,
                    whole: false,
                    first: 0,
                    step: 1,
                    spare,
                };
                AnyReducer::BuiltIn(reducer, 0).absorb(tile, step);
            };
            for batch in (0..plan.folded.count).map(|number| plan.folded.get(number)) {
                let top = first.wrapping_offset(batch.offset * plan.width as isize);
                let Some(mover) = &plan.mover else {
                    let mut tile = Tile::new(top, rows, [batch.lanes.len(), len], plan.width);
                    tile.prefetch = Prefetch::Ahead(ahead);
                    absorb(&tile, batch.lanes.start == 0);
                    continue;
                };
                for (row, number) in batch.lanes.enumerate() {
                    mover.run(
                        isa,
                        top.wrapping_offset(rows.at(row)),
                        staged.start(),
                        0..size[0],
                        size[1],
                    );
                    absorb(&Tile::packed(staged.bytes(), [1, len], plan.width), number == 0);
                }
            }
        }
    }

    /// # Safety
    /// The regions are this thread's, and `merged` is apart from the others.
    unsafe fn merge(&self, pair: [Region; 2], merged: Region) {
        // SAFETY: scratch is initialised, and the two that may overlap are only read.
        unsafe {
            let pair = pair.map(|it| std::slice::from_raw_parts(it.start().cast_const(), it.len));
            self.slide.merge(self.isa, pair, merged.bytes());
        }
    }

    /// Fills `totals` with those of the window down that starts at `position`.
    ///
    /// # Safety
    /// See the type.
    unsafe fn window_down(
        &mut self,
        column: (isize, usize),
        size: [usize; 2],
        position: usize,
        totals: Region,
    ) {
        let (plan, len, ring) = (self.plan, self.plan.down.len, self.ring);
        let (block, inside) = (position / len, position % len);
        let slot = |number: usize| ring.after(number * totals.len).front(totals.len);
        // The total of the next block's first `count` lines.
        let running = |count: usize| slot(if count == 1 { 0 } else { len + 1 + count % 2 });
        let pitch = plan.down.stride * plan.width as isize;
        let ahead = pitch.wrapping_mul(PREFETCH_DISTANCE.div_ceil(column.1 * plan.width) as isize);
        // SAFETY: a window starts in the block, so all of that exists, and so do the lines of the
        // next that it takes in. Each merge writes a slot that it does not read.
        unsafe {
            let read = |block: usize, line: usize| {
                let first = self
                    .input
                    .bytes(column.0, plan.width)
                    .wrapping_offset((block * len + line) as isize * pitch);
                self.read(first, size, ahead, slot(line));
            };
            let done = match self.progress.filter(|it| it.column == column) {
                Some(it) if it.block == block && it.read <= inside => it.read,
                other => {
                    let kept = other.filter(|it| it.block + 1 == block).map_or(0, |it| it.read);
                    (kept..len).for_each(|line| read(block, line));
                    slot(len - 1).start().copy_to_nonoverlapping(slot(len).start(), totals.len);
                    for line in (0..len - 1).rev() {
                        self.merge([slot(line), slot(line + 2)], slot(line + 1));
                    }
                    0
                }
            };
            for line in done..inside {
                read(block + 1, line);
                if line > 0 {
                    self.merge([running(line), slot(line)], running(line + 1));
                }
            }
            match inside {
                0 => slot(1).start().copy_to_nonoverlapping(totals.start(), totals.len),
                _ => self.merge([slot(inside + 1), running(inside)], totals),
            }
        }
        self.progress = Some(Progress { column, block, read: inside });
    }

    /// Finds the window at each position of the first `bytes` of the first room, as if they were one
    /// line. Returns where they are, and a room that is free.
    ///
    /// # Safety
    /// See the type.
    unsafe fn windows_along(&self, bytes: usize, period: usize) -> [Region; 2] {
        let (len, entry) = (self.plan.along.len, period * self.reducer.total_bytes);
        let [single, mut next, mut other] = self.rooms.bands;
        // SAFETY: the three rooms are apart.
        unsafe {
            if self.plan.along.doublings(self.reducer.total_bytes, period).is_none() {
                let windows = next.front(bytes - (len - 1) * entry);
                self.slide.windows(single.front(bytes).bytes(), len, period, windows.bytes());
                return [next, other];
            }
            // Each bit of the length doubles the windows, and then adds one position if it is set.
            let (mut windows, mut reach) = (single, 1);
            for bit in (0..len.ilog2()).rev() {
                for doubles in [true, false].into_iter().take(1 + (len >> bit & 1)) {
                    let (later, more) = if doubles { (windows, reach) } else { (single, 1) };
                    let merged = next.front(bytes - (reach + more - 1) * entry);
                    self.merge([windows, later.after(reach * entry)], merged);
                    (windows, reach) = (next, reach + more);
                    swap(&mut next, &mut other);
                }
            }
            [windows, next]
        }
    }

    /// Copies to `results` the windows that are the band's results, from lines of `len` totals with
    /// `period` for each position.
    ///
    /// # Safety
    /// See the type.
    unsafe fn pick(
        &mut self,
        band: &WindowBand,
        [len, period]: [usize; 2],
        windows: Region,
        results: Region,
    ) {
        let (plan, total, lanes) = (self.plan, self.reducer.total_bytes, band.lanes.len());
        let (mover, _) = match &mut self.picker {
            Some(picker) if picker.1 == [len, lanes] => picker,
            picker => {
                let [rows, columns] =
                    [len, plan.along.step * period].map(|it| Steps::even((it * total) as isize));
                let (to, size) = (
                    Grid::dense(band.results.len(), lanes * total),
                    [plan.size[0], band.results.len()],
                );
                let mover = Mover::new(
                    Grid { rows, columns },
                    to,
                    size,
                    lanes * total,
                    plan.machine.simd(),
                );
                picker.insert((mover, [len, lanes]))
            }
        };
        // SAFETY: a window starts at each of those positions, and the results take less room.
        unsafe {
            mover.run(
                self.isa,
                windows.start(),
                results.start(),
                0..band.lines.len(),
                band.results.len(),
            )
        };
    }
}
