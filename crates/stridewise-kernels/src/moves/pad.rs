//! Surrounding a view with a constant or with its own elements.

use std::{fmt, iter, ops::Range};

use bytemuck::NoUninit;
use stridewise_access::AsView;
use stridewise_layout::{
    Layout, LayoutError, Shape,
    plumbing::{PerAxis, element_count},
};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    memory_order,
    spool::{Band, Piece, Spool, for_each_band},
    target::{self, Target},
};
use crate::{
    Input, KernelError, Machine, Result, Threads,
    engine::Traversal,
    operand::{
        Address, Operand, check_plannable, check_planned, check_shape, check_width, planned_sink,
        sink_of,
    },
    strips::is_nearer,
};

/// What [`pad`](crate::Kernels::pad) puts around a view. The examples pad `a b c` by two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PadMode<T> {
    /// One value: `v v a b c v v`.
    Constant(T),
    /// The nearest element: `a a a b c c c`.
    Edge,
    /// A mirror image about the first and the last element: `c b a b c b a`.
    Reflect,
    /// The elements from the other end: `b c a b c a b`.
    Wrap,
}

impl<T> PadMode<T> {
    fn erased(&self) -> PadMode<Address> {
        match self {
            PadMode::Constant(value) => PadMode::Constant(Address::of(value)),
            PadMode::Edge => PadMode::Edge,
            PadMode::Reflect => PadMode::Reflect,
            PadMode::Wrap => PadMode::Wrap,
        }
    }
}

/// Neighbouring positions of an output's axis that come from evenly spaced ones of the input's.
#[derive(Clone, Copy)]
struct Segment {
    len: usize,
    /// The first one's position in the input. It is 0 for a constant.
    from: usize,
    /// 1, 0 or -1.
    direction: isize,
    is_padding: bool,
}

/// An axis, or several without padding that run on into each other.
#[derive(Clone, Copy, Debug)]
struct Padded {
    before: usize,
    /// The input's extent, and the output's.
    extent: usize,
    total: usize,
    /// The output's, then the input's.
    strides: [isize; 2],
}

impl Padded {
    const UNIT: Padded = Padded { before: 0, extent: 1, total: 1, strides: [1; 2] };

    fn is_plain(&self) -> bool {
        self.extent == self.total
    }

    /// The longest segment from `position` that is all padding or all not.
    #[inline(always)]
    fn segment(&self, position: usize, mode: PadMode<Address>) -> Segment {
        let (extent, inside) = (self.extent, position as isize - self.before as isize);
        if (0..extent as isize).contains(&inside) {
            let from = inside as usize;
            return Segment { len: extent - from, from, direction: 1, is_padding: false };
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
            _ => (usize::MAX, if inside < 0 { 0 } else { extent - 1 }, 0),
        };
        let end = if inside < 0 { self.before } else { self.total };
        Segment { len: len.min(end - position), from, direction, is_padding: true }
    }
}

/// Evenly spaced rows of the output, and those of the input that they come from.
struct Rows {
    count: usize,
    /// The output's, then the input's.
    firsts: [isize; 2],
    pitches: [isize; 2],
    is_padding: bool,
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

/// A [`pad`](crate::Kernels::pad), planned once and run in any mode without allocating.
///
/// ```
/// use stridewise_kernels::{Layout, PadMode, PadPlan, Threads, View};
///
/// let signal = View::from(&[1, 2, 3]);
/// let plan = PadPlan::new(signal.layout(), [(2, 1)], &Layout::row_major([6])?, size_of::<i32>())?;
/// let mut padded = [0; 6];
/// plan.run(signal, PadMode::Reflect, &mut padded, Threads::ONE)?;
/// assert_eq!(padded, [3, 2, 1, 2, 3, 2]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PadPlan {
    input: Layout,
    output: Layout,
    width: usize,
    machine: Machine,
    /// The axes outside a row, in the output's memory order.
    outer: PerAxis<Padded>,
    /// The axis along a row. Each of its entries is `block` neighbouring elements.
    along: Padded,
    block: usize,
    /// The output's offset at the input's first element.
    inside: isize,
    /// The copy of the input itself, if it needs tiles. Rows then write only the padding.
    tiled: Option<Traversal<2>>,
}

