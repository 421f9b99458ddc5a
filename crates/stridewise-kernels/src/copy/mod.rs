//! Copying from any layout to any other.

pub(crate) mod cloning;

use std::{fmt, marker::PhantomData};

use bytemuck::NoUninit;
use stridewise_access::{AsView, View, ViewMut};
use stridewise_layout::Layout;
use stridewise_output::{Output, plumbing::Sink};

use crate::{
    Input, Machine, Result, Threads,
    engine::{
        Traversal, bytes,
        values::{Elementwise, Formula},
    },
    operand::{
        Address, Operand, check_plannable, check_planned, check_shape, check_width, planned_sink,
        sink_of,
    },
};

struct Identity<T>(PhantomData<fn() -> T>);

impl<T: Copy> Formula<2> for Identity<T> {
    type Value = T;
    const WIDTHS: [usize; 2] = [0, size_of::<T>()];

    #[inline(always)]
    unsafe fn at(&self, [_, input]: [*const u8; 2], index: usize) -> T {
        // SAFETY: the caller's duty.
        unsafe { input.cast::<T>().add(index).read() }
    }
}

/// A copy between two layouts, planned once and run many times without allocating.
///
/// It depends on shapes, strides and the element width, not on base offsets or the element type.
///
/// ```
/// use stridewise_kernels::{CopyPlan, Layout, Threads, View};
///
/// let (from, to) = (Layout::column_major([2, 3])?, Layout::row_major([2, 3])?);
/// let plan = CopyPlan::new(&from, &to, size_of::<u16>())?;
/// let mut rows = [0_u16; 6];
/// plan.run(View::new(&[1, 4, 2, 5, 3, 6], from)?, &mut rows, Threads::ONE)?;
/// assert_eq!(rows, [1, 2, 3, 4, 5, 6]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[derive(Clone, Debug)]
pub struct CopyPlan {
    from: Layout,
    to: Layout,
    width: usize,
    traversal: Traversal<2>,
}

impl CopyPlan {
    /// Plans for this processor. The layouts must have one shape.
    pub fn new(from: &Layout, to: &Layout, width: usize) -> Result<CopyPlan> {
        CopyPlan::for_machine(from, to, width, Machine::host())
    }

    /// Plans for a given machine.
    pub fn for_machine(
        from: &Layout,
        to: &Layout,
        width: usize,
        machine: Machine,
    ) -> Result<CopyPlan> {
        check_plannable(from, width)?;
        check_plannable(to, width)?;
        check_shape(to, from.shape())?;
        let traversal = Traversal::new([to, from], [width; 2], machine);
        Ok(CopyPlan { from: from.clone(), to: to.clone(), width, traversal })
    }

    /// Copies `input` into `output`, which must have the planned shapes and strides.
    pub fn run<T, O>(
        &self,
        input: impl AsView<Element = T>,
        output: O,
        threads: Threads<'_>,
    ) -> Result<O::Done>
    where
        T: NoUninit + Sync,
        O: Output<T, Sink: Sync>,
    {
        let input = input.operand().on(threads);
        check_width::<T>(self.width)?;
        check_planned("input", &self.from, input.layout)?;
        let sink = planned_sink(output, &self.to)?;
        // SAFETY: the plan's layouts and width were just checked.
        Ok(unsafe { execute(&input, sink, Some(&self.traversal)) })
    }

    /// Copies elements whose type is known only by its width, between buffers of any alignment.
    ///
    /// `from` and `to` count in elements and must have the planned shapes and strides.
    pub fn run_bytes(
        &self,
        input: &[u8],
        from: &Layout,
        output: &mut [u8],
        to: &Layout,
        threads: Threads<'_>,
    ) -> Result<()> {
        check_planned("input", &self.from, from)?;
        check_planned("output", &self.to, to)?;
        // Views of nothing do the checks of real ones, on as many elements as the bytes hold.
        let elements = |bytes: usize| vec![(); bytes.checked_div(self.width).unwrap_or(usize::MAX)];
        View::new(&elements(input.len()), from.clone())?;
        ViewMut::new(&mut elements(output.len()), to.clone())?;
        let first = |buffer: *const u8, layout: &Layout| {
            Address::of(Address::of(buffer).bytes(layout.offset(), self.width))
        };
        let firsts = [first(output.as_mut_ptr(), to), first(input.as_ptr(), from)];
        // SAFETY: the layouts are the plan's, and lie inside two distinct borrowed buffers.
        unsafe { bytes::copy(&self.traversal, firsts, threads) };
        Ok(())
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for CopyPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "copy of {}-byte elements: {}", self.width, self.traversal)
    }
}

/// The `_into` form.
#[inline(always)]
pub(crate) fn copy_into<T, O>(input: &Operand<'_, T>, output: O) -> Result<O::Done>
where
    T: NoUninit + Sync,
    O: Output<T, Sink: Sync>,
{
    let sink = sink_of(output, input.layout.shape())?;
    // SAFETY: the shapes agree, and there is no plan to match.
    Ok(unsafe { execute(input, sink, None) })
}

/// # Safety
/// The sink has the input's shape, and `planned`, if any, is for their layouts and `T`'s width.
#[inline(always)]
unsafe fn execute<T, S>(input: &Operand<'_, T>, sink: S, planned: Option<&Traversal<2>>) -> S::Done
where
    T: NoUninit + Sync,
    S: Sink<Value = T> + Sync,
{
    let layouts = [sink.layout(), input.layout];
    let job = Elementwise {
        sink: &sink,
        firsts: [Address::NONE, input.first()],
        formula: &Identity(PhantomData),
    };
    // SAFETY: the caller's duty. The input is a shared view, so it cannot overlap the sink, and
    // `T` has no uninitialised byte. Each path writes every position.
    unsafe {
        if job.needs_order(|| planned.map_or_else(|| input.machine(), Traversal::machine)) {
            job.in_order(layouts);
        } else if let Some(traversal) = planned {
            traverse(&job, traversal, input);
        } else {
            plan_and_traverse(&job, input);
        }
        sink.finish()
    }
}

type Job<'j, S, T> = Elementwise<'j, S, Identity<T>, 2>;

/// Apart, so that a tiny copy does not pay for its stack frame.
///
/// # Safety
/// As for [`execute`].
#[inline(never)]
unsafe fn plan_and_traverse<T: Copy, S: Sink<Value = T> + Sync>(
    job: &Job<'_, S, T>,
    input: &Operand<'_, T>,
) {
    let traversal =
        Traversal::new([job.sink.layout(), input.layout], [size_of::<T>(); 2], input.machine());
    // SAFETY: the caller's duty.
    unsafe { traverse(job, &traversal, input) }
}

/// # Safety
/// As for [`execute`], and the sink's places are disjoint.
unsafe fn traverse<T: Copy, S: Sink<Value = T> + Sync>(
    job: &Job<'_, S, T>,
    traversal: &Traversal<2>,
    input: &Operand<'_, T>,
) {
    let layout = job.sink.layout();
    // SAFETY: the caller's duty.
    unsafe {
        if S::LENDS {
            let output = Address::of(job.sink.lend().wrapping_offset(layout.offset()));
            bytes::copy(traversal, [output, input.first()], input.threads);
        } else {
            job.run(traversal, [layout, input.layout], input.threads);
        }
    }
}
