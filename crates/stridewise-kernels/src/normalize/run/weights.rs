//! A norm's gains and biases, as the tables that its leaf reads: one number for each index of a lane.

use std::slice;

use bytemuck::{cast_slice, cast_slice_mut};
use stridewise_index::LoopNest;
use stridewise_layout::plumbing::PerAxis;
use stridewise_layout::{Axes, Layout};

use super::kinds::FloatKind;
use crate::engine::{AxisOrder, Isa, LINE, Region, Source, Strided, nest_over, plain};
use crate::error::{KernelError, Result};
use crate::normalize::leaves::has_steep_gain;

/// Gains or biases, which are elements of the kind.
#[derive(Clone, Copy, Debug)]
pub struct WeightSource<'w> {
    pub(super) kind: &'static FloatKind,
    pub(super) values: WeightValues<'w>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum WeightValues<'w> {
    /// The same for every lane.
    List(&'w [u8]),
    View(Source<'w>),
}

impl WeightSource<'_> {
    /// Checks them against an input's shape. A view that is just a list becomes one.
    pub(super) fn fit(&mut self, operand: &'static str, shape: &[usize], axes: Axes) -> Result<()> {
        let extents = || axes.iter().map(|axis| shape[axis]);
        let (len, width) = (extents().fold(1, usize::saturating_mul), self.kind.element_width());
        match self.values {
            WeightValues::List(bytes) if bytes.len() != len.saturating_mul(width) => {
                let (found, lane) = (bytes.len() / width, extents().collect());
                return Err(KernelError::AffineLength { operand, found, lane });
            }
            WeightValues::List(_) => {}
            WeightValues::View(source) => {
                let Ok(layout) = source.layout.broadcast_to(shape) else {
                    let [found, input] = [source.layout.shape(), shape].map(<[usize]>::to_vec);
                    return Err(KernelError::AffineShape { operand, found, input });
                };
                let run = nest_over(&layout, axes).inner();
                if source.layout.len() == len
                    && !layout.is_empty()
                    && run.extent == len
                    && run.strides == [1]
                {
                    // SAFETY: the view's elements follow each other from the first, and are numbers.
                    self.values = WeightValues::List(unsafe {
                        slice::from_raw_parts(source.at(0), len * width)
                    });
                }
            }
        }
        Ok(())
    }

    pub(super) fn is_list(&self) -> bool {
        matches!(self.values, WeightValues::List(_))
    }

    /// Their bytes, if a leaf of this kind can read them where they lie.
    fn as_table(&self, kind: &FloatKind, along: bool) -> Option<&[u8]> {
        let WeightValues::List(bytes) = self.values else { return None };
        (self.kind.element_width() == kind.width && (!along || bytes.len().is_multiple_of(LINE)))
            .then_some(bytes)
    }

    /// Fills the front of `table` with `elements`, as the numbers of a leaf of this kind.
    fn convert(&self, isa: Isa, elements: &[u8], kind: &FloatKind, table: &mut [u8]) {
        match self.kind.converts {
            Some([widen, _]) => widen(isa, elements, &mut table[..2 * elements.len()]),
            None if self.kind.width == kind.width => {
                table[..elements.len()].copy_from_slice(elements)
            }
            None => {
                let pairs = cast_slice_mut::<u8, f64>(table)
                    .iter_mut()
                    .zip(cast_slice::<u8, f32>(elements));
                pairs.for_each(|(number, &element)| *number = element.into());
            }
        }
    }
}

/// Where each lane's weights are in a view.
pub(super) struct WeightWalk {
    /// The first of each lane, in the order of the batches.
    firsts: LoopNest<1>,
    /// The shape of a lane, as a dense layout, and the view's strides along it.
    lane: Layout,
    strides: PerAxis<isize>,
}

impl WeightWalk {
    /// For weights that fit an input which is not empty.
    pub fn of(weights: &WeightSource<'_>, input: &Layout, axes: Axes) -> Option<Self> {
        let WeightValues::View(source) = weights.values else { return None };
        let layout = source.layout.broadcast_to(input.shape()).expect("they fit");
        let shape: PerAxis<usize> = axes.iter().map(|axis| input.shape()[axis]).collect();
        Some(WeightWalk {
            firsts: AxisOrder::of(input, axes.complement(input.rank())).nest(&layout, Axes::NONE),
            lane: Layout::row_major(shape).expect("it is part of the input's shape"),
            strides: axes.iter().map(|axis| layout.strides()[axis]).collect(),
        })
    }

    /// Whether lanes have different weights.
    pub fn varies(&self) -> bool {
        self.firsts.loops().iter().any(|each| each.strides != [0])
    }
}

/// One thread's gains and biases.
pub(super) struct WeightTables<'t> {
    sources: &'t [Option<WeightSource<'t>>; 2],
    walks: &'t [Option<WeightWalk>],
    kind: &'static FloatKind,
    len: usize,
    /// Three tables: gains, biases, and the elements that wait to be converted.
    room: Region,
    /// The tables that are read where they lie. One that is not wanted is empty.
    lent: [Option<&'t [u8]>; 2],
    /// The offset that each view's table was gathered from.
    held: [Option<isize>; 2],
    is_steep: bool,
}

