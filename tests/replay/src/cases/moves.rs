//! The operations that move elements about.

use stridewise::{
    kernels::{Combine, KernelError, Number},
    prelude::*,
};

use super::{
    Outcome, bytes,
    format::{Case, FormulaKernel, Indices, Mode, MoveOp, Padding, Place, Scattering},
    kernels::values,
    scalar::Scalar,
};

fn tensor(indices: &Indices) -> stridewise::Result<Tensor<i64>> {
    Ok(Tensor::from_vec(indices.values.clone(), &indices.shape)?)
}

fn parts<'a, T>(
    buffer: &'a [T],
    case: &Case,
    others: &[Place],
) -> stridewise::Result<Vec<View<'a, T>>> {
    let places = [&case.place].into_iter().chain(others);
    places.map(|place| Ok(View::new(buffer, place.layout()?)?)).collect()
}

fn pad_mode<V>(mode: &Mode, constant: impl FnOnce(Scalar) -> V) -> PadMode<V> {
    match *mode {
        Mode::Constant { value } => PadMode::Constant(constant(value)),
        Mode::Edge => PadMode::Edge,
        Mode::Reflect => PadMode::Reflect,
        Mode::Wrap => PadMode::Wrap,
        Mode::Symmetric => PadMode::Symmetric,
    }
}

fn is_positive(value: impl Number) -> bool {
    value.cast::<f64>() > 0.0
}

/// The target after a change in place.
pub fn changed<T: Number>(
    mut target: ViewMut<'_, T>,
    change: impl FnOnce(&mut ViewMut<'_, T>) -> Result<(), KernelError>,
) -> stridewise::Result<Tensor<T>> {
    change(&mut target)?;
    Ok(target.to_tensor()?)
}

fn scattered<T: Number>(
    target: ViewMut<'_, T>,
    how: &Scattering,
    combine: impl Combine<T>,
) -> stridewise::Result<Tensor<T>> {
    let updates = Tensor::from_vec(how.updates.to_vec::<T>(), &how.indices.shape)?;
    let indices = tensor(&how.indices)?;
    changed(target, |it| it.scatter_along_axis_with(how.axis, indices, updates, combine))
}

pub fn apply<T: Number>(case: &Case, op: &MoveOp, mut buffer: Vec<T>) -> Outcome {
    let layout = case.place.layout()?;
    let view = View::new(&buffer, layout.clone())?;
    Ok(values(match op {
        MoveOp::Take { axis, indices } => view.take(*axis, tensor(indices)?)?,
        MoveOp::TakeAlongAxis { axis, indices } => view.take_along_axis(*axis, tensor(indices)?)?,
        MoveOp::TakePoints { indices } => view.take_points(tensor(indices)?)?,
        MoveOp::Scatter(how) => scattered(ViewMut::new(&mut buffer, layout)?, how, ops::Replace)?,
        MoveOp::ScatterAdd(how) => scattered(ViewMut::new(&mut buffer, layout)?, how, ops::Sum)?,
        MoveOp::ScatterProduct(how) => {
            scattered(ViewMut::new(&mut buffer, layout)?, how, ops::Product)?
        }
        MoveOp::ScatterMin(how) => scattered(ViewMut::new(&mut buffer, layout)?, how, ops::Min)?,
        MoveOp::ScatterMax(how) => scattered(ViewMut::new(&mut buffer, layout)?, how, ops::Max)?,
        MoveOp::ScatterUnlessPositive(how) => {
            let combine = |old: T, new: T| if is_positive(old) { old } else { new };
            scattered(ViewMut::new(&mut buffer, layout)?, how, combine)?
        }
        MoveOp::ScatterPoints { indices, updates } => {
            let points = tensor(indices)?;
            let updates = Tensor::from_vec(updates.to_vec(), view.take_points(&points)?.shape())?;
            changed(ViewMut::new(&mut buffer, layout)?, |it| {
                it.scatter_points(points, updates, ops::Sum)
            })?
        }
        MoveOp::Compress { axis, mask } => view.compress(*axis, View::from(mask))?,
        MoveOp::Roll { axes, shifts } => view.roll(axes.iter().zip(shifts.iter().copied()))?,
        MoveOp::RollInPlace { axes, shifts } => {
            changed(ViewMut::new(&mut buffer, layout)?, |it| {
                it.roll_in_place(axes.iter().zip(shifts.iter().copied()))
            })?
        }
        MoveOp::CopyWithin { starts, sizes, corner } => {
            let ranges = starts.iter().zip(sizes).map(|(&start, size)| start..start + size);
            changed(ViewMut::new(&mut buffer, layout)?, |it| {
                it.copy_within(Vec::from_iter(ranges), corner)
            })?
        }
        MoveOp::Repeat { axis, count } => view.repeat(*axis, *count)?,
        MoveOp::Tile { counts } => view.tile(counts)?,
        MoveOp::Rearrange(how) => view.rearranged(&how.pattern, how.sizes())?,
        MoveOp::PermuteInPlace { axes } => {
            let mut dense = view.to_tensor()?;
            permute_in_place(dense.as_mut_slice(), layout.shape(), axes, Threads::ONE)?
                .to_tensor()?
        }
        MoveOp::Concatenate { axis, others } => concatenate(*axis, &parts(&buffer, case, others)?)?,
        MoveOp::Stack { axis, others } => stack(*axis, &parts(&buffer, case, others)?)?,
        MoveOp::Pad(Padding { widths, mode }) => view.pad(widths, pad_mode(mode, Scalar::cast))?,
        MoveOp::Formula { others, kernel, axis } => {
            let two = parts(&buffer, case, others)?;
            let greater = (&two[0], &two[1]).lazy(|(x, y)| if y > x { y } else { x })?;
            return Ok(match kernel {
                FormulaKernel::Argmax => values(greater.argmax(*axis)?),
                FormulaKernel::CountNonzero => values(greater.count_nonzero(*axis)?),
                FormulaKernel::RunningMax => {
                    values(greater.scan(ops::Max, *axis, ScanMode::Inclusive)?)
                }
                FormulaKernel::Argsort => values(greater.argsort(*axis, SortOrder::Ascending)?),
            });
        }
        MoveOp::SelectOfSix { others } => {
            let six = parts(&buffer, case, others)?;
            (&six[0], &six[1], &six[2], &six[3], &six[4], &six[5]).map(|(a, b, c, d, e, f)| {
                let pairs = [(a, b), (c, d), (e, f)];
                pairs.into_iter().find(|pair| is_positive(pair.0)).map_or(a, |pair| pair.1)
            })?
        }
        MoveOp::TakeBytes { axis, indices, to } => {
            bytes::take(&buffer, &layout, *axis, &tensor(indices)?, to)?
        }
        MoveOp::ConcatenateBytes { axis, others, to } => {
            let parts = parts(&buffer, case, others)?;
            bytes::concatenate(&buffer, &Vec::from_iter(parts.iter().map(View::layout)), *axis, to)?
        }
        MoveOp::PadBytes { padding: Padding { widths, mode }, to } => {
            let mut constant = None;
            let mode = pad_mode(mode, |value| {
                bytemuck::bytes_of::<T>(Option::insert(&mut constant, value.cast()))
            });
            bytes::pad(&buffer, &layout, widths, mode, to)?
        }
    }))
}
