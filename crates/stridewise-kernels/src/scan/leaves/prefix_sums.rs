//! Running sums of floats, eight at a time.
//!
//! Each round adds the last sum of a block's left half to all of its right half (Sklansky's order).
//! So each result is the one before some block plus a sum inside that block. That keeps what people
//! rely on when they search such sums: a value that is not negative never makes them fall, and a
//! zero never changes them. The usual shifted additions do not.

use std::marker::PhantomData;

use fearless_simd::{Select, Simd, SimdBase, SimdFloat, f64x8};

use super::loops::{Scanner, Sweep, SweepOf, each_row, one_by_one};
use crate::engine::{Number, Rows, prefetch_ahead, prefetch_near, two_to, with_simd};

/// Adds floats of type `F` in `f64`, and rounds each sum to an `F`.
pub(super) struct PrefixSums<F>(pub PhantomData<F>);

impl<F: Number> Scanner for PrefixSums<F> {
    type Value = F;
    type Carry = f64;
    type Result = F;
    const PREFETCHES: bool = true;

    #[inline(always)]
    fn lift(&self, value: F) -> f64 {
        value.cast()
    }

    #[inline(always)]
    fn combine(&self, earlier: f64, later: f64) -> f64 {
        earlier + later
    }

    #[inline(always)]
    fn lower(&self, sum: f64) -> F {
        sum.cast()
    }

    fn along(&self, rows: Rows<'_, F>, sweep: &mut SweepOf<'_, Self>) {
        if rows.len() < 8 {
            return short_rows(self, rows, sweep);
        }
        let (isa, fresh, bases) = (sweep.isa, sweep.fresh, sweep.bases);
        let lanes = sweep.carries.iter_mut().zip(sweep.results.chunks_mut(sweep.pitch));
        with_simd!(isa, widest, |simd| for (lane, (carry, results)) in lanes.enumerate() {
            let (blocks, rest) = rows.row(lane).as_chunks::<8>();
            let (whole, ragged) = results.split_at_mut(8 * blocks.len());
            // -0 is the identity of addition; +0 would turn a sum of -0s positive.
            let mut last = if fresh { -0.0 } else { *carry };
            let base = bases.map_or(-0.0, |bases| bases[lane]);
            for (values, results) in blocks.iter().zip(whole.as_chunks_mut::<8>().0) {
                prefetch_near(values.as_ptr().cast::<u8>().wrapping_offset(rows.ahead()));
                let sums = sums_of_eight(simd, load(simd, values));
                store(sums + last + base, results);
                last += sums[7];
            }
            *carry = if rest.is_empty() {
                last
            } else {
                one_by_one(self, Some(base), Some(last), rest, ragged)
            };
        });
    }

    fn across(&self, rows: Rows<'_, F>, sweep: &mut SweepOf<'_, Self>) {
        let (carries, bases) = (&mut sweep.carries[..rows.len()], sweep.bases);
        if sweep.fresh {
            carries.fill(-0.0);
        }
        let places = sweep.results.chunks_mut(sweep.pitch).take(rows.count());
        with_simd!(sweep.isa, widest, |simd| for (row, results) in places.enumerate() {
            let (values, body) = (rows.row(row), rows.len() / 16 * 16);
            let lines = values.as_chunks::<16>().0.iter().zip(results.as_chunks_mut::<16>().0);
            let lines = lines.zip(carries.as_chunks_mut::<16>().0);
            for (line, ((values, results), carries)) in lines.enumerate() {
                prefetch_ahead(values, rows.ahead());
                for half in [0, 8] {
                    let carries = &mut carries[half..][..8];
                    let mut sums = f64x8::from_slice(simd, carries) + load(simd, &values[half..]);
                    sums.store_slice(carries);
                    if let Some(bases) = bases {
                        sums += f64x8::from_slice(simd, &bases[16 * line + half..][..8]);
                    }
                    store(sums, &mut results[half..]);
                }
            }
            for lane in body..values.len() {
                carries[lane] += self.lift(values[lane]);
                results[lane] = self.result(bases.map(|bases| bases[lane]), carries[lane]);
            }
        });
    }
}

