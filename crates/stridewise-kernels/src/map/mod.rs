//! A closure over one to four inputs.

pub(crate) mod cast;
mod plan;

use std::{array, marker::PhantomData};

use bytemuck::NoUninit;
pub use plan::MapPlan;
use stridewise_access::{Tensor, ViewMut};
use stridewise_layout::{Layout, Shape};
use stridewise_output::{Output, plumbing::Sink};

use crate::{
    Configured, Input, Machine, Result, Threads,
    engine::{
        Traversal,
        values::{Elementwise, Formula},
    },
    operand::{Address, allocate, sink_of},
};

/// One input with its type erased.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    first: Address,
    layout: &'a Layout,
    width: usize,
}

impl<'a> Source<'a> {
    #[inline]
    pub(crate) fn of<I: Input>(input: &'a I) -> Self {
        let operand = input.operand();
        Source { first: operand.first(), layout: operand.layout, width: size_of::<I::Element>() }
    }
}

/// Where the traversal comes from.
#[derive(Clone, Copy, Debug)]
pub enum Route<'a> {
    Fresh(Machine),
    /// The inputs and the sink have been checked against the plan.
    Planned(&'a MapPlan),
}

/// Applies a formula to `N - 1` inputs, which are broadcast to the sink's shape.
///
/// # Safety
/// `sources` are shared views of the formula's input types, which are `NoUninit` and `Sync`. A
/// plan in `route` was made for them and the sink.
pub(crate) unsafe fn apply<S, F, const N: usize>(
    sources: &[Source<'_>],
    sink: S,
    formula: &F,
    route: Route<'_>,
    threads: Threads<'_>,
) -> Result<S::Done>
where
    S: Sink + Sync,
    F: Formula<N, Value = S::Value>,
{
    let mut stretched = [const { None }; N];
    for (slot, source) in stretched[1..].iter_mut().zip(sources) {
        if source.layout.shape() != sink.layout().shape() {
            *slot = Some(source.layout.broadcast_to(sink.layout().shape())?);
        }
    }
    let layout = |at: usize| stretched[at].as_ref().unwrap_or_else(|| sources[at - 1].layout);
    let layouts = array::from_fn(|at| if at == 0 { sink.layout() } else { layout(at) });
    let firsts = array::from_fn(|at| if at == 0 { Address::NONE } else { sources[at - 1].first });
    let job = Elementwise { sink: &sink, firsts, formula };
    let machine = || match route {
        Route::Fresh(machine) => machine,
        Route::Planned(plan) => plan.traversal::<N>().machine(),
    };
    // SAFETY: the caller's duty; the layouts have one shape. Each path writes every position.
    unsafe {
        match route {
            _ if job.needs_order(machine) => job.in_order(layouts),
            Route::Planned(plan) => job.run(plan.traversal(), layouts, threads),
            Route::Fresh(machine) => {
                let mut widths = F::WIDTHS;
                widths[0] = S::WIDTH.clamp(1, size_of::<u128>());
                job.run(&Traversal::new(layouts, widths, machine), layouts, threads);
            }
        }
        Ok(sink.finish())
    }
}

/// A closure as a formula. `Values` is the tuple of the inputs' element types.
struct Closure<F, Values>(F, PhantomData<fn(Values)>);

mod sealed {
    use super::*;

    pub trait Tuple {
        /// The tuple of the inputs' elements.
        type Values;

        fn sources(&self) -> impl AsRef<[Source<'_>]>;

        /// The first input's settings.
        fn settings(&self) -> (Machine, Threads<'_>);

        /// # Safety
        /// A plan in `route` was made for these inputs and the sink.
        unsafe fn apply<S: Sink + Sync>(
            &self,
            sink: S,
            closure: impl Fn(Self::Values) -> S::Value + Sync,
            route: Route<'_>,
            threads: Threads<'_>,
        ) -> Result<S::Done>;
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
        allocate(&common_shape(self)?, |output| self.map_into(output, closure))
    }

    /// Writes the closure's results to an output of the inputs' common shape.
    fn map_into<U, O: Output<U, Sink: Sync>>(
        &self,
        output: O,
        closure: impl Fn(Self::Values) -> U + Sync,
    ) -> Result<O::Done> {
        let (sink, (machine, threads)) = (sink_of(output, &common_shape(self)?)?, self.settings());
        // SAFETY: there is no plan.
        unsafe { self.apply(sink, closure, Route::Fresh(machine), threads) }
    }
}

fn common_shape(inputs: &(impl Inputs + ?Sized)) -> Result<Shape> {
    Ok(Shape::common(inputs.sources().as_ref().iter().map(|source| source.layout.shape()))?)
}

macro_rules! inputs {
    ($operands:literal: $($Input:ident $at:tt),*) => {
        impl<$($Input: Input<Element: NoUninit + Sync>),*> Inputs for ($($Input,)*) {}

        impl<$($Input: Input<Element: NoUninit + Sync>),*> sealed::Tuple for ($($Input,)*) {
            type Values = ($($Input::Element,)*);

            #[inline]
            fn sources(&self) -> impl AsRef<[Source<'_>]> {
                [$(Source::of(&self.$at)),*]
            }

            #[inline]
            fn settings(&self) -> (Machine, Threads<'_>) {
                (self.0.operand().machine(), self.0.operand().threads)
            }

            unsafe fn apply<S: Sink + Sync>(&self, sink: S, closure: impl Fn(Self::Values) -> S::Value + Sync, route: Route<'_>, threads: Threads<'_>) -> Result<S::Done> {
                let formula = Closure(closure, PhantomData::<fn(Self::Values)>);
                // SAFETY: the caller's duty; the sources are these inputs, in the formula's order.
                unsafe { apply::<_, _, $operands>(self.sources().as_ref(), sink, &formula, route, threads) }
            }
        }

        impl<F: Fn(($($Input,)*)) -> U + Sync, U, $($Input: Copy),*> Formula<$operands> for Closure<F, ($($Input,)*)> {
            type Value = U;
            const WIDTHS: [usize; $operands] = [0, $(size_of::<$Input>()),*];

            #[inline(always)]
            unsafe fn at(&self, inputs: [*const u8; $operands], index: usize) -> U {
                // SAFETY: the caller's duty.
                (self.0)(unsafe { ($(inputs[$at + 1].cast::<$Input>().add(index).read(),)*) })
            }
        }
    };
}

inputs!(2: A 0);
inputs!(3: A 0, B 1);
inputs!(4: A 0, B 1, C 2);
inputs!(5: A 0, B 1, C 2, D 3);

impl<F: Fn() -> U + Sync, U> Formula<1> for Closure<F, ()> {
    type Value = U;
    const WIDTHS: [usize; 1] = [0];

    #[inline(always)]
    unsafe fn at(&self, _: [*const u8; 1], _: usize) -> U {
        (self.0)()
    }
}

/// Writes `make()` to every position.
pub(crate) fn generate<S: Sink + Sync>(
    sink: S,
    make: impl Fn() -> S::Value + Sync,
    machine: Machine,
    threads: Threads<'_>,
) -> S::Done {
    // SAFETY: there is no input and no plan.
    let done = unsafe {
        apply::<_, _, 1>(
            &[],
            sink,
            &Closure(make, PhantomData::<fn(())>),
            Route::Fresh(machine),
            threads,
        )
    };
    done.unwrap_or_else(|_| unreachable!("with no input there is nothing to broadcast"))
}

/// Calls `update` on each element of the target with the inputs' elements at that position.
pub(crate) fn update_from<T: Send, I: Inputs>(
    target: Configured<'_, ViewMut<'_, T>>,
    inputs: &I,
    update: impl Fn(&mut T, I::Values) + Sync,
) -> Result<()> {
    let route = Route::Fresh(target.machine());
    // SAFETY: there is no plan.
    unsafe {
        inputs.apply(target.view.update(update), |values| values, route, target.threads).map(drop)
    }
}
