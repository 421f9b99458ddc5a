//! What a cast can make.

use bytemuck::Zeroable;
use stridewise_access::Tensor;

use crate::engine::{InMemory, Input, New, Number, Numeric, cast, map_numbers};
use crate::error::Result;

/// What [`cast`](crate::Kernels::cast) can make: a [`Number`] or a `bool`.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a number nor `bool`")]
pub trait CastTarget: Sized {
    fn cast_all<K: InMemory>(input: &impl Input<K, Element: Numeric>) -> Result<Tensor<Self>>;
}

impl<U: Number> CastTarget for U {
    fn cast_all<K: InMemory>(input: &impl Input<K, Element: Numeric>) -> Result<Tensor<U>> {
        cast(input, New)
    }
}

impl CastTarget for bool {
    fn cast_all<K: InMemory>(input: &impl Input<K, Element: Numeric>) -> Result<Tensor<bool>> {
        map_numbers(input, New, |number| number != Zeroable::zeroed())
    }
}
