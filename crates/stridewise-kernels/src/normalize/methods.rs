//! The softmax and the norms of [`Kernels`](crate::Kernels).

macro_rules! methods {
    () => {
        /// Rescales each lane over `axes` by [`ops::Softmax`], [`ops::LogSoftmax`], [`ops::LayerNorm`]
        /// or [`ops::RmsNorm`]. Each lane is read from memory once, and waits in scratch.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, View, ops::LayerNorm};
        ///
        /// let tokens = View::row_major(&[1.0, 3.0, 40.0, 20.0], [2, 2])?;
        /// let norm = LayerNorm::new(0.0).with_gain(&[2.0, 10.0]);
        /// assert_eq!(tokens.normalize(norm, -1)?.as_slice(), [-2.0, 10.0, 2.0, -10.0]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn normalize(
            &self,
            operation: impl Normalization<Self::Element>,
            axes: impl IntoAxes,
        ) -> Result<Tensor<Self::Element>>
        where
            Self::Element: Float,
        {
            normalize::normalize(self, &operation, axes, New)
        }

        /// [`normalize`](Self::normalize) into an output of the same shape.
        fn normalize_into<O: Output<Self::Element, Sink: Sync>>(
            &self,
            operation: impl Normalization<Self::Element>,
            axes: impl IntoAxes,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Float,
        {
            normalize::normalize(self, &operation, axes, Given(output))
        }

        /// [`normalize`](Self::normalize) where the elements lie.
        fn normalize_in_place(
            &mut self,
            operation: impl Normalization<Self::Element>,
            axes: impl IntoAxes,
        ) -> Result<()>
        where
            Self: InputMut<Kind, Element: Float>,
        {
            normalize::normalize_in_place(self.target(), &operation, axes)
        }

        /// [`normalize`](Self::normalize) by [`ops::Softmax`].
        fn softmax(&self, axes: impl IntoAxes) -> Result<Tensor<Self::Element>>
        where
            Self::Element: Float,
        {
            self.normalize(ops::Softmax, axes)
        }

        /// [`softmax`](Self::softmax) into an output of the same shape.
        fn softmax_into<O: Output<Self::Element, Sink: Sync>>(
            &self,
            axes: impl IntoAxes,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Float,
        {
            self.normalize_into(ops::Softmax, axes, output)
        }

        /// [`normalize`](Self::normalize) by [`ops::LogSoftmax`].
        fn log_softmax(&self, axes: impl IntoAxes) -> Result<Tensor<Self::Element>>
        where
            Self::Element: Float,
        {
            self.normalize(ops::LogSoftmax, axes)
        }

        /// [`log_softmax`](Self::log_softmax) into an output of the same shape.
        fn log_softmax_into<O: Output<Self::Element, Sink: Sync>>(
            &self,
            axes: impl IntoAxes,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Float,
        {
            self.normalize_into(ops::LogSoftmax, axes, output)
        }
    };
}

pub(crate) use methods;
