//! What arrays know about their elements, and DLPack leaves out.

use pyo3::{exceptions::PyValueError, intern, prelude::*, sync::PyOnceLock, types::PyDict};

use crate::{InteropError, dlpack::DlpackTensor};

/// Refuses an array with masked elements, which would arrive as whatever lies under the mask.
///
/// It goes by the attribute, since NumPy's masked arrays and Astropy's share no class.
pub(super) fn check_unmasked(array: &Bound<'_, PyAny>) -> PyResult<()> {
    let py = array.py();
    let Some(mask) = array.getattr_opt(intern!(py, "mask"))? else { return Ok(()) };
    if !mask.hasattr("any")? || !mask.call_method0("any")?.is_truthy()? {
        return Ok(());
    }
    Err(PyValueError::new_err(format!(
        "the array has {} masked elements, and DLPack carries no mask: pass `array.filled(value)`",
        mask.call_method0("sum")?
    )))
}

/// A tensor of PyTorch's.
pub(super) struct Torch<'py> {
    module: Bound<'py, PyAny>,
    /// Its memory holds the argument's values, and goes on doing so if the argument is given other
    /// memory by `set_` or `.data`.
    pub tensor: Bound<'py, PyAny>,
}

impl<'py> Torch<'py> {
    /// It imports nothing: until the program has imported PyTorch, no array is one of its tensors.
    pub fn of(array: &Bound<'py, PyAny>, writes: bool) -> PyResult<Option<Self>> {
        static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
        let py = array.py();
        let modules = MODULES.import(py, "sys", "modules")?;
        let Some(module) = modules.get_item(intern!(py, "torch"))? else { return Ok(None) };
        let Some(class) = module.getattr_opt(intern!(py, "Tensor"))? else { return Ok(None) };
        // `__dlpack__` refuses a tensor that requires a gradient, which `detach` would hide.
        if !array.is_instance(&class)?
            || array.getattr(intern!(py, "requires_grad"))?.is_truthy()?
        {
            return Ok(None);
        }
        // It refuses the conjugate bit too, but ignores the negative one.
        let tensor = match array.call_method0(intern!(py, "is_neg"))?.is_truthy()? {
            true if writes => {
                return Err(InteropError::NotWritable { reason: "its negative bit is set" }.into());
            }
            true => array.call_method0("resolve_neg")?,
            false => array.call_method0(intern!(py, "detach"))?,
        };
        Ok(Some(Torch { module, tensor }))
    }

    /// Refuses a tensor that has a shape but not the memory for it, such as a fake one, a wrapper, or
    /// one whose storage has shrunk. DLPack gets an address for it all the same.
    pub fn check_stored(&self, imported: &DlpackTensor) -> PyResult<()> {
        let (py, Some(span)) = (self.tensor.py(), imported.layout.span()) else { return Ok(()) };
        let number = |object: &Bound<'_, PyAny>, name| object.call_method0(name)?.extract::<u64>();
        let storage = self.tensor.call_method0(intern!(py, "untyped_storage"))?;
        let held = match number(&storage, intern!(py, "data_ptr"))? {
            0 => 0,
            _ => number(&storage, intern!(py, "nbytes"))?,
        };
        let elements = i128::from(number(&self.tensor, intern!(py, "storage_offset"))?)
            + *span.end() as i128
            + 1;
        let needed = elements * i128::from(imported.data_type.encode().bits / 8);
        if needed > held.into() {
            let message = format!("the tensor needs {needed} bytes, but its storage holds {held}");
            return Err(PyValueError::new_err(message));
        }
        Ok(())
    }

    /// Has autograd refuse a gradient that needs the old values, as after `add_`.
    pub fn mark_changed(&self) -> PyResult<()> {
        let graph = self.module.getattr("autograd")?.getattr("graph")?;
        graph.call_method1("increment_version", (&self.tensor,)).map(drop)
    }
}
