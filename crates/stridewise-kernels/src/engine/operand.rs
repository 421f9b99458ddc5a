//! What kernels read, and the settings that they run under.

use std::marker::PhantomData;
use std::ops::Deref;

use stridewise_access::{AsView, AsViewMut, View, ViewMut};
use stridewise_layout::Layout;

use super::machine::Machine;
use super::plan::planned::Expected;
use super::run::source::Source;
use super::run::threads::Threads;
use crate::error::Result;

/// A [`Source`] that is known to be a shared view or a formula of `T`s.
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

/// The kind of [`Input`] whose elements lie in memory.
#[derive(Clone, Copy, Debug)]
pub enum Stored {}

/// The kind of [`Input`] that is a [`Lazy`](crate::Lazy) formula.
#[derive(Clone, Copy, Debug)]
pub enum Computed {}

/// The kind that every kernel can read.
#[diagnostic::on_unimplemented(
    message = "this kernel cannot read a formula",
    label = "this needs stored elements",
    note = "`map` first: write `map` in place of `lazy`, and pass the tensor that it makes"
)]
pub trait InMemory {}

impl InMemory for Stored {}

/// Seals [`Input`].
pub trait SealedInput<Kind> {}

impl<A: AsView> SealedInput<Stored> for A {}

impl<Kind, A: Input<Kind>> SealedInput<Kind> for Configured<'_, A> {}

/// What a kernel reads: a view, an accessor, a tensor, a reference to one, or a [`Configured`] one.
/// If `Kind` is [`Computed`], it is a formula instead.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a view or a tensor",
    note = "`View::from` borrows a slice, and a formula is stored by `map` in place of `lazy`"
)]
pub trait Input<Kind = Stored>: SealedInput<Kind> + Sized {
    /// The element type.
    type Element;

    /// A shared view of the elements, as drivers take it, if this holds a layout to lend.
    #[doc(hidden)]
    fn lent(&self) -> Option<Operand<'_, Self::Element>> {
        None
    }

    /// The same for any input, so it may be a formula. An accessor's layout is left in `room`.
    #[doc(hidden)]
    fn source<'s>(&'s self, room: &'s mut Option<Layout>) -> Operand<'s, Self::Element>;

    /// The same for a driver that reads only memory.
    #[doc(hidden)]
    #[inline(always)]
    fn erased<'s>(&'s self, room: &'s mut Option<Layout>) -> Operand<'s, Self::Element>
    where
        Kind: InMemory,
    {
        self.source(room)
    }

    #[doc(hidden)]
    #[inline(always)]
    fn settings(&self) -> (Threads<'_>, Option<Machine>) {
        (Threads::ONE, None)
    }
}

impl<A: AsView> Input for A {
    type Element = A::Element;

    #[inline(always)]
    fn lent(&self) -> Option<Operand<'_, Self::Element>> {
        // SAFETY: these are the parts of a view, which stays borrowed.
        self.parts().map(|(origin, layout)| unsafe { Operand::new(origin, layout) })
    }

    #[inline(always)]
    fn source<'s>(&'s self, room: &'s mut Option<Layout>) -> Operand<'s, Self::Element> {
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
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be changed in place",
    note = "this needs a mutable view or a tensor; a formula is stored by `map` in place of `lazy`"
)]
pub trait InputMut<Kind = Stored>: Input<Kind> {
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

/// A view, tensor or formula with the threads and the machine that its kernels use. Made by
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

impl<Kind, A: Input<Kind>> Input<Kind> for Configured<'_, A> {
    type Element = A::Element;

    #[inline(always)]
    fn lent(&self) -> Option<Operand<'_, Self::Element>> {
        Some(self.view.lent()?.on(self.threads, self.machine))
    }

    #[inline(always)]
    fn source<'s>(&'s self, room: &'s mut Option<Layout>) -> Operand<'s, Self::Element> {
        self.view.source(room).on(self.threads, self.machine)
    }

    #[inline(always)]
    fn settings(&self) -> (Threads<'_>, Option<Machine>) {
        (self.threads, self.machine)
    }
}
