//! The operations of [`normalize`](crate::Kernels::normalize).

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
        pub struct $name<'a, T> {
            pub(crate) epsilon: f64,
            pub(crate) gain: Option<&'a [T]>,
            pub(crate) bias: Option<&'a [T]>,
        }

        impl<'a, T> $name<'a, T> {
            /// With no gain or bias. `epsilon` must be finite, and not negative.
            pub const fn new(epsilon: f64) -> Self {
                $name { epsilon, gain: None, bias: None }
            }

            /// Multiplies the results by these: one for each position of a lane, in row-major order.
            pub const fn with_gain(self, gain: &'a [T]) -> Self {
                $name { gain: Some(gain), ..self }
            }

            /// Adds these to the results, after any gain. They are in the same order.
            pub const fn with_bias(self, bias: &'a [T]) -> Self {
                $name { bias: Some(bias), ..self }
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
