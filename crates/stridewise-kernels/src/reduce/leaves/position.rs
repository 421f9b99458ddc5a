//! Where the least or the greatest value is.
//!
//! A part holds each slot's best value and the number of the vector that it came in. Both have the
//! values' width, so narrow values are compared in full vectors.

use std::marker::PhantomData;

use bytemuck::Zeroable;
use fearless_simd::{Bytes, ExtractToken, Select, SimdBase, SimdMask};

use super::cells::{Bits, FloatCell, IntCell, load_as};
use super::fold::Fold;
use super::plain::Plain;
use super::reducer::{BuiltIn, Divisor, Finish, Reducer};
use super::vector::{Span, VectorFold};
use super::vectorised::Vectorised;
use crate::engine::{
    Coding, Isa, Key, Kind, Loader, Number, PerKind, Tile, Vectors, each_value, per_kind,
};

/// The index of the first NaN, or else of the first least value. Over several axes it counts
/// row-major, with the axes in ascending order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ArgMin;

impl BuiltIn for ArgMin {
    const NAME: &'static str = "argmin";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| position::<T, false>());
    const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, floats, |T| but_nan::<T, false>());
    const INDEXED: bool = true;
}

/// The index of the first NaN, or else of the first greatest value. It counts as for [`ArgMin`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ArgMax;

impl BuiltIn for ArgMax {
    const NAME: &'static str = "argmax";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| position::<T, true>());
    const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, floats, |T| but_nan::<T, true>());
    const INDEXED: bool = true;
}

/// Gives `usize`s.
const fn position<T: Number, const GREATEST: bool>() -> Reducer {
    let fold = match (T::KIND, size_of::<T>()) {
        (Kind::F64, _) => floats::<f64, f64, GREATEST>(),
        _ if T::IS_FLOAT => floats::<T, f32, GREATEST>(),
        (_, 1) => integers::<T, i8, GREATEST>(),
        (_, 2) => integers::<T, i16, GREATEST>(),
        (_, 4) => integers::<T, i32, GREATEST>(),
        (_, 8) => integers::<T, i64, GREATEST>(),
        _ => {
            let fold = const {
                &Plain(Integers::<i128, i128>(Coding::extreme::<T>(GREATEST), PhantomData))
            };
            return Reducer::plain(fold).finishing(&Index::<i128>(PhantomData));
        }
    };
    fold.finishing(&Index::<i64>(PhantomData))
}

/// Floats become ranks, of which a NaN's is the least.
const fn but_nan<T: Number, const GREATEST: bool>() -> Reducer {
    fn rank<T: Number, K: Key, const GREATEST: bool>(isa: Isa, tile: &Tile<'_>, room: &mut [u8]) {
        each_value(isa, tile, room, |bits: K| {
            const { Coding::extreme_but_nan::<T>(GREATEST) }.keys().rank(bits)
        });
    }
    const fn by<T: Number, K: IntCell, const GREATEST: bool>() -> Reducer {
        integers::<K, K, true>()
            .loading(Some(Loader::new::<K>(rank::<T, K, GREATEST>)))
            .finishing(const { &IndexOrLength { nan: i64::MIN >> (64 - 8 * size_of::<K>()) } })
    }
    match size_of::<T>() {
        2 => by::<T, i16, GREATEST>(),
        4 => by::<T, i32, GREATEST>(),
        _ => by::<T, i64, GREATEST>(),
    }
}

const fn integers<T: Number, K: IntCell, const GREATEST: bool>() -> Reducer {
    Reducer::vectors(
        const { &Vectorised(Integers::<K, i64>(Coding::extreme::<T>(GREATEST), PhantomData)) },
    )
}

const fn floats<T: Number, F: FloatCell, const GREATEST: bool>() -> Reducer {
    Reducer::vectors(
        const { &Vectorised(FloatRanks::<T, F> { negates: !GREATEST, float: PhantomData }) },
    )
}

