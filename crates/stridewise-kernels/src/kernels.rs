//! The kernels as methods. Each family adds its own through a macro.

// Those macros use most of these names.
#![cfg_attr(
    not(all(
        feature = "moves",
        feature = "normalize",
        feature = "reduce",
        feature = "scan",
        feature = "sort"
    )),
    allow(dead_code, unused_imports)
)]
#![forbid(unsafe_code)]

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{NoUninit, Zeroable};
use stridewise_access::{AsView, AsViewMut, Tensor, ViewOrList};
use stridewise_layout::{Axis, IntoAxes};
use stridewise_output::Output;

#[cfg(feature = "half")]
use crate::engine::run::tuples::{Floats, Numbers};
use crate::engine::{
    Call, Configured, Given, InMemory, Input, InputMut, Integer, LaneRequest, Lazy, Machine, New,
    Number, NumberOutput, Numeric, ReduceAxes, Stored, Target, Threads, Truth, clone_into,
    map_lanes, maps, update_lanes,
};
use crate::error::Result;
#[cfg(all(feature = "normalize", feature = "reduce"))]
use crate::log_sum_exp;
use crate::map::cast::CastTarget;
use crate::map::inputs::Inputs;
#[cfg(feature = "moves")]
use crate::moves;
#[cfg(feature = "moves")]
use crate::moves::Combine;
#[cfg(feature = "moves")]
use crate::moves::PadMode;
#[cfg(feature = "moves")]
use crate::moves::ScatterPlan;
#[cfg(feature = "moves")]
use crate::moves::Take;
#[cfg(feature = "normalize")]
use crate::normalize;
#[cfg(feature = "normalize")]
use crate::normalize::Float;
#[cfg(feature = "normalize")]
use crate::normalize::Normalization;
use crate::ops;
#[cfg(feature = "reduce")]
use crate::reduce;
#[cfg(feature = "reduce")]
use crate::reduce::ReduceOp;
#[cfg(feature = "reduce")]
use crate::reduce::Reduction;
#[cfg(feature = "reduce")]
use crate::reduce::ReductionInto;
#[cfg(feature = "scan")]
use crate::scan;
#[cfg(feature = "scan")]
use crate::scan::Scan;
#[cfg(feature = "scan")]
use crate::scan::ScanInto;
#[cfg(feature = "scan")]
use crate::scan::ScanMode;
#[cfg(feature = "sort")]
use crate::sort;
#[cfg(feature = "sort")]
use crate::sort::Along;
#[cfg(feature = "sort")]
use crate::sort::SortOrder;
#[cfg(feature = "sort")]
use crate::sort::Sorting;

type SumOf<T> = <<T as Numeric>::Number as Number>::Sum;
type RealOf<T> = <<T as Numeric>::Number as Number>::Real;

