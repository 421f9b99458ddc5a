//! The table of functions, and the errors that each is allowed.

use std::fmt;

use stridewise_math::{self as math, plumbing};

use crate::precise::{self, Precise, scale};

/// What the tests need of `f32` and `f64`.
pub trait Float: math::Real + Into<f64> + Default + fmt::LowerExp {
    const NAME: &str;
    const DIGITS: i32;
    /// Of the least normal number. That of the greatest is 1 less this.
    const LEAST_EXPONENT: i32;
    /// A GELU's error below zero may be this times `|x|`.
    const GELU_LIMIT: f64;

    fn nearest(x: f64) -> Self;
    /// The float whose bits are the highest of these.
    fn from_high_bits(bits: u64) -> Self;
    fn apply(function: &Function, x: &[Self], y: &mut [Self]);

    /// The exponent of the last place of a number with this one.
    fn last_place(exponent: i32) -> i32 {
        exponent.max(Self::LEAST_EXPONENT) + 1 - Self::DIGITS
    }
}

macro_rules! float {
    ($float:ident, $bits:ty, $gelu_limit:literal) => {
        impl Float for $float {
            const NAME: &str = stringify!($float);
            const DIGITS: i32 = Self::MANTISSA_DIGITS as i32;
            const LEAST_EXPONENT: i32 = Self::MIN_EXP - 1;
            const GELU_LIMIT: f64 = $gelu_limit;

            fn nearest(x: f64) -> Self {
                x as Self
            }

            fn from_high_bits(bits: u64) -> Self {
                Self::from_bits((bits >> (64 - <$bits>::BITS)) as $bits)
            }

            fn apply(function: &Function, x: &[Self], y: &mut [Self]) {
                (function.$float)(x, y)
            }
        }
    };
}

float!(f32, u32, 2e-7);
float!(f64, u64, 1e-15);

pub struct Function {
    pub name: &'static str,
    /// Loops, which an optimised build vectorises.
    f32: fn(&[f32], &mut [f32]),
    f64: fn(&[f64], &mut [f64]),
    pub precise: fn(Precise) -> Precise,
    /// The finite inputs that have a finite true value are above this.
    pub above: f64,
}

macro_rules! function {
    ($name:ident, $above:expr) => {
        function!($name, $above, math::$name, precise::$name)
    };
    ($name:ident, $above:expr, $ours:path, $precise:expr) => {
        Function {
            name: stringify!($name),
            f32: |x, y| y.iter_mut().zip(x).for_each(|(y, &x)| *y = $ours(x)),
            f64: |x, y| y.iter_mut().zip(x).for_each(|(y, &x)| *y = $ours(x)),
            precise: $precise,
            above: $above,
        }
    };
}

pub const FUNCTIONS: [Function; 9] = [
    function!(exp, f64::NEG_INFINITY),
    function!(ln, 0.0),
    function!(ln_1p, -1.0),
    function!(tanh, f64::NEG_INFINITY),
    function!(erf, f64::NEG_INFINITY),
    function!(sigmoid, f64::NEG_INFINITY),
    function!(silu, f64::NEG_INFINITY),
    function!(gelu, f64::NEG_INFINITY),
    function!(gelu_tanh, f64::NEG_INFINITY),
];

pub const RAISED_EXP: Function =
    function!(raised_exp, f64::NEG_INFINITY, plumbing::raised_exp, |x| {
        precise::exp(x).times_two_to(plumbing::RAISE)
    });

impl Function {
    pub fn of<F: Float>(&self, x: &[F]) -> Vec<F> {
        let mut y = x.to_vec();
        F::apply(self, x, &mut y);
        y
    }
}

/// The greatest errors of one function so far, each with its input.
#[derive(Clone, Copy)]
pub struct Worst<F> {
    name: &'static str,
    /// Inputs below this may miss the limit in ulp, if they keep `limit_over_x`.
    excused_below: f64,
    limit_over_x: f64,
    ulp: (f64, F),
    over_x: (f64, F),
}

impl<F: Float> Worst<F> {
    pub fn new(&Function { name, .. }: &Function) -> Self {
        let (excused_below, limit_over_x) = match name {
            "gelu" | "gelu_tanh" => (0.0, F::GELU_LIMIT),
            // `x` multiplies the error of a subnormal sigmoid.
            "silu" => {
                let least_normal = scale(1.0, F::LEAST_EXPONENT);
                (least_normal.ln(), scale(4.0, F::last_place(F::LEAST_EXPONENT)))
            }
            _ => (f64::NEG_INFINITY, 0.0),
        };
        let none = (0.0, F::default());
        Self { name, excused_below, limit_over_x, ulp: none, over_x: none }
    }

    /// Takes the error at `x`, in ulp and over `|x|`.
    #[inline(always)]
    pub fn note(&mut self, x: F, ulp: f64, over_x: impl FnOnce() -> f64) {
        let (error, worst) = match x.into() < self.excused_below {
            true if ulp <= 4.0 => return,
            true => (over_x(), &mut self.over_x),
            false => (ulp, &mut self.ulp),
        };
        assert!(!error.is_nan(), "{}({x:e}) is wrong", self.name);
        if error > worst.0 {
            *worst = (error, x);
        }
    }

    pub fn ulp(&self) -> f64 {
        self.ulp.0
    }

    /// Prints the errors, and checks them.
    pub fn report(&self, most_ulp: f64) {
        println!("{self}");
        assert!(self.ulp.0 <= most_ulp && self.over_x.0 <= self.limit_over_x, "{self}");
    }
}

impl<F: Float> fmt::Display for Worst<F> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, ulp: (ulp, at), over_x: (over_x, excused), .. } = self;
        write!(out, "{} {name}: {ulp:.3} ulp at {at:e}", F::NAME)?;
        if *over_x > 0.0 {
            write!(out, ", and {over_x:.2e} × |x| at {excused:e}")?;
        }
        Ok(())
    }
}
