//! The methods of [`Kernels`](super::Kernels) that take, scatter and pad.

/// A take's two methods.
macro_rules! takes {
    ($($(#[$doc:meta])* $name:ident, $into:ident: $take:ident;)*) => {$(
        $(#[$doc])*
        fn $name(
            &self,
            axis: impl Axis,
            indices: impl AsView<Element: Integer>,
        ) -> Result<Tensor<Self::Element>>
        where
            Self::Element: NoUninit + Send + Sync,
        {
            take::take(Take::$take, self, axis, &indices, New)
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") into an output.")]
        fn $into<O>(
            &self,
            axis: impl Axis,
            indices: impl AsView<Element: Integer>,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            take::take(Take::$take, self, axis, &indices, Given(output))
        }
    )*};
}

/// A scatter's method.
macro_rules! scatters {
    ($($(#[$doc:meta])* $name:ident: $run:ident where $($bound:path),*;)*) => {$(
        $(#[$doc])*
        fn $name(
            &mut self,
            axis: impl Axis,
            indices: impl AsView<Element: Integer>,
            values: impl AsView<Element = Self::Element>,
        ) -> Result<()>
        where
            Self: InputMut<Element: $($bound +)*>,
        {
            let (target, width) = (self.target(), size_of::<Self::Element>());
            let (by, from) = (indices.parts().1, values.parts().1);
            ScatterPlan::for_machine(target.view.layout(), axis, by, from, width, target.machine.unwrap_or_default())?
                .$run(target.view, indices, values, target.threads)
        }
    )*};
}

macro_rules! move_methods {
    () => {
        moves::takes! {
            /// The slices across `axis` that `indices` name, as NumPy's `take`. The indices' axes
            /// replace `axis` in the result.
            ///
            /// Indices are of any integer type, and negative ones count from the end. One that is
            /// out of range is an error.
            ///
            /// ```
            /// use stridewise_kernels::{Kernels, View};
            ///
            /// let table = View::row_major(&[0, 1, 10, 11, 20, 21], [3, 2])?;
            /// assert_eq!(table.take(0, View::from(&[-1, 0]))?.as_slice(), [20, 21, 0, 1]);
            /// # Ok::<(), stridewise_kernels::KernelError>(())
            /// ```
            take, take_into: Slices;

            /// From each lane along `axis`, the elements that the same lane of `indices` names, as
            /// NumPy's `take_along_axis`.
            ///
            /// The indices have this rank, and the other axes broadcast both ways. They count as
            /// for [`take`](Self::take).
            ///
            /// ```
            /// use stridewise_kernels::{KeepDims, Kernels, View};
            ///
            /// let scores = View::row_major(&[3, 9, 4, 8, 1, 2], [2, 3])?;
            /// let best = scores.argmax(KeepDims(1))?;
            /// assert_eq!(scores.take_along_axis(1, &best)?.as_slice(), [9, 8]);
            /// # Ok::<(), stridewise_kernels::KernelError>(())
            /// ```
            take_along_axis, take_along_axis_into: Elements;
        }

        moves::scatters! {
            /// Writes each lane of `values` along `axis` to the places that the same lane of
            /// `indices` names, as NumPy's `put_along_axis`. Of repeats, the last wins.
            ///
            /// The indices have this rank and count as for [`take`](Self::take). They and the
            /// values broadcast to this shape with the indices' extent along `axis`.
            ///
            /// ```
            /// use stridewise_kernels::{Kernels, Tensor, View};
            ///
            /// let mut one_hot = Tensor::full([2, 3], 0)?;
            /// one_hot.scatter_along_axis(1, View::row_major(&[2, 0], [2, 1])?, View::from(&[1]))?;
            /// assert_eq!(one_hot.as_slice(), [0, 0, 1, 1, 0, 0]);
            /// # Ok::<(), stridewise_kernels::KernelError>(())
            /// ```
            scatter_along_axis: run where NoUninit, Send, Sync;

            /// Like [`scatter_along_axis`](Self::scatter_along_axis), but adds the values. Repeats
            /// are added in logical order. Integers wrap, and `f16` and `bf16` are added in `f32`.
            scatter_add_along_axis: run_add where Number;
        }

        /// A copy with elements added before and after each axis, as NumPy's `pad`. `widths` has
        /// one pair for each axis, and they may be longer than it.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, PadMode, View};
        ///
        /// let signal = View::from(&[1, 2, 3]);
        /// assert_eq!(signal.pad([(1, 2)], PadMode::Constant(0))?.as_slice(), [0, 1, 2, 3, 0, 0]);
        /// assert_eq!(signal.pad([(4, 0)], PadMode::Wrap)?.as_slice(), [3, 1, 2, 3, 1, 2, 3]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn pad(
            &self,
            widths: impl AsRef<[(usize, usize)]>,
            mode: PadMode<Self::Element>,
        ) -> Result<Tensor<Self::Element>>
        where
            Self::Element: NoUninit + Send + Sync,
        {
            pad::pad(self, widths.as_ref(), mode, New)
        }

        /// [`pad`](Self::pad) into an output.
        fn pad_into<O>(
            &self,
            widths: impl AsRef<[(usize, usize)]>,
            mode: PadMode<Self::Element>,
            output: O,
        ) -> Result<O::Done>
        where
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            pad::pad(self, widths.as_ref(), mode, Given(output))
        }
    };
}

pub(super) use {move_methods, scatters, takes};