/// The kernels, as methods of views and tensors, and of [formulas](Lazy).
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
pub trait Kernels<Kind = Stored>: Input<Kind> {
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
        Kind: InMemory,
        Self::Element: NoUninit + Send + Sync,
    {
        maps::copy(Call::new(self.erased(&mut None), &()), New)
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
        Kind: InMemory,
        Self::Element: NoUninit + Sync,
        O: Output<Self::Element, Sink: Sync>,
    {
        maps::copy(Call::new(self.erased(&mut None), &()), Given(output))
    }

    /// [`to_tensor`](Self::to_tensor) for any `Clone` type, on one thread.
    fn to_tensor_cloned(&self) -> Result<Tensor<Self::Element>>
    where
        Kind: InMemory,
        Self::Element: Clone,
    {
        clone_into(self.erased(&mut None), New)
    }

    /// [`copy_into`](Self::copy_into) for any `Clone` type, on one thread.
    fn copy_cloned_into<O: Output<Self::Element>>(&self, output: O) -> Result<O::Done>
    where
        Kind: InMemory,
        Self::Element: Clone,
    {
        clone_into(self.erased(&mut None), Given(output))
    }

    /// A tensor of `closure`'s result for each element. For several inputs, see [`Inputs`].
    fn map<U: Send>(&self, closure: impl Fn(Self::Element) -> U + Sync) -> Result<Tensor<U>>
    where
        Kind: InMemory,
        Self::Element: NoUninit + Sync,
    {
        maps::map_one(self, New, closure)
    }

    /// [`map`](Self::map) into an output of the same shape.
    fn map_into<U, O: Output<U, Sink: Sync>>(
        &self,
        output: O,
        closure: impl Fn(Self::Element) -> U + Sync,
    ) -> Result<O::Done>
    where
        Kind: InMemory,
        Self::Element: NoUninit + Sync,
    {
        maps::map_one(self, Given(output), closure)
    }

    /// Like [`map`](Self::map), but nothing is stored: another kernel computes the elements as it
    /// reads them. See [`Lazy`], and for several inputs [`Inputs::lazy`].
    ///
    /// ```
    /// use stridewise_kernels::{Kernels, View};
    ///
    /// let image = View::row_major(&[0_u8, 255, 201, 200], [2, 2])?;
    /// assert_eq!(image.lazy(|x| x > 200)?.count_nonzero([0, 1])?.as_slice(), [2]);
    /// # Ok::<(), stridewise_kernels::KernelError>(())
    /// ```
    fn lazy<U: NoUninit, F: Fn(Self::Element) -> U + Sync>(
        &self,
        closure: F,
    ) -> Result<Lazy<&Self, F, U>>
    where
        Kind: InMemory,
        Self::Element: NoUninit + Sync,
    {
        Lazy::of_one(self, closure)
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
        Kind: InMemory,
        Self::Element: NoUninit + Sync,
    {
        maps::map_indexed(self, New, closure)
    }

    /// [`map_indexed`](Self::map_indexed) into an output of the same shape.
    fn map_indexed_into<const N: usize, U, O: Output<U, Sink: Sync>>(
        &self,
        output: O,
        closure: impl Fn([usize; N], Self::Element) -> U + Sync,
    ) -> Result<O::Done>
    where
        Kind: InMemory,
        Self::Element: NoUninit + Sync,
    {
        maps::map_indexed(self, Given(output), closure)
    }

    /// Calls `closure` on each element, in place.
    fn map_in_place(&mut self, closure: impl Fn(&mut Self::Element) + Sync)
    where
        Self: InputMut<Kind, Element: Send>,
    {
        let target = self.target();
        let sink = target.view.update(move |element, ()| closure(element));
        maps::generate(sink, || (), (target.machine, target.threads));
    }

    /// Calls `closure` on each element with a tuple of the elements of `inputs`, which are
    /// broadcast to this shape: `a.update_from((&b,), |a, (b,)| *a += b)`.
    fn update_from<I: Inputs>(
        &mut self,
        inputs: I,
        closure: impl Fn(&mut Self::Element, I::Values) + Sync,
    ) -> Result<()>
    where
        Self: InputMut<Kind, Element: Send>,
    {
        maps::update_from(self.target(), &inputs, closure)
    }

    /// Like [`update_from`](Self::update_from), but each number is read as an `f32`, and each element is
    /// then rounded to the nearest of its own type, as by [`Inputs::map_as_f32`]. If an integer cannot
    /// hold a result, that is an error, and only some elements are updated. It needs the feature `half`.
    ///
    /// ```
    /// use half::f16;
    /// use stridewise_kernels::{Kernels, Tensor, View};
    ///
    /// let mut residual = Tensor::full([2], f16::ONE)?;
    /// residual.update_as_f32((View::from(&[0.5_f32, 2.0]),), |y, (x,)| *y += x)?;
    /// assert_eq!(residual.as_slice(), [1.5, 3.0].map(f16::from_f32));
    /// # Ok::<(), stridewise_kernels::KernelError>(())
    /// ```
    #[cfg(feature = "half")]
    fn update_as_f32<I: Inputs<Values: Numbers>>(
        &mut self,
        inputs: I,
        closure: impl Fn(&mut f32, Floats<I>) + Sync,
    ) -> Result<()>
    where
        Self: InputMut<Kind, Element: Number>,
    {
        maps::update_as_f32(self.target(), &inputs, closure)
    }

    /// Sets every element.
    fn fill(&mut self, value: Self::Element)
    where
        Self: InputMut<Kind, Element: Clone + Send + Sync>,
    {
        let target = self.target();
        let sink = Output::<Self::Element>::into_sink(target.view);
        maps::generate(sink, move || value.clone(), (target.machine, target.threads));
    }

    /// A tensor of each element converted by [`Number::cast`]. A `bool` is 0 or 1, and a number
    /// becomes `true` unless it is zero.
    fn cast<U: CastTarget>(&self) -> Result<Tensor<U>>
    where
        Kind: InMemory,
        Self::Element: Numeric,
    {
        U::cast_all(self)
    }

    /// [`cast`](Self::cast) into an output of the same shape and any [`Number`].
    fn cast_into<O: NumberOutput>(&self, output: O) -> Result<O::Done>
    where
        Kind: InMemory,
        Self::Element: Numeric,
    {
        maps::cast(self, Given(output))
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
        let room = &mut None;
        let source = self.source(room);
        let request = LaneRequest { axis: axis.resolve(source.layout.rank())?, len };
        map_lanes(Call::new(source, &request), None, New, &kernel)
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
        let room = &mut None;
        let source = self.source(room);
        let request = LaneRequest { axis: axis.resolve(source.layout.rank())?, len };
        map_lanes(Call::new(source, &request), None, Given(output), &kernel)
    }

    /// Calls `kernel` on each lane along `axis` as a mutable slice. See [`LanePlan`](crate::LanePlan).
    fn map_lanes_in_place(
        &mut self,
        axis: impl Axis,
        kernel: impl Fn(&mut [Self::Element]) + Sync,
    ) -> Result<()>
    where
        Self: InputMut<Kind, Element: NoUninit + Send>,
    {
        update_lanes(self.target(), axis, &kernel)
    }

    #[cfg(feature = "moves")]
    moves::methods!();
    #[cfg(feature = "moves")]
    moves::select_methods!();
    #[cfg(feature = "reduce")]
    reduce::methods!();
    #[cfg(feature = "scan")]
    scan::methods!();
    #[cfg(feature = "normalize")]
    normalize::methods!();
    #[cfg(all(feature = "normalize", feature = "reduce"))]
    log_sum_exp::methods!();
    #[cfg(feature = "sort")]
    sort::methods!();
}

impl<Kind, I: Input<Kind>> Kernels<Kind> for I {}
