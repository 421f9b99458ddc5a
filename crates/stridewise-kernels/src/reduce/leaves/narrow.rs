//! Moving sums and means of `f32`s that stay in that type.
//!
//! A window takes few additions in a row if it is short, or is made by doubling. Then `f64` would only
//! halve the speed. What overflows is redone by the usual retry.

use bytemuck::{Pod, cast_slice, cast_slice_mut};

use super::fold::Fold;
use super::plain::Plain;
use super::reducer::{Divisor, Finish, NarrowReducer, Reducer};
use super::rescue::NO_VALUES;
use crate::engine::{Isa, with_simd};

/// With `N` of 2, NaNs are left out and a total has a count too.
pub(super) const fn narrow<const N: usize, const MEAN: bool>(
    retries: &'static [Reducer],
) -> NarrowReducer
where
    [f32; N]: Pod,
{
    let reducer = Reducer::plain(&Plain(NarrowAdd::<N>))
        .finishing(&NarrowQuotient::<N, MEAN>)
        .retrying(retries);
    NarrowReducer { reducer, finish: finish::<N, MEAN> }
}

/// Makes narrow totals of those of the usual reducer or of its retry, which are the same numbers as `f64`s.
pub(crate) fn narrow_totals(isa: Isa, wide: &[u8], narrow: &mut [u8]) {
    let pairs = cast_slice_mut::<u8, f32>(narrow).iter_mut().zip(cast_slice::<u8, f64>(wide));
    with_simd!(isa, |_simd| for (narrow, &wide) in pairs {
        *narrow = wide as f32;
    });
}

#[derive(Clone, Copy)]
struct NarrowAdd<const N: usize>;

impl<const N: usize> Fold for NarrowAdd<N>
where
    [f32; N]: Pod,
{
    type Value = f32;
    type Total = [f32; N];

    const SLIDES_IN_VECTORS: bool = true;

    #[inline(always)]
    fn lift(&self, value: f32, _: usize) -> [f32; N] {
        let pair = if N == 2 && value.is_nan() { [-0.0, 0.0] } else { [value, 1.0] };
        std::array::from_fn(|at| pair[at])
    }

    #[inline(always)]
    fn combine(&self, a: [f32; N], b: [f32; N]) -> [f32; N] {
        std::array::from_fn(|at| a[at] + b[at])
    }
}

/// The result of a total, and whether it has no values.
#[inline(always)]
fn quotient<const N: usize, const MEAN: bool>(
    total: [f32; N],
    Divisor { count, .. }: Divisor,
) -> (f32, bool) {
    let count = if N == 2 { total[N - 1] } else { count as f32 };
    let is_empty = N == 2 && count == 0.0;
    let (some, none) = if MEAN { (total[0] / count, f32::NAN) } else { (total[0], 0.0) };
    (if is_empty { none } else { some }, is_empty)
}

#[derive(Clone, Copy)]
struct NarrowQuotient<const N: usize, const MEAN: bool>;

impl<const N: usize, const MEAN: bool> Finish for NarrowQuotient<N, MEAN>
where
    [f32; N]: Pod,
{
    type Total = [f32; N];
    type Result = f64;

    #[inline(always)]
    fn finish(&self, total: [f32; N], divisor: Divisor) -> f64 {
        match quotient::<N, MEAN>(total, divisor) {
            (_, true) if MEAN => NO_VALUES,
            (result, _) => result.into(),
        }
    }
}

fn finish<const N: usize, const MEAN: bool>(
    isa: Isa,
    totals: &[u8],
    results: &mut [u8],
    divisor: Divisor,
) -> bool
where
    [f32; N]: Pod,
{
    let (totals, mut must_redo) = (cast_slice::<u8, [f32; N]>(totals), 0);
    isa.on_slice(
        cast_slice_mut::<u8, f32>(results),
        #[inline(always)]
        |results| {
            let mut any = 0;
            for (result, &total) in results.iter_mut().zip(totals) {
                *result = quotient::<N, MEAN>(total, divisor).0;
                any |= u32::from(!total[0].is_finite());
            }
            must_redo = any;
        },
    );
    must_redo == 0
}
