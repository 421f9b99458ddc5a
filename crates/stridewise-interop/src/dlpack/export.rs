//! Handing a tensor over to another library.

use std::{
    ffi::c_void,
    ptr::{NonNull, null_mut},
};

use dlpark::{
    DlpackFlags,
    ffi::{
        DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned, DLPackVersion, DLTensor,
    },
};

use super::{DlpackTensor, Result, owner::Owner};
use crate::{InteropError, Layout};

impl DlpackTensor {
    /// Gives the tensor away as a `DLManagedTensorVersioned`, for a capsule named
    /// `dltensor_versioned`.
    ///
    /// The memory lives until the consumer calls the deleter, which it may do on any thread. If no
    /// consumer takes the pointer, free it by dropping what [`from_versioned`](Self::from_versioned)
    /// makes of it.
    #[must_use = "the tensor leaks unless its deleter is called"]
    pub fn into_versioned(self) -> NonNull<c_void> {
        let flags = if self.read_only { DlpackFlags::READ_ONLY } else { DlpackFlags::empty() };
        self.into_flagged(flags)
    }

    pub(crate) fn into_flagged(self, flags: DlpackFlags) -> NonNull<c_void> {
        self.export(|dl_tensor| DLManagedTensorVersioned {
            version: DLPackVersion::CURRENT,
            manager_ctx: null_mut(),
            deleter: Some(delete),
            flags,
            dl_tensor,
        })
    }

    /// Gives the tensor away as a `DLManagedTensor`, for a capsule named `dltensor`.
    ///
    /// A read-only tensor is an error, and is dropped: this struct could not tell the consumer.
    pub fn into_legacy(self) -> Result<NonNull<c_void>> {
        if self.read_only {
            return Err(InteropError::ReadOnlyAsLegacy);
        }
        let manager_ctx = null_mut();
        Ok(self.export(|dl_tensor| DLManagedTensor {
            dl_tensor,
            manager_ctx,
            deleter: Some(delete),
        }))
    }

    fn export<M>(self, manage: impl FnOnce(DLTensor) -> M) -> NonNull<c_void> {
        let rank = self.layout.rank();
        let mut numbers = shape_then_strides(&self.layout);
        // Moving a `Vec` leaves its elements, and pointers to them, where they are.
        let shape = numbers.as_mut_ptr();
        let managed = manage(DLTensor {
            // The header asks for null when there is no element. It also asks for a base aligned
            // to 256 bytes and a `byte_offset`, but notes that the major libraries give neither.
            data: if self.layout.is_empty() { null_mut() } else { self.first.cast() },
            byte_offset: 0,
            device: DLDevice { device_type: DLDeviceType::CPU, device_id: 0 },
            ndim: rank as i32,
            dtype: self.data_type.encode(),
            shape,
            strides: shape.wrapping_add(rank),
        });
        let exported = Exported { managed, _numbers: numbers, _owner: self.owner };
        NonNull::from(Box::leak(Box::new(exported))).cast()
    }
}

/// A managed tensor, at the start of one allocation with all that it points to.
#[repr(C)]
struct Exported<M> {
    managed: M,
    _numbers: Vec<i64>,
    _owner: Owner,
}

/// # Safety
/// `managed` is null, or came from [`DlpackTensor::export`] and is not used again.
unsafe extern "C" fn delete<M>(managed: *mut M) {
    if !managed.is_null() {
        // SAFETY: the caller's duty; the pointer is the leaked box's.
        drop(unsafe { Box::from_raw(managed.cast::<Exported<M>>()) });
    }
}

/// Strides that mean nothing become a row-major tensor's, since consumers compute with them.
fn shape_then_strides(layout: &Layout) -> Vec<i64> {
    let packed = Layout::row_major(layout.shape()).expect("the shape is a layout's");
    let strides = layout.shape().iter().enumerate().map(|(axis, &extent)| {
        let source = if extent == 1 || layout.is_empty() { &packed } else { layout };
        source.strides()[axis] as i64
    });
    layout.shape().iter().map(|&extent| extent as i64).chain(strides).collect()
}
