//! Sums and means.

use std::marker::PhantomData;

use bytemuck::{cast_slice, pod_read_unaligned};
use fearless_simd::SimdBase;

use super::cells::{Cell, load_as};
use super::fold::Fold;
use super::narrow::narrow;
use super::present;
use super::reducer::{BuiltIn, Divisor, Finish, NumberReduction, Reducer};
use super::rescue::{Rescale, SHIFT, scaling};
use super::short_rows::fold_short_rows;
use super::vector::{Span, VectorFold};
use super::vectorised::Vectorised;
use super::wide_sum::{exactly, in_i128};
use crate::engine::{
    Isa, Kind, Loader, Number, PerKind, Sum, Tile, Vectors, outgrowing, per_kind, two_to,
};

impl BuiltIn for Sum {
    const NAME: &'static str = "sum";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| sum::<T>());
    const SKIPPING: PerKind<Reducer> =
        per_kind!(Reducer, floats, |T| present::sum::<T, false>().with_empty(&0.0));
    const WIDE: Option<PerKind<Reducer>> =
        Some(per_kind!(Reducer, integers, |T| exactly::<T, false>()));

    #[inline(always)]
    fn wide_from<T: Number, U: Number>() -> u64 {
        if size_of::<T>() == 8 { u64::MAX } else { const { outgrowing::<T>(63) } }
    }
}

impl NumberReduction for Sum {
    type Exact<T: Number> = T::Summed;
    type Result<T: Number> = T::Sum;

    const OF_FEW_BYTES: Option<&'static Reducer> = Some(
        &add::<u8, i16, i16>().with_short_rows(add_short_rows::<u8, i16, i16>).with_empty(&0_i16),
    );
}

/// The mean. That of integers comes from their exact sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mean;

impl BuiltIn for Mean {
    const NAME: &'static str = "mean";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| mean::<T>().with_empty(&f64::NAN));
    const SKIPPING: PerKind<Reducer> =
        per_kind!(Reducer, floats, |T| present::sum::<T, true>().with_empty(&f64::NAN));
    const WIDE: Option<PerKind<Reducer>> =
        Some(per_kind!(Reducer, integers, |T| exactly::<T, true>()));

    /// The quotient of a larger sum might look like a tie between two integers.
    #[inline(always)]
    fn wide_from<T: Number, U: Number>() -> u64 {
        const { outgrowing::<T>(if U::IS_FLOAT { 63 } else { 52 }) }
    }
}

impl NumberReduction for Mean {
    type Exact<T: Number> = f64;
    type Result<T: Number> = T::Real;

    const OF_FEW_BYTES: Option<&'static Reducer> = Sum::OF_FEW_BYTES;
    const IS_MEAN: bool = true;
}

pub(super) const fn sum<T: Number>() -> Reducer {
    let fast = adding::<T>();
    match T::KIND {
        Kind::U64 | Kind::I64 | Kind::U128 | Kind::I128 => fast.with_empty(&0_i128),
        _ if !T::IS_FLOAT => fast.with_empty(&0_i64),
        Kind::F64 => fast.with_empty(&0.0).retrying(const { &[scaled_down().finishing(&Rescale)] }),
        Kind::F32 => {
            const CAREFUL: &[Reducer] = &[in_f64::<f32>()];
            fast.with_empty(&0.0)
                .retrying(CAREFUL)
                .with_narrow(const { &narrow::<1, false>(CAREFUL) })
        }
        _ => fast.with_empty(&0.0).retrying(const { &[in_f64::<T>()] }),
    }
}

const fn mean<T: Number>() -> Reducer {
    let careful = const { &[in_f64::<T>().finishing(&Divide::<f64>::EXACT)] };
    match T::KIND {
        Kind::F64 => adding::<T>().finishing(&Divide::<f64>::EXACT).retrying(SCALED_MEAN),
        Kind::F32 => {
            const CAREFUL: &[Reducer] = &[in_f64::<f32>().finishing(&Divide::<f64>::EXACT)];
            let fast = adding::<T>().finishing(&Divide::<f64>::EXACT);
            fast.retrying(CAREFUL).with_narrow(const { &narrow::<1, true>(CAREFUL) })
        }
        _ if T::IS_FLOAT => adding::<T>().finishing(&Divide::<f64>::EXACT).retrying(careful),
        _ if size_of::<T>() <= 4 => adding::<T>().finishing(&Divide::<i64>::EXACT),
        // The wide leaves do these.
        _ => mean::<i32>(),
    }
}

const SCALED_MEAN: &[Reducer] =
    &[scaled_down().finishing(&Divide::<f64> { scale: two_to(SHIFT), ..Divide::EXACT })];

