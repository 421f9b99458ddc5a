//! Where each element of a padded view comes from.

use std::fmt;

use stridewise_layout::plumbing::{PerAxis, element_count};
use stridewise_layout::{Layout, LayoutError, Shape};

use super::lookup::memory_order;
use crate::engine::tuning::TINY_LEN;
use crate::engine::{CopyRoutes, Machine, Route, Strided, is_nearer};
use crate::error::{KernelError, Result};

/// What [`pad`](crate::Kernels::pad) puts around a view. The examples pad `a b c` by two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PadMode<T> {
    /// One value: `v v a b c v v`.
    Constant(T),
    /// The nearest element: `a a a b c c c`.
    Edge,
    /// A mirror image about the first and the last element: `c b a b c b a`. SciPy calls this
    /// "mirror"; its "reflect" is [`Symmetric`](Self::Symmetric).
    Reflect,
    /// The elements from the other end: `b c a b c a b`.
    Wrap,
    /// A mirror image that repeats the first and the last element: `b a a b c c b`. SciPy calls this
    /// "reflect", which means something else in NumPy and here.
    Symmetric,
}

impl<T> PadMode<T> {
    pub(crate) fn map<U>(&self, convert: impl FnOnce(&T) -> U) -> PadMode<U> {
        match self {
            PadMode::Constant(value) => PadMode::Constant(convert(value)),
            PadMode::Edge => PadMode::Edge,
            PadMode::Reflect => PadMode::Reflect,
            PadMode::Wrap => PadMode::Wrap,
            PadMode::Symmetric => PadMode::Symmetric,
        }
    }
}

/// Neighbouring positions of an output's axis that come from evenly spaced ones of the input's.
#[derive(Clone, Copy)]
pub(crate) struct PadStretch {
    pub len: usize,
    /// The first one's position in the input. It is 0 for a constant.
    pub from: usize,
    /// 1, 0 or -1.
    pub direction: isize,
    pub is_padding: bool,
}

/// An axis, or several without padding that run on into each other.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Padded {
    pub before: usize,
    /// The input's extent, and the output's.
    pub extent: usize,
    pub total: usize,
    /// The output's, then the input's.
    pub strides: [isize; 2],
}

impl Padded {
    const UNIT: Padded = Padded { before: 0, extent: 1, total: 1, strides: [1; 2] };

    fn is_plain(&self) -> bool {
        self.extent == self.total && self.before == 0
    }

    /// The longest stretch from `position` that is all padding or all not.
    #[inline(always)]
    pub fn stretch(&self, position: usize, mode: PadMode<()>) -> PadStretch {
        let (extent, inside) = (self.extent, position as isize - self.before as isize);
        if (0..extent as isize).contains(&inside) {
            let from = inside as usize;
            let len = (extent - from).min(self.total - position);
            return PadStretch { len, from, direction: 1, is_padding: false };
        }
        let phase = |period: usize| match inside.unsigned_abs() % period {
            behind if inside < 0 && behind > 0 => period - behind,
            ahead => ahead,
        };
        let (len, from, direction) = match mode {
            PadMode::Constant(_) => (usize::MAX, 0, 0),
            PadMode::Wrap if extent > 1 => {
                let from = phase(extent);
                (extent - from, from, 1)
            }
            PadMode::Reflect if extent > 1 => match (phase(2 * (extent - 1)), extent - 1) {
                (from, last) if from < last => (extent - from, from, 1),
                (phase, last) => (2 * last - phase + 1, 2 * last - phase, -1),
            },
            PadMode::Symmetric if extent > 1 => match phase(2 * extent) {
                from if from < extent => (extent - from, from, 1),
                phase => (2 * extent - phase, 2 * extent - 1 - phase, -1),
            },
            _ => (usize::MAX, if inside < 0 { 0 } else { extent - 1 }, 0),
        };
        let end = if inside < 0 { self.before } else { self.total };
        PadStretch { len: len.min(end - position), from, direction, is_padding: true }
    }
}

/// Evenly spaced rows of the output, and those of the input that they come from.
pub(crate) struct PaddedRows {
    pub count: usize,
    /// The output's, then the input's.
    pub firsts: [isize; 2],
    pub pitches: [isize; 2],
    pub is_padding: bool,
}

/// The shape of a padded view.
pub(crate) fn padded_shape(input: &Layout, widths: &[(usize, usize)]) -> Result<Shape> {
    let (found, rank) = (widths.len(), input.rank());
    if found != rank {
        return Err(LayoutError::RankMismatch { what: "pairs of pad widths", found, rank }.into());
    }
    let total = |(&extent, &(before, after)): (&usize, &(usize, usize))| {
        extent.saturating_add(before).saturating_add(after)
    };
    let shape: Shape = input.shape().iter().zip(widths).map(total).collect();
    element_count(&shape)?;
    Ok(shape)
}

#[derive(Clone, Debug)]
pub(crate) struct PadRoute {
    pub width: usize,
    pub machine: Machine,
    /// The axes outside a row, in the output's memory order.
    pub outer: PerAxis<Padded>,
    /// The axis along a row. Each of its entries is `block` neighbouring elements.
    pub along: Padded,
    pub block: usize,
    /// The output's offset at the input's first element.
    pub inside: isize,
    /// The copy of the input itself, if it needs tiles. Rows then write only the padding.
    pub tiled: Option<Box<CopyRoutes>>,
}

