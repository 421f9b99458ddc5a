//! Iterators that cut a view into disjoint pieces.

use stridewise_index::{LoopNest, Offsets};
use stridewise_layout::{Axes, Axis, Layout, Shape, plumbing::PerAxis};

use super::{Items, Iter};
use crate::{AccessError, AccessorOf, ElementRef, LaneOf, Result, ViewOf, origin::Origin};

/// Makes [`Iter`] yield contiguous slices.
#[derive(Debug)]
pub struct Runs<R> {
    origin: Origin<R>,
    len: usize,
}

impl<R: ElementRef> Runs<R> {
    /// # Safety
    /// `origin` and `layout` keep a view's invariants.
    #[inline(always)]
    pub(crate) unsafe fn of(origin: Origin<R>, layout: &Layout) -> Iter<Self> {
        let nest = LoopNest::from(layout);
        let inner = nest.inner();
        let (starts, len) =
            if inner.strides == [1] { (nest.outer(), inner.extent) } else { (nest, 1) };
        // SAFETY: the runs partition the view's indices.
        unsafe { Iter::new(starts.offsets(), Runs { origin, len }) }
    }
}

// SAFETY: a duplicate has the same fields. An item is its position's run, and is `Clone` only if
// it is shared.
unsafe impl<R: ElementRef> Items<1> for Runs<R> {
    type Item = R::Slice;

    fn duplicate(&self) -> Self {
        Runs { ..*self }
    }

    #[inline(always)]
    unsafe fn item(&mut self, [start]: [isize; 1]) -> R::Slice {
        // SAFETY: the walk yields the starts of `len` neighbouring elements.
        unsafe { self.origin.slice(start, self.len) }
    }
}

/// Makes [`Iter`] yield the lanes along one axis.
#[derive(Debug)]
pub struct Lanes<R> {
    pub(crate) origin: Origin<R>,
    pub(crate) stride: isize,
    pub(crate) len: usize,
}

impl<R: ElementRef> Lanes<R> {
    /// # Safety
    /// `origin` and `layout` keep a view's invariants.
    pub(crate) unsafe fn of(
        origin: Origin<R>,
        layout: &Layout,
        axis: impl Axis,
    ) -> Result<Iter<Self>> {
        let axis = axis.resolve(layout.rank())?;
        let starts = layout.project(Axes::new(axis, layout.rank())?.complement(layout.rank()))?;
        let lanes = Lanes { origin, stride: layout.strides()[axis], len: layout.shape()[axis] };
        // SAFETY: the lanes partition the view's indices.
        Ok(unsafe { Iter::new(Offsets::of(&starts), lanes) })
    }
}

// SAFETY: a duplicate has the same fields. An item is its position's lane, and is `Clone` only if
// it is shared.
unsafe impl<R: ElementRef> Items<1> for Lanes<R> {
    type Item = LaneOf<R>;

    fn duplicate(&self) -> Self {
        Lanes { ..*self }
    }

    #[inline(always)]
    unsafe fn item(&mut self, [start]: [isize; 1]) -> LaneOf<R> {
        // SAFETY: `start` is a lane's first element, or 0 if the view is empty.
        unsafe { LaneOf::from_parts(self.origin.shifted(start), self.stride, self.len) }
    }
}

/// Makes [`Iter`] yield disjoint boxes.
#[derive(Debug)]
pub struct Chunks<R> {
    origin: Origin<R>,
    whole: Layout,
    chunk: Shape,
}

impl<R: ElementRef> Chunks<R> {
    /// # Safety
    /// `origin` and `layout` keep a view's invariants.
    pub(crate) unsafe fn of(
        origin: Origin<R>,
        layout: &Layout,
        chunk: &[usize],
    ) -> Result<Iter<Self>> {
        if chunk.len() != layout.rank() || chunk.contains(&0) {
            let (chunk, shape) = (chunk.to_vec(), layout.shape().to_vec());
            return Err(AccessError::BadChunk { chunk, shape });
        }
        let counts = layout.shape().iter().zip(chunk).map(|(extent, &size)| extent.div_ceil(size));
        let grid = Layout::row_major(counts.collect::<Shape>())?;
        let chunks = Chunks { origin, whole: layout.clone(), chunk: chunk.into() };
        // SAFETY: the walk numbers the chunks, which partition the view's indices.
        Ok(unsafe { Iter::new(LoopNest::from(&grid).offsets(), chunks) })
    }
}

// SAFETY: a duplicate has the same fields. An item is its position's box, and is `Clone` only if
// it is shared.
unsafe impl<R: ElementRef> Items<1> for Chunks<R> {
    type Item = ViewOf<R>;

    fn duplicate(&self) -> Self {
        Chunks { origin: self.origin, whole: self.whole.clone(), chunk: self.chunk.clone() }
    }

    unsafe fn item(&mut self, [number]: [isize; 1]) -> ViewOf<R> {
        let mut number = number as usize;
        let mut ranges: PerAxis<_> = self.whole.shape().iter().map(|&extent| 0..extent).collect();
        for (range, &size) in ranges.iter_mut().zip(&*self.chunk).rev() {
            let count = range.end.div_ceil(size);
            let start = number % count * size;
            *range = start..start + size.min(range.end - start);
            number /= count;
        }
        let layout = self.whole.slice_box(ranges).expect("a chunk lies inside its view");
        ViewOf { origin: self.origin, layout }
    }
}

/// Makes [`Iter`] yield TADs, as accessors of rank `M`.
#[derive(Debug)]
pub struct SubAccessors<R, const M: usize>(pub(crate) AccessorOf<R, M>);

// SAFETY: a duplicate has the same fields. An item is its position's TAD, and is `Clone` only if it
// is shared.
unsafe impl<R: ElementRef, const M: usize> Items<1> for SubAccessors<R, M> {
    type Item = AccessorOf<R, M>;

    fn duplicate(&self) -> Self {
        SubAccessors(AccessorOf { ..self.0 })
    }

    #[inline(always)]
    unsafe fn item(&mut self, [start]: [isize; 1]) -> AccessorOf<R, M> {
        // SAFETY: `start` is a TAD's first element, or 0 if there is no element.
        AccessorOf { first: unsafe { self.0.first.shifted(start) }, ..self.0 }
    }
}
