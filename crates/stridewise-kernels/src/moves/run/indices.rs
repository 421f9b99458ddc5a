//! The indices of a take or a scatter.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use stridewise_access::View;
use stridewise_index::plumbing::stepped;
use stridewise_index::{Loop, LoopNest};

use crate::engine::tuning::{STREAM_AHEAD_BYTES, TABLE_LEN};
use crate::engine::{
    Integer, Isa, Machine, Source, Steps, Threads, Tile, erased, for_each_run, of_kind,
    prefetch_bytes,
};
use crate::error::{KernelError, Result};
use crate::moves::leaves::indices::{EntryStarts, INDEX_LEAVES, IndexLeaf};
use crate::moves::plan::lookup::{Lookup, Picked};
use crate::moves::tuning::LOOKUP_LEN;

#[inline(always)]
pub(crate) fn index_source<'s, I: Integer>(indices: &'s View<'_, I>) -> IndexSource<'s> {
    IndexSource { source: *erased(indices), leaf: const { of_kind::<I, _>(INDEX_LEAVES) } }
}

/// A view of integers, with their type erased.
#[derive(Clone, Copy)]
pub(crate) struct IndexSource<'i> {
    pub source: Source<'i>,
    pub leaf: &'static IndexLeaf,
}

/// Indices that pick only what exists.
pub(crate) struct Indices<'i> {
    of: &'i IndexSource<'i>,
    picked: Picked,
    isa: Isa,
    /// If they are not yet checked, a run with a wrong one sets this, and picks its first entry at index 0.
    any_wrong: Option<&'i AtomicBool>,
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
        Ok(Indices { of: self, picked, isa, any_wrong: None })
    }

    /// # Safety
    /// Each index picks something that exists.
    pub(super) unsafe fn unchecked(&'i self, picked: Picked, machine: Machine) -> Indices<'i> {
        Indices { of: self, picked, isa: machine.isa(), any_wrong: None }
    }

    /// Checks each run of indices as it is used. Panics if there is nothing to pick.
    pub(super) fn check_later(
        &'i self,
        picked: Picked,
        machine: Machine,
        any_wrong: &'i AtomicBool,
    ) -> Indices<'i> {
        assert!(picked.extent > 0);
        Indices { of: self, picked, isa: machine.isa(), any_wrong: Some(any_wrong) }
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
        if let Some(any_wrong) = self.any_wrong
            && (self.of.leaf.first_outside)(self.isa, &run, extent).is_some()
        {
            any_wrong.store(true, Ordering::Relaxed);
            return offsets.fill(firsts[0]);
        }
        (self.of.leaf.offsets)(
            self.isa,
            &run,
            EntryStarts { first: firsts[0], step: steps[0], extent, stride },
            offsets,
        );
    }

    /// Calls `visit` for runs that cover `entries`, in order. It gets the plain operand's offset,
    /// the indexed one's for each entry of the run and for some after it, and the run's length.
    /// `indexed` is only prefetched.
    ///
    /// # Safety
    /// The lookup was made for these indices.
    pub unsafe fn for_each_run(
        &self,
        lookup: &Lookup,
        indexed: &Source<'_>,
        entries: Range<usize>,
        visit: &mut dyn FnMut(isize, &[isize], usize),
    ) {
        let Loop { extent: run_len, strides: steps } = lookup.indexed.inner();
        let (mut table, width) = ([0; LOOKUP_LEN], indexed.width);
        // The hardware cannot guess from scattered reads that a whole lane is wanted.
        let is_far = indexed.machine().prefetches(indexed.layout.len().saturating_mul(width));
        let pitch = lookup.lane_pitch(self.picked, width).filter(|_| is_far);
        let lane_bytes = self.picked.extent.saturating_mul(width);
        let lead = pitch.map_or(0, |pitch| {
            pitch.wrapping_mul(STREAM_AHEAD_BYTES.div_ceil(lane_bytes.max(1)) as isize)
        });
        let (share, mut column) =
            (lane_bytes.div_ceil(run_len.max(1)), entries.start % run_len.max(1));
        let (mut start, mut filled) = (entries.start, 0);
        lookup.indexed.offsets().within(entries.clone()).for_each_run(|run| {
            let (mut firsts, mut left) = (run.offsets, run.len);
            while left > 0 {
                let len = left.min(LOOKUP_LEN - filled);
                if pitch.is_some() && column * share < lane_bytes {
                    let later = indexed.at(firsts[0].wrapping_add(lead));
                    let bytes = (len * share).min(lane_bytes - column * share);
                    prefetch_bytes(later.wrapping_add(column * share), bytes);
                }
                column = if column + len < run_len { column + len } else { 0 };
                // SAFETY: the lookup's second operand stays within the indices.
                unsafe { self.offsets(firsts, steps, &mut table[filled..filled + len]) };
                (firsts, left, filled) = (stepped(firsts, steps, len), left - len, filled + len);
                if filled == LOOKUP_LEN || start + filled == entries.end {
                    let mut rest = &table[..filled];
                    for_each_run(&lookup.plain, start..start + filled, &mut |first, len| {
                        visit(first, rest, len);
                        rest = &rest[len..];
                    });
                    (start, filled) = (start + filled, 0);
                }
            }
        });
    }
}
