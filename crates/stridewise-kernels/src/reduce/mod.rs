//! Reducing over any set of axes.
//!
//! The order of arithmetic is fixed by the input's layout and the types alone. So the constants in
//! this module are not tuning: changing one changes results in their last bits.

mod accumulators;
mod plan;
mod reducers;
mod results;
mod schedule;
mod sizes;
mod walk;

use std::mem::MaybeUninit;

use bytemuck::NoUninit;
pub use plan::ReducePlan;
use stridewise_access::Tensor;
use stridewise_index::LoopNest;
use stridewise_layout::{Axes, IntoAxes, Layout, Shape};
use stridewise_output::{Output, plumbing::Sink};

use self::{schedule::Schedule, sealed::Finish};
use crate::{
    KernelError, Machine, Result,
    arch::Isa,
    engine::Stores,
    operand::{Operand, allocate, sink_of},
    strips::{Emit, Results},
};

mod sealed {
    use super::*;

    pub trait Sealed<T> {}

    /// The values in a part: `rows` of them, whose indices are `first + row × step`.
    #[derive(Clone, Copy, Debug)]
    pub struct Block {
        pub rows: usize,
        pub first: usize,
        pub step: usize,
    }

    pub trait Reducer<T>: Sync {
        /// What a few values make, in a type that fills a vector as they do.
        type Part;
        type Acc: Send;
        const NAME: &'static str;
        /// Whether it needs each value's index, and so one axis, walked forwards.
        const INDEXED: bool = false;

        /// Whether combining costs so much that parts should be twice as large.
        const DEEP: bool = false;

        /// The part of 1, 2, 3, 4, 8 or 16 values. As an array, small ones would be packed into an
        /// integer on the way here, which spoils the vector code.
        fn part<const ROWS: usize>(&self, value: impl Fn(usize) -> T) -> Self::Part;

        fn widen(&self, part: Self::Part, block: Block) -> Self::Acc;

        fn combine(&self, a: Self::Acc, b: Self::Acc) -> Self::Acc;

        /// The accumulator of no values, if there is one.
        fn empty(&self) -> Option<Self::Acc> {
            None
        }
    }

    pub trait Finish<T, V>: Reducer<T> {
        /// The result for `count` values.
        fn finish(&self, accumulator: Self::Acc, count: usize) -> V;

        /// Whether `V` can hold the result for `count` values.
        fn check(&self, _count: usize) -> Result<()> {
            Ok(())
        }
    }

    pub trait Run<T, V> {
        fn run<S: Sink<Value = V> + Sync>(&self, task: Task<'_, T>, sink: S) -> Result<S::Done>;
    }

