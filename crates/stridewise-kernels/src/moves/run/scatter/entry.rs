//! The typed entry of a scatter along an axis, and the update that each way of combining makes.

use bytemuck::NoUninit;
use stridewise_access::{View, ViewMut};
use stridewise_layout::Layout;

use super::driver::apply;
use super::update::{OVERWRITE, PRODUCTS, SUMS, Update};
use crate::engine::{
    Integer, KeptScratch, Machine, Number, Source, Threads, check_planned, check_width, erased,
    extreme_of, of_kind,
};
use crate::error::Result;
use crate::moves::plan::scatter::ScatterRoute;
use crate::moves::run::indices::index_source;
use crate::ops::{Max, Min, Product, Replace, Sum};

/// Seals [`Combine`](crate::Combine).
pub trait Updates<T> {
    /// Calls `work` with an update of `T`s, which is valid for as long as that runs.
    fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R;
}

impl<T: NoUninit, F: Fn(T, T) -> T + Sync> Updates<T> for F {
    fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
        work(&Update::combining(self))
    }
}

impl<T: NoUninit> Updates<T> for Replace {
    fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
        work(&OVERWRITE)
    }
}

impl<T: Number> Updates<T> for Sum {
    fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
        work(const { of_kind::<T, _>(SUMS) })
    }
}

impl<T: Number> Updates<T> for Product {
    fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
        work(const { of_kind::<T, _>(PRODUCTS) })
    }
}

macro_rules! combiners {
    ($($op:ty: $closure:expr;)*) => {$(
        impl<T: Number> Updates<T> for $op {
            fn with_update<R>(&self, work: impl FnOnce(&Update) -> R) -> R {
                work(&Update::combining(&$closure))
            }
        }
    )*};
}

combiners! {

    Min: |old: T, new| extreme_of(old, new, false, false);
    Max: |old: T, new| extreme_of(old, new, true, false);
}

/// A route, with the layouts that it was made for.
#[derive(Clone, Debug)]
pub(crate) struct PlannedScatter {
    /// Of the target, the indices and the values.
    layouts: [Layout; 3],
    route: ScatterRoute,
    kept: KeptScratch,
}

impl PlannedScatter {
    pub fn new(layouts: [&Layout; 3], axis: usize, width: usize, machine: Machine) -> Result<Self> {
        let route = ScatterRoute::new(layouts, axis, width, machine)?;
        Ok(PlannedScatter {
            layouts: layouts.map(Layout::clone),
            route,
            kept: KeptScratch::default(),
        })
    }

    pub fn route(&self) -> &ScatterRoute {
        &self.route
    }

    /// Checks the operands and the indices, then updates the target. After an error it is as it was.
    pub fn run<T: NoUninit + Send + Sync>(
        &self,
        mut target: ViewMut<'_, T>,
        indices: &View<'_, impl Integer>,
        values: &View<'_, T>,
        combine: &impl Updates<T>,
        threads: Threads<'_>,
    ) -> Result<()> {
        let (PlannedScatter { layouts, route, kept }, indices) = (self, index_source(indices));
        check_width(route.width, size_of::<T>())?;
        check_planned("output", &layouts[0], target.layout())?;
        check_planned("index operand", &layouts[1], indices.source.layout)?;
        check_planned("input", &layouts[2], values.layout())?;
        let indices = indices.check(route.picked, route.machine, threads)?;
        // SAFETY: the operands were just checked, and the address is that of a mutable view.
        unsafe {
            let target = Source::new(target.base_ptr_mut(), target.layout()).on(threads, None);
            combine.with_update(|update| {
                apply(&target, &indices, &erased(values), route, update, Some(kept))
            })
        }
    }
}
