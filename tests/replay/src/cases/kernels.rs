//! The operations on memory.

use anyhow::{Context, Result, bail};
use half::{bf16, f16};
use serde::Deserialize;
use serde_json::{Value, json};
use stridewise::{Float, Number, prelude::*};

use super::{
    Outcome,
    format::{Case, Data, Dtype, FloatOp, GroupKernel, KernelOp, MoveOp},
    moves,
    scalar::Scalar,
};

/// Evaluates `$body` with `$T` as the type that a [`Dtype`] names.
macro_rules! with_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_type!(@ $dtype, $T, $body,
            U8 u8, U16 u16, I32 i32, I64 i64, F16 f16, Bf16 bf16, F32 f32, F64 f64)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $($name:ident $type:ty),*) => {
        match $dtype {
            $(Dtype::$name => {
                type $T = $type;
                $body
            })*
        }
    };
}

fn list<T: Number>(tensor: &Tensor<T>) -> Value {
    tensor.as_slice().iter().map(|&value| Scalar::of(value)).collect()
}

pub fn values<T: Number>(tensor: Tensor<T>) -> Value {
    json!({ "shape": tensor.shape(), "values": list(&tensor) })
}

fn indices(tensor: Tensor<usize>) -> Value {
    json!({ "shape": tensor.shape(), "indices": tensor.as_slice() })
}

fn order(descending: bool) -> SortOrder {
    if descending { SortOrder::Descending } else { SortOrder::Ascending }
}

pub fn run(case: &Case, json: &Value) -> Result<Outcome> {
    let dtype = case.dtype.context("missing field `dtype`")?;
    let data = case.data.as_ref().context("missing field `data`")?;
    if MoveOp::NAMES.contains(&case.op.as_str()) {
        let op = MoveOp::deserialize(json)?;
        return Ok(with_type!(dtype, T => moves::apply::<T>(case, &op, data.to_vec())));
    }
    if FloatOp::NAMES.contains(&case.op.as_str()) {
        let op = &FloatOp::deserialize(json)?;
        return Ok(match dtype {
            Dtype::F16 => normalize::<f16>(case, op, data.to_vec()),
            Dtype::Bf16 => normalize::<bf16>(case, op, data.to_vec()),
            Dtype::F32 => normalize::<f32>(case, op, data.to_vec()),
            Dtype::F64 => normalize::<f64>(case, op, data.to_vec()),
            _ => bail!("`{}` needs a float `dtype`", case.op),
        });
    }
    let op = KernelOp::deserialize(json)?;
    Ok(with_type!(dtype, T => apply::<T>(case, &op, data.to_vec())))
}

