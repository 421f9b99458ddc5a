//! Cutting runs of positions into blocks whose rows are contiguous in two layouts.

use stridewise_index::{Loop, LoopNest};
use stridewise_layout::Layout;

use crate::sink::Runs;

/// Some positions, as `size[0]` rows of `size[1]`.
pub(crate) struct Block {
    /// The run and the index of the first, and what each later row adds to those.
    pub corner: [usize; 2],
    pub advance: [usize; 2],
    pub size: [usize; 2],
    /// In each layout: the offset of the first, and the distance between rows.
    pub offsets: [isize; 2],
    pub pitches: [isize; 2],
}

/// The blocks of some runs, in order.
pub(crate) struct Blocks {
    nest: LoopNest<2>,
    runs: Runs,
    next: [usize; 2],
}

impl Blocks {
    /// For layouts of one shape, and runs of its positions in logical order. There are no blocks if
    /// their rows would be too short for vectors.
    pub fn new(layouts: [&Layout; 2], runs: Runs) -> Option<Blocks> {
        const SHORTEST_ROW: usize = 8;
        if runs.step != 1 || runs.len < SHORTEST_ROW {
            return None;
        }
        let nest = LoopNest::logical(layouts).ok()?;
        let row = nest.inner();
        (row.strides == [1; 2] && row.extent >= SHORTEST_ROW).then_some(Blocks {
            nest,
            runs,
            next: [0; 2],
        })
    }
}

impl Iterator for Blocks {
    type Item = Block;

    fn next(&mut self) -> Option<Block> {
        let (corner @ [run, index], runs) = (self.next, self.runs);
        if run == runs.count {
            return None;
        }
        let (position, len) = (runs.offset(run, index) as usize, self.nest.inner().extent);
        let rows = self.nest.loops().iter().rev().nth(1).copied().unwrap_or(Loop::ONCE);
        let (wanted, room) = (runs.len - index, len - position % len);
        let rows_left = rows.extent - position / len % rows.extent;
        let (size, advance, pitches) = if wanted > room {
            // One run covers several rows of the layouts.
            (
                [if room == len { rows_left.min(wanted / len) } else { 1 }, room],
                [0, len],
                rows.strides,
            )
        } else if index == 0 && rows.extent == 1 {
            ([runs.count - run, wanted], [1, 0], [runs.pitch; 2])
        } else if index == 0 && runs.pitch == len as isize {
            ([rows_left.min(runs.count - run), wanted], [1, 0], rows.strides)
        } else {
            ([1, wanted], [1, 0], rows.strides)
        };
        self.next = match index + (size[0] - 1) * advance[1] + size[1] {
            end if end < runs.len => [run, end],
            _ => [run + (size[0] - 1) * advance[0] + 1, 0],
        };
        let offsets = self.nest.offsets_at(position).expect("the position is the layouts'");
        Some(Block { corner, advance, size, offsets, pitches })
    }
}
