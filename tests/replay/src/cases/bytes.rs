//! The plans that move elements known only by their width.

use bytemuck::{cast_slice, cast_slice_mut};
use stridewise::{
    Layout, Result,
    kernels::{ConcatenatePlan, KernelError, Number, PadPlan, TakePlan},
    prelude::*,
};

fn written<T: Number>(
    shape: &[usize],
    run: impl FnOnce(&mut [u8], &Layout) -> Result<(), KernelError>,
) -> Result<Tensor<T>> {
    let to = Layout::row_major(shape)?;
    let mut output = vec![T::zeroed(); to.len()];
    run(cast_slice_mut(&mut output), &to)?;
    Ok(Tensor::from_vec(output, shape)?)
}

pub fn take<T: Number>(
    buffer: &[T],
    from: &Layout,
    axis: isize,
    indices: &Tensor<i64>,
    shape: &[usize],
) -> Result<Tensor<T>> {
    written(shape, |output, to| {
        let plan = TakePlan::new(from, axis, indices.layout(), to, size_of::<T>())?;
        plan.run_bytes(cast_slice(buffer), from, indices, output, to, Threads::ONE)
    })
}

pub fn pad<T: Number>(
    buffer: &[T],
    from: &Layout,
    widths: &[(usize, usize)],
    mode: PadMode<&[u8]>,
    shape: &[usize],
) -> Result<Tensor<T>> {
    written(shape, |output, to| {
        let plan = PadPlan::new(from, widths, to, size_of::<T>())?;
        plan.run_bytes(cast_slice(buffer), from, mode, output, to, Threads::ONE)
    })
}

pub fn concatenate<T: Number>(
    buffer: &[T],
    parts: &[&Layout],
    axis: isize,
    shape: &[usize],
) -> Result<Tensor<T>> {
    let inputs = Vec::from_iter(parts.iter().map(|&from| (cast_slice(buffer), from)));
    written(shape, |output, to| {
        let plan = ConcatenatePlan::new(parts, axis, to, size_of::<T>())?;
        plan.run_bytes(&inputs, output, to, Threads::ONE)
    })
}
