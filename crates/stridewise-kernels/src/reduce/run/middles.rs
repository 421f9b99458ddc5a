//! The totals that the blocks of a window down share. See [`WindowBlocks`].

use super::lines::{LineReader, Slab, copy_totals, merge};
use crate::engine::Region;
use crate::reduce::leaves::{Reducer, narrow_totals};
use crate::reduce::plan::WindowBlocks;

/// How far the pieces have come.
///
/// They are cut into rounds of as many as a middle has. A middle is the end of one round and the start of the next,
/// so it costs three merges however long it is (van Herk, 1992).
#[derive(Clone, Copy)]
struct Progress {
    column: usize,
    /// Slot `i + 1` of the ring has the total of this round's pieces from `i` on.
    round: usize,
    /// So many pieces of the next round have taken the first slots, and are in the running total.
    read: usize,
}

/// Each method that is `unsafe` has the duties of a [`LineReader`].
pub(super) struct Middles<'m> {
    reader: LineReader<'m>,
    reducer: &'static Reducer,
    /// The first of the [`slots`](WindowBlocks::slots): one more than the pieces, two for the running total, and the middle.
    ring: Region,
    progress: Option<Progress>,
}

impl<'m> Middles<'m> {
    pub fn new(reader: LineReader<'m>, reducer: &'static Reducer, ring: Region) -> Self {
        Middles { reader, reducer, ring, progress: None }
    }

    /// Fills `totals` with the middle of a block. They are the reducer's, or else those of its narrow one.
    ///
    /// # Safety
    /// See the type.
    pub unsafe fn find(&mut self, slab: &Slab<'_>, block: usize, totals: Region) {
        let Middles { reader, reducer, ring, .. } = *self;
        let WindowBlocks { pitch, edge, pieces, rest, .. } = reader.plan.blocks;
        let bytes = slab.len * reducer.total_bytes;
        let middle = if bytes == totals.len {
            totals
        } else {
            ring.after((pieces + 3) * bytes).front(bytes)
        };
        // SAFETY: the block's first window has all these lines.
        unsafe {
            if pieces > 0 {
                self.join_pieces(slab, block, middle);
            }
            let first = edge + (block + pieces) * pitch;
            reader.fold_down(
                reducer,
                slab,
                first..first + rest,
                reader.ahead_down(slab),
                (middle, pieces == 0),
            );
            if bytes != totals.len {
                narrow_totals(reader.isa, middle.bytes(), totals.bytes());
            }
        }
    }

    /// Fills `totals` with those of a middle's pieces, from piece `first` on.
    ///
    /// # Safety
    /// As for [`find`](Self::find).
    unsafe fn join_pieces(&mut self, slab: &Slab<'_>, first: usize, totals: Region) {
        let Middles { reader, reducer, ring, .. } = *self;
        let WindowBlocks { pitch, edge, pieces, .. } = reader.plan.blocks;
        let (round, inside) = (first / pieces, first % pieces);
        let slot = |number: usize| ring.after(number * totals.len).front(totals.len);
        // The total of the next round's first `count` pieces.
        let running = |count: usize| slot(if count == 1 { 0 } else { pieces + 1 + count % 2 });
        // SAFETY: a middle starts in the round, so all of that exists, and so do the pieces of the next that it
        // takes in. Each merge writes a slot that it does not read.
        unsafe {
            let merge = |pair, merged| merge(reducer, reader.isa, pair, merged);
            let read = |round: usize, piece: usize| {
                let first = edge + (round * pieces + piece) * pitch;
                reader.fold_down(
                    reducer,
                    slab,
                    first..first + pitch,
                    reader.ahead_down(slab),
                    (slot(piece), true),
                );
            };
            let done = match self.progress.filter(|it| it.column == slab.column) {
                Some(it) if it.round == round && it.read <= inside => it.read,
                other => {
                    let kept = other.filter(|it| it.round + 1 == round).map_or(0, |it| it.read);
                    (kept..pieces).for_each(|piece| read(round, piece));
                    copy_totals(slot(pieces - 1), slot(pieces));
                    for piece in (0..pieces - 1).rev() {
                        merge([slot(piece), slot(piece + 2)], slot(piece + 1));
                    }
                    0
                }
            };
            for piece in done..inside {
                read(round + 1, piece);
                if piece > 0 {
                    merge([running(piece), slot(piece)], running(piece + 1));
                }
            }
            match inside {
                0 => copy_totals(slot(1), totals),
                _ => merge([slot(inside + 1), running(inside)], totals),
            }
        }
        self.progress = Some(Progress { column: slab.column, round, read: inside });
    }
}
