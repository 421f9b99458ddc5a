//! The mean and the squared deviations of a lane, in one pass.
//!
//! A part holds deviations from a pivot near its values. Those are small whatever the mean, so a
//! narrow type will do. Parts are merged in `f64`.

use std::marker::PhantomData;

use fearless_simd::{Select, SimdBase, SimdFloat};

use super::cells::{FloatCell, load_as};
use super::fold::Fold;
use super::vector::{Span, VectorFold};
use crate::engine::{Number, Vectors};

/// A count, an origin among the values, the sum of the deviations from that, and the sum of the squared
/// deviations from the mean. A mean of its own would be rounded at the level of the values, which is
/// too coarse where they lie close together.
pub(super) type Moments = [f64; 4];

/// Of one value. If that is not finite it has no variance, but the mean is still right.
#[inline(always)]
pub(super) fn of_one(value: f64) -> Moments {
    let origin = if value.is_finite() { value } else { 0.0 };
    [1.0, origin, value - origin, (value * 0.0).abs()]
}

/// From `count` deviations from `pivot`: their sum and that of their squares.
#[inline(always)]
pub(super) fn about(pivot: f64, sum: f64, squares: f64, count: f64) -> Moments {
    // Scaling the squares up, rather than the sum down, leaves exactly 0 for equal values.
    [count, pivot, sum, (squares * count - sum * sum) * (1.0 / count)]
}

/// Chan's update.
#[inline(always)]
pub(super) fn merged(
    [count, origin, sum, squares]: Moments,
    [more, other_origin, other_sum, other_squares]: Moments,
) -> Moments {
    let (pairs, gap) = (count * more, other_origin - origin);
    // The distance between the means, times `pairs`.
    let apart = (other_sum * count - sum * more) + gap * pairs;
    let between = apart * (apart / (pairs * (count + more)));
    // From the point between the origins that is nearest 0, the mean is as accurate as a plain sum's.
    let lesser = |a: f64, b: f64| if a < b { a } else { b };
    let greater = |a: f64, b: f64| if a > b { a } else { b };
    let common = greater(lesser(origin, other_origin), lesser(greater(origin, other_origin), 0.0));
    let moved = (origin - common) * count + (other_origin - common) * more;
    [count + more, common, sum + (other_sum + moved), squares + (other_squares + between)]
}

/// Finds the moments of `T`s, with deviations of type `F`.
#[derive(Clone, Copy)]
pub(super) struct Deviations<T, F> {
    /// Adding this to a pivot and taking it off again rounds it.
    rounding: f32,
    types: PhantomData<(T, F)>,
}

impl<T, F> Deviations<T, F> {
    pub const OF_FLOATS: Self = Deviations { rounding: 0.0, types: PhantomData };
    /// With a whole pivot, the sum of the deviations is exact.
    pub const OF_INTEGERS: Self = Deviations { rounding: (3_u64 << 51) as f32, types: PhantomData };
    /// The same in `f32`, which is exact for a part of bytes.
    pub const OF_BYTES: Self = Deviations { rounding: (3 << 22) as f32, types: PhantomData };
}

impl<T: Number, F: Number> Fold for Deviations<T, F> {
    type Value = T;
    type Total = Moments;

    #[inline(always)]
    fn lift(&self, value: T, _: usize) -> Moments {
        of_one(value.cast())
    }

    #[inline(always)]
    fn combine(&self, a: Moments, b: Moments) -> Moments {
        merged(a, b)
    }
}

/// The part is the pivots, the sums of the deviations, and those of their squares.
impl<T: Number, F: FloatCell> VectorFold<3> for Deviations<T, F> {
    type Cell = F;
    type Vector<S: Vectors> = F::Floats<S>;
    /// An `f32` holds the sum of 128 squares of bytes exactly.
    const DEPTH: usize = if size_of::<T>() == 1 { 128 } else { 32 };

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[T]) -> F::Floats<S> {
        load_as(simd, values)
    }

    /// The pivot is the mean of an eighth of the values. So the squares about it are at most nine
    /// times those about the true mean, and little is lost in subtracting the difference.
    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        sample: impl Fn(usize) -> F::Floats<S>,
        one_lane: bool,
    ) -> [F::Floats<S>; 3] {
        let zeros = F::Floats::splat(simd, F::zeroed());
        let mut pivots = ((sample(0) + sample(1)) + (sample(2) + sample(3))) * F::from_f32(0.25);
        if one_lane {
            let share = F::from_f64(1.0 / F::Floats::<S>::LEN as f64);
            pivots = SimdBase::splat(simd, pivots.reduce_sum().times(share));
        }
        let rounding = F::from_f32(self.rounding);
        [pivots.is_finite().select(pivots + rounding - rounding, zeros), zeros, zeros]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [pivots, sums, squares]: [F::Floats<S>; 3],
        values: F::Floats<S>,
        _: usize,
    ) -> [F::Floats<S>; 3] {
        let deviations = values - pivots;
        [pivots, sums + deviations, squares + deviations * deviations]
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, _: S, [pivots, ..]: [F::Floats<S>; 3]) -> Option<F::Floats<S>> {
        Some(pivots)
    }

    #[inline(always)]
    fn widen(&self, [pivot, sum, squares]: [F; 3], span: Span) -> Moments {
        about(pivot.cast(), sum.cast(), squares.cast(), span.count as f64)
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [pivots, sums, squares]: [F::Floats<S>; 3],
        count: usize,
        _: impl Fn(usize) -> usize,
    ) -> Moments {
        let squares = match size_of::<T>() {
            1 => squares
                .as_slice()
                .iter()
                .fold(0_i32, |sum, cell| sum.wrapping_add(cell.cast()))
                .cast(),
            _ => squares.reduce_sum().cast(),
        };
        about(pivots[0].cast(), sums.reduce_sum().cast(), squares, count as f64)
    }
}
