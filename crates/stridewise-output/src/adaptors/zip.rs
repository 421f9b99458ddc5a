//! The adaptor that feeds two outputs.

use stridewise_layout::Layout;

use crate::{
    Result,
    blocks::{Block, Blocks},
    locate::Locator,
    sink::{Duplicate, Runs, Sink, Store, sealed::Sealed},
};

/// Takes pairs and sends each half to one output. Made by [`Output::zip`](crate::Output::zip).
// Invariant: `layout` is row-major, and both sinks have its shape.
#[derive(Debug)]
#[must_use = "an output does nothing until it is written to"]
pub struct Zip<A, B> {
    first: A,
    second: B,
    locators: [Locator; 2],
    layout: Layout,
}

impl<A: Sink, B: Sink> Zip<A, B> {
    pub(crate) fn new(mut first: A, mut second: B) -> Result<Self> {
        if A::FLAT && !B::FLAT {
            first.conform(second.layout().shape())?;
        } else {
            second.conform(first.layout().shape())?;
        }
        let layout = Layout::row_major(first.layout().shape())?;
        let locators = [Locator::new(first.layout()), Locator::new(second.layout())];
        Ok(Zip { first, second, locators, layout })
    }

    /// # Safety
    /// As for [`Sink::put`].
    #[inline(always)]
    unsafe fn put_by(&self, locators: &mut [Locator; 2], at: isize, pair: (A::Value, B::Value)) {
        let first = locators[0].offset_in(&self.first, at as usize);
        let second = locators[1].offset_in(&self.second, at as usize);
        // SAFETY: each offset is that of the same position in its own sink.
        unsafe {
            self.first.put(first, pair.0);
            self.second.put(second, pair.1);
        }
    }
}

impl<A, B> Sealed for Zip<A, B> {}

impl<A: Sink, B: Sink> Sink for Zip<A, B> {
    type Value = (A::Value, B::Value);
    type Done = (A::Done, B::Done);
    // Offsets are positions in any case, but only two flat sinks can take on any shape.
    const FLAT: bool = A::FLAT && B::FLAT;
    const UNINIT: bool = A::UNINIT || B::UNINIT;
    const WIDTH: usize = A::WIDTH + B::WIDTH;

    fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Only a flat sink changes, and its locator does not depend on the shape.
    fn conform(&mut self, shape: &[usize]) -> Result<()> {
        self.first.conform(shape)?;
        self.second.conform(shape)?;
        self.layout = Layout::row_major(shape)?;
        Ok(())
    }

    fn check_disjoint(&self) -> Result<()> {
        self.first.check_disjoint().and_then(|()| self.second.check_disjoint())
    }

    fn address(&self) -> usize {
        self.first.address().max(self.second.address())
    }

    #[inline(always)]
    unsafe fn put(&self, position: isize, pair: Self::Value) {
        // SAFETY: the caller's duty.
        unsafe { self.put_by(&mut { self.locators }, position, pair) }
    }

    #[inline(always)]
    unsafe fn put_runs(
        &self,
        store: &mut impl Store,
        runs: Runs,
        mut pair: impl FnMut(usize, usize) -> Self::Value,
    ) {
        if const { A::LENDS && B::LENDS }
            && let Some(blocks) = Blocks::new([self.first.layout(), self.second.layout()], runs)
        {
            for Block { corner: [run, index], advance, size, offsets, pitches } in blocks {
                let first = (self.first.lend().wrapping_offset(offsets[0]), pitches[0]);
                let second = (self.second.lend().wrapping_offset(offsets[1]), pitches[1]);
                let pair = &mut pair;
                // SAFETY: the blocks cover the caller's positions once. Each sink has memory of its own,
                // with nothing to drop.
                unsafe {
                    store.write_pairs(
                        (first, second),
                        size,
                        #[inline(always)]
                        move |row, at| pair(run + row * advance[0], index + row * advance[1] + at),
                    )
                };
            }
            return;
        }
        let mut locators = self.locators;
        for run in 0..runs.count {
            for index in 0..runs.len {
                // SAFETY: the caller's duty.
                unsafe { self.put_by(&mut locators, runs.offset(run, index), pair(run, index)) };
            }
        }
    }

    unsafe fn finish(self) -> Self::Done {
        // SAFETY: each position written here was written in both.
        unsafe { (self.first.finish(), self.second.finish()) }
    }
}

impl<A: Duplicate, B: Duplicate> Duplicate for Zip<A, B> {
    unsafe fn duplicate(&self) -> Self {
        // SAFETY: the caller's duty.
        let (first, second) = unsafe { (self.first.duplicate(), self.second.duplicate()) };
        Zip { first, second, locators: self.locators, layout: self.layout.clone() }
    }
}
