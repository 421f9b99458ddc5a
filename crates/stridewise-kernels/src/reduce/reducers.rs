//! The arithmetic of each reduction.

use std::marker::PhantomData;

use super::sealed::{Finish, Reducer};
use crate::{
    Integer, Number, Result, Truth,
    number::{Primitive, check_index_type},
    ops::*,
};

/// Pairwise, for a short chain of roundings and of latencies.
#[inline(always)]
fn tree<A, const ROWS: usize>(leaf: impl Fn(usize) -> A, join: impl Fn(A, A) -> A) -> A {
    let pair = |at: usize| join(leaf(at), leaf(at + 1));
    match ROWS {
        1 => leaf(0),
        2 => pair(0),
        3 => join(pair(0), leaf(2)),
        4 => join(pair(0), pair(2)),
        8 => join(join(pair(0), pair(2)), join(pair(4), pair(6))),
        _ => unreachable!("no pass takes {ROWS} rows"),
    }
}

/// A reduction that maps each value, and joins them with one operation in a narrow type for a
/// block and in a wide one beyond.
macro_rules! simple {
    ($op:ty, $name:literal, $bound:ident: |$x:ident| $leaf:expr => $acc:ty, $join:expr, $empty:expr) => {
        impl<T: $bound> Reducer<T> for $op {
            type Acc = $acc;
            const NAME: &'static str = $name;

            #[inline(always)]
            fn block<const ROWS: usize>(&self, values: [T; ROWS], _: usize, _: usize) -> $acc {
                let leaf = |row: usize| {
                    let $x = values[row];
                    $leaf
                };
                tree::<_, ROWS>(leaf, $join).cast()
            }

            #[inline(always)]
            fn combine(&self, a: $acc, b: $acc) -> $acc {
                $join(a, b)
            }

            fn empty(&self) -> Option<$acc> {
                $empty
            }
        }
    };
}

simple!(Sum, "sum", Number: |x| x.cast::<T::Partial>() => T::Total, Primitive::plus, Some(0.cast()));
simple!(Product, "product", Number: |x| x.cast::<T::Total>() => T::Total, Primitive::times, Some(1.cast()));
simple!(Norm1, "norm1", Number: |x| x.cast::<T::Real>().magnitude() => f64, Primitive::plus, Some(0.0));
simple!(Norm2, "norm2", Number: |x| x.cast::<f64>() * x.cast::<f64>() => f64, Primitive::plus, Some(0.0));
simple!(Min, "min", Number: |x| x.to_key(false) => T::Key, Ord::min, None);
simple!(Max, "max", Number: |x| x.to_key(true) => T::Key, Ord::max, None);
simple!(Any, "any", Truth: |x| u8::from(x.is_true()) => u8, Ord::max, Some(0));
simple!(All, "all", Truth: |x| u8::from(x.is_true()) => u8, Ord::min, Some(1));

impl<T: Number> Reducer<T> for Mean {
    type Acc = T::Unbounded;
    const NAME: &'static str = "mean";

    #[inline(always)]
    fn block<const ROWS: usize>(&self, values: [T; ROWS], _: usize, _: usize) -> T::Unbounded {
        if size_of::<T>() > 4 {
            tree::<_, ROWS>(|row| values[row].cast(), Primitive::plus)
        } else {
            tree::<T::Partial, ROWS>(|row| values[row].cast(), Primitive::plus).cast()
        }
    }

    #[inline(always)]
    fn combine(&self, a: T::Unbounded, b: T::Unbounded) -> T::Unbounded {
        a.plus(b)
    }

    fn empty(&self) -> Option<T::Unbounded> {
        Some(0.cast())
    }
}

/// A count, a mean and the sum of the squared deviations from it.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    count: f64,
    pub(super) mean: f64,
    squares: f64,
}

impl Moments {
    #[inline(always)]
    fn of<T: Number, const ROWS: usize>(values: [T; ROWS]) -> Moments {
        // Deviations from a member of the block are small whatever the mean, so they can be
        // summed in the narrow type.
        let pivot = values[0].cast::<T::Real>();
        let deviation = |row: usize| values[row].cast::<T::Real>().minus(pivot);
        let sum: f64 = tree::<_, ROWS>(deviation, Primitive::plus).cast();
        let squares: f64 =
            tree::<_, ROWS>(|row| deviation(row).times(deviation(row)), Primitive::plus).cast();
        let shift = sum * (1.0 / ROWS as f64);
        Moments {
            count: ROWS as f64,
            mean: pivot.cast::<f64>() + shift,
            squares: squares - sum * shift,
        }
    }

