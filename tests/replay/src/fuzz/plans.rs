//! Every kind of plan, on layouts far too large to run.

use stridewise::{kernels::KernelError, prelude::*};

use super::{
    choices::Choices,
    dense::{replacing, splicing},
};

/// A number that is small, or on or beside a power of two of any size.
fn magnitude(choices: &mut Choices, most_bits: u32) -> usize {
    if choices.flag() {
        return choices.pick(&[3, 2, 1, 3, 2, 1, 4, 7, 16, 100, 1000, 0]);
    }
    // The largest are the likeliest to overflow something.
    let fewer = if choices.flag() { choices.up_to(3) } else { choices.up_to(most_bits as usize) };
    (1_usize << (most_bits as usize).saturating_sub(fewer)) + choices.up_to(2) - 1
}

/// Extents whose product is about `isize::MAX` at most.
fn huge_shape(choices: &mut Choices) -> Vec<usize> {
    let (rank, mut room) = (choices.pick(&[2, 2, 1, 3, 3, 4, 6, 10, 0]), isize::MAX as usize);
    let mut extent = |_| {
        let extent = magnitude(choices, room.ilog2()).min(room);
        room /= extent.max(1);
        extent
    };
    let mut shape: Vec<usize> = (0..rank).map(&mut extent).collect();
    choices.rng().shuffle(&mut shape);
    shape
}

/// Axes nested in any order and direction. An input's may also be broadcast or have any stride.
fn layout_of(shape: &[usize], is_input: bool, choices: &mut Choices) -> stridewise::Result<Layout> {
    let mut innermost_first = Vec::from_iter((0..shape.len()).rev());
    if choices.flag() {
        choices.rng().shuffle(&mut innermost_first);
    }
    let (mut strides, mut next) = (vec![0; shape.len()], choices.pick(&[1_isize, 1, 1, 2]));
    for axis in innermost_first {
        let stride = match choices.up_to(7) {
            0..3 if is_input => 0,
            3 if is_input => magnitude(choices, isize::BITS - 2) as isize,
            _ => {
                let nested = next;
                next = next.saturating_mul(shape[axis].try_into().unwrap_or(isize::MAX));
                nested
            }
        };
        strides[axis] = if choices.up_to(7) == 7 { -stride } else { stride };
    }
    let offset = if choices.rarely() { choices.pick(&[isize::MIN, isize::MAX]) } else { 0 };
    Ok(Layout::new(shape, strides, offset)?)
}

/// The name of each kind of plan, for [`plan`].
pub const PLANS: [&str; 12] = [
    "copy",
    "map",
    "reduce",
    "scan",
    "lanes",
    "sort",
    "take",
    "take along",
    "scatter",
    "concatenate",
    "stack",
    "pad",
];

fn printed(
    plan: Result<impl std::fmt::Display + std::fmt::Debug, KernelError>,
) -> stridewise::Result<String> {
    Ok(plan.map(|plan| format!("{plan}\n{plan:?}"))?)
}

/// Makes and prints one of the [`PLANS`]. Its operands suit each other, so that only their sizes
/// can be refused.
pub fn plan(kind: &str, choices: &mut Choices) -> stridewise::Result<String> {
    let shape = &huge_shape(choices)[..];
    let input = &layout_of(shape, true, choices)?;
    let width = choices.pick(&[1, 4, 8, 2, 1, 4, 3, 16, 1000, 0, 1 << 30]);
    let level =
        choices.pick(&[SimdLevel::Avx2, SimdLevel::Portable, SimdLevel::Avx512, SimdLevel::Neon]);
    let (l2, l3) = choices.pick(&[(1 << 20, 32 << 20), (0, 0), (usize::MAX, usize::MAX)]);
    let machine = Machine::host().with_simd(level).with_caches(l2, l3);
    let (axis, len) = (choices.index(shape.len()), magnitude(choices, isize::BITS - 2));
    // An axis that is out of range is for the plan to refuse.
    let extent = shape.get(axis).copied();
    let with_extent = |len| extent.map_or(shape.to_vec(), |_| replacing(shape, axis, len));
    let output = |shape: &[usize], choices: &mut Choices| layout_of(shape, false, choices);
    let _failing = Failing(format!("{kind} of {input}, width {width}, axis {axis}, on {machine}"));
    match kind {
        "copy" => printed(CopyPlan::for_machine(input, &output(shape, choices)?, width, machine)),
        "map" => {
            let other = layout_of(&shape[choices.up_to(shape.len())..], true, choices)?;
            let inputs = [(input, width), (&other, choices.pick(&[4, 1]))];
            printed(MapPlan::for_machine(&inputs, &output(shape, choices)?, machine))
        }
        "reduce" => {
            let (axes, kept): (Vec<_>, Vec<_>) = (0..shape.len()).partition(|_| choices.flag());
            let to = output(&Vec::from_iter(kept.iter().map(|&axis| shape[axis])), choices)?;
            printed(ReducePlan::for_machine(input, &axes, &to, width, machine))
        }
        "scan" => {
            use ScanMode::*;
            let mode = choices.pick(&[Inclusive, Exclusive, ReverseInclusive, ReverseExclusive]);
            let to = output(shape, choices)?;
            printed(ScanPlan::for_machine(input, axis, mode, &to, width, machine))
        }
        "lanes" => {
            let to = output(&with_extent(len), choices)?;
            printed(LanePlan::for_machine(input, axis, &to, width, machine))
        }
        "sort" => printed(SortPlan::for_machine(input, axis, width, machine)),
        "take" => {
            let indices = layout_of(&[len, choices.pick(&[1, 3])], true, choices)?;
            let taken = extent.map_or(vec![], |_| splicing(shape, axis, indices.shape()));
            let to = output(&taken, choices)?;
            printed(TakePlan::for_machine(input, axis, &indices, &to, width, machine))
        }
        "take along" => {
            let indices = layout_of(&with_extent(len), true, choices)?;
            let to = output(indices.shape(), choices)?;
            printed(TakePlan::along_axis_for_machine(input, axis, &indices, &to, width, machine))
        }
        "scatter" => {
            let (to, indices) =
                (output(shape, choices)?, layout_of(&with_extent(len), true, choices)?);
            let values = layout_of(indices.shape(), true, choices)?;
            printed(ScatterPlan::for_machine(&to, axis, &indices, &values, width, machine))
        }
        "concatenate" => {
            let other = layout_of(&with_extent(len), true, choices)?;
            let to = output(&with_extent(extent.unwrap_or(0) + len), choices)?;
            printed(ConcatenatePlan::for_machine(&[input, &other], axis, &to, width, machine))
        }
        "stack" => {
            let other = layout_of(shape, true, choices)?;
            let to = output(&[&shape[..axis], &[2], &shape[axis..]].concat(), choices)?;
            printed(ConcatenatePlan::stack_for_machine(&[input, &other], axis, &to, width, machine))
        }
        "pad" => {
            let mut border = || choices.pick(&[0, 0, 0, 1, 3, len]);
            let widths = Vec::from_iter(shape.iter().map(|_| (border(), border())));
            let grown = |(&extent, (before, after)): (&usize, &(usize, usize))| {
                extent.saturating_add(before + after)
            };
            let to = output(&Vec::from_iter(shape.iter().zip(&widths).map(grown)), choices)?;
            printed(PadPlan::for_machine(input, &widths, &to, width, machine))
        }
        other => panic!("{other} is no kind of plan"),
    }
}

/// Names the case if planning panics.
struct Failing(String);

impl Drop for Failing {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("while planning a {}", self.0);
        }
    }
}
