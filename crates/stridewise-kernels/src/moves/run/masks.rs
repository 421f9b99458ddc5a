//! Selecting by a mask, and listing where it is true.

use std::ops::Range;
use std::slice;

use stridewise_access::plumbing::reserve;
use stridewise_index::LoopNest;
use stridewise_layout::Axes;
use stridewise_layout::plumbing::per_axis;

use super::points::Offsets;
use crate::engine::tuning::FLUSH_BYTES;
use crate::engine::{Destination, Outlet, SequentialWriter, Source, for_each_run, nest_over};
use crate::error::Result;
use crate::moves::leaves::masks::{Pack, bits_of, count, packer};
use crate::moves::tuning::MASK_BLOCK;

/// A row-major mask, counted.
pub(crate) struct Mask<'m> {
    entries: &'m [bool],
    /// How many are true before each block but the first, so that threads can start anywhere.
    before: Vec<usize>,
    pub count: usize,
}

impl<'m> Mask<'m> {
    /// `settings` is the source whose machine is used.
    pub fn new(entries: &'m [bool], settings: &Source<'_>) -> Result<Self> {
        let (isa, mut total) = (settings.machine().isa(), 0);
        let mut before = reserve(entries.len().saturating_sub(1) / MASK_BLOCK)?;
        for (number, block) in entries.chunks(MASK_BLOCK).enumerate() {
            before.extend((number > 0).then_some(total));
            total += count(isa, block);
        }
        Ok(Mask { entries, before, count: total })
    }

    fn blocks(&self) -> usize {
        self.before.len() + 1
    }

    /// A block's entries, and how many are true before it.
    fn block(&self, number: usize) -> (Range<usize>, usize) {
        let entries = number * MASK_BLOCK..self.entries.len().min((number + 1) * MASK_BLOCK);
        (entries, number.checked_sub(1).map_or(0, |earlier| self.before[earlier]))
    }
}

/// Room on the stack for values on their way out.
#[repr(align(64))]
struct PackedPiece([u8; FLUSH_BYTES]);

/// Writes values at the next positions of the output's logical nest.
///
/// # Safety
/// They are the outlet's, of `width` bytes each, and no other thread has those positions.
unsafe fn append(
    writer: &mut SequentialWriter<'_, '_>,
    output: &LoopNest<1>,
    position: &mut usize,
    mut values: &[u8],
    width: usize,
) {
    let positions = *position..*position + values.len() / width;
    *position = positions.end;
    for_each_run(output, positions, &mut |offset, len| {
        let run = values.split_off(..len * width).expect("there is a value for each");
        // SAFETY: the values fill the run.
        unsafe {
            writer.seek(offset, len);
            writer.copy(run.as_ptr(), run.len(), None);
        }
    });
}

fn logical(outlet: &Outlet<'_>) -> LoopNest<1> {
    nest_over(outlet.layout, Axes::NONE.complement(outlet.layout.rank()))
}

/// Writes the slices across `axes` where the mask is true.
///
/// # Safety
/// The mask has the shape of those axes. The outlet takes the source's elements, which have no
/// uninitialised byte, and has its shape but for one axis of the mask's count in their place.
pub(crate) unsafe fn compress(
    source: &Source<'_>,
    axes: Range<usize>,
    mask: &Mask<'_>,
    outlet: &Outlet<'_>,
) -> Result<()> {
    if outlet.layout.is_empty() {
        return Ok(());
    }
    let (input, rank) = (source.layout, source.layout.rank());
    let [outer, masked, inner] = [0..axes.start, axes.clone(), axes.end..rank]
        .map(|axes| nest_over(input, Axes::new(axes, rank).expect("they are the input's")));
    // A short mask that serves many rows is better turned into offsets once.
    let is_long = masked.inner().extent * source.width >= FLUSH_BYTES / 4
        || (outer.len() == 1 && masked.loops().len() <= 1);
    if let Some(pack) = packer(source.width)
        .filter(|_| is_long && inner.len() == 1 && masked.inner().strides == [1])
    {
        // SAFETY: the nests are the source's.
        return unsafe { pack_runs(source, [&outer, &masked], mask, pack, outlet) };
    }
    // One spare place lets every offset be written with no branch.
    let mut offsets = reserve(mask.count + 1)?;
    offsets.resize(mask.count + 1, 0);
    let (mut kept, mut entries, step) = (0, mask.entries, masked.inner().strides[0]);
    for_each_run(&masked, 0..masked.len(), &mut |first, len| {
        for (at, &keeps) in (0..).zip(entries.split_off(..len).expect("the mask has that shape")) {
            offsets[kept] = first + at * step;
            kept += usize::from(keeps);
        }
    });
    offsets.pop();
    // SAFETY: each is the offset of a position of those axes.
    unsafe { Offsets { axes, offsets }.take(source, &[mask.count], outlet) }
}