/// Gives `T::Summed`s.
const fn adding<T: Number>() -> Reducer {
    match T::KIND {
        Kind::U8 => add::<u8, i16, i64>().with_short_rows(add_short_rows::<u8, i16, i64>),
        Kind::I8 => add::<i8, i16, i64>(),
        Kind::U16 => add::<u16, i32, i64>(),
        Kind::I16 => add::<i16, i32, i64>(),
        Kind::U32 => add::<u32, i64, i64>(),
        Kind::I32 => add::<i32, i64, i64>(),
        Kind::U64 | Kind::I64 => in_i128::<T>(),
        // The wide leaves do these.
        Kind::U128 | Kind::I128 => in_i128::<i64>(),
        Kind::F64 => add::<f64, f64, f64>().with_short_rows(add_short_rows::<f64, f64, f64>),
        #[cfg(feature = "half")]
        Kind::Bf16 => add::<half::bf16, f32, f64>(),
        #[cfg(feature = "half")]
        Kind::F16 => add::<half::f16, f32, f64>(),
        Kind::F32 => add::<f32, f32, f64>().with_short_rows(add_short_rows::<f32, f32, f64>),
    }
}

const fn add<T: Number, C: Cell, A: Number>() -> Reducer {
    Reducer::vectors(const { &Vectorised(Add::<T, C, A>(PhantomData)) })
}

const fn in_f64<T: Number>() -> Reducer {
    add::<f64, f64, f64>().loading(Loader::casting::<T, f64>())
}

const fn scaled_down() -> Reducer {
    add::<f64, f64, f64>().loading(scaling::<{ -SHIFT }>())
}

/// Adds `T`s, a few in cells of `C` and the rest in an `A`.
#[derive(Clone, Copy)]
struct Add<T, C, A>(PhantomData<(T, C, A)>);

impl<T: Number, C: Number, A: Number> Fold for Add<T, C, A> {
    type Value = T;
    type Total = A;

    const SLIDES_IN_VECTORS: bool = matches!(T::KIND, Kind::U8 | Kind::F32 | Kind::F64);

    #[inline(always)]
    fn lift(&self, value: T, _: usize) -> A {
        value.cast()
    }

    #[inline(always)]
    fn combine(&self, a: A, b: A) -> A {
        a.plus(b)
    }
}

impl<T: Number, C: Cell, A: Number> VectorFold<1> for Add<T, C, A> {
    type Cell = C;
    type Vector<S: Vectors> = C::Vector<S>;
    /// With three more to add the slots, an `f32` rounds 26 times, which keeps within 2e-6. An
    /// `i16` holds the sum of 128 bytes.
    const DEPTH: usize = if C::IS_FLOAT { 24 } else { 128 };
    const IS_EXACT: bool = !C::IS_FLOAT;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[T]) -> C::Vector<S> {
        load_as(simd, values)
    }

    /// -0 is the identity of addition; +0 would turn a sum of -0s positive.
    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        _: impl Fn(usize) -> C::Vector<S>,
        _: bool,
    ) -> [C::Vector<S>; 1] {
        [SimdBase::splat(simd, C::from_f32(-0.0))]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [sums]: [C::Vector<S>; 1],
        values: C::Vector<S>,
        _: usize,
    ) -> [C::Vector<S>; 1] {
        [sums + values]
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, simd: S, _: [C::Vector<S>; 1]) -> Option<C::Vector<S>> {
        Some(SimdBase::splat(simd, C::from_f32(-0.0)))
    }

    #[inline(always)]
    fn widen(&self, [sum]: [C; 1], _: Span) -> A {
        sum.cast()
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [sums]: [C::Vector<S>; 1],
        _: usize,
        _: impl Fn(usize) -> usize,
    ) -> A {
        if size_of::<C>() > 2 {
            return sums.reduce_sum().cast();
        }
        sums.as_slice().iter().fold(0_i32, |sum, cell| sum.wrapping_add(cell.cast())).cast()
    }
}

fn add_short_rows<T: Number, C: Number, A: Number>(isa: Isa, tile: &Tile<'_>, totals: &mut [u8]) {
    fold_short_rows(
        isa,
        tile,
        totals,
        #[inline(always)]
        |row: &[T]| {
            if matches!(T::KIND, Kind::U8) && row.len() == 2 {
                // Read as one word, a pair of bytes is parted with no shuffle.
                let pair: u16 = pod_read_unaligned(cast_slice(row));
                return ((pair & 0xff) + (pair >> 8)).cast();
            }
            row[1..]
                .iter()
                .fold(row[0].cast::<C>(), |sum, value| sum.plus(value.cast()))
                .cast::<A>()
        },
        A::plus,
    );
}

/// Divides a sum of type `A` by its count.
#[derive(Clone, Copy)]
struct Divide<A> {
    scale: f64,
    sum: PhantomData<A>,
}

impl<A> Divide<A> {
    const EXACT: Self = Divide { scale: 1.0, sum: PhantomData };
}

impl<A: Number> Finish for Divide<A> {
    type Total = A;
    type Result = f64;

    #[inline(always)]
    fn finish(&self, sum: A, Divisor { count, .. }: Divisor) -> f64 {
        let (sum, divisor) = (sum.cast::<f64>(), count as f64);
        // Division is slow, and only a power of two has an exact reciprocal.
        self.scale * if count.is_power_of_two() { sum * divisor.recip() } else { sum / divisor }
    }
}
