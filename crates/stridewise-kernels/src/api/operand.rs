//! What kernels read, and the settings that they run under.

use stridewise_access::{AsView, AsViewMut, View, ViewMut};
use stridewise_layout::Layout;
use stridewise_output::plumbing::Sink;

use crate::{
    error::Result,
    machine::Machine,
    plan::checks::{check_plannable, check_planned, check_width},
    run::{address::Source, threads::Threads},
};

mod sealed {
    pub trait Sealed {}
    impl<A: stridewise_access::AsView> Sealed for A {}
    impl<A> Sealed for super::Configured<'_, A> {}
}

/// What a kernel reads: a view, an accessor, a tensor, a reference to one, or a [`Configured`] one.
pub trait Input: sealed::Sealed + Sized {
    /// The element type.
    type Element;

    /// A shared view of the elements, with their type erased, if this holds a layout to lend.
    #[doc(hidden)]
    fn lent(&self) -> Option<Source<'_>>;

    /// The same for any input. An accessor's layout is left in `room`.
    #[doc(hidden)]
    fn erased<'s>(&'s self, room: &'s mut Option<Layout>) -> Source<'s>;
}

impl<A: AsView> Input for A {
    type Element = A::Element;

    #[inline(always)]
    fn lent(&self) -> Option<Source<'_>> {
        // SAFETY: these are the parts of a view, which stays borrowed.
        self.parts().map(|(origin, layout)| unsafe { Source::new(origin, layout) })
    }

    #[inline(always)]
    fn erased<'s>(&'s self, room: &'s mut Option<Layout>) -> Source<'s> {
        if let Some(source) = self.lent() {
            return source;
        }
        let (origin, layout) = self.as_view().into_parts();
        // SAFETY: these are the parts of a view of `self`, which stays borrowed.
        unsafe { Source::new(origin.pointer().as_ptr(), room.insert(layout)) }
    }
}

/// A view needs no room to be erased.
#[inline(always)]
pub(super) fn erased<'s, T>(view: &'s View<'_, T>) -> Source<'s> {
    // SAFETY: these are the parts of a view, which stays borrowed.
    unsafe { Source::new(view.base_ptr(), view.layout()) }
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
    fn lent(&self) -> Option<Source<'_>> {
        Some(self.view.lent()?.on(self.threads, self.machine))
    }

    #[inline(always)]
    fn erased<'s>(&'s self, room: &'s mut Option<Layout>) -> Source<'s> {
        self.view.erased(room).on(self.threads, self.machine)
    }
}

/// The memory of a sink, as a source whose address may also be written through.
///
/// # Safety
/// The sink was made of a mutable view of initialised elements.
#[inline]
pub(super) unsafe fn source_of<S: Sink>(sink: &S) -> Source<'_> {
    // SAFETY: such a sink lends that view's pointer and has its layout.
    unsafe { Source::new(sink.lend().cast_const(), sink.layout()) }
}

/// An input as a plan expects it.
#[derive(Clone, Debug)]
pub(super) struct Expected {
    pub layout: Layout,
    pub width: usize,
    pub machine: Machine,
}

impl Expected {
    pub fn new(layout: &Layout, width: usize, machine: Machine) -> Result<Self> {
        check_plannable(layout, width)?;
        Ok(Expected { layout: layout.clone(), width, machine })
    }

    /// The source with the plan's machine and the given threads, if it suits the plan.
    pub fn admit<'s>(&self, source: Source<'s>, threads: Threads<'s>) -> Result<Source<'s>> {
        check_width(self.width, source.width)?;
        check_planned("input", &self.layout, source.layout)?;
        Ok(source.on(threads, Some(self.machine)))
    }
}
