//! Making the totals of a band of moving windows.

use std::mem::swap;
use std::ops::Range;

use stridewise_index::LoopNest;
use stridewise_index::plumbing::stepped;
use stridewise_layout::plumbing::PerAxis;

use super::lines::{LineReader, READ_LEN, Slab, WindowLine, copy_totals, merge};
use super::middles::Middles;
use crate::engine::tuning::PREFETCH_DISTANCE;
use crate::engine::{Grid, LINE, Loops, Mover, OPERANDS, Region, Steps, Window, of_inputs};
use crate::reduce::leaves::Reducer;
use crate::reduce::plan::{Sliding, WindowBand, WindowBlocks, doublings};

/// What a slider folds with.
#[derive(Clone, Copy)]
pub(super) struct SliderLeaves {
    pub reducer: &'static Reducer,
    /// The same one, unless that is narrow.
    pub of_middles: &'static Reducer,
    pub is_indexed: bool,
}

impl SliderLeaves {
    /// The bytes of the middles' ring and of the edges, or else of the sum of a band's passes. They are whole
    /// lines, so that what follows is aligned.
    pub fn kept_bytes(&self, plan: &Sliding) -> [usize; 2] {
        let bytes = |len: usize, reducer: &Reducer| {
            len.saturating_mul(reducer.total_bytes).div_ceil(LINE).saturating_mul(LINE)
        };
        let [ring, edges] = plan.kept_slots().map(|slots| slots.saturating_mul(plan.slab_len()));
        let edges = if plan.roles.band_passes() > 1 { plan.band_results() } else { edges };
        [bytes(ring, self.of_middles), bytes(edges, self.reducer)]
    }
}

/// What the edges hold: a suffix for each result of a block, and then the prefix of one.
#[derive(Clone, Copy)]
struct HeldEdges {
    column: usize,
    block: usize,
    inside: usize,
}

/// Each method that is `unsafe` has the duties of a [`LineReader`], and any band is the plan's.
pub(super) struct Slider<'s> {
    reader: LineReader<'s>,
    leaves: SliderLeaves,
    /// Each holds a band's totals. The sliders of a thread share them.
    rooms: [Region; 3],
    middles: Middles<'s>,
    edges: Region,
    held: Option<HeldEdges>,
    /// Picks the results from among the windows at all positions, for lines of so many totals and lanes.
    picker: Option<(Mover, [usize; 2])>,
}

impl<'s> Slider<'s> {
    /// It takes its [`kept_bytes`](SliderLeaves::kept_bytes) from the front of `kept`.
    pub fn new(
        reader: LineReader<'s>,
        leaves: SliderLeaves,
        rooms: [Region; 3],
        kept: &mut Region,
    ) -> Self {
        let [ring, edges] = leaves.kept_bytes(reader.plan).map(|bytes| {
            let region = kept.front(bytes);
            *kept = kept.after(bytes);
            region
        });
        let middles = Middles::new(reader, leaves.of_middles, ring);
        Slider { reader, leaves, rooms, middles, edges, held: None, picker: None }
    }

    pub fn is_of(&self, reducer: &Reducer) -> bool {
        std::ptr::eq(self.leaves.reducer, reducer)
    }

    /// Returns where a total for each of the band's results is, in the order of the output's nest. It is
    /// no longer than those.
    ///
    /// # Safety
    /// See the type.
    pub unsafe fn reduce(&mut self, band: &WindowBand) -> Region {
        let (plan, shift) = (self.reader.plan, self.reader.plan.roles.shift);
        let along = plan.roles.along();
        let mut offsets = stepped(band.offsets, shift, 1);
        offsets[0] = 0;
        let top = WindowLine {
            offsets,
            positions: Loops { extent: along.positions(band.results.len()), ..along.values },
            lanes: Loops { extent: band.lanes.len(), ..plan.lanes },
        };
        // SAFETY: the slab is the band's.
        unsafe {
            if plan.roles.band_passes() > 1 {
                return self.merge_passes(band);
            }
            let totals = if plan.roles.axes.len() == 1 && top.len() <= READ_LEN {
                self.reduce_slabs(
                    band,
                    &Slab { column: band.column, top, nest: None, len: top.len() },
                )
            } else {
                self.reduce_large(band, top)
            };
            if shift[0] != 0 {
                self.shift(totals, usize::MAX, shift[0], 0);
            }
            totals
        }
    }

