//! The driver of every element-wise kernel. Operand 0 is the output.

use std::ops::Range;
use std::ptr;

use stridewise_index::LoopNest;

use super::address::Address;
use super::outlet::Outlet;
use super::plain::Operands;
use super::scratch::Needs;
use super::source::Source;
use super::stores::{Block, Stores};
use super::threads::Threads;
use super::workers::{Work, Worker};
use super::{plain, strips};
use crate::engine::arch::Isa;
use crate::engine::machine::Machine;
use crate::engine::mover::Steps;
use crate::engine::plan::plane::{MOST_INPUTS, OPERANDS, Plane, Strided, broadcasts};
use crate::engine::plan::staging::{Direct, Staged};
use crate::engine::plan::tiling::{Corner, Tiling};
use crate::engine::plan::traversal::{CopyRoutes, Order, Traversal};
use crate::error::Result;

/// Writes every position, by a traversal that is `planned` for the operands or else made here.
///
/// # Safety
/// The duties of [`plain::run`]. A planned traversal `copies` only for plain memory.
#[inline]
pub(crate) unsafe fn run(
    operands: &Operands<'_>,
    planned: Option<&Traversal>,
    machine: Option<Machine>,
    threads: Threads<'_>,
) -> Result<()> {
    let len: usize = operands.strided[0].shape.iter().product();
    let copies = operands.outlet.memory().is_some();
    if len == 0 || (copies && operands.outlet.value_bytes == 0) {
        return Ok(());
    }
    let machine = planned.map_or_else(|| machine.unwrap_or_else(Machine::host), |it| it.machine);
    let plane = Plane::of(operands.strided);
    // SAFETY: each way writes every position once.
    unsafe {
        match planned {
            _ if operands.outlet.is_ordered
                || plane.needs_no_plan(operands.strided, len, copies, || machine) =>
            {
                plain::run(operands, &plane, machine.isa());
                Ok(())
            }
            Some(traversal) => traverse(operands, traversal, threads),
            None => plan_and_traverse(operands, machine, threads),
        }
    }
}

/// Gives the source's elements to the outlet.
///
/// # Safety
/// As for [`run`]. They have one shape, and `routes` are for them.
pub(crate) unsafe fn copy(
    source: &Source<'_>,
    outlet: &Outlet<'_>,
    routes: Option<&CopyRoutes>,
) -> Result<()> {
    let strided = &[Strided::new(outlet.layout, source.width), source.strided()];
    if let Some(output) = outlet.memory() {
        let (ends, isa) = ((source.at(0), output.at(0)), || source.machine().isa());
        // SAFETY: such an outlet takes the source's bytes.
        if unsafe { plain::copy_if_small(strided, source.layout.len(), ends, isa) } {
            return Ok(());
        }
    }
    let planned = routes.and_then(|routes| routes.get(outlet.memory().is_some()));
    // SAFETY: the caller vouches for the operands.
    unsafe {
        run(
            &Operands { strided, firsts: &[source.first()], base: 0, outlet },
            planned,
            source.machine,
            source.threads,
        )
    }
}

