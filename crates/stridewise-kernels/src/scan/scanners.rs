//! The arithmetic of each scan.

use std::mem::MaybeUninit;

use bytemuck::NoUninit;
use fearless_simd::{f64x8, prelude::*};

use super::{
    Scan, ScanInto,
    sealed::{Finish, Scanner},
};
use crate::{
    Number,
    arch::{Isa, Job, Vectors},
    number::{Key, Primitive},
    ops::{Accumulate, Max, Min, Product, Sum},
};

/// Scans one run element by element, after `carry`, and returns its last result.
#[inline(always)]
pub(super) fn one_by_one<T: Copy, S: Scanner<T> + ?Sized>(
    scanner: &S,
    carry: Option<S::Acc>,
    values: &[T],
    results: &mut [MaybeUninit<S::Acc>],
) -> S::Acc {
    let first = scanner.load(values[0]);
    let mut carry = *results[0].write(carry.map_or(first, |carry| scanner.combine(carry, first)));
    for (&value, result) in values[1..].iter().zip(&mut results[1..]) {
        carry = *result.write(scanner.combine(carry, scanner.load(value)));
    }
    carry
}

/// Float sums, eight at a time: one addition on the carry's critical path in place of eight.
struct PrefixSums<'r> {
    carry: f64,
    blocks: &'r mut [[f64; 8]],
}

impl PrefixSums<'_> {
    /// Sums in place, and returns the last.
    #[inline(never)]
    fn on(self, isa: Isa) -> f64 {
        // SAFETY: the job has no duties.
        unsafe { isa.run(self) }
    }
}

impl Job for PrefixSums<'_> {
    type Output = f64;

    #[inline(always)]
    unsafe fn run<S: Vectors>(self, simd: S) -> f64 {
        let mut carry = f64x8::splat(simd, self.carry);
        for block in self.blocks {
            // -0 is the identity of addition; +0 would turn a sum of -0s positive. Adding it here
            // keeps the compiler from loading the block in pieces.
            let mut sums = f64x8::from_slice(simd, block) + -0.0;
            sums += sums.shift_elements_right::<1>(-0.0);
            sums += sums.shift_elements_right::<2>(-0.0);
            sums += sums.shift_elements_right::<4>(-0.0);
            (carry + sums).store_slice(block);
            carry += sums[7];
        }
        carry[0]
    }
}

macro_rules! scanners {
    ($($op:ty: $acc:ty => $result:ty, $load:expr, $combine:expr, $identity:expr, $finish:expr $(, $run:item)?;)*) => {$(
        impl<T: Number> Scanner<T> for $op {
            type Acc = $acc;

            #[inline(always)]
            fn load(&self, value: T) -> $acc {
                $load(value)
            }

            #[inline(always)]
            fn combine(&self, earlier: $acc, later: $acc) -> $acc {
                $combine(earlier, later)
            }

            fn identity(&self) -> $acc {
                $identity
            }

            $($run)?
        }

        impl<T: Number, U: Number> Finish<T, U> for $op {
            #[inline(always)]
            fn finish(&self, accumulator: $acc) -> U {
                $finish(accumulator)
            }
        }

        impl<T: Number, U: Number> ScanInto<T, U> for $op {}

        impl<T: Number> Scan<T> for $op {
            type Result = $result;
        }
    )*};
}

/// The key of an infinity, or of an integer's bound.
fn bound<T: Number>(greatest: bool, nan_is_greatest: bool) -> T::Key {
    match (T::IS_FLOAT, greatest) {
        (true, _) => if greatest { f32::INFINITY } else { f32::NEG_INFINITY }
            .cast::<T>()
            .to_key(nan_is_greatest),
        (false, true) => T::Key::MAX,
        (false, false) => !T::Key::MAX,
    }
}

scanners! {
    Product: T::Total => T::Sum, T::cast, Primitive::times, 1.cast(), Number::cast;
    Min: T::Key => T, |x: T| x.to_key(false), Ord::min, bound::<T>(true, false), |key| T::from_key(key, false).cast();
    Max: T::Key => T, |x: T| x.to_key(true), Ord::max, bound::<T>(false, true), |key| T::from_key(key, true).cast();
    Sum: T::Total => T::Sum, T::cast, Primitive::plus, 0.cast(), Number::cast,
    fn run(&self, isa: Isa, mut carry: Option<T::Total>, values: &[T], results: &mut [MaybeUninit<T::Total>]) -> T::Total {
        let (blocks, rest) = values.split_at(if T::IS_FLOAT { values.len() / 8 * 8 } else { 0 });
        let (sums, results) = results.split_at_mut(blocks.len());
        if const { T::IS_FLOAT } && !blocks.is_empty() {
            // SAFETY: there are as many sums as values in the blocks, and each is written.
            let sums = unsafe {
                isa.visit(sums, move |index, sum| _ = sum.write(blocks.get_unchecked(index).cast()));
                sums.assume_init_mut()
            };
            let job = PrefixSums { carry: carry.map_or(-0.0, Number::cast), blocks: bytemuck::cast_slice_mut(sums) };
            carry = Some(job.on(isa).cast());
        }
        match carry {
            Some(carry) if rest.is_empty() => carry,
            _ => one_by_one(self, carry, rest, results),
        }
    };
}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> Scanner<T> for Accumulate<T, C> {
    type Acc = T;

    #[inline(always)]
    fn load(&self, value: T) -> T {
        value
    }

    #[inline(always)]
    fn combine(&self, earlier: T, later: T) -> T {
        (self.combine)(earlier, later)
    }

    fn identity(&self) -> T {
        self.identity
    }
}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> Finish<T, T> for Accumulate<T, C> {
    #[inline(always)]
    fn finish(&self, accumulator: T) -> T {
        accumulator
    }
}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> ScanInto<T, T> for Accumulate<T, C> {}

impl<T: NoUninit + Send + Sync, C: Fn(T, T) -> T + Sync> Scan<T> for Accumulate<T, C> {
    type Result = T;
}
