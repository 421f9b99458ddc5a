//! An output as an iterator of places to write.

use core::ops::Range;

use stridewise_access::{iter::Iter, plumbing::Items};
use stridewise_index::LoopNest;

use crate::sink::Sink;

/// One position of an output, to be written at most once.
///
/// ```
/// use stridewise_output::Output;
///
/// let mut lengths = [0; 2];
/// let mut writer = (&mut lengths).transform(str::len).writer();
/// writer.slots()?.zip(["one", "three"]).for_each(|(slot, word)| slot.write(word));
/// assert_eq!(lengths, [3, 5]);
/// # Ok::<(), stridewise_output::OutputError>(())
/// ```
// Invariant: `offset` is the sink's, and nothing else reaches its place.
#[derive(Debug)]
pub struct Slot<'w, S> {
    sink: &'w S,
    offset: isize,
}

impl<S: Sink> Slot<'_, S> {
    /// Writes the position.
    #[inline(always)]
    pub fn write(self, value: S::Value) {
        // SAFETY: the invariant.
        unsafe { self.sink.put(self.offset, value) }
    }
}

/// Makes [`Iter`] yield [`Slot`]s.
#[derive(Debug)]
pub struct Slots<'w, S>(&'w S);

impl<'w, S: Sink> Slots<'w, S> {
    /// # Safety
    /// `positions` reach distinct places, which nothing else does for `'w`.
    pub(crate) unsafe fn of(sink: &'w S, positions: Range<usize>) -> Iter<Self> {
        // SAFETY: the caller's duty.
        unsafe { Iter::new(LoopNest::from(sink.layout()).offsets().within(positions), Slots(sink)) }
    }
}

// SAFETY: a duplicate has the same sink. A slot writes only its own position, and is not `Clone`.
unsafe impl<'w, S: Sink> Items<1> for Slots<'w, S> {
    type Item = Slot<'w, S>;

    fn duplicate(&self) -> Self {
        Slots(self.0)
    }

    #[inline(always)]
    unsafe fn item(&mut self, [offset]: [isize; 1]) -> Slot<'w, S> {
        Slot { sink: self.0, offset }
    }
}
