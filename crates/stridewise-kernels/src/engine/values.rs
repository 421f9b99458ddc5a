//! Running a traversal with a closure that makes each output value from the inputs.

use std::{array, mem::MaybeUninit};

use stridewise_index::LoopNest;
use stridewise_layout::Layout;
use stridewise_output::plumbing::Sink;

use super::{
    Order, Stores, Traversal, WIDEST_STAGED_VALUE, for_each_in_order, is_tiny, relative_nest,
    tiles::Batch,
};
use crate::{Machine, Threads, arch::Isa, operand::Address, tuning::BULK_LEN};

/// Makes one value. Like the operands, its inputs are numbered from 1.
pub(crate) trait Formula<const N: usize>: Sync {
    type Value;
    /// The size of each input's elements.
    const WIDTHS: [usize; N];

    /// Whether runs should go through [`bulk`](Self::bulk).
    const BULK: bool = false;

    /// Writes the first `values.len()` values, at most [`BULK_LEN`].
    ///
    /// # Safety
    /// As for [`at`](Self::at), for each index.
    #[inline(always)]
    unsafe fn bulk(
        &self,
        _isa: Isa,
        inputs: [*const u8; N],
        values: &mut [MaybeUninit<Self::Value>],
    ) {
        for (index, value) in values.iter_mut().enumerate() {
            // SAFETY: the caller's duty.
            value.write(unsafe { self.at(inputs, index) });
        }
    }

    /// The value from the elements `index` places after `inputs`.
    ///
    /// # Safety
    /// Those are aligned, readable elements of the inputs' types.
    unsafe fn at(&self, inputs: [*const u8; N], index: usize) -> Self::Value;
}

/// A sink, its inputs and the formula between them.
pub(crate) struct Elementwise<'e, S, F, const N: usize> {
    pub sink: &'e S,
    /// Each input's first element. Entry 0 is unused.
    pub firsts: [Address; N],
    pub formula: &'e F,
}

impl<S, F, const N: usize> Clone for Elementwise<'_, S, F, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S, F, const N: usize> Copy for Elementwise<'_, S, F, N> {}

impl<S: Sink + Sync, F: Formula<N, Value = S::Value>, const N: usize> Elementwise<'_, S, F, N> {
    /// Whether [`in_order`](Self::in_order) is the way to run: it needs no plan.
    #[inline(always)]
    pub fn needs_order(&self, machine: impl FnOnce() -> Machine) -> bool {
        is_tiny(self.sink.layout().len(), machine) || self.sink.check_disjoint().is_err()
    }

    /// Writes every position, in logical order, on this thread.
    ///
    /// # Safety
    /// `layouts` are the sink's and the inputs', and have one shape. The inputs are readable, of
    /// the formula's types, and have no uninitialised byte. No other thread has the sink.
    #[inline(always)]
    pub unsafe fn in_order(&self, layouts: [&Layout; N]) {
        let (this, base) = (*self, self.sink.layout().offset());
        // SAFETY: the caller's duty.
        for_each_in_order(layouts, move |offsets| unsafe { this.put(base, offsets) });
    }

    /// Writes every position.
    ///
    /// # Safety
    /// As for [`in_order`](Self::in_order); `traversal` was planned for those layouts and the
    /// formula's widths, and the sink's places are disjoint.
    pub unsafe fn run(
        &self,
        traversal: &Traversal<N>,
        layouts: [&Layout; N],
        threads: Threads<'_>,
    ) {
        let (machine, base) = (traversal.machine, self.sink.layout().offset());
        let (isa, threads) = (Isa::new(machine.simd()), traversal.useful(threads, S::WIDTH));
        let streams = traversal.streams(S::WIDTH);
        let by_runs = |nest: &LoopNest<N>| {
            threads.divide(nest.len(), &|positions| {
                let walk = nest.offsets().within(positions);
                if nest.inner().strides != [1; N] {
                    // SAFETY: the caller's duty; each thread has its own positions.
                    return walk.for_each(|offsets| unsafe { self.put(base, offsets) });
                }
                Stores::scope(isa, streams, &mut |mut stores| {
                    // SAFETY: as above, and a run is contiguous in every operand.
                    walk.clone().for_each_run(|run| unsafe {
                        self.put_run(
                            &mut stores,
                            base + run.offsets[0],
                            1,
                            run.len,
                            self.inputs_at(run.offsets),
                        );
                    });
                });
            });
        };
        match &traversal.order {
            Order::Runs(nest) => by_runs(nest),
            Order::Tiles(_) if F::WIDTHS.iter().any(|&width| width > WIDEST_STAGED_VALUE) => {
                by_runs(&relative_nest(layouts).into_memory_order());
            }
            Order::Tiles(tiling) => threads.divide(tiling.count, &|numbers| {
                let consume = |batch: &Batch<'_, N>, stores: &mut Stores<'_>| {
                    for row in batch.rows() {
                        let (offset, inputs) = batch.row(row);
                        stores.chain = batch.chain(row);
                        // SAFETY: the caller's duty; each thread has its own tiles.
                        unsafe {
                            self.put_run(stores, base + offset, batch.step, batch.len, inputs)
                        };
                    }
                };
                let prefetches = machine.prefetches(traversal.input_bytes());
                // SAFETY: the caller's duty.
                Stores::scope(isa, streams, &mut |stores| unsafe {
                    tiling.stage(self.firsts, numbers.clone(), false, prefetches, stores, &consume);
                });
            }),
        }
    }

    #[inline(always)]
    fn inputs_at(&self, offsets: [isize; N]) -> [*const u8; N] {
        array::from_fn(|at| self.firsts[at].bytes(offsets[at], F::WIDTHS[at]).cast_const())
    }

    /// # Safety
    /// `offsets` are one position's, which no other thread has.
    #[inline(always)]
    unsafe fn put(&self, base: isize, offsets: [isize; N]) {
        // SAFETY: the caller's duty.
        unsafe { self.sink.put(base + offsets[0], self.formula.at(self.inputs_at(offsets), 0)) }
    }

    /// # Safety
    /// The duties of [`Sink::put_run`], and each of `inputs` starts `len` contiguous elements.
    #[inline]
    unsafe fn put_run(
        &self,
        stores: &mut Stores<'_>,
        first: isize,
        step: isize,
        len: usize,
        inputs: [*const u8; N],
    ) {
        let formula = self.formula;
        if F::BULK {
            let mut values = [const { MaybeUninit::uninit() }; BULK_LEN];
            for done in (0..len).step_by(BULK_LEN) {
                let values = &mut values[..BULK_LEN.min(len - done)];
                let inputs = array::from_fn(|at| inputs[at].wrapping_add(done * F::WIDTHS[at]));
                // SAFETY: the caller's duty; `bulk` writes each value, and each is read once.
                unsafe {
                    formula.bulk(stores.isa(), inputs, values);
                    let (first, made) = (first + done as isize * step, values.as_ptr());
                    self.sink.put_run(stores, first, step, values.len(), move |index| {
                        made.add(index).read().assume_init()
                    });
                }
            }
            return;
        }
        // SAFETY: the caller's duty.
        unsafe {
            self.sink.put_run(
                stores,
                first,
                step,
                len,
                #[inline(always)]
                move |index| formula.at(inputs, index),
            )
        }
    }
}
