//! Counting values: the sum of bytes that are 1 for those that count.

use super::reducer::{BuiltIn, NumberReduction, Reducer};
use super::sum::sum;
use crate::engine::{Isa, Loader, Number, PerKind, Tile, each_value, per_kind};

/// How many values are not NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Count;

impl BuiltIn for Count {
    const NAME: &'static str = "count";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| count::<T, true, false>());
    const SKIPPING: PerKind<Reducer> = Self::LEAVES;
}

impl NumberReduction for Count {
    type Exact<T: Number> = u64;
    type Result<T: Number> = usize;
}

/// How many values are true, or not zero. A NaN is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CountNonzero;

impl BuiltIn for CountNonzero {
    const NAME: &'static str = "count_nonzero";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| count::<T, false, true>());
    const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, floats, |T| count::<T, false, false>());
}

impl NumberReduction for CountNonzero {
    type Exact<T: Number> = u64;
    type Result<T: Number> = usize;
}

const fn count<T: Number, const ZEROS: bool, const NANS: bool>() -> Reducer {
    sum::<u8>().loading(Some(marking::<T, ZEROS, NANS>()))
}

/// Makes a 1 of each value, but a 0 of zeros and of NaNs unless they are asked for.
pub(super) const fn marking<T: Number, const ZEROS: bool, const NANS: bool>() -> Loader {
    fn mark<T: Number, const ZEROS: bool, const NANS: bool>(
        isa: Isa,
        tile: &Tile<'_>,
        room: &mut [u8],
    ) {
        each_value(isa, tile, room, |value: T| {
            u8::from((ZEROS || value != T::zeroed()) & (NANS || !value.is_not_a_number()))
        });
    }
    Loader::new::<u8>(match size_of::<T>() {
        _ if T::IS_FLOAT => mark::<T, ZEROS, NANS>,
        1 => mark::<u8, ZEROS, true>,
        2 => mark::<u16, ZEROS, true>,
        4 => mark::<u32, ZEROS, true>,
        8 => mark::<u64, ZEROS, true>,
        _ => mark::<u128, ZEROS, true>,
    })
}
