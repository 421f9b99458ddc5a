//! The methods of [`Kernels`](crate::Kernels) that take masks and coordinates.

macro_rules! select_methods {
    () => {
        /// The slices where `mask` is true, in logical order.
        ///
        /// The mask has the extents of `axis` and of as many axes after it as its rank says, and one
        /// axis replaces those. So a mask of rank 1 picks slices along `axis`, and one of this shape
        /// picks elements, as NumPy's `a[mask]`. A mask that is not row-major is copied first.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, View};
        ///
        /// let table = View::row_major(&[1, -2, 3, -4, 5, 6], [3, 2])?;
        /// assert_eq!(table.compress(0, [true, false, true])?.as_slice(), [1, -2, 5, 6]);
        /// assert_eq!(table.compress(0, &table.map(|x| x < 0)?)?.as_slice(), [-2, -4]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn compress(
            &self,
            axis: impl Axis,
            mask: impl ViewOrList<Element = bool>,
        ) -> Result<Tensor<Self::Element>>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
        {
            moves::compress(self, axis, &mask.listed(), New)
        }

        /// [`compress`](Self::compress) into an output.
        fn compress_into<O>(
            &self,
            axis: impl Axis,
            mask: impl ViewOrList<Element = bool>,
            output: O,
        ) -> Result<O::Done>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            moves::compress(self, axis, &mask.listed(), Given(output))
        }

        /// The coordinates of each element that is true or not zero, in logical order: a row for
        /// each, as NumPy's `argwhere`. A NaN is not zero.
        ///
        /// Unless the elements are row-major `bool`s, it takes a byte of scratch for each.
        fn nonzero(&self) -> Result<Tensor<usize>>
        where
            Kind: InMemory,
            Self::Element: Numeric,
        {
            moves::nonzero(self, New)
        }

        /// [`nonzero`](Self::nonzero) into an output of any [`Integer`].
        /// [`count_nonzero`](Self::count_nonzero) tells how many rows it needs.
        fn nonzero_into<O: NumberOutput<Number: Integer>>(&self, output: O) -> Result<O::Done>
        where
            Kind: InMemory,
            Self::Element: Numeric,
        {
            moves::nonzero(self, Given(output))
        }

        /// The slices at some points, as ONNX's `GatherND`.
        ///
        /// The last axis of `points` has coordinates on this view's first axes, which count as for
        /// [`take`](Self::take). Its other axes replace those in the result.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, View};
        ///
        /// let table = View::row_major(&[0, 7, 0, 0, 0, 9], [2, 3])?;
        /// let points = table.nonzero()?;
        /// assert_eq!(points.as_slice(), [0, 1, 1, 2]);
        /// assert_eq!(table.take_points(&points)?.as_slice(), [7, 9]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn take_points(
            &self,
            points: impl ViewOrList<Element: Integer>,
        ) -> Result<Tensor<Self::Element>>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
        {
            moves::take_points(self, &points.listed(), New)
        }

        /// [`take_points`](Self::take_points) into an output.
        fn take_points_into<O>(
            &self,
            points: impl ViewOrList<Element: Integer>,
            output: O,
        ) -> Result<O::Done>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            moves::take_points(self, &points.listed(), Given(output))
        }

        /// Combines `values` with the slices at some points, as ONNX's `ScatterND`. The values
        /// broadcast to the shape that [`take_points`](Self::take_points) would give.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, Tensor, View, ops};
        ///
        /// let mut hits = Tensor::full([2, 2], 0)?;
        /// let points = View::row_major(&[0, 1, 1, 0, 0, 1], [3, 2])?;
        /// hits.scatter_points(points, [1], ops::Sum)?;
        /// assert_eq!(hits.as_slice(), [0, 2, 1, 0]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn scatter_points(
            &mut self,
            points: impl ViewOrList<Element: Integer>,
            values: impl ViewOrList<Element = Self::Element>,
            combine: impl Combine<Self::Element>,
        ) -> Result<()>
        where
            Self: InputMut<Kind, Element: NoUninit + Send + Sync>,
        {
            moves::scatter_points(self.target(), &points.listed(), &values.listed(), &combine)
        }
    };
}

pub(crate) use select_methods;
