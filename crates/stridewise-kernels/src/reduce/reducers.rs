//! The arithmetic of each reduction.

use std::marker::PhantomData;

use super::sealed::{Block, Finish, Reducer};
use crate::{
    Integer, Number, Result, Truth,
    number::{Key, Primitive, check_index_type},
    ops::*,
};

/// Pairwise, for a short chain of roundings and of latencies. A macro, because the loops around it
/// vectorise only if all of it is inlined.
macro_rules! tree {
    ($value:ident, |$x:ident| $leaf:expr, $join:expr) => {
        match ROWS {
            1 => tree!($value[0], $x, $leaf, $join),
            2 => tree!($value[(0 1)], $x, $leaf, $join),
            3 => tree!($value[((0 1) 2)], $x, $leaf, $join),
            4 => tree!($value[((0 1) (2 3))], $x, $leaf, $join),
            8 => tree!($value[(((0 1) (2 3)) ((4 5) (6 7)))], $x, $leaf, $join),
            16 => tree!($value[((((0 1) (2 3)) ((4 5) (6 7))) (((8 9) (10 11)) ((12 13) (14 15))))], $x, $leaf, $join),
            _ => unreachable!("no pass takes {ROWS} rows"),
        }
    };
    ($value:ident[($left:tt $right:tt)], $x:ident, $leaf:expr, $join:expr) => {
        $join(tree!($value[$left], $x, $leaf, $join), tree!($value[$right], $x, $leaf, $join))
    };
    ($value:ident[$row:literal], $x:ident, $leaf:expr, $join:expr) => {{
        let $x = $value($row);
        $leaf
    }};
}

