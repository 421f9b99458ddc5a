//! Variances and standard deviations.

use std::hint::select_unpredictable;
use std::marker::PhantomData;

use super::moments::{Deviations, Moments};
use super::present_moments::PresentDeviations;
use super::reducer::{BuiltIn, Divisor, Finish, NumberReduction, Reducer};
use super::rescue::{NO_VALUES, SHIFT, TOO_SMALL, least_mean_square, scaling};
use super::vectorised::Vectorised;
use super::wide_variance::{WideMoments, parted, wide_moments};
use crate::engine::{Exact, Kind, Loader, Number, PerKind, outgrowing, per_kind, two_to};

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident, $name:literal: $results:literal, $root:literal, $wide:expr;)*) => {$(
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
            const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, floats, |T| {
                but_nan::<T, $results, $root>().with_empty(&[f64::NAN; $results])
            });

            const WIDE: Option<PerKind<Reducer>> = $wide;

            #[inline(always)]
            fn wide_from<T: Number, U: Number>() -> u64 {
                const { outgrowing::<T>(52) }
            }

            fn ddof(&self) -> usize {
                self.ddof
            }
        }
    )*};
}

operations! {
    /// The variance, in one pass. Its accuracy does not depend on the mean.
    Variance, "variance": 1, false, None;
    /// The square root of the variance.
    StdDev, "std_dev": 1, true, None;
    /// The mean and the variance, in one pass.
    MeanVariance, "mean_variance": 2, false, Some(WITH_EXACT_MEAN);
}

impl NumberReduction for Variance {
    type Exact<T: Number> = f64;
    type Result<T: Number> = T::Real;

    const ESTIMATES: bool = true;
}

impl NumberReduction for StdDev {
    type Exact<T: Number> = f64;
    type Result<T: Number> = T::Real;

    const ESTIMATES: bool = true;
}

const IN_F64: Reducer = Reducer::vectors(&Vectorised(Deviations::<f64, f64>::OF_FLOATS));

const WITH_EXACT_MEAN: PerKind<Reducer> = per_kind!(Reducer, integers, |T| {
    // The bits of a pair of an `Exact` and an `f64`.
    const NOTHING: [u64; 4] = [0, 0, f64::NAN.to_bits(), f64::NAN.to_bits()];
    wide_moments::<T>().finishing(&WithExactMean).with_empty(&NOTHING)
});

const fn own<T: Number>() -> Reducer {
    Reducer::vectors(const { &Vectorised(Deviations::<T, f32>::OF_FLOATS) })
}

