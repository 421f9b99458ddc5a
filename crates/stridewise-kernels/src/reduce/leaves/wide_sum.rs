//! Sums and means of integers that may not fit 64 bits.

use std::marker::PhantomData;

use fearless_simd::SimdBase;

use super::cells::IntCell;
use super::fold::Fold;
use super::plain::Plain;
use super::reducer::{Divisor, Finish, Reducer};
use super::vector::{Span, VectorFold};
use super::vectorised::Vectorised;
use crate::engine::{Big, Exact, Kind, Loader, Number, Vectors};

/// Gives `i128`s, for integers of up to 64 bits.
pub(super) const fn in_i128<T: Number>() -> Reducer {
    match T::KIND {
        Kind::U64 => Reducer::vectors(&Vectorised(Halves { flip: 0 })),
        _ => Reducer::vectors(&Vectorised(Halves { flip: i64::MIN }))
            .loading(Loader::casting::<T, i64>()),
    }
}

/// Gives the [`Exact`] sum, or the mean.
pub(super) const fn exactly<T: Number, const MEAN: bool>() -> Reducer {
    const fn in_big<T: Number, const MEAN: bool>() -> Reducer {
        Reducer::plain(const { &Plain(AddBig::<T>(PhantomData)) }).finishing(&OfBig::<MEAN>)
    }
    match T::KIND {
        Kind::U128 => in_big::<u128, MEAN>(),
        Kind::I128 => in_big::<i128, MEAN>(),
        _ => in_i128::<T>().finishing(&OfI128::<MEAN>),
    }
    .with_empty(const { &if MEAN { Exact::NAN } else { Exact::ZERO } })
}

/// Adds 64-bit integers. Their sum wraps, and the sum of their high halves says by how much.
#[derive(Clone, Copy)]
struct Halves {
    /// Makes a signed value unsigned, by adding 2^63.
    flip: i64,
}

impl Halves {
    #[inline(always)]
    fn total(self, wrapped: i64, highs: i64, count: usize) -> i128 {
        let lows = wrapped.wrapping_sub(highs << 32).cast_unsigned();
        (i128::from(highs) << 32) + i128::from(lows) + i128::from(self.flip) * count as i128
    }
}

impl Fold for Halves {
    type Value = i64;
    type Total = i128;

    #[inline(always)]
    fn lift(&self, bits: i64, _: usize) -> i128 {
        i128::from((bits ^ self.flip).cast_unsigned()) + i128::from(self.flip)
    }

    #[inline(always)]
    fn combine(&self, a: i128, b: i128) -> i128 {
        a.wrapping_add(b)
    }
}

type Words<S> = <i64 as IntCell>::Ints<S>;

impl VectorFold<2> for Halves {
    type Cell = i64;
    type Vector<S: Vectors> = Words<S>;

    const DEPTH: usize = 1024;
    const IS_EXACT: bool = true;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[i64]) -> Words<S> {
        simd.load::<Words<S>>(values) ^ self.flip
    }

    #[inline(always)]
    fn start<S: Vectors>(&self, simd: S, _: impl Fn(usize) -> Words<S>, _: bool) -> [Words<S>; 2] {
        [SimdBase::splat(simd, 0); 2]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [wrapped, highs]: [Words<S>; 2],
        values: Words<S>,
        _: usize,
    ) -> [Words<S>; 2] {
        let high = Words::<S>::from_fn(
            fearless_simd::ExtractToken::token(&values),
            #[inline(always)]
            |slot| (values[slot].cast_unsigned() >> 32).cast_signed(),
        );
        [wrapped + values, highs + high]
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, simd: S, _: [Words<S>; 2]) -> Option<Words<S>> {
        Some(SimdBase::splat(simd, 0))
    }

    #[inline(always)]
    fn widen(&self, [wrapped, highs]: [i64; 2], span: Span) -> i128 {
        self.total(wrapped, highs, span.count)
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [wrapped, highs]: [Words<S>; 2],
        count: usize,
        _: impl Fn(usize) -> usize,
    ) -> i128 {
        self.total(wrapped.reduce_sum(), highs.reduce_sum(), count)
    }
}

#[derive(Clone, Copy)]
struct AddBig<T>(PhantomData<T>);

impl<T: Number> Fold for AddBig<T> {
    type Value = T;
    type Total = Big;

    #[inline(always)]
    fn lift(&self, value: T, _: usize) -> Big {
        Big::of(value)
    }

    #[inline(always)]
    fn combine(&self, a: Big, b: Big) -> Big {
        a.plus(b)
    }
}

#[derive(Clone, Copy)]
struct OfBig<const MEAN: bool>;

impl<const MEAN: bool> Finish for OfBig<MEAN> {
    type Total = Big;
    type Result = Exact;

    #[inline(always)]
    fn finish(&self, sum: Big, Divisor { count, .. }: Divisor) -> Exact {
        if MEAN { Exact::ratio(sum, count as u64) } else { Exact::whole(sum) }
    }
}

#[derive(Clone, Copy)]
struct OfI128<const MEAN: bool>;

impl<const MEAN: bool> Finish for OfI128<MEAN> {
    type Total = i128;
    type Result = Exact;

    #[inline(always)]
    fn finish(&self, sum: i128, divisor: Divisor) -> Exact {
        OfBig::<MEAN>.finish(Big::of(sum), divisor)
    }
}
