//! Sorting and selecting along an axis.
//!
//! [`values`] and [`indices`] turn tiles of lanes into machine words, [`words`] sorts those by the
//! method that [`strategy`] chose, and [`tiles`] moves them in and out.

mod filter;
mod indices;
mod ranking;
mod strategy;
mod tiles;
mod values;
mod words;

use std::fmt;

use bytemuck::NoUninit;
use strategy::Goal;
use stridewise_access::{AsView, AsViewMut, ViewMut};
use stridewise_layout::{Axis, Layout, Shape};
use stridewise_output::{Output, plumbing::Sink};

use crate::{
    Input, Integer, KernelError, Machine, Number, NumberOutput, Result, Threads,
    lanes::{lane_of, with_extent},
    number::check_index_type,
    operand::{Address, check_plannable, check_planned, check_width, sink_of},
};

/// The direction of a sort. Any NaN counts as greater than every number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SortOrder {
    /// The least first.
    #[default]
    Ascending,
    /// The greatest first.
    Descending,
}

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
    input: Layout,
    axis: usize,
    /// The length and the stride of a lane.
    len: usize,
    step: isize,
    width: usize,
    machine: Machine,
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
        let axis = axis.resolve(input.rank())?;
        check_plannable(input, width)?;
        let (len, step) = lane_of(input, axis);
        Ok(SortPlan { input: input.clone(), axis, len, step, width, machine })
    }

    pub(crate) fn of<I: Input>(input: &I, axis: impl Axis) -> Result<Self> {
        let input = input.operand();
        Self::for_machine(input.layout, axis, size_of::<I::Element>(), input.machine())
    }

    /// The input's shape with another extent along the axis, or without the axis.
    pub(crate) fn shape(&self, extent: Option<usize>) -> Shape {
        let shape = self.input.shape();
        match extent {
            Some(extent) => with_extent(shape, self.axis, extent),
            None => shape[..self.axis].iter().chain(&shape[self.axis + 1..]).copied().collect(),
        }
    }

    /// The shape of the first `k` of each lane, if it has that many.
    pub(crate) fn top_shape(&self, k: usize) -> Result<Shape> {
        if k > self.len {
            return Err(KernelError::KTooLarge { k, extent: self.len });
        }
        Ok(self.shape(Some(k)))
    }

    /// The first element of an input that suits the plan.
    fn first<I: Input>(&self, input: &I) -> Result<Address> {
        check_width::<I::Element>(self.width)?;
        check_planned("input", &self.input, input.operand().layout)?;
        Ok(input.operand().first())
    }

    /// Sorts each lane into `output`.
    pub fn sort<T: Number, O: Output<T, Sink: Sync>>(
        &self,
        input: impl AsView<Element = T>,
        order: SortOrder,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        let (first, sink) = (self.first(&input)?, sink_of(output, self.input.shape())?);
        // SAFETY: both operands were just checked, and an output borrows no input.
        unsafe { values::sort(self, first, order, sink, false, threads) }
    }

    /// Sorts each lane where it lies.
    pub fn sort_in_place<T: Number>(
        &self,
        mut target: impl AsViewMut<Element = T>,
        order: SortOrder,
        threads: Threads<'_>,
    ) -> Result<()> {
        self.first(&target)?;
        let sink = Output::<T>::into_sink(target.as_view_mut());
        let first = Address::of(sink.lend().wrapping_offset(sink.layout().offset()));
        // SAFETY: the view was just checked, and the sink's pointer serves to read it too.
        unsafe { values::sort(self, first, order, sink, true, threads) }.map(drop)
    }

    /// Writes the indices that would sort each lane, stably.
    pub fn argsort<T: Number, O: NumberOutput<Number: Integer>>(
        &self,
        input: impl AsView<Element = T>,
        order: SortOrder,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        let (first, sink) = (self.first(&input)?, sink_of(output, self.input.shape())?);
        check_index_type::<O::Number>(self.len)?;
        // SAFETY: both operands were just checked.
        unsafe { indices::argsort::<T, _>(self, first, order, sink, threads) }
    }

    /// Sorts each lane of `keys`, stably, and moves `values` with them.
    pub fn sort_with_values<T: Number, V: NoUninit + Send + Sync>(
        &self,
        mut keys: impl AsViewMut<Element = T>,
        order: SortOrder,
        mut values: impl AsViewMut<Element = V>,
        threads: Threads<'_>,
    ) -> Result<()> {
        self.first(&keys)?;
        let (keys, values): (_, ViewMut<'_, V>) = (keys.as_view_mut(), values.as_view_mut());
        if keys.shape() != values.shape() {
            let (keys, values) = (keys.shape().to_vec(), values.shape().to_vec());
            return Err(KernelError::KeyShapeMismatch { keys, values });
        }
        let sinks = (Output::<T>::into_sink(keys), Output::<V>::into_sink(values));
        // SAFETY: both are views, whose layouts were just checked.
        unsafe { indices::sort_by_keys(self, order, sinks, threads) }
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
        let (first, shape) = (self.first(&input)?, self.top_shape(k)?);
        let sinks = (sink_of(values, &shape)?, sink_of(indices, &shape)?);
        check_index_type::<I::Number>(self.len)?;
        // SAFETY: all three operands and `k` were just checked.
        unsafe { indices::top_k(self, first, order, sinks, threads) }
    }

    /// Writes the value that an ascending sort would put at `n` in each lane.
    pub fn select_nth<T: Number, O: Output<T, Sink: Sync>>(
        &self,
        input: impl AsView<Element = T>,
        n: usize,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        if n >= self.len {
            return Err(KernelError::NthOutOfRange { n, extent: self.len });
        }
        let (first, sink) = (self.first(&input)?, sink_of(output, &self.shape(None))?);
        // SAFETY: both operands and `n` were just checked.
        unsafe { values::select(self, first, n, sink, threads) }
    }

    /// Writes one quantile of each lane, leaving out the axis. The median is quantile 0.5.
    pub fn quantile<T: Number, O: NumberOutput>(
        &self,
        input: impl AsView<Element = T>,
        q: f64,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        self.check_quantiles(&[q])?;
        let (first, sink) = (self.first(&input)?, sink_of(output, &self.shape(None))?);
        let layout = sink.layout().insert_axis(self.axis)?;
        // SAFETY: both operands and the quantile were just checked.
        unsafe { values::quantiles::<T, _>(self, first, &[q], (sink, layout), threads) }
    }

    /// Writes several quantiles of each lane, along the axis.
    pub fn quantiles<T: Number, O: NumberOutput>(
        &self,
        input: impl AsView<Element = T>,
        qs: impl AsRef<[f64]>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done> {
        let qs = qs.as_ref();
        self.check_quantiles(qs)?;
        let (first, sink) = (self.first(&input)?, sink_of(output, &self.shape(Some(qs.len())))?);
        let layout = sink.layout().clone();
        // SAFETY: both operands and the quantiles were just checked.
        unsafe { values::quantiles::<T, _>(self, first, qs, (sink, layout), threads) }
    }

    fn check_quantiles(&self, qs: &[f64]) -> Result<()> {
        if let Some(q) = qs.iter().find(|q| !(0.0..=1.0).contains(*q)) {
            return Err(KernelError::QuantileOutOfRange { q: q.to_string() });
        }
        if self.len == 0 {
            let (axes, shape) = (vec![self.axis], self.input.shape().to_vec());
            return Err(KernelError::EmptyReduction { operation: "a quantile", axes, shape });
        }
        Ok(())
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for SortPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} lanes of {} x {} bytes, step {}: sort by {}, select by {}, top 8 by {}",
            self.input.len() / self.len.max(1),
            self.len,
            self.width,
            self.step,
            self.strategy(Goal::All, self.width),
            self.strategy(Goal::Select, self.width),
            self.strategy(Goal::First(8), size_of::<i64>()),
        )
    }
}

/// The allocating form of [`SortPlan::top_k`].
pub(crate) fn first_k<I: Input<Element: Number>>(
    input: &I,
    axis: impl Axis,
    k: usize,
    order: SortOrder,
) -> Result<(crate::Tensor<I::Element>, crate::Tensor<usize>)> {
    let (plan, input) = (SortPlan::of(input, axis)?, input.operand());
    let (shape, threads) = (plan.top_shape(k)?, input.threads);
    let mut indices = crate::Tensor::full(&shape, 0)?;
    let values = crate::operand::allocate(&shape, |values| {
        Ok(plan.top_k(input.view(), k, order, values, indices.view_mut(), threads)?.0)
    })?;
    Ok((values, indices))
}
