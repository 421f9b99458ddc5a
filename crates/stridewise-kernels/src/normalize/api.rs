//! What can be normalised, and by what.

#![forbid(unsafe_code)]

use super::run::entry::{Described, Kinded};
use crate::engine::Number;

/// `f32` or `f64`, or with the feature `half` an `f16` or `bf16`, which are computed as `f32`s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a float",
    note = "`cast::<f32>()` it first"
)]
pub trait Float: Number + Kinded {}

impl Float for f32 {}
impl Float for f64 {}
#[cfg(feature = "half")]
impl Float for half::f16 {}
#[cfg(feature = "half")]
impl Float for half::bf16 {}

/// An operation of [`ops`](crate::ops) that rescales each lane of `T`s by its own values.
pub trait Normalization<T>: Described<T> {}

impl<T, N: Described<T>> Normalization<T> for N {}
