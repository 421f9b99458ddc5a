//! Reading a batch of lanes as a tile, and writing one.

use std::ops::Range;

use stridewise_index::LoopNest;

use super::fetcher::LaneFetcher;
use super::outlet::Outlet;
use super::scratch::Region;
use super::stores::{Block, Stores};
use crate::engine::arch::Isa;
use crate::engine::mover::{Mover, Steps, Tile};
use crate::engine::plan::placement::{Exit, Packing};

/// Makes tiles of an input's lanes.
pub(crate) struct LaneReader<'r> {
    pub isa: Isa,
    pub width: usize,
    pub packing: Packing,
    /// Brings a tile into `room` in that packing. Without it, a tile's rows are contiguous where
    /// they lie, at `starts`.
    pub mover: Option<&'r Mover>,
    pub room: Region,
    pub starts: Steps<'r>,
}

impl<'r> LaneReader<'r> {
    /// # Safety
    /// `lanes` lanes of `len` from `source` are readable, have no uninitialised byte, and are within
    /// what was planned. Nothing writes them or the room while the tile is used.
    #[inline]
    pub unsafe fn read(&self, source: *const u8, lanes: usize, len: usize) -> Tile<'r> {
        // SAFETY: the caller vouches for the source, and the room is checked to hold the tile.
        unsafe {
            let Some(mover) = self.mover else {
                return Tile::new(source, self.starts, self.size(lanes, len), self.width);
            };
            self.staged(lanes, len, || {
                mover.run(self.isa, source, self.room.start(), 0..lanes, len)
            })
        }
    }

    /// The same for some indices of lanes that must be fetched.
    ///
    /// # Safety
    /// The room is aligned for its values, and nothing else uses that while the tile is used.
    pub unsafe fn fetch(&self, fetcher: &LaneFetcher<'_>, ranges: [Range<usize>; 2]) -> Tile<'r> {
        let [lanes, len] = [ranges[0].len(), ranges[1].len()];
        // SAFETY: the room is checked to hold the tile, and the caller vouches for the rest.
        unsafe {
            self.staged(lanes, len, || fetcher.fetch(self.isa, ranges, self.packing, self.room))
        }
    }

    #[inline(always)]
    fn size(&self, lanes: usize, len: usize) -> [usize; 2] {
        if matches!(self.packing, Packing::Rows(_)) { [len, lanes] } else { [lanes, len] }
    }

    /// # Safety
    /// `fill` packs the tile in the room, which nothing else writes while it is used.
    #[inline(always)]
    unsafe fn staged(&self, lanes: usize, len: usize, fill: impl FnOnce()) -> Tile<'r> {
        assert!(self.packing.bytes([lanes, len], self.width) <= self.room.len);
        fill();
        let starts = Steps::even((self.packing.pitch() * self.width) as isize);
        // SAFETY: the caller's duty.
        unsafe { Tile::new(self.room.start(), starts, self.size(lanes, len), self.width) }
    }
}

/// Sends tiles of lanes from scratch to an outlet.
pub(crate) struct LaneWriter<'w> {
    pub exit: &'w Exit<'w>,
    pub outlet: &'w Outlet<'w>,
    /// Of [`Exit::spare_bytes`].
    pub spare: Region,
}

