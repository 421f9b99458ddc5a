//! The quantiles of lanes, of groups and of moving windows.

use stridewise_layout::Axes;

use super::moving::{MovingQuantiles, moving_axes};
use super::values;
use super::walk::Sort;
use crate::engine::{Address, Coding, GroupWalk, Grouping, KeptScratch, Outlet, Source};
use crate::error::{KernelError, Result};
use crate::sort::leaves::{Fractions, Indexer, Quantiles, SortValues};
use crate::sort::plan::SortLanes;

/// The coding and the leaves are for one type.
pub(super) struct QuantileTask<'t> {
    pub axes: Axes,
    pub coding: Coding,
    pub sorter: &'static dyn SortValues,
    pub indexer: &'static Indexer,
    pub leaf: &'static Quantiles,
    pub wanted: Fractions<'t>,
    /// Whether the results have an axis of fractions. Otherwise there is just one.
    pub has_axis: bool,
    /// The result of no values, if that is no error.
    pub of_nothing: Option<Address>,
    pub kept: Option<&'t KeptScratch>,
}

impl QuantileTask<'_> {
    pub fn check(&self, source: &Source<'_>, has_groups: bool) -> Result<()> {
        assert!(self.has_axis || self.wanted.fractions.len() == 1);
        if self.has_axis && self.axes.is_empty() {
            return Err(KernelError::NotOneAxis { operation: "a list of quantiles", found: 0 });
        }
        if let Some(q) = self.wanted.fractions.iter().find(|q| !(0.0..=1.0).contains(*q)) {
            return Err(KernelError::QuantileOutOfRange { q: q.to_string() });
        }
        if has_groups { Ok(()) } else { self.check_has_values(source) }
    }

    fn check_has_values(&self, source: &Source<'_>) -> Result<()> {
        let shape = source.layout.shape();
        if self.axes.iter().all(|axis| shape[axis] > 0) {
            return Ok(());
        }
        let (axes, shape) = (self.axes.iter().collect(), shape.to_vec());
        Err(KernelError::EmptyReduction { operation: "a quantile", axes, shape })
    }

    /// Writes every result, or refuses.
    ///
    /// # Safety
    /// The source holds the task's type and has been [checked](Self::check), and any groups or lanes are its.
    /// The outlet takes the leaf's results, and has their shape.
    pub unsafe fn run(
        &self,
        source: &Source<'_>,
        (groups, planned): (Option<&Grouping<'_>>, Option<&SortLanes>),
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        let QuantileTask { axes, coding, wanted, has_axis, kept, .. } = *self;
        // SAFETY: each way has the caller's operands or a group of them, and writes every position once.
        unsafe {
            if let Some(grouping) = groups {
                let walk = GroupWalk {
                    source,
                    grouping,
                    outlet,
                    has_next_axis: has_axis,
                    nan: None,
                    gives_positions: false,
                };
                return walk.run(&|group, outlet| match (
                    self.check_has_values(group),
                    self.of_nothing,
                ) {
                    (Ok(()), _) => self.run(group, (None, None), outlet),
                    (Err(_), Some(result)) => {
                        outlet.fill(source.machine().isa(), result.at(0));
                        Ok(())
                    }
                    (refusal, None) => refusal,
                });
            }
            if let Some(windows) = &moving_axes(source, axes, outlet, has_axis) {
                let list = axes.iter().next().filter(|_| has_axis);
                let list_stride = list.map_or(0, |axis| outlet.layout.strides()[axis]);
                let QuantileTask { indexer, leaf, .. } = *self;
                return MovingQuantiles {
                    source,
                    reduced: axes,
                    coding,
                    indexer,
                    leaf,
                    wanted,
                    list_stride,
                    kept,
                }
                .run(windows, outlet);
            }
            let mut fresh = None;
            let lanes = planned.unwrap_or_else(|| {
                fresh.insert(SortLanes::over(source.layout, axes, source.width, source.machine()))
            });
            values::quantiles(
                Sort { source, lanes, coding, kept },
                (self.sorter, self.leaf),
                wanted,
                (outlet, has_axis),
            )
        }
    }

    /// A quantile that falls on a value is selected as it is, which spares a trip through `f64`. `None` if this is
    /// no such quantile, or its windows are better moved.
    ///
    /// # Safety
    /// As for [`run`](Self::run) with no groups, but the outlet takes the source's elements, which are integers.
    pub unsafe fn select(
        &self,
        source: &Source<'_>,
        planned: Option<&SortLanes>,
        outlet: &Outlet<'_>,
    ) -> Option<Result<()>> {
        let QuantileTask { axes, coding, kept, .. } = *self;
        if self.has_axis || outlet.layout.is_empty() {
            return None;
        }
        let n =
            self.wanted.position(axes.iter().map(|axis| source.layout.shape()[axis]).product())?;
        if moving_axes(source, axes, outlet, false).is_some() {
            return None;
        }
        let mut fresh = None;
        let lanes = planned.unwrap_or_else(|| {
            fresh.insert(SortLanes::over(source.layout, axes, source.width, source.machine()))
        });
        // SAFETY: the caller's duties, and `n` is in the lanes.
        Some(unsafe {
            values::select(Sort { source, lanes, coding, kept }, self.sorter, n, outlet)
        })
    }
}
