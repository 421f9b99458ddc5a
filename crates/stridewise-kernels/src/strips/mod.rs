//! Kernels along an axis work on strips: neighbouring lanes, taken together.
//!
//! [`Strips`] divides the lanes. [`Gather`] and [`Scatter`] bring a strip's tiles into scratch and
//! out again through the tile mover, and [`Results`] is where they go.

mod results;
mod tile;

use std::ops::Range;

pub(crate) use results::{Emit, Results};
use stridewise_index::{Loop, LoopNest, plumbing::stepped};
use stridewise_layout::{Layout, plumbing::PerAxis};
pub(crate) use tile::{Gather, Packing, Scatter, Scratch, scratch};

use crate::{
    engine::Prefetcher,
    mover::{Steps, Table},
    tuning::TABLE_LEN,
};

/// The loops over some `axes` of layouts, from their first elements, in the order of the first
/// layout's memory. Broadcast loops go outermost. The layouts agree on those axes' extents.
pub(crate) fn ordered_loops<const N: usize>(
    layouts: [&Layout; N],
    axes: impl Iterator<Item = usize>,
) -> (PerAxis<Loop<N>>, [isize; N]) {
    let (shape, strides) = (layouts[0].shape(), layouts.map(Layout::strides));
    let mut bases = [0; N];
    let mut loops = PerAxis::new();
    for axis in axes.filter(|&axis| shape[axis] != 1) {
        // An empty layout's strides mean nothing.
        let strides =
            std::array::from_fn(|at| if layouts[at].is_empty() { 0 } else { strides[at][axis] });
        let mut each = Loop { extent: shape[axis], strides };
        if each.strides[0] < 0 {
            bases = stepped(bases, each.strides, each.extent - 1);
            each.strides = each.strides.map(isize::wrapping_neg);
        }
        let distance = |it: &Loop<N>| (it.strides[0] as usize).wrapping_sub(1);
        loops.insert(loops.partition_point(|outer| distance(outer) >= distance(&each)), each);
    }
    (loops, bases)
}

/// [`ordered_loops`], merged.
pub(crate) fn ordered_nest<const N: usize>(
    layouts: [&Layout; N],
    axes: impl Iterator<Item = usize>,
) -> LoopNest<N> {
    let (loops, bases) = ordered_loops(layouts, axes);
    LoopNest::from_loops(loops, bases)
}

/// Whether the input's neighbours along `along` are nearer than along `across`.
pub(crate) fn is_nearer(along: isize, across: isize) -> bool {
    along.unsigned_abs().wrapping_sub(1) < across.unsigned_abs().wrapping_sub(1)
}

/// One strip: its lanes' positions in the nest, and the first one's offsets.
pub(crate) struct Strip<const N: usize> {
    pub lanes: Range<usize>,
    pub offsets: [isize; N],
}

/// A nest of lanes, cut into strips that share one table of offsets.
#[derive(Clone, Debug)]
pub(crate) struct Strips<'n, const N: usize> {
    nest: &'n LoopNest<N>,
    /// The loops that a strip spans, fastest first. The last has its extent inside a strip.
    loops: PerAxis<Loop<N>>,
    /// The lanes in a full strip.
    pub width: usize,
    /// The lanes in those loops before the cut.
    line: usize,
    /// The strips that those make.
    per_line: usize,
    pub count: usize,
}

impl<'n, const N: usize> Strips<'n, N> {
    /// Strips of at most `most` lanes. They span further loops while they have under `least`.
    pub fn new(nest: &'n LoopNest<N>, least: usize, most: usize) -> Self {
        let (mut loops, mut line, mut most) = (PerAxis::new(), 1, most.max(1));
        for &each in nest.loops().iter().rev() {
            if !loops.is_empty() {
                if line >= least.min(most).min(TABLE_LEN / 2) {
                    break;
                }
                most = most.min(TABLE_LEN);
            }
            loops.push(each);
            line *= each.extent;
        }
        let mut width = line;
        if let Some(last) = loops.last_mut().filter(|_| line > most) {
            let inside = line / last.extent;
            last.extent = most / inside;
            width = inside * last.extent;
        }
        let per_line = line.div_ceil(width.max(1));
        let count = nest.len() / line.max(1) * per_line;
        Strips { nest, loops, width, line, per_line, count }
    }

    /// Strip `number`, which is below the count.
    #[inline]
    pub fn get(&self, number: usize) -> Strip<N> {
        let (line, skipped) = match self.per_line {
            1 => (number, 0),
            per_line => (number / per_line, number % per_line * self.width),
        };
        let first = line * self.line + skipped;
        let offsets = self.nest.offsets_at(first).expect("the strip exists");
        Strip { lanes: first..first + self.width.min(self.line - skipped), offsets }
    }

    /// Fetches tiles of the first operand: a strip's lanes over the extents and strides `along`.
    pub fn prefetcher<'t>(
        &self,
        along: impl Iterator<Item = (usize, isize)> + Clone,
        width: usize,
        table: &'t mut Table,
    ) -> Prefetcher<'t> {
        let elements = self.width * along.clone().map(|(extent, _)| extent).product::<usize>();
        let loops = self.loops.iter().map(|each| (each.extent, each.strides[0])).chain(along);
        let mut loops = loops.map(|(extent, stride)| (extent, stride.wrapping_mul(width as isize)));
        Prefetcher::new(&mut loops, width, elements, table)
    }

    /// One operand's offsets from lane to lane, counted in units of `width`.
    #[inline]
    pub fn steps<'t>(&self, operand: usize, width: usize, table: &'t mut Table) -> Steps<'t> {
        if self.width <= 1 {
            return Steps::even(width as isize);
        }
        Steps::over(&self.loops, operand, width, table)
    }
}
