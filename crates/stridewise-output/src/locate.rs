//! From a position in logical order to its offset.

use stridewise_layout::Layout;

use crate::sink::Sink;

/// Finds offsets in one layout, remembering the evenly spaced stretch that it last visited.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Locator {
    first: usize,
    len: usize,
    offset: isize,
    step: isize,
    /// Whether the stretch is the whole layout. Being constant, it lifts the test out of loops.
    whole: bool,
}

impl Locator {
    #[inline]
    pub fn new(layout: &Layout) -> Locator {
        let step = layout.single_step();
        let (offset, whole) = (layout.offset(), step.is_some());
        Locator { first: 0, len: 0, offset, step: step.unwrap_or(0), whole }
    }

    /// The offset of `position`, which is below the length of the sink that this was made for.
    #[inline(always)]
    pub fn offset_in<S: Sink>(&mut self, sink: &S, position: usize) -> isize {
        if S::FLAT {
            return position as isize;
        }
        if !self.whole && position.wrapping_sub(self.first) >= self.len {
            self.find_row(sink.layout(), position);
        }
        self.offset + (position - self.first) as isize * self.step
    }

    #[inline(always)]
    fn find_row(&mut self, layout: &Layout, position: usize) {
        let mut axes = layout.shape().iter().zip(layout.strides()).rev().filter(|axis| *axis.0 > 1);
        let Some((&len, &step)) = axes.next() else { return };
        let (mut row, mut offset) = (position / len, layout.offset());
        let first = row * len;
        for (&extent, &stride) in axes {
            offset += (row % extent) as isize * stride;
            row /= extent;
        }
        (self.first, self.len, self.offset, self.step) = (first, len, offset, step);
    }
}
