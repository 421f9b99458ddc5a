//! Joining views along an axis that they have, or along a new one.

use crate::engine::tuning::CACHED_BYTES;
use crate::engine::{
    Address, Band, CopyRoutes, Destination, Machine, Operands, Outlet, Piece, Source, Strided,
    Threads, elementwise, for_each_band, plain,
};
use crate::error::Result;
use crate::moves::plan::concatenate::{Join, JoinRoute, JoinedRows, Layouts, is_alike};

/// The inputs, by number.
pub(crate) trait Parts: Layouts + Sync {
    fn source(&self, input: usize) -> Source<'_>;
}

/// Joins the parts, by a route that is `planned` for these operands or else made here.
///
/// # Safety
/// The outlet has the shape of the join, and takes the parts' elements, which have no
/// uninitialised byte.
pub(crate) unsafe fn concatenate(
    join: Join,
    parts: &dyn Parts,
    planned: Option<&JoinRoute>,
    outlet: &Outlet<'_>,
    machine: Machine,
    threads: Threads<'_>,
) -> Result<()> {
    /// Each block takes a call of its own, which only a few can afford.
    const FEW_PARTS: usize = 8;
    let bytes = outlet.layout.len().saturating_mul(outlet.value_bytes);
    // SAFETY: either route writes each position once.
    unsafe {
        if outlet.memory().is_some()
            && parts.count() <= FEW_PARTS
            && bytes <= CACHED_BYTES
            && !machine.prefetches(bytes)
        {
            return by_blocks(join, parts, None, &Destination { outlet, machine, threads });
        }
        by_route(join, parts, planned, &Destination { outlet, machine, threads })
    }
}

/// # Safety
/// As for [`concatenate`].
#[inline(never)]
unsafe fn by_route(
    join: Join,
    parts: &dyn Parts,
    planned: Option<&JoinRoute>,
    to: &Destination<'_>,
) -> Result<()> {
    let outlet = to.outlet;
    let fresh;
    let route = match planned {
        Some(route) => route,
        None => {
            let copies = Some(outlet.memory().is_some() || outlet.is_ordered);
            fresh =
                JoinRoute::new(join, parts, outlet.layout, outlet.value_bytes, copies, to.machine);
            // Borrowed, since with no optimiser each move of a route takes kilobytes of stack.
            fresh.as_ref().map_err(Clone::clone)?
        }
    };
    // SAFETY: the route is for these operands.
    unsafe {
        to.write(&|to| match route {
            JoinRoute::Rows(rows) => by_rows(join, parts, rows, to),
            JoinRoute::Blocks(first) => by_blocks(join, parts, first.as_ref(), to),
        })
    }
}

/// # Safety
/// As for [`concatenate`], with an outlet that is not ordered. `planned` is for the block of the
/// input with its number.
#[inline(always)]
unsafe fn by_blocks(
    join: Join,
    parts: &dyn Parts,
    planned: Option<&(usize, Box<CopyRoutes>)>,
    to: &Destination<'_>,
) -> Result<()> {
    let (outlet, mut start) = (to.outlet, 0);
    let (strides, step) = (join.block_strides(outlet.layout), outlet.layout.strides()[join.axis]);
    for input in 0..parts.count() {
        let source = parts.source(input);
        let strided = [Strided { strides: &strides, ..source.strided() }, source.strided()];
        let base = step.wrapping_mul(start);
        start += join.extent(source.layout) as isize;
        if let Some(output) = outlet.memory() {
            let (ends, isa) =
                ((source.at(0), output.bytes(base, source.width)), || to.machine.isa());
            // SAFETY: that is this input's block of the output, which takes its bytes.
            if unsafe { plain::copy_if_small(&strided, source.layout.len(), ends, isa) } {
                continue;
            }
        }
        let operands = Operands { strided: &strided, firsts: &[source.first()], base, outlet };
        let routes = planned.filter(|(first, _)| is_alike(parts.layout(*first), source.layout));
        let traversal = routes.and_then(|(_, routes)| routes.get(outlet.memory().is_some()));
        // SAFETY: that is this input's block of the output.
        unsafe { elementwise::run(&operands, traversal, Some(to.machine), to.threads) }?;
    }
    Ok(())
}

/// # Safety
/// As for [`concatenate`], and `rows` are for these operands.
unsafe fn by_rows(
    join: Join,
    parts: &dyn Parts,
    rows: &JoinedRows,
    to: &Destination<'_>,
) -> Result<()> {
    /// The pieces that are found once for a band, rather than for each batch of its rows.
    const KEPT_PIECES: usize = 8;
    let (width, runs) = (to.outlet.value_bytes, &rows.runs[..]);
    to.divide(rows.output.len() * rows.len, 1, &|writer, positions| {
        for_each_band(positions, rows.len, |row, most, columns| {
            let first = runs.partition_point(|run| run.end <= columns.start);
            let numbers = first..1 + runs.partition_point(|run| run.end < columns.end);
            let piece = |number: usize| {
                let (run, begin) =
                    (runs[number], number.checked_sub(1).map_or(0, |before| runs[before].end));
                let (source, start) = (parts.source(run.input), begin.max(columns.start));
                let offset = rows.start_of(join, source.layout, row) + (start - begin) as isize;
                Piece::run(
                    source.at(offset),
                    run.pitch.wrapping_mul(width as isize),
                    (run.end.min(columns.end) - start) * width,
                )
            };
            let mut kept = [Piece::run(Address::NONE.at(0), 0, 0); KEPT_PIECES];
            kept.iter_mut().zip(numbers.clone()).for_each(|(kept, number)| *kept = piece(number));
            let band = Band {
                first: rows.output.offsets_at(row).expect("the row exists")[0]
                    + columns.start as isize,
                pitch: rows.output.inner().strides[0],
                rows: most.min(rows.stretch - row % rows.stretch),
                len: columns.len(),
                pieces: numbers.len(),
            };
            let pieces = numbers
                .map(|number| kept.get(number - first).copied().unwrap_or_else(|| piece(number)));
            // SAFETY: the runs cover each row, and each thread has its own positions.
            unsafe { writer.band(band, pieces) };
            band.rows
        });
    })
}
