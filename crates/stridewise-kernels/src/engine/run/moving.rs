//! The driver of kernels that move a long window over a lane in their own way, such as the median.
//!
//! A lane is every position of one window axis, with the values of all other reduced axes at each. It is cut
//! into chunks that overlap by a window.

use std::ops::Range;

use stridewise_index::LoopNest;
use stridewise_layout::Axes;
use stridewise_layout::plumbing::PerAxis;

use super::fetcher::LaneFetcher;
use super::outlet::Outlet;
use super::scratch::{KeptScratch, Needs, Region};
use super::source::Source;
use super::workers::{Work, Worker};
use crate::engine::chunk::MovingChunk;
use crate::engine::mover::{Steps, Tile};
use crate::engine::plan::placement::Packing;
use crate::engine::plan::plane::{Loops, OPERANDS};
use crate::engine::plan::windows::{Window, WindowedAxes, input_nest, of_operand};
use crate::error::Result;

// These two fix the order of arithmetic, so they must not depend on the machine.

/// A chunk's windows start over this many times their length, so that most of it is not read twice.
const MOVING_CHUNK_WINDOWS: usize = 3;

/// That shrinks to half their length as a chunk passes this many values, to spare the cache and scratch.
const MOVING_CHUNK_LEN: usize = 128 << 10;

/// Takes the results of some of a chunk's windows, for one entry of the list of results.
type Emit<'e> = &'e mut dyn FnMut(usize, Range<usize>, &[u8]);

/// It is given a row of the chunk's values, and its room.
type ChunkKernel<'k> = &'k (dyn Fn(MovingChunk, &Tile<'_>, &mut [u8], Emit<'_>) + Sync);

pub(crate) struct MovingWalk<'m> {
    source: &'m Source<'m>,
    axes: WindowedAxes,
    /// Which window moves.
    chosen: usize,
    /// The output's stride along its list of results, and how many that has.
    list: (isize, usize),
    pub kept: Option<&'m KeptScratch>,
}