    /// # Safety
    /// See the type.
    #[inline(never)]
    unsafe fn merge_passes(&mut self, band: &WindowBand) -> Region {
        let (Slider { reader, leaves, rooms, edges, .. }, mut sum) = (&*self, self.edges);
        for number in 0..reader.plan.roles.band_passes() {
            let reader = LineReader { plan: &reader.plan.pass(number), ..*reader };
            // SAFETY: a pass has the same band, with no more positions. Its totals are in one of the rooms.
            unsafe {
                let mut totals =
                    Slider::new(reader, *leaves, *rooms, &mut edges.front(0)).reduce(band);
                sum = edges.front(totals.len);
                if number > 0 {
                    let free =
                        rooms[usize::from(rooms[0].start() == totals.start())].front(sum.len);
                    merge(leaves.reducer, reader.isa, [sum, totals], free);
                    totals = free;
                }
                copy_totals(totals, sum);
            }
        }
        sum
    }

    /// # Safety
    /// See the type. `top` is the band's first line.
    #[inline(never)]
    unsafe fn reduce_large(&mut self, band: &WindowBand, top: WindowLine) -> Region {
        let beside = self.reader.plan.beside(band.beside);
        let beside =
            beside.map(|(axis, it)| Loops { extent: axis.positions(it.len()), ..axis.values });
        let loops = PerAxis::from_iter([top.lanes, top.positions].into_iter().chain(beside));
        let nest: LoopNest<OPERANDS> =
            LoopNest::from_loops(loops.into_iter().rev().map(of_inputs), top.offsets);
        let slab = Slab { column: band.column, top, nest: Some(&nest), len: nest.len() };
        // SAFETY: the nest is over the band's slab.
        unsafe { self.reduce_slabs(band, &slab) }
    }

    /// # Safety
    /// See the type. The slab is the band's.
    unsafe fn reduce_slabs(&mut self, band: &WindowBand, slab: &Slab<'_>) -> Region {
        let (reader, reducer, down) =
            (self.reader, self.leaves.reducer, &self.reader.plan.roles.down);
        let (first, count) = (band.lines.start % down.results.extent, band.lines.len());
        let (plan, bytes) = (reader.plan, slab.len * reducer.total_bytes);
        // SAFETY: these are the band's slabs, and each has its place in the first room.
        unsafe {
            if plan.blocks.are_spliced {
                return self.splice(slab, first, count);
            }
            let totals = self.rooms[0].front(count * bytes);
            if down.len() > 1 {
                self.windows_down(slab, first..first + count, totals);
                for at in (0..count).filter(|_| self.leaves.is_indexed) {
                    let start = ((first + at) * down.step) as isize * down.values.strides[0];
                    self.shift(totals.after(at * bytes).front(bytes), usize::MAX, -start, 0);
                }
            } else if slab.nest.is_some() {
                reader.fold_down(reducer, slab, 0..1, PREFETCH_DISTANCE as isize, (totals, true));
            } else {
                reader.lift_batch(reducer, &slab.top, band.lines.clone(), totals);
            }
            if plan.roles.taps.is_empty() {
                return totals;
            }
            // The band is taken as one long line. Windows that run over an end are never picked.
            let (mut rooms, mut left) = (self.rooms, totals.len);
            for taps in plan.roles.taps.iter().rev() {
                let nearer = plan.beside(band.beside).map(|(axis, it)| axis.positions(it.len()));
                let nearer = [slab.top.positions.extent].into_iter().chain(nearer).take(taps.axis);
                let period = taps.apart * band.lanes.len() * nearer.product::<usize>();
                self.shift(rooms[0].front(left), period, 0, taps.index_step);
                rooms = self.windows_along(rooms, left, taps.len, period);
                left -= (taps.len - 1) * period * reducer.total_bytes;
                self.shift(rooms[0].front(left), period, 0, -taps.index_step);
            }
            let (size, along) = ([count, band.results.len(), band.lanes.len()], plan.roles.along());
            if plan.roles.axes.len() == 1 {
                return self.pick(rooms, size, slab.len, along);
            }
            self.pick_lines(rooms, band, slab.top.len())
        }
    }

