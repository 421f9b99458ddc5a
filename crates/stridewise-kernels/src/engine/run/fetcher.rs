//! Bringing any values of any lanes into scratch, from memory, a formula or a group.

use std::ops::Range;

use stridewise_index::LoopNest;
use stridewise_index::plumbing::stepped;
use stridewise_layout::Axes;

use super::address::Address;
use super::scratch::Region;
use super::source::{Group, Source};
use crate::engine::arch::{Isa, prefetch_bytes};
use crate::engine::mover::{Steps, Stride, Tile, copy_plane, copy_run};
use crate::engine::plan::batches::{AxisOrder, LaneOrder};
use crate::engine::plan::placement::Packing;
use crate::engine::plan::plane::{Loops, OPERANDS, Plane};
use crate::engine::tuning::{LONG_ROW_LEN, MEMBERS_AHEAD_BYTES};

/// A source's lanes.
pub(crate) struct LaneFetcher<'f> {
    source: &'f Source<'f>,
    /// Over the lanes, and along one.
    nests: [LoopNest<OPERANDS>; 2],
}

impl<'f> LaneFetcher<'f> {
    /// The lanes over `axes`, numbered as the batches of a layout with no negative stride number them.
    pub fn over(source: &'f Source<'f>, axes: Axes, order: LaneOrder) -> Self {
        let nest = |axes: &mut dyn Iterator<Item = usize>| {
            LoopNest::from_loops(axes.map(|axis| source.axis_loop(axis)), [0; OPERANDS])
        };
        let in_memory = |axes: Axes| nest(&mut AxisOrder::of(source.layout, axes).axes());
        let lane = match order {
            LaneOrder::Memory if source.group.is_none() => in_memory(axes),
            LaneOrder::Backwards => {
                let lane = nest(&mut axes.iter());
                let turned =
                    |it: &Loops| Loops { strides: it.strides.map(isize::wrapping_neg), ..*it };
                let last = lane.offsets_at(lane.len().wrapping_sub(1)).unwrap_or_default();
                LoopNest::from_loops(lane.loops().iter().map(turned), last)
            }
            _ => nest(&mut axes.iter()),
        };
        LaneFetcher { source, nests: [in_memory(axes.complement(source.layout.rank())), lane] }
    }

    /// # Safety
    /// The sum of any offsets of the two nests leads to one of the source's elements.
    pub unsafe fn new(source: &'f Source<'f>, nests: [LoopNest<OPERANDS>; 2]) -> Self {
        LaneFetcher { source, nests }
    }

    /// The input of a formula that is most worth prefetching: its address at a lane, which need not exist,
    /// the bytes from there to the next lane, and its width.
    pub fn leading_input(&self, lane: usize) -> Option<(*const u8, isize, usize)> {
        let ((operand, first, width), [kept, _]) =
            (self.source.formula?.largest_input(), &self.nests);
        let offset = kept.offsets_at(lane).map_or(0, |offsets| offsets[operand]);
        Some((
            first.bytes(offset, width),
            kept.inner().strides[operand].wrapping_mul(width as isize),
            width,
        ))
    }

    /// Where some lanes' values at `indices` lie, and the bytes between rows, if each row that the packing would
    /// make is there already.
    pub fn in_place(
        &self,
        [lanes, indices]: &[Range<usize>; 2],
        packing: Packing,
    ) -> Option<(*const u8, isize)> {
        let (offset, [across, along]) = self.even(lanes).filter(|_| self.source.group.is_none())?;
        let (pitch, 1) =
            (if let Packing::Lanes(_) = packing { (across, along) } else { (along, across) })
        else {
            return None;
        };
        Some((
            self.source.at(offset + indices.start as isize * along),
            pitch.wrapping_mul(self.source.width as isize),
        ))
    }

    /// Whether the source is a group of which each member has a row in memory, with a value of every lane.
    pub fn has_member_rows(source: &'f Source<'f>, axes: Axes) -> bool {
        source.group.is_some() && {
            let fetcher = LaneFetcher::over(source, axes, LaneOrder::Forwards);
            matches!(fetcher.even(&(0..fetcher.nests[0].len())), Some((_, [1, _])))
        }
    }