impl<'m> MovingWalk<'m> {
    /// `None` unless some window holds each position more than `least_overlap` times, and a chunk's values can be
    /// counted in 32 bits. With `has_list`, the output has several results in place of the first reduced axis.
    pub fn new(
        source: &'m Source<'m>,
        reduced: Axes,
        (outlet, has_list): (&Outlet<'_>, bool),
        least_overlap: f64,
    ) -> Option<Self> {
        let count: usize = reduced.iter().map(|axis| source.layout.shape()[axis]).product();
        if count as f64 <= least_overlap || count > i32::MAX as usize / 2 {
            return None;
        }
        let (output, axes) = (outlet.layout, source.windows(reduced, outlet.layout, has_list)?);
        let overlaps = axes.windows.iter().map(Window::overlap).enumerate();
        let (chosen, _) =
            overlaps.filter(|it| it.1 > least_overlap).max_by(|a, b| a.1.total_cmp(&b.1))?;
        let list = reduced
            .iter()
            .next()
            .filter(|_| has_list)
            .map_or((0, 1), |axis| (output.strides()[axis], output.shape()[axis]));
        Some(MovingWalk { source, axes, chosen, list, kept: None })
    }

    /// Calls `kernel` for every chunk. `room_bytes` says what it needs for the longest.
    ///
    /// # Safety
    /// The source has no uninitialised byte. The outlet is the one that the walk was made for, and takes any
    /// bytes that `kernel` emits. That emits each result of its chunk once.
    pub unsafe fn run(
        &self,
        outlet: &Outlet<'_>,
        room_bytes: &dyn Fn(MovingChunk) -> usize,
        kernel: ChunkKernel<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's duties, and the parts have each result once.
        unsafe {
            outlet.in_any_order(self.source.machine().isa(), &mut |outlet| {
                (0..self.axes.parts()).try_for_each(|part| {
                    self.run_part(&mut self.axes.part(part), outlet, room_bytes, kernel)
                })
            })
        }
    }

    /// # Safety
    /// As for [`run`](Self::run), with an outlet that is not ordered.
    unsafe fn run_part(
        &self,
        part: &mut WindowedAxes,
        outlet: &Outlet<'_>,
        room_bytes: &dyn Fn(MovingChunk) -> usize,
        kernel: ChunkKernel<'_>,
    ) -> Result<()> {
        let (source, isa, width) = (self.source, self.source.machine().isa(), self.source.width);
        let window = part.windows.remove(self.chosen);
        std::mem::take(&mut part.windows).into_iter().for_each(|other| part.dissolve(other));
        let (results, written) = (window.results.extent, window.results.strides[0]);
        let mut lane = PerAxis::from_slice(&part.folded);
        lane.push(Loops { extent: window.positions(results), ..window.values });
        let nests = [input_nest(&part.kept, part.bases), input_nest(&lane, [0; OPERANDS])];
        let output = LoopNest::from_loops(
            part.kept.iter().rev().map(|it| of_operand(it, 0)),
            [part.bases[0]],
        );
        let (lanes, folded) =
            (output.len(), part.folded.iter().map(|it| it.extent).product::<usize>());
        let input = nests[1].len().saturating_mul(lanes).saturating_mul(width);
        // SAFETY: a position of the window is one that some result has.
        let fetcher = unsafe { LaneFetcher::new(source, nests) };

        let (len, step) = (window.len() * folded, window.step * folded);
        let fresh =
            (MOVING_CHUNK_LEN.saturating_sub(len).min(MOVING_CHUNK_WINDOWS * len)).max(len / 2);
        let most = results.div_ceil(results.div_ceil(fresh / step + 1));
        let full = MovingChunk { results: most, window: len, step };
        let lies_in_place = fetcher.in_place(&[0..1, 0..1], Packing::Lanes(1)).is_some();
        let regions =
            [if lies_in_place { 0 } else { full.len().saturating_mul(width) }, room_bytes(full)];
        let useful = source.machine().useful_threads(input.saturating_mul(64));
        let work = Work {
            items: lanes * results.div_ceil(most),
            threads: source
                .threads_with(regions[0].saturating_add(regions[1]), input)
                .at_most(useful),
            isa,
            streams: false,
            needs: Needs { kept: self.kept, ..Needs::of(&regions) },
            footprints: &[],
        };
        // Lanes that are side by side in memory take turns, so that they find its lines in the cache.
        work.run(&|Worker { stores, regions }, items| {
            let [staged, room]: [Region; 2] = regions.take();
            for (first, lane) in items.map(|item| (item / lanes * most, item % lanes)) {
                let chunk = MovingChunk { results: most.min(results - first), ..full };
                let some = [lane..lane + 1, first * step..first * step + chunk.len()];
                let [base] = output.offsets_at(lane).expect("the lane exists");
                let emit: Emit<'_> = &mut |entry, some, values| {
                    assert!(
                        entry < self.list.1
                            && some.end <= chunk.results
                            && values.len() == some.len() * outlet.value_bytes
                    );
                    let offset = base
                        + entry as isize * self.list.0
                        + (first + some.start) as isize * written;
                    // SAFETY: these are results of this chunk, and there is a value for each.
                    unsafe {
                        outlet.put(stores, offset, written, some.len(), &[values.as_ptr(); _])
                    }
                };
                // SAFETY: the tile is the chunk's values, where they lie or as fetched. The regions are this thread's.
                unsafe {
                    let start = match fetcher.in_place(&some, Packing::Lanes(chunk.len())) {
                        Some((start, _)) => start,
                        None => {
                            let staged = staged.front(chunk.len() * width);
                            fetcher.fetch(isa, some, Packing::Lanes(chunk.len()), staged);
                            staged.start()
                        }
                    };
                    kernel(
                        chunk,
                        &Tile::new(start, Steps::even(0), [1, chunk.len()], width),
                        room.bytes(),
                        emit,
                    );
                }
            }
        })
    }
}
