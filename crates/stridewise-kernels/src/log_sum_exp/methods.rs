//! The log-sum-exp of [`Kernels`](crate::Kernels).

macro_rules! methods {
    () => {
        /// The logarithm of the sum of the exponentials over `axes`, with no overflow on the way.
        /// That of no values is -inf. It needs the features `normalize` and `reduce`.
        fn logsumexp(&self, axes: impl ReduceAxes) -> Result<Tensor<RealOf<Self::Element>>>
        where
            Self::Element: Float,
        {
            log_sum_exp::run(self, axes, New)
        }

        /// [`logsumexp`](Self::logsumexp) into an output of any [`Number`].
        fn logsumexp_into<O: NumberOutput>(
            &self,
            axes: impl ReduceAxes,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Float,
        {
            log_sum_exp::run(self, axes, Given(output))
        }
    };
}

pub(crate) use methods;
