//! Writing or adding values where indices point, in place.

use std::{fmt, slice};

use bytemuck::NoUninit;
use stridewise_access::{AsView, AsViewMut};
use stridewise_index::{
    Loop, LoopNest,
    plumbing::{share, stepped},
};
use stridewise_layout::{Axis, Layout, plumbing::PerAxis};

use super::{
    indices::{Indices, Picked},
    lookup::{Lookup, check_rank, copy_each, mismatch},
    memory_order,
};
use crate::{
    Input, Integer, Machine, Number, Result, Threads,
    arch::Isa,
    lanes::with_extent,
    operand::{Address, check_plannable, check_planned, check_width},
};

/// Evenly spaced entries of the values, and where each goes.
struct Entries<'e> {
    target: Address,
    offsets: &'e [isize],
    values: *const u8,
    step: isize,
    /// The elements in an entry.
    block: usize,
    width: usize,
    isa: Isa,
}

/// Applies entries in order.
///
/// # Safety
/// The values are readable. Their places are writable, and no other thread has them.
type Apply = unsafe fn(&Entries<'_>);

/// # Safety
/// See [`Apply`].
unsafe fn overwrite(&Entries { target, offsets, values, step, block, width, .. }: &Entries<'_>) {
    let pairs = (0..).zip(offsets).map(|(entry, &offset)| {
        (values.wrapping_offset(entry * step * width as isize), target.bytes(offset, width))
    });
    // SAFETY: the caller's duty; the values are shared and the target unique, so they are apart.
    unsafe { copy_each(block * width, pairs) }
}

/// # Safety
/// See [`Apply`]; the elements are `T`s.
unsafe fn add<T: Number>(&Entries { target, offsets, values, step, block, isa, .. }: &Entries<'_>) {
    let pairs = (0..).zip(offsets).map(|(entry, &offset)| {
        (values.cast::<T>().wrapping_offset(entry * step), target.at::<T>(offset))
    });
    // SAFETY: as for `overwrite`.
    unsafe {
        if block == 1 {
            return pairs.for_each(|(value, sum)| *sum = (*sum).plus(*value));
        }
        for (values, sums) in pairs {
            isa.visit(
                slice::from_raw_parts_mut(sums, block),
                #[inline(always)]
                move |at, sum| *sum = sum.plus(*values.add(at)),
            );
        }
    }
}

/// A [`scatter_along_axis`](crate::Kernels::scatter_along_axis) or a
/// [`scatter_add_along_axis`](crate::Kernels::scatter_add_along_axis), planned once and run with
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
    width: usize,
    machine: Machine,
    picked: Picked,
    /// Over the values, the target and the indices, in the target's memory order. None is turned
    /// round, so each lane is visited in logical order.
    loops: PerAxis<Loop<3>>,
    /// The loop that threads divide. It runs across the lanes.
    divided: Option<usize>,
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
        Self::plan(target, axis.resolve(target.rank())?, indices, values, width, machine)
    }

    fn plan(
        target: &Layout,
        axis: usize,
        indices: &Layout,
        values: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<Self> {
        check_rank(target, axis, indices)?;
        check_plannable(target, width)?;
        check_plannable(indices, 1)?;
        check_plannable(values, width)?;
        let shape = with_extent(target.shape(), axis, indices.shape()[axis]);
        let by = indices.broadcast_to(&shape).map_err(|_| mismatch(target, axis, indices))?;
        let (from, to) = (values.broadcast_to(&shape)?, target.canonical());
        let order = memory_order(&to);
        let each = |&along: &usize| {
            let stride = if along == axis { 0 } else { to.strides()[along] };
            Loop {
                extent: shape[along],
                strides: [from.strides()[along], stride, by.strides()[along]],
            }
        };
        // The slowest loop that has plenty to share, or else the longest.
        let across = (0..order.len()).rev().filter(|&at| order[at] != axis);
        Ok(ScatterPlan {
            target: target.clone(),
            indices: indices.clone(),
            values: values.clone(),
            width,
            machine,
            picked: Picked::new(&to, axis),
            loops: order.iter().map(each).collect(),
            divided: across.max_by_key(|&at| shape[order[at]].min(64)),
        })
    }

    /// Checks the indices, then writes the values into `target`. All three must have the planned
    /// shapes and strides.
    pub fn run<T: NoUninit + Send + Sync>(
        &self,
        target: impl AsViewMut<Element = T>,
        indices: impl AsView<Element: Integer>,
        values: impl AsView<Element = T>,
        threads: Threads<'_>,
    ) -> Result<()> {
        // SAFETY: `T` can move as bytes.
        unsafe { self.execute(target, indices, values, threads, overwrite) }
    }

    /// Like [`run`](Self::run), but adds the values.
    pub fn run_add<T: Number>(
        &self,
        target: impl AsViewMut<Element = T>,
        indices: impl AsView<Element: Integer>,
        values: impl AsView<Element = T>,
        threads: Threads<'_>,
    ) -> Result<()> {
        // SAFETY: the elements are `T`s.
        unsafe { self.execute(target, indices, values, threads, add::<T>) }
    }

    /// # Safety
    /// `apply` suits elements of type `T`.
    unsafe fn execute<T: Send + Sync>(
        &self,
        mut target: impl AsViewMut<Element = T>,
        indices: impl AsView<Element: Integer>,
        values: impl AsView<Element = T>,
        threads: Threads<'_>,
        apply: Apply,
    ) -> Result<()> {
        let (mut target, indices, values) =
            (target.as_view_mut(), indices.operand(), values.operand());
        check_width::<T>(self.width)?;
        check_planned("output", &self.target, target.layout())?;
        check_planned("index operand", &self.indices, indices.layout)?;
        check_planned("input", &self.values, values.layout)?;
        let indices = Indices::check(&indices, self.picked, self.machine, threads)?;
        let target = Address::of(target.as_mut_ptr().wrapping_offset(target.layout().offset()));
        // SAFETY: the caller's duty, and the operands were just checked.
        unsafe { self.walk(target, &indices, values.first(), threads, apply) };
        Ok(())
    }

    fn nest(&self) -> LoopNest<3> {
        LoopNest::from_loops(self.loops.iter().copied(), [0; 3])
    }

    /// # Safety
    /// The addresses are the first elements of the planned operands, which `apply` suits.
    unsafe fn walk(
        &self,
        target: Address,
        indices: &Indices,
        values: Address,
        threads: Threads<'_>,
        apply: Apply,
    ) {
        let (width, isa) = (self.width, Isa::new(self.machine.simd()));
        let traffic = self.nest().len().saturating_mul(width).saturating_mul(2);
        if traffic == 0 {
            return;
        }
        let threads = threads.at_most(self.machine.useful_threads(traffic));
        // One part for each thread: finer ones would only cut rows shorter.
        let parts = self.divided.map_or(1, |at| self.loops[at].extent.min(threads.count()));
        let scatter_part = |part: usize| {
            let (mut loops, mut bases) = (self.loops.clone(), [0; 3]);
            if let Some(at) = self.divided {
                let lanes = share(loops[at].extent, part, parts);
                bases = stepped(bases, loops[at].strides, lanes.start);
                loops[at].extent = lanes.len();
            }
            let lookup = Lookup::new(&LoopNest::from_loops(loops, bases));
            let (step, block) = (lookup.step(), lookup.block);
            // SAFETY: the caller's duty. The indices were checked, and each part has its own lanes.
            unsafe {
                lookup.for_each_run(indices, 0..lookup.len(), &mut |start, offsets, len| {
                    let (offsets, values) = (&offsets[..len], values.bytes(start, width));
                    apply(&Entries { target, offsets, values, step, block, width, isa });
                });
            }
        };
        threads.divide(parts, &|parts| parts.for_each(scatter_part));
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ScatterPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scatter of {}-byte elements: {}", self.width, Lookup::new(&self.nest()))
    }
}
