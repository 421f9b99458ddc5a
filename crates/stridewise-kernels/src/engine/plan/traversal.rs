//! The order in which an element-wise kernel visits its operands. Operand 0 is the output.

use std::fmt;

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::Layout;
use stridewise_layout::plumbing::{PerAxis, Tuple};

use super::checks::check_plannable;
use super::plane::{OPERANDS, Plane, Strided, logical_nest};
use super::planned::Route;
use super::staging::{Direct, Staged};
use super::strips::Strips;
use super::tiling::Tiling;
use crate::engine::machine::Machine;
use crate::engine::tuning::{
    FOLLOWED_STREAMS, JOINED_LEN, LONG_ROW_LEN, LONG_RUN_BYTES, WIDE_ELEMENT_BYTES,
};
use crate::error::Result;

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "planning must not allocate")]
pub(crate) enum Order {
    /// Plain loops, in logical order.
    Plain,
    /// The loop nest as it is.
    Runs(LoopNest<OPERANDS>),
    Direct(Tiling, Direct),
    Staged(Tiling, Staged),
    Strips(Tiling, Strips),
}

/// Offsets count from each operand's first element.
#[derive(Clone, Debug)]
pub(crate) struct Traversal {
    pub order: Order,
    len: usize,
    /// The bytes of all the inputs at one position.
    input_width: usize,
    output_width: usize,
    inputs: usize,
    pub machine: Machine,
}

