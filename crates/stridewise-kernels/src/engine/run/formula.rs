//! A source that computes each tile, where another would lend or stage it.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::{fmt, slice};

use bytemuck::NoUninit;
use stridewise_index::plumbing::stepped;
use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axes, Layout};
use stridewise_output::plumbing::Runs;

use super::address::Address;
use super::feeder::Feeder;
use super::outlet::Feeds;
use super::scratch::Region;
use crate::engine::arch::{Isa, no_places};
use crate::engine::mover::place_for;
use crate::engine::plan::batches::{AxisOrder, LaneOrder};
use crate::engine::plan::guide::guide;
use crate::engine::plan::placement::Packing;
use crate::engine::plan::plane::{Loops, MOST_INPUTS, OPERANDS, Plane, Strided, common_shape};
use crate::engine::tuning::LONG_ROW_LEN;
use crate::error::Result;

/// The loop of a formula's closure.
pub trait Compute: Sync {
    /// Writes the results of some runs, whose offsets count from `room`.
    ///
    /// # Safety
    /// The feeds have the closure's values, and the step is 1. The places are aligned and ascend. They are
    /// this thread's to write, and so is what lies between them.
    unsafe fn compute(&self, isa: Isa, room: *mut u8, runs: &Runs, feeds: &Feeds);
}

/// [`Compute::compute`], by a function of a run and an index.
///
/// # Safety
/// The duties of that.
#[inline(always)]
pub(super) unsafe fn compute_with<U: NoUninit>(
    isa: Isa,
    room: *mut u8,
    runs: &Runs,
    value: impl Fn(usize, usize) -> U,
) {
    let first = place_for::<MaybeUninit<U>>(room).wrapping_offset(runs.first);
    // SAFETY: the caller vouches for the places.
    unsafe {
        let places =
            slice::from_raw_parts_mut(first, (runs.count - 1) * runs.pitch as usize + runs.len);
        isa.visit_runs(
            (places, no_places()),
            runs.pitch as usize,
            [runs.count, runs.len],
            #[inline(always)]
            move |run, index, place, ()| _ = place.write(value(run, index)),
        )
    }
}

/// Some inputs that broadcast together, and what is computed from them.
// Invariant: while it lives, the loops lead from each input's address to what `closure` reads. That
// makes values of `width` bytes, none of which is uninitialised.
pub struct Formula<C: ?Sized> {
    guide: Layout,
    width: usize,
    /// One for each axis. Operand 0 is unused.
    loops: PerAxis<Loops>,
    /// The first element of each, and its width.
    inputs: [(Address, usize); MOST_INPUTS],
    count: usize,
    /// The input with the most bytes.
    largest: usize,
    closure: C,
}