impl PadRoute {
    /// `output` has the [`padded_shape`]. `copies` is as for [`CopyRoutes::plan`].
    pub fn new(
        input: &Layout,
        widths: &[(usize, usize)],
        output: &Layout,
        width: usize,
        copies: Option<bool>,
        machine: Machine,
    ) -> Self {
        let (mut route, needs_tiles) =
            Self::by_rows(input, &|axis| widths[axis].0, output, width, machine);
        if needs_tiles {
            let middle = Strided { shape: input.shape(), strides: output.strides(), width };
            route.tiled =
                Some(CopyRoutes::boxed([middle, Strided::new(input, width)], copies, machine));
        }
        route
    }

    /// The route that rolls an input if it wraps, unless rows would be slow.
    pub fn rolling(
        input: &Layout,
        shifts: &[usize],
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Option<Self> {
        let (route, needs_tiles) =
            Self::by_rows(input, &|axis| shifts[axis], output, width, machine);
        // Each shift doubles the blocks, and small ones are slower than any rows.
        let block_len =
            shifts.iter().filter(|&&shift| shift > 0).fold(input.len(), |len, _| len / 2);
        (!needs_tiles || block_len < TINY_LEN || width == 0).then_some(route)
    }

    /// With whether the input lies across the output's rows.
    fn by_rows(
        input: &Layout,
        before: &dyn Fn(usize) -> usize,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> (Self, bool) {
        let (to, from) = (output.canonical(), input.canonical());
        let (mut outer, mut inside) = (PerAxis::<Padded>::new(), 0_isize);
        for axis in memory_order(&to) {
            let (extent, total) = (from.shape()[axis], to.shape()[axis]);
            let strides = [to.strides()[axis], from.strides()[axis]];
            let next = Padded { before: before(axis), extent, total, strides };
            inside = inside.wrapping_add(strides[0].wrapping_mul(next.before as isize));
            let ends = strides.map(|stride| stride.checked_mul(extent as isize));
            match outer.last_mut() {
                _ if next.is_plain() && extent == 1 => {}
                Some(last)
                    if last.is_plain() && next.is_plain() && last.strides.map(Some) == ends =>
                {
                    *last =
                        Padded { extent: last.extent * extent, total: last.total * total, ..next }
                }
                _ => outer.push(next),
            }
        }
        let (mut along, mut block) = (outer.pop().unwrap_or(Padded::UNIT), 1);
        let needs_tiles = along.extent > 1
            && along.strides[1] != 0
            && outer.iter().any(|axis| is_nearer(axis.strides[1], along.strides[1]));
        if along.is_plain()
            && along.strides == [1; 2]
            && let Some(&next) = outer.last().filter(|it| it.strides[0] == along.extent as isize)
        {
            (block, along) = (along.extent, next);
            outer.pop();
        }
        (PadRoute { width, machine, outer, along, block, inside, tiled: None }, needs_tiles)
    }

    /// The rows from `row` on that are evenly spaced in both operands.
    pub fn rows(&self, mut row: usize, mode: PadMode<()>) -> PaddedRows {
        let mut rows = PaddedRows { count: 1, firsts: [0; 2], pitches: [0; 2], is_padding: false };
        for (depth, axis) in self.outer.iter().rev().enumerate() {
            let (position, [to, from]) = (row % axis.total, axis.strides);
            let stretch = axis.stretch(position, mode);
            row /= axis.total;
            rows.firsts[0] += position as isize * to;
            rows.firsts[1] += stretch.from as isize * from;
            rows.is_padding |= stretch.is_padding;
            if depth == 0 {
                (rows.count, rows.pitches) = (stretch.len, [to, stretch.direction * from]);
            }
        }
        rows
    }
}

/// Only a constant can pad an axis that has no element.
pub(crate) fn check_mode(shape: &[usize], padded: &[usize], mode: PadMode<()>) -> Result<()> {
    match (0..shape.len()).find(|&axis| shape[axis] == 0 && padded[axis] > 0) {
        Some(axis) if !matches!(mode, PadMode::Constant(_)) => {
            Err(KernelError::PadOfEmptyAxis { axis, shape: shape.to_vec() })
        }
        _ => Ok(()),
    }
}

impl fmt::Display for PadRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.outer.iter().fold(1_usize, |rows, axis| rows.saturating_mul(axis.total));
        let (width, len, block) = (self.width, self.along.total, self.block);
        write!(f, "pad of {width}-byte elements: {rows} rows of {len} x {block}")?;
        if self.machine.streams([len, block, width].into_iter().fold(rows, usize::saturating_mul)) {
            f.write_str(", streamed")?;
        }
        self.tiled.as_ref().map_or(Ok(()), |tiled| write!(f, ", around {tiled}"))
    }
}

impl Route for PadRoute {
    type Request = PerAxis<(usize, usize)>;

    fn shape<'s>(
        widths: &Self::Request,
        input: &'s Layout,
        room: &'s mut PerAxis<usize>,
    ) -> Result<&'s [usize]> {
        room.extend_from_slice(&padded_shape(input, widths)?);
        Ok(room)
    }

    fn plan(
        widths: &Self::Request,
        [input, output]: [&Layout; 2],
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        Ok(PadRoute::new(input, widths, output, width, None, machine))
    }
}