/// Of two ranks with their indices, the greater, or the earlier of equal ones.
#[inline(always)]
fn better<A: Key>([rank, index]: [A; 2], [other, other_index]: [A; 2]) -> [A; 2] {
    let wins = (other > rank) | ((other == rank) & (other_index < index));
    [rank.max(other), if wins { other_index } else { index }]
}

/// The index of the value in vector `number` of a span.
#[inline(always)]
fn index_in(span: Span, number: impl Number) -> i64 {
    // A step is at most a few thousand, and narrow products are the quick ones.
    (span.first as i64).wrapping_add(number.cast::<i32>().wrapping_mul(span.step as i32).into())
}

/// The least index among the slots in `chosen`, given the number of each slot's vector.
#[inline(always)]
fn first_chosen<S: Vectors, V: SimdBase<S, Element: Key>>(
    chosen: V::Mask,
    numbers: V,
    start: impl Fn(usize) -> usize,
) -> i64 {
    let numbers = chosen.select(numbers, V::splat(numbers.token(), Key::MAX));
    let number = numbers.reduce_min();
    let slot = (numbers.simd_eq(number) & chosen).to_bitmask().trailing_zeros();
    (start(number.cast()) + slot as usize) as i64
}

/// For integers whose bits are a `K`. Totals are a rank and an index of type `A`.
#[derive(Clone, Copy)]
struct Integers<K, A>(Coding, PhantomData<(K, A)>);

impl<K: Key, A: Key> Fold for Integers<K, A> {
    type Value = K;
    type Total = [A; 2];
    const IS_INDEXED: bool = true;

    #[inline(always)]
    fn lift(&self, bits: K, index: usize) -> [A; 2] {
        [(bits ^ self.0.keys::<K>().flip).cast(), index.cast()]
    }

    #[inline(always)]
    fn combine(&self, a: [A; 2], b: [A; 2]) -> [A; 2] {
        better(a, b)
    }

    #[inline(always)]
    fn later(&self, [rank, index]: [A; 2], distance: isize) -> [A; 2] {
        [rank, index.plus(distance.cast())]
    }
}

impl<K: IntCell> VectorFold<2> for Integers<K, i64> {
    type Cell = K;
    type Vector<S: Vectors> = K::Ints<S>;
    /// An `i8` holds the number of each.
    const DEPTH: usize = 128;
    const HAS_SHORTCUT: bool = true;
    const IS_EXACT: bool = true;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[K]) -> K::Ints<S> {
        simd.load::<K::Ints<S>>(values) ^ self.0.keys::<K>().flip
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        _: impl Fn(usize) -> K::Ints<S>,
        _: bool,
    ) -> [K::Ints<S>; 2] {
        [SimdBase::splat(simd, K::MIN), SimdBase::splat(simd, K::zeroed())]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [best, numbers]: [K::Ints<S>; 2],
        ranks: K::Ints<S>,
        number: usize,
    ) -> [K::Ints<S>; 2] {
        let number = K::Ints::splat(best.token(), number.cast());
        [best.max(ranks), ranks.simd_gt(best).select(number, numbers)]
    }

    #[inline(always)]
    fn widen(&self, [best, number]: [K; 2], span: Span) -> [i64; 2] {
        [best.cast(), index_in(span, number)]
    }

    #[inline(always)]
    fn widen_whole(&self, [_, number]: [K; 2], _: Span) -> [i64; 2] {
        [0, number.cast()]
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [best, numbers]: [K::Ints<S>; 2],
        _: usize,
        start: impl Fn(usize) -> usize,
    ) -> [i64; 2] {
        let rank = best.reduce_max();
        [rank.cast(), first_chosen(best.simd_eq(rank), numbers, start)]
    }
}

/// Finds the greatest of some `T`s, or of their negations, as `F`s.
#[derive(Clone, Copy)]
struct FloatRanks<T, F> {
    negates: bool,
    float: PhantomData<(T, F)>,
}

impl<T, F: FloatCell> FloatRanks<T, F> {
    #[inline(always)]
    fn sign(&self) -> F::Key {
        if self.negates { Key::MIN } else { Zeroable::zeroed() }
    }

