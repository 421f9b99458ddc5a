//! Permuting a dense buffer where it lies. See [`InPlace`] for the steps.

use std::ptr;

use bytemuck::NoUninit;
use stridewise_access::ViewMut;
use stridewise_access::plumbing::reserve;
use stridewise_layout::Layout;
use stridewise_layout::plumbing::PerAxis;

use super::direct;
use crate::engine::copy_run;
use crate::engine::tuning::FLUSH_BYTES;
use crate::engine::{Address, Machine, Needs, Region, Scratch, Threads, prefetch_bytes};
use crate::error::Result;
use crate::moves::plan::in_place::{BlockMoves, InPlace, Matrices};
use crate::moves::tuning::{IN_PLACE_BYTES, PANEL_BYTES};

/// Leaves the memory of a row-major view with its axes in another order. Panics if it is not row-major.
pub(crate) fn permute<T: NoUninit + Send>(
    mut view: ViewMut<'_, T>,
    order: &[usize],
    threads: Threads<'_>,
) -> Result<()> {
    assert!(view.layout().is_row_major());
    view.layout().permute(order)?;
    let first = Address::of(view.first_ptr_mut());
    // SAFETY: the view is a whole buffer of its shape, and `order` was just checked.
    unsafe { permute_bytes(first, [view.shape(), order], size_of::<T>(), Machine::host(), threads) }
}

/// # Safety
/// `first` starts a mutable buffer of `shape`, with elements of `width` bytes and no uninitialised
/// one. `order` is a permutation of its axes.
unsafe fn permute_bytes(
    first: Address,
    [shape, order]: [&[usize]; 2],
    width: usize,
    machine: Machine,
    threads: Threads<'_>,
) -> Result<()> {
    let bytes = shape.iter().product::<usize>() * width;
    if bytes == 0 {
        return Ok(());
    }
    let plan = InPlace::new(shape, order, width);
    let threads = threads.at_most(machine.useful_threads(2 * bytes));
    let panels = plan.transposes.iter().filter(|it| it.height > 1).map(|it| it.panels().len());
    let worker_bytes = (panels.chain(plan.blocks.as_ref().map(BlockMoves::len)).max().unwrap_or(0)
        * width)
        .max(PANEL_BYTES.min(bytes));
    let workers = ((threads.count() * IN_PLACE_BYTES + plan.shared_bytes) / worker_bytes)
        .clamp(1, threads.count());
    // All the memory comes first, so that a lack of it leaves the buffer as it was.
    let regions = [worker_bytes];
    let scratch = Scratch::take(Needs::of(&regions), workers)?;
    let words =
        plan.transposes.iter().map(|it| (it.long / it.height * it.short).div_ceil(64)).max();
    let mut marks = reserve(words.unwrap_or(0))?;
    let permuter = Permuter { width, machine, threads, scratch: &scratch, workers };
    // SAFETY: each step covers the buffer.
    unsafe {
        for matrices in &plan.transposes {
            let cycles = Cycles::new(matrices, width, &mut marks);
            let len = matrices.long * matrices.short * matrices.entry;
            for number in 0..matrices.count {
                permuter.transpose(
                    Address::of(first.bytes((number * len) as isize, width)),
                    matrices,
                    &cycles,
                );
            }
        }
        plan.blocks.iter().for_each(|blocks| permuter.permute(first, blocks));
    }
    Ok(())
}

/// The cycles of the transposition of a matrix of pieces.
struct Cycles<'c> {
    rows: usize,
    columns: usize,
    count: usize,
    piece_bytes: usize,
    /// A bit for each piece, which is set unless it is the first of its cycle.
    marks: &'c [u64],
}

impl<'c> Cycles<'c> {
    fn new(matrices: &Matrices, width: usize, marks: &'c mut Vec<u64>) -> Self {
        let sides = [matrices.long / matrices.height, matrices.short];
        let [rows, columns] = if matrices.is_tall { sides } else { [sides[1], sides[0]] };
        let (count, piece_bytes) = (rows * columns, matrices.height * matrices.entry * width);
        let cycles = Cycles { rows, columns, count, piece_bytes, marks: &[] };
        marks.clear();
        marks.resize(count.div_ceil(64), 0);
        for first in 0..count {
            if marks[first / 64] >> (first % 64) & 1 == 0 {
                let mut at = cycles.source_of(first);
                while at != first {
                    marks[at / 64] |= 1 << (at % 64);
                    at = cycles.source_of(at);
                }
            }
        }
        Cycles { marks, ..cycles }
    }

    /// The piece that must come to this place.
    #[inline]
    fn source_of(&self, place: usize) -> usize {
        place % self.rows * self.columns + place / self.rows
    }

