//! Running totals along an axis.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::AsView;
use stridewise_layout::{Axis, Layout};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    operand::{Expected, Input},
    target::{Done, Target, planned_sink},
};
use crate::{
    error::Result,
    leaves::scan::BuiltInScan,
    machine::Machine,
    number::{Exact, Kind, Number, of_kind, outgrowing},
    ops::Accumulate,
    plan::{
        checks::{check_plannable, check_shape},
        scan::{ScanMode, ScanRoute},
    },
    run::{
        fitting::fitting,
        outlet::Outlet,
        scan::{Leaf, Task},
        threads::Threads,
        typed::unchanged,
    },
};

mod sealed {
    use super::*;

    pub trait Sealed<T>: Sync {}

    pub trait Run<T, V>: Sync {
        /// Writes every position of the sink.
        ///
        /// # Safety
        /// The task's source is a shared view of `T` with the sink's shape. A route in the task is
        /// for both.
        unsafe fn run<S: Sink<Value = V> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()>;
    }
}

/// A scan of [`ops`](crate::ops) that applies to elements of `T`.
pub trait Scan<T>: sealed::Sealed<T> {
    /// The element type of the tensor that it allocates.
    type Result: Send;
}

/// A scan that can write results of type `V`. Those of numbers can write any number.
pub trait ScanInto<T, V>: sealed::Run<T, V> {}

/// The one bound that [`scan`](crate::Kernels::scan) needs, for a function that takes or returns an
/// operation.
pub trait ScanOp<T>: Scan<T> + ScanInto<T, <Self as Scan<T>>::Result> {}

impl<T, S: Scan<T> + ScanInto<T, S::Result>> ScanOp<T> for S {}

impl<T: Number, R: BuiltInScan> sealed::Sealed<T> for R {}

impl<T: Number, R: BuiltInScan> Scan<T> for R {
    type Result = R::Result<T>;
}

impl<T: Number, U: Number, R: BuiltInScan> ScanInto<T, U> for R {}

impl<T: Number, U: Number, R: BuiltInScan> sealed::Run<T, U> for R {
    #[inline(always)]
    unsafe fn run<S: Sink<Value = U> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
        if const { R::OF_F32.is_some() && matches!([T::KIND, U::KIND], [Kind::F32, Kind::F32]) }
            && let Some(leaf) = R::OF_F32
        {
            // SAFETY: the source and the sink have `f32`s, as that leaf does.
            return unchanged(sink, |outlet| unsafe { task.run(Leaf::BuiltIn(leaf), outlet) })
                .map(drop);
        }
        let quick = Leaf::BuiltIn(const { of_kind::<T, _>(R::SCANS) });
        if const { T::IS_FLOAT || R::WIDE.is_none() } {
            // SAFETY: that is the leaf for the source's elements, and it never gives up.
            return fitting::<R::Exact<T>, _>(sink, |outlet| unsafe {
                task.run(quick, outlet).map(drop)
            });
        }
        // An adaptor must see each result once, so it cannot have a leaf that may give up.
        if const { R::ADDS && (size_of::<T>() < 8 || (size_of::<T>() == 8 && S::LENDS)) }
            && (size_of::<T>() == 8
                || (task.source.layout.shape()[task.axis] as u64) < outgrowing::<T>(63))
        {
            let mut is_done = true;
            // SAFETY: that is the leaf for the source's elements, and memory is not ordered.
            let result = fitting::<R::Exact<T>, _>(sink, |outlet| unsafe {
                task.run(quick, outlet).map(|done| is_done = done)
            });
            if is_done {
                return result;
            }
        }
        let wide = const {
            if let Some(wide) = R::WIDE { of_kind::<T, _>(wide) } else { of_kind::<T, _>(R::SCANS) }
        };
        // SAFETY: that leaf is for the source's elements too, gives these results, and never gives up.
        let work = |outlet: &Outlet<'_>| unsafe { task.run(Leaf::BuiltIn(wide), outlet).map(drop) };
        if const { R::ADDS && size_of::<T>() <= 8 } {
            fitting::<i128, _>(sink, work)
        } else {
            fitting::<Exact, _>(sink, work)
        }
    }
}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> sealed::Sealed<T> for Accumulate<T, C> {}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> Scan<T> for Accumulate<T, C> {
    type Result = T;
}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> ScanInto<T, T> for Accumulate<T, C> {}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> sealed::Run<T, T> for Accumulate<T, C> {
    unsafe fn run<S: Sink<Value = T> + Sync>(&self, task: &Task<'_>, sink: &S) -> Result<()> {
        // SAFETY: the closure takes `T`s and gives them.
        unchanged(sink, |outlet| unsafe { task.run(Leaf::Closure(self), outlet) }).map(drop)
    }
}

#[inline(always)]
pub(super) fn scan<I: Input, V, D: Target<V, Sink: Sync>>(
    input: &I,
    operation: &impl ScanInto<I::Element, V>,
    axis: impl Axis,
    mode: ScanMode,
    target: D,
) -> Result<Done<D, V>> {
    let layout_room = &mut None;
    let source = &input.erased(layout_room);
    let (axis, sink) = (axis.resolve(source.layout.rank())?, target.sink(source.layout.shape())?);
    // SAFETY: the source is the input's and has the sink's shape, all of which is then written.
    unsafe {
        operation.run(&Task { source, axis, mode, route: None }, &sink)?;
        Ok(sink.finish())
    }
}

/// A scan along an axis, planned once and run with any operation of [`ops`](crate::ops).
///
/// ```
/// use stridewise_kernels::{ScanMode, ScanPlan, Threads, View, ops};
///
/// let counts = View::from(&[3_u8, 1, 4, 1]);
/// let plan = ScanPlan::new(counts.layout(), 0, ScanMode::Exclusive, counts.layout(), 1)?;
/// let mut starts = [0_usize; 4];
/// plan.run(ops::Sum, counts, &mut starts, Threads::ONE)?;
/// assert_eq!(starts, [0, 3, 4, 8]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct ScanPlan {
    input: Expected,
    output: Layout,
    axis: usize,
    mode: ScanMode,
    route: ScanRoute,
}

impl ScanPlan {
    /// Plans for this processor and input elements of `width` bytes.
    pub fn new(
        input: &Layout,
        axis: impl Axis,
        mode: ScanMode,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::for_machine(input, axis, mode, output, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        input: &Layout,
        axis: impl Axis,
        mode: ScanMode,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        let expected = Expected::new(input, width, machine)?;
        check_plannable(output, 1)?;
        check_shape(output, input.shape())?;
        let axis = axis.resolve(input.rank())?;
        let route = ScanRoute::new(input, axis, mode, output, width, machine);
        Ok(ScanPlan { input: expected, output: output.clone(), axis, mode, route })
    }

    /// Scans `input` into `output`, which must have the planned shapes and strides.
    pub fn run<T, V, O>(
        &self,
        operation: impl ScanInto<T, V>,
        input: impl AsView<Element = T>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done>
    where
        T: NoUninit + Sync,
        V: Send,
        O: Output<V, Sink: Sync>,
    {
        let layout_room = &mut None;
        let source = &self.input.admit(input.erased(layout_room), threads)?;
        let sink = planned_sink(output, &self.output)?;
        // SAFETY: both operands suit the plan, and every result is then written.
        unsafe {
            operation.run(
                &Task { source, axis: self.axis, mode: self.mode, route: Some(&self.route) },
                &sink,
            )?;
            Ok(sink.finish())
        }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ScanPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scan of {}-byte elements: {}", self.input.width, self.route)
    }
}
