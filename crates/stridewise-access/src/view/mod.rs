//! Views: their invariants, and the constructors that establish them.

mod algebra;
mod convert;
mod elements;
mod reinterpret;

use alloc::string::ToString;
use core::{mem::MaybeUninit, ptr::NonNull};

pub use convert::{AsView, AsViewMut, IntoView, ViewOrList};
use stridewise_layout::{Extents, Layout, Overlap, plumbing::element_count};

use crate::{AccessError, ElementRef, Result, origin::Origin};

/// Strided memory seen through a [`Layout`]. Use it as [`View`] or [`ViewMut`].
// Invariants:
// V1. Each offset of `layout` leads from `origin`, within one allocation, to an element that may
//     be borrowed as `R`. Nothing is claimed about the gaps.
// V2. If `R` is mutable, no two indices have the same offset.
// V3. The span is at most `isize::MAX` wide, in elements and in bytes.
pub struct ViewOf<R> {
    pub(crate) origin: Origin<R>,
    pub(crate) layout: Layout,
}

/// A shared view: `&'a [T]` with a shape and strides.
///
/// ```
/// use stridewise_access::{Layout, View};
///
/// let padded = [1, 2, 3, 0, 4, 5, 6];
/// let view = View::new(&padded, Layout::padded([2, 3], [4])?)?;
/// assert_eq!(view[[1, 0]], 4);
/// assert!(view.flip(1)?.iter().eq(&[3, 2, 1, 6, 5, 4]));
/// # Ok::<(), stridewise_access::AccessError>(())
/// ```
pub type View<'a, T> = ViewOf<&'a T>;

/// A mutable view: `&'a mut [T]` with a shape and strides. No two indices share an element.
///
/// Its layout operations consume it; call [`view_mut`](ViewOf::view_mut) first to keep it.
///
/// ```
/// use stridewise_access::ViewMut;
///
/// let mut data = [0; 6];
/// let (mut left, mut right) = ViewMut::row_major(&mut data, [2, 3])?.split_at(1, 1)?;
/// left.iter_mut().for_each(|x| *x = 1);
/// right[[1, 1]] = 2;
/// assert_eq!(data, [1, 0, 0, 1, 0, 2]);
/// # Ok::<(), stridewise_access::AccessError>(())
/// ```
pub type ViewMut<'a, T> = ViewOf<&'a mut T>;

impl<'a, T> View<'a, T> {
    /// Views `buffer` through `layout`, whose offsets must all lie inside it.
    #[inline(always)]
    pub fn new(buffer: &'a [T], layout: Layout) -> Result<Self> {
        check_bounds(&layout, buffer.len())?;
        Ok(ViewOf { origin: Origin::new(NonNull::from(buffer).cast()), layout })
    }

    /// Views all of `buffer` as a row-major array.
    #[inline(always)]
    pub fn row_major(buffer: &'a [T], shape: impl Extents) -> Result<Self> {
        let layout = row_major_of(buffer.len(), shape.as_ref())?;
        Ok(ViewOf { origin: Origin::new(NonNull::from(buffer).cast()), layout })
    }

    /// Views all of `buffer` as a column-major array, as in Fortran.
    pub fn column_major(buffer: &'a [T], shape: impl Extents) -> Result<Self> {
        let shape = shape.as_ref();
        row_major_of(buffer.len(), shape)?;
        Self::new(buffer, Layout::column_major(shape)?)
    }

    /// Views foreign memory. The layout's offsets count from `pointer`, and may be negative.
    ///
    /// A null or misaligned pointer is an error, unless the layout is empty.
    ///
    /// # Safety
    /// - `pointer` and every element that `layout` reaches lie in one allocation.
    /// - Those elements are initialised, and may be borrowed as `&'a T`. The gaps may be anything.
    pub unsafe fn from_raw_parts(pointer: *const T, layout: Layout) -> Result<Self> {
        Ok(ViewOf { origin: check_pointer(pointer.cast_mut(), &layout)?, layout })
    }
}