impl<C> Formula<C> {
    /// # Safety
    /// Each source is the first element of a view and its strides. They and `closure` keep the invariant.
    #[inline(always)]
    pub(super) unsafe fn new(
        sources: &[(Address, Strided<'_>)],
        closure: C,
        width: usize,
    ) -> Result<Self> {
        let Formula { guide, loops, inputs, count, largest, .. } = Formula::of(sources)?;
        Ok(Formula { guide, width, loops, inputs, count, largest, closure })
    }
}

impl Formula<()> {
    fn of(sources: &[(Address, Strided<'_>)]) -> Result<Self> {
        let room = &mut None;
        let dense = &Layout::row_major(common_shape(sources.iter().map(|it| it.1.shape), room)?)?;
        let mut operands = [Strided::new(dense, 0); OPERANDS];
        let mut inputs = [(Address::NONE, 0); MOST_INPUTS];
        for (input, &(first, strided)) in sources.iter().enumerate() {
            (operands[input + 1], inputs[input]) = (strided, (first, strided.width));
        }
        let (loops, guide) = guide(&operands[..=sources.len()])?;
        let bytes = |&input: &usize| {
            sources[input]
                .1
                .shape
                .iter()
                .fold(inputs[input].1, |bytes, &it| bytes.saturating_mul(it))
        };
        let largest = (0..sources.len()).rev().max_by_key(bytes).expect("there is an input");
        Ok(Formula { guide, width: 0, loops, inputs, count: sources.len(), largest, closure: () })
    }
}

impl<C: ?Sized> Formula<C> {
    pub(crate) fn guide(&self) -> &Layout {
        &self.guide
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    /// The inputs' offsets over some axes, in the order given.
    fn nest(
        &self,
        axes: &mut dyn Iterator<Item = usize>,
        is_backwards: bool,
    ) -> LoopNest<OPERANDS> {
        let (mut loops, mut bases) = (PerAxis::new(), [0; OPERANDS]);
        for mut each in axes.map(|axis| self.loops[axis]) {
            // What is no input must not keep two loops from merging.
            for unused in (self.count + 1..OPERANDS).chain([0]) {
                each.strides[unused] = 0;
            }
            if is_backwards {
                bases = stepped(bases, each.strides, each.extent.saturating_sub(1));
                each.strides = each.strides.map(isize::wrapping_neg);
            }
            loops.push(each);
        }
        LoopNest::from_loops(loops.iter().copied(), bases)
    }
}

impl<C: ?Sized> fmt::Debug for Formula<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Formula").field("shape", &self.guide.shape()).finish_non_exhaustive()
    }
}

/// A formula's lanes, numbered as the batches of its layout number them.
pub(crate) struct FormulaLanes<'f> {
    formula: &'f Formula<dyn Compute + 'f>,
    /// Over the lanes, and along one.
    nests: [LoopNest<OPERANDS>; 2],
}

impl<'f> FormulaLanes<'f> {
    /// Its lanes over `axes`.
    pub fn new(formula: &'f Formula<dyn Compute + 'f>, axes: Axes, order: LaneOrder) -> Self {
        let guide = formula.guide();
        let in_memory = |axes: Axes| formula.nest(&mut AxisOrder::of(guide, axes).axes(), false);
        let lane = match order {
            LaneOrder::Memory => in_memory(axes),
            _ => formula.nest(&mut axes.iter(), order == LaneOrder::Backwards),
        };
        FormulaLanes { formula, nests: [in_memory(axes.complement(guide.rank())), lane] }
    }

    /// The input that is most worth prefetching: its address at a lane, which need not exist, the bytes
    /// from there to the next lane, and its width.
    pub fn leading_input(&self, lane: usize) -> (*const u8, isize, usize) {
        let (formula, [kept, _]) = (self.formula, &self.nests);
        let ((first, width), operand) = (formula.inputs[formula.largest], formula.largest + 1);
        let offset = kept.offsets_at(lane).map_or(0, |offsets| offsets[operand]);
        (
            first.bytes(offset, width),
            kept.inner().strides[operand].wrapping_mul(width as isize),
            width,
        )
    }

    /// Computes the values at `indices` of some lanes into `room`.
    ///
    /// # Safety
    /// The room is this thread's, is aligned for the values, and has a place for each.
    pub unsafe fn compute(
        &self,
        isa: Isa,
        [lanes, indices]: [Range<usize>; 2],
        packing: Packing,
        room: Region,
    ) {
        let ([outer, inner], [rows, columns]) = match (packing, &self.nests) {
            (Packing::Lanes(_), [kept, lane]) => ([kept, lane], [lanes, indices]),
            (Packing::Rows(_), [kept, lane]) => ([lane, kept], [indices, lanes]),
        };
        // The two loops of a plane, for an output whose positions are `step` apart.
        let placed = |Plane { mut rows, mut columns, .. }: Plane, step: usize| {
            columns.strides[0] = step as isize;
            rows.strides[0] = step.wrapping_mul(columns.extent) as isize;
            [rows, columns]
        };
        Plane::for_each_in(outer, rows.clone(), |plane, row, above| {
            let [far, near] = placed(plane, packing.pitch());
            Plane::for_each_in(inner, columns.clone(), |plane, column, beside| {
                let [runs, run] = placed(plane, 1);
                let mut offsets = stepped(above, beside, 1);
                offsets[0] =
                    ((row - rows.start) * packing.pitch() + column - columns.start) as isize;
                // A call of the closure's loop covers the run and one more loop.
                let prefers_runs = runs.extent > near.extent
                    || (runs.extent > 1
                        && run.extent < LONG_ROW_LEN
                        && runs.extent * run.extent >= near.extent);
                let [repeated, rows] = if prefers_runs { [near, runs] } else { [runs, near] };
                for offsets in
                    positions(far, offsets).flat_map(|offsets| positions(repeated, offsets))
                {
                    let plane = Plane { rows, columns: run, axes: 0 };
                    // SAFETY: these are some of those values, and their places in the room.
                    unsafe { self.compute_plane(isa, &plane, offsets, room) };
                }
            });
        });
    }

    /// # Safety
    /// As for [`compute`](Self::compute), with operand 0 in the room.
    unsafe fn compute_plane(
        &self,
        isa: Isa,
        plane: &Plane,
        offsets: [isize; OPERANDS],
        room: Region,
    ) {
        let formula = self.formula;
        let inputs: [_; MOST_INPUTS] = std::array::from_fn(|input| {
            let (first, width) = formula.inputs[input];
            (first.bytes(offsets[input + 1], width).cast_const(), width)
        });
        let inputs = &inputs[..formula.count];
        let feeder = Feeder { plane, first: offsets[0], inputs, is_ordered: false, isa };
        // SAFETY: the formula's invariant covers the inputs, and the caller the room.
        unsafe {
            feeder.feed(&mut |runs, feeds| formula.closure.compute(isa, room.start(), runs, feeds))
        }
    }
}

fn positions(
    Loop { extent, strides }: Loops,
    first: [isize; OPERANDS],
) -> impl Iterator<Item = [isize; OPERANDS]> {
    (0..extent).map(move |index| stepped(first, strides, index))
}
