//! Writing or adding values where indices point, in place.

use std::fmt;

use bytemuck::NoUninit;
use stridewise_access::{AsView, AsViewMut};
use stridewise_layout::{Axis, Layout};

use super::{operand::Input, take::index_source};
use crate::{
    error::Result,
    machine::Machine,
    number::{Integer, Number, of_kind},
    plan::{
        checks::{check_planned, check_width},
        scatter::ScatterRoute,
    },
    run::{
        address::Source,
        scatter::{ADDITIONS, OVERWRITE, Update, scatter},
        scratch::Locker,
        threads::Threads,
    },
};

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
    route: ScatterRoute,
    locker: Locker,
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
        let route = ScatterRoute::new(
            [target, indices, values],
            axis.resolve(target.rank())?,
            width,
            machine,
        )?;
        let [target, indices, values] = [target, indices, values].map(Layout::clone);
        Ok(ScatterPlan { target, indices, values, route, locker: Locker::default() })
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
        unsafe { self.execute(target, indices, values, threads, &OVERWRITE) }
    }

    /// Like [`run`](Self::run), but adds the values.
    pub fn run_add<T: Number>(
        &self,
        target: impl AsViewMut<Element = T>,
        indices: impl AsView<Element: Integer>,
        values: impl AsView<Element = T>,
        threads: Threads<'_>,
    ) -> Result<()> {
        // SAFETY: that is the addition of `T`s.
        unsafe {
            self.execute(target, indices, values, threads, const { of_kind::<T, _>(ADDITIONS) })
        }
    }

    /// # Safety
    /// `update` suits elements of type `T`.
    unsafe fn execute<T: Send + Sync>(
        &self,
        mut target: impl AsViewMut<Element = T>,
        indices: impl AsView<Element: Integer>,
        values: impl AsView<Element = T>,
        threads: Threads<'_>,
        update: &Update,
    ) -> Result<()> {
        let (mut target, indices, values) =
            (target.as_view_mut(), index_source(&indices), values.erased());
        check_width(self.route.width, size_of::<T>())?;
        check_planned("output", &self.target, target.layout())?;
        check_planned("index operand", &self.indices, indices.source.layout)?;
        check_planned("input", &self.values, values.layout)?;
        // SAFETY: the operands were just checked, and the address is that of a mutable view.
        unsafe {
            let target = Source::new(target.as_mut_ptr(), target.layout()).on(threads, None);
            scatter(&target, &indices, &values, &self.route, update, Some(&self.locker))
        }
    }
}

/// One line, for people. It is not a stable format.
impl fmt::Display for ScatterPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.route.fmt(f)
    }
}
