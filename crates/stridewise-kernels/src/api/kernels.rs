//! The kernels as methods.

mod moves;
mod normalize;
mod select;
mod sort;

use std::{borrow::Cow, mem::MaybeUninit, ops::Range};

use bytemuck::{NoUninit, Zeroable};
use stridewise_access::{AsView, AsViewMut, Tensor, ViewOrList};
use stridewise_layout::{Axes, Axis, IntoAxes};
use stridewise_output::Output;

use super::{
    axes::ReduceAxes,
    copy, lanes,
    map::{self, Inputs},
    normalize::{Float, Normalization},
    operand::{Configured, Input, InputMut},
    pad, rearrange, reduce,
    reductions::{ReduceOp, Reduction, ReductionInto},
    scan::{self, Scan, ScanInto},
    scatter::{Combine, ScatterPlan},
    sorting::{self, Along, SortOrder, Sorting},
    take,
    target::{Given, New, Target},
};
use crate::{
    error::Result,
    machine::Machine,
    number::{Integer, Number, NumberOutput, Numeric, Truth},
    ops,
    plan::{pad::PadMode, scan::ScanMode, take::Take},
    run::threads::Threads,
};

type NumberOf<K> = <<K as Input>::Element as Numeric>::Number;
type SumOf<K> = <NumberOf<K> as Number>::Sum;
type RealOf<K> = <NumberOf<K> as Number>::Real;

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

/// The kernels, as methods of views and tensors.
///
/// A method either allocates a row-major [`Tensor`], or ends in `_into` and writes an [`Output`],
/// which it hands back. An error means that nothing was written, unless it is that a result does not
/// fit an output of integers, which may then be partly written. Kernels run on the calling thread
/// unless [`with_threads`](Self::with_threads) or `par` comes first.
///
/// ```
/// use stridewise_kernels::{KeepDims, Kernels, Output, View};
///
/// let batch = View::row_major(&[1_u8, 2, 3, 4, 5, 6], [2, 3])?;
/// assert_eq!(batch.transpose().to_tensor()?.as_slice(), [1, 4, 2, 5, 3, 6]);
/// assert_eq!(batch.cumsum(-1)?.as_slice(), [1, 3, 6, 4, 9, 15]);
/// assert_eq!(batch.max(KeepDims(1))?.shape(), [2, 1]);
///
/// let mut halves = [0.0; 3];
/// batch.sum_into(0, (&mut halves).transform(|sum: f32| sum / 2.0))?;
/// assert_eq!(halves, [2.5, 3.5, 4.5]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
pub trait Kernels: Input {
    /// Runs the next kernel on the current rayon pool.
    #[cfg(feature = "rayon")]
    fn par(&self) -> Configured<'static, &Self>
    where
        Self: AsView,
    {
        self.with_threads(Threads::CURRENT_POOL)
    }

