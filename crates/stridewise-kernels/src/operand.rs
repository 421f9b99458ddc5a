//! Inputs as the kernels see them, and the checks that all plans share.

use std::{mem::MaybeUninit, ptr::NonNull};

use stridewise_access::{
    AccessError, AsView, AsViewMut, Tensor, View, ViewMut,
    plumbing::{Origin, reserve},
};
use stridewise_layout::Layout;
use stridewise_output::{Output, OutputError, plumbing::Sink};

use crate::{KernelError, Machine, Result, Threads, arch};

/// An address that threads share. Whoever makes one answers for what is done through it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address(*mut u8);

// SAFETY: it is only a number until `unsafe` code uses it, and that code divides the memory.
unsafe impl Send for Address {}
// SAFETY: as for `Send`.
unsafe impl Sync for Address {}

impl Address {
    pub const NONE: Address = Address(std::ptr::null_mut());

    #[inline(always)]
    pub fn of<T>(pointer: *const T) -> Address {
        Address(pointer.cast_mut().cast())
    }

    /// Where the element `offset` places on lies, if elements have `width` bytes.
    #[inline(always)]
    pub fn bytes(self, offset: isize, width: usize) -> *mut u8 {
        self.0.wrapping_offset(offset.wrapping_mul(width as isize))
    }

    /// Where the `T` at `offset` lies.
    #[inline(always)]
    pub fn at<T>(self, offset: isize) -> *mut T {
        self.0.cast::<T>().wrapping_offset(offset)
    }
}

/// A borrowed view with the settings to run a kernel under.
#[derive(Debug)]
pub struct Operand<'a, T> {
    /// With `layout`, this is a shared view of `T` for `'a`.
    pub(crate) origin: *const T,
    pub(crate) layout: &'a Layout,
    pub(crate) threads: Threads<'a>,
    machine: Option<Machine>,
}

impl<'a, T> Operand<'a, T> {
    #[inline(always)]
    pub(crate) fn on(self, threads: Threads<'a>) -> Self {
        Operand { threads, ..self }
    }

    #[inline(always)]
    pub(crate) fn machine(&self) -> Machine {
        self.machine.unwrap_or_else(Machine::host)
    }

    /// The view, without the settings.
    #[inline(always)]
    pub(crate) fn view(&self) -> View<'_, T> {
        // SAFETY: these are the parts of a shared view that outlives `self`, and no view's pointer
        // is null.
        unsafe {
            let origin = Origin::new(NonNull::new_unchecked(self.origin.cast_mut()));
            View::from_parts(origin, self.layout.clone())
        }
    }

    /// The address of the first element.
    #[inline(always)]
    pub(crate) fn first(&self) -> Address {
        Address::of(self.origin.wrapping_offset(self.layout.offset()))
    }
}

mod sealed {
    pub trait Sealed {}
    impl<A: stridewise_access::AsView> Sealed for A {}
    impl<A> Sealed for super::Configured<'_, A> {}
    impl<T> Sealed for super::Operand<'_, T> {}
}

/// What a kernel reads: a view, a tensor, a reference to one, or a [`Configured`] one.
pub trait Input: sealed::Sealed + Sized {
    /// The element type.
    type Element;

    #[doc(hidden)]
    fn operand(&self) -> Operand<'_, Self::Element>;
}

impl<A: AsView> Input for A {
    type Element = A::Element;

    #[inline(always)]
    fn operand(&self) -> Operand<'_, A::Element> {
        let (origin, layout) = self.parts();
        Operand { origin, layout, threads: Threads::ONE, machine: None }
    }
}

impl<T> Input for Operand<'_, T> {
    type Element = T;

    #[inline(always)]
    fn operand(&self) -> Operand<'_, T> {
        Operand { ..*self }
    }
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

    #[inline]
    pub(crate) fn machine(&self) -> Machine {
        self.machine.unwrap_or_else(Machine::host)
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
    fn operand(&self) -> Operand<'_, A::Element> {
        Operand { threads: self.threads, machine: self.machine, ..self.view.operand() }
    }
}

/// Checks that an operand has the shape and strides that a plan was made for.
#[inline]
pub(crate) fn check_planned(operand: &'static str, planned: &Layout, found: &Layout) -> Result<()> {
    let strides = planned.strides().iter().zip(found.strides());
    let same = planned.shape().iter().eq(found.shape())
        && (planned.is_empty()
            || strides.zip(planned.shape()).all(|((a, b), &extent)| a == b || extent == 1));
    if same {
        return Ok(());
    }
    let (planned, found) = (planned.to_string(), found.to_string());
    Err(KernelError::PlanLayout { operand, planned, found })
}

/// Checks that a layout could be that of a view of `width`-byte elements, so that a planner can
/// count in bytes.
pub(crate) fn check_plannable(layout: &Layout, width: usize) -> Result<()> {
    let Some((low, high)) = layout.span().map(|span| span.into_inner()) else { return Ok(()) };
    let bytes = high.abs_diff(low).checked_add(1).and_then(|len| len.checked_mul(width.max(1)));
    match bytes {
        Some(bytes) if bytes <= isize::MAX as usize => Ok(()),
        _ => Err(AccessError::SpanTooLarge { low, high, width }.into()),
    }
}

/// Checks the shape of the layout that a plan is to write.
pub(crate) fn check_shape(output: &Layout, expected: &[usize]) -> Result<()> {
    if output.shape() == expected {
        return Ok(());
    }
    Err(OutputError::ShapeMismatch { found: output.shape().to_vec(), expected: expected.to_vec() }
        .into())
}

#[inline]
pub(crate) fn check_width<T>(planned: usize) -> Result<()> {
    match size_of::<T>() {
        found if found == planned => Ok(()),
        found => Err(KernelError::PlanWidth { planned, found }),
    }
}

/// An output as a sink of the given shape.
#[inline(always)]
pub(crate) fn sink_of<T, O: Output<T>>(output: O, shape: &[usize]) -> Result<O::Sink> {
    let mut sink = output.into_sink();
    sink.conform(shape)?;
    Ok(sink)
}

/// An output as a sink with the layout that a plan was made for.
#[inline]
pub(crate) fn planned_sink<T, O: Output<T>>(output: O, planned: &Layout) -> Result<O::Sink> {
    let sink = sink_of(output, planned.shape())?;
    check_planned("output", planned, sink.layout())?;
    Ok(sink)
}

/// The allocating form of a kernel, from its `_into` form.
pub(crate) fn allocate<T>(
    shape: &[usize],
    fill: impl for<'m> FnOnce(ViewMut<'m, MaybeUninit<T>>) -> Result<ViewMut<'m, T>>,
) -> Result<Tensor<T>> {
    let len = Layout::row_major(shape)?.len();
    let mut data = reserve::<T>(len)?;
    let spare = &mut data.spare_capacity_mut()[..len];
    arch::advise_huge_pages(spare);
    fill(ViewMut::row_major(spare, shape)?)?;
    // SAFETY: a kernel hands its output back only once it has written every element.
    unsafe { data.set_len(len) };
    Ok(Tensor::from_vec(data, shape)?)
}
