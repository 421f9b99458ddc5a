use crate::{access, index, interop, kernels, layout, output, tad};

/// Any layer's error, so that one `?` serves them all.
///
/// An error that one layer passed on from another appears under the layer that raised it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant is named after its layer")]
pub enum Error {
    #[error(transparent)]
    Layout(#[from] layout::LayoutError),
    #[error(transparent)]
    Index(index::IndexError),
    #[error(transparent)]
    Access(access::AccessError),
    #[error(transparent)]
    Output(output::OutputError),
    #[error(transparent)]
    Tad(tad::TadError),
    #[error(transparent)]
    Kernel(kernels::KernelError),
    #[error(transparent)]
    Interop(interop::InteropError),
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! from_layer {
    ($layer:ident::$error:ident => $variant:ident, passing on $($lower:ident),*) => {
        impl From<$layer::$error> for Error {
            fn from(error: $layer::$error) -> Error {
                match error {
                    $($layer::$error::$lower(lower) => lower.into(),)*
                    own => Error::$variant(own),
                }
            }
        }
    };
}

from_layer!(index::IndexError => Index, passing on Layout);
from_layer!(access::AccessError => Access, passing on Layout, Index);
from_layer!(output::OutputError => Output, passing on Layout, Access);
from_layer!(tad::TadError => Tad, passing on Layout, Access);
from_layer!(kernels::KernelError => Kernel, passing on Layout, Index, Access, Output);
from_layer!(interop::InteropError => Interop, passing on Layout, Access);

/// A `ValueError`, unless a `TypeError`, a `BufferError` or a `MemoryError` fits better.
#[cfg(feature = "pyo3-0_30")]
impl From<Error> for pyo3::PyErr {
    fn from(error: Error) -> pyo3::PyErr {
        match error {
            Error::Interop(error) => error.into(),
            Error::Access(error) => interop::InteropError::Access(error).into(),
            other => pyo3::exceptions::PyValueError::new_err(other.to_string()),
        }
    }
}