/// Rows with no block. Whole ones of a point's or a pixel's length get loops with no overhead.
#[inline(never)]
fn short_rows<F: Number>(sums: &PrefixSums<F>, rows: Rows<'_, F>, sweep: &mut Sweep<'_, f64, F>) {
    #[inline(always)]
    fn whole<F: Number>(values: &[F], len: usize, sweep: &mut Sweep<'_, f64, F>, ahead: isize) {
        let rows = values.chunks_exact(len).zip(sweep.results.chunks_exact_mut(len));
        for ((values, results), carry) in rows.zip(&mut *sweep.carries) {
            prefetch_near(values.as_ptr().cast::<u8>().wrapping_offset(ahead));
            *carry = one_by_one(&PrefixSums(PhantomData), None, None, values, results);
        }
    }
    let is_whole = sweep.fresh && sweep.bases.is_none() && sweep.pitch == rows.len();
    match (rows.flat().filter(|_| is_whole), rows.len()) {
        (Some(values), 2) => whole(values, 2, sweep, rows.ahead()),
        (Some(values), 3) => whole(values, 3, sweep, rows.ahead()),
        (Some(values), 4) => whole(values, 4, sweep, rows.ahead()),
        (Some(values), len @ ..8) => whole(values, len, sweep, rows.ahead()),
        _ => each_row(sums, rows, sweep),
    }
}

#[inline(always)]
fn load<S: Simd, F: Number>(simd: S, values: &[F]) -> f64x8<S> {
    let values = &values[..8];
    f64x8::from_fn(simd, |slot| values[slot].cast())
}

#[inline(always)]
fn store<S: Simd, F: Number>(sums: f64x8<S>, results: &mut [F]) {
    for (slot, result) in results[..8].iter_mut().enumerate() {
        *result = sums[slot].cast();
    }
}

/// Carries the sum, and a scaled one that cannot overflow for when it has. It adds in the order of
/// [`PrefixSums`], so redoing a scan for the sake of one lane leaves the others' bits as they were.
pub(super) struct TwoSums;

impl Scanner for TwoSums {
    type Value = f64;
    type Carry = [f64; 2];
    type Result = f64;

    #[inline(always)]
    fn lift(&self, value: f64) -> [f64; 2] {
        [value, value * two_to(-64)]
    }

    #[inline(always)]
    fn combine(&self, earlier: [f64; 2], later: [f64; 2]) -> [f64; 2] {
        [earlier[0] + later[0], earlier[1] + later[1]]
    }

    #[inline(always)]
    fn lower(&self, [sum, scaled]: [f64; 2]) -> f64 {
        if sum.is_finite() { sum } else { scaled * two_to(64) }
    }

    fn along(&self, rows: Rows<'_, f64>, sweep: &mut SweepOf<'_, Self>) {
        let (isa, fresh, bases) = (sweep.isa, sweep.fresh, sweep.bases);
        let lanes = sweep.carries.iter_mut().zip(sweep.results.chunks_mut(sweep.pitch));
        with_simd!(isa, |simd| for (lane, (carry, results)) in lanes.enumerate() {
            let (blocks, rest) = rows.row(lane).as_chunks::<8>();
            let (whole, ragged) = results.split_at_mut(8 * blocks.len());
            let mut last = if fresh { [-0.0; 2] } else { *carry };
            let base = bases.map_or([-0.0; 2], |bases| bases[lane]);
            for (values, results) in blocks.iter().zip(whole.as_chunks_mut::<8>().0) {
                let values = load(simd, values);
                let plain = sums_of_eight(simd, values) + last[0];
                let scaled = sums_of_eight(simd, values * two_to(-64)) + last[1];
                last = [plain[7], scaled[7]];
                let (plain, scaled) = (plain + base[0], scaled + base[1]);
                store(plain.is_finite().select(plain, scaled * two_to(64)), results);
            }
            *carry = match rest {
                [] => last,
                _ => one_by_one(self, Some(base), Some(last), rest, ragged),
            };
        });
    }
}

#[inline(always)]
fn sums_of_eight<S: Simd>(simd: S, values: f64x8<S>) -> f64x8<S> {
    let mut sums = values + f64x8::splat(simd, -0.0).slide_within_blocks::<1>(values);
    for half in [2, 4] {
        let before =
            |slot: usize| if slot & half == 0 { -0.0 } else { sums[slot / half * half - 1] };
        sums += f64x8::from_fn(simd, before);
    }
    sums
}
