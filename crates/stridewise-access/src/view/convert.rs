//! Things that can stand in for a view.

use alloc::vec::Vec;

use stridewise_layout::Layout;

use crate::{
    AccessorMut, AccessorOf, ElementRef, Lane, LaneMut, LaneOf, Tensor, View, ViewMut, ViewOf,
};

mod sealed {
    pub trait Sealed {}
    impl<R> Sealed for crate::ViewOf<R> {}
    impl<R> Sealed for crate::LaneOf<R> {}
    impl<R, const RANK: usize> Sealed for crate::AccessorOf<R, RANK> {}
    impl<T> Sealed for crate::Tensor<T> {}
    impl<A: Sealed> Sealed for &A {}
    impl<A: Sealed> Sealed for &mut A {}

    pub trait Listed {}
}

/// A view, an accessor, a [`Tensor`] or a reference to one. Upper layers hang their methods on this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a view, an accessor or a tensor",
    note = "for a slice, an array or a `Vec`, write `View::from(&list)` or `View::row_major(&list, shape)?`",
    note = "for a formula, `map` first"
)]
pub trait AsView: sealed::Sealed {
    /// The element type.
    type Element;

    /// A shared view of the elements.
    fn as_view(&self) -> View<'_, Self::Element>;

    /// The pointer and layout of [`as_view`](Self::as_view), if this holds a layout to lend.
    #[doc(hidden)]
    fn parts(&self) -> Option<(*const Self::Element, &Layout)>;
}

/// A [`ViewMut`], an [`AccessorMut`], a [`Tensor`] or a mutable reference to one.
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
    fn parts(&self) -> Option<(*const R::Element, &Layout)> {
        Some((self.base_ptr(), &self.layout))
    }
}

impl<T> AsView for Tensor<T> {
    type Element = T;

    #[inline]
    fn as_view(&self) -> View<'_, T> {
        self.view()
    }

    #[inline(always)]
    fn parts(&self) -> Option<(*const T, &Layout)> {
        Some((self.as_slice().as_ptr(), self.layout()))
    }
}

impl<R: ElementRef, const RANK: usize> AsView for AccessorOf<R, RANK> {
    type Element = R::Element;

    #[inline]
    fn as_view(&self) -> View<'_, R::Element> {
        self.accessor().into()
    }

    #[inline(always)]
    fn parts(&self) -> Option<(*const R::Element, &Layout)> {
        None
    }
}

impl<A: AsView> AsView for &A {
    type Element = A::Element;

    #[inline]
    fn as_view(&self) -> View<'_, A::Element> {
        A::as_view(self)
    }

    #[inline(always)]
    fn parts(&self) -> Option<(*const A::Element, &Layout)> {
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
    fn parts(&self) -> Option<(*const A::Element, &Layout)> {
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

impl<T, const RANK: usize> AsViewMut for AccessorMut<'_, T, RANK> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.accessor_mut().into()
    }
}

/// Any [`AsView`], or a slice, an array or a `Vec` as a view of rank 1: whatever a kernel takes as
/// its indices, mask or values.
// Lists are not `AsView` themselves, or the kernels would shadow their own `sort` and `fill`.
pub trait ViewOrList: sealed::Listed {
    /// The element type.
    type Element;

    #[doc(hidden)]
    fn listed(&self) -> View<'_, Self::Element>;
}

impl<A: AsView> sealed::Listed for A {}

impl<A: AsView> ViewOrList for A {
    type Element = A::Element;

    #[inline(always)]
    fn listed(&self) -> View<'_, A::Element> {
        self.as_view()
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<T, $($generics)*> sealed::Listed for $list {}

        impl<T, $($generics)*> ViewOrList for $list {
            type Element = T;

            #[inline]
            fn listed(&self) -> View<'_, T> {
                View::from(&self[..])
            }
        }
    )*};
}

lists!([] &[T], [] Vec<T>, [] &Vec<T>, [const N: usize] [T; N], [const N: usize] &[T; N]);

/// A view, a lane or an accessor, or a borrow of an [`AsView`]: whatever
/// [`lockstep`](crate::lockstep) takes.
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

impl<R: ElementRef, const RANK: usize> IntoView for AccessorOf<R, RANK> {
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

impl<R: ElementRef, const RANK: usize> From<AccessorOf<R, RANK>> for ViewOf<R> {
    #[inline]
    fn from(AccessorOf { first, shape, strides }: AccessorOf<R, RANK>) -> Self {
        let layout = Layout::new(shape, strides, 0).expect("an accessor's span fits isize");
        ViewOf { origin: first, layout }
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
