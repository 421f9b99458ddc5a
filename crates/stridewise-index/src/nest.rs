//! The joint loop nest of several layouts.

use core::{array, cmp::Reverse, fmt, ops::Range};

use stridewise_layout::{
    Layout,
    plumbing::{PerAxis, Tuple},
};

use crate::{IndexError, Result};

/// `offsets + count × strides`. Wrapping is exact wherever the result is an element's offset.
#[inline(always)]
pub fn stepped<const N: usize>(
    mut offsets: [isize; N],
    strides: [isize; N],
    count: usize,
) -> [isize; N] {
    for operand in 0..N {
        offsets[operand] = offsets[operand].wrapping_add(strides[operand].wrapping_mul(count as _));
    }
    offsets
}

/// Share `part` of `0..len` cut into `parts` nearly equal ranges.
#[inline]
pub fn share(len: usize, part: usize, parts: usize) -> Range<usize> {
    let boundary = |part: usize| len / parts * part + part.min(len % parts);
    boundary(part)..boundary(part + 1)
}

/// One loop of a [`LoopNest`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loop<const N: usize> {
    /// The number of iterations.
    pub extent: usize,
    /// How far each operand moves in one iteration, in elements.
    pub strides: [isize; N],
}

impl<const N: usize> Loop<N> {
    /// A loop that runs once.
    pub const ONCE: Self = Loop { extent: 1, strides: [1; N] };

    /// Whether `outer` picks up where this loop ends, for every operand.
    #[inline(always)]
    fn continues_into(&self, outer: &Self) -> bool {
        let ends = |n: usize| self.strides[n].checked_mul(self.extent as isize);
        (0..N).all(|n| ends(n) == Some(outer.strides[n]))
    }

    /// Takes in the loop around this one, if together they are one loop.
    #[doc(hidden)]
    #[inline(always)]
    pub fn absorb(&mut self, outer: Self) -> bool {
        match (self.extent, outer.extent) {
            (_, 1) => {}
            (1, _) => *self = outer,
            _ if self.continues_into(&outer) => self.extent *= outer.extent,
            _ => return false,
        }
        true
    }
}

impl<const N: usize> fmt::Display for Loop<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.extent, Tuple(&self.strides))
    }
}

/// The fewest nested loops that walk `N` layouts of one shape in step.
///
/// A kernel looks at [`inner`](Self::inner) once to choose its inner loop, then takes
/// [runs](crate::Offsets::for_each_run). Threads each take a [`split`](Self::split).
///
/// ```
/// use stridewise_index::{Layout, LoopNest};
///
/// let a = Layout::column_major([4, 5, 6])?.flip(0)?;
/// let nest = LoopNest::unordered([&a, &a])?;
/// assert_eq!(nest.inner().strides, [1, 1]);
/// for part in nest.split(2) {
///     part.for_each_run(|run| assert_eq!(run.len, 60));
/// }
/// # Ok::<(), stridewise_index::IndexError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopNest<const N: usize> {
    loops: PerAxis<Loop<N>>,
    bases: [isize; N],
    len: usize,
}

impl<const N: usize> LoopNest<N> {
    /// A nest that visits the elements in logical order. It drops axes of extent 1 and merges
    /// neighbours.
    #[inline]
    pub fn logical(layouts: [&Layout; N]) -> Result<Self> {
        Ok(Self::from_loops(axis_loops(layouts)?, layouts.map(Layout::offset)))
    }

    /// A nest that walks the first operand upwards through memory, for work whose order does not
    /// matter. It also turns axes round and sorts them; later operands break ties.
    #[inline]
    pub fn unordered(layouts: [&Layout; N]) -> Result<Self> {
        Ok(Self::logical(layouts)?.into_memory_order())
    }

    /// A nest of the given loops, outermost first, which must stay within some layouts.
    #[doc(hidden)]
    #[inline(always)]
    pub fn from_loops(loops: impl IntoIterator<Item = Loop<N>>, bases: [isize; N]) -> Self {
        let mut nest = LoopNest { loops: PerAxis::new(), bases, len: 1 };
        for each in loops {
            nest.len *= each.extent;
            match nest.loops.last_mut() {
                _ if each.extent == 1 => {}
                Some(outer) if each.continues_into(outer) => {
                    *outer = Loop { extent: outer.extent * each.extent, strides: each.strides };
                }
                _ => nest.loops.push(each),
            }
        }
        if nest.len == 0 {
            nest.loops.clear();
            nest.loops.push(Loop { extent: 0, ..Loop::ONCE });
        }
        nest
    }

    #[doc(hidden)]
    #[inline]
    pub fn into_memory_order(self) -> Self {
        self.into_order_of(0)
    }

