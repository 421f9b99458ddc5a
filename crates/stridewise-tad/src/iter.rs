//! TADs as views.

use stridewise_access::{
    AsView, AsViewMut, ElementRef, ViewOf,
    iter::Iter,
    plumbing::{Items, Origin},
};
use stridewise_layout::{IntoAxes, Layout};

use crate::{Result, TadDescriptor, TadPack};

/// Makes [`Iter`] yield TADs, as views. Up to rank 8 that allocates nothing.
#[derive(Debug)]
pub struct Tads<R> {
    pub(crate) origin: Origin<R>,
    /// The offset of the parent's first element.
    pub(crate) base: isize,
    pub(crate) inner: Layout,
}

impl<R: ElementRef> Items<1> for Tads<R> {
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

fn tads_of<R: ElementRef>(view: ViewOf<R>, axes: impl IntoAxes) -> Result<Iter<Tads<R>>> {
    let pack = TadPack::new(TadDescriptor::new(view.layout(), axes)?);
    // SAFETY: the descriptor was made from this view's layout.
    Ok(unsafe { pack.tads_unchecked(view) })
}
