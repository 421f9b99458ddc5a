//! Running a reduction of any family on each group in turn, as a source and an outlet of its own.

use stridewise_layout::Layout;
use stridewise_layout::plumbing::PerAxis;
use stridewise_output::plumbing::Runs;

use super::address::Address;
use super::labels::{Grouping, MemberLists};
use super::outlet::Way;
use super::outlet::{Feeds, Outlet, RowLoop};
use super::source::{Group, Source};
use super::stores::Stores;
use super::threads::Threads;
use crate::engine::arch::unaligned;
use crate::engine::plan::guide::guide;
use crate::engine::plan::plane::Strided;
use crate::error::{KernelError, Result};

type Kernel<'k> = &'k (dyn Fn(&Source<'_>, &Outlet<'_>) -> Result<()> + Sync);

/// A reduction by groups.
#[derive(Clone, Copy)]
pub(crate) struct GroupWalk<'g> {
    pub source: &'g Source<'g>,
    pub grouping: &'g Grouping<'g>,
    /// Its groups are along the first reduced axis. Several results of each may be along the next.
    pub outlet: &'g Outlet<'g>,
    pub has_next_axis: bool,
    /// A NaN of the source's type, if that stands for the values of an empty group.
    pub nan: Option<Address>,
    /// Whether results are `usize`s that count in a lane, and so must become positions in the whole.
    pub gives_positions: bool,
}

impl GroupWalk<'_> {
    /// Calls `kernel` for every group.
    ///
    /// # Safety
    /// The grouping is the source's, and the outlet has the shape of the results. `kernel` can fetch, reduces
    /// the grouping's axes, and writes every position of its outlet unless it fails.
    pub unsafe fn run(&self, kernel: Kernel<'_>) -> Result<()> {
        if self.outlet.layout.is_empty() {
            return self.grouping.for_each_piece(0..self.grouping.len(), &mut |_, _| {});
        }
        let members = &self.grouping.members()?;
        // SAFETY: the caller's duties, and the groups cover the outlet.
        unsafe {
            self.outlet.in_any_order(self.source.machine().isa(), &mut |outlet| {
                GroupWalk { outlet, ..*self }.run_on(members, &|_| true, kernel)
            })
        }
    }

    /// The same for the `chosen` groups. The empty ones go first, since they are what a kernel may refuse.
    ///
    /// # Safety
    /// As for [`run`](Self::run), and the outlet is not ordered. The lists are the grouping's, or have none.
    pub unsafe fn run_on(
        &self,
        members: &MemberLists,
        chosen: &(dyn Fn(usize) -> bool + Sync),
        kernel: Kernel<'_>,
    ) -> Result<()> {
        let (source, count) = (self.source, self.grouping.count());
        let (mut total, mut largest) = (0, 0);
        for (group, size) in (0..count).filter(|&it| chosen(it)).map(|it| (it, members.of(it).1)) {
            (total, largest) = (total + size, largest.max(size));
            if size == 0 {
                // SAFETY: the caller's duties.
                unsafe { self.one(members, group, Threads::ONE, kernel)? };
            }
        }
        let lanes = source.layout.len() / self.grouping.len().max(1);
        let bytes = total.saturating_mul(lanes).saturating_mul(source.width);
        let threads = source.threads.at_most(source.machine().useful_threads(bytes));
        // Groups cannot be dealt out evenly if one has much of the work.
        let [across, within] = match largest > total / (2 * threads.count()) {
            true => [Threads::ONE, threads],
            false => [threads, Threads::ONE],
        };
        across.try_each(count, &|group| match chosen(group) && members.of(group).1 > 0 {
            // SAFETY: the caller's duties, and each group has its own results.
            true => unsafe { self.one(members, group, within, kernel) },
            false => Ok(()),
        })
    }

    /// The first reduced axis, which is also where the output has its groups.
    fn axis(&self) -> usize {
        self.grouping.axes.iter().next().expect("a grouping has an axis")
    }

    /// # Safety
    /// As for [`run_on`](Self::run_on), and no other thread has the group.
    unsafe fn one(
        &self,
        members: &MemberLists,
        group: usize,
        threads: Threads<'_>,
        kernel: Kernel<'_>,
    ) -> Result<()> {
        let (whole, output, axis, axes) =
            (self.source.layout, self.outlet.layout, self.axis(), self.grouping.axes);
        let (runs, size) = members.of(group);
        let part = &Group { whole, runs };
        let layout = &match output.rank() == whole.rank() && !self.has_next_axis {
            true => output.slice(axis, group..group + 1)?,
            false => output.select(axis, group)?,
        };
        let base = output.strides()[axis].wrapping_mul(group as isize);
        let positions = self.gives_positions.then_some((part, size, self.grouping.len()));
        let shifted = Shifted { outlet: self.outlet, base, positions };
        let way = match self.outlet.way {
            Way::Memory(first, cast) if positions.is_none() => {
                let width = cast.map_or(self.outlet.value_bytes, |cast| cast.width);
                Way::Memory(Address::of(first.bytes(base, width)), cast)
            }
            _ => Way::Loop(&shifted),
        };
        let outlet = &Outlet { way, layout, ..*self.outlet };

        let (mut shape, mut strides) =
            (PerAxis::from_slice(whole.shape()), PerAxis::from_slice(whole.strides()));
        let fastest = axes.iter().rfind(|&axis| shape[axis] > 1).map_or(0, |axis| strides[axis]);
        axes.iter().for_each(|axis| shape[axis] = 1);
        let nan = self.nan.filter(|_| size == 0);
        (shape[axis], strides[axis]) = (if nan.is_some() { 1 } else { size }, fastest);
        let strided = Strided { shape: &shape, strides: &strides, width: 1 };
        let guide = &match nan {
            Some(_) => Layout::row_major([0_usize; 0])?.broadcast_to(&shape[..])?,
            None => guide(&[strided; 2])?.1,
        };
        // SAFETY: the runs are positions of the reduced axes, as many as the guide has. A NaN is at its one offset.
        let source = unsafe {
            match nan {
                Some(nan) => Source::of_bytes(nan.at(0), guide, self.source.width),
                None => self.source.of_group(part, guide),
            }
        };
        kernel(&source.on(threads, self.source.machine), outlet).map_err(|error| match error {
            KernelError::EmptyReduction { operation, .. } => {
                KernelError::EmptyGroup { operation, group }
            }
            other => other,
        })
    }
}

