//! The labels of [`Groups`](crate::Groups), with their type erased, and the members of each group.

use std::ops::Range;

use stridewise_access::{AccessError, View};
use stridewise_index::LoopNest;
use stridewise_index::plumbing::share;
use stridewise_layout::Axes;

use super::address::Address;
use super::source::MemberRun;
use super::tiles::for_each_run;
use crate::engine::arch::{Isa, prefetch_bytes, with_simd};
use crate::engine::lists::LabelCounts;
use crate::engine::number::Integer;
use crate::error::{KernelError, Result};

/// The labels that are read at a time.
pub(crate) const LABELS_LEN: usize = 512;

/// A view of integers, and how many groups they name.
#[derive(Clone, Copy, Debug)]
pub struct Labels<'l> {
    first: Address,
    layout: &'l stridewise_layout::Layout,
    pub(crate) count: usize,
    /// # Safety
    /// There is a label for each group that is asked for, at an offset from the first and then a step apart.
    read: unsafe fn(&Labels<'_>, Isa, [isize; 2], &mut [usize]),
    /// # Safety
    /// There is a label at the offset.
    spell: unsafe fn(Address, isize) -> String,
}

impl<'l> Labels<'l> {
    pub(crate) fn new<L: Integer>(view: &'l View<'_, L>, count: usize) -> Self {
        Labels {
            first: Address::of(view.base_ptr()),
            layout: view.layout(),
            count,
            read: read::<L>,
            // SAFETY: the caller's duty.
            spell: |first, offset| format!("{:?}", unsafe { *first.at::<L>(offset) }),
        }
    }
}

/// A negative label becomes the count, and one that is too large the number after that.
///
/// # Safety
/// That of [`Labels::read`], and they are `L`s.
unsafe fn read<L: Integer>(
    labels: &Labels<'_>,
    isa: Isa,
    [offset, step]: [isize; 2],
    groups: &mut [usize],
) {
    let (first, count) = (labels.first.at::<L>(offset), labels.count);
    let group = move |label: L| match label < L::zeroed() {
        true => count,
        false if size_of::<L>() > 8 && label.cast::<u128>() >= count as u128 => count + 1,
        false if label.cast::<u64>() >= count as u64 => count + 1,
        false => label.cast(),
    };
    // SAFETY: the caller vouches for each.
    unsafe {
        match step {
            1 => {
                let bytes = groups.len() * size_of::<L>();
                isa.visit(groups, move |at, it| *it = group(*first.add(at)));
                prefetch_bytes(first.cast::<u8>().wrapping_add(2 * bytes), bytes);
            }
            _ => (0..).zip(groups).for_each(|(at, it)| *it = group(*first.offset(at * step))),
        }
    }
}

/// Labels that have the shape of an input's reduced axes. Their values are checked as they are read.
#[derive(Debug)]
pub struct Grouping<'g> {
    labels: Labels<'g>,
    nest: LoopNest<1>,
    isa: Isa,
    pub(crate) axes: Axes,
}

impl<'g> Grouping<'g> {
    pub(crate) fn new(labels: Labels<'g>, shape: &[usize], axes: Axes, isa: Isa) -> Result<Self> {
        let (extents, found) = (|| axes.iter().map(|axis| shape[axis]), labels.layout.shape());
        if axes.is_empty() {
            return Err(KernelError::NotOneAxis { operation: "grouping", found: 0 });
        }
        if !extents().eq(found.iter().copied()) && found != [extents().product::<usize>()] {
            return Err(KernelError::LabelShape {
                found: found.to_vec(),
                lane: extents().collect(),
            });
        }
        // No results of so many could be made, and the numbers after the count must exist.
        stridewise_layout::plumbing::element_count(&[labels.count])?;
        Ok(Grouping { labels, nest: LoopNest::from(labels.layout), isa, axes })
    }

    /// About how many neighbours have one label, judged by a few pieces.
    pub(crate) fn run_len(&self) -> Result<usize> {
        const SAMPLES: usize = 8;
        let (mut seen, mut runs) = (0, 0);
        for some in (0..SAMPLES).map(|part| share(self.len(), part, SAMPLES)) {
            self.for_each_piece(
                some.start..some.end.min(some.start + LABELS_LEN),
                &mut |_, groups| {
                    (seen, runs) =
                        (seen + groups.len(), runs + groups.chunk_by(|a, b| a == b).count());
                },
            )?;
        }
        Ok(seen / runs.max(1))
    }

