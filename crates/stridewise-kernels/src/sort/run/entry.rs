//! The typed entry of each sort, with its checks and its outlets.

use std::borrow::Cow;
use std::marker::PhantomData;

use bytemuck::NoUninit;
use stridewise_access::ViewMut;
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axis, Layout, Shape};
use stridewise_output::plumbing::Sink;

use super::indices::{index_bytes, rank, sort_by_keys};
use super::quantiles::QuantileTask;
use super::values::{select, sort};
use super::walk::Sort;
use crate::engine::{
    Address, Choice, Coding, Configured, Done, Exact, Expected, Grouping, HeldLabels, Input,
    Integer, KeptScratch, Machine, Number, Outlet, Receiver, ReduceAxes, Source, Target, Threads,
    check_index_type, fitting, in_place, of_kind, rounding, unchanged,
};
use crate::error::{KernelError, Result};
use crate::sort::leaves::{Fractions, INDEXERS, QUANTILES, SORTERS, gives_exact};
use crate::sort::plan::SortLanes;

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
pub(crate) struct PlannedSort {
    input: Expected,
    lanes: SortLanes,
    kept: KeptScratch,
}

impl PlannedSort {
    pub fn new(input: &Layout, axis: usize, width: usize, machine: Machine) -> Result<Self> {
        let expected = Expected::new(input, width, machine)?;
        Ok(PlannedSort {
            input: expected,
            lanes: SortLanes::new(input, axis, width, machine),
            kept: KeptScratch::default(),
        })
    }

    pub fn lanes(&self) -> &SortLanes {
        &self.lanes
    }
}

/// Which lanes are sorted.
#[derive(Clone, Copy)]
pub(crate) enum Along<'a> {
    Axis(usize),
    Plan(&'a PlannedSort),
}

/// A view with the lanes that were planned for it.
struct Checked<'c> {
    source: Source<'c>,
    lanes: Cow<'c, SortLanes>,
    kept: Option<&'c KeptScratch>,
}

impl<'c> Checked<'c> {
    fn new(source: Source<'c>, along: Along<'c>) -> Result<Self> {
        let (source, lanes, kept) = match along {
            Along::Axis(axis) => {
                let lanes = SortLanes::new(source.layout, axis, source.width, source.machine());
                (source, Cow::Owned(lanes), None)
            }
            Along::Plan(plan) => {
                plan.input.check(source.layout, source.width)?;
                let source = source.on(source.threads, Some(plan.input.machine));
                (source, Cow::Borrowed(&plan.lanes), Some(&plan.kept))
            }
        };
        Ok(Checked { source, lanes, kept })
    }

    /// With the coding of `T`.
    #[inline]
    fn of<T: Number>(&self, order: SortOrder) -> Sort<'_> {
        let coding = Coding::sorting::<T>(order == SortOrder::Descending);
        Sort { source: &self.source, lanes: &self.lanes, coding, kept: self.kept }
    }

    /// The shape of the results, with this extent along the axis if it stays.
    fn shape(&self, extent: Option<usize>) -> Shape {
        let extent_of = |(axis, &own): (usize, &usize)| {
            if axis == self.lanes.axis { extent } else { Some(own) }
        };
        self.source.layout.shape().iter().enumerate().filter_map(extent_of).collect()
    }
}

/// A shared view or a formula of `T`, ready to be sorted.
pub(crate) struct Sorting<'s, T>(Checked<'s>, PhantomData<T>);

impl<'s, T> Sorting<'s, T> {
    pub fn new<K>(
        input: &'s impl Input<K, Element = T>,
        room: &'s mut Option<Layout>,
        axis: impl Axis,
    ) -> Result<Self> {
        let source = *input.source(room);
        Ok(Sorting(
            Checked::new(source, Along::Axis(axis.resolve(source.layout.rank())?))?,
            PhantomData,
        ))
    }