    /// Runs the next kernel on the given threads.
    fn with_threads<'t>(&self, threads: Threads<'t>) -> Configured<'t, &Self>
    where
        Self: AsView,
    {
        Configured::new(self).with_threads(threads)
    }

    /// Plans the next kernel for the given machine.
    fn with_machine<'t>(&self, machine: Machine) -> Configured<'t, &Self>
    where
        Self: AsView,
    {
        Configured::new(self).with_machine(machine)
    }

    /// [`par`](Self::par) for the kernels that work in place.
    #[cfg(feature = "rayon")]
    fn par_mut(&mut self) -> Configured<'static, &mut Self>
    where
        Self: AsViewMut,
    {
        self.with_threads_mut(Threads::CURRENT_POOL)
    }

    /// [`with_threads`](Self::with_threads) for the kernels that work in place.
    fn with_threads_mut<'t>(&mut self, threads: Threads<'t>) -> Configured<'t, &mut Self>
    where
        Self: AsViewMut,
    {
        Configured::new(self).with_threads(threads)
    }

    /// A row-major copy.
    fn to_tensor(&self) -> Result<Tensor<Self::Element>>
    where
        Self::Element: NoUninit + Send + Sync,
    {
        copy::copy(self, New)
    }

    /// The elements in logical order: borrowed if they already lie so, and otherwise copied.
    fn as_contiguous(&self) -> Result<Cow<'_, [<Self as AsView>::Element]>>
    where
        Self: AsView<Element: NoUninit + Send + Sync>,
    {
        let view = self.as_view();
        match view.as_slice() {
            Some(elements) => Ok(Cow::Borrowed(elements)),
            None => Ok(Cow::Owned(view.to_tensor()?.into_vec())),
        }
    }

    /// Copies into an output of the same shape.
    #[inline(always)]
    fn copy_into<O>(&self, output: O) -> Result<O::Done>
    where
        Self::Element: NoUninit + Sync,
        O: Output<Self::Element, Sink: Sync>,
    {
        copy::copy(self, Given(output))
    }

    /// [`to_tensor`](Self::to_tensor) for any `Clone` type, on one thread.
    fn to_tensor_cloned(&self) -> Result<Tensor<Self::Element>>
    where
        Self::Element: Clone,
    {
        copy::clone(self, New)
    }

    /// [`copy_into`](Self::copy_into) for any `Clone` type, on one thread.
    fn copy_cloned_into<O: Output<Self::Element>>(&self, output: O) -> Result<O::Done>
    where
        Self::Element: Clone,
    {
        copy::clone(self, Given(output))
    }

    moves::move_methods!();
    select::select_methods!();

    /// A tensor of `closure`'s result for each element. For several inputs, see [`Inputs`].
    fn map<U: Send>(&self, closure: impl Fn(Self::Element) -> U + Sync) -> Result<Tensor<U>>
    where
        Self::Element: NoUninit + Sync,
    {
        map::map_one(self, New, closure)
    }

    /// [`map`](Self::map) into an output of the same shape.
    fn map_into<U, O: Output<U, Sink: Sync>>(
        &self,
        output: O,
        closure: impl Fn(Self::Element) -> U + Sync,
    ) -> Result<O::Done>
    where
        Self::Element: NoUninit + Sync,
    {
        map::map_one(self, Given(output), closure)
    }

    /// Like [`map`](Self::map), but `closure` is also given the element's coordinates. There must
    /// be one for each axis.
    ///
    /// ```
    /// use stridewise_kernels::{Kernels, View};
    ///
    /// let scores = View::row_major(&[1, 2, 3, 4], [2, 2])?;
    /// let lower = scores.map_indexed(|[row, column], x| if column <= row { x } else { 0 })?;
    /// assert_eq!(lower.as_slice(), [1, 0, 3, 4]);
    /// # Ok::<(), stridewise_kernels::KernelError>(())
    /// ```
    fn map_indexed<const N: usize, U: Send>(
        &self,
        closure: impl Fn([usize; N], Self::Element) -> U + Sync,
    ) -> Result<Tensor<U>>
    where
        Self::Element: NoUninit + Sync,
    {
        map::map_indexed(self, New, closure)
    }

    /// [`map_indexed`](Self::map_indexed) into an output of the same shape.
    fn map_indexed_into<const N: usize, U, O: Output<U, Sink: Sync>>(
        &self,
        output: O,
        closure: impl Fn([usize; N], Self::Element) -> U + Sync,
    ) -> Result<O::Done>
    where
        Self::Element: NoUninit + Sync,
    {
        map::map_indexed(self, Given(output), closure)
    }

    /// Calls `closure` on each element, in place.
    fn map_in_place(&mut self, closure: impl Fn(&mut Self::Element) + Sync)
    where
        Self: InputMut<Element: Send>,
    {
        let target = self.target();
        let sink = target.view.update(move |element, ()| closure(element));
        map::generate(sink, || (), (target.machine, target.threads));
    }

    /// Calls `closure` on each element with a tuple of the elements of `inputs`, which are
    /// broadcast to this shape: `a.update_from((&b,), |a, (b,)| *a += b)`.
    fn update_from<I: Inputs>(
        &mut self,
        inputs: I,
        closure: impl Fn(&mut Self::Element, I::Values) + Sync,
    ) -> Result<()>
    where
        Self: InputMut<Element: Send>,
    {
        map::update_from(self.target(), &inputs, closure)
    }

    /// Sets every element.
    fn fill(&mut self, value: Self::Element)
    where
        Self: InputMut<Element: Clone + Send + Sync>,
    {
        let target = self.target();
        let sink = Output::<Self::Element>::into_sink(target.view);
        map::generate(sink, move || value.clone(), (target.machine, target.threads));
    }

    /// A tensor of each element converted by [`Number::cast`]. A `bool` is 0 or 1, and a number
    /// becomes `true` unless it is zero.
    fn cast<U: map::CastTarget>(&self) -> Result<Tensor<U>>
    where
        Self::Element: Numeric,
    {
        U::cast_all(self)
    }

    /// [`cast`](Self::cast) into an output of the same shape and any [`Number`].
    fn cast_into<O: NumberOutput>(&self, output: O) -> Result<O::Done>
    where
        Self::Element: Numeric,
    {
        map::cast(self, Given(output))
    }

    /// Calls `kernel` with each lane along `axis` as a slice, and with `len` zeroes to overwrite,
    /// which become that lane of the result. See [`LanePlan`](crate::LanePlan).
    fn map_lanes<U>(
        &self,
        axis: impl Axis,
        len: usize,
        kernel: impl Fn(&[Self::Element], &mut [U]) + Sync,
    ) -> Result<Tensor<U>>
    where
        Self::Element: NoUninit + Sync,
        U: NoUninit + Zeroable + Send,
    {
        lanes::map(self, axis, len, New, &kernel)
    }

    /// [`map_lanes`](Self::map_lanes) into an output.
    fn map_lanes_into<U, O>(
        &self,
        axis: impl Axis,
        len: usize,
        output: O,
        kernel: impl Fn(&[Self::Element], &mut [U]) + Sync,
    ) -> Result<O::Done>
    where
        Self::Element: NoUninit + Sync,
        U: NoUninit + Zeroable + Send,
        O: Output<U, Sink: Sync>,
    {
        lanes::map(self, axis, len, Given(output), &kernel)
    }

    /// Calls `kernel` on each lane along `axis` as a mutable slice. See [`LanePlan`](crate::LanePlan).
    fn map_lanes_in_place(
        &mut self,
        axis: impl Axis,
        kernel: impl Fn(&mut [Self::Element]) + Sync,
    ) -> Result<()>
    where
        Self: InputMut<Element: NoUninit + Send>,
    {
        lanes::update(self.target(), axis, &kernel)
    }

    /// Reduces `axes` by an operation of [`ops`]. [`KeepDims`](crate::KeepDims) leaves them in the
    /// result with extent 1, and [`SkipNan`](crate::SkipNan) leaves out NaNs.
    ///
    /// Over the overlapping axes that [`windows`](crate::View::windows) makes, the time of a
    /// built-in operation does not grow with the window, except for `ArgMin` and `ArgMax`.
    fn reduce<R>(&self, operation: R, axes: impl ReduceAxes) -> Result<Tensor<R::Result>>
    where
        R: Reduction<Self::Element> + ReductionInto<Self::Element, R::Result>,
    {
        reduce::reduce::<_, R::Result, _>(self, &operation, axes, New)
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
        let mut slot = [MaybeUninit::uninit()];
        self.reduce_into::<R::Result, _>(operation, Axes::ALL, &mut slot)?;
        let [result] = slot;
        // SAFETY: a kernel that succeeds has written all of its output.
        Ok(unsafe { result.assume_init() })
    }

    /// [`reduce_all`](Self::reduce_all) by [`ops::Sum`].
    #[inline]
    fn sum_all(&self) -> Result<SumOf<Self>>
    where
        Self::Element: Numeric,
    {
        self.reduce_all(ops::Sum)
    }

    reductions! {
        sum, sum_into(): Sum of Numeric => SumOf<Self>, into Number;
        product, product_into(): Product of Number => SumOf<Self>, into Number;
        mean, mean_into(): Mean of Numeric => RealOf<Self>, into Number;
        variance, variance_into(ddof): Variance of Number => RealOf<Self>, into Number;
        std_dev, std_dev_into(ddof): StdDev of Number => RealOf<Self>, into Number;
        norm1, norm1_into(): Norm1 of Number => RealOf<Self>, into Number;
        norm2, norm2_into(): Norm2 of Number => RealOf<Self>, into Number;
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
    ) -> Result<(Tensor<RealOf<Self>>, Tensor<RealOf<Self>>)>
    where
        Self::Element: Number,
    {
        let pairs = self.reduce(ops::MeanVariance { ddof }, axes)?;
        let half = |pick: fn(&(_, _)) -> RealOf<Self>| {
            let sink = Target::<RealOf<Self>>::sink(New, pairs.shape())?;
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

    /// The running results of an operation of [`ops`] along `axis`.
    fn scan<S>(&self, operation: S, axis: impl Axis, mode: ScanMode) -> Result<Tensor<S::Result>>
    where
        Self::Element: NoUninit + Sync,
        S: Scan<Self::Element> + ScanInto<Self::Element, S::Result>,
    {
        scan::scan::<_, S::Result, _>(self, &operation, axis, mode, New)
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
    fn cumsum(&self, axis: impl Axis) -> Result<Tensor<SumOf<Self>>>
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

    normalize::normalize_methods!();
    sort::methods!();
}

impl<I: Input> Kernels for I {}
