//! The reductions of [`Kernels`](crate::Kernels).

/// A reduction's two methods.
macro_rules! reductions {
    ($($name:ident, $into:ident($($ddof:ident)?): $op:ident of $bound:ident => $result:ty, into $kind:ident;)*) => {$(
        #[doc = concat!("[`reduce`](Self::reduce) by [`ops::", stringify!($op), "`].")]
        fn $name(&self, axes: impl ReduceAxes $(, $ddof: usize)?) -> Result<Tensor<$result>>
        where
            Self::Element: $bound,
        {
            self.reduce(ops::$op { $($ddof)? }, axes)
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") into an output of any [`", stringify!($kind), "`].")]
        fn $into<O: NumberOutput<Number: $kind>>(&self, axes: impl ReduceAxes, $($ddof: usize,)? output: O) -> Result<O::Done>
        where
            Self::Element: $bound,
        {
            self.reduce_into(ops::$op { $($ddof)? }, axes, output)
        }
    )*};
}

pub(crate) use reductions;

macro_rules! methods {
    () => {
        /// Reduces `axes` by an operation of [`ops`]. [`KeepDims`](crate::KeepDims) leaves them in the
        /// result with extent 1, and [`SkipNan`](crate::SkipNan) leaves out NaNs.
        ///
        /// Over the overlapping axes that [`windows`](crate::View::windows) makes, the time of a
        /// built-in operation does not grow with the window, except for `ArgMin` and `ArgMax`.
        fn reduce<R>(&self, operation: R, axes: impl ReduceAxes) -> Result<Tensor<R::Result>>
        where
            R: Reduction<Self::Element> + ReductionInto<Self::Element, R::Result>,
        {
            reduce::reduce::<_, _, R::Result, _, _>(self, &operation, axes, New)
        }

        /// [`reduce`](Self::reduce) into an output. A transform on it sees only finished results.
        fn reduce_into<V, O: Output<V, Sink: Sync>>(
            &self,
            operation: impl ReductionInto<Self::Element, V>,
            axes: impl ReduceAxes,
            output: O,
        ) -> Result<O::Done> {
            reduce::reduce(self, &operation, axes, Given(output))
        }

        /// [`reduce`](Self::reduce) of every element to one value, with no allocation.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, View, ops};
        ///
        /// let table = View::row_major(&[1_u8, 7, 3, 4], [2, 2])?;
        /// assert_eq!((table.reduce_all(ops::Max)?, table.sum_all()?), (7, 15));
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        #[inline]
        fn reduce_all<R: ReduceOp<Self::Element>>(&self, operation: R) -> Result<R::Result> {
            reduce::reduce_all(self, &operation)
        }

        /// [`reduce_all`](Self::reduce_all) by [`ops::Sum`].
        #[inline]
        fn sum_all(&self) -> Result<SumOf<Self::Element>>
        where
            Self::Element: Numeric,
        {
            self.reduce_all(ops::Sum)
        }

        reduce::reductions! {
            sum, sum_into(): Sum of Numeric => SumOf<Self::Element>, into Number;
            product, product_into(): Product of Number => SumOf<Self::Element>, into Number;
            mean, mean_into(): Mean of Numeric => RealOf<Self::Element>, into Number;
            variance, variance_into(ddof): Variance of Number => RealOf<Self::Element>, into Number;
            std_dev, std_dev_into(ddof): StdDev of Number => RealOf<Self::Element>, into Number;
            norm1, norm1_into(): Norm1 of Number => RealOf<Self::Element>, into Number;
            norm2, norm2_into(): Norm2 of Number => RealOf<Self::Element>, into Number;
            min, min_into(): Min of Number => Self::Element, into Number;
            max, max_into(): Max of Number => Self::Element, into Number;
            argmin, argmin_into(): ArgMin of Number => usize, into Integer;
            argmax, argmax_into(): ArgMax of Number => usize, into Integer;
            count, count_into(): Count of Numeric => usize, into Number;
            count_nonzero, count_nonzero_into(): CountNonzero of Numeric => usize, into Number;
        }

        /// The means and the variances, from one pass.
        #[allow(clippy::type_complexity, reason = "an alias would hide the pair from the docs")]
        fn mean_variance(
            &self,
            axes: impl ReduceAxes,
            ddof: usize,
        ) -> Result<(Tensor<RealOf<Self::Element>>, Tensor<RealOf<Self::Element>>)>
        where
            Self::Element: Number,
        {
            let pairs = self.reduce(ops::MeanVariance { ddof }, axes)?;
            let half = |pick: fn(&(_, _)) -> RealOf<Self::Element>| {
                let sink = Target::<RealOf<Self::Element>>::sink(New, pairs.shape())?;
                Result::<_>::Ok(sink.fill_from(pairs.as_slice().iter().map(pick))?)
            };
            Ok((half(|pair| pair.0)?, half(|pair| pair.1)?))
        }

        /// [`mean_variance`](Self::mean_variance) into an output of pairs, such as a
        /// [`zip`](Output::zip) of two.
        fn mean_variance_into<U: Number, V: Number, O: Output<(U, V), Sink: Sync>>(
            &self,
            axes: impl ReduceAxes,
            ddof: usize,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Number,
        {
            self.reduce_into(ops::MeanVariance { ddof }, axes, output)
        }

        /// [`reduce`](Self::reduce) by [`ops::Any`].
        fn any(&self, axes: impl ReduceAxes) -> Result<Tensor<bool>>
        where
            Self::Element: Truth,
        {
            self.reduce(ops::Any, axes)
        }

        /// [`any`](Self::any) into an output.
        fn any_into<O: Output<bool, Sink: Sync>>(
            &self,
            axes: impl ReduceAxes,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Truth,
        {
            self.reduce_into(ops::Any, axes, output)
        }

        /// [`reduce`](Self::reduce) by [`ops::All`].
        fn all(&self, axes: impl ReduceAxes) -> Result<Tensor<bool>>
        where
            Self::Element: Truth,
        {
            self.reduce(ops::All, axes)
        }

        /// [`all`](Self::all) into an output.
        fn all_into<O: Output<bool, Sink: Sync>>(
            &self,
            axes: impl ReduceAxes,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Truth,
        {
            self.reduce_into(ops::All, axes, output)
        }
    };
}

pub(crate) use methods;
