//! The operations of [`normalize`](crate::Kernels::normalize).

use std::marker::PhantomData;

use stridewise_access::AsView;

/// A norm's gains or biases, of the input's type or `f32`:
///
/// - a borrowed list, with one for each position of a lane in row-major order; or
/// - a view or tensor that broadcasts against the input, so that each lane may have its own.
///
/// ```
/// use stridewise_kernels::{Kernels, View, ops::LayerNorm};
///
/// let channels = View::row_major(&[1.0, 3.0, 40.0, 20.0], [2, 2])?;
/// let per_channel = View::row_major(&[2.0, 10.0], [2, 1])?;
/// let instance_norm = LayerNorm::new(0.0).with_gain(per_channel);
/// assert_eq!(channels.normalize(instance_norm, 1)?.as_slice(), [-2.0, 2.0, 10.0, -10.0]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
///
/// `Form` only tells the two apart, and is inferred.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a borrowed list nor a view")]
pub trait Weights<Form> {
    #[doc(hidden)]
    type Held;

    #[doc(hidden)]
    fn held(self) -> Self::Held;
}

/// The [`Weights`] that are a view.
#[derive(Clone, Copy, Debug)]
pub struct Broadcast<A>(pub(crate) A);

impl<A: AsView> Weights<Broadcast<()>> for A {
    type Held = Broadcast<A>;

    fn held(self) -> Broadcast<A> {
        Broadcast(self)
    }
}

impl<'a, G, L: AsRef<[G]> + ?Sized> Weights<&'a [G]> for &'a L {
    type Held = &'a [G];

    fn held(self) -> &'a [G] {
        self.as_ref()
    }
}

impl<'a, G, L: AsRef<[G]> + ?Sized> Weights<&'a [G]> for &'a mut L {
    type Held = &'a [G];

    fn held(self) -> &'a [G] {
        L::as_ref(self)
    }
}

/// `exp(x)` over the lane's sum of those.
///
/// A mask of -inf or of the least float gives 0. A lane that is all -inf, or that has +inf or a NaN,
/// gives NaNs, as in PyTorch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Softmax;

/// The logarithm of [`Softmax`], which stays finite where that underflows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LogSoftmax;

macro_rules! norms {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// A lane that has an infinity or a NaN gives NaNs.
        #[derive(Clone, Copy, Debug)]
        #[must_use = "this only describes what `normalize` should do"]
        pub struct $name<'a, T, Gain = &'a [T], Bias = &'a [T]> {
            pub(crate) epsilon: f64,
            pub(crate) gain: Option<Gain>,
            pub(crate) bias: Option<Bias>,
            element: PhantomData<&'a [T]>,
        }

        impl<T> $name<'_, T> {
            /// With no gain or bias. `epsilon` must be finite, and not negative.
            pub const fn new(epsilon: f64) -> Self {
                $name { epsilon, gain: None, bias: None, element: PhantomData }
            }
        }

        impl<'a, T, Gain, Bias> $name<'a, T, Gain, Bias> {
            /// Multiplies the results by these [`Weights`].
            pub fn with_gain<Form, W: Weights<Form>>(self, gain: W) -> $name<'a, T, W::Held, Bias> {
                let $name { epsilon, bias, element, .. } = self;
                $name { epsilon, gain: Some(gain.held()), bias, element }
            }

            /// Adds these [`Weights`] to the results, after any gain.
            pub fn with_bias<Form, W: Weights<Form>>(self, bias: W) -> $name<'a, T, Gain, W::Held> {
                let $name { epsilon, gain, element, .. } = self;
                $name { epsilon, gain, bias: Some(bias.held()), element }
            }
        }
    )*};
}

norms! {
    /// `(x - mean) / sqrt(variance + epsilon)`, with the variance of the lane as a population.
    LayerNorm;
    /// `x / sqrt(mean(x²) + epsilon)`.
    RmsNorm;
}
