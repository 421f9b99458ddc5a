//! The traversal behind every element-wise kernel. Operand 0 is the output.
//!
//! [`Traversal`] plans it. [`bytes`] runs it as a plain copy, and [`values`] with a closure.

pub(crate) mod bytes;
mod combiner;
pub(crate) mod emit;
mod prefetch;
mod store;
mod tiles;
mod tiling;
pub(crate) mod values;

use std::fmt;

use stridewise_index::{Loop, LoopNest, plumbing::stepped};
use stridewise_layout::{Layout, plumbing::Tuple};

use self::tiling::Tiling;
pub(crate) use self::{prefetch::Prefetcher, store::Stores};
use crate::{
    Machine, Threads,
    tuning::{FOLLOWED_STREAMS, LINE, LONG_RUN_BYTES, SMALL_LEN, TINY_LEN, WIDE_ELEMENT_BYTES},
};

/// Scratch is aligned to a line, and a type can be no more aligned than it is wide.
const WIDEST_STAGED_VALUE: usize = LINE;

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "planning must not allocate")]
enum Order<const N: usize> {
    /// The loop nest as it is.
    Runs(LoopNest<N>),
    Tiles(Tiling<N>),
}

/// An order in which to visit the elements of `N` operands. Offsets count from their first.
#[derive(Clone, Debug)]
pub(crate) struct Traversal<const N: usize> {
    order: Order<N>,
    len: usize,
    widths: [usize; N],
    machine: Machine,
}

/// The logical nest of layouts that have one shape, from their first elements.
#[inline(always)]
pub(crate) fn relative_nest<const N: usize>(layouts: [&Layout; N]) -> LoopNest<N> {
    let strides = layouts.map(Layout::strides);
    let axis = |(axis, &extent): (usize, _)| Loop { extent, strides: strides.map(|all| all[axis]) };
    LoopNest::from_loops(layouts[0].shape().iter().enumerate().map(axis), [0; N])
}

/// Whether plain loops are the quickest way, planning included. They may touch a line for each
/// element.
#[inline(always)]
pub(crate) fn is_tiny(len: usize, machine: impl FnOnce() -> Machine) -> bool {
    len <= TINY_LEN || (len <= SMALL_LEN && !machine().prefetches(len * LINE))
}

impl<const N: usize> Traversal<N> {
    /// Plans for layouts of one shape.
    pub fn new(layouts: [&Layout; N], widths: [usize; N], machine: Machine) -> Self {
        let nest = relative_nest(layouts);
        let len = nest.len();
        let widest = widths.into_iter().max().unwrap_or(0);
        let order = if is_tiny(len, || machine) {
            Order::Runs(nest)
        } else {
            let nest = nest.into_memory_order();
            let inner = nest.inner();
            let long =
                nest.loops().len() == 1 || inner.extent.saturating_mul(widest) >= LONG_RUN_BYTES;
            let cached = !machine.streams(len.saturating_mul(widest));
            let unmovable = widths[1..].contains(&0) || widest == 0 || widest > WIDE_ELEMENT_BYTES;
            if unmovable || (inner.strides == [1; N] && long && cached) {
                Order::Runs(nest)
            } else {
                Order::Tiles(Tiling::new(&nest, widths, machine))
            }
        };
        Traversal { order, len, widths, machine }
    }

    pub fn machine(&self) -> Machine {
        self.machine
    }

    fn input_bytes(&self) -> usize {
        self.len.saturating_mul(self.widths[1..].iter().sum())
    }

    /// Whether an output of elements of `width` bytes should bypass the cache.
    pub fn streams(&self, width: usize) -> bool {
        let bytes = self.len.saturating_mul(width);
        match &self.order {
            Order::Tiles(tiling) if tiling.turns && tiling.rows.len > FOLLOWED_STREAMS => {
                self.machine.streams_scattered(bytes)
            }
            _ => self.machine.streams(bytes),
        }
    }

    /// As many of `threads` as the job can keep busy.
    fn useful<'a>(&self, threads: Threads<'a>, output_width: usize) -> Threads<'a> {
        let bytes = self.input_bytes().saturating_add(self.len.saturating_mul(output_width.max(1)));
        threads.at_most(self.machine.useful_threads(bytes))
    }
}

/// Calls `visit` at each position of layouts of one shape, in logical order, counting from their
/// first elements. It sets up next to nothing.
#[inline(always)]
pub(crate) fn for_each_in_order<const N: usize>(
    layouts: [&Layout; N],
    visit: impl Fn([isize; N]) + Copy,
) {
    if layouts[0].is_empty() {
        return;
    }
    let shape = layouts[0].shape();
    let mut strides = [&[][..]; N];
    for operand in 0..N {
        strides[operand] = &layouts[operand].strides()[..shape.len()];
    }
    let (mut rows, mut columns) = (Loop::ONCE, Loop::ONCE);
    let mut outer_rank = shape.len();
    // The last axes are merged into two loops, which stay in registers.
    for open in [&mut columns, &mut rows] {
        while let Some(axis) = outer_rank.checked_sub(1) {
            let next =
                Loop { extent: shape[axis], strides: std::array::from_fn(|at| strides[at][axis]) };
            if open.extent == 1 {
                *open = next;
            } else if next.extent == 1 || next.strides == stepped([0; N], open.strides, open.extent)
            {
                open.extent *= next.extent;
            } else {
                break;
            }
            outer_rank = axis;
        }
    }
    if outer_rank == 0 {
        return for_each_in_plane(rows, columns, [0; N], visit);
    }
    #[inline(never)]
    fn planes<const N: usize>(
        shape: &[usize],
        strides: [&[isize]; N],
        bases: [isize; N],
        plane: &impl Fn([isize; N]),
    ) {
        let Some((&extent, inside)) = shape.split_first() else { return plane(bases) };
        for index in 0..extent {
            planes(
                inside,
                strides.map(|all| &all[1..]),
                stepped(bases, strides.map(|all| all[0]), index),
                plane,
            );
        }
    }
    planes(&shape[..outer_rank], strides, [0; N], &move |bases| {
        for_each_in_plane(rows, columns, bases, visit)
    });
}

#[inline(always)]
pub(crate) fn for_each_in_plane<const N: usize>(
    rows: Loop<N>,
    columns: Loop<N>,
    bases: [isize; N],
    visit: impl Fn([isize; N]),
) {
    for row in 0..rows.extent {
        let start = stepped(bases, rows.strides, row);
        // Constant unit strides let the compiler vectorise.
        if columns.extent >= 16 && columns.strides == [1; N] {
            (0..columns.extent).for_each(|column| visit(stepped(start, [1; N], column)));
            continue;
        }
        let (mut offsets, mut left) = (start, columns.extent);
        while left >= 4 {
            (0..4).for_each(|column| visit(stepped(offsets, columns.strides, column)));
            (offsets, left) = (stepped(offsets, columns.strides, 4), left - 4);
        }
        (0..left % 4).for_each(|column| visit(stepped(offsets, columns.strides, column)));
    }
}

impl<const N: usize> fmt::Display for Traversal<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.order {
            Order::Runs(nest) => write!(f, "runs {}", Tuple(nest.loops()))?,
            Order::Tiles(tiling) => tiles::describe(tiling, self.machine.simd(), f)?,
        }
        let beyond_l2 =
            matches!(self.order, Order::Tiles(_)) && self.machine.prefetches(self.input_bytes());
        write!(
            f,
            "{}{}",
            if beyond_l2 { ", beyond L2" } else { "" },
            if self.streams(self.widths[0]) { ", streamed" } else { "" }
        )
    }
}
