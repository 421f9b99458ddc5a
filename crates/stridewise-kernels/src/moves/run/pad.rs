//! Surrounding a view with a constant or with its own elements.

use std::iter;
use std::ops::Range;

use bytemuck::NoUninit;
use stridewise_output::plumbing::Sink;

use crate::engine::{
    Address, Band, ByteTarget, Call, Destination, Done, Opaque, Operands, Outlet, Piece,
    SequentialWriter, Source, Strided, Target, check_width, elementwise, for_each_band,
};
use crate::error::Result;
use crate::moves::plan::pad::{PadMode, PadRoute, PaddedRows, check_mode};

pub(crate) fn pad<T: NoUninit + Send + Sync, D: Target<T, Sink: Sync>>(
    call: Call<'_, T, PadRoute>,
    mode: &PadMode<T>,
    target: D,
) -> Result<Done<D, T>> {
    let (source, mode) = (call.source(), mode.map(|value| Address::of(value)));
    // SAFETY: a constant stays borrowed, and every position is then written.
    unsafe {
        call.write(target, |outlet| match call.route() {
            Some(route) => by_route(source, route, mode, outlet),
            None => {
                let (widths, is_memory) = (call.request(), Some(D::Sink::LENDS));
                let route = PadRoute::new(
                    source.layout,
                    widths,
                    outlet.layout,
                    source.width,
                    is_memory,
                    source.machine(),
                );
                by_route(source, &route, mode, outlet)
            }
        })
    }
}

/// The same for a planned call on bytes.
pub(crate) fn pad_bytes(
    call: Call<'_, Opaque, PadRoute>,
    mode: PadMode<&[u8]>,
    target: ByteTarget<'_>,
) -> Result<()> {
    let (source, route) = (call.source(), call.route().expect("only plans take bytes"));
    if let PadMode::Constant(value) = mode {
        check_width(source.width, value.len())?;
    }
    let mode = mode.map(|value| Address::of(value.as_ptr()));
    // SAFETY: a constant is an element that stays borrowed, and every position is then written.
    unsafe { call.write(target, |outlet| by_route(source, route, mode, outlet)) }
}

/// # Safety
/// The route is for these operands, and the outlet takes the source's elements, which have no
/// uninitialised byte. A constant is the address of another.
pub(super) unsafe fn by_route(
    source: &Source<'_>,
    route: &PadRoute,
    mode: PadMode<Address>,
    outlet: &Outlet<'_>,
) -> Result<()> {
    let (&PadRoute { along, block, machine, .. }, kind) = (route, mode.map(|_| ()));
    check_mode(source.layout.shape(), outlet.layout.shape(), kind)?;
    let fill = |to: &Destination<'_>| {
        if let Some(tiled) = &route.tiled {
            let strided = [
                Strided { strides: to.outlet.layout.strides(), ..source.strided() },
                source.strided(),
            ];
            let operands = Operands {
                strided: &strided,
                firsts: &[source.first()],
                base: route.inside,
                outlet: to.outlet,
            };
            // SAFETY: that is the input's block of the output, which the rows below leave out.
            unsafe {
                elementwise::run(
                    &operands,
                    tiled.get(to.outlet.memory().is_some()),
                    Some(machine),
                    to.threads,
                )
            }?;
        }
        let step = if block > 1 { 1 } else { along.strides[0] };
        to.divide(outlet.layout.len() / block, step, &|writer, entries| {
            for_each_band(entries, along.total, |row, most, columns| {
                let rows = route.rows(row, kind);
                let rows = PaddedRows { count: rows.count.min(most), ..rows };
                let parts = if route.tiled.is_some() && !rows.is_padding {
                    let after = along.before + along.extent;
                    [
                        columns.start..columns.end.min(along.before),
                        columns.start.max(after)..columns.end,
                    ]
                } else {
                    [columns, 0..0]
                };
                for columns in parts.into_iter().filter(|columns| !columns.is_empty()) {
                    // SAFETY: the mode was checked, and each thread has its own entries.
                    unsafe { write_band(route, writer, source.first(), mode, &rows, columns) };
                }
                rows.count
            });
        })
    };
    // SAFETY: the block and the rows cover each position once.
    unsafe { Destination { outlet, machine, threads: source.threads }.write(&fill) }
}

/// # Safety
/// As for [`pad`], with a mode that suits the input. Nothing else writes these columns of these rows.
unsafe fn write_band(
    route: &PadRoute,
    writer: &mut SequentialWriter<'_, '_>,
    first: Address,
    mode: PadMode<Address>,
    rows: &PaddedRows,
    columns: Range<usize>,
) {
    let (along, block, width) = (route.along, route.block, route.width);
    let (size, row_step) = (block * width, rows.pitches[1] * width as isize);
    let mut rest = columns.clone();
    let pieces = iter::from_fn(move || {
        let stretch = along.stretch(rest.clone().next()?, mode.map(|_| ()));
        let constant = match mode {
            PadMode::Constant(value) if rows.is_padding || stretch.is_padding => Some(value),
            _ => None,
        };
        let whole = rows.is_padding && constant.is_some();
        let count = if whole { rest.len() } else { stretch.len.min(rest.len()) };
        rest.start += count;
        if let Some(value) = constant {
            let (source, count) = (value.at::<u8>(0).cast_const(), count * block);
            return Some(Piece { source, row_step: 0, step: 0, size: width, count });
        }
        let offset = rows.firsts[1] + stretch.from as isize * along.strides[1];
        let source = first.bytes(offset, width);
        Some(match stretch.direction * along.strides[1] * width as isize {
            step if step == size as isize => Piece::run(source, row_step, count * size),
            step => Piece { source, row_step, step, size, count },
        })
    });
    let band = Band {
        first: rows.firsts[0] + columns.start as isize * along.strides[0],
        pitch: rows.pitches[0],
        rows: rows.count,
        len: columns.len() * block,
        pieces: 3,
    };
    // SAFETY: the stretches cover the columns, and stay inside the input.
    unsafe { writer.band(band, pieces) }
}
