//! A closure over one to six inputs.

use bytemuck::NoUninit;
use stridewise_access::Tensor;
use stridewise_output::Output;

#[cfg(feature = "half")]
use crate::engine::number::Number;
#[cfg(feature = "half")]
use crate::engine::number::NumberOutput;
#[cfg(feature = "half")]
use crate::engine::run::tuples::Floats;
#[cfg(feature = "half")]
use crate::engine::run::tuples::Numbers;
use crate::engine::{Given, Input, Lazy, New, Tuple, maps};
use crate::error::Result;

/// A tuple of one to six [`Input`]s, broadcast together by NumPy's rule.
///
/// The closure gets a tuple of their elements, is inlined into a SIMD loop, and is called once for
/// each position in no particular order. The first input's threads are used.
///
/// ```
/// use stridewise_kernels::{Inputs, View};
///
/// let points = View::row_major(&[1.0, 2.0, 3.0, 4.0], [2, 2])?;
/// let shifted = (&points, View::from(&[10_u8, 20])).map(|(x, shift)| x + f32::from(shift))?;
/// assert_eq!(shifted.as_slice(), [11.0, 22.0, 13.0, 24.0]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of one to six views of plain data",
    note = "a single input is written `(&a,)`; for more than six, or for a formula, `map` first"
)]
pub trait Inputs: Tuple {
    /// A tensor of the closure's results.
    fn map<U: Send>(&self, closure: impl Fn(Self::Values) -> U + Sync) -> Result<Tensor<U>> {
        maps::map_all(self, New, closure)
    }

    /// Writes the closure's results to an output of the inputs' common shape.
    fn map_into<U, O: Output<U, Sink: Sync>>(
        &self,
        output: O,
        closure: impl Fn(Self::Values) -> U + Sync,
    ) -> Result<O::Done> {
        maps::map_all(self, Given(output), closure)
    }

    /// Like [`map`](Self::map), but nothing is stored: another kernel computes the elements as it
    /// reads them. See [`Lazy`].
    ///
    /// ```
    /// use stridewise_kernels::{Inputs, Kernels, View};
    ///
    /// let queries = View::row_major(&[0.0, 0.0, 1.0, 1.0], [2, 1, 2])?;
    /// let points = View::row_major(&[3.0, 4.0, 1.0, 0.0], [2, 2])?;
    /// let distances = (&queries, &points).lazy(|(a, b)| (a - b) * (a - b))?.sum(-1)?;
    /// assert_eq!(distances.as_slice(), [25.0, 1.0, 13.0, 1.0]);
    /// # Ok::<(), stridewise_kernels::KernelError>(())
    /// ```
    fn lazy<U: NoUninit, F: Fn(Self::Values) -> U + Sync>(
        self,
        closure: F,
    ) -> Result<Lazy<Self, F, U>>
    where
        Self: Sized,
    {
        Lazy::of_tuple(self, closure)
    }

    /// Like [`map`](Self::map), but each number is read as an `f32`, and each result is rounded to the
    /// nearest `U`; one that an integer cannot hold is an error. The processor converts `f16`s in bulk,
    /// so this is many times as fast as arithmetic on them. It needs the feature `half`.
    ///
    /// ```
    /// use half::f16;
    /// use stridewise_kernels::{Inputs, View};
    ///
    /// let weights = [1.5, 2.5].map(f16::from_f32);
    /// let sums = (View::from(&weights), View::from(&[1_u8, 2])).map_as_f32::<f16>(|(a, b)| a + b)?;
    /// assert_eq!(sums.as_slice(), [2.5, 4.5].map(f16::from_f32));
    /// # Ok::<(), stridewise_kernels::KernelError>(())
    /// ```
    #[cfg(feature = "half")]
    fn map_as_f32<U: Number>(
        &self,
        closure: impl Fn(Floats<Self>) -> f32 + Sync,
    ) -> Result<Tensor<U>>
    where
        Self::Values: Numbers,
    {
        maps::map_as_f32(self, New, closure)
    }

    /// Writes the results of [`map_as_f32`](Self::map_as_f32) to an output of any number type.
    #[cfg(feature = "half")]
    fn map_as_f32_into<O: NumberOutput>(
        &self,
        output: O,
        closure: impl Fn(Floats<Self>) -> f32 + Sync,
    ) -> Result<O::Done>
    where
        Self::Values: Numbers,
    {
        maps::map_as_f32::<_, O::Number, _>(self, Given(output), closure)
    }
}

macro_rules! tuples {
    ($(($($Input:ident),*))*) => {$(
        impl<$($Input: Input<Element: NoUninit + Sync>),*> Inputs for ($($Input,)*) {}
    )*};
}

tuples!((A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E)(A, B, C, D, E, G));
