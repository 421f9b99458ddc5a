//! Running sums of floats, eight at a time.
//!
//! Each round adds the last sum of a block's left half to all of its right half (Sklansky's order).
//! So each result is the one before some block plus a sum inside that block. That keeps what people
//! rely on when they search such sums: a value that is not negative never makes them fall, and a
//! zero never changes them. The usual shifted additions do not.

use std::marker::PhantomData;

use fearless_simd::{Simd, SimdBase, f64x8};

use super::loops::{Scanner, Sweep, add_bases, one_by_one};
use crate::{
    arch::{prefetch_near, with_simd},
    mover::Rows,
    number::Number,
};

/// Adds floats of type `F` in `f64`.
pub(super) struct PrefixSums<F>(pub PhantomData<F>);

impl<F: Number> Scanner for PrefixSums<F> {
    type Value = F;
    type Carry = f64;
    const IS_TUNED: bool = true;

    #[inline(always)]
    fn lift(&self, value: F) -> f64 {
        value.cast()
    }

    #[inline(always)]
    fn combine(&self, earlier: f64, later: f64) -> f64 {
        earlier + later
    }

    fn along(&self, rows: Rows<'_, F>, sweep: &mut Sweep<'_, f64>) {
        let (isa, fresh, bases) = (sweep.isa, sweep.fresh, sweep.bases);
        let lanes = sweep.carries.iter_mut().zip(sweep.results.chunks_mut(sweep.pitch));
        with_simd!(isa, widest, |simd| for (lane, (carry, results)) in lanes.enumerate() {
            let (blocks, rest) = rows.row(lane).as_chunks::<8>();
            let (whole, ragged) = results.split_at_mut(8 * blocks.len());
            // -0 is the identity of addition; +0 would turn a sum of -0s positive.
            let mut last = f64x8::splat(simd, if fresh { -0.0 } else { *carry });
            let base = bases.map_or(-0.0, |bases| bases[lane]);
            for (values, results) in blocks.iter().zip(whole.as_chunks_mut::<8>().0) {
                prefetch_near(values.as_ptr().cast::<u8>().wrapping_offset(rows.ahead()));
                let sums = sums_of_eight(simd, values);
                (last + sums + base).store_array(results);
                last += sums[7];
            }
            *carry = if rest.is_empty() {
                last[0]
            } else {
                one_by_one(self, Some(last[0]), rest, ragged)
            };
            ragged[..rest.len()].iter_mut().for_each(|result| *result += base);
        });
    }
}

/// The order of [`PrefixSums`] for any scanner, so that redoing a scan for the sake of one lane
/// leaves the others' bits as they were.
pub(super) fn in_blocks<S: Scanner>(
    scanner: &S,
    rows: Rows<'_, S::Value>,
    sweep: &mut Sweep<'_, S::Carry>,
) {
    let lanes = sweep.carries.iter_mut().zip(sweep.results.chunks_mut(sweep.pitch));
    for (lane, (carry, results)) in lanes.enumerate() {
        let (blocks, rest) = rows.row(lane).as_chunks::<8>();
        let (whole, ragged) = results.split_at_mut(8 * blocks.len());
        let mut last = (!sweep.fresh).then_some(*carry);
        for (values, results) in blocks.iter().zip(whole.as_chunks_mut::<8>().0) {
            let mut sums = values.map(|value| scanner.lift(value));
            for half in [1, 2, 4] {
                for at in (0..8).filter(|at| at & half != 0) {
                    sums[at] = scanner.combine(sums[at / half * half - 1], sums[at]);
                }
            }
            *results = last.map_or(sums, |last| sums.map(|sum| scanner.combine(last, sum)));
            last = Some(results[7]);
        }
        *carry = match last {
            Some(last) if rest.is_empty() => last,
            last => one_by_one(scanner, last, rest, ragged),
        };
    }
    add_bases(scanner, [rows.count(), rows.len()], sweep);
}

#[inline(always)]
fn sums_of_eight<S: Simd, F: Number>(simd: S, values: &[F; 8]) -> f64x8<S> {
    let values = f64x8::from_fn(simd, |slot| values[slot].cast());
    let mut sums = values + f64x8::splat(simd, -0.0).slide_within_blocks::<1>(values);
    for half in [2, 4] {
        let before =
            |slot: usize| if slot & half == 0 { -0.0 } else { sums[slot / half * half - 1] };
        sums += f64x8::from_fn(simd, before);
    }
    sums
}
