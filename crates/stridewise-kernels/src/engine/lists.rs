//! Sorting items into a list for each label. Groups and scatters both find what belongs together so.

#![forbid(unsafe_code)]

/// A stable counting sort. Each item is first counted, and then placed, in the same order.
pub(crate) struct LabelCounts<'c>(&'c mut [usize]);

impl<'c> LabelCounts<'c> {
    /// There is room for a number for each label. Once all items are placed, it has where each list ends.
    #[inline]
    pub fn new(room: &'c mut [usize]) -> Self {
        room.fill(0);
        LabelCounts(room)
    }

    #[inline(always)]
    pub fn count(&mut self, label: usize) {
        self.0[label] += 1;
    }

    /// Lays the lists end to end, and says how many items they have.
    #[inline]
    pub fn lay_out(self) -> (LabelPlaces<'c>, usize) {
        let total = self.0.iter_mut().fold(0, |start, it| start + std::mem::replace(it, start));
        (LabelPlaces(self.0), total)
    }
}

/// Where the next item of each list goes.
pub(crate) struct LabelPlaces<'c>(&'c mut [usize]);

impl LabelPlaces<'_> {
    #[inline(always)]
    pub fn place(&mut self, label: usize) -> usize {
        self.0[label] += 1;
        self.0[label] - 1
    }
}
