//! Arrays of NumPy, PyTorch and JAX as arguments and results of PyO3 0.30 functions.
//!
//! | In a signature | Python's side |
//! |---|---|
//! | An argument [`DlpackTensor`] | Any object with `__dlpack__`. It is read-only here. |
//! | An argument [`Writable`] | Such an object that may be written, and shares no memory with another argument |
//! | A result [`DlpackTensor`] | An object for `from_dlpack` of any library, and for NumPy's functions |
//!
//! ```no_run
//! use pyo3::prelude::*;
//! use stridewise_interop::{dlpack::DlpackTensor, pyo3_0_30::Writable};
//!
//! #[pyfunction]
//! fn fill(py: Python<'_>, mut array: Writable, value: f32) -> PyResult<()> {
//!     let mut view = array.view_mut::<f32>()?;
//!     py.detach(|| view.iter_mut().for_each(|element| *element = value));
//!     Ok(())
//! }
//! ```
//!
//! # What is done for you
//!
//! - PyTorch writes through a read-only flag and aborts on a negative stride, and JAX refuses gaps.
//!   So a result is copied if it is read-only, or has a negative stride or gaps. With `copy=False`
//!   a versioned capsule keeps its gaps, and the rest is a `BufferError`. The copy is a plain loop:
//!   for a large result, return a [`Tensor`](crate::Tensor) from a kernel.
//! - A PyTorch tensor with its negative bit set is read from a resolved copy, and is no [`Writable`].
//!   One with its conjugate bit set or without its memory is refused, as are masked elements.
//! - Autograd is told that a [`Writable`] has changed.
//! - `usize` elements leave as signed integers of their width, with which PyTorch can index.
//! - A legacy capsule cannot say whether it may be written, and JAX's may not. So it is no [`Writable`].
//! - An argument may be dropped on any thread. Its deleter needs the GIL, so on a thread without
//!   that it is put off until PyO3 next has it.
//!
//! # What is left to you
//!
//! - Release the GIL around a kernel, with [`Python::detach`](pyo3::Python::detach), or other Python
//!   threads wait for it.
//! - Rust cannot stop Python, or another extension module, from changing an array during a call. As
//!   with NumPy's own functions, callers must not write or resize an argument on another thread, nor
//!   read one that is being written.
//! - PyTorch's `resize_` frees a tensor's memory even while it is borrowed. If you keep an argument
//!   after the call, or return a view of one, callers must not resize it meanwhile.

mod claim;
mod export;
mod import;
mod producers;

pub use import::Writable;
use pyo3::{
    PyErr,
    exceptions::{PyBufferError, PyMemoryError, PyTypeError, PyValueError},
};
use stridewise_access::AccessError;

use crate::InteropError;
#[cfg(doc)]
use crate::dlpack::DlpackTensor;

impl From<InteropError> for PyErr {
    fn from(error: InteropError) -> PyErr {
        use InteropError::*;
        let message = error.to_string();
        match error {
            WrongDataType { .. } | UnsupportedDataType { .. } => PyTypeError::new_err(message),
            UnsupportedDevice { .. } | UnsupportedVersion { .. } => PyBufferError::new_err(message),
            Access(AccessError::AllocationFailed { .. }) => PyMemoryError::new_err(message),
            _ => PyValueError::new_err(message),
        }
    }
}
