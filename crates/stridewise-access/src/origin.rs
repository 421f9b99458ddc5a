//! The one pointer type, and the one place where a pointer becomes a reference.

use core::{fmt, marker::PhantomData, ptr::NonNull};

mod sealed {
    pub trait Sealed {}
    impl<T> Sealed for &T {}
    impl<T> Sealed for &mut T {}
}

/// `&'a T` or `&'a mut T`: how a view, lane or cursor holds its elements.
///
/// Being generic over the reference lets each operation be written once, and gives every type the
/// reference's own variance, `Send` and `Sync`.
pub trait ElementRef: sealed::Sealed + Sized {
    /// `T`.
    type Element;
    /// `&'a [T]` or `&'a mut [T]`.
    type Slice;
    /// Whether this is `&mut T`.
    #[doc(hidden)]
    const MUTABLE: bool;

    /// # Safety
    /// `pointer` may be borrowed as `Self`.
    #[doc(hidden)]
    unsafe fn from_pointer(pointer: NonNull<Self::Element>) -> Self;

    /// # Safety
    /// `pointer` may be borrowed as `Self::Slice`.
    #[doc(hidden)]
    unsafe fn from_slice_pointer(pointer: NonNull<[Self::Element]>) -> Self::Slice;
}

impl<'a, T> ElementRef for &'a T {
    type Element = T;
    type Slice = &'a [T];
    const MUTABLE: bool = false;

    #[inline(always)]
    unsafe fn from_pointer(pointer: NonNull<T>) -> Self {
        // SAFETY: the caller's duty.
        unsafe { pointer.as_ref() }
    }

    #[inline(always)]
    unsafe fn from_slice_pointer(pointer: NonNull<[T]>) -> &'a [T] {
        // SAFETY: the caller's duty.
        unsafe { pointer.as_ref() }
    }
}

impl<'a, T> ElementRef for &'a mut T {
    type Element = T;
    type Slice = &'a mut [T];
    const MUTABLE: bool = true;

    #[inline(always)]
    unsafe fn from_pointer(mut pointer: NonNull<T>) -> Self {
        // SAFETY: the caller's duty.
        unsafe { pointer.as_mut() }
    }

    #[inline(always)]
    unsafe fn from_slice_pointer(mut pointer: NonNull<[T]>) -> &'a mut [T] {
        // SAFETY: the caller's duty.
        unsafe { pointer.as_mut() }
    }
}

/// The aligned address from which offsets count. Alone it grants no access.
///
/// The pointer is untyped because a field of type `R::Element` would make `R` invariant.
#[repr(transparent)]
pub struct Origin<R> {
    address: NonNull<u8>,
    borrow: PhantomData<R>,
}

// SAFETY: whatever holds an origin gives out only what a collection of `R`s would.
unsafe impl<R: Send> Send for Origin<R> {}
// SAFETY: as for `Send`.
unsafe impl<R: Sync> Sync for Origin<R> {}

impl<R> Clone for Origin<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Origin<R> {}

impl<R> fmt::Debug for Origin<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}

impl<R> Origin<R> {
    /// The same address under another borrow.
    #[inline(always)]
    pub fn cast<Q>(self) -> Origin<Q> {
        Origin { address: self.address, borrow: PhantomData }
    }
}

impl<R: ElementRef> Origin<R> {
    /// Wraps an address.
    #[inline(always)]
    pub fn new(pointer: NonNull<R::Element>) -> Self {
        Origin { address: pointer.cast(), borrow: PhantomData }
    }

    /// The address.
    #[inline(always)]
    pub fn pointer(self) -> NonNull<R::Element> {
        self.address.cast()
    }

    /// The origin at another offset.
    ///
    /// # Safety
    /// `offset` is 0 or an element's.
    #[inline(always)]
    pub unsafe fn shifted(self, offset: isize) -> Self {
        // SAFETY: the origin and its elements lie in one allocation.
        Self::new(unsafe { self.pointer().offset(offset) })
    }

    /// Borrows an element.
    ///
    /// # Safety
    /// `offset` is an element's, and that element may be borrowed as `R`.
    #[inline(always)]
    pub unsafe fn element(self, offset: isize) -> R {
        // SAFETY: the caller's duty.
        unsafe { R::from_pointer(self.shifted(offset).pointer()) }
    }

    /// Borrows neighbouring elements.
    ///
    /// # Safety
    /// As for [`element`](Self::element), for each of the `len` offsets from `offset`.
    #[inline(always)]
    pub unsafe fn slice(self, offset: isize, len: usize) -> R::Slice {
        // SAFETY: the caller's duty. An empty slice stays at the origin, which is aligned.
        unsafe {
            let first = self.shifted(if len == 0 { 0 } else { offset }).pointer();
            R::from_slice_pointer(NonNull::slice_from_raw_parts(first, len))
        }
    }
}
