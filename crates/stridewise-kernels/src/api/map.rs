//! A closure over one to six inputs.

use std::marker::PhantomData;

use bytemuck::{NoUninit, Zeroable};
use stridewise_access::{Tensor, ViewMut};
use stridewise_layout::{Layout, LayoutError, Shape};
use stridewise_output::{Output, plumbing::Sink};

use super::{
    operand::{Configured, Input},
    target::{Done, Given, New, Target},
};
use crate::{
    error::Result,
    machine::Machine,
    number::{Number, Numeric},
    plan::{plane::broadcasts, traversal::Traversal},
    run::{
        address::Source,
        elementwise,
        indexed::Indexed,
        outlet::{Outlet, RowLoop, Way},
        threads::Threads,
        typed::{Closure, Formula, Typed, outlet},
    },
};

#[cfg(feature = "half")]
use crate::{
    number::NumberOutput,
    run::through_f32::{ThroughF32, Widener, widen},
};

pub(super) mod sealed {
    use super::*;

    pub trait Tuple {
        /// The tuple of the inputs' elements.
        type Values;
        /// Room for each input's layout.
        type Rooms: Default;

        fn sources<'s>(&'s self, rooms: &'s mut Self::Rooms) -> impl AsRef<[Source<'s>]>;

        /// The formula that reads those sources, in order.
        fn formula<U>(closure: impl Fn(Self::Values) -> U + Sync) -> impl Formula<Value = U>;
    }

    /// A tuple of numbers.
    #[cfg(feature = "half")]
    #[diagnostic::on_unimplemented(
        message = "`{Self}` are not all numbers, so they cannot be read as `f32`s"
    )]
    pub trait Numbers {
        /// As many `f32`s.
        type Floats;
        const WIDENERS: &[Widener];

        fn formula(closure: impl Fn(Self::Floats) -> f32 + Sync) -> impl Formula<Value = f32>;
    }
}

/// A tuple of one to six [`Input`]s, broadcast together by NumPy's rule.
///
/// The closure gets a tuple of their elements, is inlined into a SIMD loop, and is called once for
/// each position in no particular order. The first input's threads are used.
///
/// ```
/// use stridewise_kernels::{Inputs, View};
///
/// let points = View::row_major(&[1.0, 2.0, 3.0, 4.0], [2, 2])?;
/// let shifted = (&points, View::from(&[10_u8, 20])).map(|(x, shift)| x + f32::from(shift))?;
/// assert_eq!(shifted.as_slice(), [11.0, 22.0, 13.0, 24.0]);
/// # Ok::<(), stridewise_kernels::KernelError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of one to six views of plain data",
    note = "a single input is written `(&a,)`; for more than six, map some of them first"
)]
pub trait Inputs: sealed::Tuple {
    /// A tensor of the closure's results.
    fn map<U: Send>(&self, closure: impl Fn(Self::Values) -> U + Sync) -> Result<Tensor<U>> {
        // SAFETY: the formula is that of these sources.
        unsafe { map(self.sources(&mut Default::default()).as_ref(), New, Self::formula(closure)) }
    }

    /// Writes the closure's results to an output of the inputs' common shape.
    fn map_into<U, O: Output<U, Sink: Sync>>(
        &self,
        output: O,
        closure: impl Fn(Self::Values) -> U + Sync,
    ) -> Result<O::Done> {
        // SAFETY: the formula is that of these sources.
        unsafe {
            map(
                self.sources(&mut Default::default()).as_ref(),
                Given(output),
                Self::formula(closure),
            )
        }
    }

    /// Like [`map`](Self::map), but each number is read as an `f32`, and each result is rounded to a
    /// `U`. The processor converts `f16`s in bulk, so this is many times as fast as arithmetic on
    /// them. It needs the feature `half`.
    ///
    /// ```
    /// use half::f16;
    /// use stridewise_kernels::{Inputs, View};
    ///
    /// let weights = [1.5, 2.5].map(f16::from_f32);
    /// let sums = (View::from(&weights), View::from(&[1_u8, 2])).map_as_f32::<f16>(|(a, b)| a + b)?;
    /// assert_eq!(sums.as_slice(), [2.5, 4.5].map(f16::from_f32));
    /// # Ok::<(), stridewise_kernels::KernelError>(())
    /// ```
    #[cfg(feature = "half")]
    fn map_as_f32<U: Number>(
        &self,
        closure: impl Fn(Floats<Self>) -> f32 + Sync,
    ) -> Result<Tensor<U>>
    where
        Self::Values: sealed::Numbers,
    {
        use sealed::Numbers;
        // SAFETY: the wideners and the formula are those of these sources.
        unsafe {
            map_floats(
                self.sources(&mut Default::default()).as_ref(),
                New,
                Self::Values::WIDENERS,
                Self::Values::formula(closure),
            )
        }
    }

