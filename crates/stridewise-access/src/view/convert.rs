//! Things that can stand in for a view.

use alloc::vec::Vec;

use stridewise_layout::Layout;

use crate::{ElementRef, Lane, LaneMut, LaneOf, Tensor, View, ViewMut, ViewOf};

mod sealed {
    pub trait Sealed {}
    impl<R> Sealed for crate::ViewOf<R> {}
    impl<R> Sealed for crate::LaneOf<R> {}
    impl<T> Sealed for crate::Tensor<T> {}
    impl<A: Sealed> Sealed for &A {}
    impl<A: Sealed> Sealed for &mut A {}
}

/// A [`View`], a [`ViewMut`], a [`Tensor`] or a reference to one. Upper layers hang their methods
/// on this.
pub trait AsView: sealed::Sealed {
    /// The element type.
    type Element;

    /// A shared view of the elements.
    fn as_view(&self) -> View<'_, Self::Element>;

    /// The pointer and layout of [`as_view`](Self::as_view), without cloning the layout.
    #[doc(hidden)]
    fn parts(&self) -> (*const Self::Element, &Layout);
}

/// A [`ViewMut`], a [`Tensor`] or a mutable reference to one.
pub trait AsViewMut: AsView {
    /// A mutable view of the elements.
    fn as_view_mut(&mut self) -> ViewMut<'_, Self::Element>;
}

impl<R: ElementRef> AsView for ViewOf<R> {
    type Element = R::Element;

    #[inline]
    fn as_view(&self) -> View<'_, R::Element> {
        self.view()
    }

    #[inline(always)]
    fn parts(&self) -> (*const R::Element, &Layout) {
        (self.as_ptr(), &self.layout)
    }
}

impl<T> AsView for Tensor<T> {
    type Element = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        self.view()
    }

    #[inline(always)]
    fn parts(&self) -> (*const T, &Layout) {
        (self.as_slice().as_ptr(), self.layout())
    }
}

impl<A: AsView> AsView for &A {
    type Element = A::Element;

    #[inline]
    fn as_view(&self) -> View<'_, A::Element> {
        A::as_view(self)
    }

    #[inline(always)]
    fn parts(&self) -> (*const A::Element, &Layout) {
        A::parts(self)
    }
}

impl<A: AsView> AsView for &mut A {
    type Element = A::Element;

    #[inline]
    fn as_view(&self) -> View<'_, A::Element> {
        A::as_view(self)
    }

    #[inline(always)]
    fn parts(&self) -> (*const A::Element, &Layout) {
        A::parts(self)
    }
}

impl<A: AsViewMut> AsViewMut for &mut A {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, A::Element> {
        A::as_view_mut(self)
    }
}

impl<T> AsViewMut for ViewMut<'_, T> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.view_mut()
    }
}

impl<T> AsViewMut for Tensor<T> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.view_mut()
    }
}

/// A view or a lane, or a borrow of a view or a tensor: whatever [`lockstep`](crate::lockstep)
/// takes.
pub trait IntoView: sealed::Sealed {
    /// `&T` or `&mut T`.
    type Ref: ElementRef;

    /// The view.
    fn into_view(self) -> ViewOf<Self::Ref>;
}

impl<R: ElementRef> IntoView for ViewOf<R> {
    type Ref = R;

    fn into_view(self) -> Self {
        self
    }
}

impl<R: ElementRef> IntoView for LaneOf<R> {
    type Ref = R;

    fn into_view(self) -> ViewOf<R> {
        self.into()
    }
}

impl<'s, A: AsView> IntoView for &'s A {
    type Ref = &'s A::Element;

    fn into_view(self) -> ViewOf<Self::Ref> {
        A::as_view(self)
    }
}

impl<'s, A: AsViewMut> IntoView for &'s mut A {
    type Ref = &'s mut A::Element;

    fn into_view(self) -> ViewOf<Self::Ref> {
        self.as_view_mut()
    }
}

impl<'a, T> From<&'a [T]> for View<'a, T> {
    /// A view of rank 1.
    fn from(slice: &'a [T]) -> Self {
        Lane::from(slice).into()
    }
}

impl<'a, T, const N: usize> From<&'a [T; N]> for View<'a, T> {
    /// A view of rank 1.
    fn from(array: &'a [T; N]) -> Self {
        Self::from(&array[..])
    }
}

impl<'a, T> From<&'a Vec<T>> for View<'a, T> {
    /// A view of rank 1.
    fn from(vec: &'a Vec<T>) -> Self {
        Self::from(&vec[..])
    }
}

impl<'a, T, const N: usize> From<&'a mut [T; N]> for ViewMut<'a, T> {
    /// A view of rank 1.
    fn from(array: &'a mut [T; N]) -> Self {
        Self::from(&mut array[..])
    }
}

impl<'a, T> From<&'a mut Vec<T>> for ViewMut<'a, T> {
    /// A view of rank 1.
    fn from(vec: &'a mut Vec<T>) -> Self {
        Self::from(&mut vec[..])
    }
}

impl<'a, T> From<&'a mut [T]> for ViewMut<'a, T> {
    /// A view of rank 1.
    #[inline]
    fn from(slice: &'a mut [T]) -> Self {
        LaneMut::from(slice).into()
    }
}
