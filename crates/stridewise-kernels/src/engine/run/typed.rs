//! Making an [`Outlet`] of a sink. This is the code that a user's crate compiles.

use std::marker::PhantomData;

use stridewise_output::plumbing::{Runs, Sink};

use super::address::Address;
use super::outlet::{
    Cast, EXACT_TO_F64, EXACT_TO_I64, F64_TO_F32, Feeds, I32_TO_I64, I64_TO_I32, I128_TO_I64,
    Outlet, RowLoop, Way,
};
use super::stores::Stores;
use crate::engine::arch::unaligned;
use crate::engine::number::{Kind, Number, Outcome};

/// Makes one value of an output from the inputs.
pub trait Rule: Sync {
    type Value;

    /// The value from the elements at `index` of a run.
    ///
    /// # Safety
    /// Those are valid values of the inputs' types, at any alignment, and may be moved out.
    unsafe fn at(&self, feeds: &Feeds, run: usize, index: usize) -> Self::Value;
}

/// A closure of a tuple of the inputs' elements, which is `Values`.
pub(crate) struct Closure<F, Values>(F, PhantomData<fn(Values)>);

impl<F, Values> Closure<F, Values> {
    #[inline(always)]
    pub fn new(closure: F) -> Self {
        Closure(closure, PhantomData)
    }
}

macro_rules! rules {
    ($(($($Input:ident $at:tt),*))*) => {$(
        impl<F: Fn(($($Input,)*)) -> U + Sync, U, $($Input),*> Rule for Closure<F, ($($Input,)*)> {
            type Value = U;

            #[inline(always)]
            unsafe fn at(&self, _feeds: &Feeds, _run: usize, _index: usize) -> U {
                // SAFETY: the caller vouches for each element.
                (self.0)(($(unsafe { unaligned::read(_feeds.start($at, _run).cast::<$Input>().add(_index)) },)*))
            }
        }
    )*};
}

rules!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, G 5));

/// A sink and the rule for its values.
pub(crate) struct Typed<'t, S, F> {
    pub sink: &'t S,
    pub rule: F,
}

impl<S: Sink + Sync, F: Rule<Value = S::Value>> RowLoop for Typed<'_, S, F> {
    unsafe fn run(&self, stores: &mut Stores<'_>, runs: &Runs, feeds: &Feeds) {
        let first = runs.first.wrapping_add(self.sink.layout().offset());
        let rule = &self.rule;
        // SAFETY: the caller vouches for the positions and the values, and each is asked for once.
        unsafe {
            self.sink.put_runs(
                stores,
                Runs { first, ..*runs },
                #[inline(always)]
                move |run, index| rule.at(feeds, run, index),
            )
        }
    }
}

/// The outlet that writes `sink` in some way.
#[inline(always)]
pub(crate) fn outlet<'o, S: Sink>(sink: &'o S, way: Way<'o>, value_bytes: usize) -> Outlet<'o> {
    let is_ordered = !S::LENDS && sink.check_disjoint().is_err();
    Outlet { way, layout: sink.layout(), value_bytes, stored_bytes: S::WIDTH, is_ordered }
}

#[inline(always)]
fn lent<S: Sink>(sink: &S, cast: Option<&'static Cast>) -> Way<'static> {
    Way::Memory(Address::of(sink.lend().wrapping_offset(sink.layout().offset())), cast)
}

/// Calls `work` with an outlet that takes `A`s and writes `finish` of each.
#[inline(always)]
pub(crate) fn finishing<A, S: Sink + Sync, R>(
    sink: &S,
    finish: impl Fn(A) -> S::Value + Sync,
    work: impl FnOnce(&Outlet<'_>) -> R,
) -> R {
    let rule = Closure::<_, (A,)>::new(move |(value,): (A,)| finish(value));
    work(&outlet(sink, Way::Loop(&Typed { sink, rule }), size_of::<A>()))
}

/// Calls `work` with an outlet that takes the sink's own values.
#[inline(always)]
pub(crate) fn unchanged<S: Sink + Sync, R>(sink: &S, work: impl FnOnce(&Outlet<'_>) -> R) -> R {
    if const { S::LENDS } {
        work(&outlet(sink, lent(sink, None), size_of::<S::Value>()))
    } else {
        finishing(sink, |value| value, work)
    }
}

/// How a `T` becomes a `U` with no loop of the user's crate: as it is, or by a cast.
const fn built_in<T: Outcome, U: Number>() -> Option<Option<&'static Cast>> {
    let is_as_wide = size_of::<T>() == size_of::<U>();
    match (T::NUMBER, U::KIND) {
        (Some(from), to) if from as u8 == to as u8 => Some(None),
        (Some(from), to) if is_as_wide && from.is_integer() && to.is_integer() => Some(None),
        (Some(Kind::F64), Kind::F32) => Some(Some(&F64_TO_F32)),
        (Some(Kind::I32), Kind::I64 | Kind::U64) => Some(Some(&I32_TO_I64)),
        (Some(Kind::I64 | Kind::U64), Kind::I32 | Kind::U32) => Some(Some(&I64_TO_I32)),
        (Some(Kind::I128), Kind::I64 | Kind::U64) => Some(Some(&I128_TO_I64)),
        (None, Kind::I64 | Kind::U64) => Some(Some(&EXACT_TO_I64)),
        (None, Kind::F64) => Some(Some(&EXACT_TO_F64)),
        _ => None,
    }
}

/// Calls `work` with an outlet that takes `T`s and stores the nearest of the sink's numbers. They are
/// known to fit: see [`fitting`](super::fitting::fitting) for those that may not.
#[inline(always)]
pub(crate) fn rounding<T: Outcome, S: Sink<Value: Number> + Sync, R>(
    sink: &S,
    work: impl FnOnce(&Outlet<'_>) -> R,
) -> R {
    if const { S::LENDS && built_in::<T, S::Value>().is_some() } {
        let cast = const { if let Some(cast) = built_in::<T, S::Value>() { cast } else { None } };
        work(&outlet(sink, lent(sink, cast), size_of::<T>()))
    } else {
        finishing(sink, T::nearest, work)
    }
}
