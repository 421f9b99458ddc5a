//! Running totals along an axis.
//!
//! As for reductions, the order of arithmetic is fixed by the input's layout and the types alone.

mod scanners;
mod schedule;
mod walk;

use std::{fmt, mem::MaybeUninit};

use bytemuck::NoUninit;
use stridewise_access::AsView;
use stridewise_layout::{Axis, Layout};
use stridewise_output::{Output, plumbing::Sink};

use self::schedule::Schedule;
use crate::{
    Input, Machine, Result, Threads,
    arch::Isa,
    operand::{
        Operand, check_plannable, check_planned, check_shape, check_width, planned_sink, sink_of,
    },
    strips::Results,
};

mod sealed {
    use super::*;

    pub trait Scanner<T>: Sync {
        type Acc: NoUninit + Send + Sync;

        fn load(&self, value: T) -> Self::Acc;
        fn combine(&self, earlier: Self::Acc, later: Self::Acc) -> Self::Acc;
        /// The first result of an exclusive scan.
        fn identity(&self) -> Self::Acc;

        /// Writes a result for each of `values`, which are not empty and follow `carry`. Returns
        /// the carry for the next run.
        fn run(
            &self,
            _: Isa,
            carry: Option<Self::Acc>,
            values: &[T],
            results: &mut [MaybeUninit<Self::Acc>],
        ) -> Self::Acc
        where
            T: Copy,
        {
            scanners::one_by_one(self, carry, values, results)
        }
    }

    pub trait Finish<T, V>: Scanner<T> {
        fn finish(&self, accumulator: Self::Acc) -> V;
    }
}

/// A scan of [`ops`](crate::ops) that applies to elements of `T`.
pub trait Scan<T>: sealed::Scanner<T> {
    /// The element type of the tensor that it allocates.
    type Result: Send;
}

/// A scan that can write results of type `V`. Those of numbers can write any number.
pub trait ScanInto<T, V>: sealed::Finish<T, V> {}

/// Which elements each result of a scan covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ScanMode {
    /// Its own and those before it.
    #[default]
    Inclusive,
    /// Those before it. The first result is the operation's identity.
    Exclusive,
    /// Its own and those after it.
    ReverseInclusive,
    /// Those after it. The last result is the operation's identity.
    ReverseExclusive,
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
    input: Layout,
    output: Layout,
    width: usize,
    schedule: Schedule,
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
        check_plannable(input, width)?;
        check_plannable(output, 1)?;
        check_shape(output, input.shape())?;
        let schedule =
            Schedule::new(input, axis.resolve(input.rank())?, mode, output, width, machine);
        Ok(ScanPlan { input: input.clone(), output: output.clone(), width, schedule })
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
        let input = input.operand().on(threads);
        check_width::<T>(self.width)?;
        check_planned("input", &self.input, input.layout)?;
        // SAFETY: both layouts are checked against the plan's.
        unsafe { execute(&self.schedule, &input, &operation, planned_sink(output, &self.output)?) }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ScanPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scan of {}-byte elements: {}", self.width, self.schedule)
    }
}

pub(crate) fn scan_into<T, V, O>(
    input: &Operand<'_, T>,
    operation: &impl ScanInto<T, V>,
    axis: impl Axis,
    mode: ScanMode,
    output: O,
) -> Result<O::Done>
where
    T: NoUninit + Sync,
    V: Send,
    O: Output<V, Sink: Sync>,
{
    let (axis, sink) = (axis.resolve(input.layout.rank())?, sink_of(output, input.layout.shape())?);
    let schedule =
        Schedule::new(input.layout, axis, mode, sink.layout(), size_of::<T>(), input.machine());
    // SAFETY: the schedule was just made for these layouts.
    unsafe { execute(&schedule, input, operation, sink) }
}

/// # Safety
/// The schedule is for the layouts of the input and the sink.
unsafe fn execute<T, S>(
    schedule: &Schedule,
    input: &Operand<'_, T>,
    operation: &impl ScanInto<T, S::Value>,
    sink: S,
) -> Result<S::Done>
where
    T: NoUninit + Sync,
    S: Sink<Value: Send> + Sync,
{
    let results = Results::new(sink)?;
    // SAFETY: the caller's duty; the walk emits each position once.
    unsafe {
        schedule.run(
            input,
            operation,
            &results.emitter(move |accumulator| operation.finish(accumulator)),
            results.bytes(),
        )?;
        Ok(results.finish())
    }
}
