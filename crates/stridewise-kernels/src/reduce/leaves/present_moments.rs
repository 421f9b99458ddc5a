//! The moments of the values that are not NaN.

use std::marker::PhantomData;

use fearless_simd::{ExtractToken, Select, SimdBase, SimdFloat};

use super::cells::FloatCell;
use super::fold::Fold;
use super::moments::{Moments, about, merged, of_one};
use super::vector::{Span, VectorFold};
use crate::engine::{Number, Vectors, in_own_frame};

/// The squares about one of `n` values may be `n` times those about their mean, and their errors too. An `f32` has
/// no digits to spare, so its pivot moves to the mean this often.
const CENTRED_STEPS: usize = 4;

/// A total with a count of 0 has no meaning in its other numbers.
#[derive(Clone, Copy)]
pub(super) struct PresentDeviations<F>(pub PhantomData<F>);

impl<F: Number> Fold for PresentDeviations<F> {
    type Value = F;
    type Total = Moments;

    #[inline(always)]
    fn lift(&self, value: F, _: usize) -> Moments {
        let value = value.cast::<f64>();
        let [_, origin, sum, squares] = of_one(value);
        [if value.is_nan() { 0.0 } else { 1.0 }, origin, sum, squares]
    }

    #[inline(always)]
    fn combine(&self, a: Moments, b: Moments) -> Moments {
        let both = merged(a, b);
        let pick = |at: usize| {
            if a[0] == 0.0 {
                b[at]
            } else if b[0] == 0.0 {
                a[at]
            } else {
                both[at]
            }
        };
        [both[0], pick(1), pick(2), pick(3)]
    }
}

/// The part is the pivots, the sums of the deviations, those of their squares, and the counts. Any
/// sample could be NaN, so a slot's pivot starts as its first number.
impl<F: FloatCell> VectorFold<4> for PresentDeviations<F> {
    type Cell = F;
    type Vector<S: Vectors> = F::Floats<S>;
    const DEPTH: usize = 64;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[F]) -> F::Floats<S> {
        simd.load(values)
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        _: impl Fn(usize) -> F::Floats<S>,
        _: bool,
    ) -> [F::Floats<S>; 4] {
        [SimdBase::splat(simd, F::zeroed()); 4]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [pivots, sums, squares, counts]: [F::Floats<S>; 4],
        values: F::Floats<S>,
        number: usize,
    ) -> [F::Floats<S>; 4] {
        let (simd, missing) = (values.token(), values.is_nan());
        let (zero, one) =
            (F::Floats::splat(simd, F::zeroed()), F::Floats::splat(simd, F::from_f32(1.0)));
        let pivots = (counts.simd_eq(zero) & values.is_finite()).select(values, pivots);
        let deviations = missing.select(zero, values - pivots);
        let (sums, counts) = (sums + deviations, counts + missing.select(zero, one));
        let part = [pivots, sums, squares + deviations * deviations, counts];
        if size_of::<F>() > 4 || number % CENTRED_STEPS < CENTRED_STEPS - 1 {
            return part;
        }
        in_own_frame!(simd, {
            let means = pivots + sums / counts;
            moved::<S, F>(part, means.is_finite().select(means, pivots))
        })
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, simd: S, _: [F::Floats<S>; 4]) -> Option<F::Floats<S>> {
        Some(SimdBase::splat(simd, F::from_f32(f32::NAN)))
    }

    #[inline(always)]
    fn widen(&self, [pivot, sum, squares, count]: [F; 4], _: Span) -> Moments {
        about(pivot.cast(), sum.cast(), squares.cast(), count.cast())
    }

    /// The slots are first brought to one pivot, near their common mean.
    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        part @ [pivots, sums, _, counts]: [F::Floats<S>; 4],
        _: usize,
        _: impl Fn(usize) -> usize,
    ) -> Moments {
        let count: f64 = counts.reduce_sum().cast();
        let mean = (pivots * counts + sums).reduce_sum().cast::<f64>() / count;
        let pivot = F::from_f64(if mean.is_finite() { mean } else { 0.0 });
        let [_, sums, squares, _] = moved::<S, F>(part, SimdBase::splat(pivots.token(), pivot));
        about(pivot.cast(), sums.reduce_sum().cast(), squares.reduce_sum().cast(), count)
    }
}

/// The same part, about other pivots.
#[inline(always)]
fn moved<S: Vectors, F: FloatCell>(
    [old, sums, squares, counts]: [F::Floats<S>; 4],
    pivots: F::Floats<S>,
) -> [F::Floats<S>; 4] {
    let shifts = old - pivots;
    let shifted = sums + counts * shifts;
    [pivots, shifted, squares + shifts * (sums + shifted), counts]
}
