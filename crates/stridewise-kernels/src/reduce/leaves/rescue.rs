//! Results that the fast arithmetic may have got wrong, and the means to redo them.
//!
//! A step on the way to a result may overflow or underflow although the result is in range. So a
//! reducer with retries gives `f64`s, and says so in the last of each result:
//!
//! | That number | Means | Redone by |
//! |---|---|---|
//! | [`TOO_SMALL`] | Squares may have underflowed | The last retry |
//! | [`NO_VALUES`] | NaN is the right result, as for a lane of skipped NaNs | Nothing |
//! | Otherwise not finite | Something may have overflowed, or the input is not finite | The first |

use bytemuck::cast_slice;

use super::reducer::{Divisor, Finish};
use crate::engine::{Isa, Loader, Tile, each_value, two_to, with_simd};

/// A NaN that arithmetic does not make.
pub(super) const TOO_SMALL: f64 = f64::from_bits(0x7FF8_5CA1_E000_0001);

/// Another.
pub(super) const NO_VALUES: f64 = f64::from_bits(0x7FF8_0000_0000_0001);

/// The squares of the largest and of the smallest `f64` are in range once scaled by this power of
/// two, and so are their sums.
pub(super) const SHIFT: i32 = 600;

/// Multiplies `f64`s by 2 to the power of `EXPONENT`.
pub(super) const fn scaling<const EXPONENT: i32>() -> Option<Loader> {
    fn scale<const EXPONENT: i32>(isa: Isa, tile: &Tile<'_>, room: &mut [u8]) {
        each_value(isa, tile, room, |value: f64| value * const { two_to(EXPONENT) });
    }
    Some(Loader::new::<f64>(scale::<EXPONENT>))
}

/// Brings a sum back after its values were scaled down by [`SHIFT`].
#[derive(Clone, Copy)]
pub(super) struct Rescale;

impl Finish for Rescale {
    type Total = f64;
    type Result = f64;

    #[inline(always)]
    fn finish(&self, sum: f64, _: Divisor) -> f64 {
        sum * two_to(SHIFT)
    }
}

/// A mean square of `F`s below this may have lost more than a rounding to underflow.
pub(super) const fn least_mean_square<F>() -> f64 {
    two_to(if size_of::<F>() == 4 { -100 } else { -900 })
}

#[inline(always)]
fn needs_retry(number: f64) -> bool {
    !number.is_finite() & (number.to_bits() != NO_VALUES.to_bits())
}

#[inline]
pub(crate) fn any_needs_retry(isa: Isa, results: &[u8]) -> bool {
    let numbers = cast_slice::<u8, f64>(results);
    if let [number] = numbers {
        return needs_retry(*number);
    }
    with_simd!(isa, |_simd| numbers.iter().fold(0, |any, &it| any | u64::from(needs_retry(it)))
        != 0)
}

/// Which of `retries` must redo a result, if any.
#[inline]
pub(crate) fn retry_for(result: &[u8], retries: usize) -> Option<usize> {
    let last = f64::from_ne_bytes(*result.last_chunk()?);
    needs_retry(last).then(|| if last.to_bits() == TOO_SMALL.to_bits() { retries - 1 } else { 0 })
}
