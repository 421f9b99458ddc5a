//! The methods of [`Kernels`](crate::Kernels) that take, scatter, pad, roll, repeat and rearrange.

/// A take's two methods.
macro_rules! takes {
    ($($(#[$doc:meta])* $name:ident, $into:ident: $take:ident;)*) => {$(
        $(#[$doc])*
        fn $name(
            &self,
            axis: impl Axis,
            indices: impl ViewOrList<Element: Integer>,
        ) -> Result<Tensor<Self::Element>>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
        {
            moves::take(Take::$take, self, axis, &indices.listed(), New)
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") into an output.")]
        fn $into<O>(
            &self,
            axis: impl Axis,
            indices: impl ViewOrList<Element: Integer>,
            output: O,
        ) -> Result<O::Done>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            moves::take(Take::$take, self, axis, &indices.listed(), Given(output))
        }
    )*};
}

/// A scatter's method.
macro_rules! scatters {
    ($($(#[$doc:meta])* $name:ident: $combine:ident where $($bound:path),*;)*) => {$(
        $(#[$doc])*
        fn $name(
            &mut self,
            axis: impl Axis,
            indices: impl ViewOrList<Element: Integer>,
            values: impl ViewOrList<Element = Self::Element>,
        ) -> Result<()>
        where
            Self: InputMut<Kind, Element: $($bound +)*>,
        {
            self.scatter_along_axis_with(axis, indices, values, ops::$combine)
        }
    )*};
}

macro_rules! methods {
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
            /// assert_eq!(table.take(0, [-1, 0])?.as_slice(), [20, 21, 0, 1]);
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
            /// one_hot.scatter_along_axis(1, View::row_major(&[2, 0], [2, 1])?, [1])?;
            /// assert_eq!(one_hot.as_slice(), [0, 0, 1, 1, 0, 0]);
            /// # Ok::<(), stridewise_kernels::KernelError>(())
            /// ```
            scatter_along_axis: Replace where NoUninit, Send, Sync;

            /// Like [`scatter_along_axis`](Self::scatter_along_axis), but adds the values. Repeats
            /// are added in logical order. Each sum is rounded once, or is an error if no integer holds it.
            scatter_add_along_axis: Sum where Number;
        }

        /// Like [`scatter_along_axis`](Self::scatter_along_axis), but [`Combine`]s the values with
        /// what is there.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, Tensor, View, ops};
        ///
        /// let (mut seen, bins) = (Tensor::full([2], 0_u8)?, View::from(&[0, 0, 1]));
        /// seen.scatter_along_axis_with(0, &bins, [9, 7, 1], ops::Max)?;
        /// seen.scatter_along_axis_with(0, &bins, [2], |old: u8, new: u8| old | new)?;
        /// assert_eq!(seen.as_slice(), [11, 3]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn scatter_along_axis_with(
            &mut self,
            axis: impl Axis,
            indices: impl ViewOrList<Element: Integer>,
            values: impl ViewOrList<Element = Self::Element>,
            combine: impl Combine<Self::Element>,
        ) -> Result<()>
        where
            Self: InputMut<Kind, Element: NoUninit + Send + Sync>,
        {
            let (target, width) = (self.target(), size_of::<Self::Element>());
            let (indices, values) = (indices.listed(), values.listed());
            let (by, from, machine) =
                (indices.layout(), values.layout(), target.machine.unwrap_or_default());
            ScatterPlan::for_machine(target.view.layout(), axis, by, from, width, machine)?
                .run_with(target.view, indices, values, combine, target.threads)
        }

        /// A copy in which each pair of an axis and a shift has moved the elements that far along,
        /// and those that leave one end come in at the other, as NumPy's `roll`.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, View};
        ///
        /// let table = View::row_major(&[0, 1, 2, 3, 4, 5], [2, 3])?;
        /// assert_eq!(table.roll([(0, 1), (1, -1)])?.as_slice(), [4, 5, 3, 1, 2, 0]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn roll(
            &self,
            shifts: impl IntoIterator<Item = (impl Axis, isize)>,
        ) -> Result<Tensor<Self::Element>>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
        {
            moves::roll(self, shifts, New)
        }

        /// [`roll`](Self::roll) into an output.
        fn roll_into<O>(
            &self,
            shifts: impl IntoIterator<Item = (impl Axis, isize)>,
            output: O,
        ) -> Result<O::Done>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            moves::roll(self, shifts, Given(output))
        }

        /// [`roll`](Self::roll) where the elements lie.
        fn roll_in_place(
            &mut self,
            shifts: impl IntoIterator<Item = (impl Axis, isize)>,
        ) -> Result<()>
        where
            Self: InputMut<Kind, Element: NoUninit + Send>,
        {
            moves::roll_in_place(self.target(), shifts)
        }

        /// A row-major copy with the axes split, reordered, repeated and merged by an einops pattern,
        /// in one pass. See [`Layout::rearrange`](crate::Layout::rearrange) for the notation.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, View};
        ///
        /// let image = View::row_major(&[0, 1, 2, 3, 4, 5, 6, 7], [2, 4])?;
        /// let patches = image.rearranged("(h p) (w q) -> (h w) (p q)", [("p", 2), ("q", 2)])?;
        /// assert_eq!(patches.as_slice(), [0, 1, 4, 5, 2, 3, 6, 7]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn rearranged<'n>(
            &self,
            pattern: &str,
            sizes: impl AsRef<[(&'n str, usize)]>,
        ) -> Result<Tensor<Self::Element>>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
        {
            moves::by_pattern(self, pattern, sizes.as_ref(), New)
        }

        /// [`rearranged`](Self::rearranged) into an output.
        fn rearranged_into<'n, O>(
            &self,
            pattern: &str,
            sizes: impl AsRef<[(&'n str, usize)]>,
            output: O,
        ) -> Result<O::Done>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            moves::by_pattern(self, pattern, sizes.as_ref(), Given(output))
        }

        /// Each slice along `axis`, `count` times in a row, as NumPy's `repeat`.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, View};
        ///
        /// assert_eq!(View::from(&[1, 2]).repeat(0, 2)?.as_slice(), [1, 1, 2, 2]);
        /// assert_eq!(View::from(&[1, 2]).tile([2])?.as_slice(), [1, 2, 1, 2]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn repeat(&self, axis: impl Axis, count: usize) -> Result<Tensor<Self::Element>>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
        {
            moves::repeat(self, axis, count, New)
        }

        /// [`repeat`](Self::repeat) into an output.
        fn repeat_into<O>(&self, axis: impl Axis, count: usize, output: O) -> Result<O::Done>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            moves::repeat(self, axis, count, Given(output))
        }

        /// The whole view, so many times along each axis, as NumPy's `tile`. The counts and the
        /// axes line up from the end, and the fewer get ones in front.
        fn tile(&self, counts: impl AsRef<[usize]>) -> Result<Tensor<Self::Element>>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
        {
            moves::tile(self, counts.as_ref(), New)
        }

        /// [`tile`](Self::tile) into an output.
        fn tile_into<O>(&self, counts: impl AsRef<[usize]>, output: O) -> Result<O::Done>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            moves::tile(self, counts.as_ref(), Given(output))
        }

        /// Copies the box with these `ranges` to the one that starts at `corner`, as if through a
        /// temporary, so the two may overlap.
        ///
        /// ```
        /// use stridewise_kernels::{Kernels, ViewMut};
        ///
        /// let mut rows = [1, 2, 3, 4, 5, 6];
        /// ViewMut::row_major(&mut rows, [2, 3])?.copy_within([0..2, 0..2], [0, 1])?;
        /// assert_eq!(rows, [1, 1, 2, 4, 4, 5]);
        /// # Ok::<(), stridewise_kernels::KernelError>(())
        /// ```
        fn copy_within(
            &mut self,
            ranges: impl AsRef<[Range<usize>]>,
            corner: impl AsRef<[usize]>,
        ) -> Result<()>
        where
            Self: InputMut<Kind, Element: NoUninit + Send>,
        {
            moves::copy_within(self.target(), ranges.as_ref(), corner.as_ref())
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
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
        {
            moves::pad(self, widths.as_ref(), mode, New)
        }

        /// [`pad`](Self::pad) into an output.
        fn pad_into<O>(
            &self,
            widths: impl AsRef<[(usize, usize)]>,
            mode: PadMode<Self::Element>,
            output: O,
        ) -> Result<O::Done>
        where
            Kind: InMemory,
            Self::Element: NoUninit + Send + Sync,
            O: Output<Self::Element, Sink: Sync>,
        {
            moves::pad(self, widths.as_ref(), mode, Given(output))
        }
    };
}

pub(crate) use methods;
pub(crate) use scatters;
pub(crate) use takes;