    /// Writes the results of [`map_as_f32`](Self::map_as_f32) to an output of any number type.
    #[cfg(feature = "half")]
    fn map_as_f32_into<O: NumberOutput>(
        &self,
        output: O,
        closure: impl Fn(Floats<Self>) -> f32 + Sync,
    ) -> Result<O::Done>
    where
        Self::Values: sealed::Numbers,
    {
        use sealed::Numbers;
        let formula = Self::Values::formula(closure);
        // SAFETY: the wideners and the formula are those of these sources.
        unsafe {
            map_floats::<O::Number, _>(
                self.sources(&mut Default::default()).as_ref(),
                Given(output),
                Self::Values::WIDENERS,
                formula,
            )
        }
    }
}

#[cfg(feature = "half")]
type Floats<I> = <<I as sealed::Tuple>::Values as sealed::Numbers>::Floats;

macro_rules! inputs {
    (@float $Input:ident) => { f32 };
    (@room $Input:ident) => { Option<Layout> };
    ($(($($Input:ident $at:tt),*))*) => {$(
        #[cfg(feature = "half")]
        impl<$($Input: Number),*> sealed::Numbers for ($($Input,)*) {
            type Floats = ($(inputs!(@float $Input),)*);
            const WIDENERS: &[Widener] = &[$(widen::<$Input, false>),*];

            #[inline(always)]
            fn formula(closure: impl Fn(Self::Floats) -> f32 + Sync) -> impl Formula<Value = f32> {
                Closure::<_, Self::Floats>::new(closure)
            }
        }

        impl<$($Input: Input<Element: NoUninit + Sync>),*> Inputs for ($($Input,)*) {}

        impl<$($Input: Input<Element: NoUninit + Sync>),*> sealed::Tuple for ($($Input,)*) {
            type Values = ($($Input::Element,)*);
            type Rooms = ($(inputs!(@room $Input),)*);

            #[inline(always)]
            fn sources<'s>(&'s self, rooms: &'s mut Self::Rooms) -> impl AsRef<[Source<'s>]> {
                [$(self.$at.erased(&mut rooms.$at)),*]
            }

            #[inline(always)]
            fn formula<U>(closure: impl Fn(Self::Values) -> U + Sync) -> impl Formula<Value = U> {
                Closure::<_, Self::Values>::new(closure)
            }
        }
    )*};
}

inputs!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, G 5));

/// The shape that the sources broadcast to. It is usually one of theirs, and is otherwise left in
/// `room`.
fn common_shape<'s>(sources: &[Source<'s>], room: &'s mut Option<Shape>) -> Result<&'s [usize]> {
    let shapes = || sources.iter().map(|source| source.layout.shape());
    match shapes().find(|whole| shapes().all(|shape| broadcasts(shape, whole))) {
        Some(whole) => Ok(whole),
        None => Ok(room.insert(Shape::common(shapes())?)),
    }
}

