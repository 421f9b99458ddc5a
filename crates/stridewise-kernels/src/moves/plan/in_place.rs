//! The steps that permute a dense buffer where it lies.
//!
//! Blocks that fit in scratch are permuted through it. Until then, each step brings one group of axes
//! forward, which is to transpose matrices whose entries are runs of elements.

use stridewise_layout::plumbing::{PerAxis, zeros};

use crate::moves::tuning::{CYCLE_BYTES, IN_PLACE_BYTES, PANEL_BYTES};

/// Blocks that follow each other, and are each permuted through scratch.
#[derive(Clone, Debug)]
pub(crate) struct BlockMoves {
    pub count: usize,
    /// The shape that a block gets, and the strides of those axes before.
    pub shape: PerAxis<usize>,
    pub strides: PerAxis<isize>,
}

impl BlockMoves {
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

/// Matrices that follow each other, and are each transposed.
///
/// A tall one is cut into panels of rows, and each panel is transposed through scratch. That leaves a
/// matrix of long pieces, which move along the cycles of its transposition. Rows that are left over
/// are put in last. A wide matrix takes the same steps backwards.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Matrices {
    pub count: usize,
    pub long: usize,
    pub short: usize,
    pub is_tall: bool,
    /// The elements in an entry.
    pub entry: usize,
    /// The rows of a panel.
    pub height: usize,
}

impl Matrices {
    /// The panels of one matrix.
    pub fn panels(&self) -> BlockMoves {
        let [rows, columns] =
            if self.is_tall { [self.height, self.short] } else { [self.short, self.height] };
        BlockMoves {
            count: self.long / self.height,
            shape: [columns, rows, self.entry].into_iter().collect(),
            strides: [self.entry, columns * self.entry, 1]
                .map(|it| it as isize)
                .into_iter()
                .collect(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct InPlace {
    pub transposes: Vec<Matrices>,
    /// The last step, if any.
    pub blocks: Option<BlockMoves>,
    /// What all threads may have of the buffer's size, beside [`IN_PLACE_BYTES`] each.
    pub shared_bytes: usize,
}

impl InPlace {
    /// Axis `i` of the result is axis `order[i]` of `shape`, which is not empty. `width` is not 0.
    pub fn new(shape: &[usize], order: &[usize], width: usize) -> InPlace {
        let len = |axes: &[usize]| axes.iter().map(|&axis| shape[axis]).product::<usize>();
        // A little under a sixteenth, to leave room for marking the cycles.
        let shared_bytes = len(order) * width / 17;
        let room = IN_PLACE_BYTES + shared_bytes;
        let mut now: PerAxis<usize> = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
        let wanted: PerAxis<usize> =
            order.iter().copied().filter(|&axis| shape[axis] > 1).collect();
        let mut transposes = Vec::new();
        while let Some(front) = (0..now.len()).find(|&at| now[at] != wanted[at]) {
            let count = len(&now[..front]);
            if len(&now[front..]) * width <= room {
                let (mut strides, mut inside) = (zeros(shape.len()), 1);
                for &axis in now[front..].iter().rev() {
                    (strides[axis], inside) = (inside, inside * shape[axis] as isize);
                }
                let (shape, strides) =
                    wanted[front..].iter().map(|&axis| (shape[axis], strides[axis])).unzip();
                return InPlace {
                    transposes,
                    blocks: Some(BlockMoves { count, shape, strides }),
                    shared_bytes,
                };
            }
            let start =
                now.iter().position(|&axis| axis == wanted[front]).expect("it is a permutation");
            let end = start
                + now[start..].iter().zip(&wanted[front..]).take_while(|(a, b)| a == b).count();
            let (rows, columns, entry) =
                (len(&now[front..start]), len(&now[start..end]), len(&now[end..]));
            let (long, short) = (rows.max(columns), rows.min(columns));
            let height = panel_height([long, short], entry * width, room);
            transposes.push(Matrices {
                count,
                long,
                short,
                is_tall: rows >= columns,
                entry,
                height,
            });
            now[front..end].rotate_left(start - front);
        }
        InPlace { transposes, blocks: None, shared_bytes }
    }
}

/// Enough rows for long pieces, if the room allows. With none left over, a pass is saved.
fn panel_height([long, short]: [usize; 2], entry_bytes: usize, room: usize) -> usize {
    let row_bytes = short * entry_bytes;
    if entry_bytes >= CYCLE_BYTES {
        return 1;
    }
    let most = (CYCLE_BYTES / entry_bytes)
        .max(PANEL_BYTES / row_bytes)
        .min(room / row_bytes)
        .clamp(1, long);
    (most.div_ceil(2)..=most).rev().take(1 << 12).find(|&height| long % height == 0).unwrap_or(most)
}
