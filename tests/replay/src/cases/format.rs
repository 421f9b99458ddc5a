//! The fields of a case.

use serde::Deserialize;
use serde_json::Value;
use stridewise::{Layout, kernels::Number};

use super::scalar::{Scalar, Tolerance};

/// The fields that do not depend on the operation.
#[derive(Deserialize)]
pub struct Case {
    pub op: String,
    #[serde(flatten)]
    pub place: Place,
    pub dtype: Option<Dtype>,
    pub data: Option<Data>,
    #[serde(flatten)]
    pub tolerance: Tolerance,
    pub expect: Value,
}

/// A layout that has not been checked yet.
#[derive(Deserialize)]
pub struct Place {
    shape: Vec<usize>,
    strides: Vec<isize>,
    offset: isize,
}

impl Place {
    pub fn layout(&self) -> stridewise::Result<Layout> {
        Ok(Layout::new(&self.shape, &self.strides, self.offset)?)
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    U8,
    U16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

/// A whole buffer.
#[derive(Deserialize)]
#[serde(untagged, expecting = "`data` is not a list of numbers, {iota} or {fill, len}")]
pub enum Data {
    List(Vec<Scalar>),
    Iota { iota: usize },
    Fill { fill: Scalar, len: usize },
}

impl Data {
    pub fn to_vec<T: Number>(&self) -> Vec<T> {
        match self {
            Data::List(values) => values.iter().map(|value| value.cast()).collect(),
            Data::Iota { iota } => (0..*iota).map(Number::cast).collect(),
            Data::Fill { fill, len } => vec![fill.cast(); *len],
        }
    }
}

/// The operations that need no memory.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum LayoutOp {
    Layout,
    Reshape { to: Vec<isize> },
    Unravel { linear: usize },
    Tads { axes: Vec<isize>, keep_unities: bool },
    Overlap { other: Place },
}

impl LayoutOp {
    pub const NAMES: [&str; 5] = ["layout", "reshape", "unravel", "tads", "overlap"];
}

/// The operations on memory.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum KernelOp {
    ViewMut,
    Copy,
    Cast { to: Dtype },
    Sum { axes: Vec<isize> },
    Mean { axes: Vec<isize> },
    Var { axes: Vec<isize> },
    Std { axes: Vec<isize> },
    Product { axes: Vec<isize> },
    Norm2 { axes: Vec<isize> },
    Min { axes: Vec<isize> },
    Max { axes: Vec<isize> },
    Argmin { axis: isize },
    Argmax { axis: isize },
    Cumsum { axis: isize },
    Sort { axis: isize, descending: bool },
    Argsort { axis: isize, descending: bool },
    TopK { axis: isize, k: usize },
    Median { axis: isize },
    Quantile { axis: isize, q: f64 },
}

/// The operations that move elements about.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum MoveOp {
    Take { axis: isize, indices: Indices },
    TakeAlongAxis { axis: isize, indices: Indices },
    Scatter { axis: isize, indices: Indices, updates: Data },
    ScatterAdd { axis: isize, indices: Indices, updates: Data },
    Concatenate { axis: isize, others: Vec<Place> },
    Stack { axis: isize, others: Vec<Place> },
    Pad(Padding),
}

impl MoveOp {
    pub const NAMES: [&str; 7] =
        ["take", "take_along_axis", "scatter", "scatter_add", "concatenate", "stack", "pad"];
}

#[derive(Deserialize)]
pub struct Indices {
    pub shape: Vec<usize>,
    pub values: Vec<i64>,
}

#[derive(Deserialize)]
pub struct Padding {
    pub widths: Vec<(usize, usize)>,
    #[serde(flatten)]
    pub mode: Mode,
}

#[derive(Deserialize)]
#[serde(tag = "mode", rename_all = "snake_case")]
pub enum Mode {
    Constant { value: Scalar },
    Edge,
    Reflect,
    Wrap,
}
