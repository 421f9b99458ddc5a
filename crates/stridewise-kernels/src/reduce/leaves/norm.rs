//! The sum of the magnitudes, and the root of the sum of the squares.

use std::marker::PhantomData;

use fearless_simd::SimdBase;

use super::cells::{Cell, load_as};
use super::fold::Fold;
use super::present;
use super::reducer::{BuiltIn, Divisor, Finish, NumberReduction, Reducer};
use super::rescue::{Rescale, SHIFT, TOO_SMALL, least_mean_square, scaling};
use super::sum::sum;
use super::vector::{Span, VectorFold};
use super::vectorised::Vectorised;
use super::wide_sum::exactly;
use crate::engine::{
    Isa, Kind, Loader, Number, PerKind, Sum, Tile, Vectors, each_value, per_kind, two_to,
};

/// The sum of the magnitudes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Norm1;

impl BuiltIn for Norm1 {
    const NAME: &'static str = "norm1";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| norm1::<T>());
    const SKIPPING: PerKind<Reducer> =
        per_kind!(Reducer, floats, |T| present::norm::<T, false>().with_empty(&0.0));
    const WIDE: Option<PerKind<Reducer>> =
        Some(per_kind!(Reducer, integers, |T| match size_of::<T>() {
            16 => exactly::<u128, false>().loading(magnitudes::<T, u128>()),
            _ => exactly::<u64, false>().loading(magnitudes::<T, u64>()),
        }));

    #[inline(always)]
    fn wide_from<T: Number, U: Number>() -> u64 {
        Sum::wide_from::<T, U>()
    }
}

impl NumberReduction for Norm1 {
    type Exact<T: Number> = T::Summed;
    type Result<T: Number> = T::Real;
}

/// The square root of the sum of the squares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Norm2;

impl BuiltIn for Norm2 {
    const NAME: &'static str = "norm2";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| norm2::<T>().with_empty(&0.0));
    const SKIPPING: PerKind<Reducer> =
        per_kind!(Reducer, floats, |T| present::norm::<T, true>().with_empty(&0.0));
}

impl NumberReduction for Norm2 {
    type Exact<T: Number> = f64;
    type Result<T: Number> = T::Real;

    const ESTIMATES: bool = true;
}

const fn norm1<T: Number>() -> Reducer {
    const DOWN: Reducer = powers::<f64, f64, false>().loading(scaling::<{ -SHIFT }>());
    let wide = const { &[powers::<T, f64, false>()] };
    match (T::KIND, size_of::<T>()) {
        (Kind::F64, _) => wide[0].retrying(const { &[DOWN.finishing(&Rescale)] }).with_empty(&0.0),
        _ if T::IS_FLOAT => powers::<T, f32, false>().retrying(wide).with_empty(&0.0),
        (_, 1) => sum::<u8>().loading(magnitudes::<T, u8>()),
        (_, 2) => sum::<u16>().loading(magnitudes::<T, u16>()),
        (_, 4) => sum::<u32>().loading(magnitudes::<T, u32>()),
        _ => sum::<u64>().loading(magnitudes::<T, u64>()),
    }
}

/// Makes the magnitudes of integers, as unsigned ones that are at least as wide.
const fn magnitudes<T: Number, U: Number>() -> Option<Loader> {
    fn load<T: Number, U: Number>(isa: Isa, tile: &Tile<'_>, room: &mut [u8]) {
        each_value(isa, tile, room, |value: T| {
            if value < T::zeroed() { U::zeroed().minus(value.cast()) } else { value.cast::<U>() }
        });
    }
    match T::KIND.is_signed_integer() {
        true => Some(Loader::new::<U>(load::<T, U>)),
        false => Loader::casting::<T, U>(),
    }
}

const fn norm2<T: Number>() -> Reducer {
    const SQUARES: Reducer = powers::<f64, f64, true>();
    const SCALED: &[Reducer] = &[
        SQUARES
            .loading(scaling::<{ -SHIFT }>())
            .finishing(&Root { least: 0.0, scale: two_to(SHIFT) }),
        SQUARES.loading(scaling::<SHIFT>()).finishing(&Root { least: 0.0, scale: two_to(-SHIFT) }),
    ];
    let wide = const { &[powers::<T, f64, true>().finishing(&Root { least: 0.0, scale: 1.0 })] };
    let checking = const { &Root { least: least_mean_square::<T::Real>(), scale: 1.0 } };
    match T::KIND {
        Kind::F64 => SQUARES.finishing(checking).retrying(SCALED),
        _ if T::IS_FLOAT => powers::<T, f32, true>().finishing(checking).retrying(wide),
        _ => wide[0],
    }
}

const fn powers<T: Number, F: Cell, const SQUARED: bool>() -> Reducer {
    Reducer::vectors(const { &Vectorised(Powers::<F, SQUARED>(PhantomData)) })
        .loading(Loader::casting::<T, F>())
}

/// Adds the magnitudes of `F`s, or their squares.
#[derive(Clone, Copy)]
struct Powers<F, const SQUARED: bool>(PhantomData<F>);

impl<F: Cell, const SQUARED: bool> Fold for Powers<F, SQUARED> {
    type Value = F;
    type Total = f64;

    #[inline(always)]
    fn lift(&self, value: F, _: usize) -> f64 {
        let value = value.cast::<f64>();
        if SQUARED { value * value } else { value.abs() }
    }

    #[inline(always)]
    fn combine(&self, a: f64, b: f64) -> f64 {
        a + b
    }
}

impl<F: Cell, const SQUARED: bool> VectorFold<1> for Powers<F, SQUARED> {
    type Cell = F;
    type Vector<S: Vectors> = F::Vector<S>;
    const DEPTH: usize = 24;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[F]) -> F::Vector<S> {
        let values: F::Vector<S> = load_as(simd, values);
        if SQUARED { values * values } else { values.abs() }
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        _: impl Fn(usize) -> F::Vector<S>,
        _: bool,
    ) -> [F::Vector<S>; 1] {
        [SimdBase::splat(simd, F::zeroed())]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [sums]: [F::Vector<S>; 1],
        powers: F::Vector<S>,
        _: usize,
    ) -> [F::Vector<S>; 1] {
        [sums + powers]
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, simd: S, _: [F::Vector<S>; 1]) -> Option<F::Vector<S>> {
        Some(SimdBase::splat(simd, F::zeroed()))
    }

    #[inline(always)]
    fn widen(&self, [sum]: [F; 1], _: Span) -> f64 {
        sum.cast()
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [sums]: [F::Vector<S>; 1],
        _: usize,
        _: impl Fn(usize) -> usize,
    ) -> f64 {
        sums.reduce_sum().cast()
    }
}

#[derive(Clone, Copy)]
struct Root {
    /// A mean square below this is redone.
    least: f64,
    scale: f64,
}

impl Finish for Root {
    type Total = f64;
    type Result = f64;

    #[inline(always)]
    fn finish(&self, squares: f64, Divisor { count, .. }: Divisor) -> f64 {
        if squares < self.least * count as f64 { TOO_SMALL } else { squares.sqrt() * self.scale }
    }
}
