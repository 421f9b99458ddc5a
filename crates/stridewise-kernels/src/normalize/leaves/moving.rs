//! The log-sum-exp of moving windows.
//!
//! A window is the end of one block and the start of the next, so each costs three exponentials however long it is.

use bytemuck::cast_slice_mut;
use stridewise_math::{exp, ln_1p};

use crate::engine::{MovingChunk, Number, Tile};

/// While a value is in at most this many windows, taking each in vectors costs less. It fixes the last bits.
pub(crate) const LOG_SUM_OVERLAP: f64 = 96.0;

/// Some exponentials, whose sum is `exp(peak) × (1 + rest)`.
#[derive(Clone, Copy)]
pub(crate) struct LogSum {
    peak: f64,
    rest: f64,
}

impl LogSum {
    const EMPTY: LogSum = LogSum { peak: f64::NEG_INFINITY, rest: -1.0 };

    fn of(value: f64, skips_nan: bool) -> LogSum {
        match value.is_nan() {
            true if skips_nan => LogSum::EMPTY,
            true => LogSum { rest: value, ..LogSum::EMPTY },
            false => LogSum { peak: value, rest: 0.0 },
        }
    }

    #[inline(never)]
    fn plus(self, other: LogSum) -> LogSum {
        let (high, low) = if self.peak < other.peak { (other, self) } else { (self, other) };
        // An infinity less itself would make a NaN.
        let gap = if low.peak == high.peak { 0.0 } else { low.peak - high.peak };
        LogSum { rest: high.rest + exp(gap) * (1.0 + low.rest), ..high }
    }

    fn log(self) -> f64 {
        if self.rest < 0.0 { f64::NAN } else { self.peak + ln_1p(self.rest) }
    }
}

/// Fills `results` from a row of a chunk's values. `room` has a [`LogSum`] for each.
pub(crate) type MoveLogSum = fn(MovingChunk, &Tile<'_>, bool, &mut [u8], &mut [u8]);

pub(crate) fn move_log_sum<T: Number, F: Number>(
    MovingChunk { window, step, .. }: MovingChunk,
    values: &Tile<'_>,
    skips_nan: bool,
    room: &mut [u8],
    results: &mut [u8],
) {
    let (values, suffixes) = (values.of::<T>().row(0), cast_slice_mut::<u8, [f64; 2]>(room));
    let add = |sum: LogSum, values: &[T]| {
        values.iter().fold(sum, |sum, value| sum.plus(LogSum::of(value.cast(), skips_nan)))
    };
    let block = window.div_ceil(step);
    for (number, results) in cast_slice_mut::<u8, F>(results).chunks_mut(block).enumerate() {
        let (own, next) = values[number * block * step..].split_at(window);
        let (mut sum, mut end) = (LogSum::EMPTY, window);
        for (at, suffix) in suffixes[..results.len()].iter_mut().enumerate().rev() {
            (sum, end) = (add(sum, &own[at * step..end]), at * step);
            *suffix = [sum.peak, sum.rest];
        }
        let (mut sum, mut start) = (LogSum::EMPTY, 0);
        for (at, (result, &[peak, rest])) in results.iter_mut().zip(&*suffixes).enumerate() {
            (sum, start) = (add(sum, &next[start..at * step]), at * step);
            *result = F::from_f64(LogSum { peak, rest }.plus(sum).log());
        }
    }
}
