//! The door between a family's methods, which are safe code, and its drivers.
//!
//! A driver's entry takes a [`Call`] and a target. Their types say what the elements and the results
//! are, the target is made to the route's shape, and a plan is checked against both.

use stridewise_access::ViewMut;
use stridewise_layout::Layout;
use stridewise_layout::plumbing::PerAxis;
use stridewise_output::Output;
use stridewise_output::plumbing::Sink;

use super::outlet::Outlet;
use super::source::Source;
use super::threads::Threads;
use super::typed::unchanged;
use crate::engine::operand::{Configured, Operand};
use crate::engine::plan::checks::check_planned;
use crate::engine::plan::planned::{Planned, Route};
use crate::engine::target::{Done, Target};
use crate::error::Result;

/// A kernel's input and arguments, and perhaps a plan that suits them.
pub(crate) struct Call<'c, T, R: Route> {
    source: Operand<'c, T>,
    request: &'c R::Request,
    plan: Option<&'c Planned<R>>,
}

impl<'c, T, R: Route> Call<'c, T, R> {
    #[inline(always)]
    pub fn new(source: Operand<'c, T>, request: &'c R::Request) -> Self {
        Call { source, request, plan: None }
    }

    #[inline(always)]
    pub fn planned(
        source: Operand<'c, T>,
        plan: &'c Planned<R>,
        threads: Threads<'c>,
    ) -> Result<Self> {
        Ok(Call {
            source: source.admitted(plan.input(), threads)?,
            request: plan.request(),
            plan: Some(plan),
        })
    }

    #[inline(always)]
    pub fn source(&self) -> &Source<'c> {
        &self.source
    }

    #[inline(always)]
    pub fn request(&self) -> &'c R::Request {
        self.request
    }

    /// The plan's, if there is one.
    #[inline(always)]
    pub fn route(&self) -> Option<&'c R> {
        self.plan.map(Planned::route)
    }

    #[inline(always)]
    fn shape<'s>(&'s self, room: &'s mut PerAxis<usize>) -> Result<&'s [usize]> {
        match self.plan {
            Some(plan) => Ok(plan.output().shape()),
            None => R::shape(self.request, self.source.layout, room),
        }
    }

    #[inline(always)]
    fn check(&self, output: &Layout) -> Result<()> {
        self.plan.map_or(Ok(()), |plan| check_planned("output", plan.output(), output))
    }

    /// Calls `work` with an outlet of `V`s that has the route's shape, and suits any plan.
    ///
    /// # Safety
    /// That of [`Receiver::receive`].
    #[inline(always)]
    pub unsafe fn write<V, D: Receiver<V>>(
        &self,
        target: D,
        work: impl FnOnce(&Outlet<'_>) -> Result<()>,
    ) -> Result<D::Done> {
        let work = |outlet: &Outlet<'_>| self.check(outlet.layout).and_then(|()| work(outlet));
        // SAFETY: the caller's duty.
        unsafe { target.receive(self.shape(&mut PerAxis::new())?, self.source.width, work) }
    }

    /// The same with the sink itself, for results that are converted on their way.
    ///
    /// # Safety
    /// Unless it fails, `work` writes every position.
    #[inline(always)]
    pub unsafe fn write_sink<V, D: Target<V>>(
        &self,
        target: D,
        work: impl FnOnce(&D::Sink) -> Result<()>,
    ) -> Result<Done<D, V>> {
        let sink = target.sink(self.shape(&mut PerAxis::new())?)?;
        self.check(sink.layout())?;
        work(&sink)?;
        // SAFETY: the caller's duty.
        Ok(unsafe { sink.finish() })
    }
}

/// A target that takes values as they are.
pub(crate) trait Receiver<V> {
    type Done;

    /// Whether nobody sees what was written if the kernel fails.
    const IS_PRIVATE: bool = false;

    /// Calls `work` with an outlet of this shape. `width` is that of the values, if their type hides it.
    ///
    /// # Safety
    /// Unless it fails, `work` gives every position one `V`.
    unsafe fn receive(
        self,
        shape: &[usize],
        width: usize,
        work: impl FnOnce(&Outlet<'_>) -> Result<()>,
    ) -> Result<Self::Done>;
}

impl<V, D: Target<V, Sink: Sync>> Receiver<V> for D {
    type Done = Done<D, V>;

    const IS_PRIVATE: bool = <D as Target<V>>::IS_PRIVATE;

    #[inline(always)]
    unsafe fn receive(
        self,
        shape: &[usize],
        _: usize,
        work: impl FnOnce(&Outlet<'_>) -> Result<()>,
    ) -> Result<Done<D, V>> {
        let sink = self.sink(shape)?;
        unchanged(&sink, work)?;
        // SAFETY: the caller's duty.
        Ok(unsafe { sink.finish() })
    }
}

/// Calls `work` with a mutable view as a source and as an outlet of its own elements.
#[inline(always)]
pub(crate) fn in_place<T: Send, R>(
    Configured { view, threads, machine }: Configured<'_, ViewMut<'_, T>>,
    work: impl FnOnce(Operand<'_, T>, &Outlet<'_>) -> R,
) -> R {
    let sink = Output::<T>::into_sink(view);
    // SAFETY: such a sink lends the view's pointer, has its layout, and stays borrowed.
    let source = unsafe { Operand::new(sink.lend().cast_const(), sink.layout()) };
    unchanged(&sink, |outlet| work(source.on(threads, machine), outlet))
}
