//! Products.

use std::marker::PhantomData;

use fearless_simd::{SimdBase, SimdFloat, f64x4};

use super::{
    cells::{Cell, load_as},
    fold::{Fold, Plain},
    reducer::{BuiltIn, Divisor, Finish, NumberReduction, Reducer},
    vector::{Span, VectorFold},
    vectorised::Vectorised,
};
use crate::{
    arch::{Isa, Vectors},
    leaves::{
        load::{Loader, each_value},
        scaled::{Scaled, scaled, times, two_to, unscaled},
    },
    mover::Tile,
    number::{Kind, Number, PerKind, per_kind},
};

/// The product. Integers widen to 64 bits, then wrap; floats are carried in `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Product;

impl BuiltIn for Product {
    const NAME: &'static str = "product";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| product::<T>());
    const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, |T| but_nan::<T>());
}

impl NumberReduction for Product {
    type Exact<T: Number> = T::Total;
    type Result<T: Number> = T::Sum;
}

const fn product<T: Number>() -> Reducer {
    match T::KIND {
        Kind::U128 | Kind::I128 => {
            Reducer::plain(&Plain(Multiply::<i128, i128>(PhantomData))).with_empty(&1_i128)
        }
        _ if !T::IS_FLOAT => {
            multiply::<i64, i64>().loading(Loader::casting::<T, i64>()).with_empty(&1_i64)
        }
        Kind::F64 => {
            multiply::<f64, f64>().with_empty(&1.0).retrying(const { &[careful::<f64>()] })
        }
        _ => multiply::<f32, f64>()
            .loading(Loader::casting::<T, f32>())
            .with_empty(&1.0)
            .retrying(const { &[careful::<f32>().loading(Loader::casting::<T, f32>())] }),
    }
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
    match T::IS_FLOAT {
        true => product::<f64>()
            .loading(ones::<T>())
            .retrying(const { &[careful::<f64>().loading(ones::<T>())] }),
        false => product::<T>(),
    }
}

const fn multiply<T: Number, C: Cell>() -> Reducer {
    Reducer::vectors(const { &Vectorised(Multiply::<T, C>(PhantomData)) })
}

const fn careful<F: Number>() -> Reducer {
    Reducer::vectors(const { &Vectorised(MultiplyScaled::<F>(PhantomData)) }).finishing(&Unscale)
}

/// Multiplies `T`s as `C`s. A float that underflows becomes NaN: later factors could bring it back
/// into range, with its bits lost and nothing to show it.
#[derive(Clone, Copy)]
struct Multiply<T, C>(PhantomData<(T, C)>);

impl<T: Number, C: Number> Fold for Multiply<T, C> {
    type Value = T;
    type Total = C;

    #[inline(always)]
    fn lift(&self, value: T, _: usize) -> C {
        value.cast()
    }

    #[inline(always)]
    fn combine(&self, a: C, b: C) -> C {
        let product = a.times(b);
        let underflows = C::IS_FLOAT && product.cast::<f64>().abs() < f64::MIN_POSITIVE;
        if underflows { f64::NAN.cast() } else { product }
    }
}

/// The part is the products, and for floats the least magnitude that each has had.
impl<T: Number, C: Cell> VectorFold<2> for Multiply<T, C> {
    type Cell = C;
    type Vector<S: Vectors> = C::Vector<S>;
    const DEPTH: usize = 32;
    const IS_EXACT: bool = !C::IS_FLOAT;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[T]) -> C::Vector<S> {
        load_as(simd, values)
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        _: impl Fn(usize) -> C::Vector<S>,
        _: bool,
    ) -> [C::Vector<S>; 2] {
        [SimdBase::splat(simd, 1.cast()); 2]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [products, least]: [C::Vector<S>; 2],
        values: C::Vector<S>,
        _: usize,
    ) -> [C::Vector<S>; 2] {
        let products = products * values;
        [products, if C::IS_FLOAT { least.min(products.abs()) } else { least }]
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, simd: S, _: [C::Vector<S>; 2]) -> Option<C::Vector<S>> {
        Some(SimdBase::splat(simd, 1.cast()))
    }

    #[inline(always)]
    fn widen(&self, [product, least]: [C; 2], _: Span) -> C {
        let underflowed = C::IS_FLOAT && least.cast::<f64>() < f64::MIN_POSITIVE;
        if underflowed { f64::NAN.cast() } else { product }
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [products, least]: [C::Vector<S>; 2],
        count: usize,
        _: impl Fn(usize) -> usize,
    ) -> C {
        let product = self.combine(
            self.combine(products[0], products[1]),
            self.combine(products[2], products[3]),
        );
        self.widen([product, least.reduce_min()], Span { count, first: 0, step: 1 })
    }
}

/// Multiplies `F`s, and moves powers of two into an exponent before anything can leave the range.
#[derive(Clone, Copy)]
struct MultiplyScaled<F>(PhantomData<F>);

impl<F: Number> Fold for MultiplyScaled<F> {
    type Value = F;
    type Total = Scaled;

    #[inline(always)]
    fn lift(&self, value: F, _: usize) -> Scaled {
        scaled(value.cast(), 0.0)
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
impl<F: Number> VectorFold<2> for MultiplyScaled<F> {
    type Cell = f64;
    type Vector<S: Vectors> = f64x4<S>;
    const DEPTH: usize = 64;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[F]) -> f64x4<S> {
        let values = &values[..4];
        f64x4::from_fn(simd, |slot| values[slot].cast())
    }

    #[inline(always)]
    fn start<S: Vectors>(&self, simd: S, _: impl Fn(usize) -> f64x4<S>, _: bool) -> [f64x4<S>; 2] {
        [f64x4::splat(simd, 1.0), f64x4::splat(simd, 0.0)]
    }

    /// An `f64` holds the product of four `f32`s, or of sixteen reduced `f64`s.
    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [products, exponents]: [f64x4<S>; 2],
        values: f64x4<S>,
        number: usize,
    ) -> [f64x4<S>; 2] {
        let ([values, exponents], period) = match size_of::<F>() {
            4 => ([values, exponents], 4),
            _ => (reduced([values, exponents]), 16),
        };
        let part = [products * values, exponents];
        if number % period == period - 1 { reduced(part) } else { part }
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
