//! The traits of numbers, public and private.

use std::fmt::Debug;
use std::mem::MaybeUninit;

use bytemuck::Pod;
use stridewise_output::Output;
use stridewise_output::plumbing::Destination;

/// Which number a type is. `usize` and `isize` are the integers of their size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    U8,
    U16,
    U32,
    U64,
    U128,
    I8,
    I16,
    I32,
    I64,
    I128,
    F32,
    F64,
    #[cfg(feature = "half")]
    F16,
    #[cfg(feature = "half")]
    Bf16,
}

impl Kind {
    pub const COUNT: usize = if cfg!(feature = "half") { 14 } else { 12 };

    pub const fn is_integer(self) -> bool {
        self as u8 <= Kind::I128 as u8
    }

    pub const fn is_signed_integer(self) -> bool {
        matches!(self, Kind::I8 | Kind::I16 | Kind::I32 | Kind::I64 | Kind::I128)
    }
}

/// Seals [`Number`], and is all that the kernels know of one.
pub trait Primitive: Pod + Debug + PartialOrd + Send + Sync {
    /// Holds running sums, unless they are vast.
    type Total: Number;
    /// Holds the sum of billions, unless they have 128 bits.
    type Summed: Number;
    const KIND: Kind;
    /// The bits of a float's infinity, and 0 for an integer.
    const INFINITY_BITS: u64;
    const IS_FLOAT: bool = Self::INFINITY_BITS != 0;
    /// Whether the processor converts slices of it faster than [`Number::cast`] does.
    const IS_F16: bool = false;

    fn from_u128(value: u128) -> Self;
    fn from_i128(value: i128) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_i64(value: i64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
    fn convert<U: Number>(self) -> U;

    #[inline(always)]
    fn is_not_a_number(self) -> bool {
        Self::IS_FLOAT && self.convert::<f32>().is_nan()
    }

    /// Integers wrap.
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
}

/// A number, or room for one.
pub trait Slot {
    type Number: Number;
}

/// A primitive integer or float, or with the feature `half` an `f16` or `bf16`.
///
/// | Input | [`Sum`](Self::Sum) | [`Real`](Self::Real) |
/// |---|---|---|
/// | unsigned integers | `u64` (`u128` for itself) | `f64` |
/// | signed integers | `i64` (`i128` for itself) | `f64` |
/// | `f16`, `bf16`, `f32` | `f32` | `f32` |
/// | `f64` | `f64` | `f64` |
pub trait Number: Primitive {
    /// The result of the allocating sums and products.
    type Sum: Number;
    /// The result of the allocating means, variances and norms.
    type Real: Number;

    /// Converts as `as` does: a float saturates into an integer, with 0 for NaN, and a narrower
    /// float is rounded once, to nearest even.
    #[inline(always)]
    fn cast<U: Number>(self) -> U {
        self.convert()
    }
}

/// A primitive integer, as the type of the indices that a kernel writes.
pub trait Integer: Number + TryFrom<usize> {}

/// A value that is true or false: a `bool`, or a number, which is true unless it is zero.
pub trait Truth: bytemuck::NoUninit + Sync + AsNumber {}

/// Seals [`Truth`].
pub trait AsNumber {
    /// The number with the same bits.
    type Bits: Number;
}

impl Truth for bool {}

impl AsNumber for bool {
    type Bits = u8;
}

impl<T: Number> Truth for T {}

impl<T: Number> AsNumber for T {
    type Bits = T;
}

/// What can be summed, averaged and cast: a [`Number`], or a `bool` as the `u8` 0 or 1.
// Not `Truth`, since a user's bound on that would hide from the compiler that a number is itself.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a number nor `bool`")]
pub trait Numeric: bytemuck::NoUninit + Sync {
    /// The number with the same bits.
    type Number: Number;
}

impl Numeric for bool {
    type Number = u8;
}

impl<T: Number> Numeric for T {
    type Number = T;
}

impl<T: Number> Slot for T {
    type Number = T;
}

impl<T: Number> Slot for MaybeUninit<T> {
    type Number = T;
}

/// An [`Output`] of some [`Number`], which tells an `_into` kernel what type to produce.
pub trait NumberOutput: Output<Self::Number, Sink: Sync> {
    /// The number that it takes.
    type Number: Number;
}

impl<O> NumberOutput for O
where
    O: Destination<Slot: Slot> + Output<<<O as Destination>::Slot as Slot>::Number, Sink: Sync>,
{
    type Number = <O::Slot as Slot>::Number;
}
