//! A closure over one to four inputs.

use bytemuck::NoUninit;
use stridewise_access::{Tensor, ViewMut};
use stridewise_layout::Shape;
use stridewise_output::{Output, plumbing::Sink};

use super::{
    operand::{Configured, Input},
    target::{Done, Given, New, Target},
};
use crate::{
    error::Result,
    machine::Machine,
    number::Number,
    plan::{plane::broadcasts, traversal::Traversal},
    run::{
        address::Source,
        elementwise,
        outlet::{RowLoop, Way},
        threads::Threads,
        typed::{Closure, Formula, Typed, outlet},
    },
};

pub(super) mod sealed {
    use super::*;

    pub trait Tuple {
        /// The tuple of the inputs' elements.
        type Values;

        fn sources(&self) -> impl AsRef<[Source<'_>]>;

        /// The formula that reads those sources, in order.
        fn formula<U>(closure: impl Fn(Self::Values) -> U + Sync) -> impl Formula<Value = U>;
    }
}

/// A tuple of one to four [`Input`]s, broadcast together by NumPy's rule.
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
pub trait Inputs: sealed::Tuple {
    /// A tensor of the closure's results.
    fn map<U: Send>(&self, closure: impl Fn(Self::Values) -> U + Sync) -> Result<Tensor<U>> {
        // SAFETY: the formula is that of these sources.
        unsafe { map(self.sources().as_ref(), New, Self::formula(closure)) }
    }

    /// Writes the closure's results to an output of the inputs' common shape.
    fn map_into<U, O: Output<U, Sink: Sync>>(
        &self,
        output: O,
        closure: impl Fn(Self::Values) -> U + Sync,
    ) -> Result<O::Done> {
        // SAFETY: the formula is that of these sources.
        unsafe { map(self.sources().as_ref(), Given(output), Self::formula(closure)) }
    }
}

macro_rules! inputs {
    ($(($($Input:ident $at:tt),*))*) => {$(
        impl<$($Input: Input<Element: NoUninit + Sync>),*> Inputs for ($($Input,)*) {}

        impl<$($Input: Input<Element: NoUninit + Sync>),*> sealed::Tuple for ($($Input,)*) {
            type Values = ($($Input::Element,)*);

            #[inline(always)]
            fn sources(&self) -> impl AsRef<[Source<'_>]> {
                [$(self.$at.erased()),*]
            }

            #[inline(always)]
            fn formula<U>(closure: impl Fn(Self::Values) -> U + Sync) -> impl Formula<Value = U> {
                Closure::<_, Self::Values>::new(closure)
            }
        }
    )*};
}

inputs!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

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
    unsafe { map(&[input.erased()], target, formula) }
}

pub(super) fn cast<I: Input<Element: Number>, U: Number, D: Target<U, Sink: Sync>>(
    input: &I,
    target: D,
) -> Result<Done<D, U>> {
    #[cfg(feature = "half")]
    if const { <I::Element as crate::number::Primitive>::IS_F16 != U::IS_F16 } {
        let source = input.erased();
        let sink = target.sink(source.layout.shape())?;
        let row_loop =
            crate::run::typed::ThroughF32::<I::Element, _>(&sink, std::marker::PhantomData);
        // SAFETY: the loop reads the input's elements, and writes every position of the sink.
        return unsafe {
            through(&[source], &sink, &row_loop, None, (source.machine, source.threads))?;
            Ok(sink.finish())
        };
    }
    map_one(input, target, Number::cast)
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
    unsafe { apply(inputs.sources().as_ref(), sink, I::formula(|values| values), None, settings) }
        .map(drop)
}