    /// Those rows of some lanes, where they lie. Their places are listed in `room`.
    ///
    /// # Safety
    /// They have no uninitialised byte.
    pub unsafe fn member_rows<'r>(
        &self,
        [lanes, indices]: [Range<usize>; 2],
        room: &'r mut [isize],
    ) -> Tile<'r>
    where
        'f: 'r,
    {
        let (Some(group), Some((offset, [1, step]))) = (self.source.group, self.even(&lanes))
        else {
            unreachable!("its members have rows");
        };
        let (width, mut rows) = (self.source.width, 0);
        for position in Members::from(group, indices.start, indices.len()).flatten() {
            room[rows] = step.wrapping_mul(position.wrapping_mul(width) as isize);
            rows += 1;
        }
        // SAFETY: `even` found these lanes to be neighbours at each position, and a member's is one of the whole.
        unsafe {
            Tile::new(self.source.at(offset), Steps::listed(room), [rows, lanes.len()], width)
        }
    }

    /// The offset of some lanes and the strides across and along them, if they lie so in memory.
    #[inline]
    fn even(&self, lanes: &Range<usize>) -> Option<(isize, [isize; 2])> {
        let ([kept, lane], None) = (&self.nests, self.source.formula) else { return None };
        let (across, along) = (kept.inner(), lane.inner());
        let offset = kept.offsets_at(lanes.start)?[1] + lane.bases()[1];
        (lane.loops().len() <= 1 && lanes.start % across.extent + lanes.len() <= across.extent)
            .then_some((offset, [across.strides[1], along.strides[1]]))
    }

    /// Brings the values at `indices` of some lanes into `room`.
    ///
    /// # Safety
    /// They have no uninitialised byte. The room is this thread's, is aligned for them, and has a place
    /// for each.
    pub unsafe fn fetch(
        &self,
        isa: Isa,
        [lanes, indices]: [Range<usize>; 2],
        packing: Packing,
        room: Region,
    ) {
        let Some(group) = self.source.group else {
            // SAFETY: the caller's duties.
            return unsafe { self.fetch_positions(isa, [lanes, indices], packing, room.first) };
        };
        let (width, even) = (self.source.width as isize, self.even(&lanes));
        let [across, along] = packing.steps().map(|step| step as isize * width);
        let (mut members, mut place) =
            (Members::from(group, indices.start, indices.len()), room.start());
        let Some((offset, steps)) = even else {
            for positions in members {
                let next = place.wrapping_offset(positions.len() as isize * along);
                // SAFETY: these are some of those values, and their places.
                unsafe {
                    self.fetch_positions(
                        isa,
                        [lanes.clone(), positions],
                        packing,
                        Address::of(place),
                    )
                };
                place = next;
            }
            return;
        };
        let (first, [apart, step]) =
            (self.source.at(offset), steps.map(|step| step.wrapping_mul(width)));
        let source = |position: usize| first.wrapping_offset(step.wrapping_mul(position as isize));
        if apart == width && across == width && lanes.len() > 1 {
            // The members are anywhere, so the hardware cannot guess the next.
            let bytes = lanes.len() * width as usize;
            let ahead = indices.start + MEMBERS_AHEAD_BYTES.div_ceil(bytes.max(1));
            let mut later = Members::from(group, ahead, indices.len()).flatten();
            for position in members.by_ref().flatten() {
                later
                    .next()
                    .into_iter()
                    .for_each(|position| prefetch_bytes(source(position), bytes));
                // SAFETY: this is the value of each lane at one member, and its row of the room.
                unsafe { copy_run(source(position), place, bytes) };
                place = place.wrapping_offset(along);
            }
        }
        for positions in members {
            let loops = [
                Stride { count: lanes.len(), from: apart, to: across },
                Stride { count: positions.len(), from: step, to: along },
            ];
            // SAFETY: these are some of those values, and their places.
            unsafe { copy_plane(source(positions.start), place, loops, width as usize) };
            place = place.wrapping_offset(positions.len() as isize * along);
        }
    }

    /// # Safety
    /// As for [`fetch`](Self::fetch), for positions along the lanes of the whole.
    unsafe fn fetch_positions(
        &self,
        isa: Isa,
        [lanes, positions]: [Range<usize>; 2],
        packing: Packing,
        room: Address,
    ) {
        let ([outer, inner], [rows, columns]) = match (packing, &self.nests) {
            (Packing::Lanes(_), [kept, lane]) => ([kept, lane], [lanes, positions]),
            (Packing::Rows(_), [kept, lane]) => ([lane, kept], [positions, lanes]),
        };
        // The two loops of a plane, for a room in which its positions are `step` apart.
        let placed = |Plane { mut rows, mut columns, .. }: Plane, step: usize| {
            columns.strides[0] = step as isize;
            rows.strides[0] = step.wrapping_mul(columns.extent) as isize;
            [rows, columns]
        };
        let each =
            |it: Loops, first| (0..it.extent).map(move |index| stepped(first, it.strides, index));
        Plane::for_each_in(outer, rows.clone(), |plane, row, above| {
            let [far, near] = placed(plane, packing.pitch());
            Plane::for_each_in(inner, columns.clone(), |plane, column, beside| {
                let [runs, run] = placed(plane, 1);
                let mut offsets = stepped(above, beside, 1);
                offsets[0] =
                    ((row - rows.start) * packing.pitch() + column - columns.start) as isize;
                // One call covers the run and one more loop. Short runs that follow each other are joined.
                let joined =
                    if run.extent < LONG_ROW_LEN && runs.extent > 1 { run.extent } else { 1 };
                let [repeated, rows] =
                    if runs.extent * joined > near.extent { [near, runs] } else { [runs, near] };
                for offsets in each(far, offsets).flat_map(|offsets| each(repeated, offsets)) {
                    // SAFETY: these are some of those values, and their places in the room.
                    unsafe {
                        self.source.fetch(
                            isa,
                            &Plane { rows, columns: run, axes: 0 },
                            offsets,
                            room,
                        )
                    };
                }
            });
        });
    }
}

/// The positions of some of a group's values, a run at a time.
struct Members<'m> {
    group: &'m Group<'m>,
    run: usize,
    skipped: usize,
    left: usize,
}

impl<'m> Members<'m> {
    /// Up to `len` from `index`.
    #[inline]
    fn from(group: &'m Group<'m>, index: usize, len: usize) -> Self {
        let (run, skipped) = group.locate(index);
        Members { group, run, skipped, left: len }
    }
}

impl Iterator for Members<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let [run, next] =
            self.group.runs.get(self.run..)?.first_chunk().filter(|_| self.left > 0)?;
        let (start, len) =
            (run.start + self.skipped, self.left.min(next.before - run.before - self.skipped));
        (self.run, self.skipped, self.left) = (self.run + 1, 0, self.left - len);
        Some(start..start + len)
    }
}
