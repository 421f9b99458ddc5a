//! Running totals along an axis.

#![forbid(unsafe_code)]

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::AsView;
use stridewise_layout::{Axis, Layout};
use stridewise_output::Output;

use super::leaves::BuiltInScan;
use super::plan::{ScanMode, ScanRoute};
use super::run::entry;
use super::run::entry::RunScan;
use crate::engine::{Call, Done, Given, Input, Machine, Number, Planned, Target, Threads};
use crate::error::Result;
use crate::ops::Accumulate;

/// Seals [`Scan`].
pub trait SealedScan<T>: Sync {}

/// A scan of [`ops`](crate::ops) that applies to elements of `T`.
pub trait Scan<T>: SealedScan<T> {
    /// The element type of the tensor that it allocates.
    type Result: Send;
}

/// A scan that can write results of type `V`. Those of numbers can write any number.
pub trait ScanInto<T, V>: RunScan<T, V> {}

/// The one bound that [`scan`](crate::Kernels::scan) needs, for a function that takes or returns an
/// operation.
pub trait ScanOp<T>: Scan<T> + ScanInto<T, <Self as Scan<T>>::Result> {}

impl<T, S: Scan<T> + ScanInto<T, S::Result>> ScanOp<T> for S {}

impl<T: Number, R: BuiltInScan> SealedScan<T> for R {}

impl<T: Number, R: BuiltInScan> Scan<T> for R {
    type Result = R::Result<T>;
}

impl<T: Number, U: Number, R: BuiltInScan> ScanInto<T, U> for R {}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> SealedScan<T> for Accumulate<T, C> {}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> Scan<T> for Accumulate<T, C> {
    type Result = T;
}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> ScanInto<T, T> for Accumulate<T, C> {}

#[inline(always)]
pub(crate) fn scan<K, I: Input<K>, V, D: Target<V, Sink: Sync>>(
    input: &I,
    operation: &impl ScanInto<I::Element, V>,
    axis: impl Axis,
    mode: ScanMode,
    target: D,
) -> Result<Done<D, V>> {
    let room = &mut None;
    let source = input.source(room);
    let request = (axis.resolve(source.layout.rank())?, mode);
    entry::run(Call::new(source, &request), operation, target)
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
pub struct ScanPlan(Planned<ScanRoute>);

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
        Planned::new(&(axis.resolve(input.rank())?, mode), [input, output], width, machine)
            .map(ScanPlan)
    }

    /// Scans `input` into `output`, which must have the planned shapes and strides.
    #[inline(always)]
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
        entry::run(
            Call::planned(input.erased(&mut None), &self.0, threads)?,
            &operation,
            Given(output),
        )
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ScanPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scan of {}-byte elements: {}", self.0.input().width, self.0.route())
    }
}
