//! Products.

use std::marker::PhantomData;

use fearless_simd::{Select, SimdBase, SimdFloat, f64x4};

use super::{
    cells::{Cell, load_as},
    fold::{Fold, Plain},
    reducer::{BuiltIn, Divisor, Finish, NumberReduction, Reducer},
    vector::{Span, VectorFold},
    vectorised::Vectorised,
};
use crate::{
    arch::Vectors,
    leaves::{
        load::Loader,
        scaled::{Scaled, scaled, times, two_to, unscaled},
    },
    number::{Kind, Number, PerKind, per_kind},
};

/// The product. Integers widen to 64 bits, then wrap; floats are carried in `f64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Product;

impl BuiltIn for Product {
    const NAME: &'static str = "product";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| product::<T>());
}

impl NumberReduction for Product {
    type Exact<T: Number> = T::Total;
    type Result<T: Number> = T::Sum;
}

const fn product<T: Number>() -> Reducer {
    let careful = const {
        let fold = Reducer::vectors(&Vectorised(MultiplyScaled));
        &[fold.loading(Loader::casting::<T, f64>()).finishing(&MultiplyScaled)]
    };
    match T::KIND {
        Kind::U128 | Kind::I128 => {
            Reducer::plain(&Plain(Multiply::<i128, i128>(PhantomData))).with_empty(&1_i128)
        }
        _ if !T::IS_FLOAT => {
            multiply::<i64, i64>().loading(Loader::casting::<T, i64>()).with_empty(&1_i64)
        }
        Kind::F64 => multiply::<f64, f64>().with_empty(&1.0).retrying(careful),
        _ => multiply::<f32, f64>()
            .loading(Loader::casting::<T, f32>())
            .with_empty(&1.0)
            .retrying(careful),
    }
}

const fn multiply<T: Number, C: Cell>() -> Reducer {
    Reducer::vectors(const { &Vectorised(Multiply::<T, C>(PhantomData)) })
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

/// Multiplies mantissas and adds exponents, so that nothing leaves the range.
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

/// The part is the product of mantissas from 1 to 2, and the sum of their exponents.
impl VectorFold<2> for MultiplyScaled {
    type Cell = f64;
    type Vector<S: Vectors> = f64x4<S>;
    /// Four slots' products are below 2^256.
    const DEPTH: usize = 64;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[f64]) -> f64x4<S> {
        f64x4::from_slice(simd, values)
    }

    #[inline(always)]
    fn start<S: Vectors>(&self, simd: S, _: impl Fn(usize) -> f64x4<S>, _: bool) -> [f64x4<S>; 2] {
        [f64x4::splat(simd, 1.0), f64x4::splat(simd, 0.0)]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [product, exponent]: [f64x4<S>; 2],
        values: f64x4<S>,
        _: usize,
    ) -> [f64x4<S>; 2] {
        const EXPONENT: u64 = f64::INFINITY.to_bits();
        let splat = |value: f64| f64x4::splat(values.simd, value);
        // A subnormal has no leading bit until it is scaled up.
        let small = values.abs().simd_lt(f64::MIN_POSITIVE);
        let values = values * small.select(splat(two_to(64)), splat(1.0));
        let bits = values.to_bits();
        // In the low bits of 2^52, the exponent's field is a float.
        let field = f64x4::from_bits((bits & EXPONENT) >> 52 | two_to(52).to_bits());
        let bias = small.select(splat(two_to(52) + 1087.0), splat(two_to(52) + 1023.0));
        let mantissa = f64x4::from_bits(bits & !EXPONENT | 1.0_f64.to_bits());
        [product * values.is_normal().select(mantissa, values), exponent + (field - bias)]
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, simd: S, _: [f64x4<S>; 2]) -> Option<f64x4<S>> {
        Some(f64x4::splat(simd, 1.0))
    }

    #[inline(always)]
    fn widen(&self, cells: [f64; 2], _: Span) -> Scaled {
        cells
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [product, exponent]: [f64x4<S>; 2],
        _: usize,
        _: impl Fn(usize) -> usize,
    ) -> Scaled {
        [product.reduce_product(), exponent.reduce_sum()]
    }
}

impl Finish for MultiplyScaled {
    type Total = Scaled;
    type Result = f64;

    #[inline(always)]
    fn finish(&self, product: Scaled, _: Divisor) -> f64 {
        unscaled(product)
    }
}
