//! A source that computes each tile, where another would lend or stage it.

use std::mem::MaybeUninit;
use std::{fmt, slice};

use bytemuck::NoUninit;
use stridewise_layout::Layout;
use stridewise_layout::plumbing::PerAxis;
use stridewise_output::plumbing::Runs;

use super::address::Address;
use super::feeder::Feeder;
use super::outlet::Feeds;
use crate::engine::arch::{Isa, no_places};
use crate::engine::mover::place_for;
use crate::engine::plan::guide::guide;
use crate::engine::plan::plane::{Loops, MOST_INPUTS, OPERANDS, Plane, Strided, common_shape};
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

    /// The loop over an axis. What is no input has no stride, and so keeps no two loops from merging.
    pub(crate) fn axis_loop(&self, axis: usize) -> Loops {
        let mut each = self.loops[axis];
        (self.count + 1..OPERANDS).chain([0]).for_each(|unused| each.strides[unused] = 0);
        each
    }

    /// The operand that is most worth prefetching, with its first element and its width.
    pub(crate) fn largest_input(&self) -> (usize, Address, usize) {
        (self.largest + 1, self.inputs[self.largest].0, self.inputs[self.largest].1)
    }
}

impl Formula<dyn Compute + '_> {
    /// Computes a plane that is not empty. Operand 0 is the room, where its columns are neighbours.
    ///
    /// # Safety
    /// The offsets lead to the inputs' elements. The room is this thread's, is aligned for the values, and
    /// has a place for each. Its rows ascend.
    pub(super) unsafe fn compute(
        &self,
        isa: Isa,
        plane: &Plane,
        offsets: [isize; OPERANDS],
        room: *mut u8,
    ) {
        let inputs: [_; MOST_INPUTS] = std::array::from_fn(|input| {
            let (first, width) = self.inputs[input];
            (first.bytes(offsets[input + 1], width).cast_const(), width)
        });
        let feeder = Feeder {
            plane,
            first: offsets[0],
            inputs: &inputs[..self.count],
            is_ordered: false,
            isa,
        };
        // SAFETY: the invariant covers the inputs, and the caller the rest.
        unsafe { feeder.feed(&mut |runs, feeds| self.closure.compute(isa, room, runs, feeds)) }
    }
}

impl<C: ?Sized> fmt::Debug for Formula<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Formula").field("shape", &self.guide.shape()).finish_non_exhaustive()
    }
}
