//! Results that are no plain tensor, and an argument that leaves its thread.

use std::thread;

use pyo3::prelude::*;
use stridewise::{Result, interop::dlpack::DlpackTensor, prelude::*};

/// A table that nothing may write. Each consumer gets a copy.
#[pyfunction]
pub fn primes() -> Result<DlpackTensor> {
    static PRIMES: [i32; 4] = [2, 3, 5, 7];
    Ok(DlpackTensor::from_owner((), |()| Ok(View::from(&PRIMES)))?)
}

/// A float32 array upside down. The result keeps the argument alive.
#[pyfunction]
pub fn flipped(array: DlpackTensor) -> Result<DlpackTensor> {
    Ok(DlpackTensor::from_owner(array, |array| Ok(array.view::<f32>()?.flip(0)?))?)
}

/// Every `step`th row of the left half of a new 4 x 4 table. It holds `companion` while it lives.
#[pyfunction]
pub fn left_half(step: isize, companion: Py<PyAny>) -> Result<DlpackTensor> {
    let table = Tensor::from_fn([4, 4], |at| (4 * at[0] + at[1]) as f32)?;
    Ok(DlpackTensor::from_owner_mut((table, companion), |(table, _)| {
        Ok(table.view_mut().slice_step(0, .., step)?.slice(1, ..2)?)
    })?)
}

/// The number of elements, from a thread that drops the array while this one holds the GIL.
#[pyfunction]
pub fn len_on_a_worker(array: DlpackTensor) -> usize {
    let count = move || {
        let array = array;
        array.layout().len()
    };
    thread::spawn(count).join().expect("counting does not panic")
}
