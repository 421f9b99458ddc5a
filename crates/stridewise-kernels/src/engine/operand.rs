//! What kernels read, and the settings that they run under.

use std::marker::PhantomData;
use std::ops::Deref;

use stridewise_access::{AsView, AsViewMut, View, ViewMut};
use stridewise_layout::Layout;

use super::machine::Machine;
use super::plan::planned::Expected;
use super::run::address::Source;
use super::run::threads::Threads;
use crate::error::Result;

/// A [`Source`] that is known to be a shared view of `T`s.
#[derive(Debug)]
pub struct Operand<'s, T>(Source<'s>, PhantomData<fn() -> T>);

impl<'s, T> Operand<'s, T> {
    /// # Safety
    /// That of [`Source::new`].
    #[inline(always)]
    pub(crate) unsafe fn new(origin: *const T, layout: &'s Layout) -> Self {
        // SAFETY: the caller's duty.
        Operand(unsafe { Source::new(origin, layout) }, PhantomData)
    }

    /// # Safety
    /// The source's elements are `T`s.
    #[inline(always)]
    pub(crate) unsafe fn assume(source: Source<'s>) -> Self {
        Operand(source, PhantomData)
    }

    #[inline(always)]
    pub(crate) fn on(self, threads: Threads<'s>, machine: Option<Machine>) -> Self {
        Operand(self.0.on(threads, machine), PhantomData)
    }

    /// With a plan's machine and the given threads, if it suits that plan.
    #[inline(always)]
    pub(crate) fn admitted(self, expected: &Expected, threads: Threads<'s>) -> Result<Self> {
        expected.check(self.layout, self.width)?;
        Ok(self.on(threads, Some(expected.machine)))
    }
}

impl<'s, T> Deref for Operand<'s, T> {
    type Target = Source<'s>;

    #[inline(always)]
    fn deref(&self) -> &Source<'s> {
        &self.0
    }
}

mod sealed {
    pub trait Sealed {}
    impl<A: stridewise_access::AsView> Sealed for A {}
    impl<A> Sealed for super::Configured<'_, A> {}
}

/// What a kernel reads: a view, an accessor, a tensor, a reference to one, or a [`Configured`] one.
pub trait Input: sealed::Sealed + Sized {
    /// The element type.
    type Element;

    /// A shared view of the elements, as drivers take it, if this holds a layout to lend.
    #[doc(hidden)]
    fn lent(&self) -> Option<Operand<'_, Self::Element>>;

    /// The same for any input. An accessor's layout is left in `room`.
    #[doc(hidden)]
    fn erased<'s>(&'s self, room: &'s mut Option<Layout>) -> Operand<'s, Self::Element>;
}

impl<A: AsView> Input for A {
    type Element = A::Element;

    #[inline(always)]
    fn lent(&self) -> Option<Operand<'_, Self::Element>> {
        // SAFETY: these are the parts of a view, which stays borrowed.
        self.parts().map(|(origin, layout)| unsafe { Operand::new(origin, layout) })
    }

    #[inline(always)]
    fn erased<'s>(&'s self, room: &'s mut Option<Layout>) -> Operand<'s, Self::Element> {
        if let Some(source) = self.lent() {
            return source;
        }
        let (origin, layout) = self.as_view().into_parts();
        // SAFETY: these are the parts of a view of `self`, which stays borrowed.
        unsafe { Operand::new(origin.pointer().as_ptr(), room.insert(layout)) }
    }
}

/// A view needs no room to be erased.
#[inline(always)]
pub(crate) fn erased<'s, T>(view: &'s View<'_, T>) -> Operand<'s, T> {
    // SAFETY: these are the parts of a view, which stays borrowed.
    unsafe { Operand::new(view.base_ptr(), view.layout()) }
}

/// What a kernel changes in place: a mutable view, a tensor, or a [`Configured`] one.
pub trait InputMut: Input {
    #[doc(hidden)]
    fn target(&mut self) -> Configured<'_, ViewMut<'_, Self::Element>>;
}

impl<A: AsViewMut> InputMut for A {
    fn target(&mut self) -> Configured<'_, ViewMut<'_, A::Element>> {
        Configured::new(self.as_view_mut())
    }
}

impl<A: AsViewMut> InputMut for Configured<'_, A> {
    fn target(&mut self) -> Configured<'_, ViewMut<'_, A::Element>> {
        Configured { view: self.view.as_view_mut(), threads: self.threads, machine: self.machine }
    }
}

/// A view or tensor with the threads and the machine that its kernels use. Made by
/// [`Kernels::with_threads`](crate::Kernels::with_threads) and its neighbours.
#[derive(Clone, Copy, Debug)]
#[must_use = "this only holds settings until a kernel is called on it"]
pub struct Configured<'a, A> {
    pub(crate) view: A,
    pub(crate) threads: Threads<'a>,
    pub(crate) machine: Option<Machine>,
}

impl<'a, A> Configured<'a, A> {
    #[inline]
    pub(crate) fn new(view: A) -> Self {
        Configured { view, threads: Threads::ONE, machine: None }
    }

    /// Sets the threads.
    #[inline]
    pub fn with_threads(self, threads: Threads<'a>) -> Self {
        Configured { threads, ..self }
    }

    /// Sets the machine to plan for.
    #[inline]
    pub fn with_machine(self, machine: Machine) -> Self {
        Configured { machine: Some(machine), ..self }
    }
}

impl<A: AsView> Input for Configured<'_, A> {
    type Element = A::Element;

    #[inline(always)]
    fn lent(&self) -> Option<Operand<'_, Self::Element>> {
        Some(self.view.lent()?.on(self.threads, self.machine))
    }

    #[inline(always)]
    fn erased<'s>(&'s self, room: &'s mut Option<Layout>) -> Operand<'s, Self::Element> {
        self.view.erased(room).on(self.threads, self.machine)
    }
}
