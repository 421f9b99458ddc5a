//! The only code that knows an index's type: checking indices, and turning them into offsets.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use stridewise_index::LoopNest;
use stridewise_layout::Layout;

use crate::{
    Integer, KernelError, Machine, Number, Result, Threads,
    engine::relative_nest,
    operand::{Address, Operand},
};

/// The axis that indices pick along.
#[derive(Clone, Copy, Debug)]
pub(super) struct Picked {
    pub axis: usize,
    pub extent: usize,
    pub stride: isize,
}

impl Picked {
    /// `layout` is canonical.
    pub fn new(layout: &Layout, axis: usize) -> Picked {
        Picked { axis, extent: layout.shape()[axis], stride: layout.strides()[axis] }
    }
}

type Decode = unsafe fn(Address, Picked, &LoopNest<2>, Range<usize>, &mut [isize]);

/// Indices that are all in range, with their type erased.
#[derive(Clone, Copy)]
pub(super) struct Indices {
    first: Address,
    picked: Picked,
    decode: Decode,
}

impl Indices {
    /// An error names the first index, in logical order, that is out of range.
    pub fn check<I: Integer>(
        indices: &Operand<'_, I>,
        picked: Picked,
        machine: Machine,
        threads: Threads<'_>,
    ) -> Result<Indices> {
        let (first, Picked { axis, extent, .. }) = (indices.first(), picked);
        // Casts from floats saturate, which gives the type's own limits.
        let least = f64::NEG_INFINITY.cast::<I>().cast::<i128>().max(-(extent as i128)).cast::<I>();
        let most = I::try_from(extent.saturating_sub(1)).unwrap_or(f64::INFINITY.cast());
        let is_wrong = move |offset: isize| {
            // SAFETY: the walks below give only offsets of the view.
            let index = unsafe { first.at::<I>(offset).read() };
            (index < least) | (index > most) | (extent == 0)
        };

        let logical = relative_nest([indices.layout]);
        let distinct = logical.loops().iter().copied().filter(|each| each.strides != [0]);
        let distinct = LoopNest::from_loops(distinct, [0]).into_memory_order();
        let bytes = distinct.len().saturating_mul(size_of::<I>());
        let any_wrong = AtomicBool::new(false);
        threads.at_most(machine.useful_threads(bytes)).divide(distinct.len(), &|positions| {
            let walk = distinct.offsets().within(positions);
            let found = walk.fold(false, |found, [offset]| found | is_wrong(offset));
            any_wrong.fetch_or(found, Ordering::Relaxed);
        });
        if !any_wrong.into_inner() {
            return Ok(Indices { first, picked, decode: decode::<I> });
        }
        let mut walk = logical.offsets().enumerate();
        let (position, [offset]) =
            walk.find(|&(_, [offset])| is_wrong(offset)).expect("it was just seen");
        // SAFETY: the offset is one of the view's.
        let index = format!("{:?}", unsafe { first.at::<I>(offset).read() });
        Err(KernelError::IndexOutOfRange { index, position, axis, extent })
    }

    /// Writes, for each of `positions`, the offset of the element that its index picks.
    ///
    /// # Safety
    /// The indices are still borrowed. Operand 0 of `nest` is the indexed view without its picked
    /// axis, and operand 1 stays within the indices.
    #[inline]
    pub unsafe fn offsets(&self, nest: &LoopNest<2>, positions: Range<usize>, out: &mut [isize]) {
        // SAFETY: the caller's duty; `check` paired the function with the address.
        unsafe { (self.decode)(self.first, self.picked, nest, positions, out) }
    }
}

/// # Safety
/// As for [`Indices::offsets`], and `first` is the first of some checked `I`s.
unsafe fn decode<I: Integer>(
    first: Address,
    Picked { extent, stride, .. }: Picked,
    nest: &LoopNest<2>,
    positions: Range<usize>,
    mut out: &mut [isize],
) {
    let [step, index_step] = nest.inner().strides;
    nest.offsets().within(positions).for_each_run(|run| {
        let offsets = out.split_off_mut(..run.len).expect("there is room for each position");
        for (at, offset) in (0..).zip(offsets) {
            // SAFETY: the caller's duty.
            let index: isize =
                unsafe { first.at::<I>(run.offsets[1] + at * index_step).read() }.cast();
            let index = if index < 0 { index + extent as isize } else { index };
            *offset = run.offsets[0] + at * step + index * stride;
        }
    });
}
