//! The least and the greatest value. A total is the greatest key so far, so one leaf serves both.

use std::marker::PhantomData;

use fearless_simd::{Bytes, ExtractToken, SimdBase};

use super::cells::{Bits, FloatCell, IntCell, keys_of};
use super::fold::Fold;
use super::plain::Plain;
use super::reducer::{BuiltIn, Divisor, Finish, NumberReduction, Reducer};
use super::short_rows::fold_short_rows;
use super::vector::{Span, VectorFold};
use super::vectorised::Vectorised;
use crate::engine::{Coding, Isa, Key, Kind, Max, Min, Number, PerKind, Tile, Vectors, per_kind};

impl BuiltIn for Min {
    const NAME: &'static str = "min";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| extreme::<T, false>());
    const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, floats, |T| but_nan::<T, false>());
}

impl NumberReduction for Min {
    type Exact<T: Number> = T;
    type Result<T: Number> = T;
}

impl BuiltIn for Max {
    const NAME: &'static str = "max";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| extreme::<T, true>());
    const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, floats, |T| but_nan::<T, true>());
}

impl NumberReduction for Max {
    type Exact<T: Number> = T;
    type Result<T: Number> = T;
}

pub(super) const fn extreme<T: Number, const GREATEST: bool>() -> Reducer {
    match (T::KIND, size_of::<T>()) {
        (Kind::U8, _) => by_keys::<T, i8, false, GREATEST>()
            .with_short_rows(of_short_rows::<u8, i8, false, GREATEST>),
        (Kind::F32, _) => by_comparing::<f32, GREATEST>()
            .with_short_rows(of_short_rows::<f32, i32, true, GREATEST>),
        (Kind::F64, _) => by_comparing::<f64, GREATEST>(),
        _ if T::IS_FLOAT => by_keys::<T, i16, true, GREATEST>(),
        (_, 1) => by_keys::<T, i8, false, GREATEST>(),
        (_, 2) => by_keys::<T, i16, false, GREATEST>(),
        (_, 4) => by_keys::<T, i32, false, GREATEST>(),
        (_, 8) => by_keys::<T, i64, false, GREATEST>(),
        _ => Reducer::plain(const { &Plain(Keyed::<i128, false>::new::<T>(GREATEST)) })
            .finishing(const { &Keyed::<i128, false>::new::<T>(GREATEST) }),
    }
}

const fn but_nan<T: Number, const GREATEST: bool>() -> Reducer {
    const fn by<T: Number, K: IntCell, const GREATEST: bool>() -> Reducer {
        let keyed = const {
            &Vectorised(Keyed::<K, true>(Coding::extreme_but_nan::<T>(GREATEST), PhantomData))
        };
        Reducer::vectors(keyed).finishing(&keyed.0)
    }
    match size_of::<T>() {
        2 => by::<T, i16, GREATEST>(),
        4 => by::<T, i32, GREATEST>(),
        _ => by::<T, i64, GREATEST>(),
    }
}

const fn by_keys<T: Number, K: IntCell, const FLOAT: bool, const GREATEST: bool>() -> Reducer {
    Reducer::vectors(const { &Vectorised(Keyed::<K, FLOAT>::new::<T>(GREATEST)) })
        .finishing(const { &Keyed::<K, FLOAT>::new::<T>(GREATEST) })
}

const fn by_comparing<F: FloatCell, const GREATEST: bool>() -> Reducer {
    Reducer::vectors(const { &Vectorised(Compared::<F>(Keyed::new::<F>(GREATEST), GREATEST)) })
        .finishing(const { &Keyed::<F::Key, true>::new::<F>(GREATEST) })
}

fn of_short_rows<T: Number, K: Key, const FLOAT: bool, const GREATEST: bool>(
    isa: Isa,
    tile: &Tile<'_>,
    totals: &mut [u8],
) {
    fold_short_rows(
        isa,
        tile,
        totals,
        #[inline(always)]
        |row: &[K]| {
            let keyed = Keyed::<K, FLOAT>::new::<T>(GREATEST);
            row.iter().fold(K::MIN, |best, &bits| best.max(keyed.lift(bits, 0)))
        },
        K::max,
    );
}

/// Finds the greatest key of numbers whose bits are a `K`. An integer's key takes one operation.
#[derive(Clone, Copy)]
struct Keyed<K, const FLOAT: bool>(Coding, PhantomData<K>);

impl<K, const FLOAT: bool> Keyed<K, FLOAT> {
    const fn new<T: Number>(greatest: bool) -> Self {
        Keyed(Coding::extreme::<T>(greatest), PhantomData)
    }
}

