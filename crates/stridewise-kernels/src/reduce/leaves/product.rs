//! Products.

use std::marker::PhantomData;

use fearless_simd::{SimdBase, SimdFloat, f64x4};

use super::cells::{Cell, load_as};
use super::fold::Fold;
use super::plain::Plain;
use super::reducer::{BuiltIn, Divisor, Finish, NumberReduction, Reducer};
use super::vector::{Span, VectorFold};
use super::vectorised::Vectorised;
use crate::engine::{
    Big, Exact, Isa, Kind, Loader, Number, PerKind, Product, Scaled, Tile, Vectors, each_value,
    per_kind, scaled, times, two_to, unscaled,
};

impl BuiltIn for Product {
    const NAME: &'static str = "product";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, floats, |T| product::<T>());
    const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, floats, |T| but_nan::<T>());
    const WIDE: Option<PerKind<Reducer>> =
        Some(per_kind!(Reducer, integers, |T| of_integers::<T>()));

    #[inline(always)]
    fn wide_from<T: Number, U: Number>() -> u64 {
        0
    }
}

impl NumberReduction for Product {
    type Exact<T: Number> = f64;
    type Result<T: Number> = T::Sum;
}

const fn product<T: Number>() -> Reducer {
    let careful = const { &[CAREFUL.loading(Loader::casting::<T, f64>())] };
    let fast = match T::KIND {
        Kind::F32 => multiply::<f32, true>(),
        _ => multiply::<f64, true>().loading(Loader::casting::<T, f64>()),
    };
    fast.with_empty(&1.0).retrying(careful)
}

/// Floats are exact while the product is small. Any other is redone one factor at a time.
const fn of_integers<T: Number>() -> Reducer {
    let careful = const {
        &[match T::KIND {
            Kind::U128 => Reducer::plain(&Plain(MultiplyExactly::<u128>(PhantomData))),
            _ => Reducer::plain(&Plain(MultiplyExactly::<i128>(PhantomData)))
                .loading(Loader::casting::<T, i128>()),
        }]
    };
    multiply::<f64, false>()
        .loading(Loader::casting::<T, f64>())
        .finishing(&IfSmall)
        .with_empty(&Exact::ONE)
        .retrying(careful)
}

const fn but_nan<T: Number>() -> Reducer {
    const fn ones<T: Number>() -> Option<Loader> {
        fn load<T: Number>(isa: Isa, tile: &Tile<'_>, room: &mut [u8]) {
            each_value(isa, tile, room, |value: T| {
                if value.is_not_a_number() { 1.0 } else { value.cast::<f64>() }
            });
        }
        Some(Loader::new::<f64>(load::<T>))
    }
    product::<f64>().loading(ones::<T>()).retrying(const { &[CAREFUL.loading(ones::<T>())] })
}

const fn multiply<T: Number, const UNDERFLOWS: bool>() -> Reducer {
    Reducer::vectors(const { &Vectorised(Multiply::<T, UNDERFLOWS>(PhantomData)) })
}

const CAREFUL: Reducer = Reducer::vectors(&Vectorised(MultiplyScaled)).finishing(&Unscale);

/// Multiplies `T`s in `f64`. A product that `UNDERFLOWS` becomes NaN: later factors could bring it
/// back into range, with its bits lost and nothing to show it.
#[derive(Clone, Copy)]
struct Multiply<T, const UNDERFLOWS: bool>(PhantomData<T>);

impl<T: Number, const UNDERFLOWS: bool> Fold for Multiply<T, UNDERFLOWS> {
    type Value = T;
    type Total = f64;

    #[inline(always)]
    fn lift(&self, value: T, _: usize) -> f64 {
        value.cast()
    }

    #[inline(always)]
    fn combine(&self, a: f64, b: f64) -> f64 {
        let product = a * b;
        let underflows = UNDERFLOWS && product.abs() < f64::MIN_POSITIVE;
        if underflows { f64::NAN } else { product }
    }
}

/// The part is the products, and the least magnitude that each has had.
impl<T: Number, const UNDERFLOWS: bool> VectorFold<2> for Multiply<T, UNDERFLOWS> {
    type Cell = f64;
    type Vector<S: Vectors> = Doubles<S>;
    const DEPTH: usize = 32;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[T]) -> Doubles<S> {
        load_as(simd, values)
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        _: impl Fn(usize) -> Doubles<S>,
        _: bool,
    ) -> [Doubles<S>; 2] {
        [SimdBase::splat(simd, 1.0); 2]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [products, least]: [Doubles<S>; 2],
        values: Doubles<S>,
        _: usize,
    ) -> [Doubles<S>; 2] {
        let products = products * values;
        [products, if UNDERFLOWS { least.min(products.abs()) } else { least }]
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, simd: S, _: [Doubles<S>; 2]) -> Option<Doubles<S>> {
        Some(SimdBase::splat(simd, 1.0))
    }

    #[inline(always)]
    fn widen(&self, [product, least]: [f64; 2], _: Span) -> f64 {
        let underflowed = UNDERFLOWS && least < f64::MIN_POSITIVE;
        if underflowed { f64::NAN } else { product }
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [products, least]: [Doubles<S>; 2],
        count: usize,
        _: impl Fn(usize) -> usize,
    ) -> f64 {
        let product = self.combine(
            self.combine(products[0], products[1]),
            self.combine(products[2], products[3]),
        );
        self.widen([product, least.reduce_min()], Span { count, first: 0, step: 1 })
    }
}