/// Gives the outlet the sources' elements at each position, broadcasting them to its shape.
///
/// # Safety
/// As for [`run`], but that the shapes are checked here.
pub(crate) unsafe fn map(
    sources: &[Source<'_>],
    outlet: &Outlet<'_>,
    planned: Option<&Traversal>,
    machine: Option<Machine>,
    threads: Threads<'_>,
) -> Result<()> {
    // Only a tiling asks for this width, and wider values would only make its tiles tiny.
    let output = Strided::new(outlet.layout, outlet.stored_bytes.clamp(1, size_of::<u128>()));
    let (mut strided, mut firsts) = ([output; OPERANDS], [Address::NONE; MOST_INPUTS]);
    for (input, source) in sources.iter().enumerate() {
        if !broadcasts(source.layout.shape(), output.shape) {
            source.layout.broadcast_to(output.shape)?;
        }
        (strided[input + 1], firsts[input]) = (source.strided(), source.first());
    }
    let operands = Operands {
        strided: &strided[..=sources.len()],
        firsts: &firsts[..sources.len()],
        base: 0,
        outlet,
    };
    // SAFETY: the caller vouches for the operands, and each broadcasts.
    unsafe { run(&operands, planned, machine, threads) }
}

/// Apart, so that a small job does not pay for its stack frame.
///
/// # Safety
/// As for [`run`].
#[inline(never)]
unsafe fn plan_and_traverse(
    operands: &Operands<'_>,
    machine: Machine,
    threads: Threads<'_>,
) -> Result<()> {
    let traversal = Traversal::new(operands.strided, operands.outlet.memory().is_some(), machine);
    // SAFETY: it was just planned for them.
    unsafe { traverse(operands, &traversal, threads) }
}

/// # Safety
/// As for [`run`], and the outlet is not ordered.
#[inline(never)]
unsafe fn traverse(
    operands: &Operands<'_>,
    traversal: &Traversal,
    threads: Threads<'_>,
) -> Result<()> {
    let (isa, stored) = (traversal.machine.isa(), operands.outlet.stored_bytes);
    let work = Work {
        items: 0,
        threads: threads.at_most(traversal.useful_threads(stored)),
        isa,
        streams: traversal.streams(stored),
        needs: Needs::of(&[]),
        footprints: &[],
    };
    // SAFETY: the caller vouches for the operands, and each thread has its own positions or tiles.
    unsafe {
        match &traversal.order {
            Order::Plain => plain::run(operands, &Plane::of(operands.strided), isa),
            Order::Runs(nest) => Work { items: nest.len(), ..work }.run(&|worker, positions| {
                by_runs(operands, nest, positions, &mut worker.stores);
            })?,
            Order::Direct(tiling, direct) => work.threads.divide(tiling.count, &|numbers| {
                directly(operands, tiling, direct, numbers, isa);
            }),
            Order::Strips(tiling, strips) => {
                let needs = Needs::of(&[strips::TURNED_BYTES]);
                Work { items: tiling.count, needs, ..work }.run(&|worker, numbers| {
                    strips::copy(operands, tiling, strips, numbers, worker);
                })?
            }
            Order::Staged(tiling, staged) => {
                let footprints =
                    staged.feeds.each_ref().map(|feed| feed.as_ref()?.footprint.as_ref());
                let is_far = footprints.iter().any(Option::is_some);
                let footprints = &footprints[..if is_far { tiling.inputs } else { 0 }];
                let shares = [tiling.share; MOST_INPUTS];
                let needs = Needs::of(&shares[..tiling.inputs]);
                Work { items: tiling.count, needs, footprints, ..work }.run(
                    &|worker, numbers| {
                        through_scratch(operands, tiling, staged, numbers, worker);
                    },
                )?;
            }
        }
    }
    Ok(())
}

/// # Safety
/// As for [`traverse`], for some positions of its nest.
unsafe fn by_runs(
    operands: &Operands<'_>,
    nest: &LoopNest<OPERANDS>,
    positions: Range<usize>,
    stores: &mut Stores<'_>,
) {
    // SAFETY: the planes cover those positions once.
    Plane::for_each_in(nest, positions, |plane, _, offsets| unsafe {
        plain::run_plane(operands, &plane, offsets, stores)
    });
}

/// # Safety
/// As for [`traverse`], for some of its tiles.
unsafe fn directly(
    operands: &Operands<'_>,
    tiling: &Tiling,
    direct: &Direct,
    numbers: Range<usize>,
    isa: Isa,
) {
    let output = operands.outlet.memory().expect("a direct copy is planned only for memory");
    for tile in numbers.map(|number| tiling.tile(number)) {
        let (source, target) = (
            operands.input(0, &tile.offsets),
            output.bytes(operands.base + tile.offsets[0], tiling.widths[0]),
        );
        for row in (0..tile.rows).step_by(direct.band) {
            // SAFETY: these are the tile's elements on both sides.
            unsafe {
                direct.mover.run(
                    isa,
                    source,
                    target,
                    row..tile.rows.min(row + direct.band),
                    tile.columns,
                )
            };
        }
    }
}

/// Stages the inputs of some tiles, a batch of rows at a time, and hands those to the outlet.
///
/// # Safety
/// As for [`traverse`], for some of its tiles. The worker has each input's share.
unsafe fn through_scratch(
    operands: &Operands<'_>,
    tiling: &Tiling,
    staged: &Staged,
    numbers: Range<usize>,
    worker: &mut Worker<'_>,
) {
    let (stores, count) = (&mut worker.stores, tiling.inputs);
    let (mut shares, mut inputs) =
        ([ptr::null_mut(); MOST_INPUTS], [(ptr::null(), Steps::even(0)); MOST_INPUTS]);
    for (input, feed) in staged.feeds.iter().flatten().enumerate() {
        let [share] = worker.regions.take();
        (shares[input], inputs[input].1) = (share.start(), feed.rows.steps());
    }
    if staged.claims {
        stores.claim_ahead();
    }
    // What each share holds. A broadcast input is the same from one batch to the next.
    let mut held = [const { (ptr::null(), 0..0, 0) }; MOST_INPUTS];
    let mut tiles = numbers.map(|number| tiling.tile(number)).peekable();
    while let Some(tile) = tiles.next() {
        if let Some(Corner { offsets, .. }) = tiles.peek() {
            (0..)
                .zip(&mut *stores.prefetchers)
                .for_each(|(input, it)| it.aim(operands.input(input, offsets)));
        }
        for row in (0..tile.rows).step_by(tiling.batch_rows) {
            let rows = row..tile.rows.min(row + tiling.batch_rows);
            for (input, feed) in staged.feeds.iter().flatten().enumerate() {
                inputs[input].0 = operands.input(input, &tile.offsets);
                let Some(mover) = &feed.mover else { continue };
                let target = shares[input].wrapping_offset(-inputs[input].1.at(row));
                let wanted = (inputs[input].0, rows.clone(), tile.columns);
                if held[input] != wanted {
                    // SAFETY: the source is the tile's, and a batch fits its share.
                    unsafe { mover.run(stores.isa, wanted.0, target, rows.clone(), tile.columns) };
                    held[input] = wanted;
                }
                inputs[input].0 = target;
            }
            let whole = Block {
                rows,
                joined: 1,
                len: tile.columns * tiling.fused,
                step: 1,
                first: operands.base + tile.offsets[0],
                offsets: staged.output[0].steps(),
                inputs: &inputs[..count],
                chains: staged.chains.steps(),
            };
            // SAFETY: every input is now contiguous along the rows, and a copy's is in scratch.
            unsafe {
                if staged.joined && tile.columns == tiling.columns.len {
                    put_joined(operands.outlet, stores, &whole);
                } else if staged.contiguous {
                    operands.outlet.put_block(stores, &whole);
                } else {
                    put_gapped(operands.outlet, stores, &whole, tiling, staged.output[1].steps());
                }
            }
        }
    }
}

/// Writes a block in which the rows of each stretch follow each other, as long rows.
///
/// # Safety
/// The duties of [`Outlet::put_block`].
unsafe fn put_joined(outlet: &Outlet<'_>, stores: &mut Stores<'_>, whole: &Block<'_>) {
    let (Range { start: mut row, end }, steps) = (whole.rows.clone(), whole.offsets);
    while row < end {
        let joined = steps.stretch_end(row).min(end) - row;
        let count = if joined == steps.stretch { (end - row) / joined * joined } else { joined };
        // SAFETY: these are the same positions and values.
        unsafe {
            outlet.put_block(
                stores,
                &Block { rows: row..row + count, joined, len: joined * whole.len, ..*whole },
            )
        };
        row += count;
    }
}

/// Writes a block whose output is not contiguous along a row, in evenly spaced pieces.
///
/// # Safety
/// The duties of [`Outlet::put_block`], with the output's columns at `columns`.
unsafe fn put_gapped(
    outlet: &Outlet<'_>,
    stores: &mut Stores<'_>,
    whole: &Block<'_>,
    tiling: &Tiling,
    columns: Steps<'_>,
) {
    let (piece, step) =
        if tiling.fused > 1 { (tiling.fused, 1) } else { (columns.stretch, columns.step) };
    let mut inputs = [(ptr::null(), Steps::even(0)); MOST_INPUTS];
    for start in (0..whole.len).step_by(piece) {
        for (input, &(first, rows)) in whole.inputs.iter().enumerate() {
            inputs[input] = (first.wrapping_add(start * tiling.widths[input + 1]), rows);
        }
        let (first, len) =
            (whole.first + columns.at(start / tiling.fused), piece.min(whole.len - start));
        let inputs = &inputs[..whole.inputs.len()];
        // SAFETY: these are some columns of the same rows.
        unsafe {
            outlet.put_block(
                stores,
                &Block { rows: whole.rows.clone(), len, step, first, inputs, ..*whole },
            )
        };
    }
}
