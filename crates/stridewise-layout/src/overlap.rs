//! Whether two indices meet on one offset.

use crate::{
    Layout, Overlap,
    diophantine::{Term, Terms, solve},
};

/// Candidates tried before giving up: a few milliseconds. The problem is NP-complete, but
/// layouts made by slicing need only a handful.
const DEFAULT_WORK: u64 = 100_000;

impl Layout {
    /// Whether two indices of this layout have the same offset, trying at most 100,000 candidates.
    ///
    /// ```
    /// # use stridewise_layout::{Layout, Overlap};
    /// assert_eq!(Layout::new([2, 2], [1, -1], 1)?.self_overlap(), Overlap::Yes);
    /// assert_eq!(Layout::new([4, 4], [3, 4], 0)?.self_overlap(), Overlap::No);
    /// # Ok::<(), stridewise_layout::LayoutError>(())
    /// ```
    #[inline]
    pub fn self_overlap(&self) -> Overlap {
        self.self_overlap_within(DEFAULT_WORK)
    }

    /// [`self_overlap`](Self::self_overlap), trying at most `work` candidates.
    #[inline]
    pub fn self_overlap_within(&self, work: u64) -> Overlap {
        if self.is_nested() { Overlap::No } else { self.search_self_overlap(work) }
    }

    /// Whether the two layouts share an offset, trying at most 100,000 candidates.
    pub fn overlap(&self, other: &Layout) -> Overlap {
        self.overlap_within(other, DEFAULT_WORK)
    }

    /// [`overlap`](Self::overlap), trying at most `work` candidates.
    pub fn overlap_within(&self, other: &Layout, mut work: u64) -> Overlap {
        let (Some(ours), Some(theirs)) = (self.span(), other.span()) else { return Overlap::No };
        if ours.end() < theirs.start() || theirs.end() < ours.start() {
            return Overlap::No;
        }
        // Walking up from our lowest offset and down from their highest must close the distance.
        let distance = *theirs.end() as i128 - *ours.start() as i128;
        solve(self.terms().chain(other.terms()).collect(), distance, &mut work)
    }

    /// Whether each stride is longer than the whole reach of the axes with shorter strides, as
    /// after any slicing and permuting of a contiguous layout. Such a layout never overlaps itself.
    #[inline]
    pub fn is_nested(&self) -> bool {
        // Quadratic, but at real ranks cheaper than sorting.
        let axes = || self.moving_axes().map(|(extent, stride)| (extent, stride.unsigned_abs()));
        self.is_empty()
            || axes().all(|(extent, stride)| {
                let inside = axes().filter(|&(_, other)| other <= stride);
                // The reaches add up to the width of the span, which fits `usize`.
                let reach: usize = inside.map(|(extent, stride)| (extent - 1) * stride).sum();
                stride > reach - (extent - 1) * stride
            })
    }

    fn terms(&self) -> impl Iterator<Item = Term> {
        self.moving_axes().filter(|&(_, stride)| stride != 0).map(|(extent, stride)| Term {
            weight: (stride as i128).abs(),
            bound: extent as i128 - 1,
        })
    }

    #[cold]
    fn search_self_overlap(&self, mut work: u64) -> Overlap {
        let crowded = |span: core::ops::RangeInclusive<isize>| {
            self.len - 1 > span.end().abs_diff(*span.start())
        };
        if self.span().is_some_and(crowded) || self.moving_axes().any(|(_, stride)| stride == 0) {
            return Overlap::Yes;
        }
        let mut terms: Terms = self.terms().collect();
        terms.sort_unstable_by_key(|term| term.weight);
        // Two indices collide if some differences, not all 0, weigh 0 in total. Let `heaviest`
        // be the last that is not 0; by symmetry it is positive. Shift each to start at 0.
        while let Some(heaviest) = terms.pop() {
            let reach: i128 = terms.iter().map(|term| term.weight * term.bound).sum();
            let either_way = terms.iter().map(|&term| Term { bound: 2 * term.bound, ..term });
            let positive = Term { bound: heaviest.bound - 1, ..heaviest };
            let equation = either_way.chain([positive]).collect();
            match solve(equation, reach - heaviest.weight, &mut work) {
                Overlap::No => {}
                answer => return answer,
            }
        }
        Overlap::No
    }
}
