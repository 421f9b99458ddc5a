//! Outputs that are memory: the bottom of every stack of adaptors.

use alloc::vec::Vec;
use core::{
    convert::identity,
    fmt,
    marker::PhantomData,
    mem::{MaybeUninit, needs_drop},
};

use stridewise_access::{
    AccessorMut, AsViewMut, LaneMut, Tensor, ViewMut, ViewOf, plumbing::Origin,
};
use stridewise_layout::Layout;

use crate::{
    Output, Result,
    output::{Destination, sealed::SealedOutput},
    sink::{Duplicate, Readable, Runs, Sink, Store, conform, put_each, sealed::Sealed},
};

/// A form in which memory is handed back.
pub trait Buffer<'a, T> {
    /// Whether it has a length but no shape.
    const FLAT: bool = false;

    /// `view` was made from a buffer of this form.
    fn from_view(view: ViewMut<'a, T>) -> Self;
}

impl<'a, T> Buffer<'a, T> for ViewMut<'a, T> {
    #[inline(always)]
    fn from_view(view: Self) -> Self {
        view
    }
}

impl<'a, T> Buffer<'a, T> for LaneMut<'a, T> {
    fn from_view(view: ViewMut<'a, T>) -> Self {
        view.into_lane().expect("a lane's view has rank 1")
    }
}

impl<'a, T, const RANK: usize> Buffer<'a, T> for AccessorMut<'a, T, RANK> {
    #[inline]
    fn from_view(view: ViewMut<'a, T>) -> Self {
        view.try_into().expect("an accessor's view has its rank")
    }
}

impl<'a, T> Buffer<'a, T> for &'a mut [T] {
    const FLAT: bool = true;

    #[inline]
    fn from_view(view: ViewMut<'a, T>) -> Self {
        view.into_slice().expect("a slice's view is row-major")
    }
}

/// Mutable memory as a sink of `T`. It is handed back as a `B`.
// Invariant: `origin` and `layout` keep a mutable view's invariants, except that if `UNINIT` the
// elements may be uninitialised.
pub struct Memory<'a, T, B, const UNINIT: bool> {
    origin: Origin<&'a mut T>,
    layout: Layout,
    form: PhantomData<fn() -> B>,
}

// SAFETY: through `&self` a thread can only move values in, and touch the place that it alone is
// writing. That is sending, as with a mutex.
unsafe impl<T: Send, B, const UNINIT: bool> Sync for Memory<'_, T, B, UNINIT> {}

impl<'a, T, B, const UNINIT: bool> Memory<'a, T, B, UNINIT> {
    /// # Safety
    /// - `Slot` is `MaybeUninit<T>` if `UNINIT`, and otherwise `T`.
    /// - If `B` is flat, the view is row-major from offset 0.
    #[inline(always)]
    unsafe fn new<Slot>(view: ViewMut<'a, Slot>) -> Self {
        let (origin, layout) = view.into_parts();
        Memory { origin: origin.cast(), layout, form: PhantomData }
    }

    /// # Safety
    /// `offset` is one of the layout's.
    #[inline(always)]
    unsafe fn place(&self, offset: isize) -> *mut T {
        // SAFETY: the caller's duty.
        unsafe { self.origin.shifted(offset).pointer().as_ptr() }
    }
}

impl<T, B, const UNINIT: bool> Sealed for Memory<'_, T, B, UNINIT> {}

impl<'a, T, B: Buffer<'a, T>, const UNINIT: bool> Sink for Memory<'a, T, B, UNINIT> {
    type Value = T;
    type Done = B;
    const FLAT: bool = B::FLAT;
    const UNINIT: bool = UNINIT;
    const LENDS: bool = UNINIT || !needs_drop::<T>();
    const WIDTH: usize = size_of::<T>();

    #[inline(always)]
    fn layout(&self) -> &Layout {
        &self.layout
    }

    #[inline(always)]
    fn conform(&mut self, shape: &[usize]) -> Result<()> {
        conform(&mut self.layout, shape, B::FLAT)
    }

    #[inline(always)]
    fn check_disjoint(&self) -> Result<()> {
        Ok(())
    }

    fn address(&self) -> usize {
        self.origin.pointer().addr().get()
    }

    #[inline(always)]
    fn lend(&self) -> *mut T {
        self.origin.pointer().as_ptr()
    }

    #[inline(always)]
    unsafe fn put(&self, offset: isize, value: T) {
        // SAFETY: the caller's duty; an old value is dropped only if there is sure to be one.
        unsafe {
            if UNINIT { self.place(offset).write(value) } else { *self.place(offset) = value }
        }
    }

    #[inline(always)]
    unsafe fn put_runs(
        &self,
        store: &mut impl Store,
        runs: Runs,
        value: impl FnMut(usize, usize) -> T,
    ) {
        // SAFETY: the caller's duty; memory that is lent has nothing to drop.
        unsafe {
            if Self::LENDS && runs.step == 1 {
                let first = self.lend().wrapping_offset(runs.first);
                store.write((first, runs.pitch), [runs.count, runs.len], value);
            } else {
                put_each(self, runs, value);
            }
        }
    }

    #[inline(always)]
    unsafe fn finish(self) -> B {
        // SAFETY: by the caller's duty every element is now initialised.
        B::from_view(unsafe { ViewOf::from_parts(self.origin, self.layout) })
    }
}

