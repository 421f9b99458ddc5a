//! Where results go. It is all that differs between a kernel's three forms.

use stridewise_output::Output;
use stridewise_output::plumbing::{Fresh, Sink};

use super::arch::advise_huge_pages;
use crate::error::Result;

/// The one bound that a kernel needs of an output, for a function that is generic over them.
///
/// ```
/// use stridewise_kernels::{KernelError, KernelOutput, Kernels, View};
///
/// fn turn<O: KernelOutput<u8>>(image: View<u8>, output: O) -> Result<O::Done, KernelError> {
///     image.transpose().copy_into(output)
/// }
/// assert_eq!(turn(View::row_major(&[1, 2, 3, 4], [2, 2])?, &mut [0_u8; 4])?, [1, 3, 2, 4]);
/// # Ok::<(), KernelError>(())
/// ```
pub trait KernelOutput<T>: Output<T, Sink: Sync> {}

impl<T, O: Output<T, Sink: Sync>> KernelOutput<T> for O {}

pub(crate) trait Target<V> {
    type Sink: Sink<Value = V>;
    /// Whether nobody sees what was written if the kernel fails.
    const IS_PRIVATE: bool = false;

    /// A sink of the given shape.
    fn sink(self, shape: &[usize]) -> Result<Self::Sink>;
}

/// What the user gets back.
pub(crate) type Done<D, V> = <<D as Target<V>>::Sink as Sink>::Done;

/// A new tensor.
pub(crate) struct New;

impl<V> Target<V> for New {
    type Sink = Fresh<V>;
    const IS_PRIVATE: bool = true;

    #[inline(always)]
    fn sink(self, shape: &[usize]) -> Result<Fresh<V>> {
        Ok(Fresh::new(shape, advise_huge_pages)?)
    }
}

/// The user's output.
pub(crate) struct Given<O>(pub O);

impl<V, O: Output<V>> Target<V> for Given<O> {
    type Sink = O::Sink;

    #[inline(always)]
    fn sink(self, shape: &[usize]) -> Result<O::Sink> {
        let mut sink = self.0.into_sink();
        sink.conform(shape)?;
        Ok(sink)
    }
}