    /// Moves the pieces of the cycle that starts at `start`, if one does.
    ///
    /// # Safety
    /// The matrix is at `first`. The room is this thread's, and so are that cycle's pieces.
    unsafe fn turn(&self, first: Address, start: usize, room: Region) {
        /// The pieces that are asked for before they are needed.
        const LEAD: usize = 4;
        if self.marks[start / 64] >> (start % 64) & 1 == 1 || self.source_of(start) == start {
            return;
        }
        for done in (0..self.piece_bytes).step_by(room.len) {
            let bytes = room.len.min(self.piece_bytes - done);
            let piece = |number: usize| first.at::<u8>((number * self.piece_bytes + done) as isize);
            let (mut place, mut next) = (start, self.source_of(start));
            let mut later = (0..LEAD).fold(next, |at, _| self.source_of(at));
            // SAFETY: different pieces are apart, and the room holds that many bytes.
            unsafe {
                copy_run(piece(start), room.start(), bytes);
                while next != start {
                    prefetch_bytes(piece(later), bytes.min(FLUSH_BYTES));
                    copy_run(piece(next), piece(place), bytes);
                    (place, next, later) = (next, self.source_of(next), self.source_of(later));
                }
                copy_run(room.start(), piece(place), bytes);
            }
        }
    }
}

/// The threads and their scratch.
struct Permuter<'c> {
    width: usize,
    machine: Machine,
    threads: Threads<'c>,
    scratch: &'c Scratch<'c>,
    workers: usize,
}

/// The duty of each method: its elements are at `first`, and nothing else uses them or the scratch.
impl Permuter<'_> {
    /// Calls `work` on each number below `count`, with a room of its thread's own.
    fn each(&self, count: usize, work: &(dyn Fn(usize, Region) + Sync)) {
        self.threads.divide_among(self.workers.min(count), count, &|number, numbers| {
            let [room] = self.scratch.regions_of(number).take();
            numbers.for_each(|number| work(number, room));
        });
    }

    /// # Safety
    /// See the impl. A block fits a room.
    unsafe fn permute(&self, first: Address, blocks: &BlockMoves) {
        let len = blocks.len();
        let batch = (PANEL_BYTES / (len * self.width)).max(1);
        let strides: PerAxis<isize> =
            [len as isize].into_iter().chain(blocks.strides.iter().copied()).collect();
        self.each(blocks.count.div_ceil(batch), &|number, room| {
            let count = batch.min(blocks.count - number * batch);
            let shape: PerAxis<usize> =
                [count].into_iter().chain(blocks.shape.iter().copied()).collect();
            let (place, dense) = (
                first.bytes((number * batch * len) as isize, self.width),
                Layout::row_major(&shape[..]),
            );
            let room = room.front(count * len * self.width);
            // SAFETY: these blocks are this thread's, and the room was checked to hold them.
            unsafe {
                copy_run(place, room.start(), room.len);
                let dense = dense.expect("the blocks are in memory");
                direct::copy(
                    &shape,
                    self.width,
                    (room.start(), &strides),
                    (place, dense.strides()),
                    self.machine,
                    Threads::ONE,
                );
            }
        });
    }

    /// # Safety
    /// See the impl. A panel of several rows fits a room, and the cycles are the matrix's.
    unsafe fn transpose(&self, first: Address, matrix: &Matrices, cycles: &Cycles<'_>) {
        // SAFETY: the caller vouches for each step, and cycles share no piece.
        unsafe {
            let panels = || (matrix.height > 1).then(|| self.permute(first, &matrix.panels()));
            let turn = || self.each(cycles.count, &|start, room| cycles.turn(first, start, room));
            if matrix.is_tall {
                panels();
                turn();
                self.move_left_over(first, matrix);
            } else {
                self.move_left_over(first, matrix);
                turn();
                panels();
            }
        }
    }

    /// The rows after a tall matrix's last panel go to the ends of the rows of its transpose, which
    /// move apart for them. For a wide matrix, that is undone.
    ///
    /// # Safety
    /// As for [`transpose`](Self::transpose).
    unsafe fn move_left_over(
        &self,
        first: Address,
        &Matrices { long, short, is_tall, entry, height, .. }: &Matrices,
    ) {
        let (left, bytes) = (long % height, entry * self.width);
        if left == 0 {
            return;
        }
        let at = |entries: usize| first.at::<u8>((entries * bytes) as isize);
        let (whole, [room]) = (long - left, self.scratch.regions_of(0).take());
        let (room, shape) = (room.front(left * short * bytes), &[left, short, entry]);
        let [packed, spread] = [[short * entry, entry, 1], [entry, long * entry, 1]]
            .map(|it| it.map(|it| it as isize));
        let (waiting, ends) = ((room.start(), &packed[..]), (at(whole), &spread[..]));
        // SAFETY: all these entries are the matrix's, and each is read before its place is written.
        unsafe {
            if is_tall {
                copy_run(at(whole * short), room.start(), room.len);
                (1..short)
                    .rev()
                    .for_each(|row| ptr::copy(at(row * whole), at(row * long), whole * bytes));
                direct::copy(shape, self.width, waiting, ends, self.machine, Threads::ONE);
            } else {
                direct::copy(shape, self.width, ends, waiting, self.machine, Threads::ONE);
                (1..short)
                    .for_each(|row| ptr::copy(at(row * long), at(row * whole), whole * bytes));
                copy_run(room.start(), at(whole * short), room.len);
            }
        }
    }
}