impl<'a, T, B: Buffer<'a, T>, const UNINIT: bool> Duplicate for Memory<'a, T, B, UNINIT> {
    unsafe fn duplicate(&self) -> Self {
        Memory { origin: self.origin, layout: self.layout.clone(), form: PhantomData }
    }
}

impl<'a, T, B: Buffer<'a, T>> Readable for Memory<'a, T, B, false> {
    #[inline(always)]
    unsafe fn stored(&self, offset: isize) -> *mut T {
        // SAFETY: the caller's duty.
        unsafe { self.place(offset) }
    }
}

impl<T, B, const UNINIT: bool> fmt::Debug for Memory<'_, T, B, UNINIT> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Memory").field(&self.layout).finish()
    }
}

/// Makes a kind of memory an output, both over `T` and over `MaybeUninit<T>`.
macro_rules! memory_output {
    ([$($generics:tt)*] $plain:ty, $uninit:ty => $done:ty, $view:expr) => {
        impl<'a, T, $($generics)*> Destination for $plain {
            type Slot = T;
        }

        memory_output!(@impl [$($generics)*] $plain, false => $done, $view);
        memory_output!(@impl [$($generics)*] $uninit, true => $done, $view);
    };
    (@impl [$($generics:tt)*] $memory:ty, $uninit:literal => $done:ty, $view:expr) => {
        impl<'a, T, $($generics)*> SealedOutput<T> for $memory {}

        impl<'a, T, $($generics)*> Output<T> for $memory {
            type Done = $done;
            type Sink = Memory<'a, T, $done, $uninit>;

            #[inline(always)]
            fn into_sink(self) -> Self::Sink {
                let view = $view(self);
                // SAFETY: the rule above pairs each slot with its flag, and every flat form below
                // is viewed by `flat_view`.
                unsafe { Memory::new(view) }
            }
        }
    };
}

#[inline(always)]
fn flat_view<T>(elements: &mut (impl AsMut<[T]> + ?Sized)) -> ViewMut<'_, T> {
    elements.as_mut().into()
}

memory_output!([] &'a mut [T], &'a mut [MaybeUninit<T>] => &'a mut [T], flat_view);
memory_output!([] &'a mut Vec<T>, &'a mut Vec<MaybeUninit<T>> => &'a mut [T], flat_view);
memory_output!(
    [const N: usize] &'a mut [T; N], &'a mut [MaybeUninit<T>; N] => &'a mut [T], flat_view
);
memory_output!([] LaneMut<'a, T>, LaneMut<'a, MaybeUninit<T>> => LaneMut<'a, T>, ViewMut::from);
memory_output!([] ViewMut<'a, T>, ViewMut<'a, MaybeUninit<T>> => ViewMut<'a, T>, identity);
memory_output!(
    [] &'a mut ViewMut<'_, T>, &'a mut ViewMut<'_, MaybeUninit<T>> => ViewMut<'a, T>,
    ViewMut::view_mut
);
memory_output!(
    [] &'a mut Tensor<T>, &'a mut Tensor<MaybeUninit<T>> => ViewMut<'a, T>, Tensor::view_mut
);
memory_output!(
    [const RANK: usize] AccessorMut<'a, T, RANK>, AccessorMut<'a, MaybeUninit<T>, RANK>
        => AccessorMut<'a, T, RANK>,
    ViewMut::from
);
memory_output!(
    [const RANK: usize] &'a mut AccessorMut<'_, T, RANK>,
    &'a mut AccessorMut<'_, MaybeUninit<T>, RANK> => AccessorMut<'a, T, RANK>,
    AsViewMut::as_view_mut
);
