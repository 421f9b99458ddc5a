//! The indices of a take or a scatter.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, Ordering},
};

use stridewise_index::LoopNest;

use super::{address::Source, axis::for_each_run, threads::Threads};
use crate::{
    arch::Isa,
    error::{KernelError, Result},
    leaves::indices::{Entries, IndexLeaf},
    machine::Machine,
    mover::{Steps, Tile},
    plan::lookup::{Lookup, Picked},
    tuning::TABLE_LEN,
};

/// A view of integers, with their type erased.
#[derive(Clone, Copy)]
pub(crate) struct IndexSource<'i> {
    pub source: Source<'i>,
    pub leaf: &'static IndexLeaf,
}

/// Indices that are all in range.
pub(super) struct Indices<'i> {
    of: &'i IndexSource<'i>,
    picked: Picked,
    isa: Isa,
}

impl<'i> IndexSource<'i> {
    /// # Safety
    /// `len` indices, `step` apart from `first`, are the source's.
    #[inline]
    unsafe fn run(&self, first: isize, step: isize, len: usize) -> Tile<'i> {
        let width = self.source.width;
        let size = if step == 1 { [1, len] } else { [len, 1] };
        // SAFETY: the source is a shared view of integers.
        unsafe {
            Tile::new(
                self.source.at(first),
                Steps::even(step.wrapping_mul(width as isize)),
                size,
                width,
            )
        }
    }

    /// An error names the first index, in logical order, that is out of range.
    #[inline]
    pub(super) fn check(
        &'i self,
        picked: Picked,
        machine: Machine,
        threads: Threads<'_>,
    ) -> Result<Indices<'i>> {
        let (layout, isa) = (self.source.layout, machine.isa());
        let is_quick = layout.len() <= TABLE_LEN
            && layout.single_step().is_some_and(|step| {
                // SAFETY: that step leads through all the indices.
                let run = (!layout.is_empty()).then(|| unsafe { self.run(0, step, layout.len()) });
                run.is_none_or(|run| (self.leaf.first_outside)(isa, &run, picked.extent).is_none())
            });
        if !is_quick {
            self.check_all(picked, machine, threads)?;
        }
        Ok(Indices { of: self, picked, isa })
    }

    /// An index that is broadcast is read once, however many positions it has.
    fn check_all(
        &self,
        Picked { axis, extent, .. }: Picked,
        machine: Machine,
        threads: Threads<'_>,
    ) -> Result<()> {
        let (layout, isa) = (self.source.layout, machine.isa());
        let logical = LoopNest::from(layout);
        let distinct = LoopNest::from_loops(
            logical.loops().iter().copied().filter(|each| each.strides != [0]),
            [0],
        );
        let find = |nest: &LoopNest<1>, positions: Range<usize>| {
            let (mut found, mut position) = (None, positions.start);
            for_each_run(nest, positions, &mut |first, len| {
                if found.is_none() {
                    // SAFETY: the nest stays within the source.
                    let run = unsafe { self.run(first, nest.inner().strides[0], len) };
                    found = (self.leaf.first_outside)(isa, &run, extent)
                        .map(|(at, text)| (position + at, text));
                }
                position += len;
            });
            found
        };
        let (in_memory, any_wrong) = (distinct.clone().into_memory_order(), AtomicBool::new(false));
        let threads = threads
            .at_most(machine.useful_threads(distinct.len().saturating_mul(self.source.width)));
        threads.divide(distinct.len(), &|positions| {
            _ = any_wrong.fetch_or(find(&in_memory, positions).is_some(), Ordering::Relaxed)
        });
        if !any_wrong.into_inner() {
            return Ok(());
        }
        let (mut rest, index) = find(&distinct, 0..distinct.len()).expect("it was just seen");
        // Its first position is at 0 along each broadcast axis.
        let (mut position, mut inside) = (0, 1);
        for each in logical.loops().iter().rev() {
            if each.strides != [0] {
                (position, rest) = (position + rest % each.extent * inside, rest / each.extent);
            }
            inside *= each.extent;
        }
        Err(KernelError::IndexOutOfRange { index, position, axis, extent })
    }
}

impl Indices<'_> {
    /// Writes the offsets that some evenly spaced indices pick, for entries that are `steps[0]`
    /// apart from `firsts[0]`.
    ///
    /// # Safety
    /// As many indices as there are offsets, `steps[1]` apart from `firsts[1]`, are the source's.
    #[inline]
    pub unsafe fn offsets(&self, firsts: [isize; 2], steps: [isize; 2], offsets: &mut [isize]) {
        let Picked { extent, stride, .. } = self.picked;
        // SAFETY: the caller vouches for the run.
        let run = unsafe { self.of.run(firsts[1], steps[1], offsets.len()) };
        (self.of.leaf.offsets)(
            self.isa,
            &run,
            Entries { first: firsts[0], step: steps[0], extent, stride },
            offsets,
        );
    }

    /// Calls `visit` for runs that cover `entries`, in order. It gets the plain operand's offset,
    /// the indexed one's for each entry of the run and for some after it, and the run's length.
    ///
    /// # Safety
    /// The lookup was made for these indices.
    pub unsafe fn for_each_run(
        &self,
        lookup: &Lookup,
        entries: Range<usize>,
        visit: &mut dyn FnMut(isize, &[isize], usize),
    ) {
        let (mut table, steps) = ([0; TABLE_LEN], lookup.indexed.inner().strides);
        for start in entries.clone().step_by(TABLE_LEN) {
            let batch = start..entries.end.min(start + TABLE_LEN);
            let mut rest = &mut table[..batch.len()];
            lookup.indexed.offsets().within(batch.clone()).for_each_run(|run| {
                let offsets = rest.split_off_mut(..run.len).expect("there is room for each entry");
                // SAFETY: the lookup's second operand stays within the indices.
                unsafe { self.offsets(run.offsets, steps, offsets) };
            });
            let mut rest = &table[..batch.len()];
            for_each_run(&lookup.plain, batch, &mut |first, len| {
                visit(first, rest, len);
                rest = &rest[len..];
            });
        }
    }
}