/// A reduction that maps each value, and joins them with one operation in a narrow type for a
/// block and in a wide one beyond.
macro_rules! simple {
    ($op:ty, $name:literal, $bound:ident: |$x:ident| $leaf:expr => $part:ty, $acc:ty, $join:expr, $empty:expr) => {
        impl<T: $bound> Reducer<T> for $op {
            type Part = $part;
            type Acc = $acc;
            const NAME: &'static str = $name;

            #[inline(always)]
            fn part<const ROWS: usize>(&self, value: impl Fn(usize) -> T) -> $part {
                tree!(value, |$x| $leaf, $join)
            }

            #[inline(always)]
            fn widen(&self, part: $part, _: Block) -> $acc {
                part.cast()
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

simple!(Sum, "sum", Number: |x| x.cast::<T::Partial>() => T::Partial, T::Total, Primitive::plus, Some(0.cast()));
simple!(Mean, "mean", Number: |x| x.cast::<T::Exact>() => T::Exact, T::Unbounded, Primitive::plus, Some(0.cast()));
simple!(Product, "product", Number: |x| x.cast::<T::Total>() => T::Total, T::Total, Primitive::times, Some(1.cast()));
simple!(Norm1, "norm1", Number: |x| x.cast::<T::Real>().magnitude() => T::Real, f64, Primitive::plus, Some(0.0));
simple!(Norm2, "norm2", Number: |x| x.cast::<f64>() * x.cast::<f64>() => f64, f64, Primitive::plus, Some(0.0));
simple!(Min, "min", Number: |x| x.to_key(false) => T::Key, T::Key, Ord::min, None);
simple!(Max, "max", Number: |x| x.to_key(true) => T::Key, T::Key, Ord::max, None);
simple!(Any, "any", Truth: |x| u8::from(x.is_true()) => u8, u8, Ord::max, Some(0));
simple!(All, "all", Truth: |x| u8::from(x.is_true()) => u8, u8, Ord::min, Some(1));

/// A few values, as one of them and the sums of the deviations from it and of their squares.
/// Those are small whatever the mean, so a narrow type will do.
#[derive(Clone, Copy, Debug)]
pub struct Deviations<F> {
    pivot: F,
    sum: F,
    squares: F,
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
    fn of<F: Number>(Deviations { pivot, sum, squares }: Deviations<F>, count: usize) -> Moments {
        let (count, sum) = (count as f64, sum.cast::<f64>());
        let shift = sum * (1.0 / count);
        Moments {
            count,
            mean: pivot.cast::<f64>() + shift,
            squares: squares.cast::<f64>() - sum * shift,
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
            type Part = Deviations<T::Deviation>;
            type Acc = Moments;
            const DEEP: bool = true;
            const NAME: &'static str = $name;

            #[inline(always)]
            fn part<const ROWS: usize>(&self, value: impl Fn(usize) -> T) -> Self::Part {
                let pivot = value(0).cast::<T::Deviation>();
                let from_pivot = |x: T| x.cast::<T::Deviation>().minus(pivot);
                Deviations {
                    pivot,
                    sum: tree!(value, |x| from_pivot(x), Primitive::plus),
                    squares: tree!(value, |x| from_pivot(x).times(from_pivot(x)), Primitive::plus),
                }
            }

            #[inline(always)]
            fn widen(&self, part: Self::Part, block: Block) -> Moments {
                Moments::of(part, block.rows)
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
pub trait Candidate: Copy + Send {
    fn new<K: Key>(rank: K, index: usize) -> Self;
    fn better(self, other: Self) -> Self;
    fn index(self) -> usize;
}

/// For keys of up to 32 bits and indices of up to 32: one vector lane.
impl Candidate for u64 {
    #[inline(always)]
    fn new<K: Key>(rank: K, index: usize) -> u64 {
        rank.cast::<u64>() << 32 | u64::from(!(index as u32))
    }

    #[inline(always)]
    fn better(self, other: u64) -> u64 {
        self.max(other)
    }

    #[inline(always)]
    fn index(self) -> usize {
        !(self as u32) as usize
    }
}

/// For keys no wider than `W`.
impl<W: Key> Candidate for (W, W) {
    #[inline(always)]
    fn new<K: Key>(rank: K, index: usize) -> Self {
        (rank.cast(), (!index).cast())
    }

    #[inline(always)]
    fn better(self, other: Self) -> Self {
        let wins = (self.0 > other.0) | ((self.0 == other.0) & (self.1 > other.1));
        (self.0.max(other.0), if wins { self.1 } else { other.1 })
    }

    #[inline(always)]
    fn index(self) -> usize {
        !self.1.cast::<usize>()
    }
}

/// `ArgMin` or `ArgMax`, carrying its candidates as `C`.
#[derive(Debug)]
pub struct Extreme<C, const GREATEST: bool>(pub(super) PhantomData<fn() -> C>);

impl<T: Number, C: Candidate, const GREATEST: bool> Reducer<T> for Extreme<C, GREATEST> {
    /// The best rank and its first row.
    type Part = (T::Key, T::Key);
    type Acc = C;
    const NAME: &'static str = if GREATEST { "argmax" } else { "argmin" };
    const INDEXED: bool = true;

    #[inline(always)]
    #[allow(clippy::eq_op, clippy::neg_cmp_op_on_partial_ord, reason = "both are about NaN")]
    fn part<const ROWS: usize>(&self, value: impl Fn(usize) -> T) -> Self::Part {
        let rank = |x: T| if GREATEST { x.to_rank(true) } else { !x.to_rank(false) };
        let (mut best, mut best_rank, mut best_row) = (value(0), rank(value(0)), 0.cast());
        // Comparing is quicker than ranking, except for the floats that the processor lacks.
        let by_rank = T::IS_FLOAT && size_of::<T>() == 2;
        for row in 1..ROWS {
            let value = value(row);
            let wins = match (by_rank, GREATEST) {
                (true, _) => rank(value) > best_rank,
                (false, true) => !(value <= best) & (best == best),
                (false, false) => !(value >= best) & (best == best),
            };
            best = if wins { value } else { best };
            best_row = if wins { row.cast() } else { best_row };
            best_rank = best_rank.max(rank(value));
        }
        (if by_rank { best_rank } else { rank(best) }, best_row)
    }

    #[inline(always)]
    fn widen(&self, (rank, row): Self::Part, Block { first, step, .. }: Block) -> C {
        // A step is at most a few thousand, and narrow products are the quick ones.
        C::new(rank, first + usize::from(row.cast::<u16>() * step as u16))
    }

    #[inline(always)]
    fn combine(&self, a: C, b: C) -> C {
        a.better(b)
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
    type Part = A;
    type Acc = A;
    const NAME: &'static str = "reduce";

    #[inline(always)]
    fn part<const ROWS: usize>(&self, value: impl Fn(usize) -> T) -> A {
        tree!(value, |x| (self.load)(x), (self.combine))
    }

    #[inline(always)]
    fn widen(&self, part: A, _: Block) -> A {
        part
    }

    #[inline(always)]
    fn combine(&self, a: A, b: A) -> A {
        (self.combine)(a, b)
    }
}
