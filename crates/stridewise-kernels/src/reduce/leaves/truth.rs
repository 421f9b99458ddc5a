//! Whether any value is true, or all are: the greatest or the least of bytes that are 0 if false.

use super::count::marking;
use super::extreme::extreme;
use super::reducer::{BuiltIn, Divisor, Finish, Reducer};
use crate::engine::{Coding, Number, PerKind, per_kind};

/// Whether any value is true or not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Any;

impl BuiltIn for Any {
    const NAME: &'static str = "any";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| truth::<T, true>().with_empty(&false));
    const SKIPPING: PerKind<Reducer> = per_kind!(Reducer, floats, |T| {
        truth::<u8, true>().loading(Some(marking::<T, false, false>())).with_empty(&false)
    });
}

/// Whether every value is true or not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct All;

impl BuiltIn for All {
    const NAME: &'static str = "all";
    const LEAVES: PerKind<Reducer> = per_kind!(Reducer, |T| truth::<T, false>().with_empty(&true));
    /// A NaN is true, and so changes nothing.
    const SKIPPING: PerKind<Reducer> = Self::LEAVES;
}

/// Its results are 0 or 1, and so valid `bool`s.
const fn truth<T: Number, const ANY: bool>() -> Reducer {
    let loader = if size_of::<T>() > 1 { Some(marking::<T, false, true>()) } else { None };
    extreme::<u8, ANY>().loading(loader).finishing(const { &NotZero(Coding::extreme::<u8>(ANY)) })
}

#[derive(Clone, Copy)]
struct NotZero(Coding);

impl Finish for NotZero {
    type Total = i8;
    type Result = u8;

    #[inline(always)]
    fn finish(&self, key: i8, _: Divisor) -> u8 {
        u8::from(self.0.keys::<i8>().bits(key) != 0)
    }
}
