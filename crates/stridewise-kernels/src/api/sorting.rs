//! The checks and the outlets of each sort, for its three forms.

use std::{borrow::Cow, marker::PhantomData};

use bytemuck::NoUninit;
use stridewise_access::ViewMut;
use stridewise_layout::{Axis, Layout, Shape};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    axes::{Choice, ReduceAxes},
    operand::{Configured, Expected, Input, source_of},
    reductions::check_index_type,
    target::{Done, Target},
};
use crate::{
    error::{KernelError, Result},
    leaves::sort::{Fractions, INDEXERS, QUANTILES, SORTERS, gives_exact},
    number::{Coding, Exact, Integer, Number, of_kind},
    plan::sort::SortLanes,
    run::{
        address::Source,
        fitting::fitting,
        outlet::Outlet,
        scratch::Locker,
        sort::{self, Sort, index_bytes},
        threads::Threads,
        typed::{rounding, unchanged},
    },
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

/// What a [`SortPlan`](crate::SortPlan) holds.
#[derive(Clone, Debug)]
pub(super) struct Kept {
    pub input: Expected,
    pub lanes: SortLanes,
    pub locker: Locker,
}

/// Which lanes are sorted.
#[derive(Clone, Copy)]
pub(super) enum Along<'a> {
    Axis(usize),
    Plan(&'a Kept),
}

/// A view with the lanes that were planned for it.
struct Checked<'c> {
    source: Source<'c>,
    lanes: Cow<'c, SortLanes>,
    locker: Option<&'c Locker>,
    /// Only quantiles have these switches.
    keeps_dims: bool,
    skips_nan: bool,
}

impl<'c> Checked<'c> {
    fn new(source: Source<'c>, along: Along<'c>) -> Result<Self> {
        let (source, lanes, locker) = match along {
            Along::Axis(axis) => {
                let lanes = SortLanes::new(source.layout, axis, source.width, source.machine());
                (source, Cow::Owned(lanes), None)
            }
            Along::Plan(kept) => {
                let source = kept.input.admit(source, source.threads)?;
                (source, Cow::Borrowed(&kept.lanes), Some(&kept.locker))
            }
        };
        Ok(Checked { source, lanes, locker, keeps_dims: false, skips_nan: false })
    }

    fn over(source: Source<'c>, Choice { axes, keeps_dims, skips_nan }: Choice) -> Self {
        let lanes =
            Cow::Owned(SortLanes::over(source.layout, axes, source.width, source.machine()));
        Checked { source, lanes, locker: None, keeps_dims, skips_nan }
    }

    /// With the coding of `T`.
    #[inline]
    fn of<T: Number>(&self, order: SortOrder) -> Sort<'_> {
        let coding = Coding::sorting::<T>(order == SortOrder::Descending);
        Sort { source: &self.source, lanes: &self.lanes, coding, locker: self.locker }
    }

    /// The shape of the results, with this extent along the first axis if it stays.
    fn shape(&self, extent: Option<usize>) -> Shape {
        let kept = |(axis, &own): (usize, &usize)| match self.lanes.axes.contains(axis) {
            true => extent.filter(|_| axis == self.lanes.axis).or(self.keeps_dims.then_some(1)),
            false => Some(own),
        };
        self.source.layout.shape().iter().enumerate().filter_map(kept).collect()
    }

    fn check_quantiles(&self, qs: &[f64], keeps_axis: bool) -> Result<()> {
        if keeps_axis && self.lanes.axes.is_empty() {
            return Err(KernelError::NotOneAxis { operation: "a list of quantiles", found: 0 });
        }
        if let Some(q) = qs.iter().find(|q| !(0.0..=1.0).contains(*q)) {
            return Err(KernelError::QuantileOutOfRange { q: q.to_string() });
        }
        if self.lanes.len == 0 {
            let (axes, shape) =
                (self.lanes.axes.iter().collect(), self.source.layout.shape().to_vec());
            return Err(KernelError::EmptyReduction { operation: "a quantile", axes, shape });
        }
        Ok(())
    }
}