    pub fn planned(
        input: &'s impl Input<Element = T>,
        room: &'s mut Option<Layout>,
        plan: &'s PlannedSort,
        threads: Threads<'s>,
    ) -> Result<Self> {
        Ok(Sorting(
            Checked::new(*input.erased(room).on(threads, None), Along::Plan(plan))?,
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
        let (sorting, leaf) = (self.0.of::<T>(order), *const { of_kind::<T, _>(SORTERS) });
        // SAFETY: the outlet has the source's shape and type, and every position is then written.
        unsafe {
            target.receive(self.0.source.layout.shape(), size_of::<T>(), |outlet| {
                sort(sorting, leaf, outlet, false)
            })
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
                rank(self.0.of::<T>(order), const { of_kind::<T, _>(INDEXERS) }, indices, None)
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
                    rank(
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
        let (sorting, leaf) =
            (self.0.of::<T>(SortOrder::Ascending), *const { of_kind::<T, _>(SORTERS) });
        // SAFETY: `n` is on the axis, which the outlet lacks, and every position is then written.
        unsafe {
            target.receive(&self.0.shape(None), size_of::<T>(), |outlet| {
                select(sorting, leaf, n, outlet)
            })
        }
    }

    /// Without `keeps_axis`, there is one quantile.
    pub fn quantiles<U: Number, D: Target<U, Sink: Sync>>(
        &self,
        qs: &[f64],
        keeps_axis: bool,
        target: D,
    ) -> Result<Done<D, U>> {
        let Checked { source, lanes, kept } = &self.0;
        let choice = Choice { axes: lanes.axes, keeps_dims: false, skips_nan: false, groups: None };
        // SAFETY: the source is of `T`s, and the lanes are its.
        unsafe {
            write_quantiles::<T, _, _>(
                source,
                choice,
                (None, Some(lanes), *kept),
                (qs, keeps_axis),
                target,
            )
        }
    }
}

/// The quantiles of lanes that may span several axes. Without `keeps_axis`, there is one.
pub(crate) fn quantiles<K, T: Number, U: Number, D: Target<U, Sink: Sync>>(
    input: &impl Input<K, Element = T>,
    axes: impl ReduceAxes,
    wanted: (&[f64], bool),
    target: D,
) -> Result<Done<D, U>> {
    let room = &mut None;
    let source = &input.source(room);
    let (choice, labels) = axes.choose(source.layout.rank())?;
    // SAFETY: the source is of `T`s, and the groups are its.
    labels.checked(source, choice.axes, |groups| unsafe {
        write_quantiles::<T, _, _>(source, choice, (groups, None, None), wanted, target)
    })
}

/// # Safety
/// The source is a shared view or a formula of `T`. Any groups or lanes are for it and the axes.
unsafe fn write_quantiles<T: Number, U: Number, D: Target<U, Sink: Sync>>(
    source: &Source<'_>,
    choice: Choice,
    (groups, lanes, kept): (Option<&Grouping<'_>>, Option<&SortLanes>, Option<&KeptScratch>),
    (fractions, has_axis): (&[f64], bool),
    target: D,
) -> Result<Done<D, U>> {
    let (exact_nan, float_nan) = (Exact::NAN, f64::NAN);
    let result_nan = if const { gives_exact::<T>() } {
        Address::of(&raw const exact_nan)
    } else {
        Address::of(&raw const float_nan)
    };
    let task = QuantileTask {
        axes: choice.axes,
        coding: Coding::sorting::<T>(false),
        sorter: *const { of_kind::<T, _>(SORTERS) },
        indexer: const { of_kind::<T, _>(INDEXERS) },
        leaf: const { of_kind::<T, _>(QUANTILES) },
        wanted: Fractions { fractions, skips_nan: T::IS_FLOAT && choice.skips_nan },
        has_axis,
        of_nothing: (choice.skips_nan && groups.is_some()).then_some(result_nan),
        kept,
    };
    task.check(source, groups.is_some())?;
    let sink = target.sink(choice.result_shape(
        source.layout.shape(),
        has_axis.then_some(fractions.len()),
        &mut PerAxis::new(),
    ))?;
    // SAFETY: the sink has a position for each quantile of each lane, and all are then written.
    unsafe {
        if const { !T::IS_FLOAT && T::KIND as u8 == U::KIND as u8 && D::Sink::LENDS }
            && groups.is_none()
            && let Some(done) = unchanged(&sink, |outlet| task.select(source, lanes, outlet))
        {
            return done.map(|()| sink.finish());
        }
        let work = |outlet: &Outlet<'_>| task.run(source, (groups, lanes), outlet);
        if const { gives_exact::<T>() } {
            fitting::<Exact, _>(&sink, work)?;
        } else {
            fitting::<f64, _>(&sink, work)?;
        }
        Ok(sink.finish())
    }
}

pub(crate) fn sort_in_place<T: Number>(
    target: Configured<'_, ViewMut<'_, T>>,
    along: Along<'_>,
    order: SortOrder,
) -> Result<()> {
    in_place(target, |source, outlet| {
        let (checked, leaf) = (Checked::new(*source, along)?, *const { of_kind::<T, _>(SORTERS) });
        // SAFETY: the source and the outlet are one mutable view of `T`.
        unsafe { sort(checked.of::<T>(order), leaf, outlet, true) }
    })
}

pub(crate) fn sort_with_values<T: Number, V: NoUninit + Send + Sync>(
    keys: Configured<'_, ViewMut<'_, T>>,
    along: Along<'_>,
    order: SortOrder,
    values: ViewMut<'_, V>,
) -> Result<()> {
    in_place(keys, |source, keys| {
        let (checked, leaf) = (Checked::new(*source, along)?, const { of_kind::<T, _>(INDEXERS) });
        if source.layout.shape() != values.shape() {
            let [keys, values] = [source.layout.shape(), values.shape()].map(<[usize]>::to_vec);
            return Err(KernelError::KeyShapeMismatch { keys, values });
        }
        // SAFETY: both are mutable views of one shape, each its own source and outlet.
        in_place(Configured::new(values), |values, carried| unsafe {
            sort_by_keys(checked.of::<T>(order), leaf, &values, [keys, carried])
        })
    })
}
