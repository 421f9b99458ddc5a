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
    #[serde(default)]
    pub skip_nan: bool,
    #[serde(default)]
    pub keep_dims: bool,
    #[serde(default)]
    pub in_place: bool,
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
    RearrangeView(Rearrangement),
    SliceClamped { axis: isize, start: Option<i64>, end: Option<i64>, step: i64 },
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
    Cast {
        to: Dtype,
    },
    Sum {
        axes: Vec<isize>,
    },
    Mean {
        axes: Vec<isize>,
    },
    Var {
        axes: Vec<isize>,
    },
    Std {
        axes: Vec<isize>,
    },
    Product {
        axes: Vec<isize>,
    },
    Norm2 {
        axes: Vec<isize>,
    },
    Min {
        axes: Vec<isize>,
    },
    Max {
        axes: Vec<isize>,
    },
    MinFrom {
        axes: Vec<isize>,
        initial: Scalar,
    },
    MaxFrom {
        axes: Vec<isize>,
        initial: Scalar,
    },
    Argmin(Over),
    Argmax(Over),
    Count {
        axes: Vec<isize>,
    },
    CountNonzero {
        axes: Vec<isize>,
    },
    SumAsBool {
        axes: Vec<isize>,
    },
    Cumsum {
        axis: isize,
    },
    Sort {
        axis: isize,
        descending: bool,
    },
    Argsort {
        axis: isize,
        descending: bool,
    },
    TopK {
        axis: isize,
        k: usize,
    },
    Median(Over),
    Quantile {
        #[serde(flatten)]
        over: Over,
        q: f64,
    },
    Grouped {
        axes: Vec<isize>,
        labels: Vec<i32>,
        count: usize,
        kernel: GroupKernel,
    },
    Nonzero,
    Tril,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "missing field `axis` or `axes`")]
pub enum Over {
    One { axis: isize },
    Several { axes: Vec<isize> },
}

impl Over {
    pub fn axes(&self) -> &[isize] {
        match self {
            Over::One { axis } => std::slice::from_ref(axis),
            Over::Several { axes } => axes,
        }
    }
}

/// The operations on floats alone.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum FloatOp {
    Softmax { axes: Vec<isize> },
    LogSoftmax { axes: Vec<isize> },
    Logsumexp { axes: Vec<isize> },
    LayerNorm(Norm),
    RmsNorm(Norm),
}

#[derive(Deserialize)]
pub struct Norm {
    pub axes: Vec<isize>,
    pub epsilon: f64,
    pub gain: Option<Data>,
    pub bias: Option<Data>,
}

impl FloatOp {
    pub const NAMES: [&str; 5] = ["softmax", "log_softmax", "logsumexp", "layer_norm", "rms_norm"];
}

/// The operations that move elements about.
#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum MoveOp {
    Take {
        axis: isize,
        indices: Indices,
    },
    TakeAlongAxis {
        axis: isize,
        indices: Indices,
    },
    TakePoints {
        indices: Indices,
    },
    Scatter(Scattering),
    ScatterAdd(Scattering),
    ScatterProduct(Scattering),
    ScatterMin(Scattering),
    ScatterMax(Scattering),
    ScatterUnlessPositive(Scattering),
    ScatterPoints {
        indices: Indices,
        updates: Data,
    },
    Compress {
        axis: isize,
        mask: Vec<bool>,
    },
    Roll {
        axes: Vec<isize>,
        shifts: Vec<isize>,
    },
    RollInPlace {
        axes: Vec<isize>,
        shifts: Vec<isize>,
    },
    CopyWithin {
        starts: Vec<usize>,
        sizes: Vec<usize>,
        corner: Vec<usize>,
    },
    Repeat {
        axis: isize,
        count: usize,
    },
    Tile {
        counts: Vec<usize>,
    },
    Rearrange(Rearrangement),
    PermuteInPlace {
        axes: Vec<isize>,
    },
    Concatenate {
        axis: isize,
        others: Vec<Place>,
    },
    Stack {
        axis: isize,
        others: Vec<Place>,
    },
    Pad(Padding),
    Formula {
        others: [Place; 1],
        kernel: FormulaKernel,
        axis: isize,
    },
    SelectOfSix {
        others: [Place; 5],
    },
    TakeBytes {
        axis: isize,
        indices: Indices,
        to: Vec<usize>,
    },
    ConcatenateBytes {
        axis: isize,
        others: Vec<Place>,
        to: Vec<usize>,
    },
    PadBytes {
        #[serde(flatten)]
        padding: Padding,
        to: Vec<usize>,
    },
}

impl MoveOp {
    pub const NAMES: [&str; 26] = [
        "take",
        "take_along_axis",
        "take_points",
        "scatter",
        "scatter_add",
        "scatter_product",
        "scatter_min",
        "scatter_max",
        "scatter_unless_positive",
        "scatter_points",
        "compress",
        "roll",
        "roll_in_place",
        "copy_within",
        "repeat",
        "tile",
        "rearrange",
        "permute_in_place",
        "concatenate",
        "stack",
        "pad",
        "formula",
        "select_of_six",
        "take_bytes",
        "concatenate_bytes",
        "pad_bytes",
    ];
}

#[derive(Deserialize)]
pub struct Scattering {
    pub axis: isize,
    pub indices: Indices,
    pub updates: Data,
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
    Symmetric,
}

#[derive(Deserialize)]
pub struct Rearrangement {
    pub pattern: String,
    sizes: std::collections::BTreeMap<String, usize>,
}

impl Rearrangement {
    pub fn sizes(&self) -> Vec<(&str, usize)> {
        self.sizes.iter().map(|(name, &size)| (&**name, size)).collect()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FormulaKernel {
    Argmax,
    CountNonzero,
    RunningMax,
    Argsort,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupKernel {
    Argmax,
    CountNonzero,
    Nanmean,
    Median,
}
