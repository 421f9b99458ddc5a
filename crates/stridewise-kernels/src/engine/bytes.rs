//! Running a traversal as a copy of bytes. Nothing here is generic, so it is compiled once.

use super::{Order, Stores, Traversal, tiles::Batch};
use crate::{
    Threads,
    arch::{Isa, Job, Vectors},
    mover::copy_run,
    operand::Address,
};

/// Copies operand 1 to operand 0.
///
/// # Safety
/// `firsts` are the first elements of a writable output and a readable input, with the planned
/// layouts and width. They do not overlap, nor does the output itself, and the input has no
/// uninitialised byte.
pub(crate) unsafe fn copy(traversal: &Traversal<2>, firsts: [Address; 2], threads: Threads<'_>) {
    let (width, machine) = (traversal.widths[0], traversal.machine);
    let (threads, bytes) = (traversal.useful(threads, width), traversal.input_bytes());
    match &traversal.order {
        _ if width == 0 => {}
        Order::Runs(nest) => threads.divide(nest.len(), &|positions| {
            let transfer = |[to, from]: [isize; 2], len: usize| {
                // SAFETY: the caller's duty; each thread has its own positions.
                unsafe {
                    copy_run(firsts[1].bytes(from, width), firsts[0].bytes(to, width), len * width)
                }
            };
            let walk = nest.offsets().within(positions);
            if nest.inner().strides == [1; 2] {
                walk.for_each_run(|run| transfer(run.offsets, run.len));
            } else {
                walk.for_each(|offsets| transfer(offsets, 1));
            }
        }),
        Order::Tiles(tiling) => threads.divide(tiling.count, &|numbers| {
            let isa = Isa::new(machine.simd());
            let (streams, prefetches) = (traversal.streams(width), machine.prefetches(bytes));
            if !((streams || tiling.is_crowded()) && tiling.has_contiguous_rows()) {
                // SAFETY: the caller's duty; each thread has its own tiles.
                return unsafe { tiling.copy(isa, firsts, numbers) };
            }
            let consume = |batch: &Batch<'_, 2>, stores: &mut Stores<'_>| {
                // SAFETY: every row is staged, and is contiguous in this thread's part of the output.
                unsafe { isa.run(Rows { batch, stores, output: firsts[0], width }) }
            };
            Stores::scope(isa, streams, &mut |stores| {
                // SAFETY: the caller's duty.
                unsafe { tiling.stage(firsts, numbers.clone(), true, prefetches, stores, &consume) }
            });
        }),
    }
}

struct Rows<'r, 's> {
    batch: &'r Batch<'r, 2>,
    stores: &'r mut Stores<'s>,
    output: Address,
    width: usize,
}

impl Job for Rows<'_, '_> {
    type Output = ();

    /// # Safety
    /// The duties of [`Stores::copy`], for each row.
    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) {
        let Rows { batch, stores, output, width } = self;
        let rows = batch.rows().map(|row| {
            let (offset, [_, source]) = batch.row(row);
            (batch.chain(row), source, output.bytes(offset, width))
        });
        // SAFETY: the caller's duty.
        unsafe { stores.copy(simd, rows, batch.len, width) };
    }
}
