//! Reducing over any set of axes, directly or by a plan.

#![forbid(unsafe_code)]

use std::fmt;

use stridewise_access::AsView;
use stridewise_layout::{Axes, Layout};
use stridewise_output::Output;

use super::plan::ReduceRoute;
use super::run::entry;
use super::run::entry::Extras;
use super::traits::ReductionInto;
use crate::engine::{
    Call, Done, Given, HeldLabels, Input, KeptScratch, Machine, Planned, ReduceAxes, SkipNan,
    Target, Threads,
};
use crate::error::{KernelError, Result};

#[inline(always)]
pub(crate) fn reduce<K, I: Input<K>, V, D: Target<V, Sink: Sync>, A: ReduceAxes>(
    input: &I,
    operation: &impl ReductionInto<I::Element, V>,
    axes: A,
    target: D,
) -> Result<Done<D, V>> {
    let room = &mut None;
    let source = input.source(room);
    let (choice, labels) = axes.choose(source.layout.rank())?;
    let call = Call::new(source, &choice);
    labels.checked(call.source(), choice.axes, |groups| {
        entry::run::<A, _, _, _, _>(&call, Extras::new(groups, None), operation, target)
    })
}

/// A reduction over some axes, planned once and run with any operation of [`ops`](crate::ops).
///
/// ```
/// use stridewise_kernels::{Layout, ReducePlan, Threads, View, ops};
///
/// let rows = View::row_major(&[1_u8, 5, 3, 9, 4, 2], [2, 3])?;
/// let plan = ReducePlan::new(rows.layout(), 1, &Layout::row_major([2])?, 1)?;
/// let (mut means, mut best) = ([0.0_f32; 2], [0_u8; 2]);
/// plan.run(ops::Mean, &rows, &mut means, Threads::ONE)?;
/// plan.run(ops::ArgMax, &rows, &mut best, Threads::ONE)?;
/// assert_eq!((means, best), ([3.0, 5.0], [1, 0]));
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct ReducePlan(Planned<ReduceRoute>, KeptScratch);

impl ReducePlan {
    /// Plans for this processor and input elements of `width` bytes.
    pub fn new(
        input: &Layout,
        axes: impl ReduceAxes,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::for_machine(input, axes, output, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        input: &Layout,
        axes: impl ReduceAxes,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        let (choice, _) = axes.choose(input.rank())?;
        if choice.groups.is_some() {
            return Err(KernelError::PlanOfGroups);
        }
        Ok(ReducePlan(
            Planned::new(&choice, [input, output], width, machine)?,
            KeptScratch::default(),
        ))
    }

    /// Reduces `input` into `output`, which must have the planned shapes and strides.
    #[inline(always)]
    pub fn run<T, V, O: Output<V, Sink: Sync>>(
        &self,
        operation: impl ReductionInto<T, V>,
        input: impl AsView<Element = T>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        let room = &mut None;
        let call = Call::planned(input.erased(room), &self.0, threads)?;
        // Whether a plan skips NaN is known only at run time.
        entry::run::<SkipNan<Axes>, _, _, _, _>(
            &call,
            Extras::new(None, Some(&self.1)),
            &operation,
            Given(output),
        )
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ReducePlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "reduction of {}-byte elements: {}", self.0.input().width, self.0.route())
    }
}
