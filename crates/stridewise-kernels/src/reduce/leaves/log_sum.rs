//! The log-sum-exp as a fold, for moving windows.

use std::marker::PhantomData;

use stridewise_math::{exp, ln_1p};

use super::fold::Fold;
use super::plain::Plain;
use super::reducer::{Divisor, Finish, Reducer};
use crate::engine::{Loader, Number, PerKind, per_kind};

/// The second of each pair leaves out NaNs. They give `T::Real`s.
pub(crate) const LOG_SUMS: PerKind<[Reducer; 2]> =
    per_kind!([Reducer; 2], floats, |T| [log_sum::<T, false>(), log_sum::<T, true>()]);

const fn log_sum<T: Number, const SKIPS_NAN: bool>() -> Reducer {
    let fold = const { &Plain(LogSums { rest_of_nan: if SKIPS_NAN { -1.0 } else { f64::NAN } }) };
    Reducer::plain(fold)
        .loading(Loader::casting::<T, f64>())
        .finishing(const { &Logarithm::<T::Real>(PhantomData) })
}

/// A total is a peak and a rest, which stand for the sum `exp(peak) × (1 + rest)`. So a tiny rest is kept.
#[derive(Clone, Copy)]
struct LogSums {
    rest_of_nan: f64,
}

impl Fold for LogSums {
    type Value = f64;
    type Total = [f64; 2];
    const SLIDES_IN_VECTORS: bool = true;

    #[inline(always)]
    fn lift(&self, value: f64, _: usize) -> [f64; 2] {
        let is_nan = value.is_nan();
        [
            if is_nan { f64::NEG_INFINITY } else { value },
            if is_nan { self.rest_of_nan } else { 0.0 },
        ]
    }

    #[inline(always)]
    fn combine(&self, [a, a_rest]: [f64; 2], [b, b_rest]: [f64; 2]) -> [f64; 2] {
        let either = |if_less: f64, otherwise: f64| if a < b { if_less } else { otherwise };
        // An infinity less itself would make a NaN.
        let gap = if a == b { 0.0 } else { -(a - b).abs() };
        [either(b, a), either(b_rest, a_rest) + exp(gap) * (1.0 + either(a_rest, b_rest))]
    }
}

#[derive(Clone, Copy)]
struct Logarithm<F>(PhantomData<F>);

impl<F: Number> Finish for Logarithm<F> {
    type Total = [f64; 2];
    type Result = F;

    #[inline(always)]
    fn finish(&self, [peak, rest]: [f64; 2], _: Divisor) -> F {
        let log = peak + ln_1p(rest);
        F::from_f64(if rest < 0.0 { f64::NAN } else { log })
    }
}
