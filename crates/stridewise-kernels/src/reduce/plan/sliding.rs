//! Reductions over overlapping windows, whose cost must not grow with the window.
//!
//! The input is read as *lines*. One window axis may lie *along* a line, and each of its positions
//! then has a few neighbouring lanes. Another may run *down* from line to line. Any other reduced
//! axes are folded as a line is read.

use std::fmt;
use std::ops::Range;

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::{PerAxis, Tuple};
use stridewise_layout::{Axes, Layout};

use super::order::{
    ALWAYS_SLID_BYTES, DIRECT_WINDOW, DOUBLED_BYTES, LINE_BYTES, LINE_WINDOWS, LONG_LINE_LANES,
    MOST_DOUBLINGS, RING_LEN, TILE_ROWS, WHOLE_LINE_LEN, WINDOW_LANES,
};
use crate::engine::{AxisOrder, Batches, Grid, Machine, Mover, Steps, is_nearer};

/// A kept axis and a reduced one that walk the same positions, which are `stride` apart.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Window {
    pub results: usize,
    pub len: usize,
    /// The positions from one result to the next.
    pub step: usize,
    pub stride: isize,
    /// The offset of the first position, which is not 0 if the reduced axis runs the other way.
    base: isize,
    /// The kept axis and the reduced one.
    axes: [usize; 2],
}

impl Window {
    const NONE: Window = Window { results: 1, len: 1, step: 1, stride: 0, base: 0, axes: [0; 2] };

    /// The window that two axes make, if its results overlap.
    fn of(input: &Layout, axes @ [kept, reduced]: [usize; 2]) -> Option<Window> {
        let (results, len) = (input.shape()[kept], input.shape()[reduced]);
        let (apart, stride) = (input.strides()[kept], input.strides()[reduced]);
        let step = apart.unsigned_abs().checked_div(stride.unsigned_abs())?;
        if results < 2 || !(1..len).contains(&step) || apart % stride != 0 {
            return None;
        }
        let (stride, base) = match (apart < 0) == (stride < 0) {
            true => (stride, 0),
            false => (-stride, stride * (len - 1) as isize),
        };
        Some(Window { results, len, step, stride, base, axes })
    }

    /// Those among the axes of an input, nearest first. No two share an axis.
    fn all(input: &Layout, reduced: Axes) -> PerAxis<Window> {
        let mut windows = PerAxis::<Window>::new();
        for axis in reduced.iter() {
            let is_free = |&kept: &usize| {
                !reduced.contains(kept) && windows.iter().all(|it| it.axes[0] != kept)
            };
            let candidates = (0..input.rank()).filter(is_free);
            let found = candidates
                .filter_map(|kept| Window::of(input, [kept, axis]))
                .min_by_key(|it| it.step);
            if let Some(window) = found {
                windows.insert(
                    windows.partition_point(|it| is_nearer(it.stride, window.stride)),
                    window,
                );
            }
        }
        windows
    }

    /// The positions that some results cover.
    pub fn positions(&self, results: usize) -> usize {
        (results - 1) * self.step + self.len
    }

    /// The merges that make it by doubling, if that is the quicker way for such totals.
    pub fn doublings(&self, total_bytes: usize, period: usize) -> Option<usize> {
        let passes = (self.len.ilog2() + self.len.count_ones() - 1) as usize;
        (passes <= MOST_DOUBLINGS
            && (passes * total_bytes <= DOUBLED_BYTES || period >= WINDOW_LANES / 4))
            .then_some(passes)
    }

    fn is_long(&self) -> bool {
        self.len / self.step > DIRECT_WINDOW
    }
}