fn apply<T: Number>(case: &Case, op: &KernelOp, mut buffer: Vec<T>) -> Outcome {
    let layout = case.place.layout()?;
    let view = View::new(&buffer, layout.clone())?;
    let over = |axes: &[isize]| {
        SkipNan::when(case.skip_nan, KeepDims::when(case.keep_dims, axes.to_vec()))
    };
    Ok(match *op {
        KernelOp::ViewMut => ViewMut::new(&mut buffer, layout).map(|_| json!({}))?,
        KernelOp::Copy => values(view.to_tensor()?),
        KernelOp::Cast { to } => with_type!(to, U => values(view.cast::<U>()?)),
        KernelOp::Sum { ref axes } => values(view.sum(over(axes))?),
        KernelOp::Mean { ref axes } => values(view.mean(over(axes))?),
        KernelOp::Var { ref axes } => values(view.variance(over(axes), 0)?),
        KernelOp::Std { ref axes } => values(view.std_dev(over(axes), 0)?),
        KernelOp::Product { ref axes } => values(view.product(over(axes))?),
        KernelOp::Norm2 { ref axes } => values(view.norm2(over(axes))?),
        KernelOp::Min { ref axes } => values(view.min(over(axes))?),
        KernelOp::Max { ref axes } => values(view.max(over(axes))?),
        KernelOp::MinFrom { ref axes, initial } => {
            values(view.reduce(ops::Min.initial(initial.cast::<T>()), over(axes))?)
        }
        KernelOp::MaxFrom { ref axes, initial } => {
            values(view.reduce(ops::Max.initial(initial.cast::<T>()), over(axes))?)
        }
        KernelOp::Argmin(ref it) => indices(view.argmin(over(it.axes()))?),
        KernelOp::Argmax(ref it) => indices(view.argmax(over(it.axes()))?),
        KernelOp::Count { ref axes } => values(view.count(axes)?),
        KernelOp::CountNonzero { ref axes } => values(view.count_nonzero(axes)?),
        KernelOp::SumAsBool { ref axes } => values(view.cast::<bool>()?.sum(axes)?),
        KernelOp::Cumsum { axis } => values(view.cumsum(axis)?),
        KernelOp::Sort { axis, descending } => values(view.sort(axis, order(descending))?),
        KernelOp::Argsort { axis, descending } => indices(view.argsort(axis, order(descending))?),
        KernelOp::TopK { axis, k } => {
            let (top, at) = view.top_k(axis, k)?;
            json!({ "shape": top.shape(), "values": list(&top), "indices": at.as_slice() })
        }
        KernelOp::Median(ref it) => values(view.median(over(it.axes()))?),
        KernelOp::Quantile { over: ref it, q } => values(view.quantile(over(it.axes()), q)?),
        KernelOp::Grouped { ref axes, ref labels, count, kernel } => {
            let groups = Groups::new(&axes[..], &labels[..], count);
            match kernel {
                GroupKernel::Argmax => values(view.argmax(groups)?),
                GroupKernel::CountNonzero => values(view.count_nonzero(groups)?),
                GroupKernel::Nanmean => values(view.mean(SkipNan(groups))?),
                GroupKernel::Median => values(view.median(groups)?),
            }
        }
        KernelOp::Nonzero => indices(view.nonzero()?),
        KernelOp::Tril => {
            values(view.map_indexed(|[i, j], x| if j <= i { x } else { T::zeroed() })?)
        }
    })
}

fn normalize<T: Float>(case: &Case, op: &FloatOp, mut buffer: Vec<T>) -> Outcome {
    let layout = case.place.layout()?;
    let view = View::new(&buffer, layout.clone())?;
    macro_rules! normalized {
        ($operation:expr, $axes:expr) => {
            values(if case.in_place {
                let target = ViewMut::new(&mut buffer, layout)?;
                moves::changed(target, |it| it.normalize_in_place($operation, $axes))?
            } else {
                view.normalize($operation, $axes)?
            })
        };
    }
    // The two norms have the same methods, but no trait for them.
    macro_rules! norm {
        ($name:ident, $how:expr) => {{
            let [gain, bias] = [&$how.gain, &$how.bias].map(|it| it.as_ref().map(Data::to_vec));
            let norm = ops::$name::new($how.epsilon);
            let norm = gain.as_ref().map_or(norm, |gain| norm.with_gain(gain));
            let norm = bias.as_ref().map_or(norm, |bias| norm.with_bias(bias));
            normalized!(norm, &$how.axes)
        }};
    }
    Ok(match op {
        FloatOp::Softmax { axes } if case.in_place => normalized!(ops::Softmax, axes),
        FloatOp::LogSoftmax { axes } if case.in_place => normalized!(ops::LogSoftmax, axes),
        FloatOp::Softmax { axes } => values(view.softmax(axes)?),
        FloatOp::LogSoftmax { axes } => values(view.log_softmax(axes)?),
        FloatOp::Logsumexp { axes } => values(view.logsumexp(SkipNan::when(case.skip_nan, axes))?),
        FloatOp::LayerNorm(how) => norm!(LayerNorm, how),
        FloatOp::RmsNorm(how) => norm!(RmsNorm, how),
    })
}