    #[inline(always)]
    fn rank(bits: F::Key) -> F::Key {
        const { Coding::extreme::<F>(true) }.keys().rank(bits)
    }
}

impl<T: Number, F: FloatCell> Fold for FloatRanks<T, F> {
    type Value = T;
    type Total = [i64; 2];
    const IS_INDEXED: bool = true;

    #[inline(always)]
    fn lift(&self, value: T, index: usize) -> [i64; 2] {
        let bits: F::Key = bytemuck::cast(value.cast::<F>());
        [Self::rank(bits ^ self.sign()).cast(), index as i64]
    }

    #[inline(always)]
    fn combine(&self, a: [i64; 2], b: [i64; 2]) -> [i64; 2] {
        better(a, b)
    }

    #[inline(always)]
    fn later(&self, [rank, index]: [i64; 2], distance: isize) -> [i64; 2] {
        [rank, index + distance as i64]
    }
}

impl<T: Number, F: FloatCell> VectorFold<2> for FloatRanks<T, F> {
    type Cell = F::Key;
    type Vector<S: Vectors> = Bits<F, S>;
    const DEPTH: usize = 256;
    const HAS_SHORTCUT: bool = true;
    const IS_EXACT: bool = true;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[T]) -> Bits<F, S> {
        load_as::<S, T, F::Floats<S>>(simd, values).bitcast::<Bits<F, S>>() ^ self.sign()
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        _: impl Fn(usize) -> Bits<F, S>,
        _: bool,
    ) -> [Bits<F, S>; 2] {
        let worst = F::Floats::splat(simd, f32::NEG_INFINITY.cast());
        [worst.bitcast(), SimdBase::splat(simd, Zeroable::zeroed())]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [best, numbers]: [Bits<F, S>; 2],
        values: Bits<F, S>,
        number: usize,
    ) -> [Bits<F, S>; 2] {
        let number = Bits::<F, S>::splat(best.token(), number.cast());
        let (best, values): (F::Floats<S>, F::Floats<S>) = (best.bitcast(), values.bitcast());
        let (simd, race) = (best.token(), [best, values]);
        let numbers = simd.where_beaten(race, number.bitcast(), numbers.bitcast());
        [simd.where_beaten(race, values, best).bitcast(), numbers.bitcast()]
    }

    #[inline(always)]
    fn widen(&self, [best, number]: [F::Key; 2], span: Span) -> [i64; 2] {
        [Self::rank(best).cast(), index_in(span, number)]
    }

    #[inline(always)]
    fn widen_whole(&self, [_, number]: [F::Key; 2], _: Span) -> [i64; 2] {
        [0, number.cast()]
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [best, numbers]: [Bits<F, S>; 2],
        _: usize,
        start: impl Fn(usize) -> usize,
    ) -> [i64; 2] {
        let ranks = Bits::<F, S>::from_fn(
            best.token(),
            #[inline(always)]
            |slot| Self::rank(best[slot]),
        );
        let rank = ranks.reduce_max();
        [rank.cast(), first_chosen(ranks.simd_eq(rank), numbers, start)]
    }
}

#[derive(Clone, Copy)]
struct Index<A>(PhantomData<A>);

impl<A: Key> Finish for Index<A> {
    type Total = [A; 2];
    type Result = usize;

    #[inline(always)]
    fn finish(&self, [_, index]: [A; 2], _: Divisor) -> usize {
        index.cast()
    }
}

/// A lane whose best rank is a NaN's has no position. It gets its length, which no `take` accepts.
#[derive(Clone, Copy)]
struct IndexOrLength {
    nan: i64,
}

impl Finish for IndexOrLength {
    type Total = [i64; 2];
    type Result = usize;

    #[inline(always)]
    fn finish(&self, [rank, index]: [i64; 2], Divisor { count, .. }: Divisor) -> usize {
        if rank == self.nan { count } else { index as usize }
    }
}
