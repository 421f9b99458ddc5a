//! Where a layout's offsets lie.

use core::ops::RangeInclusive;

use crate::Layout;

impl Layout {
    /// Whether logical order visits consecutive offsets. True of every empty layout.
    #[inline]
    pub fn is_row_major(&self) -> bool {
        self.is_empty() || walks_by(1, self.moving_axes().rev())
    }

    /// Whether the [`transpose`](Self::transpose) is row-major. True of every empty layout.
    #[inline]
    pub fn is_column_major(&self) -> bool {
        self.is_empty() || walks_by(1, self.moving_axes())
    }

    /// The one step that leads from each element to the next in logical order, if there is one.
    /// With fewer than two elements it is 1.
    ///
    /// ```
    /// # use stridewise_layout::Layout;
    /// assert_eq!(Layout::new([2, 3], [-6, -2], 10)?.single_step(), Some(-2));
    /// assert_eq!(Layout::padded([2, 3], [4])?.single_step(), None);
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    #[inline]
    pub fn single_step(&self) -> Option<isize> {
        match self.moving_axes().next_back() {
            Some((_, step)) if !self.is_empty() => {
                walks_by(step, self.moving_axes().rev()).then_some(step)
            }
            _ => Some(1),
        }
    }

    /// The lowest and highest offsets reached, or `None` for an empty layout.
    #[inline(always)]
    pub fn span(&self) -> Option<RangeInclusive<isize>> {
        if self.is_empty() {
            return None;
        }
        let (mut low, mut high) = (self.offset, self.offset);
        for (extent, stride) in self.axes() {
            let reach = stride.wrapping_mul(extent as isize - 1);
            if stride < 0 {
                low = low.wrapping_add(reach);
            } else {
                high = high.wrapping_add(reach);
            }
        }
        Some(low..=high)
    }
}

#[inline]
fn walks_by(step: isize, mut fastest_first: impl Iterator<Item = (usize, isize)>) -> bool {
    let mut expected = Some(step);
    fastest_first.all(|(extent, stride)| {
        let follows = expected == Some(stride);
        expected = stride.checked_mul(extent as isize);
        follows
    })
}
