//! Moving the windows of a quantile over its input, a chunk at a time.

use std::ops::Range;

use bytemuck::cast_slice;
use stridewise_layout::Axes;

use crate::engine::{
    Coding, Isa, KeptScratch, LaneFetcher, Needs, Outlet, Packing, Region, Source, Steps, Threads,
    Tile, WindowedAxes, Work, Worker,
};
use crate::error::Result;
use crate::sort::leaves::{
    ChunkSide, Fractions, Indexer, Omitted, PICKS_LEN, Pick, Quantiles, RankedChunk, SharedMiddle,
    SortBatch, Strategy, TakePicks, WindowQuantile, pick_along, pick_in_plane,
};
use crate::sort::plan::{MovingPlan, MovingWay};
use crate::sort::tuning::MOVING_OVERLAP;

/// The windows of a reduction, if they are worth moving and a chunk's values can be counted in 32 bits. With
/// `has_list`, the output has several results in place of the first reduced axis.
pub(super) fn moving_axes(
    source: &Source<'_>,
    reduced: Axes,
    outlet: &Outlet<'_>,
    has_list: bool,
) -> Option<WindowedAxes> {
    let count = window_len(source, reduced);
    if count as f64 <= MOVING_OVERLAP || count > i32::MAX as usize / 2 {
        return None;
    }
    source
        .windows(reduced, outlet.layout, has_list)
        .map(WindowedAxes::with_longest_windows)
        .filter(|it| MovingPlan::suits(it, source.width))
}

fn window_len(source: &Source<'_>, reduced: Axes) -> usize {
    reduced.iter().map(|axis| source.layout.shape()[axis]).product()
}

/// Each method that is `unsafe` has these duties: the source holds the type of the coding and the leaves, with no
/// uninitialised byte, and any regions are this thread's.
#[derive(Clone, Copy)]
pub(super) struct MovingQuantiles<'m> {
    pub source: &'m Source<'m>,
    pub reduced: Axes,
    pub coding: Coding,
    pub indexer: &'static Indexer,
    pub leaf: &'static Quantiles,
    pub wanted: Fractions<'m>,
    /// The output's stride from one fraction to the next.
    pub list_stride: isize,
    pub kept: Option<&'m KeptScratch>,
}