/// A few lines, which are reduced and written together.
pub(crate) struct WindowBand {
    /// The input's offset at the start of the first line, or at position 0 of a window down.
    pub offset: isize,
    /// Its lines, counted over the whole output. With a window down, these are its results.
    pub lines: Range<usize>,
    /// Its results along each line, and the lanes of each.
    pub results: Range<usize>,
    pub lanes: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Sliding {
    pub width: usize,
    pub machine: Machine,
    /// The values in each result.
    pub count: usize,
    pub along: Window,
    pub down: Window,
    /// The kept loop inside a line.
    pub lanes: Loop<1>,
    /// The other kept loops. Without a window down, a batch of them is a band.
    pub outer: Batches,
    /// The other reduced loops.
    pub folded: Batches,
    /// The most lines of a band, results along a line, and lanes.
    pub size: [usize; 3],
    /// Over the output: the outer loops, the results down, those along, and the lanes.
    pub output: LoopNest<1>,
    /// Brings a line into scratch, unless it is contiguous.
    pub mover: Option<Mover>,
}

impl Sliding {
    /// `None` if no window is worth it. The operands are as for [`Tiled::new`](super::Tiled::new).
    pub fn new(
        input: &Layout,
        axes: Axes,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Option<Sliding> {
        let count = axes.iter().map(|axis| input.shape()[axis]).product();
        let [along, down] = choose(input, axes, count, width)?;
        let slid =
            || [along, down].into_iter().filter(|window| window.len > 1).flat_map(|it| it.axes);
        let [kept, folded] = [axes.complement(input.rank()), axes]
            .map(|some| AxisOrder::of(input, without(some, slid(), input)));
        let lanes = Some(kept.nest(input, Axes::NONE).inner())
            .filter(|lanes| {
                lanes.extent > 1 && (along.len == 1 || is_nearer(lanes.strides[0], along.stride))
            })
            .unwrap_or(Loop { extent: 1, strides: [1] });
        let [outside, inside] = kept.split(input.shape(), lanes.extent);

        let line = (LINE_BYTES / width.max(1)).min(RING_LEN / down.len).max(WINDOW_LANES);
        let least = along
            .positions(along.results)
            .min((along.len - 1).saturating_mul(LINE_WINDOWS).saturating_add(1));
        let stays_whole = along.len > 1
            && (lanes.strides, along.stride) == ([1], lanes.extent as isize)
            && lanes.extent <= WHOLE_LINE_LEN.min(RING_LEN / down.len) / least;
        let breadth = match stays_whole {
            true => lanes.extent,
            false => evenly(lanes.extent, (line / least).max(WINDOW_LANES), WINDOW_LANES / 2),
        };
        let results =
            evenly(along.results, ((line / breadth).max(least) - along.len) / along.step + 1, 1);
        let is_whole = results == along.results && breadth == lanes.extent;
        let lines = if is_whole { (line / (along.positions(results) * breadth)).max(1) } else { 1 };

        let outer = outside.nest(input, Axes::NONE);
        let bases =
            [outer.bases()[0], inside.nest(input, Axes::NONE).bases()[0], along.base, down.base];
        let outer = LoopNest::from_loops(outer.loops().iter().copied(), [bases.iter().sum()]);
        let outer = Batches::new(outer, [if down.len > 1 { 1 } else { lines }; 2], width);
        let lines = if down.len > 1 { lines.min(down.results) } else { outer.lanes };

        let missing = if output.rank() == input.rank() { Axes::NONE } else { axes };
        let [outside, inside] = [outside, inside].map(|order| order.nest(output, missing));
        let written = [down, along].into_iter().filter(|window| window.len > 1).map(|window| {
            let axis =
                window.axes[0] - missing.iter().filter(|&other| other < window.axes[0]).count();
            Loop { extent: window.results, strides: [output.strides()[axis]] }
        });
        let loops =
            outside.loops().iter().copied().chain(written).chain(inside.loops().iter().copied());

        let is_dense = lanes.strides == [1]
            && (along.len == 1 || (breadth == lanes.extent && along.stride == breadth as isize));
        let mover = (!is_dense).then(|| {
            let [rows, columns] =
                [along.stride, lanes.strides[0]].map(|stride| Steps::even(stride * width as isize));
            let size = [along.positions(results), breadth];
            Mover::new(
                Grid { rows, columns },
                Grid::dense(breadth, width),
                size,
                width,
                machine.simd(),
            )
        });
        Some(Sliding {
            width,
            machine,
            count,
            along,
            down,
            lanes,
            outer,
            folded: Batches::new(folded.nest(input, Axes::NONE), [TILE_ROWS; 2], width),
            size: [lines, results, breadth],
            output: LoopNest::from_loops(loops, [outside.bases()[0] + inside.bases()[0]]),
            mover,
        })
    }

    /// The most roundings between a value and its window's total, for totals of up to `total_bytes`.
    pub fn roundings(&self, total_bytes: usize) -> usize {
        let along = self.along.doublings(total_bytes, 1).unwrap_or(self.along.len);
        (self.folded.nest.len() - 1).saturating_add(self.down.len - 1).saturating_add(along)
    }

    /// The totals of a full line.
    pub fn line_len(&self) -> usize {
        self.along.positions(self.size[1]) * self.size[2]
    }

    /// Into how many pieces the results down, those along and the lanes are cut.
    fn pieces(&self) -> [usize; 3] {
        let whole = [self.down.results, self.along.results, self.lanes.extent];
        [0, 1, 2].map(|side| whole[side].div_ceil(self.size[side]))
    }

    pub fn bands(&self) -> usize {
        self.outer.count * self.pieces().iter().product::<usize>()
    }

    /// Bands that follow each other down the lines have consecutive numbers.
    pub fn band(&self, number: usize) -> WindowBand {
        let [downs, alongs, acrosses] = self.pieces();
        let piece = |side: usize, at: usize, whole: usize| {
            at * self.size[side]..whole.min((at + 1) * self.size[side])
        };
        let (down, rest) = (piece(0, number % downs, self.down.results), number / downs);
        let (results, rest) = (piece(1, rest % alongs, self.along.results), rest / alongs);
        let (lanes, batch) =
            (piece(2, rest % acrosses, self.lanes.extent), self.outer.get(rest / acrosses));
        let first = batch.lanes.start * self.down.results;
        WindowBand {
            offset: batch.offset
                + (results.start * self.along.step) as isize * self.along.stride
                + lanes.start as isize * self.lanes.strides[0],
            lines: if self.down.len > 1 {
                first + down.start..first + down.end
            } else {
                batch.lanes
            },
            results,
            lanes,
        }
    }
}

/// The window along a line and the one down, unless neither is worth it.
fn choose(input: &Layout, axes: Axes, count: usize, width: usize) -> Option<[Window; 2]> {
    let mut windows = Window::all(input, axes);
    let nearest = *windows.first()?;
    let kept = without(axes.complement(input.rank()), windows.iter().map(|it| it.axes[0]), input);
    let lanes = AxisOrder::of(input, kept).nest(input, Axes::NONE).inner();
    let has_lanes = lanes.extent >= WINDOW_LANES && is_nearer(lanes.strides[0], nearest.stride);
    let always_slides = width >= ALWAYS_SLID_BYTES && nearest.step == 1;
    let is_along = if has_lanes {
        let is_alone = count == nearest.len;
        if always_slides && is_alone && lanes.extent >= LONG_LINE_LANES {
            return Some([Window::NONE, nearest]);
        }
        always_slides
            && !nearest.is_long()
            && lanes.extent <= WHOLE_LINE_LEN / LINE_WINDOWS / nearest.len
    } else {
        // With a step, reading each window whole would need its values gathered first.
        always_slides || nearest.step > 1 || count > DIRECT_WINDOW
    };
    if is_along {
        windows.remove(0);
    }
    let mut longest = || {
        let long = (0..windows.len()).filter(|&at| windows[at].is_long());
        long.max_by_key(|&at| windows[at].len / windows[at].step).map(|at| windows.remove(at))
    };
    let down = longest();
    let along = if is_along { Some(nearest) } else { longest() };
    along.or(down).map(|_| [along, down].map(|window| window.unwrap_or(Window::NONE)))
}

fn without(axes: Axes, removed: impl Iterator<Item = usize>, input: &Layout) -> Axes {
    let removed: PerAxis<usize> = removed.collect();
    let left: PerAxis<usize> = axes.iter().filter(|axis| !removed.contains(axis)).collect();
    Axes::new(&left[..], input.rank()).expect("they are some of the input's")
}

/// The size of pieces of `whole` that are about even, and are about `most` at most.
fn evenly(whole: usize, most: usize, multiple: usize) -> usize {
    whole.div_ceil(whole.div_ceil(most)).next_multiple_of(multiple).min(whole)
}

impl fmt::Display for Sliding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([lines, results, lanes], Sliding { along, down, .. }) = (self.size, self);
        write!(f, "windows of {} down and {} along, ", down.len, along.len)?;
        write!(
            f,
            "over {}, for {}",
            Tuple(self.folded.nest.loops()),
            Tuple(self.outer.nest.loops())
        )?;
        write!(f, "; bands of {lines} lines of {results} x {lanes}")?;
        self.mover.as_ref().map_or(Ok(()), |mover| write!(f, ", staged {mover}"))
    }
}