type Doubles<S> = <f64 as Cell>::Vector<S>;

/// Keeps a product of integers if it cannot have been rounded.
#[derive(Clone, Copy)]
struct IfSmall;

impl Finish for IfSmall {
    type Total = f64;
    type Result = Exact;

    #[inline(always)]
    fn finish(&self, product: f64, _: Divisor) -> Exact {
        // Integers have no -0.
        Exact::small(product + 0.0)
    }
}

#[derive(Clone, Copy)]
struct MultiplyExactly<T>(PhantomData<T>);

impl<T: Number> Fold for MultiplyExactly<T> {
    type Value = T;
    type Total = Exact;

    #[inline(always)]
    fn lift(&self, value: T, _: usize) -> Exact {
        Exact::whole(Big::of(value))
    }

    #[inline(always)]
    fn combine(&self, a: Exact, b: Exact) -> Exact {
        a.times(b)
    }
}

/// Multiplies `f64`s, and moves powers of two into an exponent before anything can leave the range.
#[derive(Clone, Copy)]
struct MultiplyScaled;

impl Fold for MultiplyScaled {
    type Value = f64;
    type Total = Scaled;

    #[inline(always)]
    fn lift(&self, value: f64, _: usize) -> Scaled {
        scaled(value, 0.0)
    }

    #[inline(always)]
    fn combine(&self, a: Scaled, b: Scaled) -> Scaled {
        times(a, b)
    }
}

/// Divides each value by a power of two, and adds that power to the integer in the bits of its
/// exponent. A normal value is then from 1 to 4, and a subnormal one at least 2^-51.
#[inline(always)]
fn reduced<S: Vectors>([values, exponents]: [f64x4<S>; 2]) -> [f64x4<S>; 2] {
    const BIAS: u64 = 1023;
    let splat = |value: f64| f64x4::splat(values.simd, value);
    let powers = f64x4::from_bits(values.to_bits() & f64::INFINITY.to_bits());
    // The inverse of a greater power is not a normal number.
    let powers = powers.min(splat(two_to(1022))).to_bits();
    let inverses = f64x4::from_bits(splat(two_to(1023)).to_bits() - powers);
    [values * inverses, f64x4::from_bits(exponents.to_bits() + (powers >> 52) - BIAS)]
}

/// The part is a product, and its exponent as [`reduced`] keeps it.
impl VectorFold<2> for MultiplyScaled {
    type Cell = f64;
    type Vector<S: Vectors> = f64x4<S>;
    const DEPTH: usize = 64;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[f64]) -> f64x4<S> {
        simd.load(values)
    }

    #[inline(always)]
    fn start<S: Vectors>(&self, simd: S, _: impl Fn(usize) -> f64x4<S>, _: bool) -> [f64x4<S>; 2] {
        [f64x4::splat(simd, 1.0), f64x4::splat(simd, 0.0)]
    }

    /// An `f64` holds the product of sixteen reduced values.
    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [products, exponents]: [f64x4<S>; 2],
        values: f64x4<S>,
        number: usize,
    ) -> [f64x4<S>; 2] {
        let [values, exponents] = reduced([values, exponents]);
        let part = [products * values, exponents];
        if number % 16 == 15 { reduced(part) } else { part }
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, simd: S, _: [f64x4<S>; 2]) -> Option<f64x4<S>> {
        Some(f64x4::splat(simd, 1.0))
    }

    #[inline(always)]
    fn widen(&self, [product, exponent]: [f64; 2], _: Span) -> Scaled {
        scaled(product, exponent.to_bits().cast_signed() as f64)
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        part: [f64x4<S>; 2],
        _: usize,
        _: impl Fn(usize) -> usize,
    ) -> Scaled {
        let [products, exponents] = reduced(part);
        [products.reduce_product(), exponents.to_bits().reduce_sum().cast_signed() as f64]
    }
}

#[derive(Clone, Copy)]
struct Unscale;

impl Finish for Unscale {
    type Total = Scaled;
    type Result = f64;

    #[inline(always)]
    fn finish(&self, product: Scaled, _: Divisor) -> f64 {
        unscaled(product)
    }
}