impl PadPlan {
    /// Plans for this processor and elements of `width` bytes. `widths` has, for each axis, how
    /// many elements to add before it and after it.
    pub fn new(
        input: &Layout,
        widths: impl AsRef<[(usize, usize)]>,
        output: &Layout,
        width: usize,
    ) -> Result<Self> {
        Self::for_machine(input, widths, output, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        input: &Layout,
        widths: impl AsRef<[(usize, usize)]>,
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        Self::plan(input, widths.as_ref(), output, width, machine)
    }

    fn plan(
        input: &Layout,
        widths: &[(usize, usize)],
        output: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        check_shape(output, &padded_shape(input, widths)?)?;
        check_plannable(input, width)?;
        check_plannable(output, 1)?;
        let (to, from) = (output.canonical(), input.canonical());
        let (mut outer, mut inside) = (PerAxis::<Padded>::new(), 0_isize);
        for axis in memory_order(&to) {
            let (extent, total) = (from.shape()[axis], to.shape()[axis]);
            let strides = [to.strides()[axis], from.strides()[axis]];
            let next = Padded { before: widths[axis].0, extent, total, strides };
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
        let tiled = needs_tiles.then(|| tiled(input, output, width, machine));
        let (input, output) = (input.clone(), output.clone());
        Ok(PadPlan { input, output, width, machine, outer, along, block, inside, tiled })
    }

    /// Pads `input` into `output`, which must have the planned shapes and strides.
    pub fn run<T, O>(
        &self,
        input: impl AsView<Element = T>,
        mode: PadMode<T>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done>
    where
        T: NoUninit + Send + Sync,
        O: Output<T, Sink: Sync>,
    {
        let input = input.operand().on(threads);
        check_width::<T>(self.width)?;
        check_planned("input", &self.input, input.layout)?;
        // SAFETY: the plan's layouts and width were just checked.
        unsafe { self.execute(&input, &mode, planned_sink(output, &self.output)?) }
    }

    /// # Safety
    /// The operands have the planned layouts and width.
    unsafe fn execute<T: NoUninit + Send + Sync, S: Sink<Value = T> + Sync>(
        &self,
        input: &Operand<'_, T>,
        mode: &PadMode<T>,
        sink: S,
    ) -> Result<S::Done> {
        let mode = mode.erased();
        self.check_mode(mode)?;
        // SAFETY: the caller's duty; `write` writes each position once.
        unsafe {
            let fill = |target: &Target<'_>| self.write(input.first(), mode, target);
            target::write(sink, self.machine, input.threads, &fill)
        }
    }

    /// Only a constant can pad an axis that has no element.
    fn check_mode(&self, mode: PadMode<Address>) -> Result<()> {
        let (shape, padded) = (self.input.shape(), self.output.shape());
        match (0..shape.len()).find(|&axis| shape[axis] == 0 && padded[axis] > 0) {
            Some(axis) if !matches!(mode, PadMode::Constant(_)) => {
                Err(KernelError::PadOfEmptyAxis { axis, shape: shape.to_vec() })
            }
            _ => Ok(()),
        }
    }

    /// The rows from `row` on that are evenly spaced in both operands.
    fn rows(&self, mut row: usize, mode: PadMode<Address>) -> Rows {
        let mut rows = Rows { count: 1, firsts: [0; 2], pitches: [0; 2], is_padding: false };
        for (depth, axis) in self.outer.iter().rev().enumerate() {
            let (position, [to, from]) = (row % axis.total, axis.strides);
            let segment = axis.segment(position, mode);
            row /= axis.total;
            rows.firsts[0] += position as isize * to;
            rows.firsts[1] += segment.from as isize * from;
            rows.is_padding |= segment.is_padding;
            if depth == 0 {
                (rows.count, rows.pitches) = (segment.len, [to, segment.direction * from]);
            }
        }
        rows
    }

    /// # Safety
    /// `first` is the planned input's first element, `target` is the planned output, and the mode
    /// was checked. A constant is readable.
    unsafe fn write(&self, first: Address, mode: PadMode<Address>, target: &Target<'_>) {
        let (along, block) = (self.along, self.block);
        if let Some(traversal) = &self.tiled {
            // SAFETY: the caller's duty.
            unsafe { target.copy_block(traversal, first, self.inside) };
        }
        let step = if block > 1 { 1 } else { along.strides[0] };
        target.divide(self.output.len() / block, step, &|spool, entries| {
            for_each_band(entries, along.total, |row, most, columns| {
                let rows = self.rows(row, mode);
                let rows = Rows { count: rows.count.min(most), ..rows };
                let parts = if self.tiled.is_some() && !rows.is_padding {
                    let after = along.before + along.extent;
                    [
                        columns.start..columns.end.min(along.before),
                        columns.start.max(after)..columns.end,
                    ]
                } else {
                    [columns, 0..0]
                };
                for columns in parts.into_iter().filter(|columns| !columns.is_empty()) {
                    // SAFETY: the caller's duty; each thread has its own entries.
                    unsafe { self.write_band(spool, first, mode, &rows, columns) };
                }
                rows.count
            });
        });
    }

    /// # Safety
    /// As for [`write`](Self::write), and nothing else writes these columns of these rows.
    unsafe fn write_band(
        &self,
        spool: &mut Spool<'_, '_>,
        first: Address,
        mode: PadMode<Address>,
        rows: &Rows,
        columns: Range<usize>,
    ) {
        let (along, block, width) = (self.along, self.block, self.width);
        let (size, row_step) = (block * width, rows.pitches[1] * width as isize);
        let mut rest = columns.clone();
        let pieces = iter::from_fn(move || {
            let segment = along.segment(rest.clone().next()?, mode);
            let constant = match mode {
                PadMode::Constant(value) if rows.is_padding || segment.is_padding => Some(value),
                _ => None,
            };
            let whole = rows.is_padding && constant.is_some();
            let count = if whole { rest.len() } else { segment.len.min(rest.len()) };
            rest.start += count;
            if let Some(value) = constant {
                let (source, count) = (value.at::<u8>(0).cast_const(), count * block);
                return Some(Piece { source, row_step: 0, step: 0, size: width, count });
            }
            let offset = rows.firsts[1] + segment.from as isize * along.strides[1];
            let source = first.bytes(offset, width);
            Some(match segment.direction * along.strides[1] * width as isize {
                step if step == size as isize => Piece::run(source, row_step, count * size),
                step => Piece { source, row_step, step, size, count },
            })
        });
        let band = Band {
            first: rows.firsts[0] + columns.start as isize * along.strides[0],
            pitch: rows.pitches[0],
            rows: rows.count,
            len: columns.len() * block,
            pieces: 3,
        };
        // SAFETY: the caller's duty; the segments cover the columns, and stay inside the input.
        unsafe { spool.band(band, pieces) }
    }
}

/// The copy of the input to its place inside the output.
fn tiled(input: &Layout, output: &Layout, width: usize, machine: Machine) -> Traversal<2> {
    let inside = Layout::new(input.shape(), output.strides(), 0).expect("it is part of the output");
    Traversal::new([&inside, input], [width; 2], machine)
}

/// One line, for people. It is not a stable format.
impl fmt::Display for PadPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows: usize = self.outer.iter().map(|axis| axis.total).product();
        let (width, len, block) = (self.width, self.along.total, self.block);
        write!(f, "pad of {width}-byte elements: {rows} rows of {len} x {block}")?;
        if self.machine.streams(self.output.len().saturating_mul(width)) {
            f.write_str(", streamed")?;
        }
        self.tiled.as_ref().map_or(Ok(()), |inside| write!(f, ", around {inside}"))
    }
}

/// The `_into` form.
pub(crate) fn pad_into<T, O>(
    input: &Operand<'_, T>,
    widths: &[(usize, usize)],
    mode: PadMode<T>,
    output: O,
) -> Result<O::Done>
where
    T: NoUninit + Send + Sync,
    O: Output<T, Sink: Sync>,
{
    let sink = sink_of(output, &padded_shape(input.layout, widths)?)?;
    let plan = PadPlan::plan(input.layout, widths, sink.layout(), size_of::<T>(), input.machine())?;
    // SAFETY: the plan is for these operands.
    unsafe { plan.execute(input, &mode, sink) }
}
