//! A clear error for a map of more inputs than there can be.

use stridewise_access::Tensor;

use crate::engine::Input;
use crate::error::Result;

mod sealed {
    /// Nothing implements it.
    #[diagnostic::on_unimplemented(
        message = "a map takes at most six inputs",
        label = "this has more",
        note = "map some of them first, and pass that result as one input"
    )]
    pub trait AtMostSix {
        fn impossible(&self) -> !;
    }
}

use sealed::AtMostSix;

/// Has the compiler explain a map of too many inputs. Otherwise it would ask for an `Iterator`.
pub trait TooManyInputs {
    /// This cannot be called.
    fn map<F>(&self, _: F) -> Result<Tensor<()>>
    where
        Self: AtMostSix,
    {
        self.impossible()
    }

    /// This cannot be called.
    fn lazy<F>(&self, _: F) -> Result<Tensor<()>>
    where
        Self: AtMostSix,
    {
        self.impossible()
    }

    /// This cannot be called.
    fn map_into<O, F>(&self, _: O, _: F) -> Result<()>
    where
        Self: AtMostSix,
    {
        self.impossible()
    }
}

macro_rules! too_many {
    (A B C D E G) => {};
    ($First:ident $($Input:ident)*) => {
        impl<$First: Input, $($Input: Input),*> TooManyInputs for ($First, $($Input),*) {}

        too_many!($($Input)*);
    };
}

too_many!(M L K J I H A B C D E G);