impl<'t> WeightTables<'t> {
    fn table_bytes(kind: &FloatKind, len: usize) -> usize {
        len.saturating_mul(kind.width).div_ceil(LINE).saturating_mul(LINE)
    }

    #[inline]
    fn lent(
        [gains, biases]: &'t [Option<WeightSource<'t>>; 2],
        kind: &FloatKind,
        along: bool,
    ) -> [Option<&'t [u8]>; 2] {
        let table = |weights: &'t WeightSource<'t>| weights.as_table(kind, along);
        // A leaf takes no biases without gains.
        let no_gains = biases.is_none().then_some(&[][..]);
        [gains.as_ref().map_or(no_gains, table), biases.as_ref().map_or(Some(&[]), table)]
    }

    /// The room that they need for lanes of `len`.
    #[inline]
    pub fn bytes(
        sources: &'t [Option<WeightSource<'t>>; 2],
        kind: &FloatKind,
        len: usize,
        along: bool,
    ) -> usize {
        let tables = match Self::lent(sources, kind, along) {
            [Some(_), Some(_)] => 0,
            _ if sources.iter().flatten().all(WeightSource::is_list) => 2,
            _ => 3,
        };
        Self::table_bytes(kind, len).saturating_mul(tables)
    }

    /// # Safety
    /// The sources fit lanes of `len`, and each view has its walk. The room is this thread's, and has
    /// the [`bytes`](Self::bytes).
    #[inline]
    pub unsafe fn new(
        isa: Isa,
        (sources, walks): (&'t [Option<WeightSource<'t>>; 2], &'t [Option<WeightWalk>]),
        kind: &'static FloatKind,
        (len, along): (usize, bool),
        room: Region,
    ) -> Self {
        let lent = Self::lent(sources, kind, along);
        let mut tables = WeightTables {
            sources,
            walks,
            kind,
            len,
            room,
            lent,
            held: [None; 2],
            is_steep: false,
        };
        for side in (0..2).filter(|&side| lent[side].is_none()) {
            // SAFETY: nothing else has borrowed the room.
            let table = unsafe { tables.region(side).bytes() };
            match &sources[side] {
                Some(weights @ WeightSource { values: WeightValues::List(elements), .. }) => {
                    weights.convert(isa, elements, kind, table)
                }
                Some(_) => {}
                None if kind.width == 4 => cast_slice_mut(table).fill(1.0_f32),
                None => cast_slice_mut(table).fill(1.0_f64),
            }
        }
        if sources[0].is_some_and(|gains| gains.is_list()) {
            tables.look_at_gains(isa);
        }
        tables
    }

    fn region(&self, number: usize) -> Region {
        let bytes = Self::table_bytes(self.kind, self.len);
        self.room.after(number * bytes).front(bytes)
    }

    #[inline]
    fn table(&self, side: usize) -> &[u8] {
        // SAFETY: the room is this thread's, and is written only while these tables are borrowed mutably.
        self.lent[side].unwrap_or_else(|| unsafe {
            let region = self.region(side);
            slice::from_raw_parts(region.start(), region.len)
        })
    }

    fn look_at_gains(&mut self, isa: Isa) {
        let width = self.kind.width;
        self.is_steep = has_steep_gain(isa, &self.table(0)[..self.len * width], width);
    }

    /// Whether lanes have different tables.
    #[inline]
    pub fn vary(&self) -> bool {
        self.walks.iter().flatten().any(WeightWalk::varies)
    }

    /// The gains and the biases of a lane, and whether those gains are steep.
    #[inline]
    pub fn of_lane(&mut self, isa: Isa, lane: usize) -> ([&[u8]; 2], bool) {
        for (side, walk) in self.walks.iter().enumerate() {
            walk.iter().for_each(|walk| self.gather(isa, side, walk, lane));
        }
        ([self.table(0), self.table(1)], self.is_steep)
    }

    fn gather(&mut self, isa: Isa, side: usize, walk: &WeightWalk, lane: usize) {
        let Some(weights @ WeightSource { values: WeightValues::View(source), .. }) =
            &self.sources[side]
        else {
            return;
        };
        let [offset] = walk.firsts.offsets_at(lane).expect("the lane exists");
        if self.held[side].replace(offset) == Some(offset) {
            return;
        }
        let (dense, is_ready) =
            (Strided::new(&walk.lane, source.width), source.width == self.kind.width);
        let place = self.region(if is_ready { side } else { 2 }).front(self.len * source.width);
        // SAFETY: these are a lane's weights, which are numbers. The regions are apart, and are not borrowed.
        unsafe {
            let strided = [dense, Strided { strides: &walk.strides, ..dense }];
            plain::copy(&strided, source.at(offset), place.start(), isa);
            if !is_ready {
                weights.convert(isa, place.bytes(), self.kind, self.region(side).bytes());
            }
        }
        if side == 0 {
            self.look_at_gains(isa);
        }
    }
}
