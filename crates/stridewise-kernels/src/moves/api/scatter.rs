//! Writing or combining values where indices point, in place.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::{AsViewMut, ViewOrList};
use stridewise_layout::{Axis, Layout};

use crate::engine::{Integer, Machine, Number, Threads};
use crate::error::Result;
use crate::moves::run::scatter::{PlannedScatter, Updates};
use crate::ops::{Replace, Sum};

/// How a scatter joins a value to what is in its place.
///
/// It is [`ops::Replace`](crate::ops::Replace), [`ops::Sum`](crate::ops::Sum), [`ops::Product`](crate::ops::Product), [`ops::Min`](crate::ops::Min) or [`ops::Max`](crate::ops::Max), or a closure
/// of the old value and the new one. Values for one place come in logical order. NaN propagates.
///
/// Sums and products of floats are carried in a wider form, and rounded once. Those of integers are
/// exact; if one does not fit, that is an error and the target is as it was.
pub trait Combine<T>: Updates<T> {}

impl<T, C: Updates<T>> Combine<T> for C {}

/// A [`scatter_along_axis_with`](crate::Kernels::scatter_along_axis_with), planned once and run with
/// any indices of the planned shape and strides.
///
/// Threads take whole lanes, so repeats keep their order and a single lane has one thread.
///
/// ```
/// use stridewise_kernels::{ScatterPlan, Tensor, Threads, View};
///
/// let mut totals = Tensor::full([3], 0)?;
/// let (bins, amounts) = (View::from(&[2_u8, 0, 2]), View::from(&[5, 6, 7]));
/// let plan = ScatterPlan::new(totals.layout(), 0, bins.layout(), amounts.layout(), 4)?;
/// plan.run_add(&mut totals, bins, amounts, Threads::ONE)?;
/// assert_eq!(totals.as_slice(), [6, 0, 12]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct ScatterPlan(PlannedScatter);

impl ScatterPlan {
    /// Plans for this processor and elements of `width` bytes.
    pub fn new(
        target: &Layout,
        axis: impl Axis,
        indices: &Layout,
        values: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::for_machine(target, axis, indices, values, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        target: &Layout,
        axis: impl Axis,
        indices: &Layout,
        values: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        PlannedScatter::new([target, indices, values], axis.resolve(target.rank())?, width, machine)
            .map(ScatterPlan)
    }

    /// Checks the indices, then writes the values into `target`. All three must have the planned
    /// shapes and strides.
    pub fn run<T: NoUninit + Send + Sync>(
        &self,
        target: impl AsViewMut<Element = T>,
        indices: impl ViewOrList<Element: Integer>,
        values: impl ViewOrList<Element = T>,
        threads: Threads<'_>,
    ) -> Result<()> {
        self.run_with(target, indices, values, Replace, threads)
    }

    /// Like [`run`](Self::run), but adds the values.
    pub fn run_add<T: Number>(
        &self,
        target: impl AsViewMut<Element = T>,
        indices: impl ViewOrList<Element: Integer>,
        values: impl ViewOrList<Element = T>,
        threads: Threads<'_>,
    ) -> Result<()> {
        self.run_with(target, indices, values, Sum, threads)
    }

    /// Like [`run`](Self::run), but combines the values with what is there.
    pub fn run_with<T: NoUninit + Send + Sync>(
        &self,
        mut target: impl AsViewMut<Element = T>,
        indices: impl ViewOrList<Element: Integer>,
        values: impl ViewOrList<Element = T>,
        combine: impl Combine<T>,
        threads: Threads<'_>,
    ) -> Result<()> {
        self.0.run(target.as_view_mut(), &indices.listed(), &values.listed(), &combine, threads)
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ScatterPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.route().fmt(f)
    }
}
