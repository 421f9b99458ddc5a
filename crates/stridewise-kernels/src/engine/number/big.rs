//! Integers with room for any sum of numbers, times any count.

use bytemuck::{Pod, Zeroable};

use super::traits::Number;

/// A signed integer of 256 bits.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Big {
    low: u128,
    high: i128,
}

// SAFETY: it is two integers of one size, so any bits are valid and there is no padding.
unsafe impl Zeroable for Big {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Big {}

impl Big {
    /// `T` is an integer.
    #[inline(always)]
    pub fn of<T: Number>(value: T) -> Big {
        Big { low: value.cast(), high: -i128::from(value < T::zeroed()) }
    }

    /// The low 192 bits, which hold any sum.
    #[inline(always)]
    pub fn packed(self) -> [u64; 3] {
        [self.low as u64, (self.low >> 64) as u64, self.high as u64]
    }

    #[inline(always)]
    pub fn unpacked([low, middle, high]: [u64; 3]) -> Big {
        Big { low: u128::from(middle) << 64 | u128::from(low), high: high.cast_signed().into() }
    }

    #[inline(always)]
    pub fn plus(self, other: Big) -> Big {
        let (low, carry) = self.low.overflowing_add(other.low);
        Big { low, high: self.high + other.high + i128::from(carry) }
    }

    #[inline(always)]
    pub fn minus(self, other: Big) -> Big {
        let (low, borrow) = self.low.overflowing_sub(other.low);
        Big { low, high: self.high - other.high - i128::from(borrow) }
    }

    #[inline(always)]
    pub fn times(self, factor: u64) -> Big {
        let (low, carry) = self.low.carrying_mul(factor.into(), 0);
        Big { low, high: self.high.wrapping_mul(factor.into()).wrapping_add(carry.cast_signed()) }
    }

    /// Whether it is negative, and the low and the high half of its magnitude.
    #[inline(always)]
    pub fn sign_and_magnitude(self) -> (bool, [u128; 2]) {
        let Big { low, high } = if self.high < 0 { Big::zeroed().minus(self) } else { self };
        (self.high < 0, [low, high.cast_unsigned()])
    }

    /// The nearest float.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        let narrow = self.low as i64;
        if self.low == narrow as u128 && self.high == i128::from(narrow >> 63) {
            narrow as f64
        } else {
            self.wide_to_f64()
        }
    }

    fn wide_to_f64(self) -> f64 {
        let (is_negative, [low, high]) = self.sign_and_magnitude();
        let magnitude = match u128::BITS - high.leading_zeros() {
            0 => low as f64,
            // The last bit says whether anything was shifted out, which is all that rounding needs.
            shift => {
                let kept = high << (128 - shift) | low >> shift;
                (kept | u128::from(low << (128 - shift) != 0)) as f64 * (1_u128 << shift) as f64
            }
        };
        if is_negative { -magnitude } else { magnitude }
    }
}

/// From how many integers `T` a sum may need more than `bits`, besides its sign.
pub(crate) const fn outgrowing<T>(bits: u32) -> u64 {
    match bits.checked_sub(8 * size_of::<T>() as u32) {
        Some(spare) => 1 << spare,
        None => 0,
    }
}