impl MovingQuantiles<'_> {
    /// # Safety
    /// See the type. The axes are the [`moving_axes`] of the source and the outlet, which takes the leaf's results.
    pub unsafe fn run(&self, axes: &WindowedAxes, outlet: &Outlet<'_>) -> Result<()> {
        assert!(self.leaf.result_bytes == outlet.value_bytes);
        let (source, count) = (self.source, window_len(self.source, self.reduced));
        // SAFETY: the caller's duties, and the parts have each result once.
        unsafe {
            outlet.in_any_order(source.machine().isa(), &mut |outlet| {
                (0..axes.parts()).try_for_each(|part| {
                    self.run_part(&MovingPlan::new(axes.part(part), count, source.width), outlet)
                })
            })
        }
    }

    /// # Safety
    /// As for [`run`](Self::run), with an outlet that is not ordered.
    unsafe fn run_part(&self, plan: &MovingPlan, outlet: &Outlet<'_>) -> Result<()> {
        let (source, machine, cuts) = (self.source, self.source.machine(), plan.cuts());
        let [staged, order, room] = plan.regions(source.width);
        let regions = [staged, order, room, PICKS_LEN * outlet.value_bytes];
        let (scratch, lanes) =
            (regions.into_iter().fold(0, usize::saturating_add), plan.lanes.len());
        let useful = machine.useful_threads(plan.input_bytes.saturating_mul(64));
        let work = Work {
            items: lanes * cuts[0] * cuts[1],
            threads: source.threads_with(scratch, plan.input_bytes).at_most(useful),
            isa: machine.isa(),
            streams: false,
            needs: Needs { kept: self.kept, ..Needs::of(&regions) },
            footprints: &[],
        };
        let strides = plan.windows.map(|it| it.results.strides[0]);
        // Lanes that are side by side in memory take turns, so that they find its lines in the cache.
        work.run(&|Worker { stores, regions }, items| {
            let ([staged, order, room, made], isa) = (regions.take(), stores.isa);
            for (number, lane) in items.map(|item| (item / lanes, item % lanes)) {
                let (mut firsts, mut sides) = ([number / cuts[1], number % cuts[1]], plan.sides);
                for ((first, side), window) in firsts.iter_mut().zip(&mut sides).zip(&plan.windows)
                {
                    *first *= side.results;
                    side.results = side.results.min(window.results.extent - *first);
                }
                let [base] = plan.output.offsets_at(lane).expect("the lane exists");
                // SAFETY: a position of a window is one that some result has. The picks are of this chunk's results,
                // which no other thread has, and the leaf makes a value of each.
                unsafe {
                    let nests = [plan.lanes.clone(), plan.values(firsts, sides)];
                    let chunk = Chunk { fetcher: &LaneFetcher::new(source, nests), lane, isa };
                    let rooms = [staged, order, room];
                    self.pick(
                        chunk,
                        (plan.way, sides),
                        rooms,
                        &mut |entry, values, row, some, picks| {
                            assert!(row < sides[0].results && some.end <= sides[1].results);
                            let made = made.front(some.len() * outlet.value_bytes);
                            (self.leaf.between_picks)(values, picks, made.bytes());
                            let offset = base
                                + entry as isize * self.list_stride
                                + (firsts[0] + row) as isize * strides[0]
                                + (firsts[1] + some.start) as isize * strides[1];
                            outlet.put(
                                stores,
                                offset,
                                strides[1],
                                some.len(),
                                &[made.start().cast_const(); _],
                            );
                        },
                    );
                }
            }
        })
    }

    /// Calls `emit` for each fraction and each of the chunk's results, once.
    ///
    /// # Safety
    /// See the type.
    unsafe fn pick(
        &self,
        chunk: Chunk<'_>,
        (way, sides @ [down, along]): (MovingWay, [ChunkSide; 2]),
        [staged, order, room]: [Region; 3],
        emit: Emit<'_>,
    ) {
        let (Fractions { fractions, skips_nan }, width) = (self.wanted, self.source.width);
        let quantile = |entry: usize| {
            WindowQuantile::new(fractions[entry], skips_nan, down.window * along.window)
        };
        // What is left out depends on the fraction. Otherwise they all share the ranks.
        let together = if way == MovingWay::Thinned { 1 } else { fractions.len() };
        // SAFETY: the indices are the chunk's, and the regions are apart.
        unsafe {
            for first in (0..fractions.len()).step_by(together) {
                let (values, omitted) = match way {
                    MovingWay::Thinned => {
                        self.thin(chunk, along, &quantile(first), [staged, order, room])
                    }
                    _ => (
                        chunk.values(0..down.len() * along.len(), staged, width),
                        Omitted::default(),
                    ),
                };
                let ranked = self.rank(chunk.isa, &values, order.bytes());
                for entry in first..first + together {
                    let take: TakePicks<'_> =
                        &mut |row, some, picks| emit(entry, &values, row, some, picks);
                    if way == MovingWay::Planar {
                        pick_in_plane(
                            chunk.isa,
                            &ranked,
                            sides,
                            quantile(entry),
                            room.bytes(),
                            take,
                        );
                    } else {
                        let side = ChunkSide { window: along.window - omitted.len, ..along };
                        pick_along(&ranked, (side, omitted), quantile(entry), room.bytes(), take);
                    }
                }
            }
        }
    }

    /// Stages a chunk's first edge, what matters of its middle, and its last edge.
    ///
    /// # Safety
    /// See the type. The tile is in the first region.
    unsafe fn thin<'t>(
        &self,
        chunk: Chunk<'_>,
        side: ChunkSide,
        quantile: &WindowQuantile,
        [staged, pieces, room]: [Region; 3],
    ) -> (Tile<'t>, Omitted) {
        let (edge, width) = (side.len() - side.window, self.source.width);
        let piece_len = PIECE_BYTES.min(pieces.len) / width;
        // SAFETY: the indices are the chunk's, and the regions are apart. A piece is one row.
        unsafe {
            let pieces = &|visit: &mut dyn FnMut(&[u8])| {
                for start in (edge..side.window).step_by(piece_len) {
                    let piece =
                        chunk.values(start..side.window.min(start + piece_len), pieces, width);
                    visit(std::slice::from_raw_parts(piece.address(0, 0), piece.len() * width));
                }
            };
            let middle =
                SharedMiddle { pieces, len: side.window - edge, edge, coding: self.coding };
            let omitted = (self.leaf.thin)(
                &middle,
                quantile,
                room.bytes(),
                staged.after(edge * width).bytes(),
            );
            let window = side.window - omitted.len;
            for (indices, place) in [(0..edge, 0), (side.window..side.len(), window)] {
                chunk.fetch(indices, staged.after(place * width), width);
            }
            let len = window + edge;
            (Tile::packed(staged.front(len * width).bytes(), [1, len], width), omitted)
        }
    }

    fn rank<'r>(&self, isa: Isa, values: &Tile<'_>, room: &'r mut [u8]) -> RankedChunk<'r> {
        let (len, coding) = (values.len(), self.coding.with_signed_zeros());
        let (threads, strategy, order) =
            (Threads::ONE, Strategy::Quick, &mut room[..len * size_of::<u64>()]);
        let batch = SortBatch { isa, threads, coding, strategy, lanes: 1, len, pitch: len };
        self.indexer.wide.rank(&batch, values, order, len, &mut []);
        let is_number = |&index: &u64| !(self.leaf.is_nan)(values, index as usize);
        let numbers = cast_slice(order).partition_point(is_number);
        RankedChunk::new(order, numbers)
    }
}

