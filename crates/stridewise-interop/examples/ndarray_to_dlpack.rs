//! Hands the reversed rows of an ndarray array to a DLPack consumer, without a copy.

use stridewise_interop::{InteropError, dlpack::DlpackTensor, ndarray_0_17::from_ndarray_mut};

fn main() -> Result<(), InteropError> {
    let array = ndarray::array![[1_i32, 2, 3], [4, 5, 6]];
    let reversed = DlpackTensor::from_owner_mut(array, |array| {
        Ok(from_ndarray_mut(array.view_mut())?.flip(1)?)
    })?;
    let managed = reversed.into_versioned();

    // The consumer would be another library. Dropping its tensor frees the array.
    // SAFETY: it is a `DLManagedTensorVersioned` that nothing else uses.
    let received = unsafe { DlpackTensor::from_versioned(managed) }?;
    println!("{} {}", received.data_type().name(), received.layout());
    println!("{}", received.view::<i32>()?);
    Ok(())
}
