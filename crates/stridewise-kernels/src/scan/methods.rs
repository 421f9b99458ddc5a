//! The scans of [`Kernels`](crate::Kernels).

macro_rules! methods {
    () => {
        /// The running results of an operation of [`ops`] along `axis`.
        fn scan<S>(
            &self,
            operation: S,
            axis: impl Axis,
            mode: ScanMode,
        ) -> Result<Tensor<S::Result>>
        where
            Self::Element: NoUninit + Sync,
            S: Scan<Self::Element> + ScanInto<Self::Element, S::Result>,
        {
            scan::scan::<_, _, S::Result, _>(self, &operation, axis, mode, New)
        }

        /// [`scan`](Self::scan) into an output of the same shape.
        fn scan_into<V: Send, O: Output<V, Sink: Sync>>(
            &self,
            operation: impl ScanInto<Self::Element, V>,
            axis: impl Axis,
            mode: ScanMode,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: NoUninit + Sync,
        {
            scan::scan(self, &operation, axis, mode, Given(output))
        }

        /// The inclusive [`scan`](Self::scan) by [`ops::Sum`].
        fn cumsum(&self, axis: impl Axis) -> Result<Tensor<SumOf<Self::Element>>>
        where
            Self::Element: Number,
        {
            self.scan(ops::Sum, axis, ScanMode::Inclusive)
        }

        /// [`cumsum`](Self::cumsum) into an output of any [`Number`].
        fn cumsum_into<O: NumberOutput>(&self, axis: impl Axis, output: O) -> Result<O::Done>
        where
            Self::Element: Number,
        {
            self.scan_into(ops::Sum, axis, ScanMode::Inclusive, output)
        }
    };
}

pub(crate) use methods;