/// A shared view of `T`, ready to be sorted.
pub(super) struct Sorting<'s, T>(Checked<'s>, PhantomData<T>);

impl<'s, T> Sorting<'s, T> {
    pub fn new(
        input: &'s impl Input<Element = T>,
        room: &'s mut Option<Layout>,
        axis: impl Axis,
    ) -> Result<Self> {
        let source = input.erased(room);
        Ok(Sorting(
            Checked::new(source, Along::Axis(axis.resolve(source.layout.rank())?))?,
            PhantomData,
        ))
    }

    /// For quantiles, whose lanes may span several axes.
    pub fn over(
        input: &'s impl Input<Element = T>,
        room: &'s mut Option<Layout>,
        axes: impl ReduceAxes,
    ) -> Result<Self> {
        let source = input.erased(room);
        Ok(Sorting(Checked::over(source, axes.choose(source.layout.rank())?), PhantomData))
    }

    pub fn planned(
        input: &'s impl Input<Element = T>,
        room: &'s mut Option<Layout>,
        kept: &'s Kept,
        threads: Threads<'s>,
    ) -> Result<Self> {
        Ok(Sorting(
            Checked::new(input.erased(room).on(threads, None), Along::Plan(kept))?,
            PhantomData,
        ))
    }
}

impl<T: Number> Sorting<'_, T> {
    pub fn sort<D: Target<T, Sink: Sync>>(
        &self,
        order: SortOrder,
        target: D,
    ) -> Result<Done<D, T>> {
        let sink = target.sink(self.0.source.layout.shape())?;
        // SAFETY: the sink has the source's shape and type, and every position is then written.
        unsafe {
            unchanged(&sink, |outlet| {
                sort::sort(
                    self.0.of::<T>(order),
                    *const { of_kind::<T, _>(SORTERS) },
                    outlet,
                    false,
                )
            })?;
            Ok(sink.finish())
        }
    }

    /// Calls `work` with an outlet for the indices that a sort of these lanes gives.
    fn with_indices<S: Sink<Value: Integer> + Sync>(
        &self,
        sink: &S,
        work: &dyn Fn(&Outlet<'_>) -> Result<()>,
    ) -> Result<()> {
        check_index_type::<S::Value>(self.0.lanes.len)?;
        if const { size_of::<T>() <= 2 } && index_bytes(size_of::<T>(), self.0.lanes.len) == 4 {
            rounding::<i32, _, _>(sink, work)
        } else {
            rounding::<i64, _, _>(sink, work)
        }
    }

    pub fn argsort<I: Integer, D: Target<I, Sink: Sync>>(
        &self,
        order: SortOrder,
        target: D,
    ) -> Result<Done<D, I>> {
        let sink = target.sink(self.0.source.layout.shape())?;
        // SAFETY: the sink has the source's shape, and every position is then written.
        unsafe {
            self.with_indices(&sink, &|indices| {
                sort::rank(
                    self.0.of::<T>(order),
                    const { of_kind::<T, _>(INDEXERS) },
                    indices,
                    None,
                )
            })?;
            Ok(sink.finish())
        }
    }

    pub fn top_k<I: Integer, V: Target<T, Sink: Sync>, D: Target<I, Sink: Sync>>(
        &self,
        k: usize,
        order: SortOrder,
        values: V,
        indices: D,
    ) -> Result<(Done<V, T>, Done<D, I>)> {
        if k > self.0.lanes.len {
            return Err(KernelError::KTooLarge { k, extent: self.0.lanes.len });
        }
        let shape = self.0.shape(Some(k));
        let (values, indices) = (values.sink(&shape)?, indices.sink(&shape)?);
        // SAFETY: both sinks have that shape, and every position is then written.
        unsafe {
            self.with_indices(&indices, &|indices| {
                unchanged(&values, |values| {
                    sort::rank(
                        self.0.of::<T>(order),
                        const { of_kind::<T, _>(INDEXERS) },
                        indices,
                        Some(values),
                    )
                })
            })?;
            Ok((values.finish(), indices.finish()))
        }
    }

    pub fn select_nth<D: Target<T, Sink: Sync>>(&self, n: usize, target: D) -> Result<Done<D, T>> {
        if n >= self.0.lanes.len {
            return Err(KernelError::NthOutOfRange { n, extent: self.0.lanes.len });
        }
        let sink = target.sink(&self.0.shape(None))?;
        // SAFETY: `n` is on the axis, which the sink lacks, and every position is then written.
        unsafe {
            unchanged(&sink, |outlet| {
                sort::select(
                    self.0.of::<T>(SortOrder::Ascending),
                    *const { of_kind::<T, _>(SORTERS) },
                    n,
                    outlet,
                )
            })?;
            Ok(sink.finish())
        }
    }

    /// Without `keeps_axis`, there is one quantile.
    pub fn quantiles<U: Number, D: Target<U, Sink: Sync>>(
        &self,
        qs: &[f64],
        keeps_axis: bool,
        target: D,
    ) -> Result<Done<D, U>> {
        assert!(keeps_axis || qs.len() == 1);
        self.0.check_quantiles(qs, keeps_axis)?;
        let sink = target.sink(&self.0.shape(keeps_axis.then_some(qs.len())))?;
        // SAFETY: the sink has a position for each quantile of each lane, and all are then written.
        unsafe {
            let work = |outlet: &Outlet<'_>| {
                let leaves = const { (of_kind::<T, _>(SORTERS), of_kind::<T, _>(QUANTILES)) };
                sort::quantiles(
                    self.0.of::<T>(SortOrder::Ascending),
                    (*leaves.0, leaves.1),
                    Fractions { fractions: qs, skips_nan: T::IS_FLOAT && self.0.skips_nan },
                    (outlet, keeps_axis),
                )
            };
            if const { gives_exact::<T>() } {
                fitting::<Exact, _>(&sink, work)?;
            } else {
                fitting::<f64, _>(&sink, work)?;
            }
            Ok(sink.finish())
        }
    }
}

