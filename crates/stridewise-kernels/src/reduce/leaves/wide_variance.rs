//! The moments of integers that `f64` may not tell apart. Their sum is exact, and so is the distance
//! between the means of any two parts.

use std::marker::PhantomData;

use fearless_simd::{Bytes, ExtractToken, SimdBase, f64x4, i64x4, u64x4};

use super::fold::Fold;
use super::moments::about;
use super::plain::Plain;
use super::reducer::Reducer;
use super::vector::{Span, VectorFold};
use super::vectorised::Vectorised;
use crate::engine::{Big, Kind, Loader, Number, Vectors, in_own_frame, two_to};

/// A count, the bits of the sum of the squared deviations from the mean, and the packed sum.
pub(super) type WideMoments = [u64; 5];

#[inline(always)]
fn joined(count: u64, squares: f64, sum: Big) -> WideMoments {
    let [low, middle, high] = sum.packed();
    [count, squares.to_bits(), low, middle, high]
}

#[inline(always)]
pub(super) fn parted([count, squares, sum @ ..]: WideMoments) -> (u64, f64, Big) {
    (count, f64::from_bits(squares), Big::unpacked(sum))
}

/// Chan's update. It is a call, because it is long and does not vectorise.
fn merged(a: WideMoments, b: WideMoments) -> WideMoments {
    let ((count, squares, sum), (more, other_squares, other_sum)) = (parted(a), parted(b));
    let apart = other_sum.times(count).minus(sum.times(more)).to_f64();
    let between = apart * apart / (count as f64 * more as f64 * (count + more) as f64);
    joined(count + more, squares + other_squares + between, sum.plus(other_sum))
}

/// Gives [`WideMoments`].
pub(super) const fn wide_moments<T: Number>() -> Reducer {
    match T::KIND {
        Kind::U128 => Reducer::plain(&Plain(OneByOne::<u128>(PhantomData))),
        Kind::I128 => Reducer::plain(&Plain(OneByOne::<i128>(PhantomData))),
        Kind::U64 => Reducer::vectors(&Vectorised(Differences { flip: 0 })),
        _ => Reducer::vectors(&Vectorised(Differences { flip: i64::MIN }))
            .loading(Loader::casting::<T, i64>()),
    }
}

#[derive(Clone, Copy)]
struct OneByOne<T>(PhantomData<T>);

impl<T: Number> Fold for OneByOne<T> {
    type Value = T;
    type Total = WideMoments;

    #[inline(always)]
    fn lift(&self, value: T, _: usize) -> WideMoments {
        joined(1, 0.0, Big::of(value))
    }

    #[inline(always)]
    fn combine(&self, a: WideMoments, b: WideMoments) -> WideMoments {
        merged(a, b)
    }
}

/// Takes 64-bit integers from a pivot, in two halves that are each exact as floats.
#[derive(Clone, Copy)]
struct Differences {
    /// Makes a signed value unsigned, by adding 2^63.
    flip: i64,
}

impl Differences {
    #[inline(always)]
    fn value(self, flipped: i64) -> i128 {
        i128::from(flipped.cast_unsigned()) + i128::from(self.flip)
    }

    #[inline(always)]
    fn total(self, pivot: i64, [highs, lows, squares]: [f64; 3], count: usize) -> WideMoments {
        let differences =
            (i128::from((highs * two_to(-32)) as i64) << 32) + i128::from(lows as i64);
        let [.., squares] = about(0.0, highs + lows, squares, count as f64);
        joined(count as u64, squares, Big::of(self.value(pivot) * count as i128 + differences))
    }
}

impl Fold for Differences {
    type Value = i64;
    type Total = WideMoments;

    #[inline(always)]
    fn lift(&self, bits: i64, _: usize) -> WideMoments {
        joined(1, 0.0, Big::of(self.value(bits ^ self.flip)))
    }

    #[inline(always)]
    fn combine(&self, a: WideMoments, b: WideMoments) -> WideMoments {
        merged(a, b)
    }
}

/// The high and the low half of each, in the last bits of a float that is otherwise the same for all.
#[inline(always)]
fn halves<S: Vectors>(values: i64x4<S>) -> [f64x4<S>; 2] {
    let bits = values.bitcast::<u64x4<S>>();
    [
        ((bits >> 32) | two_to(52 + 32).to_bits()).bitcast(),
        ((bits & u64::from(u32::MAX)) | two_to(52).to_bits()).bitcast(),
    ]
}

/// The part is the pivots, and the bits of the sums of each half of the differences, and of their squares.
impl VectorFold<4> for Differences {
    type Cell = i64;
    type Vector<S: Vectors> = i64x4<S>;

    const DEPTH: usize = 128;

    #[inline(always)]
    fn load<S: Vectors>(&self, simd: S, values: &[i64]) -> i64x4<S> {
        simd.load::<i64x4<S>>(values) ^ self.flip
    }

    #[inline(always)]
    fn start<S: Vectors>(
        &self,
        simd: S,
        sample: impl Fn(usize) -> i64x4<S>,
        one_lane: bool,
    ) -> [i64x4<S>; 4] {
        let zeros = i64x4::splat(simd, 0);
        [if one_lane { i64x4::splat(simd, sample(0)[0]) } else { sample(0) }, zeros, zeros, zeros]
    }

    #[inline(always)]
    fn step<S: Vectors>(
        &self,
        [pivots, highs, lows, squares]: [i64x4<S>; 4],
        values: i64x4<S>,
        _: usize,
    ) -> [i64x4<S>; 4] {
        in_own_frame!(values.token(), {
            let ([high, low], [pivot_high, pivot_low]) = (halves(values), halves(pivots));
            let (high, low) = (high - pivot_high, low - pivot_low);
            [
                pivots,
                (highs.bitcast::<f64x4<S>>() + high).bitcast(),
                (lows.bitcast::<f64x4<S>>() + low).bitcast(),
                (squares.bitcast::<f64x4<S>>() + (high + low) * (high + low)).bitcast(),
            ]
        })
    }

    #[inline(always)]
    fn neutral<S: Vectors>(&self, _: S, [pivots, ..]: [i64x4<S>; 4]) -> Option<i64x4<S>> {
        Some(pivots)
    }

    #[inline(always)]
    fn widen(&self, [pivot, sums @ ..]: [i64; 4], span: Span) -> WideMoments {
        self.total(pivot, bytemuck::cast(sums), span.count)
    }

    #[inline(always)]
    fn widen_all<S: Vectors>(
        &self,
        [pivots, highs, lows, squares]: [i64x4<S>; 4],
        count: usize,
        _: impl Fn(usize) -> usize,
    ) -> WideMoments {
        let sums = [
            highs.bitcast::<f64x4<S>>().reduce_sum(),
            lows.bitcast::<f64x4<S>>().reduce_sum(),
            squares.bitcast::<f64x4<S>>().reduce_sum(),
        ];
        self.total(pivots[0], sums, count)
    }
}
