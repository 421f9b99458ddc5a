//! Division by a run-time constant, as a multiplication and a shift.

/// A prepared divisor for dividends up to `isize::MAX`.
///
/// With `s = ceil(log2 d)` and `m = ceil(2^(63 + s) / d)`, which is below 2^64, the error
/// `m d - 2^(63 + s)` is under `2^s`, so `n m >> (63 + s)` is `n / d` for every `n < 2^63`. The
/// spare bit of the dividend makes this branch-free for every divisor, 1 included, which the
/// general-purpose crates are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct Divisor {
    multiplier: u64,
    divisor: usize,
    shift: u32,
}

impl Divisor {
    pub const ONE: Divisor = Divisor::new(1);

    /// An extent of 0 is never divided by, and counts as 1.
    pub const fn new(extent: usize) -> Divisor {
        let divisor = if extent == 0 { 1 } else { extent };
        let shift = usize::BITS - (divisor - 1).leading_zeros();
        let multiplier = (1_u128 << (63 + shift)).div_ceil(divisor as u128) as u64;
        Divisor { multiplier, divisor, shift }
    }

    #[inline(always)]
    pub fn div_rem(self, dividend: usize) -> (usize, usize) {
        let product = u128::from((dividend as u64) << 1) * u128::from(self.multiplier);
        let quotient = ((product >> 64) as u64 >> self.shift) as usize;
        (quotient, dividend - quotient * self.divisor)
    }

    /// One that needs no shift, and is exact while it and the dividend are at most 2^31.
    #[inline(always)]
    pub fn unshifted(self) -> Divisor {
        let multiplier = ((self.multiplier - 1) >> self.shift) + 1;
        Divisor { multiplier, shift: 0, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn agrees_with_hardware_division_around_every_power_of_two() {
        const MAX: usize = isize::MAX as usize;
        let near_powers = || {
            let powers = (0..usize::BITS).map(|bit| 1_usize << bit);
            powers.flat_map(|power| [power - 1, power, power + 1, power / 3]).filter(|&n| n <= MAX)
        };
        for divisor in near_powers().chain(1..200).filter(|&divisor| divisor > 0) {
            let last_multiple = MAX / divisor * divisor;
            for n in near_powers().chain([divisor - 1, divisor, last_multiple - 1, last_multiple]) {
                let expected = (n / divisor, n % divisor);
                assert_eq!(Divisor::new(divisor).div_rem(n), expected, "{n} / {divisor}");
                if n.max(divisor) <= 1 << 31 {
                    assert_eq!(Divisor::new(divisor).unshifted().div_rem(n), expected);
                }
            }
        }
    }
}
