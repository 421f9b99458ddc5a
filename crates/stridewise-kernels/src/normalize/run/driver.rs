//! Softmax and the norms: a sheet of lanes comes into scratch, is changed there, and leaves.

use std::slice;

use stridewise_layout::Axes;

use super::kinds::FloatKind;
use super::weights::{WeightSource, WeightTables, WeightWalk};
use crate::engine::tuning::{BATCH_BYTES, PREFETCH_DISTANCE};
use crate::engine::{
    Address, AxisWalk, Exit, Isa, LINE, LaneFetcher, Needs, Outlet, Packing, Region, Scratch,
    Source, Steps, Stores, Tile, Turn, copy_run, for_each_run,
};
use crate::error::Result;
use crate::normalize::leaves::{Ahead, NOTE_ROWS, Outline, Recipe, SheetBytes};
use crate::normalize::plan::{NormalizeRoute, is_along};

/// A normalisation of some source.
#[derive(Clone, Copy)]
pub(crate) struct NormalizeTask<'t> {
    pub source: &'t Source<'t>,
    pub axes: Axes,
    pub kind: &'static FloatKind,
    pub recipe: Recipe,
    /// The gains and the biases, which [fit](WeightSource::fit) the source.
    pub affine: [Option<WeightSource<'t>>; 2],
    /// Whether the outlet is the source.
    pub in_place: bool,
}

/// One thread's scratch.
struct SheetRegions<'d> {
    /// The elements of a sheet, and its numbers. They are one region unless they are converted.
    elements: Region,
    numbers: Region,
    notes: Region,
    tables: WeightTables<'d>,
}

impl<'t> NormalizeTask<'t> {
    fn reduces(&self) -> bool {
        matches!(self.recipe, Recipe::LogSumExp { .. })
    }

    /// Writes every position.
    ///
    /// # Safety
    /// The source holds the kind's elements. The outlet takes those and has its shape, or for a
    /// log-sum-exp takes the leaf's numbers and has the shape of a reduction whose lanes are not empty.
    pub unsafe fn run(&self, outlet: &Outlet<'_>) -> Result<()> {
        let (input, width) = (self.source.layout, self.kind.width);
        if input.is_empty() {
            return Ok(());
        }
        let (shape, first) = (input.shape(), input.rank() - self.axes.len());
        // SAFETY: each way has the caller's operands, and writes every position once.
        unsafe {
            if input.len() <= BATCH_BYTES / width
                && !self.source.must_be_fetched()
                && self.affine.iter().flatten().all(WeightSource::is_list)
                && self.axes.iter().all(|axis| axis >= first)
                && input.is_row_major()
                && outlet.layout.is_row_major()
            {
                let [lanes, len] =
                    [&shape[..first], &shape[first..]].map(|part| part.iter().product());
                if is_along(lanes, len, width) {
                    let pitch = len.next_multiple_of(LINE / width);
                    return self.as_one_sheet(Outline { lanes, len, along: true, pitch }, outlet);
                }
            }
            self.in_sheets(outlet)
        }
    }

    /// The bytes of a [`SheetRegions`]'s regions.
    fn regions(&self, Outline { lanes, len, along, pitch }: Outline) -> [usize; 4] {
        let (width, values) =
            (self.kind.width, pitch.saturating_mul(if along { lanes } else { len }));
        let lines = |count: usize| count.saturating_mul(width).div_ceil(LINE).saturating_mul(LINE);
        [
            if self.kind.converts.is_some() { values.saturating_mul(self.source.width) } else { 0 },
            values.saturating_mul(width),
            NOTE_ROWS * lines(lanes),
            WeightTables::bytes(&self.affine, self.kind, len, along),
        ]
    }

    /// Whether the leaf can read contiguous lanes where they lie.
    fn reads_in_place(&self, outline: Outline) -> bool {
        outline.along
            && !self.source.must_be_fetched()
            && self.kind.converts.is_none()
            && outline.len * self.kind.width >= LINE
    }