    /// Walks operand `leader` upwards through memory. The others break ties.
    #[doc(hidden)]
    pub fn into_order_of(mut self, leader: usize) -> Self {
        let ranked = |&Loop { mut strides, .. }: &Loop<N>| {
            strides.swap(0, leader);
            strides
        };
        for each in &mut self.loops {
            if ranked(each).into_iter().find(|&it| it != 0).is_some_and(|stride| stride < 0) {
                self.bases = stepped(self.bases, each.strides, each.extent - 1);
                each.strides = each.strides.map(isize::wrapping_neg);
            }
        }
        // An insertion sort: stable, allocation-free and the quickest at these sizes.
        let key = |each: &Loop<N>| Reverse(ranked(each).map(isize::unsigned_abs));
        let loops = &mut self.loops[..];
        for unsorted in 1..loops.len() {
            let mut at = unsorted;
            while at > 0 && key(&loops[at]) < key(&loops[at - 1]) {
                loops.swap(at, at - 1);
                at -= 1;
            }
        }
        Self::from_loops(loops.iter().copied(), self.bases)
    }

    /// The loops, outermost first. One element has none; no element has one of extent 0.
    #[inline]
    pub fn loops(&self) -> &[Loop<N>] {
        &self.loops
    }

    /// The innermost loop, or [`Loop::ONCE`] if there is none.
    #[inline]
    pub fn inner(&self) -> Loop<N> {
        self.loops.last().copied().unwrap_or(Loop::ONCE)
    }

    /// The nest without its innermost loop: it visits the start of each run.
    #[inline]
    #[must_use]
    pub fn outer(&self) -> Self {
        let outer = if self.is_empty() { 1 } else { self.loops.len().saturating_sub(1) };
        Self::from_loops(self.loops[..outer].iter().copied(), self.bases)
    }

    /// Each operand's offset at the first position.
    #[inline]
    pub fn bases(&self) -> [isize; N] {
        self.bases
    }

    /// The number of positions.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is no position.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Each operand's offset at `position`, in O(rank), or `None` past the end.
    #[inline]
    pub fn offsets_at(&self, mut position: usize) -> Option<[isize; N]> {
        if position >= self.len {
            return None;
        }
        let Some((outermost, inside)) = self.loops.split_first() else { return Some(self.bases) };
        let mut offsets = self.bases;
        for each in inside.iter().rev() {
            offsets = stepped(offsets, each.strides, position % each.extent);
            position /= each.extent;
        }
        Some(stepped(offsets, outermost.strides, position))
    }
}

/// One loop for each axis of layouts that have the same shape.
#[inline(always)]
pub(crate) fn axis_loops<const N: usize>(
    layouts: [&Layout; N],
) -> Result<impl ExactSizeIterator<Item = Loop<N>>> {
    const { assert!(N > 0, "a loop nest needs an operand") };
    let shape = layouts[0].shape();
    for (operand, layout) in layouts.iter().enumerate().skip(1) {
        if !layout.shape().iter().eq(shape) {
            let (found, expected) = (layout.shape().to_vec(), shape.to_vec());
            return Err(IndexError::ShapeMismatch { operand, found, expected });
        }
    }
    let strides = layouts.map(Layout::strides);
    Ok(shape.iter().enumerate().map(move |(axis, &extent)| Loop {
        extent,
        strides: array::from_fn(|operand| strides[operand][axis]),
    }))
}

/// The outer and the inner loop of a layout of low rank, if two are enough and it is not empty.
#[inline(always)]
pub(crate) fn two_loops(layout: &Layout) -> Option<[Loop<1>; 2]> {
    const RANK: usize = 4;
    let (shape, strides) = layout.up_to_rank::<RANK>().filter(|_| !layout.is_empty())?;
    // Most are contiguous, which shows without a branch.
    let (mut is_contiguous, mut extent) = (true, 1);
    for axis in (0..RANK).rev() {
        is_contiguous &= (shape[axis] == 1) | (strides[axis] == extent as isize);
        extent *= shape[axis];
    }
    if is_contiguous {
        return Some([Loop::ONCE, Loop { extent, strides: [1] }]);
    }
    let (mut inner, mut outer, mut fits) = (Loop::ONCE, Loop::ONCE, true);
    for axis in (0..RANK).rev() {
        let next = Loop { extent: shape[axis], strides: [strides[axis]] };
        fits &= (outer.extent == 1 && inner.absorb(next)) || outer.absorb(next);
    }
    fits.then_some([outer, inner])
}

impl From<&Layout> for LoopNest<1> {
    /// The [`logical`](Self::logical) nest of one layout.
    #[inline]
    fn from(layout: &Layout) -> Self {
        let axes = layout.shape().iter().zip(layout.strides());
        let loops = axes.map(|(&extent, &stride)| Loop { extent, strides: [stride] });
        Self::from_loops(loops, [layout.offset()])
    }
}

impl<const N: usize> fmt::Display for LoopNest<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} from {}", Tuple(&self.loops), Tuple(&self.bases))
    }
}
