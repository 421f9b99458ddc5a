//! Takes and scatters at positions of several axes, which are first turned into offsets.

use std::ops::Range;

use stridewise_access::plumbing::reserve;
use stridewise_index::LoopNest;
use stridewise_layout::{Axes, Layout};

use super::indices::{IndexSource, Indices};
use super::scatter::Update;
use super::{scatter, take};
use crate::engine::{Outlet, Source, for_each_run, nest_over, of_kind};
use crate::error::Result;
use crate::moves::leaves::indices::INDEX_LEAVES;
use crate::moves::plan::lookup::Picked;
use crate::moves::plan::scatter::ScatterRoute;
use crate::moves::plan::take::{Take, TakeRoute};
use crate::moves::tuning::LOOKUP_LEN;

/// Positions of some neighbouring axes of a view, as offsets from its first element.
pub(crate) struct Offsets {
    pub(super) axes: Range<usize>,
    pub(super) offsets: Vec<isize>,
}

impl Offsets {
    /// Checks some points, whose last axis has coordinates on the view's first axes. It has no more
    /// coordinates than the view has axes.
    pub fn of_points(view: &Source<'_>, points: &IndexSource<'_>) -> Result<Offsets> {
        let (layout, machine) = (&points.source.layout.canonical(), view.machine());
        let (last, column) = (layout.rank() - 1, Picked::new(layout, layout.rank() - 1));
        let batch =
            Layout::new(&layout.shape()[..last], &layout.strides()[..last], layout.offset())?;
        let (nest, mut offsets): (LoopNest<1>, _) =
            (nest_over(&batch, Axes::NONE.complement(last)), reserve(batch.len())?);
        offsets.resize(batch.len(), 0);
        for axis in 0..column.extent {
            // SAFETY: that is one coordinate of every point.
            let source = unsafe { points.source.part(axis as isize * column.stride, &batch) };
            let coords = IndexSource { source, ..*points };
            let checked = coords.check(Picked::new(view.layout, axis), machine, view.threads)?;
            let (mut rest, mut terms, step) =
                (&mut offsets[..], [0; LOOKUP_LEN], nest.inner().strides[0]);
            for_each_run(&nest, 0..batch.len(), &mut |first, len| {
                let run = rest.split_off_mut(..len).expect("each point has an offset");
                for (number, offsets) in run.chunks_mut(LOOKUP_LEN).enumerate() {
                    let first = first + (number * LOOKUP_LEN) as isize * step;
                    // SAFETY: these are some of the run's coordinates.
                    unsafe { checked.offsets([0, first], [0, step], &mut terms[..offsets.len()]) };
                    offsets.iter_mut().zip(&terms).for_each(|(offset, term)| *offset += term);
                }
            });
        }
        Ok(Offsets { axes: 0..column.extent, offsets })
    }

    /// Calls `work` with the offsets as indices of a row-major layout, along an axis of stride 1.
    ///
    /// # Safety
    /// The layout has as many positions, and the indices are used only on the view of the offsets.
    unsafe fn as_indices<R>(
        &self,
        layout: &Layout,
        view: &Source<'_>,
        work: impl FnOnce(&Indices<'_>) -> R,
    ) -> R {
        // SAFETY: the layout is that of the offsets, each of which picks something that exists.
        unsafe {
            let source = Source::new(self.offsets.as_ptr(), layout);
            let indices = IndexSource { source, leaf: const { of_kind::<isize, _>(INDEX_LEAVES) } };
            work(&indices.unchecked(Picked::OFFSETS, view.machine()))
        }
    }

    /// Writes the slice at each offset.
    ///
    /// # Safety
    /// The offsets are the source's, and are as many as `shape` holds. The outlet takes the source's
    /// elements, and has its shape with `shape` in place of the axes.
    pub unsafe fn take(
        &self,
        source: &Source<'_>,
        shape: &[usize],
        outlet: &Outlet<'_>,
    ) -> Result<()> {
        if outlet.layout.is_empty() {
            return Ok(());
        }
        let (input, by, machine) = (source.layout, Layout::row_major(shape)?, source.machine());
        let (before, after) = (..self.axes.start, self.axes.end..);
        let slice = Layout::new(
            [&input.shape()[before], &[1], &input.shape()[after.clone()]].concat(),
            [&input.strides()[before], &[0], &input.strides()[after]].concat(),
            input.offset(),
        )?;
        let route = TakeRoute {
            picked: Picked::OFFSETS,
            is_small: false,
            is_far: machine.prefetches(input.len().saturating_mul(source.width)),
            ..TakeRoute::new(
                Take::Slices,
                [&slice, &by, outlet.layout],
                self.axes.start,
                source.width,
                machine,
            )
        };
        // SAFETY: the route leads from each offset over the source's other axes.
        unsafe {
            self.as_indices(&by, source, |indices| take::by_route(source, indices, &route, outlet))
        }
    }

    /// Updates the slice at each offset from the values, which broadcast to `shape` and then the
    /// target's other axes.
    ///
    /// # Safety
    /// The offsets are over the target's first axes, and are as many as `shape` holds. The operands
    /// and the update are as for [`apply`](scatter::apply).
    pub unsafe fn scatter(
        &self,
        target: &Source<'_>,
        shape: &[usize],
        values: &Source<'_>,
        update: &Update,
    ) -> Result<()> {
        let by = Layout::row_major(shape)?;
        let route = ScatterRoute::of_points(
            [target.layout, &by, values.layout],
            self.axes.end,
            target.width,
            target.machine(),
        )?;
        // SAFETY: the route leads from each offset over the target's other axes.
        unsafe {
            self.as_indices(&by, target, |indices| {
                scatter::apply(target, indices, values, &route, update, None)
            })
        }
    }
}
