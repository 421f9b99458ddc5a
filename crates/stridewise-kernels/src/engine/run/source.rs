//! An input with its type erased.

use stridewise_layout::{Axes, Layout};

use super::address::Address;
use super::formula::{Compute, Formula};
use super::plain::copy_one;
use super::threads::Threads;
use crate::engine::arch::Isa;
use crate::engine::machine::Machine;
use crate::engine::plan::plane::{Loops, OPERANDS, Plane, Strided, stored_loop};
use crate::engine::plan::windows::{WindowedAxes, written_stride};
use crate::engine::tuning::KEPT_SCRATCH_BYTES;

/// Some neighbouring positions among the reduced axes that are in one group.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MemberRun {
    pub start: usize,
    /// The positions of all runs before it. The next run's count says where this one ends.
    pub before: usize,
}

/// The part of an input that has one label.
#[derive(Debug)]
pub(crate) struct Group<'g> {
    pub whole: &'g Layout,
    /// Its runs in order, and then one more.
    pub runs: &'g [MemberRun],
}

impl Group<'_> {
    /// The run that has the value at `index` of the group, and how many of its values come first.
    #[inline]
    pub fn locate(&self, index: usize) -> (usize, usize) {
        let before = self.runs[0].before + index;
        let run = self.runs.partition_point(|run| run.before <= before) - 1;
        (run, before - self.runs[run].before)
    }
}

/// A view, a formula or a group of either, with the settings to run a kernel under.
// Invariant: unless it must be fetched, each offset of `layout`, counted from `first`, leads to a
// readable element of `width` bytes for `'s`. In a group of a view, those of the whole layout do. Only
// drivers that can fetch are given what must be, and its layout is then only a guide.
#[derive(Clone, Copy, Debug)]
pub struct Source<'s> {
    first: Address,
    pub(crate) formula: Option<&'s Formula<dyn Compute + 's>>,
    pub(super) group: Option<&'s Group<'s>>,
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
            group: None,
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
        Source {
            first,
            formula: None,
            group: None,
            layout,
            width,
            threads: Threads::ONE,
            machine: None,
        }
    }

    pub(crate) fn of_formula(formula: &'s Formula<dyn Compute + 's>) -> Self {
        let (layout, width) = (formula.guide(), formula.width());
        Source {
            first: Address::NONE,
            formula: Some(formula),
            group: None,
            layout,
            width,
            threads: Threads::ONE,
            machine: None,
        }
    }

    /// Whether its elements are to be had only from a `LaneFetcher`.
    #[inline(always)]
    pub(crate) fn must_be_fetched(&self) -> bool {
        self.formula.is_some() || self.group.is_some()
    }

    /// One of its groups, which has the shape of `guide`.
    ///
    /// # Safety
    /// The group's runs are positions of the axes that a kernel will reduce. The guide has as many
    /// there, and otherwise this one's shape.
    pub(super) unsafe fn of_group(self, group: &'s Group<'s>, guide: &'s Layout) -> Self {
        Source { group: Some(group), layout: guide, ..self }
    }

    /// The loop over an axis of the whole. Memory is operand 1, and a formula's inputs are those from it on.
    pub(crate) fn axis_loop(&self, axis: usize) -> Loops {
        match self.formula {
            Some(formula) => formula.axis_loop(axis),
            None => stored_loop(self.group.map_or(self.layout, |group| group.whole), axis),
        }
    }

    /// Its moving windows, if it has any and is not empty. With `has_list`, the output has an axis of results in
    /// place of the first reduced one.
    pub(crate) fn windows(
        &self,
        axes: Axes,
        output: &Layout,
        has_list: bool,
    ) -> Option<WindowedAxes> {
        if self.group.is_some() || self.layout.is_empty() || output.is_empty() {
            return None;
        }
        let rank = self.layout.rank();
        WindowedAxes::of(axes, rank, &|axis| self.axis_loop(axis), &|axis| {
            written_stride(output, (axes, rank), has_list, axis)
        })
    }

    /// The threads that may each take `scratch` bytes: all of them if that is little, and otherwise as many as
    /// keep it within twice the `input`.
    pub(crate) fn threads_with(&self, scratch: usize, input: usize) -> Threads<'s> {
        self.threads.at_most(if scratch <= KEPT_SCRATCH_BYTES {
            usize::MAX
        } else {
            input.saturating_mul(2) / scratch
        })
    }

    /// Copies or computes a plane of such loops, which is not empty. Operand 0 is the room.
    ///
    /// # Safety
    /// The offsets lead to elements of the whole, with no uninitialised byte. The room is this thread's, is
    /// aligned for them, and has a place for each. There its columns are neighbours, and its rows ascend.
    #[inline]
    pub(crate) unsafe fn fetch(
        &self,
        isa: Isa,
        plane: &Plane,
        offsets: [isize; OPERANDS],
        room: Address,
    ) {
        // SAFETY: the caller's duties are those of both ways.
        unsafe {
            match self.formula {
                Some(formula) => formula.compute(isa, plane, offsets, room.at(0)),
                None => copy_one(
                    plane,
                    self.at(offsets[1]),
                    room.bytes(offsets[0], self.width),
                    self.width,
                    isa,
                ),
            }
        }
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
