//! Taking over another library's managed tensor.

use std::{ffi::c_void, ptr::NonNull};

use dlpark::{
    DlpackFlags,
    ffi::{
        DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned, DLPACK_MAJOR_VERSION,
        DLPackVersion, DLTensor,
    },
};
use stridewise_layout::{LayoutError, MAX_RANK};

use super::{DataType, DlpackTensor, Result, owner::Owner};
use crate::{InteropError, Layout};

impl DlpackTensor {
    /// Takes over a `DLManagedTensorVersioned`, as a capsule named `dltensor_versioned` holds.
    ///
    /// Its deleter is called exactly once: when the result is dropped, or before an error is
    /// returned. Another major version, memory that the CPU cannot read, an element type that is
    /// no [`DataType`] and a malformed shape are errors. Null strides mean row-major.
    ///
    /// # Safety
    /// - `managed` points to such a struct, which is the caller's to give away. Its deleter, if it
    ///   has one, may be called on any thread.
    /// - Its `shape` and `strides` are null or point to `ndim` numbers.
    /// - If it is in CPU, pinned or managed memory, the elements that it describes lie in one
    ///   allocation, are initialised, and last until the deleter is called.
    /// - Nothing else writes them while a view of the result exists. That includes work queued on
    ///   a GPU. Where a system forbids the CPU managed memory while a GPU runs, none runs.
    /// - If a mutable view is taken, they are writable, and nothing else reads them meanwhile.
    pub unsafe fn from_versioned(managed: NonNull<c_void>) -> Result<Self> {
        let managed = managed.cast::<DLManagedTensorVersioned>().as_ptr();
        // SAFETY: the caller's duty; these two fields keep their places in every major version.
        let (version, deleter) = unsafe { ((*managed).version, (*managed).deleter) };
        let (owner, _) = Owner::new(Foreign { managed, deleter });
        let DLPackVersion { major, minor } = version;
        if major != DLPACK_MAJOR_VERSION {
            return Err(InteropError::UnsupportedVersion { major, minor });
        }
        // SAFETY: the caller's duty, and the struct is of the version that we know.
        unsafe {
            let read_only = (*managed).flags.contains(DlpackFlags::READ_ONLY);
            Self::described_by((*managed).dl_tensor, read_only, owner)
        }
    }

    /// Takes over a `DLManagedTensor`, as a capsule named `dltensor` holds. It behaves as
    /// [`from_versioned`](Self::from_versioned) does.
    ///
    /// # Safety
    /// As for `from_versioned`. This struct has no read-only flag, so only the caller can know
    /// whether a mutable view may be taken.
    pub unsafe fn from_legacy(managed: NonNull<c_void>) -> Result<Self> {
        let managed = managed.cast::<DLManagedTensor>().as_ptr();
        // SAFETY: the caller's duty.
        unsafe {
            let (owner, _) = Owner::new(Foreign { managed, deleter: (*managed).deleter });
            Self::described_by((*managed).dl_tensor, false, owner)
        }
    }

    /// # Safety
    /// `tensor` is as [`from_versioned`](Self::from_versioned) asks, for as long as `owner` lives.
    unsafe fn described_by(tensor: DLTensor, read_only: bool, owner: Owner) -> Result<Self> {
        check_device(tensor.device)?;
        let data_type = DataType::decode(tensor.dtype)?;
        // SAFETY: the caller's duty.
        let layout = unsafe { layout_of(&tensor) }?;
        if tensor.data.is_null() && !layout.is_empty() {
            return Err(InteropError::NullField { field: "data", rank: layout.rank() });
        }
        let first =
            tensor.data.cast::<u8>().wrapping_offset(narrow("byte offset", tensor.byte_offset)?);
        Ok(DlpackTensor { first, layout, data_type, read_only, lent_as: None, owner })
    }
}

/// A managed tensor that is ours to delete.
struct Foreign<M> {
    managed: *mut M,
    deleter: Option<unsafe extern "C" fn(*mut M)>,
}

// SAFETY: whoever imports a tensor vouches that its deleter may run on any thread.
unsafe impl<M> Send for Foreign<M> {}

impl<M> Drop for Foreign<M> {
    fn drop(&mut self) {
        if let Some(deleter) = self.deleter {
            // SAFETY: the tensor was given to us, and this is the only call of its deleter.
            unsafe { deleter(self.managed) }
        }
    }
}

/// Pinned and managed memory belongs to a GPU's driver, but the CPU reads it like its own.
fn check_device(DLDevice { device_type, device_id }: DLDevice) -> Result<()> {
    let name = match device_type {
        DLDeviceType::CPU
        | DLDeviceType::CUDAHOST
        | DLDeviceType::ROCMHOST
        | DLDeviceType::CUDAMANAGED => return Ok(()),
        DLDeviceType::CUDA => "CUDA",
        DLDeviceType::ROCM => "ROCm",
        DLDeviceType::METAL => "Metal",
        DLDeviceType::ONEAPI => "oneAPI",
        DLDeviceType::OPENCL => "OpenCL",
        DLDeviceType::VULKAN => "Vulkan",
        DLDeviceType::WEBGPU => "WebGPU",
        _ => "foreign",
    };
    Err(InteropError::UnsupportedDevice { name, kind: device_type.0, id: device_id })
}

/// # Safety
/// The tensor's `shape` and `strides` are null or point to `ndim` numbers.
unsafe fn layout_of(tensor: &DLTensor) -> Result<Layout> {
    let rank: usize = narrow("rank", tensor.ndim)?;
    if rank > MAX_RANK {
        return Err(LayoutError::RankTooLarge { rank }.into());
    }
    if tensor.shape.is_null() && rank > 0 {
        return Err(InteropError::NullField { field: "shape", rank });
    }
    let (mut shape, mut strides) = ([0; MAX_RANK], [0; MAX_RANK]);
    let (shape, strides) = (&mut shape[..rank], &mut strides[..rank]);
    for (axis, extent) in shape.iter_mut().enumerate() {
        // SAFETY: the caller's duty, and the pointer is not null.
        *extent = narrow("extent", unsafe { tensor.shape.add(axis).read() })?;
    }
    // Producers older than DLPack 1.2 may leave out the strides of a row-major tensor.
    if tensor.strides.is_null() || shape.contains(&0) {
        return Ok(Layout::row_major(shape)?);
    }
    for (axis, stride) in strides.iter_mut().enumerate() {
        // SAFETY: the caller's duty, and the pointer is not null.
        *stride = match narrow("stride", unsafe { tensor.strides.add(axis).read() }) {
            Err(_) if shape[axis] == 1 => 0,
            narrowed => narrowed?,
        };
    }
    Ok(Layout::new(shape, strides, 0)?)
}

fn narrow<T: TryFrom<i128>>(field: &'static str, value: impl Into<i128>) -> Result<T> {
    let value = value.into();
    T::try_from(value).map_err(|_| InteropError::FieldOutOfRange { field, value })
}