/// The results of one group, which start at `base` in an outlet.
struct Shifted<'s> {
    outlet: &'s Outlet<'s>,
    base: isize,
    /// If they count in the group: that, its size, and the position that stands for none.
    positions: Option<(&'s Group<'s>, usize, usize)>,
}

impl RowLoop for Shifted<'_> {
    unsafe fn run(&self, stores: &mut Stores<'_>, runs: &Runs, feeds: &Feeds) {
        let runs = &Runs { first: runs.first + self.base, ..*runs };
        let Some((group, size, none)) = self.positions else {
            // SAFETY: the caller's duties, for the same positions of the whole.
            return unsafe { self.outlet.put_runs(stores, runs, feeds) };
        };
        let mut piece = [0_usize; 64];
        for run in 0..runs.count {
            for done in (0..runs.len).step_by(piece.len()) {
                let (len, indices) =
                    (piece.len().min(runs.len - done), feeds.start(0, run).cast::<usize>());
                for (at, position) in piece[..len].iter_mut().enumerate() {
                    // SAFETY: the run has that many `usize`s.
                    let index = unsafe { unaligned::read(indices.add(done + at)) };
                    let found = (index < size).then(|| group.locate(index));
                    *position =
                        found.map_or(none, |(run, skipped)| group.runs[run].start + skipped);
                }
                // SAFETY: these are some of the caller's positions, and a `usize` for each.
                unsafe {
                    self.outlet.put(
                        stores,
                        runs.offset(run, done),
                        runs.step,
                        len,
                        &[piece.as_ptr().cast(); _],
                    )
                };
            }
        }
    }
}
