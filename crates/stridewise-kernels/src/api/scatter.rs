//! Writing or combining values where indices point, in place.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::{AsViewMut, ViewOrList};
use stridewise_layout::{Axis, Layout};

use super::{operand::erased, take::index_source};
use crate::{
    error::Result,
    machine::Machine,
    number::{Integer, Number, extreme_of, of_kind},
    ops,
    plan::{
        checks::{check_planned, check_width},
        scatter::ScatterRoute,
    },
    run::{
        address::Source,
        scatter::{OVERWRITE, PRODUCTS, SUMS, Update, scatter},
        scratch::Locker,
        threads::Threads,
    },
};

mod sealed {
    use super::*;

    pub trait Updates<T> {
        /// Calls `work` with an update of `T`s, which is valid for as long as that runs.
        fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R;
    }
}

/// How a scatter joins a value to what is in its place.
///
/// It is [`ops::Replace`], [`ops::Sum`], [`ops::Product`], [`ops::Min`] or [`ops::Max`], or a closure
/// of the old value and the new one. Values for one place come in logical order. NaN propagates.
///
/// Sums and products of floats are carried in a wider form, and rounded once. Those of integers are
/// exact; if one does not fit, that is an error and the target is as it was.
pub trait Combine<T>: sealed::Updates<T> {}

impl<T, C: sealed::Updates<T>> Combine<T> for C {}

impl<T: NoUninit, F: Fn(T, T) -> T + Sync> sealed::Updates<T> for F {
    fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
        work(&Update::combining(self))
    }
}

impl<T: NoUninit> sealed::Updates<T> for ops::Replace {
    fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
        work(&OVERWRITE)
    }
}

impl<T: Number> sealed::Updates<T> for ops::Sum {
    fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
        work(const { of_kind::<T, _>(SUMS) })
    }
}

impl<T: Number> sealed::Updates<T> for ops::Product {
    fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
        work(const { of_kind::<T, _>(PRODUCTS) })
    }
}

macro_rules! combiners {
    ($($op:ty: $closure:expr;)*) => {$(
        impl<T: Number> sealed::Updates<T> for $op {
            fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
                work(&Update::combining(&$closure))
            }
        }
    )*};
}

combiners! {

    ops::Min: |old: T, new| extreme_of(old, new, false, false);
    ops::Max: |old: T, new| extreme_of(old, new, true, false);
}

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
pub struct ScatterPlan {
    target: Layout,
    indices: Layout,
    values: Layout,
    route: ScatterRoute,
    locker: Locker,
}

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
        let route = ScatterRoute::new(
            [target, indices, values],
            axis.resolve(target.rank())?,
            width,
            machine,
        )?;
        let [target, indices, values] = [target, indices, values].map(Layout::clone);
        Ok(ScatterPlan { target, indices, values, route, locker: Locker::default() })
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
        self.run_with(target, indices, values, ops::Replace, threads)
    }

    /// Like [`run`](Self::run), but adds the values.
    pub fn run_add<T: Number>(
        &self,
        target: impl AsViewMut<Element = T>,
        indices: impl ViewOrList<Element: Integer>,
        values: impl ViewOrList<Element = T>,
        threads: Threads<'_>,
    ) -> Result<()> {
        self.run_with(target, indices, values, ops::Sum, threads)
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
        let (indices, values) = (indices.listed(), values.listed());
        let (mut target, indices, values) =
            (target.as_view_mut(), index_source(&indices), erased(&values));
        check_width(self.route.width, size_of::<T>())?;
        check_planned("output", &self.target, target.layout())?;
        check_planned("index operand", &self.indices, indices.source.layout)?;
        check_planned("input", &self.values, values.layout)?;
        // SAFETY: the operands were just checked, and the address is that of a mutable view.
        unsafe {
            let target = Source::new(target.base_ptr_mut(), target.layout()).on(threads, None);
            combine.with_update(|update| {
                scatter(&target, &indices, &values, &self.route, update, Some(&self.locker))
            })
        }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ScatterPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.route.fmt(f)
    }
}