/// So much of a middle is read at a time.
const PIECE_BYTES: usize = 16 << 10;

/// Takes a fraction's number, the chunk's values, and what [`TakePicks`] does.
type Emit<'e> = &'e mut dyn FnMut(usize, &Tile<'_>, usize, Range<usize>, &[Pick]);

/// The values of some windows. Its methods' duties: the indices are its own, the values have `width` bytes that
/// are all initialised, and the room is this thread's.
#[derive(Clone, Copy)]
struct Chunk<'c> {
    fetcher: &'c LaneFetcher<'c>,
    lane: usize,
    isa: Isa,
}

impl Chunk<'_> {
    /// # Safety
    /// See the type.
    unsafe fn fetch(&self, indices: Range<usize>, room: Region, width: usize) {
        let (packing, room) = (Packing::Lanes(indices.len()), room.front(indices.len() * width));
        // SAFETY: the caller's duties, and the room has a place for each.
        unsafe { self.fetcher.fetch(self.isa, [self.lane..self.lane + 1, indices], packing, room) }
    }

    /// Some values as one row, where they lie or else in `room`.
    ///
    /// # Safety
    /// See the type. The room is left alone while the tile is used.
    unsafe fn values<'t>(&self, indices: Range<usize>, room: Region, width: usize) -> Tile<'t> {
        let (len, some) = (indices.len(), [self.lane..self.lane + 1, indices.clone()]);
        // SAFETY: the caller's duties, and either way the values follow each other from the start.
        unsafe {
            let lying = self.fetcher.in_place(&some, Packing::Lanes(len)).map(|found| found.0);
            let start = lying.unwrap_or_else(|| {
                self.fetch(indices, room, width);
                room.start()
            });
            Tile::new(start, Steps::even(0), [1, len], width)
        }
    }
}
