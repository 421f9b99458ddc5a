//! An output with its type erased, so that each move is compiled once.

use std::{ops::Range, ptr::NonNull};

use bytemuck::NoUninit;
use stridewise_index::LoopNest;
use stridewise_output::plumbing::Sink;

use super::spool::{Spool, Stage};
use crate::{
    Machine, Result, Threads,
    arch::Isa,
    engine::{Stores, Traversal, bytes, emit, relative_nest},
    operand::Address,
    strips::{Emit, Results},
};

/// Where a move writes, and with what. Offsets count from the output's first element.
pub(super) struct Target<'t> {
    /// The first element, if writing is just storing bytes.
    pub lent: Option<Address>,
    /// Takes values at any alignment.
    pub emit: &'t Emit<'t, u8>,
    /// The size of a value.
    pub width: usize,
    /// Decided by the whole output, however small its pieces.
    pub streams: bool,
    pub machine: Machine,
    threads: Threads<'t>,
}

#[repr(C, packed)]
struct Unaligned<T>(T);

/// Has `fill` write the sink, and hands that back. It is called only if there are bytes to move.
///
/// # Safety
/// `fill` writes each position of the sink once, with the bytes of a valid value.
pub(super) unsafe fn write<T, S>(
    sink: S,
    machine: Machine,
    threads: Threads<'_>,
    fill: &dyn Fn(&Target<'_>),
) -> Result<S::Done>
where
    T: NoUninit + Send,
    S: Sink<Value = T> + Sync,
{
    let lent = S::LENDS.then(|| Address::of(sink.lend().wrapping_offset(sink.layout().offset())));
    let (results, width) = (Results::new(sink)?, size_of::<T>());
    {
        // SAFETY: the caller's duty.
        let typed = unsafe { results.emitter(|value: Unaligned<T>| value.0) };
        let emit: &Emit<'_, u8> =
            &|stores, first, step, len, values| typed(stores, first, step, len, values.cast());
        let len = results.layout().len();
        let traffic = len.saturating_mul(width).saturating_add(results.bytes());
        let threads = threads.at_most(machine.useful_threads(traffic));
        let streams = machine.streams(results.bytes());
        let target = Target { lent, emit, width, streams, machine, threads };
        if width == 0 {
            target.emit_nothings(&relative_nest([results.layout()]));
        } else if len > 0 {
            fill(&target);
        }
    }
    // SAFETY: every position was written, and the stores have ended.
    Ok(unsafe { results.finish() })
}

impl Target<'_> {
    /// Values of no size have no bytes to move, but an adaptor must still see each of them.
    fn emit_nothings(&self, nest: &LoopNest<1>) {
        let (step, nothing) = (nest.inner().strides[0], NonNull::dangling().as_ptr());
        Stores::scope(Isa::new(self.machine.simd()), false, &mut |mut stores| {
            nest.offsets().for_each_run(|run| {
                (self.emit)(&mut stores, run.offsets[0], step, run.len, nothing)
            });
        });
    }

    /// Shares `0..len` among the threads, giving each a spool for runs with the given step.
    pub fn divide(
        &self,
        len: usize,
        step: isize,
        work: &(dyn Fn(&mut Spool<'_, '_>, Range<usize>) + Sync),
    ) {
        self.threads.divide(len, &|range| {
            Stores::scope(Isa::new(self.machine.simd()), self.streams, &mut |mut stores| {
                let mut stage = Stage::uninit();
                let mut spool = Spool::new(self, step, &mut stores, &mut stage);
                work(&mut spool, range.clone());
                spool.flush();
            });
        });
    }

    /// Copies an input to the block of the output that starts at `offset`.
    ///
    /// # Safety
    /// `traversal` was planned for that block, the input whose first element is `first`, and the
    /// target's width. The input is readable.
    pub unsafe fn copy_block(&self, traversal: &Traversal<2>, first: Address, offset: isize) {
        // SAFETY: the caller's duty.
        unsafe {
            match self.lent {
                Some(output) => {
                    let block = Address::of(output.bytes(offset, self.width));
                    bytes::copy(traversal, [block, first], self.threads)
                }
                None => emit::copy(traversal, first, offset, self.emit, self.streams, self.threads),
            }
        }
    }
}