impl<'a, T> ViewMut<'a, T> {
    /// Views `buffer` through `layout`, whose offsets must all differ and lie inside it.
    #[inline(always)]
    pub fn new(buffer: &'a mut [T], layout: Layout) -> Result<Self> {
        check_bounds(&layout, buffer.len())?;
        check_unique(&layout)?;
        Ok(ViewOf { origin: Origin::new(NonNull::from(buffer).cast()), layout })
    }

    /// Views all of `buffer` as a row-major array.
    #[inline(always)]
    pub fn row_major(buffer: &'a mut [T], shape: impl Extents) -> Result<Self> {
        let layout = row_major_of(buffer.len(), shape.as_ref())?;
        Ok(ViewOf { origin: Origin::new(NonNull::from(buffer).cast()), layout })
    }

    /// Views all of `buffer` as a column-major array, as in Fortran.
    pub fn column_major(buffer: &'a mut [T], shape: impl Extents) -> Result<Self> {
        let shape = shape.as_ref();
        row_major_of(buffer.len(), shape)?;
        Self::new(buffer, Layout::column_major(shape)?)
    }

    /// Views foreign memory. The layout's offsets count from `pointer`, and may be negative.
    ///
    /// A null or misaligned pointer is an error, unless the layout is empty. So is self-overlap.
    ///
    /// # Safety
    /// - `pointer` and every element that `layout` reaches lie in one allocation.
    /// - Those elements are initialised, and may be borrowed as `&'a mut T`. The gaps may be
    ///   anything.
    pub unsafe fn from_raw_parts(pointer: *mut T, layout: Layout) -> Result<Self> {
        let origin = check_pointer(pointer, &layout)?;
        check_unique(&layout)?;
        Ok(ViewOf { origin, layout })
    }

    /// Lends the view out, so that it can be used again afterwards.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewOf { origin: self.origin.cast(), layout: self.layout.clone() }
    }

    /// Gives up the right to write.
    #[inline]
    pub fn into_shared(self) -> View<'a, T> {
        ViewOf { origin: self.origin.cast(), layout: self.layout }
    }

    /// [`first_ptr`](Self::first_ptr), for writing.
    #[doc(alias = "as_mut_ptr")]
    #[inline]
    pub fn first_ptr_mut(&mut self) -> *mut T {
        self.first::<&mut T>().pointer().as_ptr()
    }

    /// [`base_ptr`](Self::base_ptr), for writing.
    #[inline]
    pub fn base_ptr_mut(&mut self) -> *mut T {
        self.origin.pointer().as_ptr()
    }
}

impl<'a, T> ViewMut<'a, MaybeUninit<T>> {
    /// Declares the elements initialised.
    ///
    /// # Safety
    /// Every element of the view holds a valid `T`.
    #[inline]
    pub unsafe fn assume_init(self) -> ViewMut<'a, T> {
        ViewOf { origin: self.origin.cast(), layout: self.layout }
    }
}

