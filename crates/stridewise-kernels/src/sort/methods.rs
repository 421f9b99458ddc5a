//! The sorts and selections of [`Kernels`](crate::Kernels).

/// The two methods that take one end of each lane.
macro_rules! first_k_methods {
    ($(#[$doc:meta])* $name:ident, $into:ident, $order:ident) => {
        $(#[$doc])*
        fn $name(
            &self,
            axis: impl Axis,
            k: usize,
        ) -> Result<(Tensor<Self::Element>, Tensor<usize>)>
        where
            Self::Element: Number,
        {
            Sorting::new(self, &mut None, axis)?.top_k(k, SortOrder::$order, New, New)
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") into outputs, the second of any [`Integer`].")]
        fn $into<V: Output<Self::Element, Sink: Sync>, I: NumberOutput<Number: Integer>>(
            &self,
            axis: impl Axis,
            k: usize,
            values: V,
            indices: I,
        ) -> Result<(V::Done, I::Done)>
        where
            Self::Element: Number,
        {
            Sorting::new(self, &mut None, axis)?.top_k(k, SortOrder::$order, Given(values), Given(indices))
        }
    };
}
pub(crate) use first_k_methods;

macro_rules! methods {
    () => {
        /// Sorts each lane along `axis`. The result is a permutation of the input's bits, with -0
        /// below +0 and every NaN above all numbers.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, SortOrder::*, View};
        ///
        /// let scores = View::row_major(&[3, 9, 1, 4, 4, 8], [2, 3])?;
        /// assert_eq!(scores.sort(-1, Descending)?.as_slice(), [9, 3, 1, 8, 4, 4]);
        /// assert_eq!(scores.argsort(-1, Ascending)?.as_slice(), [2, 0, 1, 0, 1, 2]);
        /// assert_eq!(scores.top_k(-1, 1)?.1.as_slice(), [1, 2]);
        /// assert_eq!(scores.median(0)?.as_slice(), [3.5, 6.5, 4.5]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn sort(&self, axis: impl Axis, order: SortOrder) -> Result<Tensor<Self::Element>>
        where
            Self::Element: Number,
        {
            Sorting::new(self, &mut None, axis)?.sort(order, New)
        }

        /// [`sort`](Self::sort) into an output of the same shape.
        fn sort_into<O: Output<Self::Element, Sink: Sync>>(
            &self,
            axis: impl Axis,
            order: SortOrder,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Number,
        {
            Sorting::new(self, &mut None, axis)?.sort(order, Given(output))
        }

        /// [`sort`](Self::sort) where the elements lie.
        fn sort_in_place(&mut self, axis: impl Axis, order: SortOrder) -> Result<()>
        where
            Self: InputMut<Kind, Element: Number>,
        {
            let along = Along::Axis(axis.resolve(self.source(&mut None).layout.rank())?);
            sort::sort_in_place(self.target(), along, order)
        }

        /// Sorts these keys in place, as [`argsort`](Self::argsort) orders them, and moves
        /// `values` with them. The values have the same shape, and any strides.
        fn sort_with_values(
            &mut self,
            axis: impl Axis,
            order: SortOrder,
            mut values: impl AsViewMut<Element: NoUninit + Send + Sync>,
        ) -> Result<()>
        where
            Self: InputMut<Kind, Element: Number>,
        {
            let along = Along::Axis(axis.resolve(self.source(&mut None).layout.rank())?);
            sort::sort_with_values(self.target(), along, order, values.as_view_mut())
        }

        /// The indices that would sort each lane along `axis`. It is stable in both directions,
        /// with -0 equal to +0 and all NaNs equal.
        fn argsort(&self, axis: impl Axis, order: SortOrder) -> Result<Tensor<usize>>
        where
            Self::Element: Number,
        {
            Sorting::new(self, &mut None, axis)?.argsort(order, New)
        }

        /// [`argsort`](Self::argsort) into an output of any [`Integer`].
        fn argsort_into<O: NumberOutput<Number: Integer>>(
            &self,
            axis: impl Axis,
            order: SortOrder,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Number,
        {
            Sorting::new(self, &mut None, axis)?.argsort(order, Given(output))
        }

        sort::first_k_methods! {
            /// The `k` greatest values of each lane and their indices: the first `k` of a
            /// descending [`argsort`](Self::argsort), so NaNs come first.
            top_k, top_k_into, Descending
        }

        sort::first_k_methods! {
            /// The `k` least values of each lane and their indices: the first `k` of an ascending
            /// [`argsort`](Self::argsort).
            bottom_k, bottom_k_into, Ascending
        }

        /// The value that an ascending [`sort`](Self::sort) would put at index `n` of each lane.
        /// The result has no `axis`.
        fn select_nth(&self, axis: impl Axis, n: usize) -> Result<Tensor<Self::Element>>
        where
            Self::Element: Number,
        {
            Sorting::new(self, &mut None, axis)?.select_nth(n, New)
        }

        /// [`select_nth`](Self::select_nth) into an output.
        fn select_nth_into<O: Output<Self::Element, Sink: Sync>>(
            &self,
            axis: impl Axis,
            n: usize,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Number,
        {
            Sorting::new(self, &mut None, axis)?.select_nth(n, Given(output))
        }

        /// The [`quantile`](Self::quantile) 0.5.
        fn median(&self, axes: impl ReduceAxes) -> Result<Tensor<RealOf<Self::Element>>>
        where
            Self::Element: Number,
        {
            self.quantile(axes, 0.5)
        }

        /// [`median`](Self::median) into an output of any [`Number`].
        fn median_into<O: NumberOutput>(&self, axes: impl ReduceAxes, output: O) -> Result<O::Done>
        where
            Self::Element: Number,
        {
            self.quantile_into(axes, 0.5, output)
        }

        /// The value at `q × (length - 1)` in each sorted lane, interpolated linearly, or
        /// NaN if the lane has one. A lane is all of `axes`, and must not be empty.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, View};
        ///
        /// let image = View::row_major(&[1, 9, 2, 8, 3, 7, 4, 6, 5, 0, 0, 0], [4, 3])?;
        /// let filtered = image.windows(0, 3, 1)?.windows(1, 3, 1)?.quantile([2, 3], 0.5)?;
        /// assert_eq!(filtered.as_slice(), [5.0, 4.0]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn quantile(&self, axes: impl ReduceAxes, q: f64) -> Result<Tensor<RealOf<Self::Element>>>
        where
            Self::Element: Number,
        {
            sort::quantiles(self, axes, (&[q], false), New)
        }

        /// [`quantile`](Self::quantile) into an output of any [`Number`].
        fn quantile_into<O: NumberOutput>(
            &self,
            axes: impl ReduceAxes,
            q: f64,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Number,
        {
            sort::quantiles(self, axes, (&[q], false), Given(output))
        }

        /// Each [`quantile`](Self::quantile) of `qs`. They take the place of the first of `axes`.
        fn quantiles(
            &self,
            axes: impl ReduceAxes,
            qs: impl AsRef<[f64]>,
        ) -> Result<Tensor<RealOf<Self::Element>>>
        where
            Self::Element: Number,
        {
            sort::quantiles(self, axes, (qs.as_ref(), true), New)
        }

        /// [`quantiles`](Self::quantiles) into an output of any [`Number`].
        fn quantiles_into<O: NumberOutput>(
            &self,
            axes: impl ReduceAxes,
            qs: impl AsRef<[f64]>,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: Number,
        {
            sort::quantiles(self, axes, (qs.as_ref(), true), Given(output))
        }
    };
}
pub(crate) use methods;
