//! TADs as views.

use alloc::string::ToString;

use stridewise_access::{
    AsView, AsViewMut, ElementRef, IntoView, ViewOf,
    iter::Iter,
    plumbing::{Items, Origin},
};
use stridewise_index::Offsets;
use stridewise_layout::{Axes, IntoAxes, Layout};

use crate::{Result, TadError, TadPack, descriptor::canonical};

/// Makes [`Iter`] yield TADs, as views. Up to rank 8 that allocates nothing.
#[derive(Debug)]
pub struct Tads<R> {
    origin: Origin<R>,
    /// The offset of the parent's first element.
    base: isize,
    inner: Layout,
}

// SAFETY: a duplicate has the same fields. An item is its position's TAD, and is `Clone` only if
// it is shared.
unsafe impl<R: ElementRef> Items<1> for Tads<R> {
    type Item = ViewOf<R>;

    fn duplicate(&self) -> Self {
        Tads { origin: self.origin, base: self.base, inner: self.inner.clone() }
    }

    #[inline(always)]
    unsafe fn item(&mut self, [start]: [isize; 1]) -> ViewOf<R> {
        let mut layout = self.inner.clone();
        layout.rebase(self.base + start);
        // SAFETY: a TAD reaches some of the parent's indices, and no other TAD reaches those.
        unsafe { ViewOf::from_parts(self.origin, layout) }
    }
}

impl TadPack {
    /// The TADs of a view that has the descriptor's shape and strides. They are mutable if the
    /// view is.
    pub fn tads<V: IntoView>(&self, view: V) -> Result<Iter<Tads<V::Ref>>> {
        let view = view.into_view();
        if canonical(view.layout())? != *self.descriptor().parent() {
            let (expected, found) =
                (self.descriptor().parent().to_string(), view.layout().to_string());
            return Err(TadError::PackMismatch { expected, found });
        }
        let (origin, layout) = view.into_parts();
        let base = if layout.is_empty() { 0 } else { layout.offset() };
        let tads = Tads { origin, base, inner: self.inner().clone() };
        // SAFETY: the view has the pack's shape and strides, so the TADs partition its indices. It
        // is consumed.
        Ok(unsafe { Iter::new(self.starts.offsets(), tads) })
    }
}

/// Adds TAD iterators to views and tensors. For `keep_unities`, use [`TadPack::tads`].
///
/// ```
/// use stridewise_tad::{TadExt, Tensor};
///
/// let mut batch = Tensor::full([3, 2, 2], 0)?;
/// for (number, mut plane) in batch.tads_mut([1, 2])?.enumerate() {
///     plane[[1, 1]] = number;
/// }
/// assert_eq!(batch[[2, 1, 1]], 2);
/// # Ok::<(), stridewise_tad::TadError>(())
/// ```
pub trait TadExt: AsView {
    /// The sub-tensors that span `axes`, row-major over the other axes.
    fn tads(&self, axes: impl IntoAxes) -> Result<Iter<Tads<&Self::Element>>> {
        tads_of(self.as_view(), axes)
    }

    /// The mutable form of [`tads`](Self::tads).
    fn tads_mut(&mut self, axes: impl IntoAxes) -> Result<Iter<Tads<&mut Self::Element>>>
    where
        Self: AsViewMut,
    {
        tads_of(self.as_view_mut(), axes)
    }
}

impl<A: AsView> TadExt for A {}

/// The TADs of a [`TadPack`] for this view, without the cost of making one.
#[inline]
fn tads_of<R: ElementRef>(view: ViewOf<R>, axes: impl IntoAxes) -> Result<Iter<Tads<R>>> {
    let (origin, layout) = view.into_parts();
    let (axes, mut parent) = (Axes::new(axes, layout.rank())?, layout.canonical());
    let base = parent.offset();
    parent.rebase(0);
    let (inner, outer) = (parent.project(axes)?, parent.project(axes.complement(layout.rank()))?);
    // SAFETY: the TADs partition the indices of the view, which is consumed.
    Ok(unsafe { Iter::new(Offsets::of(&outer), Tads { origin, base, inner }) })
}
