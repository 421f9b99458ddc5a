//! Sums, means and norms that leave out NaNs. A total has the count of the other values too.

use std::marker::PhantomData;

use fearless_simd::{ExtractToken, Select, SimdBase, SimdFloat};

use super::cells::FloatCell;
use super::fold::Fold;
use super::narrow::narrow;
use super::reducer::{Divisor, Finish, Reducer};
use super::rescue::{NO_VALUES, SHIFT, TOO_SMALL, least_mean_square, scaling};
use super::vector::{Span, VectorFold};
use super::vectorised::Vectorised;
use crate::engine::{Isa, Loader, Number, Tile, Vectors, each_value, two_to};

const IN_F32: Reducer = Reducer::vectors(&Vectorised(Present::<f32>(PhantomData)));
const IN_F64: Reducer = Reducer::vectors(&Vectorised(Present::<f64>(PhantomData)));

/// The sum of floats, or their mean.
pub(super) const fn sum<T: Number, const MEAN: bool>() -> Reducer {
    let exact = const { &Quotient::<MEAN>(1.0) };
    match size_of::<T>() {
        8 => IN_F64.finishing(exact).retrying(
            const {
                let rescale = const { &Quotient::<MEAN>(two_to(SHIFT)) };
                &[IN_F64.loading(scaling::<{ -SHIFT }>()).finishing(rescale)]
            },
        ),
        _ => IN_F32
            .with_narrow(const { &narrow::<2, MEAN>(careful::<f32, MEAN>()) })
            .loading(Loader::casting::<T, f32>())
            .finishing(exact)
            .retrying(careful::<T, MEAN>()),
    }
}

const fn careful<T: Number, const MEAN: bool>() -> &'static [Reducer] {
    const { &[IN_F64.loading(Loader::casting::<T, f64>()).finishing(&Quotient::<MEAN>(1.0))] }
}

/// A norm of floats.
pub(super) const fn norm<T: Number, const SQUARED: bool>() -> Reducer {
    match size_of::<T>() {
        8 => powers::<f64, SQUARED, 0>().retrying(
            const { &[powers::<f64, SQUARED, { -SHIFT }>(), powers::<f64, SQUARED, SHIFT>()] },
        ),
        _ => powers::<T, SQUARED, 0>(),
    }
}

/// The norm, from values that are first multiplied by 2 to the power of `EXPONENT`.
const fn powers<T: Number, const SQUARED: bool, const EXPONENT: i32>() -> Reducer {
    fn load<T: Number, const SQUARED: bool, const EXPONENT: i32>(
        isa: Isa,
        tile: &Tile<'_>,
        room: &mut [u8],
    ) {
        each_value(isa, tile, room, |value: T| {
            let value = value.cast::<f64>() * const { two_to(EXPONENT) };
            if SQUARED { value * value } else { value.abs() }
        });
    }
    let finish = const {
        let may_underflow = SQUARED && EXPONENT == 0 && size_of::<T>() == 8;
        let least = if may_underflow { least_mean_square::<f64>() } else { 0.0 };
        &Norm::<SQUARED> { least, scale: two_to(-EXPONENT) }
    };
    IN_F64.loading(Some(Loader::new::<f64>(load::<T, SQUARED, EXPONENT>))).finishing(finish)
}

/// Adds the `F`s that are not NaN, and counts them.
#[derive(Clone, Copy)]
struct Present<F>(PhantomData<F>);

impl<F: Number> Fold for Present<F> {
    type Value = F;
    type Total = [f64; 2];

    #[inline(always)]
    fn lift(&self, value: F, _: usize) -> [f64; 2] {
        let value = value.cast::<f64>();
        if value.is_nan() { [-0.0, 0.0] } else { [value, 1.0] }
    }

    #[inline(always)]
    fn combine(&self, a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }
}

impl<F: FloatCell> VectorFold<2> for Present<F> {
    type Cell = F;
    type Vector<S: Vectors> = F::Floats<S>;
    /// As for a plain sum.
    const DEPTH: usize = 24;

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
    ) -> [F::Floats<S>; 2] {
        [SimdBase::splat(simd, F::from_f32(-0.0)), SimdBase::splat(simd, F::zeroed())]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [sums, counts]: [F::Floats<S>; 2],
        values: F::Floats<S>,
        _: usize,
    ) -> [F::Floats<S>; 2] {
        let (simd, missing) = (values.token(), values.is_nan());
        let (nothing, one) =
            (F::Floats::splat(simd, F::from_f32(-0.0)), F::Floats::splat(simd, F::from_f32(1.0)));
        let zero = F::Floats::splat(simd, F::zeroed());
        [sums + missing.select(nothing, values), counts + missing.select(zero, one)]
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, simd: S, _: [F::Floats<S>; 2]) -> Option<F::Floats<S>> {
        Some(SimdBase::splat(simd, F::from_f32(f32::NAN)))
    }

    #[inline(always)]
    fn widen(&self, [sum, count]: [F; 2], _: Span) -> [f64; 2] {
        [sum.cast(), count.cast()]
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [sums, counts]: [F::Floats<S>; 2],
        _: usize,
        _: impl Fn(usize) -> usize,
    ) -> [f64; 2] {
        [sums.reduce_sum().cast(), counts.reduce_sum().cast()]
    }
}

/// The sum or the mean, times a scale.
#[derive(Clone, Copy)]
struct Quotient<const MEAN: bool>(f64);

impl<const MEAN: bool> Finish for Quotient<MEAN> {
    type Total = [f64; 2];
    type Result = f64;

    #[inline(always)]
    fn finish(&self, [sum, count]: [f64; 2], _: Divisor) -> f64 {
        let (some, none) = if MEAN { (sum / count, NO_VALUES) } else { (sum, 0.0) };
        if count == 0.0 { none } else { some * self.0 }
    }
}

#[derive(Clone, Copy)]
struct Norm<const SQUARED: bool> {
    /// A mean square below this is redone.
    least: f64,
    scale: f64,
}

impl<const SQUARED: bool> Finish for Norm<SQUARED> {
    type Total = [f64; 2];
    type Result = f64;

    #[inline(always)]
    fn finish(&self, [sum, count]: [f64; 2], _: Divisor) -> f64 {
        match SQUARED {
            _ if count == 0.0 => NO_VALUES,
            true if sum < self.least * count => TOO_SMALL,
            true => sum.sqrt() * self.scale,
            false => sum * self.scale,
        }
    }
}
