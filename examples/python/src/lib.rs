//! A Python extension module. Its functions take and return arrays of NumPy, PyTorch or JAX.

mod ownership;

use pyo3::prelude::*;

#[pymodule]
mod arrays {
    use half::{bf16, f16};
    use pyo3::prelude::*;
    use stridewise::{
        Result,
        interop::{
            dlpack::{DataType, DlpackTensor},
            pyo3_0_30::Writable,
        },
        prelude::*,
    };

    #[pymodule_export]
    use super::ownership::{flipped, left_half, len_on_a_worker, primes};

    /// The running sums of a float32 array along an axis.
    #[pyfunction]
    fn cumsum(py: Python<'_>, array: DlpackTensor, axis: isize) -> Result<DlpackTensor> {
        // Other Python threads run meanwhile.
        py.detach(|| Ok(array.view::<f32>()?.par().cumsum(axis)?.into()))
    }

    /// The index of the greatest value along an axis.
    #[pyfunction]
    fn argmax(py: Python<'_>, array: DlpackTensor, axis: isize) -> Result<DlpackTensor> {
        py.detach(|| Ok(array.view::<f32>()?.argmax(axis)?.into()))
    }

    /// `total += part`, in the caller's array.
    #[pyfunction]
    fn add_to(py: Python<'_>, mut total: Writable, part: DlpackTensor) -> Result<()> {
        let (mut total, part) = (total.view_mut::<f32>()?, part.view::<f32>()?);
        Ok(py.detach(|| total.update_from((part,), |total, (part,)| *total += part))?)
    }

    /// A copy by an einops pattern, for any element type.
    #[pyfunction]
    fn rearranged(py: Python<'_>, array: DlpackTensor, pattern: &str) -> PyResult<DlpackTensor> {
        macro_rules! dispatch {
            ($($variant:ident $element:ty),*) => {
                match array.data_type() {
                    $(DataType::$variant => Ok(py.detach(|| -> Result<_> {
                        Ok(array.view::<$element>()?.rearranged(pattern, [])?.into())
                    })?),)*
                    other => Err(pyo3::exceptions::PyTypeError::new_err(other.name())),
                }
            };
        }
        dispatch!(
            Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,
            F16 f16, Bf16 bf16, F32 f32, F64 f64
        )
    }
}
