//! Sorting and selecting along an axis.

#![forbid(unsafe_code)]

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::{AsView, AsViewMut};
use stridewise_layout::{Axis, Layout};
use stridewise_output::Output;

use super::run::entry::{Along, PlannedSort, SortOrder, Sorting, sort_in_place, sort_with_values};
use crate::engine::{Configured, Given, Input, Integer, Machine, Number, NumberOutput, Threads};
use crate::error::Result;

/// The sorts and selections along one axis of an input, planned once.
///
/// Each method is the plan form of the [`Kernels`](crate::Kernels) method of that name. The input
/// must have the planned shape, strides and width; outputs may have any strides.
///
/// ```
/// use stridewise_kernels::{SortOrder, SortPlan, Threads, View};
///
/// let frames = View::row_major(&[7, 1, 5, 3, 6, 2], [3, 2])?;
/// let plan = SortPlan::new(frames.layout(), 0, size_of::<i32>())?;
/// let mut sorted = [0; 6];
/// plan.sort(&frames, SortOrder::Ascending, &mut sorted, Threads::ONE)?;
/// assert_eq!(sorted, [5, 1, 6, 2, 7, 3]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct SortPlan {
    plan: PlannedSort,
}

impl SortPlan {
    /// Plans for this processor and elements of `width` bytes.
    pub fn new(input: &Layout, axis: impl Axis, width: usize) -> Result<Self> {
        Self::for_machine(input, axis, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        input: &Layout,
        axis: impl Axis,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        Ok(SortPlan { plan: PlannedSort::new(input, axis.resolve(input.rank())?, width, machine)? })
    }

    fn sorting<'s, I: Input>(
        &'s self,
        input: &'s I,
        room: &'s mut Option<Layout>,
        threads: Threads<'s>,
    ) -> Result<Sorting<'s, I::Element>> {
        Sorting::planned(input, room, &self.plan, threads)
    }

    /// Sorts each lane into `output`.
    pub fn sort<T: Number, O: Output<T, Sink: Sync>>(
        &self,
        input: impl AsView<Element = T>,
        order: SortOrder,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        self.sorting(&input, &mut None, threads)?.sort(order, Given(output))
    }

    /// Sorts each lane where it lies.
    pub fn sort_in_place<T: Number>(
        &self,
        mut target: impl AsViewMut<Element = T>,
        order: SortOrder,
        threads: Threads<'_>,
    ) -> Result<()> {
        sort_in_place(
            Configured::new(target.as_view_mut()).with_threads(threads),
            Along::Plan(&self.plan),
            order,
        )
    }

    /// Writes the indices that would sort each lane, stably.
    pub fn argsort<T: Number, O: NumberOutput<Number: Integer>>(
        &self,
        input: impl AsView<Element = T>,
        order: SortOrder,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        self.sorting(&input, &mut None, threads)?.argsort(order, Given(output))
    }

    /// Sorts each lane of `keys`, stably, and moves `values` with them.
    pub fn sort_with_values<T: Number, V: NoUninit + Send + Sync>(
        &self,
        mut keys: impl AsViewMut<Element = T>,
        order: SortOrder,
        mut values: impl AsViewMut<Element = V>,
        threads: Threads<'_>,
    ) -> Result<()> {
        let keys = Configured::new(keys.as_view_mut()).with_threads(threads);
        sort_with_values(keys, Along::Plan(&self.plan), order, values.as_view_mut())
    }

    /// Writes the first `k` values and indices of a stable sort of each lane:
    /// [`Descending`](SortOrder::Descending) for the top, and `Ascending` for the bottom.
    pub fn top_k<T: Number, V: Output<T, Sink: Sync>, I: NumberOutput<Number: Integer>>(
        &self,
        input: impl AsView<Element = T>,
        k: usize,
        order: SortOrder,
        values: V,
        indices: I,
        threads: Threads<'_>,
    ) -> Result<(V::Done, I::Done)> {
        self.sorting(&input, &mut None, threads)?.top_k(k, order, Given(values), Given(indices))
    }

    /// Writes the value that an ascending sort would put at `n` in each lane.
    pub fn select_nth<T: Number, O: Output<T, Sink: Sync>>(
        &self,
        input: impl AsView<Element = T>,
        n: usize,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        self.sorting(&input, &mut None, threads)?.select_nth(n, Given(output))
    }

    /// Writes one quantile of each lane, leaving out the axis. The median is quantile 0.5.
    pub fn quantile<T: Number, O: NumberOutput>(
        &self,
        input: impl AsView<Element = T>,
        q: f64,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        self.sorting(&input, &mut None, threads)?.quantiles(&[q], false, Given(output))
    }

    /// Writes several quantiles of each lane, along the axis.
    pub fn quantiles<T: Number, O: NumberOutput>(
        &self,
        input: impl AsView<Element = T>,
        qs: impl AsRef<[f64]>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        self.sorting(&input, &mut None, threads)?.quantiles(qs.as_ref(), true, Given(output))
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for SortPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plan.lanes().fmt(f)
    }
}