    pub trait AxisChoice {
        /// The axes, and whether they stay in the result.
        fn choose(self, rank: usize) -> Result<(Axes, bool)>;
    }
}

/// A reduction of [`ops`](crate::ops) that applies to elements of `T`.
pub trait Reduction<T>: sealed::Sealed<T> {
    /// The element type of the tensor that it allocates.
    type Result: Send;
}

/// A reduction that can write results of type `V`. Those of numbers can write any number.
pub trait ReductionInto<T, V>: sealed::Run<T, V> {}

/// Marks reduced axes that stay in the result, with extent 1, so that it broadcasts against the
/// input: `view.sum(KeepDims([0, 2]))`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeepDims<A>(pub A);

/// The axes to reduce: any [`IntoAxes`], alone or in [`KeepDims`].
pub trait ReduceAxes: sealed::AxisChoice {}

impl<A: sealed::AxisChoice> ReduceAxes for A {}

impl<A: IntoAxes> sealed::AxisChoice for A {
    fn choose(self, rank: usize) -> Result<(Axes, bool)> {
        Ok((Axes::new(self, rank)?, false))
    }
}

impl<A: IntoAxes> sealed::AxisChoice for KeepDims<A> {
    fn choose(self, rank: usize) -> Result<(Axes, bool)> {
        Ok((Axes::new(self.0, rank)?, true))
    }
}

/// The axes of `input` that are reduced, and the result's shape.
pub(crate) fn result_shape(input: &Layout, axes: impl ReduceAxes) -> Result<(Axes, Shape)> {
    let (axes, keep) = axes.choose(input.rank())?;
    let extent =
        |(axis, &extent)| if axes.contains(axis) { keep.then_some(1) } else { Some(extent) };
    Ok((axes, input.shape().iter().enumerate().filter_map(extent).collect()))
}

pub(crate) fn reduce<T, R>(
    input: &Operand<'_, T>,
    operation: &R,
    axes: impl ReduceAxes,
) -> Result<Tensor<R::Result>>
where
    R: Reduction<T> + ReductionInto<T, R::Result>,
{
    let (axes, shape) = result_shape(input.layout, axes)?;
    allocate(&shape, |output| {
        run_fresh(input, operation, axes, Output::<R::Result>::into_sink(output))
    })
}

pub(crate) fn reduce_into<T, V, O: Output<V, Sink: Sync>>(
    input: &Operand<'_, T>,
    operation: &impl ReductionInto<T, V>,
    axes: impl ReduceAxes,
    output: O,
) -> Result<O::Done> {
    let (axes, shape) = result_shape(input.layout, axes)?;
    run_fresh(input, operation, axes, sink_of(output, &shape)?)
}

fn run_fresh<T, S: Sink + Sync>(
    input: &Operand<'_, T>,
    operation: &impl ReductionInto<T, S::Value>,
    axes: Axes,
    sink: S,
) -> Result<S::Done> {
    let schedule = Schedule::new(input.layout, axes, sink.layout(), size_of::<T>());
    operation.run(Task { input, schedule: &schedule, machine: input.machine() }, sink)
}

/// An input with its schedule, waiting for an operation and the sink that was scheduled for.
#[derive(Debug)]
pub struct Task<'t, T> {
    input: &'t Operand<'t, T>,
    schedule: &'t Schedule,
    machine: Machine,
}

impl<T: NoUninit + Sync> Task<'_, T> {
    /// The values in each result.
    fn count(&self) -> usize {
        self.schedule.count
    }

    fn run<R: Finish<T, S::Value>, S: Sink<Value: Send> + Sync>(
        &self,
        reducer: &R,
        sink: S,
    ) -> Result<S::Done> {
        let (count, axes) = (self.count(), self.schedule.axes);
        if R::INDEXED && axes.len() != 1 {
            return Err(KernelError::NotOneAxis { operation: R::NAME, found: axes.len() });
        }
        if count == 0 && reducer.empty().is_none() {
            let (axes, shape) = (axes.iter().collect(), self.input.layout.shape().to_vec());
            return Err(KernelError::EmptyReduction { operation: R::NAME, axes, shape });
        }
        reducer.check(count)?;
        let results = Results::new(sink)?;
        let input_bytes = self.input.layout.len().saturating_mul(size_of::<T>());
        let streams = self.machine.streams_beside(results.bytes(), input_bytes);
        // SAFETY: the schedule is for this input and this sink, and each path emits each result
        // once, from an accumulator that it then forgets.
        unsafe {
            let emit = results.emitter(move |accumulator| reducer.finish(accumulator, count));
            if count == 0 {
                emit_each(&self.schedule.results, &emit, self.machine, || {
                    reducer.empty().expect("checked above")
                });
            } else if !self.input.layout.is_empty() {
                walk::run(self, reducer, &emit, streams)?;
            }
            drop(emit);
            Ok(results.finish())
        }
    }
}

/// Emits `make()` for each result.
///
/// # Safety
/// The duties of `emit`, for the nest's offsets.
unsafe fn emit_each<A>(
    results: &LoopNest<1>,
    emit: &Emit<'_, A>,
    machine: Machine,
    make: impl Fn() -> A,
) {
    Stores::scope(Isa::new(machine.simd()), false, &mut |mut stores| {
        for [offset] in results.offsets() {
            emit(&mut stores, offset, 1, 1, MaybeUninit::new(make()).as_ptr());
        }
    });
}
