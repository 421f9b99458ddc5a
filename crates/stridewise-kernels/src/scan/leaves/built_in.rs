//! The arithmetic of each built-in scan.

use std::marker::PhantomData;

use super::integers::{exact_products, integer_sums, wide_sums};
use super::loops::Scanner;
use super::prefix_sums::{PrefixSums, TwoSums};
use super::table::{PlainScanner, ScanLeaf};
use crate::engine::{
    Coding, Isa, Key, Kind, Loader, Max, Min, Number, PerKind, Product, Scaled, Sum, per_kind,
    scaled, times, unscaled, with_simd,
};

/// A scan of [`ops`](crate::ops) whose leaves are compiled in this crate.
pub trait BuiltInScan: Sync {
    /// What its leaf for `T` gives.
    type Exact<T: Number>: Number;
    /// What it allocates.
    type Result<T: Number>: Number;

    const SCANS: PerKind<ScanLeaf>;
    /// A quicker leaf for `f32`s whose results are wanted as `f32`s, which it rounds itself.
    const OF_F32: Option<&'static ScanLeaf> = None;
    /// The leaves for integers that are beyond [`SCANS`](Self::SCANS). They give an `Exact`, or an
    /// `i128` if that is what they [add](Self::ADDS) in.
    const WIDE: Option<PerKind<ScanLeaf>> = None;
    /// Whether it is the sum. Otherwise, only its wide leaves take integers, if it has those.
    const ADDS: bool = false;
}

/// As a constant it would be compiled in each user's crate, at that crate's level of optimisation.
static SUMS_OF_F32: ScanLeaf = ScanLeaf::new(&PrefixSums::<f32>(PhantomData), None);

impl BuiltInScan for Sum {
    type Exact<T: Number> = T::Total;
    type Result<T: Number> = T::Sum;

    const SCANS: PerKind<ScanLeaf> = per_kind!(ScanLeaf, |T| sums::<T>());
    const OF_F32: Option<&'static ScanLeaf> = Some(&SUMS_OF_F32);
    const WIDE: Option<PerKind<ScanLeaf>> =
        Some(per_kind!(ScanLeaf, integers, |T| wide_sums::<T>()));
    const ADDS: bool = true;
}

impl BuiltInScan for Product {
    type Exact<T: Number> = f64;
    type Result<T: Number> = T::Sum;

    // A segment's underflow would be hidden by the product before it.
    const SCANS: PerKind<ScanLeaf> = per_kind!(ScanLeaf, floats, |T| {
        ScanLeaf::new(&Products, Loader::casting::<T, f64>())
            .in_one_piece()
            .or_else(const { &ScanLeaf::new(&ScaledProducts, Loader::casting::<T, f64>()) })
    });
    const WIDE: Option<PerKind<ScanLeaf>> =
        Some(per_kind!(ScanLeaf, integers, |T| exact_products::<T>()));
}

const fn sums<T: Number>() -> ScanLeaf {
    match T::KIND {
        Kind::F64 => ScanLeaf::new(&PrefixSums::<f64>(PhantomData), None)
            .or_else(const { &ScanLeaf::new(&TwoSums, None) }),
        _ if T::IS_FLOAT => {
            ScanLeaf::new(&PrefixSums::<f64>(PhantomData), Loader::casting::<T, f64>())
        }
        _ => integer_sums::<T>(),
    }
}

impl BuiltInScan for Min {
    type Exact<T: Number> = T;
    type Result<T: Number> = T;

    const SCANS: PerKind<ScanLeaf> = per_kind!(ScanLeaf, |T| extremes::<T, false>());
}

impl BuiltInScan for Max {
    type Exact<T: Number> = T;
    type Result<T: Number> = T;

    const SCANS: PerKind<ScanLeaf> = per_kind!(ScanLeaf, |T| extremes::<T, true>());
}

const fn extremes<T: Number, const GREATEST: bool>() -> ScanLeaf {
    const fn of<T: Number, K: Key, const GREATEST: bool>() -> ScanLeaf {
        ScanLeaf::new(const { &Extremes::<K>(Coding::extreme::<T>(GREATEST), PhantomData) }, None)
    }
    match size_of::<T>() {
        1 => of::<T, i8, GREATEST>(),
        2 => of::<T, i16, GREATEST>(),
        4 => of::<T, i32, GREATEST>(),
        8 => of::<T, i64, GREATEST>(),
        _ => of::<T, i128, GREATEST>(),
    }
}

#[inline(always)]
fn all(isa: Isa, results: &[f64], test: impl Fn(f64) -> bool) -> bool {
    with_simd!(isa, |_simd| results.iter().fold(0, |any, &it| any | u64::from(!test(it))) == 0)
}

/// No sum of `f32`s overflows an `f64`, so there is nothing to check.
impl PlainScanner for PrefixSums<f32> {
    fn identity(&self) -> f32 {
        0.0
    }
}

impl PlainScanner for PrefixSums<f64> {
    fn finish(&self, isa: Isa, sums: &mut [f64]) -> bool {
        all(isa, sums, f64::is_finite)
    }

    fn identity(&self) -> f64 {
        0.0
    }
}

impl PlainScanner for TwoSums {
    fn identity(&self) -> f64 {
        0.0
    }
}

/// Later factors could hide an underflow, so every product must be a normal number.
struct Products;

impl Scanner for Products {
    type Value = f64;
    type Carry = f64;
    type Result = f64;

    #[inline(always)]
    fn lift(&self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn combine(&self, earlier: f64, later: f64) -> f64 {
        earlier * later
    }

    #[inline(always)]
    fn lower(&self, product: f64) -> f64 {
        product
    }
}

impl PlainScanner for Products {
    fn finish(&self, isa: Isa, products: &mut [f64]) -> bool {
        all(isa, products, |product| (f64::MIN_POSITIVE..=f64::MAX).contains(&product.abs()))
    }

    fn identity(&self) -> f64 {
        1.0
    }
}

struct ScaledProducts;

impl Scanner for ScaledProducts {
    type Value = f64;
    type Carry = Scaled;
    type Result = f64;

    #[inline(always)]
    fn lift(&self, value: f64) -> Scaled {
        scaled(value, 0.0)
    }

    #[inline(always)]
    fn combine(&self, earlier: Scaled, later: Scaled) -> Scaled {
        times(earlier, later)
    }

    #[inline(always)]
    fn lower(&self, product: Scaled) -> f64 {
        unscaled(product)
    }
}

impl PlainScanner for ScaledProducts {
    fn identity(&self) -> f64 {
        1.0
    }
}

/// Carries the greatest key of numbers whose bits are a `K`.
struct Extremes<K>(Coding, PhantomData<K>);

impl<K: Key> Scanner for Extremes<K> {
    type Value = K;
    type Carry = K;
    type Result = K;
    const INTERLEAVES: bool = false;

    #[inline(always)]
    fn lift(&self, bits: K) -> K {
        self.0.keys().key(bits)
    }

    #[inline(always)]
    fn combine(&self, earlier: K, later: K) -> K {
        earlier.max(later)
    }

    #[inline(always)]
    fn lower(&self, key: K) -> K {
        key
    }
}

impl<K: Key> PlainScanner for Extremes<K> {
    fn finish(&self, isa: Isa, results: &mut [K]) -> bool {
        let keys = self.0.keys::<K>();
        with_simd!(isa, |_simd| for key in results {
            *key = keys.bits(*key);
        });
        true
    }

    /// An infinity, or an integer's bound: no NaN has a key below theirs.
    fn identity(&self) -> K {
        K::MIN
    }
}
