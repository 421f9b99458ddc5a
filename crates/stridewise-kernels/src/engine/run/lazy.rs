//! The typed side of a formula, which is all that a user's crate compiles for it.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::NoUninit;
use stridewise_layout::Layout;
use stridewise_output::plumbing::Runs;

use super::formula::{Compute, Formula, compute_with};
use super::outlet::Feeds;
use super::source::Source;
use super::threads::Threads;
use super::tuples::Tuple;
use super::typed::{Closure, Rule};
use crate::engine::arch::Isa;
use crate::engine::machine::Machine;
use crate::engine::operand::{Computed, Configured, InMemory, Input, Operand, SealedInput};
use crate::engine::plan::plane::MOST_INPUTS;
use crate::error::Result;

/// A closure, and the loop that was compiled for it.
struct Looped<F> {
    closure: F,
    /// # Safety
    /// The duties of [`Compute::compute`].
    compute: unsafe fn(&F, Isa, *mut u8, &Runs, &Feeds),
}

impl<F: Sync> Compute for Looped<F> {
    unsafe fn compute(&self, isa: Isa, room: *mut u8, runs: &Runs, feeds: &Feeds) {
        // SAFETY: the duties are the same.
        unsafe { (self.compute)(&self.closure, isa, room, runs, feeds) }
    }
}

/// # Safety
/// The duties of [`Compute::compute`], for the values that the rule reads.
#[inline(always)]
unsafe fn compute_by(
    rule: impl Rule<Value: NoUninit>,
    isa: Isa,
    room: *mut u8,
    runs: &Runs,
    feeds: &Feeds,
) {
    // SAFETY: the caller vouches for the places and the values.
    unsafe {
        compute_with(
            isa,
            room,
            runs,
            #[inline(always)]
            move |run, index| rule.at(feeds, run, index),
        )
    }
}

/// # Safety
/// The duties of [`Formula::new`], for at least one source.
#[inline(always)]
unsafe fn formula_of<C>(sources: &[Source<'_>], closure: C, width: usize) -> Result<Formula<C>> {
    let part = |input: usize| sources.get(input).unwrap_or(&sources[0]);
    let parts: [_; MOST_INPUTS] = std::array::from_fn(|it| (part(it).first(), part(it).strided()));
    // SAFETY: the caller's duties.
    unsafe { Formula::new(&parts[..sources.len()], closure, width) }
}

/// A formula: elements of type `U` that are computed when a kernel reads them, and are never stored.
/// Made by [`Inputs::lazy`](crate::Inputs::lazy) and [`Kernels::lazy`](crate::Kernels::lazy).
///
/// Every reduction, scan, softmax, norm, sort, selection and slice kernel of
/// [`Kernels`](crate::Kernels) reads one. For any other, and for a plan, `map` first. A function
/// takes or returns one as `impl Kernels<Computed, Element = U>`.
///
/// The closure may be called more than once for an element, in any order. If its answers differ, the
/// kernel's results are unspecified.
#[must_use = "nothing is computed until a kernel is called on it"]
pub struct Lazy<I, F, U> {
    formula: Formula<Looped<F>>,
    /// The formula points into what these borrow or own, which stays where it is when they move.
    inputs: I,
    settings: fn(&I) -> (Threads<'_>, Option<Machine>),
    element: PhantomData<fn() -> U>,
}

impl<I: Tuple, F: Fn(I::Values) -> U + Sync, U: NoUninit> Lazy<I, F, U> {
    #[inline]
    pub(crate) fn of_tuple(inputs: I, closure: F) -> Result<Self> {
        let looped = Looped {
            closure,
            // SAFETY: the rule is that of these sources, and the caller has the other duties.
            compute: |closure, isa, room, runs, feeds| unsafe {
                compute_by(I::rule(closure), isa, room, runs, feeds)
            },
        };
        // SAFETY: the loop reads those sources and makes `U`s, and the inputs stay with the formula.
        let formula = unsafe {
            formula_of(inputs.sources(&mut Default::default()).as_ref(), looped, size_of::<U>())?
        };
        Ok(Lazy { formula, inputs, settings: I::settings, element: PhantomData })
    }
}

impl<'a, I, F: Sync, U: NoUninit> Lazy<&'a I, F, U> {
    #[inline]
    pub(crate) fn of_one<K: InMemory>(input: &'a I, closure: F) -> Result<Self>
    where
        I: Input<K, Element: NoUninit + Sync>,
        F: Fn(I::Element) -> U,
    {
        let looped = Looped {
            closure,
            // SAFETY: the rule reads the input's elements, and the caller has the other duties.
            compute: |closure: &F, isa, room, runs, feeds| unsafe {
                let rule =
                    Closure::<_, (I::Element,)>::new(|(value,): (I::Element,)| closure(value));
                compute_by(rule, isa, room, runs, feeds)
            },
        };
        // SAFETY: the loop reads that source and makes `U`s, and the input stays borrowed.
        let formula = unsafe { formula_of(&[*input.erased(&mut None)], looped, size_of::<U>())? };
        Ok(Lazy {
            formula,
            inputs: input,
            settings: |input| input.settings(),
            element: PhantomData,
        })
    }
}

impl<I, F, U> Lazy<I, F, U> {
    /// The shape that the inputs broadcast to.
    pub fn shape(&self) -> &[usize] {
        self.formula.guide().shape()
    }

    /// Runs the next kernel on the current rayon pool.
    #[cfg(feature = "rayon")]
    pub fn par(&self) -> Configured<'_, &Self> {
        self.with_threads(Threads::CURRENT_POOL)
    }

    /// Runs the next kernel on the given threads, and not on those of the first input.
    pub fn with_threads<'t>(&'t self, threads: Threads<'t>) -> Configured<'t, &'t Self> {
        self.configured().with_threads(threads)
    }

    /// Plans the next kernel for the given machine, and not for that of the first input.
    pub fn with_machine(&self, machine: Machine) -> Configured<'_, &Self> {
        self.configured().with_machine(machine)
    }

    fn configured(&self) -> Configured<'_, &Self> {
        let (threads, machine) = (self.settings)(&self.inputs);
        Configured { view: self, threads, machine }
    }
}

macro_rules! inputs {
    ($($formula:ty),*) => {$(
        impl<I, F: Sync, U> SealedInput<Computed> for $formula {}

        impl<I, F: Sync, U> Input<Computed> for $formula {
            type Element = U;

            #[inline(always)]
            fn source<'s>(&'s self, _: &'s mut Option<Layout>) -> Operand<'s, U> {
                let (threads, machine) = (self.settings)(&self.inputs);
                // SAFETY: the formula makes `U`s.
                unsafe { Operand::assume(Source::of_formula(&self.formula)) }.on(threads, machine)
            }
        }
    )*};
}

inputs!(Lazy<I, F, U>, &Lazy<I, F, U>);

impl<I, F, U> fmt::Debug for Lazy<I, F, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lazy").field("shape", &self.shape()).finish_non_exhaustive()
    }
}
