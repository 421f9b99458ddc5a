//! The inputs of a map, which are a tuple of one to six.

use bytemuck::NoUninit;
use stridewise_layout::Layout;

use super::source::Source;
use super::threads::Threads;
#[cfg(feature = "half")]
use super::through_f32::Widener;
#[cfg(feature = "half")]
use super::through_f32::widen;
use super::typed::{Closure, Rule};
use crate::engine::machine::Machine;
#[cfg(feature = "half")]
use crate::engine::number::Number;
use crate::engine::operand::Input;

pub trait Tuple {
    /// The tuple of the inputs' elements.
    type Values;
    /// Room for each input's layout.
    type Layouts: Default;

    fn sources<'s>(&'s self, rooms: &'s mut Self::Layouts) -> impl AsRef<[Source<'s>]>;

    /// The threads and the machine of the first.
    fn settings(&self) -> (Threads<'_>, Option<Machine>);

    /// The rule that reads those sources, in order.
    fn rule<U>(closure: impl Fn(Self::Values) -> U + Sync) -> impl Rule<Value = U>;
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

    fn rule<U>(closure: impl Fn(Self::Floats) -> U + Sync) -> impl Rule<Value = U>;
}

macro_rules! inputs {
    (@float $Input:ident) => { f32 };
    (@room $Input:ident) => { Option<Layout> };
    ($(($($Input:ident $at:tt),*))*) => {$(
        #[cfg(feature = "half")]
        impl<$($Input: Number),*> Numbers for ($($Input,)*) {
            type Floats = ($(inputs!(@float $Input),)*);
            const WIDENERS: &[Widener] = &[$(widen::<$Input, false>),*];

            #[inline(always)]
            fn rule<U>(closure: impl Fn(Self::Floats) -> U + Sync) -> impl Rule<Value = U> {
                Closure::<_, Self::Floats>::new(closure)
            }
        }

        impl<$($Input: Input<Element: NoUninit + Sync>),*> Tuple for ($($Input,)*) {
            type Values = ($($Input::Element,)*);
            type Layouts = ($(inputs!(@room $Input),)*);

            #[inline(always)]
            fn sources<'s>(&'s self, rooms: &'s mut Self::Layouts) -> impl AsRef<[Source<'s>]> {
                [$(*self.$at.erased(&mut rooms.$at)),*]
            }

            #[inline(always)]
            fn settings(&self) -> (Threads<'_>, Option<Machine>) {
                self.0.settings()
            }

            #[inline(always)]
            fn rule<U>(closure: impl Fn(Self::Values) -> U + Sync) -> impl Rule<Value = U> {
                Closure::<_, Self::Values>::new(closure)
            }
        }
    )*};
}

inputs!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, G 5));

#[cfg(feature = "half")]
pub(crate) type Floats<I> = <<I as Tuple>::Values as Numbers>::Floats;