    /// Like [`pick`](Self::pick), for a slab of several lines of `len` totals.
    ///
    /// # Safety
    /// See the type.
    #[inline(never)]
    unsafe fn pick_lines(&mut self, rooms: [Region; 3], band: &WindowBand, len: usize) -> Region {
        let ([windows, picked, free], plan) = (rooms, self.reader.plan);
        let (size, mut done) = ([1, band.results.len(), band.lanes.len()], 0);
        for [line, _] in plan.result_lines(band).offsets() {
            let line = windows.after(line as usize * len * self.leaves.reducer.total_bytes);
            // SAFETY: the line has those windows, and the rooms are apart.
            unsafe {
                let results = self.pick([line, free, free], size, len, plan.roles.along());
                copy_totals(results, picked.after(done).front(results.len));
                done += results.len;
            }
        }
        picked.front(done)
    }

    /// Adds `first` to the indices of the first `period` totals, and `step` more for each further lot.
    ///
    /// # Safety
    /// The region is this thread's.
    #[inline]
    unsafe fn shift(&self, totals: Region, period: usize, first: isize, step: isize) {
        if self.leaves.is_indexed {
            // SAFETY: the caller's duty.
            self.leaves.reducer.slide.shift(unsafe { totals.bytes() }, period, first, step);
        }
    }

    /// Fills `room` with a slab for each of some results of the window down.
    ///
    /// # Safety
    /// See the type.
    unsafe fn windows_down(&mut self, slab: &Slab<'_>, some: Range<usize>, room: Region) {
        let (reader, reducer, edges) = (&self.reader, self.leaves.reducer, self.edges);
        let (WindowBlocks { results, pitch, .. }, down) =
            (reader.plan.blocks, &reader.plan.roles.down);
        let (mut block, mut inside) = (some.start / results, some.start % results);
        let (bytes, ahead, column) =
            (slab.len * reducer.total_bytes, reader.ahead_down(slab), slab.column);
        let slot = |number: usize| edges.after(number * bytes).front(bytes);
        for totals in (0..some.len()).map(|at| room.after(at * bytes).front(bytes)) {
            // SAFETY: the block's first window has its first edge, and this result's has so much of the second.
            unsafe {
                let fold = |skipped: usize, ahead: isize, totals| {
                    let position = block * pitch + skipped;
                    reader.fold_down(reducer, slab, position..position + down.step, ahead, totals);
                };
                let done = self
                    .held
                    .filter(|it| (it.column, it.block) == (column, block) && it.inside <= inside);
                if done.is_none() {
                    self.middles.find(slab, block, slot(results - 1));
                    for at in (inside..results - 1).rev() {
                        copy_totals(slot(at + 1), slot(at));
                        fold(at * down.step, ahead.wrapping_neg(), (slot(at), false));
                    }
                }
                for at in done.map_or(0, |it| it.inside)..inside {
                    fold(down.len() + at * down.step, ahead, (slot(results), at == 0));
                }
                match inside {
                    0 => copy_totals(slot(0), totals),
                    _ => merge(reducer, reader.isa, [slot(inside), slot(results)], totals),
                }
            }
            self.held = Some(HeldEdges { column, block, inside });
            (block, inside) =
                if inside + 1 < results { (block, inside + 1) } else { (block + 1, 0) };
        }
    }