/// Maps at least one source, with the first one's settings.
///
/// # Safety
/// As for [`apply`].
#[inline(always)]
unsafe fn map<F: Formula, D: Target<F::Value, Sink: Sync>>(
    sources: &[Source<'_>],
    target: D,
    formula: F,
) -> Result<Done<D, F::Value>> {
    let mut room = None;
    let sink = target.sink(common_shape(sources, &mut room)?)?;
    // SAFETY: there is no plan to match.
    unsafe { apply(sources, sink, formula, None, (sources[0].machine, sources[0].threads)) }
}

/// # Safety
/// The sources hold what the formula reads, which is `NoUninit` and `Sync`. `planned` is for them
/// and the sink.
#[inline(always)]
pub(super) unsafe fn apply<S: Sink + Sync>(
    sources: &[Source<'_>],
    sink: S,
    formula: impl Formula<Value = S::Value>,
    planned: Option<&Traversal>,
    settings: (Option<Machine>, Threads<'_>),
) -> Result<S::Done> {
    // SAFETY: the loop is that formula's, and writes every position of that sink.
    unsafe {
        through(sources, &sink, &Typed { sink: &sink, formula }, planned, settings)?;
        Ok(sink.finish())
    }
}

/// # Safety
/// As for [`apply`], with a loop that writes the sink.
#[inline(always)]
unsafe fn through<S: Sink>(
    sources: &[Source<'_>],
    sink: &S,
    row_loop: &dyn RowLoop,
    planned: Option<&Traversal>,
    (machine, threads): (Option<Machine>, Threads<'_>),
) -> Result<()> {
    // SAFETY: shared views cannot overlap the sink.
    unsafe {
        elementwise::map(sources, &outlet(sink, Way::Loop(row_loop), 0), planned, machine, threads)
    }
}

#[inline(always)]
pub(super) fn map_one<I: Input<Element: NoUninit + Sync>, U, D: Target<U, Sink: Sync>>(
    input: &I,
    target: D,
    closure: impl Fn(I::Element) -> U + Sync,
) -> Result<Done<D, U>> {
    let formula = Closure::<_, (I::Element,)>::new(move |(value,): (I::Element,)| closure(value));
    // SAFETY: the formula reads the input's elements.
    unsafe { map(&[input.erased(&mut None)], target, formula) }
}

pub(super) fn map_indexed<
    I: Input<Element: NoUninit + Sync>,
    U,
    D: Target<U, Sink: Sync>,
    const N: usize,
>(
    input: &I,
    target: D,
    closure: impl Fn([usize; N], I::Element) -> U + Sync,
) -> Result<Done<D, U>> {
    let layout_room = &mut None;
    let source = input.erased(layout_room);
    let (shape, rank) = (source.layout.shape(), source.layout.rank());
    if rank != N {
        return Err(LayoutError::RankMismatch { what: "coordinates", found: N, rank }.into());
    }
    let (sink, layout) = (target.sink(shape)?, &Layout::row_major(shape)?);
    let row_loop = Indexed { sink: &sink, closure, element: PhantomData };
    let outlet = Outlet { layout, ..outlet(&sink, Way::Loop(&row_loop), 0) };
    // SAFETY: the loop reads the input's elements, and writes each row-major position to the sink.
    unsafe {
        elementwise::map(&[source], &outlet, None, source.machine, source.threads)?;
        Ok(sink.finish())
    }
}

/// Maps sources whose numbers are computed as `f32`s.
///
/// # Safety
/// Each widener reads its source's elements, and the formula reads an `f32` of each.
#[cfg(feature = "half")]
unsafe fn map_floats<U: Number, D: Target<U, Sink: Sync>>(
    sources: &[Source<'_>],
    target: D,
    wideners: &[Widener],
    formula: impl Formula<Value = f32>,
) -> Result<Done<D, U>> {
    let mut room = None;
    let sink = target.sink(common_shape(sources, &mut room)?)?;
    let row_loop = ThroughF32 { sink: &sink, wideners, formula };
    // SAFETY: the loop reads those sources, and writes every position of the sink.
    unsafe {
        through(sources, &sink, &row_loop, None, (sources[0].machine, sources[0].threads))?;
        Ok(sink.finish())
    }
}

/// What [`cast`](crate::Kernels::cast) can make: a [`Number`] or a `bool`.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a number nor `bool`")]
pub trait CastTarget: Sized {
    fn cast_all(input: &impl Input<Element: Numeric>) -> Result<Tensor<Self>>;
}

impl<U: Number> CastTarget for U {
    fn cast_all(input: &impl Input<Element: Numeric>) -> Result<Tensor<U>> {
        cast(input, New)
    }
}

impl CastTarget for bool {
    fn cast_all(input: &impl Input<Element: Numeric>) -> Result<Tensor<bool>> {
        map_numbers(input, New, |number| number != Zeroable::zeroed())
    }
}

/// Maps the numbers that the input's elements are.
#[inline(always)]
pub(super) fn map_numbers<T: Numeric, U, D: Target<U, Sink: Sync>>(
    input: &impl Input<Element = T>,
    target: D,
    closure: impl Fn(T::Number) -> U + Sync,
) -> Result<Done<D, U>> {
    let formula = Closure::<_, (T::Number,)>::new(move |(number,): (T::Number,)| closure(number));
    // SAFETY: the elements have the bits of that number.
    unsafe { map(&[input.erased(&mut None)], target, formula) }
}

pub(super) fn cast<T: Numeric, U: Number, D: Target<U, Sink: Sync>>(
    input: &impl Input<Element = T>,
    target: D,
) -> Result<Done<D, U>> {
    #[cfg(feature = "half")]
    if const { <T::Number as crate::number::Primitive>::IS_F16 != U::IS_F16 } {
        let wideners: &[Widener] = match U::IS_F16 {
            true => &[widen::<T::Number, true>],
            false => &[widen::<T::Number, false>],
        };
        let formula = Closure::<_, (f32,)>::new(|(value,): (f32,)| value);
        // SAFETY: the widener reads the numbers that the input's elements are.
        return unsafe { map_floats(&[input.erased(&mut None)], target, wideners, formula) };
    }
    map_numbers(input, target, Number::cast)
}

/// Writes `make()` to every position.
pub(super) fn generate<S: Sink + Sync>(
    sink: S,
    make: impl Fn() -> S::Value + Sync,
    settings: (Option<Machine>, Threads<'_>),
) {
    // SAFETY: there is no input and no plan.
    let done = unsafe { apply(&[], sink, Closure::<_, ()>::new(move |()| make()), None, settings) };
    // As when a `Box` cannot be made: the size is small, and does not depend on the data.
    assert!(done.is_ok(), "there is no memory for a few kilobytes of scratch");
}

/// Calls `update` on each element of the target with the inputs' elements at that position.
pub(super) fn update_from<T: Send, I: Inputs>(
    target: Configured<'_, ViewMut<'_, T>>,
    inputs: &I,
    update: impl Fn(&mut T, I::Values) + Sync,
) -> Result<()> {
    let (sink, settings) = (target.view.update(update), (target.machine, target.threads));
    // SAFETY: the formula is that of these sources, and there is no plan.
    unsafe {
        apply(
            inputs.sources(&mut Default::default()).as_ref(),
            sink,
            I::formula(|values| values),
            None,
            settings,
        )
    }
    .map(drop)
}
