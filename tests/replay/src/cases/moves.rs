//! The operations that move elements about.

use stridewise::{kernels::Number, prelude::*};

use super::{
    Outcome,
    format::{Case, Indices, Mode, MoveOp, Padding, Place},
    kernels::values,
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

pub fn apply<T: Number>(case: &Case, op: &MoveOp, mut buffer: Vec<T>) -> Outcome {
    let layout = case.place.layout()?;
    let view = View::new(&buffer, layout.clone())?;
    Ok(values(match op {
        MoveOp::Take { axis, indices } => view.take(*axis, tensor(indices)?)?,
        MoveOp::TakeAlongAxis { axis, indices } => view.take_along_axis(*axis, tensor(indices)?)?,
        MoveOp::Scatter { axis, indices, updates }
        | MoveOp::ScatterAdd { axis, indices, updates } => {
            let updates = Tensor::from_vec(updates.to_vec::<T>(), &indices.shape)?;
            let mut target = ViewMut::new(&mut buffer, layout)?;
            match op {
                MoveOp::Scatter { .. } => {
                    target.scatter_along_axis(*axis, tensor(indices)?, updates)?
                }
                _ => target.scatter_add_along_axis(*axis, tensor(indices)?, updates)?,
            }
            target.to_tensor()?
        }
        MoveOp::Concatenate { axis, others } => concatenate(*axis, &parts(&buffer, case, others)?)?,
        MoveOp::Stack { axis, others } => stack(*axis, &parts(&buffer, case, others)?)?,
        MoveOp::Pad(Padding { widths, mode }) => {
            let mode = match mode {
                Mode::Constant { value } => PadMode::Constant(value.cast()),
                Mode::Edge => PadMode::Edge,
                Mode::Reflect => PadMode::Reflect,
                Mode::Wrap => PadMode::Wrap,
            };
            view.pad(widths, mode)?
        }
    }))
}