const fn spread<T: Number, const N: usize, const ROOT: bool>() -> Reducer {
    let whole = const { &Spread::<N, ROOT>::WHOLE };
    let checking = const { &Spread::<N, ROOT>::checking::<T::Real>() };
    let in_f64 = const {
        &[IN_F64.loading(Loader::casting::<T, f64>()).finishing(&Spread::<N, ROOT>::SURE)]
    };
    match T::KIND {
        Kind::U8 => Reducer::vectors(&Vectorised(Deviations::<u8, f32>::OF_BYTES)).finishing(whole),
        Kind::I8 => Reducer::vectors(&Vectorised(Deviations::<i8, f32>::OF_BYTES)).finishing(whole),
        Kind::U16 | Kind::I16 | Kind::I32 => {
            Reducer::vectors(&Vectorised(Deviations::<i32, f64>::OF_INTEGERS))
                .loading(Loader::casting::<T, i32>())
                .finishing(whole)
        }
        Kind::U32 => Reducer::vectors(&Vectorised(Deviations::<f64, f64>::OF_INTEGERS))
            .loading(Loader::casting::<T, f64>())
            .finishing(whole),
        Kind::U64 | Kind::I64 | Kind::U128 | Kind::I128 => {
            wide_moments::<T>().finishing(&OfWide::<N, ROOT>)
        }
        Kind::F64 => IN_F64.finishing(checking).retrying(const { &rescaled::<N, ROOT>(IN_F64) }),
        #[cfg(feature = "half")]
        Kind::F16 => own::<half::f16>().finishing(checking).retrying(in_f64),
        #[cfg(feature = "half")]
        Kind::Bf16 => own::<half::bf16>().finishing(checking).retrying(in_f64),
        Kind::F32 => own::<f32>().finishing(checking).retrying(in_f64),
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
    let checking = const { &Spread::<N, ROOT>::checking::<T::Real>() };
    match size_of::<T>() {
        8 => WIDE.finishing(checking).retrying(const { &rescaled::<N, ROOT>(WIDE) }),
        _ => {
            NARROW.loading(Loader::casting::<T, f32>()).finishing(checking).retrying(
                const {
                    &[WIDE.loading(Loader::casting::<T, f64>()).finishing(&Spread::<N, ROOT>::SURE)]
                },
            )
        }
    }
}

/// Gives the variance or its root, after the mean if `N` is 2.
#[derive(Clone, Copy)]
struct Spread<const N: usize, const ROOT: bool> {
    /// What the values must be multiplied by.
    scale: f64,
    /// A variance below the first is redone if the mean's magnitude is below the second. About a
    /// larger mean, a deviation is either 0 or too large to underflow.
    least: [f64; 2],
    /// Whether the values are integers, whose sum is exact.
    is_whole: bool,
}

impl<const N: usize, const ROOT: bool> Spread<N, ROOT> {
    const SURE: Self = Spread { scale: 1.0, least: [0.0; 2], is_whole: false };
    const WHOLE: Self = Spread { is_whole: true, ..Self::SURE };
    const SCALED_DOWN: Self = Spread { scale: two_to(SHIFT), ..Self::SURE };
    const SCALED_UP: Self = Spread { scale: two_to(-SHIFT), ..Self::SURE };

    /// For deviations of type `F`.
    const fn checking<F>() -> Self {
        let mean = two_to(if size_of::<F>() == 4 { -20 } else { -390 });
        Spread { least: [least_mean_square::<F>(), mean], ..Self::SURE }
    }
}

impl<const N: usize, const ROOT: bool> Finish for Spread<N, ROOT> {
    type Total = Moments;
    type Result = [f64; N];

    #[inline(always)]
    fn finish(&self, [count, origin, sum, squares]: Moments, divisor: Divisor) -> [f64; N] {
        // Rounding can leave a hair below zero, which `max` would mend but lose a NaN. An overflow
        // in the subtraction leaves -inf, and must still be redone.
        let squares = if squares < 0.0 { (squares * 0.0).abs() } else { squares };
        let freedom = count - divisor.ddof as f64;
        // The squares of integers, times their count, are whole. If rounding can restore that, a tie stays one.
        let snaps = self.is_whole & (squares * count < two_to(45));
        let whole = (squares * count + two_to(52)) - two_to(52);
        let (dividend, times) =
            (select_unpredictable(snaps, whole, squares), select_unpredictable(snaps, count, 1.0));
        let variance = dividend / if freedom > 0.0 { freedom * times } else { f64::NAN };
        let underflowed = (squares < self.least[0] * count) & (origin.abs() < self.least[1]);
        // Integers are divided as `Mean` divides them. The sum of floats might overflow.
        let base = select_unpredictable(self.is_whole, 0.0, origin);
        let mean = base + ((origin - base) * count + sum) / count;
        let mut results = [if count == 0.0 { NO_VALUES } else { mean * self.scale }; N];
        let spread = if ROOT { variance.sqrt() } else { variance * self.scale } * self.scale;
        // With branches, the compiler would not vectorise this.
        let spread = select_unpredictable(underflowed, TOO_SMALL, spread);
        let is_void = (count == 0.0) | ((freedom <= 0.0) & (N == 1));
        results[N - 1] = select_unpredictable(is_void, NO_VALUES, spread);
        results
    }
}

/// [`Spread`] for [`WideMoments`].
#[derive(Clone, Copy)]
struct OfWide<const N: usize, const ROOT: bool>;

impl<const N: usize, const ROOT: bool> Finish for OfWide<N, ROOT> {
    type Total = WideMoments;
    type Result = [f64; N];

    #[inline(always)]
    fn finish(&self, total: WideMoments, divisor: Divisor) -> [f64; N] {
        let (count, squares, sum) = parted(total);
        Spread::<N, ROOT>::WHOLE.finish([count as f64, 0.0, sum.to_f64(), squares], divisor)
    }
}

/// Gives the bits of the [`Exact`] mean, and then those of the variance.
#[derive(Clone, Copy)]
struct WithExactMean;

impl Finish for WithExactMean {
    type Total = WideMoments;
    type Result = [u64; 4];

    fn finish(&self, total: WideMoments, divisor: Divisor) -> [u64; 4] {
        let ((count, _, sum), [variance]) =
            (parted(total), OfWide::<1, false>.finish(total, divisor));
        let [low, high, float] = bytemuck::cast(Exact::ratio(sum, count));
        [low, high, float, variance.to_bits()]
    }
}