impl<K: Key, const FLOAT: bool> Fold for Keyed<K, FLOAT> {
    type Value = K;
    type Total = K;

    const SLIDES_IN_VECTORS: bool = size_of::<K>() <= 2;

    #[inline(always)]
    fn lift(&self, bits: K, _: usize) -> K {
        if FLOAT { self.0.keys().key(bits) } else { bits ^ self.0.keys::<K>().flip }
    }

    #[inline(always)]
    fn combine(&self, a: K, b: K) -> K {
        a.max(b)
    }
}

impl<K: IntCell, const FLOAT: bool> VectorFold<1> for Keyed<K, FLOAT> {
    type Cell = K;
    type Vector<S: Vectors> = K::Ints<S>;
    const DEPTH: usize = 1024;
    const IS_EXACT: bool = true;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[K]) -> K::Ints<S> {
        let (bits, keys) = (simd.load::<K::Ints<S>>(values), self.0.keys::<K>());
        if FLOAT { keys_of(keys, bits) } else { bits ^ keys.flip }
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        _: impl Fn(usize) -> K::Ints<S>,
        _: bool,
    ) -> [K::Ints<S>; 1] {
        [SimdBase::splat(simd, K::MIN)]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [best]: [K::Ints<S>; 1],
        keys: K::Ints<S>,
        _: usize,
    ) -> [K::Ints<S>; 1] {
        [best.max(keys)]
    }

    #[inline(always)]
    fn widen(&self, [best]: [K; 1], _: Span) -> K {
        best
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [best]: [K::Ints<S>; 1],
        _: usize,
        _: impl Fn(usize) -> usize,
    ) -> K {
        best.reduce_max()
    }
}

impl<K: Key, const FLOAT: bool> Finish for Keyed<K, FLOAT> {
    type Total = K;
    type Result = K;

    #[inline(always)]
    fn finish(&self, key: K, _: Divisor) -> K {
        self.0.keys().bits(key)
    }
}

/// For the floats that the processor compares faster than their keys. It finds the least, and
/// negates the values if the flag asks for the greatest.
#[derive(Clone, Copy)]
struct Compared<F: FloatCell>(Keyed<F::Key, true>, bool);

impl<F: FloatCell> Compared<F> {
    #[inline(always)]
    fn sign(&self) -> F::Key {
        if self.1 { Key::MIN } else { bytemuck::Zeroable::zeroed() }
    }
}

impl<F: FloatCell> Fold for Compared<F> {
    type Value = F::Key;
    type Total = F::Key;

    const SLIDES_IN_VECTORS: bool = true;

    #[inline(always)]
    fn lift(&self, bits: F::Key, index: usize) -> F::Key {
        self.0.lift(bits, index)
    }

    #[inline(always)]
    fn combine(&self, a: F::Key, b: F::Key) -> F::Key {
        a.max(b)
    }
}

impl<F: FloatCell> VectorFold<1> for Compared<F> {
    type Cell = F::Key;
    type Vector<S: Vectors> = Bits<F, S>;
    const DEPTH: usize = 1024;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[F::Key]) -> Bits<F, S> {
        simd.load::<Bits<F, S>>(values) ^ self.sign()
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        _: impl Fn(usize) -> Bits<F, S>,
        _: bool,
    ) -> [Bits<F, S>; 1] {
        [F::Floats::splat(simd, f32::INFINITY.cast()).bitcast()]
    }

    /// Where neither is less, the two choices differ. Their bits together are then -0 for two
    /// zeros, and a NaN if either is one.
    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [least]: [Bits<F, S>; 1],
        values: Bits<F, S>,
        _: usize,
    ) -> [Bits<F, S>; 1] {
        let (a, b): (F::Floats<S>, F::Floats<S>) = (least.bitcast(), values.bitcast());
        let choices = [a.token().lesser(a, b), a.token().lesser(b, a)];
        [choices[0].bitcast::<Bits<F, S>>() | choices[1].bitcast::<Bits<F, S>>()]
    }

    #[inline(always)]
    fn widen(&self, [least]: [F::Key; 1], _: Span) -> F::Key {
        self.lift(least ^ self.sign(), 0)
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [least]: [Bits<F, S>; 1],
        _: usize,
        _: impl Fn(usize) -> usize,
    ) -> F::Key {
        keys_of::<S, F::Key>(self.0.0.keys(), least ^ self.sign()).reduce_max()
    }
}
