//! Tensors as results.

use std::{any::TypeId, sync::Arc};

use dlpark::{
    DlpackFlags, Managed,
    ffi::{DLDeviceType, DLManagedTensor, DLManagedTensorVersioned, DLPACK_MAJOR_VERSION},
};
use pyo3::{
    IntoPyObjectExt,
    basic::CompareOp,
    exceptions::{PyBufferError, PyValueError},
    prelude::*,
    types::IntoPyDict,
};
use stridewise_access::plumbing::reserve;

use crate::{
    InteropError, Tensor, View,
    dlpack::{DataType, DlpackTensor, Element, owner::Owner},
};

const WELL_MADE: &str = "an export is not null, and is of the current version";
const CPU: (u32, i32) = (DLDeviceType::CPU.0, 0);

impl<'py> IntoPyObject<'py> for DlpackTensor {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(mut self, py: Python<'py>) -> PyResult<Self::Output> {
        if self.lent_as == Some(TypeId::of::<usize>()) {
            self.data_type = isize::DATA_TYPE;
        }
        Exported(Arc::new(self)).into_bound_py_any(py)
    }
}

/// An array from Rust. Pass it to `from_dlpack` of NumPy, PyTorch or JAX.
#[pyclass(frozen, name = "DlpackTensor", module = "stridewise")]
struct Exported(Arc<DlpackTensor>);

#[pymethods]
impl Exported {
    fn __dlpack_device__(&self) -> (u32, i32) {
        CPU
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let refusal = |message| Err(PyBufferError::new_err(message));
        if let Some(stream) = stream {
            return refusal(format!("a tensor on the CPU takes no stream, but got {stream}"));
        }
        if let Some(device) = dl_device.filter(|&device| device != CPU) {
            return refusal(format!("the tensor is on the CPU, not on DLPack device {device:?}"));
        }
        let is_versioned = max_version.is_some_and(|(major, _)| major >= DLPACK_MAJOR_VERSION);
        // Any consumer may be JAX, so gaps go only to one that insists.
        let takes_gaps = is_versioned && copy == Some(false);
        let (tensor, flags) = match (copy, why_not_shared(&self.0, takes_gaps)) {
            (Some(false), Some(reason)) => return refusal(reason),
            (Some(true), _) | (_, Some(_)) => (copied(&self.0)?, DlpackFlags::IS_COPIED),
            _ => (shared(&self.0), DlpackFlags::empty()),
        };
        // SAFETY: each pointer is to a new managed tensor of that kind. dlpark's capsule calls its
        // deleter unless a consumer takes it.
        unsafe {
            if is_versioned {
                let managed = tensor.into_flagged(flags).cast().as_ptr();
                Managed::<DLManagedTensorVersioned>::from_raw(managed)
                    .expect(WELL_MADE)
                    .into_bound_py_any(py)
            } else {
                let managed = tensor.into_legacy()?.cast().as_ptr();
                Managed::<DLManagedTensor>::from_raw(managed)
                    .expect(WELL_MADE)
                    .into_bound_py_any(py)
            }
        }
    }

    /// Without this, NumPy's functions would take the tensor for a single object.
    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, tensor) = (this.py(), &this.get().0);
        let numpy = py.import("numpy")?;
        // NumPy 1 passes no `copy`, and its own functions take none.
        let Some(copy) = copy else {
            return numpy
                .call_method1("asarray", (numpy.call_method1("from_dlpack", (this,))?, dtype));
        };
        if let Some(reason) = why_not_shared(tensor, true).filter(|_| !copy) {
            return Err(PyValueError::new_err(reason));
        }
        let copying = |copy| [("copy", copy)].into_py_dict(py);
        let array = numpy.call_method("from_dlpack", (this,), Some(&copying(Some(copy))?))?;
        // Another type needs a copy, which only `copy=False` forbids.
        numpy.call_method("asarray", (array, dtype), Some(&copying((!copy).then_some(false))?))
    }

    /// Python's own `==` would compare identities.
    fn __richcmp__<'py>(
        this: &Bound<'py, Self>,
        other: Bound<'py, PyAny>,
        operator: CompareOp,
    ) -> PyResult<Bound<'py, PyAny>> {
        Self::__array__(this, None, None)?.rich_compare(other, operator)
    }

    /// Python's own answer would always be `True`.
    fn __bool__(this: &Bound<'_, Self>) -> PyResult<bool> {
        Self::__array__(this, None, None)?.is_truthy()
    }

    fn __repr__(&self) -> String {
        let (name, shape) = (self.0.data_type.name(), self.0.layout.shape());
        format!("<{name} tensor of shape {shape:?}, for from_dlpack>")
    }
}

/// A producer cannot tell which library is asking, so it assumes the least careful.
fn why_not_shared(tensor: &DlpackTensor, takes_gaps: bool) -> Option<String> {
    let layout = tensor.layout.canonical();
    let has_gaps = layout.span().is_some_and(|span| span.count() != layout.len());
    let reason = if tensor.read_only {
        "it is read-only, and PyTorch would write to it all the same"
    } else if layout.strides().iter().any(|&stride| stride < 0) {
        "it has a negative stride, on which PyTorch would abort"
    } else if has_gaps && !takes_gaps {
        "it has gaps, which JAX would refuse"
    } else {
        return None;
    };
    Some(format!("the tensor {} must be copied, as {reason}", tensor.layout))
}

/// The same memory, kept alive by one more owner. Rust takes no view of it.
fn shared(tensor: &Arc<DlpackTensor>) -> DlpackTensor {
    DlpackTensor { layout: tensor.layout.clone(), owner: Owner::new(tensor.clone()).0, ..**tensor }
}

/// A row-major copy.
fn copied(tensor: &DlpackTensor) -> Result<DlpackTensor, InteropError> {
    /// Reads bytes, as an import may be misaligned, into words that are aligned.
    ///
    /// # Safety
    /// The tensor's elements have `WIDTH` bytes.
    unsafe fn as_words<W: Element, const WIDTH: usize>(
        tensor: &DlpackTensor,
        word: impl Fn([u8; WIDTH]) -> W,
    ) -> Result<DlpackTensor, InteropError> {
        // SAFETY: by the tensor's invariant and the caller's duty, these are initialised bytes.
        let elements = unsafe { View::from_raw_parts(tensor.first.cast(), tensor.layout.clone()) }?;
        let mut words = reserve(elements.len())?;
        elements.iter().for_each(|&bytes| words.push(word(bytes)));
        let copy = DlpackTensor::from(Tensor::from_vec(words, elements.shape())?);
        Ok(DlpackTensor { data_type: tensor.data_type, ..copy })
    }
    use DataType::*;
    // SAFETY: those are the types' widths.
    unsafe {
        match tensor.data_type {
            Bool | I8 | U8 => as_words(tensor, u8::from_ne_bytes),
            I16 | U16 | F16 | Bf16 => as_words(tensor, u16::from_ne_bytes),
            I32 | U32 | F32 => as_words(tensor, u32::from_ne_bytes),
            I64 | U64 | F64 => as_words(tensor, u64::from_ne_bytes),
        }
    }
}
