//! Arrays as arguments.

use std::{ops::Deref, ptr::NonNull};

use dlpark::{
    DlpackFlags,
    ffi::DLPackVersion,
    python::{ImportedDlpack, from_dlpack},
};
use pyo3::{
    exceptions::PyTypeError,
    intern,
    prelude::*,
    types::{IntoPyDict, PyCapsule},
};

use super::{
    claim::Claim,
    producers::{Torch, check_unmasked},
};
use crate::{
    InteropError, ViewMut,
    dlpack::{DlpackTensor, Element, owner::Owner},
};

/// An argument that a function writes in place. It dereferences to the [`DlpackTensor`].
#[derive(Debug)]
pub struct Writable(DlpackTensor);

impl Writable {
    /// The elements, for writing. See [`DlpackTensor::view_mut`].
    pub fn view_mut<T: Element>(&mut self) -> Result<ViewMut<'_, T>, InteropError> {
        self.0.view_mut()
    }
}

impl Deref for Writable {
    type Target = DlpackTensor;

    fn deref(&self) -> &DlpackTensor {
        &self.0
    }
}

impl FromPyObject<'_, '_> for DlpackTensor {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        borrow(&array, false)
    }
}

impl FromPyObject<'_, '_> for Writable {
    type Error = PyErr;

    fn extract(array: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        borrow(&array, true).map(Writable)
    }
}

/// Calls `__dlpack__`. dlpark would prefer a producer's C interface, which skips the checks in that
/// method, such as PyTorch's for a tensor that requires a gradient.
fn capsule_of<'py>(array: &Bound<'py, PyAny>, writes: bool) -> PyResult<Bound<'py, PyAny>> {
    let py = array.py();
    let Some(method) = array.getattr_opt(intern!(py, "__dlpack__"))? else {
        let found = array.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "expected an array with __dlpack__, not {found}"
        )));
    };
    let DLPackVersion { major, minor } = DLPackVersion::CURRENT;
    let keywords = [("max_version", (major, minor))].into_py_dict(py)?;
    if writes {
        // A producer may copy unless it is told not to. If it will not be told, the plain request
        // shows why.
        let in_place = keywords.copy()?;
        in_place.set_item("copy", false)?;
        if let Ok(capsule) = method.call((), Some(&in_place)) {
            return Ok(capsule);
        }
    }
    match method.call((), Some(&keywords)) {
        // A producer from before DLPack 1 does not know the keyword.
        Err(error) if error.is_instance_of::<PyTypeError>(py) => method.call0(),
        capsule => capsule,
    }
}

fn borrow(array: &Bound<'_, PyAny>, writes: bool) -> PyResult<DlpackTensor> {
    check_unmasked(array)?;
    let torch = Torch::of(array, writes)?;
    let array = torch.as_ref().map_or(array, |torch| &torch.tensor);
    let imported = from_dlpack(capsule_of(array, writes)?.as_borrowed(), None, None)?;
    let has = |flag| imported.flags().contains(flag);
    let obstacle = match imported {
        ImportedDlpack::Legacy(_) => Some("it came as legacy DLPack, which cannot allow that"),
        _ if has(DlpackFlags::READ_ONLY) => Some("it is read-only"),
        _ if has(DlpackFlags::IS_COPIED) => Some("its library handed over a copy"),
        _ => None,
    };
    // SAFETY: a capsule of that name holds such a struct, which is now ours, and is not null. The
    // claim below keeps other arguments off its memory; the module's docs ask that of Python code.
    let tensor = unsafe {
        match imported {
            ImportedDlpack::Versioned(managed) => {
                DlpackTensor::from_versioned(NonNull::new_unchecked(managed.into_raw().cast()))
            }
            ImportedDlpack::Legacy(managed) => {
                DlpackTensor::from_legacy(NonNull::new_unchecked(managed.into_raw().cast()))
            }
        }
    }?;
    if let Some(reason) = obstacle.filter(|_| writes) {
        return Err(InteropError::NotWritable { reason }.into());
    }
    let claim = Claim::new(&tensor, writes)?;
    if let Some(torch) = &torch {
        torch.check_stored(&tensor)?;
        if writes {
            torch.mark_changed()?;
        }
    }
    // PyO3 puts off freeing a Python object until it has the GIL, so the deleter never waits for it.
    let keeper = PyCapsule::new_with_value(array.py(), tensor.owner, c"stridewise.argument")?;
    let (owner, _) = Owner::new((claim, keeper.unbind()));
    Ok(DlpackTensor { read_only: !writes, owner, ..tensor })
}