impl LaneWriter<'_> {
    /// Writes `len` values of each of `lanes`, from `shift` elements after each lane's start.
    ///
    /// # Safety
    /// `tile` is in scratch and holds them, packed as planned, with no uninitialised byte. The
    /// duties of [`Outlet::put_block`] hold for their positions.
    pub unsafe fn write(
        &self,
        stores: &mut Stores<'_>,
        lanes: Range<usize>,
        shift: isize,
        tile: *const u8,
        len: usize,
    ) {
        let Exit { along_lanes, pitches, width, .. } = *self.exit;
        let [rows, columns] = if along_lanes { [lanes.len(), len] } else { [len, lanes.len()] };
        let Some((mover, [block_rows, block_columns])) = &self.exit.turn else {
            // SAFETY: the block is the whole tile.
            return unsafe {
                self.write_block(
                    stores,
                    lanes.start,
                    shift,
                    tile,
                    pitches[0],
                    [0..rows, 0..columns],
                )
            };
        };
        assert!(self.exit.spare_bytes() <= self.spare.len);
        for row in (0..rows).step_by(*block_rows) {
            for column in (0..columns).step_by(*block_columns) {
                let block =
                    [row..rows.min(row + block_rows), column..columns.min(column + block_columns)];
                let corner = tile.wrapping_add((row * pitches[0] + column * pitches[1]) * width);
                // SAFETY: the block is part of the tile, and fits the spare room.
                unsafe {
                    mover.run(
                        stores.isa,
                        corner,
                        self.spare.start(),
                        0..block[0].len(),
                        block[1].len(),
                    );
                    self.write_block(
                        stores,
                        lanes.start,
                        shift,
                        self.spare.start(),
                        *block_columns,
                        block,
                    );
                }
            }
        }
    }

    /// # Safety
    /// As for [`write`](Self::write), for a block whose rows are `pitch` apart from `corner`.
    unsafe fn write_block(
        &self,
        stores: &mut Stores<'_>,
        first_lane: usize,
        shift: isize,
        corner: *const u8,
        pitch: usize,
        [rows, columns]: [Range<usize>; 2],
    ) {
        let Exit { placement, along_lanes, width, .. } = *self.exit;
        let (lanes, indices) = if along_lanes { (rows, columns) } else { (columns, rows) };
        let (across, along) = (placement.lanes.inner().strides[0], placement.step);
        let shift = shift.wrapping_add(along.wrapping_mul(indices.start as isize));
        let mut done = 0;
        for_each_run(
            &placement.lanes,
            first_lane + lanes.start..first_lane + lanes.end,
            &mut |offset, count| {
                let ([rows, len], [down, step], skipped, row) = match along_lanes {
                    true => {
                        ([count, indices.len()], [across, along], done * pitch, lanes.start + done)
                    }
                    false => ([indices.len(), count], [along, across], done, indices.start),
                };
                let joined =
                    if step == 1 && pitch == len && down == len as isize { rows } else { 1 };
                // Rows keep their numbers in the tile, so that each continues its own chain.
                let values = corner.wrapping_add(skipped * width).wrapping_sub(row * pitch * width);
                let block = Block {
                    rows: row..row + rows,
                    joined,
                    len: joined * len,
                    step,
                    first: offset.wrapping_add(shift).wrapping_sub(down.wrapping_mul(row as isize)),
                    offsets: Steps::even(down),
                    inputs: &[(values, Steps::even((pitch * width) as isize))],
                    chains: Steps::even(isize::from(joined == 1)),
                };
                // SAFETY: these are the values and the positions of some of the block's lanes.
                unsafe { self.outlet.put_block(stores, &block) };
                done += count;
            },
        );
    }
}

impl Outlet<'_> {
    /// Writes some positions of a nest over the output, from neighbouring values in scratch.
    ///
    /// # Safety
    /// As for [`put_staged`](Self::put_staged), for each run.
    pub(crate) unsafe fn put_range(
        &self,
        stores: &mut Stores<'_>,
        nest: &LoopNest<1>,
        positions: Range<usize>,
        mut values: *const u8,
    ) {
        for_each_run(nest, positions, &mut |offset, len| {
            // SAFETY: the run takes the next `len` of them.
            unsafe { self.put_staged(stores, offset, nest.inner().strides[0], len, values) };
            values = values.wrapping_add(len * self.value_bytes);
        });
    }
}

/// Calls `visit` with the offset and the length of each evenly spaced run of some positions.
#[inline]
pub(crate) fn for_each_run(
    nest: &LoopNest<1>,
    positions: Range<usize>,
    visit: &mut dyn FnMut(isize, usize),
) {
    let (inner, mut position) = (nest.inner(), positions.start);
    while position < positions.end {
        let in_run = if position < inner.extent { position } else { position % inner.extent };
        let len = (inner.extent - in_run).min(positions.end - position);
        visit(nest.offsets_at(position).expect("the position is the nest's")[0], len);
        position += len;
    }
}