    /// Makes `count` results of a block of the window down, from `first`, as windows along a line: its first edge,
    /// its middle as one position, and its second edge.
    ///
    /// # Safety
    /// See the type. The slab is one line.
    unsafe fn splice(&mut self, slab: &Slab<'_>, first: usize, count: usize) -> Region {
        let (reader, reducer, totals) = (self.reader, self.leaves.reducer, self.rooms[0]);
        let (WindowBlocks { results, edge, .. }, down) =
            (reader.plan.blocks, &reader.plan.roles.down);
        let (lanes, start, last) = (slab.len, first * down.step, (count - 1) * down.step);
        let (entry, index_step) = (lanes * reducer.total_bytes, down.values.strides[0]);
        // SAFETY: the first window has the first edge, and the last has so much of the second.
        unsafe {
            for (place, position, len) in
                [(0, 0, edge), (edge + 1, down.len(), last)].into_iter().filter(|it| it.2 > 0)
            {
                let line = WindowLine {
                    positions: Loops { extent: len, ..down.values },
                    ..slab.top.after(&down.values, start + position)
                };
                let totals = totals.after(place * entry).front(len * entry);
                reader.fold(
                    reducer,
                    &line,
                    Window::NONE.values,
                    reader.ahead_down(slab),
                    (totals, true),
                );
                self.shift(totals, lanes, 0, index_step);
            }
            self.middles.find(slab, first / results, totals.after(edge * entry).front(entry));
            let len = (edge + 1 + last) * lanes;
            let rooms = self.windows_along(self.rooms, len * reducer.total_bytes, edge + 1, lanes);
            let results = self.pick(rooms, [1, count, lanes], len, down);
            let [start, step] = [start, down.step].map(|it| -(it as isize) * index_step);
            self.shift(results, lanes, start, step);
            results
        }
    }

    /// Finds the window of `len` at each position of the first `bytes` of the first room, as if they were one line.
    /// Returns the rooms, with that of the windows first.
    ///
    /// # Safety
    /// See the type.
    unsafe fn windows_along(
        &self,
        [single, mut next, mut other]: [Region; 3],
        bytes: usize,
        len: usize,
        period: usize,
    ) -> [Region; 3] {
        let (reducer, isa) = (self.leaves.reducer, self.reader.isa);
        let entry = period * reducer.total_bytes;
        // SAFETY: the three rooms are apart.
        unsafe {
            if len == 1 {
                return [single, next, other];
            }
            if doublings(len, reducer.total_bytes, period).is_none() {
                let [totals, ends, starts] =
                    [single, next, other].map(|room| room.front(bytes).bytes());
                reducer.slide.halves(totals, len, period, [ends, starts]);
                merge(reducer, isa, [next, other], single.front(bytes - (len - 1) * entry));
                return [single, next, other];
            }
            // Each bit of the length doubles the windows, and then adds one position if it is set.
            let (mut windows, mut reach) = (single, 1);
            for bit in (0..len.ilog2()).rev() {
                for doubles in [true, false].into_iter().take(1 + (len >> bit & 1)) {
                    let (later, more) = if doubles { (windows, reach) } else { (single, 1) };
                    let merged = next.front(bytes - (reach + more - 1) * entry);
                    merge(reducer, isa, [windows, later.after(reach * entry)], merged);
                    (windows, reach) = (next, reach + more);
                    swap(&mut next, &mut other);
                }
            }
            [windows, next, single]
        }
    }

    /// Returns the windows in the first room that are results. There are some
    /// lines of `len` totals, each with some results of some lanes.
    ///
    /// # Safety
    /// See the type.
    unsafe fn pick(
        &mut self,
        [windows, free, _]: [Region; 3],
        [lines, results, lanes]: [usize; 3],
        len: usize,
        window: &Window,
    ) -> Region {
        let (plan, total) = (self.reader.plan, self.leaves.reducer.total_bytes);
        let mut picked = windows;
        if lines > 1 || (window.step > 1 && results > 1) {
            let (mover, _) = match &mut self.picker {
                Some(picker) if picker.1 == [len, lanes] => picker,
                picker => {
                    let [rows, columns] =
                        [len, window.step * lanes].map(|it| Steps::even((it * total) as isize));
                    let (from, to) = (Grid { rows, columns }, Grid::dense(results, lanes * total));
                    let size = [if plan.blocks.are_spliced { 1 } else { plan.size[0] }, results];
                    picker.insert((
                        Mover::new(from, to, size, lanes * total, plan.machine.simd()),
                        [len, lanes],
                    ))
                }
            };
            // SAFETY: a window starts at each of those positions, and the results take less room.
            unsafe { mover.run(self.reader.isa, windows.start(), free.start(), 0..lines, results) };
            picked = free;
        }
        picked.front(lines * results * lanes * total)
    }
}
