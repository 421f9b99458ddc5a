//! The moments of integers that lie so close together that `f64` cannot tell them apart.
//!
//! Each is first taken from a pivot, exactly. The subtraction may wrap, because the difference is
//! known to be small.

use std::marker::PhantomData;

use fearless_simd::{Bytes, SimdBase, f64x4, i64x4};

use super::{
    fold::Fold,
    moments::{Moments, about, merged},
    vector::{Span, VectorFold},
};
use crate::arch::Vectors;
use crate::number::Key;

/// The bits of a pivot, and then those of the moments of the differences from it.
pub(super) type Pivoted = [u64; 5];

#[inline(always)]
fn joined(pivot: i128, moments: Moments) -> Pivoted {
    let [count, mean, squares] = moments.map(f64::to_bits);
    [pivot as u64, (pivot >> 64) as u64, count, mean, squares]
}

#[inline(always)]
pub(super) fn parted([low, high, moments @ ..]: Pivoted) -> (i128, Moments) {
    (i128::from(high) << 64 | i128::from(low), moments.map(f64::from_bits))
}

/// `K` is the signed integer of the values' size.
#[derive(Clone, Copy)]
pub(super) struct Differences<K>(pub PhantomData<K>);

impl<K: Key> Fold for Differences<K> {
    type Value = K;
    type Total = Pivoted;

    #[inline(always)]
    fn lift(&self, value: K, _: usize) -> Pivoted {
        joined(value.cast(), [1.0, 0.0, 0.0])
    }

    #[inline(always)]
    fn combine(&self, a: Pivoted, b: Pivoted) -> Pivoted {
        let ((pivot, moments), (other, [count, mean, squares])) = (parted(a), parted(b));
        let distance: f64 = K::from_i128(other).minus(K::from_i128(pivot)).cast();
        joined(pivot, merged(moments, [count, mean + distance, squares]))
    }
}

/// The part is the pivots, and the bits of the sums of the differences and of their squares.
impl VectorFold<3> for Differences<i64> {
    type Cell = i64;
    type Vector<S: Vectors> = i64x4<S>;
    const DEPTH: usize = 32;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[i64]) -> i64x4<S> {
        i64x4::from_slice(simd, values)
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        sample: impl Fn(usize) -> i64x4<S>,
        one_lane: bool,
    ) -> [i64x4<S>; 3] {
        let zeros = i64x4::splat(simd, 0);
        [if one_lane { i64x4::splat(simd, sample(0)[0]) } else { sample(0) }, zeros, zeros]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [pivots, sums, squares]: [i64x4<S>; 3],
        values: i64x4<S>,
        _: usize,
    ) -> [i64x4<S>; 3] {
        let exact = values - pivots;
        let differences = f64x4::from_fn(values.simd, |slot| exact[slot] as f64);
        let sums = sums.bitcast::<f64x4<S>>() + differences;
        let squares = squares.bitcast::<f64x4<S>>() + differences * differences;
        [pivots, sums.bitcast(), squares.bitcast()]
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, _: S, [pivots, ..]: [i64x4<S>; 3]) -> Option<i64x4<S>> {
        Some(pivots)
    }

    #[inline(always)]
    fn widen(&self, [pivot, sum, squares]: [i64; 3], span: Span) -> Pivoted {
        joined(
            pivot.into(),
            about(0.0, bytemuck::cast(sum), bytemuck::cast(squares), span.count as f64),
        )
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [pivots, sums, squares]: [i64x4<S>; 3],
        count: usize,
        _: impl Fn(usize) -> usize,
    ) -> Pivoted {
        let (sums, squares) = (sums.bitcast::<f64x4<S>>(), squares.bitcast::<f64x4<S>>());
        joined(pivots[0].into(), about(0.0, sums.reduce_sum(), squares.reduce_sum(), count as f64))
    }
}
