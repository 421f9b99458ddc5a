use stridewise_access::AccessError;
use stridewise_index::IndexError;
use stridewise_layout::LayoutError;
use stridewise_output::OutputError;

pub(crate) type Result<T, E = KernelError> = std::result::Result<T, E>;

/// Why a kernel refused its operands. Nothing has been written, except that an output may be partly
/// written after [`ResultOutOfRange`](Self::ResultOutOfRange).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum KernelError {
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error(transparent)]
    Index(#[from] IndexError),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    Output(#[from] OutputError),
    #[error("the plan is for an {operand} with the shape and strides of {planned}, not {found}")]
    PlanLayout { operand: &'static str, planned: String, found: String },
    #[error("the plan is for elements of {planned} bytes, not {found}")]
    PlanWidth { planned: usize, found: usize },
    #[error("the plan is for {planned} inputs, not {found}")]
    PlanInputs { planned: usize, found: usize },
    #[error("a map takes 1 to 6 inputs, not {found}")]
    InputCount { found: usize },
    #[error("{operation} needs a value, but axes {axes:?} of shape {shape:?} hold none")]
    EmptyReduction { operation: &'static str, axes: Vec<usize>, shape: Vec<usize> },
    #[error("{operation} needs a value, but group {group} has none")]
    EmptyGroup { operation: &'static str, group: usize },
    #[error("label {label} at {position:?} is out of range for {count} groups")]
    LabelOutOfRange { label: String, position: Vec<usize>, count: usize },
    #[error("labels of shape {found:?} do not match reduced axes of shape {lane:?}")]
    LabelShape { found: Vec<usize>, lane: Vec<usize> },
    #[error("a plan depends only on layouts, so it cannot hold groups; call the kernel directly")]
    PlanOfGroups,
    #[error("{operation} works along one axis, not {found}")]
    NotOneAxis { operation: &'static str, found: usize },
    #[error("only the built-in reductions can skip NaN; one of your own does so in its closures")]
    CannotSkipNan,
    #[error("an axis of extent {extent} has indices that do not fit {index_type}")]
    IndexTooNarrow { extent: usize, index_type: &'static str },
    #[error(
        "a lane of only NaNs has its length, {len}, for an index, which does not fit {index_type}"
    )]
    LengthTooLarge { len: usize, index_type: &'static str },
    #[error("the result {value} at position {position:?} does not fit {result_type}")]
    ResultOutOfRange { value: String, position: Vec<usize>, result_type: &'static str },
    #[error("cannot take the top {k} of an axis of extent {extent}")]
    KTooLarge { k: usize, extent: usize },
    #[error("rank {n} is out of range for an axis of extent {extent}")]
    NthOutOfRange { n: usize, extent: usize },
    #[error("the quantile {q} is not between 0 and 1")]
    QuantileOutOfRange { q: String },
    #[error("keys of shape {keys:?} cannot order values of shape {values:?}")]
    KeyShapeMismatch { keys: Vec<usize>, values: Vec<usize> },
    #[error(
        "index {index} at position {position} is out of range for axis {axis} of extent {extent}"
    )]
    IndexOutOfRange { index: String, position: usize, axis: usize, extent: usize },
    #[error("indices of shape {indices:?} do not line up with shape {shape:?} along axis {axis}")]
    IndexShapeMismatch { indices: Vec<usize>, shape: Vec<usize>, axis: usize },
    #[error("a mask of shape {mask:?} does not match shape {shape:?} from axis {axis} on")]
    MaskShapeMismatch { mask: Vec<usize>, shape: Vec<usize>, axis: usize },
    #[error(
        "points of shape {points:?} need a last axis with at most one coordinate for each axis of shape {shape:?}"
    )]
    PointShapeMismatch { points: Vec<usize>, shape: Vec<usize> },
    #[error("a region of shape {region:?} at {corner:?} does not fit in shape {shape:?}")]
    RegionOutOfRange { region: Vec<usize>, corner: Vec<usize>, shape: Vec<usize> },
    #[error("a buffer of {len} elements cannot have shape {shape:?}")]
    BufferLength { len: usize, shape: Vec<usize> },
    #[error("epsilon must be finite and not negative, but it is {epsilon}")]
    EpsilonOutOfRange { epsilon: String },
    #[error("a {operand} of {found} values does not match lanes of shape {lane:?}")]
    AffineLength { operand: &'static str, found: usize, lane: Vec<usize> },
    #[error(
        "a {operand} of shape {found:?} does not broadcast against an input of shape {input:?}"
    )]
    AffineShape { operand: &'static str, found: Vec<usize>, input: Vec<usize> },
    #[error("there must be at least one input to concatenate or stack")]
    NothingToJoin,
    #[error("input {input} of shape {found:?} cannot follow shape {first:?} along axis {axis}")]
    CannotConcatenate { input: usize, found: Vec<usize>, first: Vec<usize>, axis: usize },
    #[error("input {input} of shape {found:?} cannot be stacked on shape {first:?}")]
    CannotStack { input: usize, found: Vec<usize>, first: Vec<usize> },
    #[error("axis {axis} of shape {shape:?} is empty, so only a constant can pad it")]
    PadOfEmptyAxis { axis: usize, shape: Vec<usize> },
    #[error("{name:?} is not a SIMD level; the levels are portable, neon, avx2 and avx512")]
    UnknownSimdLevel { name: String },
}
