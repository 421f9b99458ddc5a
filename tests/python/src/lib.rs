//! The Rust side of `test_dlpack.py`: takes a DLPack tensor, works on it and gives one back.

use std::{
    cell::RefCell,
    ffi::{CStr, CString, c_char, c_void},
    ptr::NonNull,
    sync::atomic::{AtomicIsize, Ordering::Relaxed},
};

use anyhow::{Result, bail};
use half::{bf16, f16};
use stridewise::{
    interop::dlpack::{DataType, DlpackTensor, Element},
    prelude::*,
};

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

static LIVE_RESULTS: AtomicIsize = AtomicIsize::new(0);

/// Counts itself in [`LIVE_RESULTS`] for as long as it exists.
struct Live;

impl Live {
    fn new() -> Live {
        LIVE_RESULTS.fetch_add(1, Relaxed);
        Live
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        LIVE_RESULTS.fetch_sub(1, Relaxed);
    }
}

fn counted<T: Element>(tensor: Tensor<T>) -> Result<DlpackTensor> {
    Ok(DlpackTensor::from_owner_mut((tensor, Live::new()), |(tensor, _)| Ok(tensor.view_mut()))?)
}

/// A copy, read and written as the Rust type that the tensor's data type names.
fn clone_typed(input: &DlpackTensor) -> Result<DlpackTensor> {
    macro_rules! dispatch {
        ($($variant:ident $element:ty),*) => {
            match input.data_type() {
                $(DataType::$variant => counted(input.view::<$element>()?.to_tensor_cloned()?),)*
                other => bail!("no Rust type for {}", other.name()),
            }
        };
    }
    dispatch!(
        Bool bool, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64,
        F16 f16, Bf16 bf16, F32 f32, F64 f64
    )
}

fn operate(operation: &str, mut input: DlpackTensor) -> Result<DlpackTensor> {
    match operation {
        "pass" => Ok(input),
        "clone" => clone_typed(&input),
        "flip" => Ok(DlpackTensor::from_owner(input, |input| Ok(input.view::<f32>()?.flip(0)?))?),
        "copy" => counted(input.view::<f32>()?.to_tensor()?),
        "sum" => counted(input.view::<f32>()?.sum(Axes::ALL)?),
        "cumsum" => counted(input.view::<f32>()?.cumsum(-1)?),
        "argmax" => counted(input.view::<f32>()?.argmax(0)?),
        "negate" => {
            input.view_mut::<f32>()?.map_in_place(|element| *element = -*element);
            Ok(input)
        }
        _ => bail!("no operation is called {operation}"),
    }
}

/// Takes over a managed tensor and returns the result of `operation` as another, or null after
/// setting [`last_error`].
///
/// # Safety
/// `operation` is a C string, and `managed` is what [`DlpackTensor::from_versioned`] asks for, or
/// if not `versioned_in`, what [`DlpackTensor::from_legacy`] does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn apply(
    operation: *const c_char,
    managed: NonNull<c_void>,
    versioned_in: bool,
    versioned_out: bool,
) -> Option<NonNull<c_void>> {
    let import =
        if versioned_in { DlpackTensor::from_versioned } else { DlpackTensor::from_legacy };
    // SAFETY: the caller's duty.
    let (operation, input) = unsafe { (CStr::from_ptr(operation), import(managed)) };
    let run = || -> Result<_> {
        let output = operate(operation.to_str()?, input?)?;
        Ok(if versioned_out { output.into_versioned() } else { output.into_legacy()? })
    };
    run().map_err(|error| LAST_ERROR.set(CString::new(error.to_string()).unwrap_or_default())).ok()
}

/// Why this thread's last [`apply`] failed. It is valid until the next call of that.
#[unsafe(no_mangle)]
pub extern "C" fn last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}

/// The results allocated here, less the times that one was freed.
#[unsafe(no_mangle)]
pub extern "C" fn live_results() -> isize {
    LIVE_RESULTS.load(Relaxed)
}
