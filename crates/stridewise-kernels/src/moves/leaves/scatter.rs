//! The totals that a scatter's sums and products are carried in.

use std::marker::PhantomData;

use bytemuck::Pod;

use crate::engine::{Big, Exact, Number, Outcome, Scaled, scaled, times, two_to, unscaled};

/// How a place and the values for it become one result, with one rounding and no overflow on the way.
pub(crate) trait Carry {
    type Value: Number;
    type Total: Pod;
    type Result: Outcome;

    /// Whether it is common enough to pay for loops for each instruction set.
    const IN_VECTORS: bool = false;

    fn lift(place: Self::Value) -> Self::Total;
    fn step(total: Self::Total, value: Self::Value) -> Self::Total;
    fn lower(total: Self::Total) -> Self::Result;

    /// What the three steps give for a float that has one value.
    #[inline(always)]
    fn once(place: Self::Value, value: Self::Value) -> Self::Value {
        Self::lower(Self::step(Self::lift(place), value)).nearest()
    }
}

/// Adds floats of up to 32 bits.
pub(crate) struct NarrowSum<T>(PhantomData<T>);

impl<T: Number> Carry for NarrowSum<T> {
    type Value = T;
    type Total = f64;
    type Result = f64;

    const IN_VECTORS: bool = true;

    #[inline(always)]
    fn lift(place: T) -> f64 {
        place.cast()
    }

    #[inline(always)]
    fn step(sum: f64, value: T) -> f64 {
        sum + value.cast::<f64>()
    }

    #[inline(always)]
    fn lower(sum: f64) -> f64 {
        sum
    }

    #[inline(always)]
    fn once(place: T, value: T) -> T {
        (place.cast::<f32>() + value.cast::<f32>()).cast()
    }
}

/// Adds `f64`s. A total is the sum and what its roundings lost. Near the end of the range it becomes
/// an infinity and the sum scaled down.
pub(crate) struct CompensatedSum;

impl CompensatedSum {
    /// Below this, finding what was lost cannot overflow.
    const MOST: f64 = two_to(1022);
    const SHIFT: i32 = 64;
}

impl Carry for CompensatedSum {
    type Value = f64;
    type Total = [f64; 2];
    type Result = f64;

    const IN_VECTORS: bool = true;

    #[inline(always)]
    fn lift(place: f64) -> [f64; 2] {
        match place.abs() < Self::MOST {
            true => [place, 0.0],
            false => [f64::INFINITY, place * const { two_to(-Self::SHIFT) }],
        }
    }

    #[inline(always)]
    fn step([sum, rest]: [f64; 2], value: f64) -> [f64; 2] {
        let (next, down) = (sum + value, const { two_to(-Self::SHIFT) });
        if next.abs() < Self::MOST {
            let taken = next - sum;
            return [next, rest + ((sum - (next - taken)) + (value - taken))];
        }
        [f64::INFINITY, if sum.is_finite() { (sum + rest) * down } else { rest } + value * down]
    }

    #[inline(always)]
    fn lower([sum, rest]: [f64; 2]) -> f64 {
        match sum.is_finite() {
            // Adding +0 would change a -0.
            true if rest == 0.0 => sum,
            true => sum + rest,
            false => rest * const { two_to(Self::SHIFT) },
        }
    }

    #[inline(always)]
    fn once(place: f64, value: f64) -> f64 {
        place + value
    }
}

pub(crate) struct FloatProduct<T>(PhantomData<T>);

impl<T: Number> Carry for FloatProduct<T> {
    type Value = T;
    type Total = Scaled;
    type Result = f64;

    #[inline(always)]
    fn lift(place: T) -> Scaled {
        scaled(place.cast(), 0.0)
    }

    #[inline(always)]
    fn step(product: Scaled, value: T) -> Scaled {
        times(product, Self::lift(value))
    }

    #[inline(always)]
    fn lower(product: Scaled) -> f64 {
        unscaled(product)
    }
}

pub(crate) struct IntegerSum<T>(PhantomData<T>);

impl<T: Number> Carry for IntegerSum<T> {
    type Value = T;
    type Total = Big;
    type Result = Exact;

    fn lift(place: T) -> Big {
        Big::of(place)
    }

    fn step(sum: Big, value: T) -> Big {
        sum.plus(Big::of(value))
    }

    fn lower(sum: Big) -> Exact {
        Exact::whole(sum)
    }
}

pub(crate) struct IntegerProduct<T>(PhantomData<T>);

impl<T: Number> Carry for IntegerProduct<T> {
    type Value = T;
    type Total = Exact;
    type Result = Exact;

    fn lift(place: T) -> Exact {
        Exact::whole(Big::of(place))
    }

    fn step(product: Exact, value: T) -> Exact {
        product.times(Self::lift(value))
    }

    fn lower(product: Exact) -> Exact {
        product
    }
}
