//! Running sums and products of integers, which are exact.

use std::marker::PhantomData;

use super::loops::Scanner;
use super::table::{PlainScanner, ScanLeaf};
use crate::engine::{Big, Exact, Isa, Kind, Loader, Number, with_simd};

/// Adds in 64 bits. That is enough for billions of narrower values, and with wider ones it may give up.
pub(super) const fn integer_sums<T: Number>() -> ScanLeaf {
    match T::KIND {
        Kind::U8 => ScanLeaf::new(&Sums::<u8, i64>::SURE, None),
        Kind::I32 => ScanLeaf::new(&Sums::<i32, i64>::SURE, None),
        Kind::U32 => ScanLeaf::new(&Sums::<u32, i64>::SURE, None),
        Kind::I64 => ScanLeaf::new(&Sums::<i64, i64>::CHECKED, None).or_giving_up(),
        Kind::U64 => ScanLeaf::new(&Sums::<u64, i64>::CHECKED, None).or_giving_up(),
        // Only the wide leaves take these.
        Kind::U128 | Kind::I128 => wide_sums::<T>(),
        _ => ScanLeaf::new(&Sums::<i64, i64>::SURE, Loader::casting::<T, i64>()),
    }
}

/// Gives `i128`s, or [`Exact`]s if the values have 128 bits too.
pub(super) const fn wide_sums<T: Number>() -> ScanLeaf {
    match T::KIND {
        Kind::U128 => ScanLeaf::new(&BigSums::<u128>(PhantomData), None),
        Kind::I128 => ScanLeaf::new(&BigSums::<i128>(PhantomData), None),
        _ => ScanLeaf::new(&Sums::<i128, i128>::SURE, Loader::casting::<T, i128>()),
    }
}

pub(super) const fn exact_products<T: Number>() -> ScanLeaf {
    match T::KIND {
        Kind::U128 => ScanLeaf::new(&ExactProducts::<u128>(PhantomData), None),
        _ => ScanLeaf::new(&ExactProducts::<i128>(PhantomData), Loader::casting::<T, i128>()),
    }
}

/// Adds `T`s in an `A`, which wraps.
struct Sums<T, A> {
    /// Whether the values are as wide as the sums. If those all stay within half their range, then none
    /// has wrapped: the first to do so would have landed outside it.
    is_checked: bool,
    types: PhantomData<(T, A)>,
}

impl<T, A> Sums<T, A> {
    const SURE: Self = Sums { is_checked: false, types: PhantomData };
    const CHECKED: Self = Sums { is_checked: true, types: PhantomData };
}

impl<T: Number, A: Number> Scanner for Sums<T, A> {
    type Value = T;
    type Carry = A;
    type Result = A;

    #[inline(always)]
    fn lift(&self, value: T) -> A {
        // A larger `u64` would look like a negative number, and so escape the check.
        if const { matches!(T::KIND, Kind::U64) } {
            value.cast::<u64>().min(i64::MAX as u64).cast()
        } else {
            value.cast()
        }
    }

    #[inline(always)]
    fn combine(&self, earlier: A, later: A) -> A {
        earlier.plus(later)
    }

    #[inline(always)]
    fn lower(&self, sum: A) -> A {
        sum
    }
}

impl<T: Number, A: Number> PlainScanner for Sums<T, A> {
    fn finish(&self, isa: Isa, sums: &mut [A]) -> bool {
        if const { size_of::<T>() != 8 } || !self.is_checked {
            return true;
        }
        let raised = |sum: &A| sum.cast::<i64>().wrapping_add(1 << 62);
        with_simd!(isa, |_simd| sums.iter().fold(0, |any, sum| any | raised(sum)) >= 0)
    }

    fn identity(&self) -> A {
        A::zeroed()
    }
}

struct BigSums<T>(PhantomData<T>);

impl<T: Number> Scanner for BigSums<T> {
    type Value = T;
    type Carry = Big;
    type Result = Exact;

    #[inline(always)]
    fn lift(&self, value: T) -> Big {
        Big::of(value)
    }

    #[inline(always)]
    fn combine(&self, earlier: Big, later: Big) -> Big {
        earlier.plus(later)
    }

    fn lower(&self, sum: Big) -> Exact {
        Exact::whole(sum)
    }
}

impl<T: Number> PlainScanner for BigSums<T> {
    fn identity(&self) -> Exact {
        Exact::ZERO
    }
}

struct ExactProducts<T>(PhantomData<T>);

impl<T: Number> Scanner for ExactProducts<T> {
    type Value = T;
    type Carry = Exact;
    type Result = Exact;

    fn lift(&self, value: T) -> Exact {
        Exact::whole(Big::of(value))
    }

    fn combine(&self, earlier: Exact, later: Exact) -> Exact {
        earlier.times(later)
    }

    #[inline(always)]
    fn lower(&self, product: Exact) -> Exact {
        product
    }
}

impl<T: Number> PlainScanner for ExactProducts<T> {
    fn identity(&self) -> Exact {
        Exact::ONE
    }
}