impl Traversal {
    /// `copies` is for one input whose bytes go to memory as they are.
    pub fn new(operands: &[Strided<'_>], copies: bool, machine: Machine) -> Self {
        let (len, inputs) = (operands[0].shape.iter().product(), operands.len() - 1);
        let mut widths = [0; OPERANDS];
        widths.iter_mut().zip(operands).for_each(|(width, operand)| *width = operand.width);
        let input_width = widths[1..].iter().fold(0_usize, |sum, width| sum.saturating_add(*width));
        let mut traversal = Traversal {
            order: Order::Plain,
            len,
            input_width,
            output_width: widths[0],
            inputs,
            machine,
        };
        if len == 0 || Plane::of(operands).needs_no_plan(operands, len, copies, || machine) {
            return traversal;
        }
        let nest = logical_nest(operands).into_memory_order();
        let (inner, widest) = (nest.inner(), widths.into_iter().max().unwrap_or(0));
        let long = nest.loops().len() == 1 || inner.extent.saturating_mul(widest) >= LONG_RUN_BYTES;
        let cached = !machine.streams(len.saturating_mul(widest));
        let unmovable =
            widths[1..=inputs].contains(&0) || widest == 0 || widest > WIDE_ELEMENT_BYTES;
        // A row loop takes many rows in one call, and repeats what is broadcast by itself.
        let plane = Plane::innermost(&nest);
        let is_plain =
            inner.strides[0] == 1 && inner.strides.iter().all(|&step| matches!(step, 0 | 1));
        let suits_row_loop = !copies
            && is_plain
            && (plane.only_repeats_rows(inputs)
                || (inner.extent >= 2 * LONG_ROW_LEN && !traversal.is_far()))
            && inner.extent * plane.rows.extent >= JOINED_LEN;
        let has_long_runs = inner.strides == [1; OPERANDS] && long;
        traversal.order = if unmovable || (cached && (has_long_runs || suits_row_loop)) {
            Order::Runs(nest)
        } else if copies
            && machine.streams_scattered(len.saturating_mul(widest))
            && let Some((tiling, strips)) = Strips::new(&nest, widest, machine)
        {
            Order::Strips(tiling, strips)
        } else {
            let tiling = Tiling::new(&nest, widths, inputs, machine);
            if copies && !Direct::is_worse(&tiling, traversal.tiles_stream(&tiling, widths[0])) {
                let direct = Direct::new(&tiling, machine);
                Order::Direct(tiling, direct)
            } else {
                let staged = Staged::new(&tiling, copies, traversal.is_far(), machine);
                Order::Staged(tiling, staged)
            }
        };
        traversal
    }

    fn is_far(&self) -> bool {
        self.machine.prefetches(self.len.saturating_mul(self.input_width))
    }

    fn tiles_stream(&self, tiling: &Tiling, width: usize) -> bool {
        let bytes = self.len.saturating_mul(width);
        match tiling.turns && tiling.rows.len > FOLLOWED_STREAMS {
            true => self.machine.streams_scattered(bytes),
            false => self.machine.streams(bytes),
        }
    }

    /// Whether an output of elements of `width` bytes should bypass the cache.
    pub fn streams(&self, width: usize) -> bool {
        match &self.order {
            Order::Plain | Order::Direct(..) => false,
            Order::Runs(_) => self.machine.streams(self.len.saturating_mul(width)),
            Order::Staged(tiling, _) => self.tiles_stream(tiling, width),
            Order::Strips(..) => true,
        }
    }

    /// The threads that the job can keep busy, for an output of elements of `width` bytes.
    pub fn useful_threads(&self, width: usize) -> usize {
        self.machine
            .useful_threads(self.len.saturating_mul(self.input_width.saturating_add(width.max(1))))
    }
}

/// A copy's traversal for memory, and for an output with adaptors.
#[derive(Clone, Debug, Default)]
pub(crate) struct CopyRoutes([Option<Traversal>; 2]);

impl CopyRoutes {
    /// Plans both, unless it is known whether the copy goes to plain memory. It works in place, since
    /// each move of the routes would take kilobytes of stack.
    #[inline(never)]
    pub fn plan(&mut self, operands: [Strided<'_>; 2], copies: Option<bool>, machine: Machine) {
        for (route, way) in self.0.iter_mut().zip([false, true]) {
            if copies.is_none_or(|it| it == way) {
                *route = Some(Traversal::new(&operands, way, machine));
            }
        }
    }

    /// [`plan`](Self::plan) on the heap, for routes that are part of another and would move with it.
    pub fn boxed(operands: [Strided<'_>; 2], copies: Option<bool>, machine: Machine) -> Box<Self> {
        let mut routes = Box::<CopyRoutes>::default();
        routes.plan(operands, copies, machine);
        routes
    }

    pub fn get(&self, copies: bool) -> Option<&Traversal> {
        self.0[usize::from(copies)].as_ref()
    }
}

impl fmt::Display for CopyRoutes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().flatten().last().map_or(Ok(()), |traversal| traversal.fmt(f))
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tiling = match &self.order {
            Order::Plain => return f.write_str("plain loops"),
            Order::Runs(nest) => {
                let show = |each: &Loop<OPERANDS>| {
                    format!("{}:{}", each.extent, Tuple(&each.strides[..=self.inputs]))
                };
                write!(
                    f,
                    "runs {}",
                    Tuple(&nest.loops().iter().map(show).collect::<PerAxis<_>>())
                )?;
                None
            }
            Order::Direct(tiling, _) | Order::Staged(tiling, _) | Order::Strips(tiling, _) => {
                Some(tiling)
            }
        };
        if let Some(tiling @ Tiling { count, fused, .. }) = tiling {
            let ([rows, columns], axes) =
                (tiling.size(), [&tiling.rows, &tiling.columns].map(|it| it.loops.len()));
            write!(
                f,
                "{count} tiles of {rows} x {columns} x {fused} over {} + {} axes",
                axes[0], axes[1]
            )?;
        }
        match &self.order {
            Order::Direct(_, Direct { mover, band }) => {
                write!(f, ", direct {mover} in bands of {band}")?
            }
            Order::Staged(tiling, staged) => {
                for feed in staged.feeds.iter().flatten() {
                    feed.mover.as_ref().map_or(Ok(()), |mover| write!(f, ", staged {mover}"))?;
                    f.write_str(if feed.mover.is_none() { ", in place" } else { "" })?;
                }
                write!(f, ", {} rows at a time", tiling.batch_rows)?;
                f.write_str(if self.is_far() { ", prefetched" } else { "" })?;
            }
            Order::Strips(_, strips) => {
                f.write_str(if strips.are_wide { ", in wide strips" } else { ", in strips" })?;
                f.write_str(if strips.are_in_step { " of whole lines" } else { "" })?;
            }
            _ => {}
        }
        f.write_str(if self.streams(self.output_width) { ", streamed" } else { "" })
    }
}

impl Route for CopyRoutes {
    type Request = ();

    #[inline(always)]
    fn shape<'s>((): &(), input: &'s Layout, _: &'s mut PerAxis<usize>) -> Result<&'s [usize]> {
        Ok(input.shape())
    }

    fn plan((): &(), [from, to]: [&Layout; 2], width: usize, machine: Machine) -> Result<Self> {
        check_plannable(to, width)?;
        let mut routes = CopyRoutes::default();
        routes.plan([to, from].map(|it| Strided::new(it, width)), None, machine);
        Ok(routes)
    }
}