    /// # Safety
    /// The regions are this thread's while they are used, and have the sizes of
    /// [`regions`](Self::regions).
    #[inline(always)]
    unsafe fn sheet_regions<'d>(
        &'d self,
        isa: Isa,
        Outline { len, along, .. }: Outline,
        views: &'d [Option<WeightWalk>],
        [elements, numbers, notes, tables]: [Region; 4],
    ) -> SheetRegions<'d> {
        SheetRegions {
            elements: if elements.len > 0 { elements } else { numbers },
            numbers,
            notes,
            // SAFETY: the caller vouches for the region.
            tables: unsafe {
                WeightTables::new(isa, (&self.affine, views), self.kind, (len, along), tables)
            },
        }
    }

    /// The outlet's first element, if the leaf can write lanes that are contiguous there.
    fn writes_in_place(&self, outline: Outline, outlet: &Outlet<'_>) -> Option<Address> {
        let is_ready =
            outline.along && self.kind.converts.is_none() && !self.in_place && !self.reduces();
        outlet.memory().filter(|_| is_ready)
    }

    /// Turns the `unread` lanes, or else the sheet's elements, into results. Those are in the notes
    /// if there is one for each lane. The first is lane `first` of the batches. Says whether it has
    /// written them to `output` instead.
    ///
    /// # Safety
    /// The regions are this thread's. So is the output, where those lanes follow each other.
    #[inline(always)]
    unsafe fn work(
        &self,
        isa: Isa,
        sheet: &mut SheetRegions<'_>,
        (first, outline): (usize, Outline),
        (unread, output): (Option<Tile<'_>>, Option<*mut u8>),
        ahead: Ahead<'_>,
    ) -> bool {
        let (bytes, mut is_written) = (outline.lanes * outline.len * self.kind.width, false);
        // SAFETY: the elements are apart from the numbers if they are converted.
        unsafe {
            if let Some([widen, _]) = self.kind.converts {
                widen(isa, sheet.elements.bytes(), sheet.numbers.bytes());
            }
            // Lanes with weights of their own lie along rows, and go to the leaf one at a time.
            let together = if sheet.tables.vary() { 1 } else { outline.lanes };
            for lane in (0..outline.lanes).step_by(together) {
                let (affine, is_steep) = sheet.tables.of_lane(isa, first + lane);
                let rooms = SheetBytes {
                    values: sheet.numbers.after(lane * outline.pitch * self.kind.width).bytes(),
                    notes: sheet.notes.bytes(),
                    unread: unread.map(|tile| tile.part(lane..lane + together, 0..outline.len)),
                    affine,
                    is_steep,
                    output: output
                        .filter(|_| together == outline.lanes)
                        .map(|it| slice::from_raw_parts_mut(it.cast(), bytes)),
                };
                let ahead =
                    Ahead { first: ahead.first.wrapping_offset(ahead.rows.at(lane)), ..ahead };
                is_written = (self.kind.leaf)(
                    isa,
                    self.recipe,
                    Outline { lanes: together, ..outline },
                    rooms,
                    ahead,
                );
            }
            if let Some([_, narrow]) = self.kind.converts.filter(|_| !self.reduces()) {
                narrow(isa, sheet.numbers.bytes(), sheet.elements.bytes());
            }
        }
        is_written
    }

    /// # Safety
    /// As for [`run`](Self::run), and both operands are row-major, with the outline's lanes.
    unsafe fn as_one_sheet(&self, outline: Outline, outlet: &Outlet<'_>) -> Result<()> {
        let (Outline { lanes, len, pitch, .. }, width) = (outline, self.source.width);
        let (isa, regions) = (self.source.machine().isa(), self.regions(outline));
        let scratch = Scratch::take(Needs::of(&regions), 1)?;
        let (rows, row_len) = if pitch == len { (1, lanes * len) } else { (lanes, len) };
        // SAFETY: each row of the sheet has room for a lane, and all are read before any is written.
        unsafe {
            let mut sheet = self.sheet_regions(isa, outline, &[], scratch.regions_of(0).take());
            let (elements, stores) = (sheet.elements, &mut Stores::plain(isa));
            let row = |number: usize| {
                ((number * len) as isize, elements.start().add(number * pitch * width))
            };
            let unread = self.reads_in_place(outline).then(|| {
                Tile::new(
                    self.source.at(0),
                    Steps::even((len * width) as isize),
                    [lanes, len],
                    width,
                )
            });
            if unread.is_none() {
                (0..rows).map(row).for_each(|(first, place)| {
                    copy_run(self.source.at(first), place, row_len * width)
                });
            }
            let output = self.writes_in_place(outline, outlet).map(|first| first.at(0));
            if self.work(
                isa,
                &mut sheet,
                (0, outline),
                (unread, output),
                Ahead::nothing(elements.start()),
            ) {
                return Ok(());
            }
            if self.reduces() {
                outlet.put(stores, 0, 1, lanes, &[sheet.notes.start(); _]);
            } else {
                (0..rows)
                    .map(row)
                    .for_each(|(first, place)| outlet.put(stores, first, 1, row_len, &[place; _]));
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`run`](Self::run), with a source that is not empty.
    #[inline(never)]
    unsafe fn in_sheets(&self, outlet: &Outlet<'_>) -> Result<()> {
        let (source, machine, width) = (self.source, self.source.machine(), self.source.width);
        let views = &self.affine.map(|it| WeightWalk::of(&it?, source.layout, self.axes));
        let route = &NormalizeRoute::new(
            source.layout,
            (self.axes, views.iter().flatten().any(WeightWalk::varies)),
            (outlet.layout, self.reduces()),
            [width, self.kind.width],
            machine,
        );
        let NormalizeRoute { batches, outline, packing, lane: [read, written], .. } = route;
        let size = [batches.lanes, written.inner().extent];
        let exit = &Exit::new(
            &route.placement,
            size,
            if self.reduces() { Packing::Lanes(1) } else { *packing },
            outlet.value_bytes,
            machine,
        );
        let (regions, bytes) = (self.regions(*outline), source.layout.len().saturating_mul(width));
        let walk = AxisWalk {
            streams: !self.in_place && machine.streams(outlet.bytes()),
            outputs: &[(exit, outlet)],
            ..AxisWalk::new(
                source,
                (batches, self.axes),
                bytes.saturating_mul(4),
                Needs::of(&regions),
            )
        };
        // The bytes in a sheet from one value of a lane to the next.
        let step = packing.steps()[1] * width;
        let is_read_in_place =
            self.reads_in_place(*outline) && read.loops().len() == 1 && read.inner().strides == [1];
        let places = &route.placement.lanes;
        let is_dense = written.loops().len() == 1
            && written.inner().strides == [1]
            && places.inner().strides == [outline.len as isize];
        let output = self.writes_in_place(*outline, outlet).filter(|_| is_dense && !walk.streams);
        let lead = PREFETCH_DISTANCE.div_ceil(regions[1]);
        // SAFETY: the regions are each worker's, and so are its batches, each of which is read before it is
        // written. The runs of a lane fill its place in the sheet.
        unsafe {
            walk.run(&|worker| {
                let isa = worker.stores.isa;
                let mut sheet = self.sheet_regions(isa, *outline, views, worker.regions.take());
                while let Some(Turn { batch, next, .. }) = worker.next_turn() {
                    let (lanes, starts) = (batch.lanes.len(), batches.starts.steps());
                    let unread = is_read_in_place.then(|| {
                        Tile::new(source.at(batch.offset), starts, [lanes, outline.len], width)
                    });
                    if unread.is_none() {
                        worker.gather(&route.gather, &batch, sheet.elements);
                    }
                    let later = next
                        .wrapping_sub(batch.offset)
                        .wrapping_mul(lead as isize)
                        .wrapping_add(batch.offset);
                    let lead_of = |it: &LaneFetcher<'_>| {
                        it.leading_input(batch.lanes.start + lead * lanes).filter(|_| outline.along)
                    };
                    let ahead = match worker.fetcher.map(lead_of) {
                        None if machine.prefetches(bytes) => self.ahead(route, later),
                        Some(Some((first, pitch, width))) if machine.prefetches(bytes) => Ahead {
                            first,
                            rows: Steps::even(pitch),
                            vector_bytes: LINE / self.kind.width * width,
                        },
                        _ => Ahead::nothing(sheet.numbers.start()),
                    };
                    let is_one_run = |_: &Address| {
                        batch.lanes.start % places.inner().extent + lanes <= places.inner().extent
                    };
                    let output =
                        output.filter(is_one_run).zip(places.offsets_at(batch.lanes.start));
                    let ends = (unread, output.map(|(first, [offset])| first.bytes(offset, width)));
                    if self.work(
                        isa,
                        &mut sheet,
                        (batch.lanes.start, Outline { lanes, ..*outline }),
                        ends,
                        ahead,
                    ) {
                        continue;
                    }
                    if self.reduces() {
                        worker.write(0, &batch, 0, sheet.notes.start(), 1);
                        continue;
                    }
                    let mut place = sheet.elements.start();
                    for_each_run(written, 0..outline.len, &mut |offset, len| {
                        worker.write(0, &batch, offset, place, len);
                        place = place.wrapping_add(len * step);
                    });
                }
            })
        }
    }

    /// What to prefetch of the batch at `offset`. It is only a guess where lanes have gaps.
    fn ahead<'r>(&self, route: &'r NormalizeRoute, offset: isize) -> Ahead<'r> {
        let (first, width) = (self.source.at(offset), self.source.width);
        let (vector_bytes, step) =
            (LINE / self.kind.width * width, route.lane[0].inner().strides[0]);
        match route.outline.along {
            true => Ahead { first, rows: route.batches.starts.steps(), vector_bytes },
            // Short lanes that follow each other: a strip is one stretch of memory.
            false if step == 1 => Ahead {
                first,
                rows: Steps::even(vector_bytes as isize),
                vector_bytes: vector_bytes * route.outline.len,
            },
            false => {
                Ahead { first, rows: Steps::even(step.wrapping_mul(width as isize)), vector_bytes }
            }
        }
    }
}

/// Writes the log-sum-exp of each lane.
///
/// # Safety
/// The source holds the kind's elements. The outlet takes the leaf's numbers, and has the shape of the results.
#[cfg(feature = "reduce")]
pub(crate) unsafe fn log_sum_exp(
    source: &Source<'_>,
    (axes, skips_nan): (Axes, bool),
    kind: &'static FloatKind,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let recipe = Recipe::LogSumExp { skips_nan };
    // SAFETY: the duties are the same.
    unsafe {
        NormalizeTask { source, axes, kind, recipe, affine: [None; 2], in_place: false }.run(outlet)
    }
}
