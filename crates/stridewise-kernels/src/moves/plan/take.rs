//! Where a take reads and writes.

use std::fmt;

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::plumbing::{PerAxis, per_axis};
use stridewise_layout::{Layout, Shape};

use super::lookup::{Lookup, Picked, check_rank, mismatch};
use crate::engine::tuning::CACHED_BYTES;
use crate::engine::{Machine, Route, check_plannable, with_extent};
use crate::error::Result;

/// A take of no more indices than this needs no route, if all its operands are row-major.
pub(crate) const FEW_INDICES: usize = 64;

/// What an index picks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Take {
    /// A whole slice across the axis.
    Slices,
    /// One element of its own lane.
    Elements,
}

impl Take {
    pub fn shape(self, input: &Layout, axis: usize, indices: &Layout) -> Result<Shape> {
        let shape = input.shape();
        match self {
            Take::Slices => {
                let by = indices.shape();
                let extent = |at: usize| match at.checked_sub(axis) {
                    None => shape[at],
                    Some(inside) if inside < by.len() => by[inside],
                    Some(_) => shape[at + 1 - by.len()],
                };
                Ok(Shape::from(&per_axis(shape.len() - 1 + by.len(), extent)[..]))
            }
            Take::Elements => {
                check_rank(input, axis, indices)?;
                Shape::common([&*with_extent(shape, axis, 1), indices.shape()])
                    .map_err(|_| mismatch(input, axis, indices))
            }
        }
    }

    /// See [`TakeRoute::is_small`].
    #[inline]
    pub fn is_small(
        self,
        [input, indices, output]: [&Layout; 3],
        width: usize,
        machine: Machine,
    ) -> bool {
        let bytes = output.len().saturating_mul(width);
        self == Take::Slices
            && indices.len() <= FEW_INDICES
            && indices.single_step().is_some()
            && (1..=CACHED_BYTES).contains(&bytes)
            && !machine.prefetches(bytes)
            && input.is_row_major()
            && output.is_row_major()
    }

    /// The input's stride and the indices' along an axis of the output. The layouts are canonical,
    /// so broadcast axes have stride 0.
    fn strides(self, input: &Layout, axis: usize, indices: &Layout, along: usize) -> [isize; 2] {
        let (rank, input, indices) = (indices.rank(), input.strides(), indices.strides());
        match self {
            Take::Slices if along < axis => [input[along], 0],
            Take::Slices if along < axis + rank => [0, indices[along - axis]],
            Take::Slices => [input[along + 1 - rank], 0],
            Take::Elements => [if along == axis { 0 } else { input[along] }, indices[along]],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct TakeRoute {
    pub width: usize,
    pub machine: Machine,
    pub picked: Picked,
    pub lookup: Lookup,
    /// Whether it is a few whole slices of row-major operands, which plain memory takes with no lookup.
    pub is_small: bool,
    /// Whether entries are worth prefetching.
    pub is_far: bool,
}

impl TakeRoute {
    /// `output` has the [`shape`](Take::shape) of the result.
    pub fn new(
        take: Take,
        [input, indices, output]: [&Layout; 3],
        axis: usize,
        width: usize,
        machine: Machine,
    ) -> Self {
        let (from, by) = (input.canonical(), indices.canonical());
        let loops = (0..output.rank()).map(|along| {
            let [from, by] = take.strides(&from, axis, &by, along);
            Loop { extent: output.shape()[along], strides: [output.strides()[along], from, by] }
        });
        let lookup = Lookup::new(&LoopNest::from_loops(loops, [0; 3]).into_memory_order());
        let is_far = machine.prefetches(input.len().saturating_mul(width));
        let is_small = take.is_small([input, indices, output], width, machine);
        TakeRoute { width, machine, picked: Picked::new(input, axis), lookup, is_small, is_far }
    }
}

impl fmt::Display for TakeRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = (self.lookup.len() * self.lookup.block).saturating_mul(self.width);
        write!(f, "take of {}-byte elements: {}", self.width, self.lookup)?;
        f.write_str(if self.is_small { ", small" } else { "" })?;
        f.write_str(if self.is_far && self.lookup.block > 1 { ", prefetched" } else { "" })?;
        f.write_str(if self.machine.streams(bytes) { ", streamed" } else { "" })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct TakeRequest {
    pub take: Take,
    pub axis: usize,
    pub indices: Layout,
}

impl Route for TakeRoute {
    type Request = TakeRequest;

    fn shape<'s>(
        request: &TakeRequest,
        input: &'s Layout,
        room: &'s mut PerAxis<usize>,
    ) -> Result<&'s [usize]> {
        room.extend_from_slice(&request.take.shape(input, request.axis, &request.indices)?);
        Ok(room)
    }

    fn plan(
        request: &TakeRequest,
        [input, output]: [&Layout; 2],
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        check_plannable(&request.indices, 1)?;
        Ok(TakeRoute::new(
            request.take,
            [input, &request.indices, output],
            request.axis,
            width,
            machine,
        ))
    }
}
