//! An input with its type erased.

use stridewise_layout::{Axes, Layout};

use super::address::Address;
use super::formula::{Compute, Formula, FormulaLanes};
use super::threads::Threads;
use crate::engine::machine::Machine;
use crate::engine::plan::batches::LaneOrder;
use crate::engine::plan::plane::Strided;

/// A view or a formula to read, with the settings to run a kernel under.
// Invariant: unless it is a formula, each offset of `layout`, counted from `first`, leads to a readable
// element of `width` bytes for `'s`. Only drivers that look for a formula are given one.
#[derive(Clone, Copy, Debug)]
pub struct Source<'s> {
    first: Address,
    pub(crate) formula: Option<&'s Formula<dyn Compute + 's>>,
    pub(crate) layout: &'s Layout,
    pub(crate) width: usize,
    pub(crate) threads: Threads<'s>,
    pub(crate) machine: Option<Machine>,
}

impl<'s> Source<'s> {
    /// # Safety
    /// With `origin`, `layout` is that of a view that may be read for `'s`.
    #[inline(always)]
    pub(crate) unsafe fn new<T>(origin: *const T, layout: &'s Layout) -> Self {
        let first = Address::of(origin.wrapping_offset(layout.offset()));
        Source {
            first,
            formula: None,
            layout,
            width: size_of::<T>(),
            threads: Threads::ONE,
            machine: None,
        }
    }

    /// Elements that are known only by their width. `origin` is at offset 0.
    ///
    /// # Safety
    /// As for [`new`](Self::new), at any alignment.
    pub(crate) unsafe fn of_bytes(origin: *const u8, layout: &'s Layout, width: usize) -> Self {
        let first = Address::of(Address::of(origin).bytes(layout.offset(), width));
        Source { first, formula: None, layout, width, threads: Threads::ONE, machine: None }
    }

    pub(crate) fn of_formula(formula: &'s Formula<dyn Compute + 's>) -> Self {
        let (layout, width) = (formula.guide(), formula.width());
        Source {
            first: Address::NONE,
            formula: Some(formula),
            layout,
            width,
            threads: Threads::ONE,
            machine: None,
        }
    }

    /// Its lanes over `axes`, if it is a formula.
    pub(crate) fn formula_lanes(&self, axes: Axes, order: LaneOrder) -> Option<FormulaLanes<'s>> {
        Some(FormulaLanes::new(self.formula?, axes, order))
    }

    /// Other elements, the first of which is `offset` places after this one's.
    ///
    /// # Safety
    /// They are some of this one's.
    pub(crate) unsafe fn part(self, offset: isize, layout: &'s Layout) -> Self {
        Source { first: Address::of(self.at(offset)), layout, ..self }
    }

    #[inline(always)]
    pub(crate) fn on(self, threads: Threads<'s>, machine: Option<Machine>) -> Self {
        Source { threads, machine, ..self }
    }

    #[inline(always)]
    pub(crate) fn first(&self) -> Address {
        self.first
    }

    /// Where the element `offset` places after the first lies.
    #[inline(always)]
    pub(crate) fn at(&self, offset: isize) -> *const u8 {
        self.first.bytes(offset, self.width)
    }

    #[inline(always)]
    pub(crate) fn machine(&self) -> Machine {
        self.machine.unwrap_or_else(Machine::host)
    }

    #[inline(always)]
    pub(crate) fn strided(&self) -> Strided<'s> {
        Strided::new(self.layout, self.width)
    }
}