    /// Names the first label that is too large, whichever a thread came upon. There is one.
    #[cold]
    fn refusal(&self) -> KernelError {
        let groups = &mut [0; LABELS_LEN];
        let in_piece = |start: usize| {
            Some(
                start
                    + self
                        .read(start..self.len(), groups)
                        .iter()
                        .position(|&it| it > self.count())?,
            )
        };
        let position =
            (0..self.len()).step_by(LABELS_LEN).find_map(in_piece).expect("one was seen");
        let Labels { first, layout, count, spell, .. } = self.labels;
        let [offset] = self.nest.offsets_at(position).expect("the label exists");
        let position =
            stridewise_index::unravel(layout.shape(), position).expect("so it has coordinates");
        // SAFETY: that is a label's offset.
        let label = unsafe { spell(first, offset) };
        KernelError::LabelOutOfRange { label, position: position.to_vec(), count }
    }

    /// The positions, which each have a label.
    pub(crate) fn len(&self) -> usize {
        self.nest.len()
    }

    pub(crate) fn count(&self) -> usize {
        self.labels.count
    }

    /// The groups of the first of some positions.
    fn read<'r>(
        &self,
        positions: Range<usize>,
        groups: &'r mut [usize; LABELS_LEN],
    ) -> &'r [usize] {
        let (mut len, step) = (0, self.nest.inner().strides[0]);
        for_each_run(
            &self.nest,
            positions.start..positions.end.min(positions.start + LABELS_LEN),
            &mut |offset, count| {
                // SAFETY: the run is part of the view, which is still borrowed.
                unsafe {
                    (self.labels.read)(
                        &self.labels,
                        self.isa,
                        [offset, step],
                        &mut groups[len..][..count],
                    )
                };
                len += count;
            },
        );
        &groups[..len]
    }

    /// Calls `visit` with pieces of some positions, in order: the first of each, and their groups. What is
    /// left out has the count for its group, and a label that is too large is an error.
    pub(crate) fn for_each_piece(
        &self,
        positions: Range<usize>,
        visit: &mut dyn FnMut(usize, &[usize]),
    ) -> Result<()> {
        let room = &mut [0; LABELS_LEN];
        for start in positions.clone().step_by(LABELS_LEN) {
            let groups = self.read(start..positions.end, room);
            if with_simd!(self.isa, widest, |_simd| groups
                .iter()
                .fold(0, |greatest, &group| group.max(greatest)))
                > self.count()
            {
                return Err(self.refusal());
            }
            visit(start, groups);
        }
        Ok(())
    }

    /// Calls `visit` with the group and the positions of each run that is not left out.
    fn for_each_run(&self, mut visit: impl FnMut(usize, Range<usize>)) -> Result<()> {
        let (count, mut run) = (self.count(), (self.count(), 0));
        let mut reach = |group: usize, position: usize| {
            if group != run.0 {
                let (ended, start) = std::mem::replace(&mut run, (group, position));
                if ended < count {
                    visit(ended, start..position);
                }
            }
        };
        self.for_each_piece(0..self.len(), &mut |start, groups| {
            (start..).zip(groups).for_each(|(position, &group)| reach(group, position));
        })?;
        reach(count, self.len());
        Ok(())
    }

    /// Sorts the runs by group.
    pub(crate) fn members(&self) -> Result<MemberLists> {
        let mut lists = MemberLists::of_none(self.count())?;
        let mut counts = LabelCounts::new(&mut lists.ends);
        self.for_each_run(|group, _| counts.count(group))?;
        let (mut places, total) = counts.lay_out();
        let mut runs: Vec<MemberRun> = zeroed(total + 1)?;
        self.for_each_run(|group, run| {
            runs[places.place(group)] = MemberRun { start: run.start, before: run.len() };
        })?;
        runs.iter_mut().fold(0, |before, run| before + std::mem::replace(&mut run.before, before));
        lists.runs = runs;
        Ok(lists)
    }
}

fn zeroed<T: Clone + Default>(len: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(len)
        .map_err(|_| AccessError::AllocationFailed { len, width: size_of::<T>() })?;
    list.resize(len, T::default());
    Ok(list)
}

/// The runs of each group.
pub(crate) struct MemberLists {
    /// Group by group, and then one more.
    runs: Vec<MemberRun>,
    ends: Vec<usize>,
}

impl MemberLists {
    /// As if every group were empty.
    pub fn of_none(count: usize) -> Result<Self> {
        Ok(MemberLists { runs: zeroed(1)?, ends: zeroed(count)? })
    }

    /// A group's runs and the one after, and the positions in them.
    pub(super) fn of(&self, group: usize) -> (&[MemberRun], usize) {
        let runs =
            &self.runs[group.checked_sub(1).map_or(0, |it| self.ends[it])..=self.ends[group]];
        (runs, runs[runs.len() - 1].before - runs[0].before)
    }
}