/// # Safety
/// As for [`compress`], of single elements whose runs are contiguous. The nests are over the axes
/// before the mask's, and over those.
unsafe fn pack_runs(
    source: &Source<'_>,
    [outer, masked]: [&LoopNest<1>; 2],
    mask: &Mask<'_>,
    pack: Pack,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let (machine, width) = (source.machine(), source.width);
    let fill = |to: &Destination<'_>| {
        let output = &logical(to.outlet);
        to.divide(outer.len() * mask.blocks(), output.inner().strides[0], &|writer, items| {
            let (mut piece, isa) = (PackedPiece([0; _]), machine.isa());
            for item in items {
                let (row, (entries, before)) =
                    (item / mask.blocks(), mask.block(item % mask.blocks()));
                let (mut position, mut rest) =
                    (row * mask.count + before, &mask.entries[entries.clone()]);
                let [start] = outer.offsets_at(row).expect("the row exists");
                for_each_run(masked, entries, &mut |first, len| {
                    // SAFETY: the run is contiguous elements of the source.
                    let run =
                        unsafe { slice::from_raw_parts(source.at(start + first), len * width) };
                    for elements in run.chunks(FLUSH_BYTES) {
                        let keeps =
                            rest.split_off(..elements.len() / width).expect("each has an entry");
                        let bytes = pack(isa, keeps, elements, &mut piece.0);
                        // SAFETY: the counts give each block its own positions.
                        unsafe { append(writer, output, &mut position, &piece.0[..bytes], width) };
                    }
                });
            }
        })
    };
    // SAFETY: the blocks cover each position once.
    unsafe { Destination { outlet, machine, threads: source.threads }.write(&fill) }
}

/// Writes the coordinates of each true entry.
///
/// # Safety
/// The mask has the source's shape. The outlet takes `usize`s, and has a row for each true entry
/// and a column for each axis.
pub(crate) unsafe fn nonzero(
    source: &Source<'_>,
    mask: &Mask<'_>,
    outlet: &Outlet<'_>,
) -> Result<()> {
    const WORD: usize = size_of::<usize>();
    let shape = source.layout.shape();
    let fill = |to: &Destination<'_>| {
        let (output, last) = (&logical(to.outlet), shape.len() - 1);
        to.divide(mask.blocks(), output.inner().strides[0], &|writer, blocks| {
            let ((first, before), (end, _)) =
                (mask.block(blocks.start), mask.block(blocks.end - 1));
            let (mut piece, mut filled, mut position) =
                (PackedPiece([0; _]), 0, before * shape.len());
            let mut coords = per_axis(shape.len(), |axis| {
                first.start / shape[axis + 1..].iter().product::<usize>() % shape[axis]
            });
            let (coords, words) =
                (&mut coords[..], bytemuck::cast_slice_mut::<u8, usize>(&mut piece.0));
            let mut rest = &mask.entries[first.start..end.end];
            while !rest.is_empty() {
                let row = rest
                    .split_off(..rest.len().min(shape[last] - coords[last]))
                    .expect("it is no longer");
                for (number, some) in row.chunks(64).enumerate() {
                    let mut bits = bits_of(some);
                    while bits != 0 {
                        let place = &mut words[filled..][..shape.len()];
                        let column = number * 64 + bits.trailing_zeros() as usize;
                        for (axis, (word, &coord)) in place.iter_mut().zip(&*coords).enumerate() {
                            *word = coord + if axis == last { column } else { 0 };
                        }
                        (filled, bits) = (filled + shape.len(), bits & (bits - 1));
                        if filled + shape.len() > words.len() {
                            // SAFETY: the counts give these blocks their own positions.
                            unsafe {
                                append(
                                    writer,
                                    output,
                                    &mut position,
                                    bytemuck::cast_slice(&words[..filled]),
                                    WORD,
                                )
                            };
                            filled = 0;
                        }
                    }
                }
                coords[last] = 0;
                for (coord, &extent) in coords.iter_mut().zip(shape).rev().skip(1) {
                    *coord = if *coord + 1 < extent { *coord + 1 } else { 0 };
                    if *coord > 0 {
                        break;
                    }
                }
            }
            // SAFETY: as above.
            unsafe {
                append(writer, output, &mut position, bytemuck::cast_slice(&words[..filled]), WORD)
            };
        })
    };
    // SAFETY: the blocks cover each position once.
    unsafe {
        Destination { outlet, machine: source.machine(), threads: source.threads }.write(&fill)
    }
}
