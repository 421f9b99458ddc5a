//! Variances and standard deviations.

use std::{hint::select_unpredictable, marker::PhantomData};

use super::{
    cells::FloatCell,
    fold::Plain,
    moments::{Deviations, Moments},
    present_moments::PresentDeviations,
    reducer::{BuiltIn, Divisor, Finish, NumberReduction, Reducer},
    rescue::{NO_VALUES, SHIFT, TOO_SMALL, least_mean_square, scaling},
    vectorised::Vectorised,
    wide_variance::{Differences, Pivoted, parted},
};
use crate::{
    leaves::{load::Loader, scaled::two_to},
    number::{Kind, Number, PerKind, per_kind},
};

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident, $name:literal: $results:literal, $root:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub struct $op {
            /// The divisor is the count less this: 0 for a population, 1 for a sample. If that
            /// leaves nothing, the result is NaN.
            pub ddof: usize,
        }

        impl $op {
            /// With the given `ddof`. The default is 0.
            pub const fn new(ddof: usize) -> Self {
                Self { ddof }
            }
        }

        impl BuiltIn for $op {
            const NAME: &'static str = $name;
            const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| {
                spread::<T, $results, $root>().with_empty(&[f64::NAN; $results])
            });
            const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, |T| {
                but_nan::<T, $results, $root>().with_empty(&[f64::NAN; $results])
            });

            fn ddof(&self) -> usize {
                self.ddof
            }
        }
    )*};
}

operations! {
    /// The variance, in one pass that survives a large mean.
    Variance, "variance": 1, false;
    /// The square root of the variance.
    StdDev, "std_dev": 1, true;
    /// The mean and the variance, in one pass.
    MeanVariance, "mean_variance": 2, false;
}

impl NumberReduction for Variance {
    type Exact<T: Number> = f64;
    type Result<T: Number> = T::Real;
}

impl NumberReduction for StdDev {
    type Exact<T: Number> = f64;
    type Result<T: Number> = T::Real;
}

const IN_F64: Reducer = Reducer::vectors(&Vectorised(Deviations::<f64, f64>::OF_FLOATS));

const fn own<T: Number, F: FloatCell>() -> Reducer {
    Reducer::vectors(const { &Vectorised(Deviations::<T, F>::OF_FLOATS) })
}

/// With deviations in `f64`. Types that convert quickly in a vector share a leaf that does so.
const fn in_f64<T: Number>() -> Reducer {
    match T::KIND {
        Kind::U16 | Kind::I16 | Kind::I32 => own::<i32, f64>().loading(Loader::casting::<T, i32>()),
        _ if T::IS_FLOAT => own::<f32, f64>().loading(Loader::casting::<T, f32>()),
        _ => IN_F64.loading(Loader::casting::<T, f64>()),
    }
}

const fn spread<T: Number, const N: usize, const ROOT: bool>() -> Reducer {
    let sure = const { &Spread::<N, ROOT>::SURE };
    let wide = const { &[in_f64::<T>().finishing(&Spread::<N, ROOT>::SURE)] };
    let doubting_floats = const { &Spread::<N, ROOT>::doubting::<T::Real>() };
    let doubting_integers =
        const { &Spread::<N, ROOT> { least_ratio: two_to(-40), ..Spread::SURE } };
    match T::KIND {
        Kind::U8 => Reducer::vectors(&Vectorised(Deviations::<u8, f32>::OF_BYTES)).finishing(sure),
        Kind::I8 => Reducer::vectors(&Vectorised(Deviations::<i8, f32>::OF_BYTES)).finishing(sure),
        Kind::U16 | Kind::I16 | Kind::U32 | Kind::I32 => wide[0],
        Kind::U64 | Kind::I64 | Kind::U128 | Kind::I128 => {
            wide[0].finishing(doubting_integers).retrying(const { &[close::<T, N, ROOT>()] })
        }
        Kind::F64 => {
            IN_F64.finishing(doubting_floats).retrying(const { &rescaled::<N, ROOT>(IN_F64) })
        }
        #[cfg(feature = "half")]
        Kind::F16 => own::<half::f16, f32>().finishing(doubting_floats).retrying(wide),
        #[cfg(feature = "half")]
        Kind::Bf16 => own::<half::bf16, f32>().finishing(doubting_floats).retrying(wide),
        Kind::F32 => own::<f32, f32>().finishing(doubting_floats).retrying(wide),
    }
}

/// The retries of a fold of `f64`s.
const fn rescaled<const N: usize, const ROOT: bool>(fold: Reducer) -> [Reducer; 2] {
    [
        fold.loading(scaling::<{ -SHIFT }>()).finishing(&Spread::<N, ROOT>::SCALED_DOWN),
        fold.loading(scaling::<SHIFT>()).finishing(&Spread::<N, ROOT>::SCALED_UP),
    ]
}

