//! How each reduction is run, and what it gives.

use std::marker::PhantomData;

use stridewise_output::plumbing::Sink;

use super::{
    Reduction, ReductionInto, Task,
    reducers::Extreme,
    sealed::{Finish, Reducer, Run, Sealed},
};
use crate::{Integer, Number, Result, Truth, ops::*};

/// How each reduction's accumulator becomes a result.
macro_rules! results {
    ($([$($generics:tt)*] $op:ty => $value:ty, |$this:pat_param, $acc:ident, $count:pat_param| $finish:expr;)*) => {$(
        impl<$($generics)*> Finish<T, $value> for $op {
            #[inline(always)]
            fn finish(&self, $acc: <Self as Reducer<T>>::Acc, $count: usize) -> $value {
                let $this = self;
                $finish
            }
        }

        impl<$($generics)*> ReductionInto<T, $value> for $op {}

        impl<$($generics)*> Run<T, $value> for $op {
            fn run<S: Sink<Value = $value> + Sync>(&self, task: Task<'_, T>, sink: S) -> Result<S::Done> {
                task.run(self, sink)
            }
        }
    )*};
}

results! {
    [T: Number, U: Number] Sum => U, |_, sum, _| sum.cast();
    [T: Number, U: Number] Product => U, |_, product, _| product.cast();
    [T: Number, U: Number] Mean => U, |_, sum, count| (sum.cast::<f64>() / count as f64).cast();
    [T: Number, U: Number] Variance => U, |op, moments, count| moments.variance(count, op.ddof).cast();
    [T: Number, U: Number] StdDev => U, |op, moments, count| moments.variance(count, op.ddof).sqrt().cast();
    [T: Number, U: Number, V: Number] MeanVariance => (U, V), |op, moments, count| (moments.mean.cast(), moments.variance(count, op.ddof).cast());
    [T: Number, U: Number] Norm1 => U, |_, sum, _| sum.cast();
    [T: Number, U: Number] Norm2 => U, |_, squares, _| squares.sqrt().cast();
    [T: Number, U: Number] Min => U, |_, key, _| T::from_key(key, false).cast();
    [T: Number, U: Number] Max => U, |_, key, _| T::from_key(key, true).cast();
    [T: Truth] Any => bool, |_, any, _| any != 0;
    [T: Truth] All => bool, |_, all, _| all != 0;
    [T: bytemuck::NoUninit + Sync, A: Send, U: Send, L: Fn(T) -> A + Sync, C: Fn(A, A) -> A + Sync, F: Fn(A) -> U + Sync] Reduce<L, C, F> => U, |op, acc, _| (op.finish)(acc);
}

macro_rules! extremes {
    ($($op:ty: $greatest:literal),*) => {$(
        impl<T: Number, I: Integer> ReductionInto<T, I> for $op {}

        impl<T: Number, I: Integer> Run<T, I> for $op {
            fn run<S: Sink<Value = I> + Sync>(&self, task: Task<'_, T>, sink: S) -> Result<S::Done> {
                if const { size_of::<T>() <= 4 } && u32::try_from(task.count()).is_ok() {
                    task.run(&Extreme::<u64, $greatest>(PhantomData), sink)
                } else if const { size_of::<T>() <= 8 } {
                    task.run(&Extreme::<(u64, u64), $greatest>(PhantomData), sink)
                } else {
                    task.run(&Extreme::<(u128, u128), $greatest>(PhantomData), sink)
                }
            }
        }
    )*};
}

extremes!(ArgMin: false, ArgMax: true);

/// Which result each reduction allocates.
macro_rules! allocates {
    ($($bound:ident: $($op:ty),* => $result:ty;)*) => {$($(
        impl<T: $bound> Sealed<T> for $op {}

        impl<T: $bound> Reduction<T> for $op {
            type Result = $result;
        }
    )*)*};
}

allocates! {
    Number: Sum, Product => T::Sum;
    Number: Mean, Variance, StdDev, Norm1, Norm2 => T::Real;
    Number: MeanVariance => (T::Real, T::Real);
    Number: Min, Max => T;
    Number: ArgMin, ArgMax => usize;
    Truth: Any, All => bool;
}

impl<T, A, L: Fn(T) -> A, C, F> Sealed<T> for Reduce<L, C, F> {}

impl<T, A, U: Send, L: Fn(T) -> A, C, F: Fn(A) -> U> Reduction<T> for Reduce<L, C, F> {
    type Result = U;
}