pub(super) fn sort_in_place<T: Number>(
    target: Configured<'_, ViewMut<'_, T>>,
    along: Along<'_>,
    order: SortOrder,
) -> Result<()> {
    let sink = Output::<T>::into_sink(target.view);
    // SAFETY: the source and the outlet are one mutable view of `T`.
    unsafe {
        let checked = Checked::new(source_of(&sink).on(target.threads, target.machine), along)?;
        unchanged(&sink, |outlet| {
            sort::sort(checked.of::<T>(order), *const { of_kind::<T, _>(SORTERS) }, outlet, true)
        })
    }
}

pub(super) fn sort_with_values<T: Number, V: NoUninit + Send + Sync>(
    keys: Configured<'_, ViewMut<'_, T>>,
    along: Along<'_>,
    order: SortOrder,
    values: ViewMut<'_, V>,
) -> Result<()> {
    let (sink, values) = (Output::<T>::into_sink(keys.view), Output::<V>::into_sink(values));
    // SAFETY: the sink is a mutable view's.
    let checked = Checked::new(unsafe { source_of(&sink) }.on(keys.threads, keys.machine), along)?;
    if sink.layout().shape() != values.layout().shape() {
        let [keys, values] = [sink.layout(), values.layout()].map(|layout| layout.shape().to_vec());
        return Err(KernelError::KeyShapeMismatch { keys, values });
    }
    unchanged(&sink, |keys| {
        // SAFETY: both are mutable views of one shape, each its own source and outlet.
        unchanged(&values, |carried| unsafe {
            sort::sort_by_keys(
                checked.of::<T>(order),
                const { of_kind::<T, _>(INDEXERS) },
                &source_of(&values),
                [keys, carried],
            )
        })
    })
}
