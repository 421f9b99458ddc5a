//! Iterators whose items are single elements.

use stridewise_index::{Coords, LoopNest, Odometer, Offsets};
use stridewise_layout::Layout;

use super::{Items, Iter};
use crate::{ElementRef, origin::Origin};

/// Makes [`Iter`] yield references to elements.
#[derive(Debug)]
pub struct Elements<R>(pub(crate) Origin<R>);

impl<R: ElementRef> Elements<R> {
    /// # Safety
    /// `origin` and `layout` keep a view's invariants.
    #[inline(always)]
    pub(crate) unsafe fn of(origin: Origin<R>, layout: &Layout) -> Iter<Self> {
        // SAFETY: the walk visits each index once; by V2 mutable ones have distinct elements.
        unsafe { Iter::new(Offsets::of(layout), Elements(origin)) }
    }
}

// SAFETY: a duplicate has the same origin. An item is its position's element, and is `Clone` only
// if it is shared.
unsafe impl<R: ElementRef> Items<1> for Elements<R> {
    type Item = R;
    const VECTORISES: bool = true;

    fn duplicate(&self) -> Self {
        Elements(self.0)
    }

    #[inline(always)]
    unsafe fn item(&mut self, [offset]: [isize; 1]) -> R {
        // SAFETY: the walk yields the offsets of elements.
        unsafe { self.0.element(offset) }
    }
}

/// Makes [`Iter`] yield coordinates and references to elements.
#[derive(Debug)]
pub struct Indexed<R> {
    origin: Origin<R>,
    /// Over the row-major layout, so its offset is its position. `None` for an empty view.
    odometer: Option<Odometer<1>>,
}

impl<R: ElementRef> Indexed<R> {
    /// # Safety
    /// `origin` and `layout` keep a view's invariants.
    pub(crate) unsafe fn of(origin: Origin<R>, layout: &Layout) -> Iter<Self, 2> {
        let positions = Layout::row_major(layout.shape()).expect("the shape is a layout's");
        let nest = LoopNest::logical([layout, &positions]).expect("the shapes are equal");
        let odometer = Odometer::new([&positions]).ok();
        // SAFETY: as for `Elements`; the second operand is only a counter.
        unsafe { Iter::new(nest.offsets(), Indexed { origin, odometer }) }
    }
}

// SAFETY: as for `Elements`; the coordinates are plain numbers.
unsafe impl<R: ElementRef> Items<2> for Indexed<R> {
    type Item = (Coords, R);

    fn duplicate(&self) -> Self {
        Indexed { origin: self.origin, odometer: self.odometer.clone() }
    }

    #[inline]
    unsafe fn item(&mut self, [offset, position]: [isize; 2]) -> (Coords, R) {
        let odometer = self.odometer.as_mut().expect("an empty view has no item");
        if odometer.offsets() != [position] {
            odometer.seek(position as usize).expect("the position is the walk's");
        }
        let coords = odometer.coords();
        odometer.advance();
        // SAFETY: the walk yields the offsets of elements.
        (coords, unsafe { self.origin.element(offset) })
    }
}
