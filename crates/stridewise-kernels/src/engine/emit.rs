//! Running a traversal as a copy into an output whose type is erased.

use super::{Order, Stores, Traversal, tiles::Batch};
use crate::{Threads, arch::Isa, operand::Address, strips::Emit};

/// Gives each element of operand 1 to `emit` once, at its offset in operand 0 plus `base`. The
/// values may be unaligned.
///
/// # Safety
/// `first` is the first element of a readable input with the planned layout and width, and no
/// uninitialised byte. The duties of `emit` hold for those offsets.
pub(crate) unsafe fn copy(
    traversal: &Traversal<2>,
    first: Address,
    base: isize,
    emit: &Emit<'_, u8>,
    streams: bool,
    threads: Threads<'_>,
) {
    let (width, machine) = (traversal.widths[1], traversal.machine);
    let (isa, threads) = (Isa::new(machine.simd()), traversal.useful(threads, width));
    match &traversal.order {
        Order::Runs(nest) => threads.divide(nest.len(), &|positions| {
            Stores::scope(isa, streams, &mut |mut stores| {
                let (walk, [step, read]) =
                    (nest.offsets().within(positions.clone()), nest.inner().strides);
                let mut put = |[to, from]: [isize; 2], len: usize| {
                    emit(&mut stores, base + to, step, len, first.bytes(from, width))
                };
                if read == 1 {
                    walk.for_each_run(|run| put(run.offsets, run.len));
                } else {
                    walk.for_each(|offsets| put(offsets, 1));
                }
            });
        }),
        Order::Tiles(tiling) => threads.divide(tiling.count, &|numbers| {
            let consume = |batch: &Batch<'_, 2>, stores: &mut Stores<'_>| {
                for row in batch.rows() {
                    let (offset, [_, values]) = batch.row(row);
                    stores.chain = batch.chain(row);
                    emit(stores, base + offset, batch.step, batch.len, values);
                }
            };
            let (firsts, far) =
                ([Address::NONE, first], machine.prefetches(traversal.input_bytes()));
            // SAFETY: the caller's duty; each thread has its own tiles.
            Stores::scope(isa, streams, &mut |stores| unsafe {
                tiling.stage(firsts, numbers.clone(), false, far, stores, &consume)
            });
        }),
    }
}
