//! Import and export of DLPack tensors in CPU memory.
//!
//! A managed tensor crosses as an untyped pointer, as a Python capsule holds it. Whoever has the
//! pointer owns the tensor, and calls its deleter once.
//!
//! ```
//! use stridewise_interop::{Tensor, dlpack::DlpackTensor};
//!
//! let tensor = Tensor::from_vec(vec![1.0_f32, 2.0, 3.0, 4.0], [2, 2])?;
//! let managed = DlpackTensor::from(tensor).into_versioned();
//!
//! // SAFETY: it is a `DLManagedTensorVersioned` that nothing else uses.
//! let imported = unsafe { DlpackTensor::from_versioned(managed) }?;
//! assert_eq!(imported.view::<f32>()?[[1, 0]], 3.0);
//! assert!(imported.view::<i32>().is_err());
//! # Ok::<(), stridewise_interop::InteropError>(())
//! ```

mod data_type;
mod export;
mod import;
pub(crate) mod owner;
mod tensor;

pub use data_type::{DataType, Element};
pub use tensor::DlpackTensor;

type Result<T> = std::result::Result<T, crate::InteropError>;