const fn but_nan<T: Number, const N: usize, const ROOT: bool>() -> Reducer {
    const NARROW: Reducer = Reducer::vectors(&Vectorised(PresentDeviations::<f32>(PhantomData)));
    const WIDE: Reducer = Reducer::vectors(&Vectorised(PresentDeviations::<f64>(PhantomData)));
    let doubting = const { &Spread::<N, ROOT>::doubting::<T::Real>() };
    match size_of::<T>() {
        _ if !T::IS_FLOAT => spread::<T, N, ROOT>(),
        8 => WIDE.finishing(doubting).retrying(const { &rescaled::<N, ROOT>(WIDE) }),
        _ => {
            NARROW.loading(Loader::casting::<T, f32>()).finishing(doubting).retrying(
                const {
                    &[WIDE.loading(Loader::casting::<T, f64>()).finishing(&Spread::<N, ROOT>::SURE)]
                },
            )
        }
    }
}

/// For integers that lie close together.
const fn close<T: Number, const N: usize, const ROOT: bool>() -> Reducer {
    let fold = match size_of::<T>() {
        16 => Reducer::plain(&Plain(Differences::<i128>(PhantomData))),
        _ => Reducer::vectors(&Vectorised(Differences::<i64>(PhantomData))),
    };
    fold.finishing(const { &AboutPivot::<T, N, ROOT>(PhantomData) })
}

/// Gives the variance or its root, after the mean if `N` is 2.
#[derive(Clone, Copy)]
struct Spread<const N: usize, const ROOT: bool> {
    /// What the values must be multiplied by.
    scale: f64,
    /// A variance below the first is in doubt if the mean's magnitude is below the second. About a
    /// larger mean, a deviation is either 0 or too large to underflow.
    least: [f64; 2],
    /// A variance below this times the square of a large mean is in doubt too.
    least_ratio: f64,
}

impl<const N: usize, const ROOT: bool> Spread<N, ROOT> {
    const SURE: Self = Spread { scale: 1.0, least: [0.0; 2], least_ratio: 0.0 };
    const SCALED_DOWN: Self = Spread { scale: two_to(SHIFT), ..Self::SURE };
    const SCALED_UP: Self = Spread { scale: two_to(-SHIFT), ..Self::SURE };

    /// For deviations of type `F`.
    const fn doubting<F>() -> Self {
        let mean = two_to(if size_of::<F>() == 4 { -20 } else { -390 });
        Spread { least: [least_mean_square::<F>(), mean], ..Self::SURE }
    }
}

impl<const N: usize, const ROOT: bool> Finish for Spread<N, ROOT> {
    type Total = Moments;
    type Result = [f64; N];

    #[inline(always)]
    fn finish(&self, [count, mean, squares]: Moments, divisor: Divisor) -> [f64; N] {
        // Rounding can leave a hair below zero, which `max` would mend but lose a NaN. An overflow
        // in the subtraction leaves -inf, and must stay in doubt.
        let squares = if squares < 0.0 { (squares * 0.0).abs() } else { squares };
        let freedom = count - divisor.ddof as f64;
        let variance = squares / if freedom > 0.0 { freedom } else { f64::NAN };
        let underflowed = (squares < self.least[0] * count) & (mean.abs() < self.least[1]);
        let blurred =
            (squares < self.least_ratio * count * mean * mean) & (mean.abs() > two_to(40));
        let mut results = [if count == 0.0 { NO_VALUES } else { mean * self.scale }; N];
        let spread = if ROOT { variance.sqrt() } else { variance * self.scale } * self.scale;
        // With branches, the compiler would not vectorise this.
        let spread = select_unpredictable(underflowed | blurred, TOO_SMALL, spread);
        let is_void = (count == 0.0) | ((freedom <= 0.0) & (N == 1));
        results[N - 1] = select_unpredictable(is_void, NO_VALUES, spread);
        results
    }
}

/// [`Spread`] for the moments of differences from a pivot of type `T`.
#[derive(Clone, Copy)]
struct AboutPivot<T, const N: usize, const ROOT: bool>(PhantomData<T>);

impl<T: Number, const N: usize, const ROOT: bool> Finish for AboutPivot<T, N, ROOT> {
    type Total = Pivoted;
    type Result = [f64; N];

    fn finish(&self, total: Pivoted, divisor: Divisor) -> [f64; N] {
        let (pivot, [count, mean, squares]) = parted(total);
        let mean = T::from_i128(pivot).cast::<f64>() + mean;
        Spread::<N, ROOT>::SURE.finish([count, mean, squares], divisor)
    }
}
