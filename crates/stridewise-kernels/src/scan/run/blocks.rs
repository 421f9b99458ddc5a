//! Scanning [`DenseBlocks`]. Several make a piece, whose results leave as one run.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use super::leaf::{AnyScan, ScanStep};
use crate::engine::tuning::PREFETCH_DISTANCE;
use crate::engine::{
    Isa, Needs, Outlet, Prefetch, Region, Scratch, Source, Steps, Stores, Tile, Work, Worker,
};
use crate::error::Result;
use crate::scan::leaves::VECTOR_LANES;
use crate::scan::plan::DenseBlocks;
use crate::scan::tuning::VECTOR_BLOCK_LEN;

/// Writes every result and returns true, unless the leaf gives up.
///
/// # Safety
/// The duties of [`ScanTask::run`](super::ScanTask::run), and both operands are these blocks.
#[inline]
pub(super) unsafe fn scan_blocks(
    source: &Source<'_>,
    blocks: DenseBlocks,
    leaf: AnyScan<'_>,
    outlet: &Outlet<'_>,
) -> Result<bool> {
    let DenseBlocks { count, size: [height, lanes], per_piece } = blocks;
    let (machine, block, careful) =
        (source.machine(), height * lanes, leaf.careful().unwrap_or(leaf));
    let regions = [
        if lanes > 1 { lanes } else { per_piece } * leaf.carry_bytes().max(careful.carry_bytes()),
        per_piece * block * leaf.result_bytes(),
        per_piece * block * leaf.loaded_bytes().max(careful.loaded_bytes()),
    ];
    let (needs, isa) = (Needs::of(&regions).aligned_for(source.width), machine.isa());
    if per_piece == count {
        let scratch = Scratch::take(needs, 1)?;
        let rooms @ [carries, results, _] = scratch.regions_of(0).take();
        // SAFETY: the rooms are this thread's, and the one piece is all of both operands.
        unsafe {
            leaf.prepare([carries, results]);
            if !scan_piece(source, blocks, 0..count, leaf, rooms, isa) {
                return Ok(false);
            }
            outlet.put(&mut Stores::plain(isa), 0, 1, count * block, &[results.start(); _]);
        }
        return Ok(true);
    }
    let gave_up = AtomicBool::new(false);
    let bytes = (count * block).saturating_mul(source.width).saturating_add(outlet.bytes());
    let mut write = |outlet: &Outlet<'_>| {
        let work = Work {
            items: count.div_ceil(per_piece),
            threads: source.threads.at_most(machine.useful_threads(bytes)),
            isa,
            streams: machine.streams(outlet.bytes()),
            needs,
            footprints: &[],
        };
        // SAFETY: the rooms are this worker's, and so are the positions of its pieces.
        work.run(&|Worker { stores, regions }, pieces| unsafe {
            let rooms @ [carries, results, _] = regions.take();
            leaf.prepare([carries, results]);
            for first in pieces.map(|piece| piece * per_piece) {
                let piece = first..count.min(first + per_piece);
                let len = piece.len() * block;
                if !scan_piece(source, blocks, piece, leaf, rooms, isa) {
                    return gave_up.store(true, Ordering::Relaxed);
                }
                outlet.put_staged(stores, (first * block) as isize, 1, len, results.start());
            }
        })
    };
    // SAFETY: the pieces cover the output once, unless the leaf gives up, when it is not ordered.
    unsafe { outlet.in_any_order(isa, &mut write)? };
    Ok(!gave_up.into_inner())
}

/// Leaves the results of some blocks in their room and returns true, unless the leaf gives up.
///
/// # Safety
/// As for [`scan_blocks`], and the rooms are the ones that it [prepares](Leaf::prepare).
unsafe fn scan_piece(
    source: &Source<'_>,
    blocks: DenseBlocks,
    piece: Range<usize>,
    leaf: AnyScan<'_>,
    rooms @ [carries, results, loaded]: [Region; 3],
    isa: Isa,
) -> bool {
    let ([height, lanes], width) = (blocks.size, source.width);
    let (block, across) = (height * lanes, lanes > 1);
    // A tile is one block if that is worth vectors, and otherwise all of them.
    let stacked = if lanes >= VECTOR_LANES && block >= VECTOR_BLOCK_LEN { 1 } else { piece.len() };
    let size @ [_, pitch] = if across { [stacked * height, lanes] } else { [stacked, height] };
    let mut done = 0;
    // SAFETY: the source is row-major, so the tiles cover the piece.
    unsafe {
        while done < piece.len() {
            let first = source.at(((piece.start + done) * block) as isize);
            let mut tile = Tile::new(first, Steps::even((pitch * width) as isize), size, width);
            if blocks.per_piece < blocks.count {
                tile.prefetch = Prefetch::Ahead(PREFETCH_DISTANCE as isize);
            }
            let results = results.after(done * block * leaf.result_bytes());
            let step = ScanStep {
                isa,
                across,
                height,
                carries,
                fresh: true,
                bases: None,
                results,
                pitch,
                loaded,
            };
            leaf.scan(&tile, step);
            done += stacked;
        }
        leaf.finish(isa, results, done * block)
            || leaf
                .careful()
                .is_some_and(|leaf| scan_piece(source, blocks, piece, leaf, rooms, isa))
    }
}