impl<R: ElementRef> ViewOf<R> {
    /// Assembles a view without a check.
    ///
    /// # Safety
    /// The parts keep the invariants V1 to V3 of this type.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn from_parts(origin: Origin<R>, layout: Layout) -> Self {
        ViewOf { origin, layout }
    }

    #[doc(hidden)]
    #[inline(always)]
    pub fn into_parts(self) -> (Origin<R>, Layout) {
        (self.origin, self.layout)
    }

    /// A shared view of the same elements.
    #[inline]
    pub fn view(&self) -> View<'_, R::Element> {
        ViewOf { origin: self.origin.cast(), layout: self.layout.clone() }
    }

    /// The shape, strides and base offset.
    #[inline(always)]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The extent of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The stride of each axis, in elements.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        self.layout.strides()
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.layout.rank()
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.layout.len()
    }

    /// Whether there is no element.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// The address of the element whose coordinates are all 0: the one to hand to BLAS or C with
    /// the [`strides`](Self::strides). Along a negative stride the others lie below it.
    ///
    /// That of an empty view is aligned and not null, but leads to no element.
    ///
    /// ```
    /// use stridewise_access::View;
    ///
    /// let data = [1, 2, 3, 4, 5, 6];
    /// let lower = View::row_major(&data, [3, 2])?.slice(0, 1..)?;
    /// assert_eq!((lower.first_ptr(), lower.base_ptr()), (&raw const data[2], data.as_ptr()));
    /// # Ok::<(), stridewise_access::AccessError>(())
    /// ```
    #[doc(alias = "as_ptr")]
    #[inline]
    pub fn first_ptr(&self) -> *const R::Element {
        self.first::<R>().pointer().as_ptr()
    }

    /// The address from which the offsets of the [`layout`](Self::layout) count: the one to hand to
    /// `from_raw_parts` with it. The first element is [`Layout::offset`] elements further on.
    #[inline(always)]
    pub fn base_ptr(&self) -> *const R::Element {
        self.origin.pointer().as_ptr()
    }

    /// The origin moved to the first element, if there is one.
    #[inline]
    pub(crate) fn first<Q: ElementRef<Element = R::Element>>(&self) -> Origin<Q> {
        let offset = if self.is_empty() { 0 } else { self.layout.offset() };
        // SAFETY: the base offset of a layout that is not empty is an element's (V1).
        unsafe { self.origin.shifted(offset) }.cast()
    }
}

impl<T> Clone for View<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        ViewOf { origin: self.origin, layout: self.layout.clone() }
    }
}

/// Views are equal when their shapes and elements are, whatever their strides.
impl<R: ElementRef, Q: ElementRef> PartialEq<ViewOf<Q>> for ViewOf<R>
where
    R::Element: PartialEq<Q::Element>,
{
    fn eq(&self, other: &ViewOf<Q>) -> bool {
        self.shape() == other.shape() && self.view().into_iter().eq(other.view())
    }
}

#[inline(always)]
pub(crate) fn row_major_of(len: usize, shape: &[usize]) -> Result<Layout> {
    let needed = element_count(shape)?;
    if needed != len {
        return Err(AccessError::LengthMismatch { shape: shape.to_vec(), needed, len });
    }
    Ok(Layout::row_major(shape)?)
}

#[inline(always)]
fn check_bounds(layout: &Layout, len: usize) -> Result<()> {
    match layout.span().map(|span| span.into_inner()) {
        Some((low, high)) if low < 0 || high < low || high as usize >= len => {
            Err(AccessError::OutOfBounds { low, high, len })
        }
        _ => Ok(()),
    }
}

#[inline]
fn check_unique(layout: &Layout) -> Result<()> {
    match layout.self_overlap() {
        Overlap::No => Ok(()),
        Overlap::Yes => Err(AccessError::SelfOverlap { layout: layout.to_string() }),
        Overlap::Unknown => Err(AccessError::UndecidedOverlap { layout: layout.to_string() }),
    }
}

fn check_pointer<R: ElementRef>(pointer: *mut R::Element, layout: &Layout) -> Result<Origin<R>> {
    let usable = NonNull::new(pointer).filter(|pointer| pointer.is_aligned());
    let Some((low, high)) = layout.span().map(|span| span.into_inner()) else {
        return Ok(Origin::new(usable.unwrap_or(NonNull::dangling())));
    };
    let (width, alignment) = (size_of::<R::Element>(), align_of::<R::Element>());
    let elements = high.max(0) as i128 - low.min(0) as i128 + 1;
    if elements.saturating_mul(width.max(1) as i128) > isize::MAX as i128 {
        return Err(AccessError::SpanTooLarge { low, high, width });
    }
    usable.map(Origin::new).ok_or(AccessError::BadPointer { address: pointer.addr(), alignment })
}