    /// Chan's update.
    #[inline(always)]
    fn merged(self, other: Moments) -> Moments {
        let (count, distance) = (self.count + other.count, other.mean - self.mean);
        let shift = distance * (other.count / count);
        Moments {
            count,
            mean: self.mean + shift,
            squares: self.squares + other.squares + distance * shift * self.count,
        }
    }

    #[inline(always)]
    pub(super) fn variance(self, count: usize, ddof: usize) -> f64 {
        // Narrow squares that underflow can leave a hair below zero. `max` would lose a NaN.
        let squares = if self.squares < 0.0 { 0.0 } else { self.squares };
        if ddof < count { squares / (count - ddof) as f64 } else { f64::NAN }
    }
}

macro_rules! by_moments {
    ($($op:ty: $name:literal),*) => {$(
        impl<T: Number> Reducer<T> for $op {
            type Acc = Moments;
            const NAME: &'static str = $name;

            #[inline(always)]
            fn block<const ROWS: usize>(&self, values: [T; ROWS], _: usize, _: usize) -> Moments {
                Moments::of(values)
            }

            #[inline(always)]
            fn combine(&self, a: Moments, b: Moments) -> Moments {
                a.merged(b)
            }

            fn empty(&self) -> Option<Moments> {
                Some(Moments { count: 0.0, mean: f64::NAN, squares: f64::NAN })
            }
        }
    )*};
}

by_moments!(Variance: "variance", StdDev: "std_dev", MeanVariance: "mean_variance");

/// An extreme value's rank, and below it the complement of its index: the greater pair is the
/// better value, or the earlier of equal ones.
pub trait Candidate: Copy + Ord + Send {
    fn new<K: Number>(rank: K, index: usize) -> Self;
    fn index(self) -> usize;
}

/// For keys of up to 32 bits and indices of up to 32: one vector lane.
impl Candidate for u64 {
    #[inline(always)]
    fn new<K: Number>(rank: K, index: usize) -> u64 {
        rank.cast::<u64>() << 32 | u64::from(!(index as u32))
    }

    #[inline(always)]
    fn index(self) -> usize {
        !(self as u32) as usize
    }
}

impl Candidate for (u128, usize) {
    #[inline(always)]
    fn new<K: Number>(rank: K, index: usize) -> Self {
        (rank.cast(), !index)
    }

    #[inline(always)]
    fn index(self) -> usize {
        !self.1
    }
}

/// `ArgMin` or `ArgMax`, carrying its candidates as `C`.
#[derive(Debug)]
pub struct Extreme<C, const GREATEST: bool>(pub(super) PhantomData<fn() -> C>);

impl<T: Number, C: Candidate, const GREATEST: bool> Reducer<T> for Extreme<C, GREATEST> {
    type Acc = C;
    const NAME: &'static str = if GREATEST { "argmax" } else { "argmin" };
    const INDEXED: bool = true;

    #[inline(always)]
    fn block<const ROWS: usize>(&self, values: [T; ROWS], first: usize, step: usize) -> C {
        let rank = |row: usize| {
            if GREATEST { values[row].to_rank(true) } else { !values[row].to_rank(false) }
        };
        // A step is at most a few hundred, so the distance fits the lanes of narrow keys.
        let (mut best, mut distance) = (rank(0), 0);
        for row in 1..ROWS {
            distance = if rank(row) > best { (row * step) as u32 } else { distance };
            best = best.max(rank(row));
        }
        C::new(best, first + distance as usize)
    }

    #[inline(always)]
    fn combine(&self, a: C, b: C) -> C {
        a.max(b)
    }
}

impl<T: Number, I: Integer, C: Candidate, const GREATEST: bool> Finish<T, I>
    for Extreme<C, GREATEST>
{
    #[inline(always)]
    fn finish(&self, best: C, _: usize) -> I {
        best.index().cast()
    }

    fn check(&self, count: usize) -> Result<()> {
        check_index_type::<I>(count)
    }
}

impl<T: Copy, A: Send, L, C, F> Reducer<T> for Reduce<L, C, F>
where
    L: Fn(T) -> A + Sync,
    C: Fn(A, A) -> A + Sync,
    F: Sync,
{
    type Acc = A;
    const NAME: &'static str = "reduce";

    #[inline(always)]
    fn block<const ROWS: usize>(&self, values: [T; ROWS], _: usize, _: usize) -> A {
        tree::<_, ROWS>(|row| (self.load)(values[row]), &self.combine)
    }

    #[inline(always)]
    fn combine(&self, a: A, b: A) -> A {
        (self.combine)(a, b)
    }
}
